"""Objects with their holes filled, plane by plane."""

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs


def filled(runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """As `Runs.by_object`, for objects without holes. One may then cover another."""
    table, places = (each.copy() for each in runs.by_object)
    _fill(table, places, runs.shape[1])
    return table[: places[-1]], places


@kernel
def _fill(table: np.ndarray, places: np.ndarray, height: int) -> None:
    """In place: a run that follows a hole becomes part of the one before."""
    first = count = 0
    for index in range(1, len(places)):
        own = table[first : places[index]]
        parents = _joined_gaps(own, height)
        for run in range(len(own)):
            parents[run] = parents[parents[run]]
            if not parents[run]:
                table[count, LINE], table[count, START], table[count, ID] = (
                    own[run, LINE],
                    own[run, START],
                    index,
                )
                count += 1
            table[count - 1, STOP] = own[run, STOP]
        first, places[index] = places[index], count


@inlined
def _joined_gaps(own: np.ndarray, height: int) -> np.ndarray:
    """Union-find over the gaps before one object's runs. Gap 0 is the outside."""
    parents, above, first = np.arange(len(own)), 0, 0
    for run in range(1, len(own)):
        if own[run, LINE] != own[run - 1, LINE]:
            parents[run] = 0
    for stop in range(1, len(own) + 1):  # each line's runs are first:stop, and the last line's above:first
        if stop < len(own) and own[stop, LINE] == own[first, LINE]:
            continue
        is_next = first > 0 and own[above, LINE] == own[first, LINE] - 1 and own[first, LINE] % height > 0
        for low, high, near, end in ((first, stop, above, first), (above, first, first, stop)):
            left, right, other = own[near, START], own[end - 1, STOP], near + 1
            for gap in range(low + 1, high):
                if not is_next or own[gap - 1, STOP] < left or own[gap, START] > right:
                    _unite(parents, gap, 0)
                while is_next and other < end and own[other - 1, STOP] < own[gap, START]:
                    if own[other, START] > own[gap - 1, STOP]:
                        _unite(parents, gap, other)
                    if own[other, START] > own[gap, START]:
                        break
                    other += 1
        above, first = first, stop
    for gap in range(above + 1, len(own)):
        _unite(parents, gap, 0)
    return parents


@inlined
def _unite(parents: np.ndarray, one: int, other: int) -> None:
    """Rem's algorithm, after which each parent comes before its child."""
    while parents[one] != parents[other]:
        if parents[one] < parents[other]:
            one, other = other, one
        parents[one], one = parents[other], parents[one]
