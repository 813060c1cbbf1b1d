"""The outlines of objects as polygons along the edges of their pixels, so that they enclose just those."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.objects.runs import Runs

Polygon = list[np.ndarray]  # its outer ring and then its holes, each (corners, 2) x and y, not closed


def outlines(runs: Runs, plane: int) -> Iterator[tuple[int, list[Polygon]]]:
    """Each id on a plane and its polygons. No ring touches itself, which GeoJSON's readers would refuse."""
    ids = np.pad(runs.painted(plane), 1)
    most = 2 * int(np.count_nonzero(ids[:, 1:] != ids[:, :-1]))  # each upright edge has two ends
    corners, rings = np.empty((2 * most, 2), np.int32), np.empty((most // 2 + 1, 3), np.int64)
    count = _trace(ids, np.zeros(ids.shape, bool), corners, rings)
    own: dict[int, list[np.ndarray]] = defaultdict(list)
    start = 0
    for number, stop, is_pinched in rings[:count].tolist():
        own[number] += _loops(corners[start:stop]) if is_pinched else [corners[start:stop]]
        start = stop
    for number in sorted(own):
        yield number, [own[number]] if len(own[number]) == 1 else _nested(own[number])


def _loops(ring: np.ndarray) -> list[np.ndarray]:
    """A ring, taken apart at the corners that it passes twice."""
    loops, path = [], dict[tuple[int, int], None]()
    for x, y in ring.tolist():
        if (x, y) in path:
            loop = [path.popitem()[0]]
            while loop[-1] != (x, y):
                loop.append(path.popitem()[0])
            loops.append(np.array(loop[::-1]))
        path[x, y] = None
    return [*loops, np.array(list(path))]


def _nested(rings: list[np.ndarray]) -> list[Polygon]:
    """Each hole goes to the smallest outer ring around it. Holes run the other way round."""
    from skimage.measure import points_in_poly

    areas = [
        float(np.dot(ring[:, 0] * 1.0, np.roll(ring[:, 1], -1) - np.roll(ring[:, 1], 1))) for ring in rings
    ]
    polygons = [[rings[index]] for index in np.argsort(areas) if areas[index] > 0]
    holes = [ring for ring, area in zip(rings, areas, strict=True) if area < 0]
    # The middle of the object's pixel beside each hole's first edge.
    ways = np.array([np.sign(hole[1] - hole[0]) for hole in holes]).reshape(-1, 2)
    beside = np.array([hole[0] for hole in holes]).reshape(-1, 2) + (ways + ways[:, ::-1] * (-1, 1)) / 2
    waiting = np.arange(len(holes))
    for polygon in polygons:
        is_inside = np.ones(len(waiting), bool)
        if len(waiting) and polygon is not polygons[-1]:
            is_inside = points_in_poly(beside[waiting], polygon[0])
        polygon += [holes[index] for index in waiting[is_inside]]
        waiting = waiting[~is_inside]
    return polygons


@kernel
def _trace(ids: np.ndarray, is_traced: np.ndarray, corners: np.ndarray, rings: np.ndarray) -> int:
    """Walk each ring with its object on the right. A ring gets its id, its end, and whether it is pinched."""
    count = used = 0
    for row in range(1, ids.shape[0] - 1):
        for column in range(1, ids.shape[1] - 1):
            number = ids[row, column]
            if not number or number == ids[row - 1, column] or is_traced[row, column]:
                continue
            x, y, across, down, is_pinched = column, row, 1, 0, False
            while True:
                is_traced[y, x] |= across == 1  # the top edge of this pixel
                x, y = x + across, y + down
                right = ids[y + (down + across - 1) // 2, x + (across - down - 1) // 2] == number
                left = ids[y + (down - across - 1) // 2, x + (across + down - 1) // 2] == number
                if left or not right:
                    is_pinched |= left and not right
                    across, down = (down, -across) if right else (-down, across)
                    corners[used, 0], corners[used, 1] = x - 1, y - 1
                    used += 1
                if x == column and y == row and across == 1:
                    break
            rings[count, 0], rings[count, 1], rings[count, 2] = number, used, is_pinched
            count += 1
    return count
