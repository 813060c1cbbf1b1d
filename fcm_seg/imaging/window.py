"""Rectangles of pixels."""

from typing import NamedTuple

import numpy as np


class Window(NamedTuple):
    """Rows `top:bottom` and columns `left:right` of an image."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, rows: np.ndarray, columns: np.ndarray) -> "Window":
        """The smallest window that holds these pixels."""
        return cls(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def is_empty(self) -> bool:
        return self.height <= 0 or self.width <= 0

    def shape(self, step: int = 1) -> tuple[int, int]:
        """The size of the window when every `step`-th pixel is kept, from its top left corner on."""
        return -(-self.height // step), -(-self.width // step)

    def slices(self, step: int = 1) -> tuple[slice, slice]:
        return slice(self.top, self.bottom, step), slice(self.left, self.right, step)

    def slices_in(self, outer: "Window", step: int = 1) -> tuple[slice, slice]:
        """Where this window lies in an array that holds every `step`-th pixel of `outer`."""
        top, left = (self.top - outer.top) // step, (self.left - outer.left) // step
        height, width = self.shape(step)
        return slice(top, top + height), slice(left, left + width)

    def grown(self, margin: int) -> "Window":
        return Window(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def clipped(self, bounds: "Window") -> "Window":
        return Window(
            max(self.top, bounds.top),
            max(self.left, bounds.left),
            min(self.bottom, bounds.bottom),
            min(self.right, bounds.right),
        )

    def contains(self, other: "Window") -> bool:
        return other.clipped(self) == other

    def overlaps(self, other: "Window") -> bool:
        return not self.clipped(other).is_empty

    def clipped_on_grid(self, whole: "Window", step: int) -> "Window":
        """Clipped to the whole image, without shifting the grid of its every `step`-th pixel."""
        return self.clipped(whole._replace(top=self.top % step, left=self.left % step))

    def aligned_within(self, outer: "Window", step: int) -> "Window":
        """Clipped to `outer`, and starting on the grid of every `step`-th pixel of `outer`."""
        top, left, bottom, right = self.clipped(outer)
        return Window(top + (outer.top - top) % step, left + (outer.left - left) % step, bottom, right)

    def split(self, height: int, width: int) -> list["Window"]:
        """Tiles of at most this size that cover the window, row by row."""
        return [
            Window(top, left, min(top + height, self.bottom), min(left + width, self.right))
            for top in range(self.top, self.bottom, height)
            for left in range(self.left, self.right, width)
        ]

    def grid_cells(self, height: int, width: int) -> list["Window"]:
        """The cells that the window touches, of a grid that starts at (0, 0). They are not clipped."""
        return [
            Window(top, left, top + height, left + width)
            for top in range(self.top // height * height, self.bottom, height)
            for left in range(self.left // width * width, self.right, width)
        ]


def merged_cells(is_empty: np.ndarray, tops: np.ndarray, lefts: np.ndarray) -> list[Window]:
    """Cover a grid's empty cells with few rectangles. `tops` and `lefts` include the far edges."""
    found, begun = [], dict[tuple[int, int], int]()
    for top, row in zip(tops.tolist(), np.pad(is_empty, ((0, 1), (1, 1))), strict=True):
        ends = lefts[row[1:] != row[:-1]].tolist()
        spans = {span: begun.pop(span, top) for span in zip(ends[::2], ends[1::2], strict=True)}
        found += [Window(start, left, top, right) for (left, right), start in begun.items()]
        begun = spans
    return found
