"""The outlines of objects as polygons along the edges of their pixels, so that they enclose just those."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.objects.runs import Runs

Polygon = list[np.ndarray]  # its outer ring and then its holes, each (corners, 2) x and y, not closed
_TOP_IS_TRACED, _IS_ON_PATH = 1, 2  # bits of a pixel: its top edge, and its top left corner
_AROUND_A_HOLE = 8  # the least area of an outer ring that has one


def outlines(runs: Runs, plane: int) -> Iterator[tuple[int, list[Polygon]]]:
    """Each id on a plane and its polygons. No ring touches itself, which GeoJSON's readers would refuse."""
    ids = np.pad(runs.painted(plane), 1)
    most = 2 * int(np.count_nonzero(ids[:, 1:] != ids[:, :-1]))  # each upright edge has two ends
    corners, rings = np.empty((most, 2), np.int32), np.zeros((most // 4 + 1, 3), np.int64)
    count = _trace(ids, np.zeros(ids.shape, np.uint8), np.empty_like(corners), corners, rings)
    outer: dict[int, list[tuple[int, np.ndarray]]] = defaultdict(list)
    holes: dict[int, list[np.ndarray]] = defaultdict(list)
    for (_, start, _), (number, stop, area) in pairwise(rings[: count + 1].tolist()):
        if area > 0:
            outer[number].append((area, corners[start:stop]))
        else:
            holes[number].append(corners[start:stop])
    for number in sorted(outer):
        yield number, _nested(sorted(outer[number], key=itemgetter(0)), holes.get(number, []))


def _nested(outer: list[tuple[int, np.ndarray]], holes: list[np.ndarray]) -> list[Polygon]:
    """Each hole goes to the first outer ring around it. Those come with their areas, the smallest first."""
    polygons = [[ring] for _, ring in outer]
    roomy = [each for each, (area, _) in zip(polygons, outer, strict=True) if area >= _AROUND_A_HOLE]
    waiting = np.arange(len(holes))
    if holes and len(roomy) > 1:
        from skimage.measure import points_in_poly

        # The middle of the object's pixel beside each hole's first edge.
        edges = np.array([hole[:2] for hole in holes])
        ways = np.sign(edges[:, 1] - edges[:, 0])
        beside = edges[:, 0] + (ways + ways[:, ::-1] * (-1, 1)) / 2
        for polygon in roomy[:-1]:
            is_inside = points_in_poly(beside[waiting], polygon[0])
            polygon += [holes[index] for index in waiting[is_inside]]
            waiting = waiting[~is_inside]
    polygons[-1] += [holes[index] for index in waiting.tolist()]
    return polygons


@kernel
def _trace(
    ids: np.ndarray, states: np.ndarray, path: np.ndarray, corners: np.ndarray, rings: np.ndarray
) -> int:
    """Walk each outline with its object on the right. Where the `path` meets itself, cut off a ring."""
    count = 0
    for row in range(1, ids.shape[0] - 1):
        for column in range(1, ids.shape[1] - 1):
            number = ids[row, column]
            if not number or number == ids[row - 1, column] or states[row, column] & _TOP_IS_TRACED:
                continue
            x, y, across, down, length = column, row, 1, 0, 0
            while True:
                if across == 1:
                    states[y, x] |= _TOP_IS_TRACED
                x, y = x + across, y + down
                right = ids[y + (down + across - 1) // 2, x + (across - down - 1) // 2] == number
                left = ids[y + (down - across - 1) // 2, x + (across + down - 1) // 2] == number
                if left or not right:
                    across, down = (down, -across) if right else (-down, across)
                    if states[y, x] & _IS_ON_PATH:
                        first = length - 1
                        while path[first, 0] != x or path[first, 1] != y:
                            first -= 1
                        count += 1
                        _add_ring(path[first:length], number, states, corners, rings[count - 1 :])
                        length = first
                    path[length, 0], path[length, 1] = x, y
                    states[y, x] |= _IS_ON_PATH
                    length += 1
                if x == column and y == row and across == 1:
                    break
            count += 1
            _add_ring(path[:length], number, states, corners, rings[count - 1 :])
    return count


@kernel
def _add_ring(
    ring: np.ndarray, number: int, states: np.ndarray, corners: np.ndarray, rings: np.ndarray
) -> None:
    """After rings[0]: its id, where its corners end, and its area, which is negative for a hole."""
    start, area = rings[0, 1], 0
    for index in range(len(ring)):
        x, y = ring[index, 0], ring[index, 1]
        corners[start + index, 0], corners[start + index, 1] = x - 1, y - 1
        states[y, x] &= _TOP_IS_TRACED
        area += np.int64(x) * (y - ring[index - 1, 1])
    rings[1, 0], rings[1, 1], rings[1, 2] = number, start + len(ring), area
