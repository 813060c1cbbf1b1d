"""The size, place and shape of objects, from their runs."""

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.objects.holes import filled
from fcm_seg.objects.relief import Spacing
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs
from fcm_seg.threads import run_parallel

Columns = dict[str, np.ndarray]
_OBJECTS_AT_ONCE = 2048
_OUTLINE = ("perimeter", "solidity", "feret_max", "feret_min")


def equivalent_diameters(sizes: np.ndarray, is_volume: bool) -> np.ndarray:
    """Of the balls that have these volumes, or the discs that have these areas."""
    return np.cbrt(6 / np.pi * sizes) if is_volume else np.sqrt(4 / np.pi * sizes)


def moments(runs: Runs, places: np.ndarray, spacing: Spacing, is_volume: bool) -> Columns:
    """Centroids in voxels, and the ellipse or ellipsoid with the same second moments in real units.

    `places` holds each plane's index along z. Voxels count as filled boxes, so that a single one has a shape.
    """
    firsts, sums = np.zeros((runs.count, 3)), np.zeros((runs.count, 4, 4))
    _add_moments(runs.table, runs.shape[1], places.astype(np.int64), firsts, sums)
    means = sums[:, 0, 1:] / sums[:, :1, 0]
    spread = sums[:, 1:, 1:] / sums[:, :1, :1] - means[:, :, np.newaxis] * means[:, np.newaxis]
    spread *= np.outer(spacing, spacing)
    yy, xx, xy = spread[:, 1, 1], spread[:, 2, 2], spread[:, 2, 1]
    middle, reach = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    is_round = reach < 1e-9 * middle  # so that rounding gives it no angle
    if is_volume:
        minor, _, major = np.sqrt(20 * np.linalg.eigvalsh(spread, "L")).T
    else:
        major, minor = 4 * np.sqrt(middle + reach * ~is_round), 4 * np.sqrt(middle - reach * ~is_round)
    z, y, x = (firsts + means).T
    return {
        "centroid_x": x,
        "centroid_y": y,
        "centroid_z": z,
        "major_axis": major,
        "minor_axis": minor,
        "eccentricity": np.sqrt(1 - (minor / major) ** 2),
        "angle": np.where(is_round, 0, np.degrees(np.arctan2(0.0 - 2 * xy, xx - yy) / 2)),
    }


def outline_measures(runs: Runs, height: float, width: float) -> Columns:
    """For objects that each lie in one plane, with pixels of this height and width.

    The perimeter is the outer one, by Crofton's formula. Solidity counts the pixels whose middles lie in the
    convex hull, by Pick's theorem, so that it is 1 for any convex shape.
    """
    (table, places), out = filled(runs), np.empty((runs.count, len(_OUTLINE)))
    run_parallel(
        lambda first: _measure_outlines(
            table, places[first:], float(height), float(width), out[first : first + _OBJECTS_AT_ONCE]
        ),
        range(0, runs.count, _OBJECTS_AT_ONCE),
    )
    out[:, 1] = runs.sizes() / out[:, 1]
    return dict(zip(_OUTLINE, out.T, strict=True))


@kernel
def _add_moments(
    table: np.ndarray, height: int, places: np.ndarray, firsts: np.ndarray, sums: np.ndarray
) -> None:
    """The lower triangle and first row of the products of (1, z, y, x), about each object's first voxel."""
    for run in range(len(table)):
        plane, row = divmod(table[run, LINE], height)
        first, own = firsts[table[run, ID] - 1], sums[table[run, ID] - 1]
        if own[0, 0] == 0:
            first[0], first[1], first[2] = places[plane], row, table[run, START]
        size, middle = (
            float(table[run, STOP] - table[run, START]),
            (table[run, START] + table[run, STOP] - 1) / 2,
        )
        at = (1.0, places[plane] - first[0], row - first[1], middle - first[2])
        for one in range(4):
            own[0, one] += size * at[one]
            for other in range(1, one + 1):
                own[one, other] += size * at[one] * at[other]
        own[1, 1] += size / 12
        own[2, 2] += size / 12
        own[3, 3] += size**3 / 12


