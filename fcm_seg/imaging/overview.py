"""Zoomed-out pixels of a plane beyond memory: from the file's pyramid, or else from an overview made here.

They serve display and the survey. Of segmentations, only `regions` with marks uses them, once complete.
"""

import time
from dataclasses import replace
from itertools import product
from math import ceil, log2
from threading import Lock

import numpy as np

from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.source import Block, ImageInfo, PixelSource
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress
from fcm_seg.threads import run_parallel

_MOST_CELLS, _MOST_BYTES = 2**22, 2**26  # of an overview
_MOST_SKIPPED = 4  # a hurried read skips at most this many pixels along each side
_PROBES, _PROBE_SIDE = (64, 256, 1024), 64  # how many small squares a first guess reads, and their side
_QUICK_SECONDS = 0.15
_READ_SIDE = 1024


def overview_step(info: ImageInfo, cell_bytes: int = 0) -> int:
    """The power of two by which a plane must shrink to be held whole. A cell is a pixel by default."""
    cells = min(_MOST_CELLS, _MOST_BYTES // (cell_bytes or info.channels * info.dtype.itemsize))
    return int(2 ** max(0, ceil(log2(info.height * info.width / cells) / 2)))


class Overview(PixelSource):
    """Means over squares of a plane. Each part is a blurred guess until `complete` has read it."""

    def __init__(self, source: PixelSource, plane: int) -> None:
        self._source, self._plane, self._whole = source, plane, source.info.window
        self._step = overview_step(source.info)
        height, width = self._whole.shape(self._step)
        self.info = replace(source.info, height=height, width=width)
        self._parts = self.info.window.split(*(-(-side // self._step) for side in source.block_shape or ()))
        self._known: set[Window] = set()
        self._held: tuple[np.ndarray, np.ndarray] | None = None
        self._guessing = Lock()

    def read(self, plane: int, window: Window) -> Block:
        return Block(*(each[window.slices()] for each in self._arrays()))

    @property
    def is_complete(self) -> bool:
        return len(self._known) == len(self._parts)

    def missing(self, window: Window) -> list[Window]:
        """The parts of a window of the overview that are still guessed."""
        return [each for each in self._parts if each not in self._known and each.overlaps(window)]

    def complete(self, part: Window) -> None:
        area = Window(*(edge * self._step for edge in part)).clipped(self._whole)
        rows = max(1, 2**18 // (area.width * self._step)) * self._step  # floats that fit the cache
        block = self._source.read(self._plane, area)
        for strip in area.split(rows, area.width):
            means, cover = _means(block.part(strip.slices_in(area)), self._step)
            target = strip.slices_in(self._whole, self._step)
            for array, values in zip(self._arrays(), (self._stored(means), cover > 0.5), strict=True):
                array[target] = values
        self._known.add(part)

    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels, and which are valid."""
        with self._guessing:
            self._held = self._held or self._guess()
            return self._held

    def _probes(self, count: int) -> np.ndarray:
        """(h, w, C + 1): the means and the valid share of about `count` small squares, on a grid."""
        spacing = (self._whole.height * self._whole.width / count) ** 0.5
        middles = (np.linspace(0, side, 2 * ceil(side / spacing) + 1)[1::2] for side in self._whole.shape())
        tops, lefts = ((each.astype(int) // _PROBE_SIDE * _PROBE_SIDE).tolist() for each in middles)

        def probe(corner: tuple[int, int]) -> np.ndarray:
            square = Window(*corner, corner[0] + _PROBE_SIDE, corner[1] + _PROBE_SIDE).clipped(self._whole)
            return np.append(*_means(self._source.read(self._plane, square), _PROBE_SIDE))

        return np.reshape(run_parallel(probe, list(product(tops, lefts))), (len(tops), len(lefts), -1))

    def _guess(self) -> tuple[np.ndarray, np.ndarray]:
        from PIL import Image as Canvas

        shape = self.info.window.shape()
        for count in _PROBES:  # each decodes a whole tile, whose cost differs a hundredfold by file
            began, coarse = time.perf_counter(), self._probes(count)
            if time.perf_counter() - began > _QUICK_SECONDS:
                break
        coarse[..., :-1] *= coarse[..., -1:]  # premultiplied, so that gaps do not darken their neighbours
        pixels = np.empty((*shape, self.info.channels), self.info.dtype)

        def enlarged(layer: int) -> np.ndarray:
            picture = Canvas.fromarray(np.ascontiguousarray(coarse[..., layer]))
            return np.asarray(picture.resize(shape[::-1], Canvas.Resampling.BILINEAR))

        def fill(channel: int) -> None:
            pixels[..., channel] = self._stored(enlarged(channel) / cover)

        cover = enlarged(-1).clip(1e-6)
        run_parallel(fill, range(self.info.channels))
        return pixels, cover > 0.5

    def _stored(self, values: np.ndarray) -> np.ndarray:
        return values if self.info.dtype.kind == "f" else np.rint(values)


def _means(block: Block, side: int) -> tuple[np.ndarray, np.ndarray]:
    """(h, w, C) float32 means of the valid pixels in each square, and the (h, w) share of those."""
    planes = np.ascontiguousarray(np.moveaxis(block.pixels, 2, 0), np.float32)
    if block.valid is None:
        means = block_means(planes, side)
        return np.moveaxis(means, 0, 2), np.ones(means.shape[1:], np.float32)
    cover = block_means(block.valid[np.newaxis].astype(np.float32), side)[0]
    means = block_means(np.where(block.valid, planes, np.float32(0)), side) / np.maximum(cover, 1e-6)
    return np.moveaxis(means, 0, 2), cover


class Reductions:
    """The levels at which one plane can be read: full size, the file's pyramid, and any overview."""

    def __init__(self, source: PixelSource, plane: int) -> None:
        self._plane, self._whole = plane, source.info.window
        self._levels = [source, *source.pyramid()]
        if overview_step(self._levels[-1].info) > 1:
            self._levels.append(Overview(self._levels[-1], plane))

    def __reduce__(self) -> tuple[type, tuple[PixelSource, int]]:
        return Reductions, (self._levels[0], self._plane)

    def read(self, window: Window, step: int, is_hurried: bool) -> Block:
        """A pixel for each `step` x `step` block. A hurried read costs little, and may be blurred."""
        level = self._level(step, is_hurried)
        rows, columns = self._places(level, window, step)
        if isinstance(level, Overview) and not is_hurried:
            run_parallel(level.complete, level.missing(Window.around(rows, columns)))
        pixels = np.empty((len(rows), len(columns), level.info.channels), level.info.dtype)
        valid = np.ones(pixels.shape[:2], bool)

        def pick(part: Window) -> None:
            down, across = rows[part.top : part.bottom], columns[part.left : part.right]
            box = Window.around(down, across)
            block = level.read(self._plane, box)
            for whole, target in zip(block, (pixels, valid), strict=True):
                if whole is not None:
                    target[part.slices()] = whole.take(down - box.top, 0).take(across - box.left, 1)

        side = max(1, int(_READ_SIDE * self._factor(level) / step))
        run_parallel(pick, Window(0, 0, *valid.shape).split(side, side))
        return Block(pixels, None if valid.all() else valid)

    def to_average(self, step: int, is_hurried: bool) -> int:
        """How many pixels each way are worth averaging for one at this step. It divides the step."""
        most = min(1.05 * step / self._factor(self._level(step, is_hurried)), _MOST_SKIPPED)
        return max(each for each in range(1, max(1, int(most)) + 1) if step % each == 0)

    @property
    def is_sharp(self) -> bool:
        """Whether nothing is guessed any more."""
        return not isinstance(last := self._levels[-1], Overview) or last.is_complete

    def sharpen(self, progress: Progress, most: int | None = None) -> None:
        """Complete the overview, if one had to be made, or at `most` so many of its parts."""
        if isinstance(overview := self._levels[-1], Overview):
            run_parallel(overview.complete, overview.missing(overview.info.window)[:most], progress)

    def _factor(self, level: PixelSource) -> float:
        return self._whole.width / level.info.width

    def _level(self, step: int, is_hurried: bool) -> PixelSource:
        """The smallest level with enough detail. Their sizes are rounded, so their factors are inexact."""
        index = sum(self._factor(level) < 1.05 * step for level in self._levels) - 1
        if is_hurried and step > 1.05 * _MOST_SKIPPED * self._factor(self._levels[index]):
            index = min(index + 1, len(self._levels) - 1)
        return self._levels[index]

    def _places(self, level: PixelSource, window: Window, step: int) -> list[np.ndarray]:
        """The level's rows and columns at the middle of each block, or at full size its first."""
        offset = 0 if level is self._levels[0] else step // 2
        sides = zip(window[:2], window[2:], level.info.window.shape(), self._whole.shape(), strict=True)
        return [
            ((np.arange(start, stop, step) + offset) * side // full).clip(max=side - 1)
            for start, stop, side, full in sides
        ]
