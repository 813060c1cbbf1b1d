"""Rasters from the model to their files, a block at a time, so that no whole map is ever held.

Blocks are computed and deflated in any order, on threads or on a cluster. Their pieces wait in one spool,
from which each file is then written in order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse, product
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO, Any, NamedTuple

import numpy as np

from fcm_seg.display import matte
from fcm_seg.display.cutout import Finish, prepare_cut_outs
from fcm_seg.files.kinds import Raster
from fcm_seg.files.writing import png, tiff
from fcm_seg.files.writing.rasters import RasterBlock
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.finding import find_objects
from fcm_seg.measuring.table import OBJECTS, AreaCounter, chosen_objects
from fcm_seg.objects.runs import Runs
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel, thread_count, thread_limit

TILE = (512, 512)
_STRIP_BYTES = 2**23
_STRIP_PIXELS = 2**19
_BYTES_PER_SOFT_MAP = 6  # while a strip is encoded
_WORKING_BYTES_PER_PIXEL = 5
_SPOOL_IN_MEMORY = 2**22
_ENCODING_SHARE = 0.95
_WIDE_HALO = 128  # pixels; from here on, blocks go in groups that filter their halo only once
_HALOS_TO_A_SQUARE = 3


class Output(NamedTuple):
    raster: Raster
    file_format: str  # png, tiff or nifti
    path: Path


class Encoded(NamedTuple):
    plane: int
    block: int
    totals: Any  # see `measuring.table`; 0 where nothing is measured
    labels: np.ndarray | None  # where objects are to be counted
    pieces: list[list[bytes]]  # by output, then layer


class Plan:
    """The blocks into which the outputs are divided."""

    def __init__(
        self,
        result: SegmentedPlane,
        outputs: Sequence[Output],
        planes: Sequence[int],
        finish: Finish,
        measures: bool,
        ids: Mapping[int, Runs],
    ) -> None:
        self.outputs, self.planes, self.measures, self._ids = outputs, planes, measures, ids
        self.finish = finish
        info = result.image.info
        self.tiled = result.image.is_lazy and all(output.file_format == "tiff" for output in outputs)
        self._rasters = list(dict.fromkeys(output.raster for output in outputs))
        maps = sum(raster.layers(result) for raster in self._rasters if raster.soft)
        rows = min(_STRIP_PIXELS, _STRIP_BYTES // (8 + _BYTES_PER_SOFT_MAP * maps)) // info.width
        self.cutouts = [output.raster.number for output in outputs if _is_cutout(output)]
        strips = -(-info.height // max(1, rows))
        height = min(matte.TILE[0], info.height) if self.cutouts else -(-info.height // strips)
        self.block_shape = TILE if self.tiled else (height, info.width)
        self.blocks = info.window.split(*self.block_shape)

    def groups(self, height: int, width: int) -> list[list[int]]:
        """The indices of the blocks, by the area of this size in which they start."""
        groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, block in enumerate(self.blocks):
            groups[block.top // height, block.left // width].append(index)
        return list(groups.values())

    def prepared(self, result: SegmentedPlane, group: Sequence[int]) -> SegmentedPlane:
        """The result, made ready for a group of blocks."""
        first, last = self.blocks[group[0]], self.blocks[group[-1]]
        window = Window(first.top, first.left, last.bottom, last.right)
        return result.within(window.grown(matte.HALO)) if result.image.is_lazy else result

    def encode(self, result: SegmentedPlane, index: int) -> Encoded:
        """One block of the result's own plane."""
        block = RasterBlock(result, self._rasters, self.blocks[index], self.finish, self.measures, self._ids)
        pixels = lru_cache(maxsize=1)(block.pixels)  # the formats of one raster follow each other
        deflated: dict[object, list[bytes]] = {}  # files that differ only in their palette share pieces
        pieces = []
        for raster, file_format, _ in self.outputs:
            key = "labels" if raster.shows in ("labels", "palette") else raster, file_format
            if key not in deflated:
                deflated[key] = [self._deflate(layer, file_format) for layer in pixels(raster)]
            pieces.append(deflated[key])
        labels = block.labels if self.measures and not result.image.is_lazy else None
        return Encoded(result.image.plane, index, block.totals, labels, pieces)

    def _deflate(self, pixels: np.ndarray, file_format: str) -> bytes:
        if file_format == "png":
            return png.encode(pixels)
        return tiff.encode(pixels, self.block_shape if self.tiled else None)


def _is_cutout(output: Output) -> bool:
    return output.raster.shows == "cutout"


# Encodes every block of a plan, and hands each to the third argument, from any thread.
Encoder = Callable[[SegmentedPlane, Plan, Callable[[Encoded], None], Progress], None]