@kernel
def _measure_outlines(
    table: np.ndarray, places: np.ndarray, height: float, width: float, out: np.ndarray
) -> None:
    """The perimeter, the pixels in the convex hull, and both Feret diameters."""
    hull = np.empty((2 * np.diff(places[: len(out) + 1]).max() + 2, 2), np.int64)
    slant, diagonal = np.arctan2(height, width), height * width / np.hypot(height, width)
    for index in range(len(out)):
        own = table[places[index] : places[index + 1]]
        pixels, straight, slanted = _neighbours(own)
        # How often lines enter the object, times the gap between lines and the angle that they stand for.
        out[index, 0] = (
            len(own) * height * slant
            + (pixels - straight) * width * (np.pi / 2 - slant)
            + (2 * pixels - slanted) * diagonal * np.pi / 4
        )
        corners = hull[: _convex_hull(own, hull)]
        doubled = rim = 0
        for corner in range(len(corners)):
            x, y, last_x, last_y = (
                corners[corner, 0],
                corners[corner, 1],
                corners[corner - 1, 0],
                corners[corner - 1, 1],
            )
            doubled += x * last_y - y * last_x
            rim += np.gcd(x - last_x, y - last_y)
        out[index, 1] = (abs(doubled) + rim) / 2 + 1
        out[index, 2], out[index, 3] = _calipers(corners, height, width)


@inlined
def _neighbours(own: np.ndarray) -> tuple[int, int, int]:
    """An object's pixels, and the pairs of them that lie one above the other, and corner to corner."""
    pixels = straight = slanted = above = 0
    for run in range(len(own)):
        line, start, stop = own[run, LINE], own[run, START], own[run, STOP]
        pixels += stop - start
        while own[above, LINE] < line - 1 or (own[above, LINE] < line and own[above, STOP] < start):
            above += 1
        other = above
        while own[other, LINE] < line and own[other, START] <= stop:
            left, right = own[other, START], own[other, STOP]
            straight += max(min(stop, right) - max(start, left), 0)
            for shift in (-1, 1):
                slanted += max(min(stop, right + shift) - max(start, left + shift), 0)
            other += 1
    return pixels, straight, slanted


@inlined
def _convex_hull(own: np.ndarray, hull: np.ndarray) -> int:
    """Andrew's monotone chain on pixels' middles, down the left and up the right. Returns its length."""
    count = 0
    for side in range(2):
        least = count + 2
        for step in range(len(own)):
            run = own[len(own) - 1 - step if side else step]
            x, y = run[STOP] - 1 if side else run[START], run[LINE]
            if count >= least - 1 and y == hull[count - 1, 1]:
                continue
            while count >= least and (hull[count - 1, 0] - hull[count - 2, 0]) * (y - hull[count - 2, 1]) >= (
                hull[count - 1, 1] - hull[count - 2, 1]
            ) * (x - hull[count - 2, 0]):
                count -= 1
            hull[count, 0], hull[count, 1] = x, y
            count += 1
    return count


@inlined
def _calipers(corners: np.ndarray, height: float, width: float) -> tuple[float, float]:
    """The greatest and least width of a hull. Each is between pixels' middles, plus one pixel that way."""
    longest, narrowest = max(height, width), np.inf
    for one in range(len(corners)):
        side_x, side_y = (
            (corners[one, 0] - corners[one - 1, 0]) * width,
            (corners[one, 1] - corners[one - 1, 1]) * height,
        )
        across = furthest = far_x = far_y = 0.0
        for other in range(len(corners)):
            x, y = (
                (corners[other, 0] - corners[one, 0]) * width,
                (corners[other, 1] - corners[one, 1]) * height,
            )
            across = max(across, abs(x * side_y - y * side_x))
            if x * x + y * y > furthest:
                furthest, far_x, far_y = x * x + y * y, x, y
        if furthest:
            longest = max(
                longest,
                (furthest + np.sqrt((far_x * width) ** 2 + (far_y * height) ** 2)) / np.sqrt(furthest),
            )
        side = np.sqrt(side_x * side_x + side_y * side_y)
        if side:
            narrowest = min(
                narrowest, (across + np.sqrt((side_y * width) ** 2 + (side_x * height) ** 2)) / side
            )
    return longest, narrowest if narrowest < np.inf else min(height, width)
