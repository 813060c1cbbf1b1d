"""Connected areas of a label image, found on runs of equal pixels so that no wider image is needed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import inlined, kernel, read_only
from fcm_seg.threads import run_parallel

_GROUP = 8  # bytes in a uint64


class Components(NamedTuple):
    """Every run of one label within a row, in image order, and the areas that the runs form."""

    first_runs: np.ndarray  # (H + 1,): row y has the runs first_runs[y] to first_runs[y + 1]
    stops: np.ndarray  # each run's last column + 1; it starts where the one before it in the row stops
    areas: np.ndarray  # each run's area, from 0
    labels: np.ndarray  # each area's label

    def sizes(self) -> np.ndarray:
        """Each area's number of pixels."""
        sizes = np.zeros(len(self.labels), np.int32)
        _add_lengths(self.first_runs, self.stops, self.areas, sizes)
        return sizes

    def runs_of(self, label: int) -> np.ndarray:
        """(runs, 4) int32 for one label: each run's row, start, stop, and area among the label's from 1."""
        is_own = self.labels == label
        numbers = np.cumsum(is_own, dtype=np.int32) * is_own
        table = np.empty((np.count_nonzero(is_own[self.areas]), 4), np.int32)
        _select_runs(self.first_runs, self.stops, self.areas, numbers, table)
        return table


