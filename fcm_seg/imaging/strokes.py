"""Marked pixels as strokes: which belong together, and how near each lies to its stroke's middle."""

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.compiled import kernel, read_only
from fcm_seg.imaging.run_raster import Raster, RunRaster
from fcm_seg.imaging.window import Window

_SKIPPED = 512  # pixels that are passed over at once where nothing changes
_WIDEST = 200  # steps, beyond which a stroke counts as an area
_AREA = 1024  # the side of the parts in which runs are unpacked


class MarkedPixels:
    """One class's marked pixels. Kept as runs of flat indices along rows, since there may be millions."""

    def __init__(self, starts: np.ndarray, stops: np.ndarray, width: int) -> None:
        self.starts, self.stops, self._width = starts, stops, width

    def __len__(self) -> int:
        return int(self.areas.sum())

    @cached_property
    def _strokes(self) -> np.ndarray:
        """For each run, the number of the connected stroke that it is part of."""
        gaps = self.starts // self._width  # a spare column keeps the left edge from touching the right
        firsts = _first_linked(self.starts + gaps, self.stops + gaps, self._width + 1)
        return np.unique(firsts, return_inverse=True)[1]

    @cached_property
    def areas(self) -> np.ndarray:
        """Of each stroke, in pixels."""
        return np.bincount(self._strokes, self.stops - self.starts).astype(np.int64)

    def strokes_at(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self._strokes[self.stops.searchsorted(places, side="right")])

    def some(self, most: int) -> np.ndarray:
        """Up to `most` flat indices, in order. A stroke's share goes with the root of its area."""
        order = self._strokes.argsort(kind="stable")
        totals, ends = np.cumsum((self.stops - self.starts)[order]), np.cumsum([0, *self.areas])
        ranks = np.arange(min(most, ends[-1]))
        if ends[-1] > most:
            shares = np.cumsum([0, *np.sqrt(self.areas)])
            # The golden ratio keeps the draw from falling in step with a stroke's width.
            ranks = np.interp((ranks + ranks * 0.618034 % 1) * (shares[-1] / most), shares, ends).astype(
                np.intp
            )
        runs = totals.searchsorted(ranks, side="right")
        places = np.sort(ranks + self.stops[order[runs]] - totals[runs])
        return np.asarray(places[np.diff(places, prepend=-1) > 0])  # several times quicker than np.unique


def marked_pixels(marks: Raster) -> dict[int, MarkedPixels]:
    """Those of each class number in (H, W) uint8 marks."""
    starts, stops, numbers = marks.runs() if isinstance(marks, RunRaster) else _runs(marks)
    return {
        number: MarkedPixels(starts[numbers == number], stops[numbers == number], marks.shape[1])
        for number in np.flatnonzero(np.bincount(numbers)).tolist()
        if number
    }


def _runs(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    flat = read_only(marks).ravel()
    edges = np.empty(_changes(flat, np.empty(0, np.int64)), np.int64)
    _changes(flat, edges)
    row_starts = np.flatnonzero((marks[1:, 0] == marks[:-1, -1]) & (marks[1:, 0] > 0)) + 1
    row_starts *= marks.shape[1]  # where a run would go on from one row into the next
    starts = np.insert(edges, edges.searchsorted(row_starts), row_starts)
    return starts, np.append(starts[1:], flat.size), flat[starts]


def centralities(marks: Raster, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) float32: 1 for marked pixels along the middle of a stroke, falling to nearly 0 at its rim.

    The middle is what the user pointed at. The rim of a click on something small lies on something else.
    """
    if isinstance(marks, RunRaster):
        central = np.empty(len(rows), np.float32)
        areas = rows // _AREA * marks.shape[1] + columns // _AREA
        for own in (areas == area for area in np.unique(areas)):
            near = (
                Window.around(rows[own], columns[own]).grown(_WIDEST + 1).clipped(Window(0, 0, *marks.shape))
            )
            central[own] = centralities(marks[near.slices()], rows[own] - near.top, columns[own] - near.left)
        return central
    depths = np.empty((2, len(rows)), np.float32)
    _across_strokes(read_only(marks), read_only(rows, np.intp), read_only(columns, np.intp), depths)
    offsets, half_widths = (depths[1] - depths[0]) / 2, (depths[1] + depths[0]) / 2
    central = np.exp(-np.square(offsets / (0.5 + 0.08 * half_widths)))
    thin = np.interp(half_widths, (1.8, 2.8), (0.7, 1e-3))  # all of a thin stroke was aimed
    return np.asarray(np.maximum(central, thin), np.float32)


@kernel
def _changes(flat: np.ndarray, places: np.ndarray) -> int:
    """How often the value changes, from a 0 before the first; and where, as far as `places` has room."""
    count, last = 0, np.uint8(0)
    for start in range(0, flat.size, _SKIPPED):
        part, differences = flat[start : start + _SKIPPED], np.uint8(0)
        for index in range(part.size):
            differences = np.uint8(differences | (part[index] ^ last))
        for index in range(part.size if differences else 0):
            if part[index] != last:
                if count < places.size:
                    places[count] = start + index
                count, last = count + 1, part[index]
    return count


@kernel
def _across_strokes(marks: np.ndarray, rows: np.ndarray, columns: np.ndarray, depths: np.ndarray) -> None:
    """(2, n): the distance to the nearest rim, and to the one opposite it.

    The image's edge is no rim: a stroke that ends there is taken to go on as its own mirror image.
    """
    (height, width), ends = marks.shape, np.empty(2, np.float32)
    for index in range(rows.size):
        row, column, shortest = rows[index], columns[index], np.inf
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            cut = 0
            for way in range(2):
                steps, y, x = 0, row, column
                while (
                    0 <= y < height
                    and 0 <= x < width
                    and marks[y, x] == marks[row, column]
                    and steps < _WIDEST
                ):
                    steps, y, x = steps + 1, y + down * (1 - 2 * way), x + across * (1 - 2 * way)
                ends[way] = steps - 0.5
                cut += 0 if 0 <= y < height and 0 <= x < width else 1 + way
            if cut and down and across:
                continue  # mirrored, it would turn a corner
            if cut == 3:
                ends[:] = _WIDEST
            elif cut:
                ends[cut - 1] = 2 * ends[cut - 1] - 1 + ends[2 - cut]
            length = 1.4142 if down and across else 1.0
            near, far = length * min(ends[0], ends[1]), length * max(ends[0], ends[1])
            # On a tie, take the widest crossing, so that a bump on a stroke is not taken for a thin stroke.
            if near - min(far, 16) / 64 < shortest:
                shortest, depths[0, index], depths[1, index] = near - min(far, 16) / 64, near, far


@kernel
def _first_linked(starts: np.ndarray, stops: np.ndarray, width: int) -> np.ndarray:
    """For each run, the first run of its 8-connected component, by union-find."""
    links, earliest = np.arange(starts.size), 0
    for run in range(starts.size):
        while stops[earliest] + width < starts[run]:
            earliest += 1
        other = earliest
        while other < run and starts[other] + width <= stops[run]:
            one, two = run, other
            while links[one] != one or links[two] != two:
                one, two = links[one], links[two]
            links[one] = links[two] = links[run] = links[other] = min(one, two)
            other += 1
    for run in range(starts.size):
        links[run] = links[links[run]]
    return links
