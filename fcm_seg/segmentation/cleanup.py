"""Dropping specks and filling holes: the only step after which a label may differ from the argmax."""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.segmentation.components import Components, find_components

_OUTSIDE = -1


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
    while (joined := _neighbouring_labels(areas, small, only_enclosed)).any():
        np.copyto(areas.labels, joined, where=joined > 0)
        small &= joined == 0
        if only_enclosed:
            break
    _paint(areas.first_runs, areas.stops, areas.labels[areas.areas], labels)


def _neighbouring_labels(areas: Components, small: np.ndarray, only_enclosed: bool) -> np.ndarray:
    """For each area, the label that it joins, or 0."""
    slots = np.where(small, np.cumsum(small, dtype=np.int32) - 1, _OUTSIDE)
    # Columns: the border shared with each label. Column 0 also counts the image's edge.
    borders = np.zeros((np.count_nonzero(small), int(areas.labels.max()) + 1), np.uint32)
    offered = areas.labels if only_enclosed else np.where(small, 0, areas.labels)
    _measure_borders(areas.first_runs, areas.stops, areas.areas, slots, offered, borders)
    if only_enclosed:
        borders[np.count_nonzero(borders, axis=1) > 1] = 0
    borders[:, 0] = 0
    joined = np.zeros_like(areas.labels)
    joined[small] = borders.argmax(axis=1)
    return joined


@kernel
def _measure_borders(
    first_runs: np.ndarray,
    stops: np.ndarray,
    areas: np.ndarray,
    slots: np.ndarray,
    offered: np.ndarray,
    borders: np.ndarray,
) -> None:
    """Add up, for each area that has a slot, its border with other areas by the label that they offer."""
    height = first_runs.size - 1
    for row in range(height):
        first, end = first_runs[row], first_runs[row + 1]
        for run in range(first, end):
            slot = slots[areas[run]]
            if slot != _OUTSIDE:
                borders[slot, offered[areas[run - 1]] if run > first else 0] += 1
                borders[slot, offered[areas[run + 1]] if run + 1 < end else 0] += 1
                borders[slot, 0] += row == 0 or row == height - 1
        above, run, column = first_runs[max(row - 1, 0)], first, 0
        while row > 0 and run < end:
            stop, upper, lower = min(stops[above], stops[run]), areas[above], areas[run]
            if upper != lower:
                if slots[lower] != _OUTSIDE:
                    borders[slots[lower], offered[upper]] += stop - column
                if slots[upper] != _OUTSIDE:
                    borders[slots[upper], offered[lower]] += stop - column
            above, run, column = above + (stops[above] == stop), run + (stops[run] == stop), stop


@kernel
def _paint(first_runs: np.ndarray, stops: np.ndarray, values: np.ndarray, labels: np.ndarray) -> None:
    for row in range(labels.shape[0]):
        start = 0
        for run in range(first_runs[row], first_runs[row + 1]):
            if labels[row, start] != values[run]:
                for column in range(start, stops[run]):
                    labels[row, column] = values[run]
            start = stops[run]