def find_components(labels: np.ndarray, diagonal: bool = True) -> Components:
    """The areas of (H, W) uint8 labels, label 0 included. Pixels that meet at a corner join if `diagonal`."""
    labels = read_only(labels)
    height = len(labels)
    rows = max(1, 2**20 // labels.shape[1])
    tops = range(0, height, rows)
    first_runs = np.zeros(height + 1, np.int64)
    run_parallel(lambda top: _count_runs(labels[top : top + rows], first_runs[top + 1 :]), tops)
    np.cumsum(first_runs, out=first_runs)
    stops = np.empty(first_runs[-1], np.uint16 if labels.shape[1] < 2**16 else np.int32)
    parents, values = np.empty(len(stops), np.int32), np.empty(len(stops), np.uint8)

    def join_strip(top: int) -> None:
        bottom = min(top + rows, height)
        changes = np.zeros(-(-labels.shape[1] // _GROUP) * _GROUP, np.uint8)
        scratch = changes, changes.view(np.uint64), np.empty(len(changes) + 1, np.int32)
        _list_runs(labels[top:bottom], first_runs[top:], *scratch, stops, values, parents)
        _join_rows(first_runs[top : bottom + 1], stops, values, parents, diagonal)

    run_parallel(join_strip, tops)
    for top in tops[1:]:
        _join_rows(first_runs[top - 1 : top + 2], stops, values, parents, diagonal)
    return Components(first_runs, stops, parents, values[: _number_areas(parents, values)].copy())


class PlaneJoiner:
    """Joins areas across the planes of a volume, by faces, edges or corners. It holds one plane at a time."""

    def __init__(self) -> None:
        self.parents = np.empty(0, np.int32)  # union-find over the areas of all planes so far
        self.count = 0
        self._last: Components | None = None

    def add(self, plane: Components) -> np.ndarray:
        """For each label up to 255, by how many the volume's areas have grown with this plane."""
        first, last, self._last = self.count, self._last, plane
        self.count += len(plane.labels)
        if self.count > len(self.parents):
            self.parents = np.r_[self.parents, np.arange(len(self.parents), 2 * self.count, dtype=np.int32)]
        growth = np.bincount(plane.labels, minlength=256)
        if last:
            _join_planes(tuple(last), tuple(plane), first - len(last.labels), first, self.parents, growth)
        return growth


def join_planes(planes: Sequence[Components]) -> Components:
    """The areas of a volume, whose rows are those of its planes in turn."""
    if len(planes) == 1:
        return planes[0]
    joiner, first_runs, areas = PlaneJoiner(), [np.zeros(1, np.int64)], []
    for plane in planes:
        first_runs.append(plane.first_runs[1:] + first_runs[-1][-1])
        areas.append(plane.areas + joiner.count)
        joiner.add(plane)
    numbers, labels = joiner.parents[: joiner.count], np.concatenate([plane.labels for plane in planes])
    labels = labels[: _number_areas(numbers, labels)]
    stops = np.concatenate([plane.stops for plane in planes])
    return Components(
        np.concatenate(first_runs), stops, np.concatenate([numbers[own] for own in areas]), labels
    )


@kernel
def _select_runs(
    first_runs: np.ndarray, stops: np.ndarray, areas: np.ndarray, numbers: np.ndarray, table: np.ndarray
) -> None:
    count = 0
    for row in range(first_runs.size - 1):
        start = 0
        for run in range(first_runs[row], first_runs[row + 1]):
            number = numbers[areas[run]]
            if number:
                table[count, 0], table[count, 1], table[count, 2], table[count, 3] = (
                    row,
                    start,
                    stops[run],
                    number,
                )
                count += 1
            start = stops[run]


@kernel
def _join_planes(
    back: tuple[np.ndarray, ...],
    front: tuple[np.ndarray, ...],
    first_back: int,
    first_front: int,
    parents: np.ndarray,
    growth: np.ndarray,
) -> None:
    (back_runs, back_stops, back_areas, back_labels), (first_runs, stops, areas, labels) = back, front
    height = first_runs.size - 1
    for row in range(height):
        for near in range(max(row - 1, 0), min(row + 2, height)):
            behind, start = back_runs[near], 0
            for run in range(first_runs[row], first_runs[row + 1]):
                while back_stops[behind] < start:
                    behind += 1
                for other in range(behind, back_runs[near + 1]):
                    if back_labels[back_areas[other]] == labels[areas[run]]:
                        one = _root(parents, first_back + back_areas[other])
                        two = _root(parents, first_front + areas[run])
                        parents[max(one, two)] = min(one, two)
                        growth[labels[areas[run]]] -= one != two
                    if back_stops[other] > stops[run]:
                        break
                start = stops[run]


@kernel
def _count_runs(labels: np.ndarray, counts: np.ndarray) -> None:
    for row in range(labels.shape[0]):
        line, following = labels[row], labels[row, 1:]
        changes = np.int32(0)
        for column in range(following.size):
            changes = np.int32(changes + (line[column] != following[column]))
        counts[row] = changes + 1


@kernel
def _list_runs(
    labels: np.ndarray,
    first_runs: np.ndarray,
    changes: np.ndarray,
    groups: np.ndarray,
    ends: np.ndarray,
    stops: np.ndarray,
    values: np.ndarray,
    parents: np.ndarray,
) -> None:
    for row in range(labels.shape[0]):
        line, following = labels[row], labels[row, 1:]
        for column in range(following.size):
            changes[column] = line[column] != following[column]
        count = np.uint64(0)
        for group in range(groups.size):  # the same memory as `changes`, of which most groups hold none
            if groups[group]:
                for column in range(group * _GROUP, (group + 1) * _GROUP):
                    ends[count] = column  # written always and kept on a change, so that nothing branches
                    count += np.uint64(changes[np.uint64(column)])
        ends[count] = following.size
        for index in range(first_runs[row + 1] - first_runs[row]):
            run = np.uint64(first_runs[row] + index)
            stops[run], values[run], parents[run] = ends[index] + 1, line[np.uint32(ends[index])], run


@inlined
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def _join_rows(
    first_runs: np.ndarray, stops: np.ndarray, values: np.ndarray, parents: np.ndarray, diagonal: bool
) -> None:
    """Union-find over each pair of neighbouring rows. An area's root is its first run."""
    reach = int(diagonal)
    for row in range(1, first_runs.size - 1):
        above, start = first_runs[row - 1], 0
        for run in range(first_runs[row], first_runs[row + 1]):
            while stops[above] + reach <= start:
                above += 1
            for other in range(above, first_runs[row]):
                if values[other] == values[run]:
                    one, two = _root(parents, other), _root(parents, run)
                    parents[max(one, two)] = min(one, two)
                if stops[other] >= stops[run] + reach:
                    break
            start = stops[run]


@kernel
def _number_areas(parents: np.ndarray, values: np.ndarray) -> int:
    """Replace each parent by its area's number, list the areas' labels in `values`, and count them."""
    count = 0
    for run in range(parents.size):
        if parents[run] == run:
            parents[run], values[count] = count, values[run]
            count += 1
        else:
            parents[run] = parents[parents[run]]
    return count


@kernel
def _add_lengths(first_runs: np.ndarray, stops: np.ndarray, areas: np.ndarray, sizes: np.ndarray) -> None:
    for row in range(first_runs.size - 1):
        start = 0
        for run in range(first_runs[row], first_runs[row + 1]):
            sizes[areas[run]] += stops[run] - start
            start = stops[run]
