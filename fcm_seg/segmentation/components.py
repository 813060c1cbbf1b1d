"""Connected areas of a label image, found on runs of equal pixels so that no wider image is needed."""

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
