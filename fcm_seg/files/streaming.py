"""Pictures from the model to their files, a block at a time, so that no whole map is ever held.

Blocks are computed and deflated in any order, on threads or on a cluster. Their pieces wait in one spool,
from which each file is then written in order.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse, product
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO, NamedTuple

import numpy as np

from fcm_seg.files import png, tiff
from fcm_seg.files.pictures import Patch, Picture
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.table import count_labels
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel, thread_count, thread_limit

TILE = (512, 512)
_STRIP_BYTES = 2**23
_STRIP_PIXELS = 2**19
_CUTOUT_ROWS = 256  # a cut-out reads a wide margin around its strip
_BYTES_PER_MEMBERSHIP = 6  # while a strip is encoded
_WORKING_BYTES_PER_PIXEL = 5
_SPOOL_IN_MEMORY = 2**22
_ENCODING_SHARE = 0.95


class Output(NamedTuple):
    picture: Picture
    file_format: str  # png, tiff or nifti
    path: Path


class Encoded(NamedTuple):
    plane: int
    block: int
    counts: np.ndarray  # of each label, from 0
    pieces: list[list[bytes]]  # by output, then layer


@dataclass(frozen=True)
class Plan:
    """The blocks into which the outputs are divided."""

    outputs: tuple[Output, ...]
    planes: Sequence[int]
    block_shape: tuple[int, int]
    blocks: tuple[Window, ...]
    tiled: bool

    @classmethod
    def of(cls, result: SegmentedPlane, outputs: Sequence[Output], planes: Sequence[int]) -> "Plan":
        info = result.image.info
        tiled = result.image.is_lazy and all(output.file_format == "tiff" for output in outputs)
        maps = sum(len(output.picture.memberships_needed(result)) for output in outputs)
        rows = min(_STRIP_PIXELS, _STRIP_BYTES // (8 + _BYTES_PER_MEMBERSHIP * maps)) // info.width
        if any(map(_is_cutout, outputs)):
            rows = _CUTOUT_ROWS
        strips = -(-info.height // max(1, rows))
        shape = TILE if tiled else (-(-info.height // strips), info.width)
        return cls(tuple(outputs), planes, shape, tuple(info.window.split(*shape)), tiled)

    def encode(self, result: SegmentedPlane, block: int) -> Encoded:
        """One block of the result's own plane."""
        patch = Patch(result, [output.picture for output in self.outputs], self.blocks[block])

        @cache
        def deflated(picture: Picture, file_format: str) -> list[bytes]:
            return [self._deflate(layer, file_format) for layer in patch.pixels(picture)]

        pieces = [  # the segmentation is the labels under a palette
            deflated(Picture("labels") if picture.what == "segmentation" else picture, file_format)
            for picture, file_format, _ in self.outputs
        ]
        counts = count_labels(patch.labels, len(result.numbers))
        return Encoded(result.image.plane, block, counts, pieces)

    def _deflate(self, pixels: np.ndarray, file_format: str) -> bytes:
        if file_format == "png":
            return png.encode(pixels)
        return tiff.encode(pixels, self.block_shape if self.tiled else None)


def _is_cutout(output: Output) -> bool:
    return output.picture.what == "cutout"


# Encodes every block of a plan, and hands each to the third argument, from any thread.
Encoder = Callable[[SegmentedPlane, Plan, Callable[[Encoded], None], Progress], None]


def encode_on_threads(
    result: SegmentedPlane, plan: Plan, keep: Callable[[Encoded], None], progress: Progress
) -> None:
    def encode_plane(plane: int, report: Progress = no_progress) -> None:
        view = result.at(plane)
        if view.cleans_up:
            view.whole_labels(portion(report, 0, 0.6))
            report = portion(report, 0.6, 1)
        run_parallel(lambda block: keep(plan.encode(view, block)), range(len(plan.blocks)), report)

    # More cores must not mean more memory than the image's size warrants.
    info = result.image.info
    each = _STRIP_BYTES * (4 if any(map(_is_cutout, plan.outputs)) else 1)
    affordable = info.height * info.width * info.planes * _WORKING_BYTES_PER_PIXEL // each
    with thread_limit(min(thread_count(), max(2, affordable))):
        if len(plan.planes) > len(plan.blocks):
            run_parallel(encode_plane, plan.planes, progress)
        else:
            for index, plane in enumerate(plan.planes):
                encode_plane(
                    plane, portion(progress, index / len(plan.planes), (index + 1) / len(plan.planes))
                )


