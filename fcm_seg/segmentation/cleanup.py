"""Dropping specks and filling holes: the only step after which a label may differ from the argmax."""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.objects.components import Components, find_components

_BORDERS_AT_ONCE = 2**21


def clean_up(labels: np.ndarray, speck_size: int, hole_size: int, marks: np.ndarray | None) -> None:
    """Change (H, W) labels in place. Label 0 and areas that hold a mark stay as they are.

    A speck is an area of fewer than `speck_size` pixels; it joins the class with which it shares the most
    border. A hole is an area of fewer than `hole_size` pixels that has one class all around it.
    """
    if speck_size > 1:
        _absorb(labels, speck_size, marks, only_enclosed=False)
    if hole_size > 1:
        _absorb(labels, hole_size, marks, only_enclosed=True)


def _absorb(labels: np.ndarray, size: int, marks: np.ndarray | None, only_enclosed: bool) -> None:
    areas = find_components(labels, diagonal=not only_enclosed)
    small = (areas.sizes() < size) & (areas.labels > 0)
    if marks is not None:
        for row in np.flatnonzero(marks.max(axis=1)):
            runs = slice(*areas.first_runs[row : row + 2])
            marked = np.searchsorted(areas.stops[runs], marks[row].nonzero()[0], side="right")
            small[areas.areas[runs][marked]] = False
    # Specks that touch only other specks wait until those have joined something.
    while (joined := _neighbouring_labels(areas, small, size, only_enclosed)).any():
        np.copyto(areas.labels, joined, where=joined > 0)
        small &= joined == 0
        if only_enclosed:
            break
    _paint(areas.first_runs, areas.stops, areas.areas, areas.labels, labels)


def _neighbouring_labels(areas: Components, small: np.ndarray, size: int, only_enclosed: bool) -> np.ndarray:
    """For each area, the label that it joins, or 0."""
    offered = areas.labels if only_enclosed else areas.labels * ~small
    joined, columns = np.zeros_like(areas.labels), int(areas.labels.max()) + 1
    # Areas are numbered from the top, so the small ones of a batch lie within a band of rows.
    newest = np.maximum.accumulate(np.maximum.reduceat(areas.areas, areas.first_runs[:-1]))
    batch = _BORDERS_AT_ONCE // columns
    for first in range(0, len(small), batch):
        wanted = small[first : first + batch]
        if not wanted.any():
            continue
        top, last = np.searchsorted(newest, (first, first + len(wanted) - 1)).tolist()
        # Columns: the border shared with each label. Column 0 also counts the image's edge.
        borders = np.zeros((len(wanted), columns), np.uint32)
        bottom = min(last + size, len(newest))
        _measure_borders(areas.first_runs, areas.stops, areas.areas, offered, top, bottom, first, borders)
        borders = borders[wanted]
        if only_enclosed:
            borders[np.count_nonzero(borders, axis=1) > 1] = 0
        borders[:, 0] = 0
        joined[first : first + batch][wanted] = borders.argmax(axis=1)
    return joined


@kernel
def _measure_borders(
    first_runs: np.ndarray,
    stops: np.ndarray,
    areas: np.ndarray,
    offered: np.ndarray,
    top: int,
    bottom: int,
    lowest: int,
    borders: np.ndarray,
) -> None:
    """Add up the borders of the areas from `lowest` on, by the label that their neighbours offer."""
    height, count = first_runs.size - 1, len(borders)
    for row in range(top, bottom):
        first, end = first_runs[row], first_runs[row + 1]
        for run in range(first, end):
            slot = areas[run] - lowest
            if 0 <= slot < count:
                borders[slot, offered[areas[run - 1]] if run > first else 0] += 1
                borders[slot, offered[areas[run + 1]] if run + 1 < end else 0] += 1
                borders[slot, 0] += row == 0 or row == height - 1
        above, run, column = first_runs[max(row - 1, 0)], first, 0
        while row > 0 and run < end:
            stop, upper, lower = min(stops[above], stops[run]), areas[above], areas[run]
            if upper != lower:
                if 0 <= lower - lowest < count:
                    borders[lower - lowest, offered[upper]] += stop - column
                if 0 <= upper - lowest < count:
                    borders[upper - lowest, offered[lower]] += stop - column
            above, run, column = above + (stops[above] == stop), run + (stops[run] == stop), stop


@kernel
def _paint(
    first_runs: np.ndarray, stops: np.ndarray, areas: np.ndarray, values: np.ndarray, labels: np.ndarray
) -> None:
    for row in range(labels.shape[0]):
        start = 0
        for run in range(first_runs[row], first_runs[row + 1]):
            value = values[areas[run]]
            if labels[row, start] != value:
                for column in range(start, stops[run]):
                    labels[row, column] = value
            start = stops[run]
