"""One plane together with what the user has said about it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.window import Window


@dataclass(frozen=True, eq=False)
class Subject:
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

    @cached_property
    def marked(self) -> dict[int, np.ndarray]:
        """For each marked class number, the flat indices of its marked pixels, valid or not."""
        if self.marks is None:
            return {}
        rows = np.flatnonzero(self.marks.max(axis=1))
        if not rows.size:
            return {}
        places = np.flatnonzero(self.marks[rows[0] : rows[-1] + 1] != 0) + rows[0] * self.info.width
        numbers = self.marks.ravel()[places]
        return {int(number): places[numbers == number] for number in np.flatnonzero(np.bincount(numbers))}


def _without(block: Block, excluded: np.ndarray) -> Block:
    if not excluded.any():
        return block
    return Block(block.pixels, ~excluded if block.valid is None else block.valid & ~excluded)
