"""One plane together with what the user has said about it."""

from dataclasses import dataclass

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.window import Window

_SCANNED_AT_ONCE = 2**19
_AROUND = np.arange(-6, 7)
_BLUR = np.exp(-np.square(np.arange(-3, 4)[:, np.newaxis] - _AROUND) / 8).astype(np.float32)


class MarkedPixels:
    """The flat indices of one class's marked pixels, in order. Kept as runs, since there may be millions."""

    def __init__(self, starts: np.ndarray, stops: np.ndarray) -> None:
        self._totals = np.cumsum(stops - starts)
        self._offsets = stops - self._totals

    def __len__(self) -> int:
        return int(self._totals[-1])

    def __getitem__(self, chosen: slice) -> np.ndarray:
        ranks = np.arange(*chosen.indices(len(self)))
        return np.asarray(ranks + self._offsets[np.searchsorted(self._totals, ranks, side="right")])


@dataclass(frozen=True, eq=False)
class AnnotatedPlane:
    """Reads like its image, except that excluded pixels are not valid."""

    image: Image
    marks: np.ndarray | None = None  # (H, W) uint8 class numbers, 0 where unmarked
    excluded: np.ndarray | None = None  # (H, W) bool
    # Stands for `excluded` in keys of `Image.remember`; None when nothing is excluded.
    exclusion_key: object = None

    @property
    def info(self) -> ImageInfo:
        return self.image.info

    def read(self, window: Window, step: int = 1) -> Block:
        block = self.image.read(window, step)
        return block if self.excluded is None else _without(block, self.excluded[window.slices(step)])

    def gather(self, rows: np.ndarray, columns: np.ndarray) -> Block:
        """(n, C) pixels at n places."""
        block = self.image.source.gather(self.image.plane, rows, columns)
        return block if self.excluded is None else _without(block, self.excluded[rows, columns])

    def on_spine(self, number: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,): 1 for marked pixels along the middle of a stroke, falling to nearly 0 at its rim.

        The middle is what the user pointed at. The rim of a click on something small lies on something else.
        """
        assert self.marks is not None
        down = np.add.outer(rows, _AROUND).clip(0, self.info.height - 1)[:, :, np.newaxis]
        across = np.add.outer(columns, _AROUND).clip(0, self.info.width - 1)[:, np.newaxis]
        depths = _BLUR @ (self.marks[down, across] == number).astype(np.float32) @ _BLUR.T
        return np.asarray((depths[:, 3, 3] / depths.max(axis=(1, 2))) ** 12 + 1e-3)

    @cached_property
    def marked(self) -> dict[int, MarkedPixels]:
        """For each marked class number, its marked pixels, valid or not."""
        if self.marks is None:
            return {}
        flat = self.marks.ravel()
        parts = ((at, flat[at : at + _SCANNED_AT_ONCE + 1]) for at in range(0, flat.size, _SCANNED_AT_ONCE))
        changes = (np.flatnonzero(part[1:] != part[:-1]) + at + 1 for at, part in parts)
        edges = np.concatenate([[0], *changes, [flat.size]])
        starts, stops = edges[:-1], edges[1:]
        numbers = flat[starts]
        return {
            number: MarkedPixels(starts[numbers == number], stops[numbers == number])
            for number in np.flatnonzero(np.bincount(numbers)).tolist()
            if number
        }


def _without(block: Block, excluded: np.ndarray) -> Block:
    if not excluded.any():
        return block
    return Block(block.pixels, ~excluded if block.valid is None else block.valid & ~excluded)