class _Spool:
    def __init__(self, file: IO[bytes], plan: Plan, classes: int) -> None:
        self._file = file
        self._plan = plan
        self._lock = Lock()
        self._places: dict[tuple[int, int, int, int], tuple[int, int]] = {}
        self.sizes = [0] * len(plan.outputs)
        self.counts = np.zeros((len(plan.planes), classes + 1), np.int64)

    def keep(self, encoded: Encoded) -> None:
        with self._lock:
            self.counts[self._plan.planes.index(encoded.plane)] += encoded.counts
            for output, layers in enumerate(encoded.pieces):
                for layer, piece in enumerate(layers):
                    self._places[output, encoded.plane, layer, encoded.block] = self._file.tell(), len(piece)
                    self.sizes[output] += self._file.write(piece)

    def pieces(self, output: int, layers: Sequence[int], progress: Progress) -> Iterator[bytes]:
        """By plane, then layer, then block."""
        places = list(product(self._plan.planes, layers, range(len(self._plan.blocks))))
        for index, place in enumerate(places):
            progress(index / len(places))
            start, length = self._places[output, *place]
            self._file.seek(start)
            yield self._file.read(length)


def write_pictures(
    result: SegmentedPlane,
    outputs: Sequence[Output],
    planes: Sequence[int],
    scratch_folder: Path,
    progress: Progress = no_progress,
    encoder: Encoder = encode_on_threads,
) -> np.ndarray:
    """Write the outputs, and return how many pixels have each label: (planes, classes + 1)."""
    # Cut-outs want tall strips, in which the other maps would take too much memory.
    groups = [list(filter(_is_cutout, outputs)), list(filterfalse(_is_cutout, outputs))]
    groups = [group for group in groups if group] or [[]]
    for index, group in enumerate(groups):
        report = portion(progress, index / len(groups), (index + 1) / len(groups))
        counts = _write_plan(result, Plan.of(result, group, planes), scratch_folder, report, encoder)
    return counts


def _write_plan(
    result: SegmentedPlane, plan: Plan, scratch_folder: Path, progress: Progress, encoder: Encoder
) -> np.ndarray:
    outputs = plan.outputs
    with SpooledTemporaryFile(_SPOOL_IN_MEMORY, dir=str(scratch_folder)) as file:
        spool = _Spool(file, plan, len(result.numbers))
        encoder(result, plan, spool.keep, portion(progress, 0, _ENCODING_SHARE))
        writing = portion(progress, _ENCODING_SHARE, 1)
        for index in range(len(outputs)):
            _write(
                result, plan, spool, index, portion(writing, index / len(outputs), (index + 1) / len(outputs))
            )
    return spool.counts


def _write(result: SegmentedPlane, plan: Plan, spool: _Spool, index: int, progress: Progress) -> None:
    picture, file_format, path = plan.outputs[index]
    layers = range(picture.layers(result))
    if file_format == "nifti":
        from fcm_seg.files import nifti

        nifti.write(path, picture, result, [spool.pieces(index, [layer], progress) for layer in layers])
    elif file_format == "png":
        png.write(path, picture, result, spool.pieces(index, layers, progress))
    else:
        tiff.write(
            path,
            picture,
            result,
            spool.pieces(index, layers, progress),
            planes=len(plan.planes),
            block_shape=plan.block_shape,
            tiled=plan.tiled,
            size=spool.sizes[index],
        )
