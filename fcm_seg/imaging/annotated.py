"""One plane with its marks and excluded areas."""

from dataclasses import dataclass

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.run_raster import Raster
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.strokes import MarkedPixels, centralities, marked_pixels
from fcm_seg.imaging.window import Window


@dataclass(frozen=True, eq=False)
class AnnotatedPlane:
    """Reads like its image, except that excluded pixels are not valid."""

    image: Image
    marks: Raster | None = None  # (H, W) uint8 class numbers, 0 where unmarked
    excluded: Raster | None = None  # (H, W) bool
    # Stands for `excluded` in keys of `Image.remember`; None when nothing is excluded.
    exclusion_key: object = None
    background: int | None = None  # the class of all that was not picked; see `Drawing.background`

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

    def strokes_at(self, number: int, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, ...]:
        """For a sample of a class's marked pixels: each one's stroke, area represented, and centrality."""
        assert self.marks is not None
        marked = self.marked[number]
        strokes = marked.strokes_at(rows * self.info.width + columns)
        return (
            strokes,
            marked.areas[strokes] / np.bincount(strokes)[strokes],
            centralities(self.marks, rows, columns),
        )

    @cached_property
    def marked(self) -> dict[int, MarkedPixels]:
        """For each marked class number, its marked pixels, valid or not."""
        if (marks := self.marks) is None:
            return {}
        # The marks are cached too, so that their `id` cannot be reused.
        return self.image.remember(id(marks), lambda: (marked_pixels(marks), marks), "marks")[0]


def _without(block: Block, excluded: np.ndarray) -> Block:
    if not excluded.any():
        return block
    return Block(block.pixels, ~excluded if block.valid is None else block.valid & ~excluded)