def encode_on_threads(
    result: SegmentedPlane, plan: Plan, keep: Callable[[Encoded], None], progress: Progress
) -> None:
    def encode_plane(plane: int, report: Progress = no_progress) -> None:
        view = result.at(plane)
        if plan.cutouts:
            prepare_cut_outs(view, plan.cutouts, plan.finish, portion(report, 0, 0.4))
            report = portion(report, 0.4, 1)
        elif view.cleans_up:
            view.whole_labels(portion(report, 0, 0.6))
            report = portion(report, 0.6, 1)
        groups, halo = [list(range(len(plan.blocks)))], view.predictor.halo
        if view.image.is_lazy and halo >= _WIDE_HALO:
            side = halo * (_HALOS_TO_A_SQUARE if plan.tiled else 1)
            groups = plan.groups(side, side)
        for group, part in in_turn(groups, report):
            encode_group(plan.prepared(view, group), group, part)

    def encode_group(view: SegmentedPlane, group: list[int], report: Progress) -> None:
        run_parallel(lambda block: keep(plan.encode(view, block)), group, report)

    # More cores must not mean more memory than the image's size warrants.
    info = result.image.info
    each = _STRIP_BYTES * (4 if plan.cutouts else 1)
    affordable = info.height * info.width * info.planes * _WORKING_BYTES_PER_PIXEL // each
    with thread_limit(min(thread_count(), max(2, affordable))):
        if len(plan.planes) > len(plan.blocks):
            run_parallel(encode_plane, plan.planes, progress)
        else:
            for plane, report in in_turn(plan.planes, progress):
                encode_plane(plane, report)


class _Spool:
    def __init__(self, file: IO[bytes], plan: Plan, counter: AreaCounter) -> None:
        self._file, self._plan, self._counter = file, plan, counter
        self._lock = Lock()
        self._places: dict[tuple[int, int, int, int], tuple[int, int]] = {}
        self._waiting: dict[int, list[Encoded]] = defaultdict(list)  # the blocks of unfinished planes
        self.sizes = [0] * len(plan.outputs)
        self.totals: dict[int, np.ndarray] = {}  # by plane

    def keep(self, encoded: Encoded) -> None:
        with self._lock:
            for output, layers in enumerate(encoded.pieces):
                for layer, piece in enumerate(layers):
                    self._places[output, encoded.plane, layer, encoded.block] = self._file.tell(), len(piece)
                    self.sizes[output] += self._file.write(piece)
            blocks = self._waiting[encoded.plane]
            blocks.append(encoded._replace(pieces=[]))
            is_whole = len(blocks) == len(self._plan.blocks)
        if is_whole and self._plan.measures:
            blocks.sort(key=lambda each: each.block)  # so that sums of floats do not depend on the threads
            self.totals[encoded.plane] = totals = np.sum([each.totals for each in blocks], axis=0)
            strips = [each.labels for each in blocks if each.labels is not None]
            if strips:
                self._counter.add(encoded.plane, np.vstack(strips), totals)
            blocks.clear()

    def pieces(self, output: int, layers: Sequence[int], progress: Progress) -> Iterator[bytes]:
        """By plane, then layer, then block."""
        places = list(product(self._plan.planes, layers, range(len(self._plan.blocks))))
        for index, place in enumerate(places):
            progress(index / len(places))
            start, length = self._places[output, *place]
            self._file.seek(start)
            yield self._file.read(length)


def write_rasters(
    result: SegmentedPlane,
    outputs: Sequence[Output],
    planes: Sequence[int],
    scratch_folder: Path,
    finish: Finish,
    progress: Progress,
    encoder: Encoder = encode_on_threads,
    measures: bool = False,
) -> np.ndarray:
    """Write the outputs. If it `measures`, return each plane's class totals, found in the same pass."""
    # Objects need every label, so they are found first, and not by whichever block asks.
    numbered = [output.raster.number for output in outputs if output.raster.shows == "ids"]
    chosen = chosen_objects(result, portion(progress, 0, 0.4)) if measures else {}
    ids = {
        number: find_objects(result, number, progress=portion(progress, 0.4, 0.4)).runs for number in numbered
    }
    progress = portion(progress, 0.4, 1) if chosen or ids else progress
    # Cut-outs want tall strips, in which the other maps would take too much memory.
    cutouts, others = list(filter(_is_cutout, outputs)), list(filterfalse(_is_cutout, outputs))
    plans = [Plan(result, cutouts, planes, finish, False, {})] if cutouts else []
    plans += [Plan(result, others, planes, finish, measures, ids)] if others or measures else []
    totals = []
    for plan, report in in_turn(plans, progress):
        with SpooledTemporaryFile(_SPOOL_IN_MEMORY, dir=str(scratch_folder)) as file:
            spool = _Spool(file, plan, AreaCounter(result))
            encoder(result, plan, spool.keep, portion(report, 0, _ENCODING_SHARE))
            for index, writing in in_turn(range(len(plan.outputs)), portion(report, _ENCODING_SHARE, 1)):
                _write(result, plan, spool, index, writing)
        totals += [spool.totals[plane] for plane in sorted(spool.totals)]
    for number, found in chosen.items():
        for plane, own in zip(planes, totals, strict=True):
            own[number, OBJECTS] = len(found.runs.ids_on(plane))
    return np.array(totals)


def _write(result: SegmentedPlane, plan: Plan, spool: _Spool, index: int, progress: Progress) -> None:
    raster, file_format, path = plan.outputs[index]
    layers = range(raster.layers(result))
    pieces = spool.pieces(index, layers, progress)
    if file_format == "nifti":
        from fcm_seg.files.writing import nifti

        nifti.write(path, raster, result, [spool.pieces(index, [layer], progress) for layer in layers])
    elif file_format == "png":
        png.write(path, raster, result, pieces)
    else:
        tiff.write(
            path, raster, result, pieces, len(plan.planes), plan.block_shape, plan.tiled, spool.sizes[index]
        )
