"""Bilinear interpolation from a grid of cells. No pixel's value depends on which others are asked for."""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel

Arrays = tuple[np.ndarray, ...]


class GridAxis(NamedTuple):
    """Pixels along one axis, each between the middles of two cells."""

    pixels: np.ndarray
    before: np.ndarray
    after: np.ndarray
    onward: np.ndarray  # float32: 0 at `before`, 1 at `after`

    @classmethod
    def of(cls, pixels: np.ndarray, side: int, cells: int) -> "GridAxis":
        """For cells that tile the image, `side` pixels each."""
        _, before, _, onward = cls.at((pixels + 0.5) / side - 0.5, cells)
        return cls(pixels, before, np.minimum(before + 1, cells - 1), onward)

    @classmethod
    def at(cls, places: np.ndarray, cells: int) -> "GridAxis":
        """For positions in units of cells. At a whole number, `before` and `after` are the same cell."""
        places = np.minimum(np.maximum(places, 0), cells - 1)
        before = places.astype(np.uint32)
        onward = (places - before).astype(np.float32)
        return cls(places, before, before + (onward > 0), onward)


def interpolated(planes: np.ndarray, rows: GridAxis, columns: GridAxis) -> np.ndarray:
    """(k, rows, columns) from (k, h, w) float32 planes of cells."""
    values = np.empty((len(planes), len(rows.before), len(columns.before)), np.float32)
    _interpolate(planes, rows[1:], columns[1:], np.empty((2, values.shape[2]), np.float32), values)
    return values


def interpolated_at(planes: np.ndarray, rows: GridAxis, columns: GridAxis) -> np.ndarray:
    """(k, n) float32 at n scattered places, from (k, h, w) planes of cells."""
    values = np.empty((len(planes), len(rows.before)), np.float32)
    _interpolate_at(planes, rows[1:], columns[1:], values)
    return values


@kernel
def _interpolate(
    planes: np.ndarray, rows: Arrays, columns: Arrays, lines: np.ndarray, values: np.ndarray
) -> None:
    """The two `lines` hold the latest even and odd row of cells, interpolated across."""
    (above, below, downward), (left, right, rightward) = rows, columns
    for plane in range(planes.shape[0]):
        even = odd = np.int64(-1)
        for row in range(above.size):
            for source in (np.int64(above[row]), np.int64(below[row])):
                if source != even and source != odd:
                    even, odd = (even, source) if source & 1 else (source, odd)
                    cells, line = planes[plane, source], lines[source & 1]
                    for column in range(left.size):
                        start = cells[left[column]]
                        line[column] = start + rightward[column] * (cells[right[column]] - start)
            upper, lower, out = lines[above[row] & 1], lines[below[row] & 1], values[plane, row]
            onward = downward[row]
            for column in range(left.size):
                out[column] = upper[column] + onward * (lower[column] - upper[column])


@kernel
def _interpolate_at(planes: np.ndarray, rows: Arrays, columns: Arrays, values: np.ndarray) -> None:
    (above, below, downward), (left, right, rightward) = rows, columns
    for plane in range(planes.shape[0]):
        cells = planes[plane]
        for at in range(above.size):
            upper, lower = np.float32(cells[above[at], left[at]]), np.float32(cells[below[at], left[at]])
            upper += rightward[at] * (np.float32(cells[above[at], right[at]]) - upper)
            lower += rightward[at] * (np.float32(cells[below[at], right[at]]) - lower)
            values[plane, at] = upper + downward[at] * (lower - upper)
