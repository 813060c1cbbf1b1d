"""The surface for the watershed: a mask's distance map, lowered where the image has a strong gradient.

Its maps are bytes and are made block by block, so that a volume costs four bytes a voxel.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.objects.distance import distances
from fcm_seg.progress import Progress
from fcm_seg.threads import run_parallel, thread_count, thread_limit

Spacing = tuple[float, float, float]
# (planes, rows, W) float32 for some planes and rows: 0 is the usual background, and 1 the usual object.
Contrast = Callable[[slice, slice], np.ndarray]

NEIGHBOURS = np.indices((3, 3, 3)).reshape(3, -1).T - 1  # (27, 3) offsets
TONE_STEP, EDGE_STEP = 0.02, 0.004  # the values of one level in the maps
_DARKEST_TONE = -2.0
_DEPTH_LEVELS = 32  # to a radius
# Tone is the logarithm of contrast plus this, so that dim and bright objects have edges of like strength.
_TONE_FLOOR = 0.4
_EDGE_BLUR, _HEIGHT_BLUR = 0.04, 0.06  # in radii
_LEAST_BLUR, _MOST_BLUR = 0.8, 12.0  # in pixels
_EDGE_DROP = 8.0  # an edge of 1 / this lowers the height e-fold
_BLOCK_PLANES, _BLOCK_ROWS = 48, 128
_VOLUME_THREADS = 4  # each holds about 100 MB


class Relief(NamedTuple):
    """(planes, H, W) uint8 maps."""

    depth: np.ndarray  # the distance to the outline; 0 outside the mask
    tone: np.ndarray
    edge: np.ndarray  # the change of tone across the width of the blur
    uphill: np.ndarray  # the steepest way up, as an index into `NEIGHBOURS`


def depth_map(mask: np.ndarray, spacing: Spacing) -> tuple[np.ndarray, float]:
    """`Relief.depth`, and the radius of discs or balls that have the mask's mean depth."""
    far = distances(mask, spacing)
    radius = (4 if len(mask) > 1 else 3) * float(far.sum(dtype=float)) / np.count_nonzero(mask)
    far *= np.float32(_DEPTH_LEVELS / radius)
    return np.minimum(np.ceil(far, out=far), 255, out=far).astype(np.uint8), radius


def relief(
    depth: np.ndarray, radius: float, contrast: Contrast, spacing: Spacing, progress: Progress
) -> Relief:
    """`spacing` is in the voxel's shortest side, as is `radius`."""
    maps = Relief(depth, *(np.empty(depth.shape, np.uint8) for _ in range(3)))
    edge_blur, height_blur = (
        float(np.clip(share * radius, _LEAST_BLUR, _MOST_BLUR)) for share in (_EDGE_BLUR, _HEIGHT_BLUR)
    )
    edge_taps, height_taps = ([_taps(blur / step) for step in spacing] for blur in (edge_blur, height_blur))
    halos = [len(edge_taps[axis]) + len(height_taps[axis]) for axis in (0, 1)]
    slopes = (edge_blur / 2 / np.array(spacing)).astype(np.float32)
    steps = np.linalg.norm(NEIGHBOURS * spacing, axis=1)
    nearness = (1 / np.maximum(steps, 1)).astype(np.float32)

    def fill(corner: tuple[int, ...]) -> None:
        core = tuple(slice(at, at + side) for at, side in zip(corner, sides, strict=True))
        wide = tuple(slice(max(0, at.start - by), at.stop + by) for at, by in zip(core, halos, strict=True))
        inner = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(core, wide, strict=True))
        inside = depth[wide].copy()
        tone = _blurred(contrast(*wide), edge_taps)
        np.log(np.maximum(tone + np.float32(_TONE_FLOOR), np.float32(_TONE_FLOOR / 2), out=tone), out=tone)
        edge = np.empty_like(tone)
        _gradient(tone, slopes, edge)
        maps.tone[core] = _bytes(tone[inner] - np.float32(_DARKEST_TONE), TONE_STEP)
        maps.edge[core] = _bytes(edge[inner], EDGE_STEP)
        edge *= np.float32(-_EDGE_DROP)
        np.exp(edge, out=edge)
        edge *= inside
        uphill = np.zeros(inside.shape, np.uint8)
        bounds = np.array([part.indices(side)[:2] for part, side in zip(inner, inside.shape, strict=False)])
        _steepest(_blurred(edge, height_taps), inside, nearness, bounds, uphill)
        maps.uphill[core] = uphill[inner]

    sides = max(_BLOCK_PLANES, 2 * halos[0]), max(_BLOCK_ROWS, 4 * halos[1])
    corners = list(product(range(0, len(depth), sides[0]), range(0, depth.shape[1], sides[1])))
    with thread_limit(min(thread_count(), _VOLUME_THREADS) if len(depth) > 1 else thread_count()):
        run_parallel(fill, corners, progress)
    return maps


def _bytes(values: np.ndarray, step: float) -> np.ndarray:
    return np.asarray(np.minimum(values * np.float32(1 / step) + np.float32(0.5), np.float32(255)), np.uint8)


def _taps(sigma: float) -> np.ndarray:
    """Half a Gaussian, from its middle on."""
    taps = np.exp(-0.5 * (np.arange(int(2.5 * sigma + 0.5) + 1) / sigma) ** 2)
    return np.asarray(taps / (2 * taps.sum() - taps[0]), np.float32)


def _blurred(values: np.ndarray, taps: list[np.ndarray]) -> np.ndarray:
    """Overwrites its input. SciPy's filter would take longer than all the rest of the splitting."""
    (planes, height, width), spare = values.shape, np.empty_like(values)
    if planes > 1:
        _blur_down(values.reshape(1, planes, -1), taps[0], spare.reshape(1, planes, -1))
        values, spare = spare, values
    _blur_down(values, taps[1], spare)
    _blur_across(spare.reshape(planes * height, width), taps[2], values.reshape(planes * height, width))
    return values


@kernel
def _blur_down(values: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    planes, height, width = values.shape
    for plane in range(planes):
        for row in range(height):
            line, own = out[plane, row], values[plane, row]
            for column in range(width):
                line[column] = taps[0] * own[column]
            for away in range(1, len(taps)):
                above, below = values[plane, max(row - away, 0)], values[plane, min(row + away, height - 1)]
                for column in range(width):
                    line[column] += taps[away] * (above[column] + below[column])


@kernel
def _blur_across(values: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    width, reach = values.shape[1], len(taps) - 1
    padded = np.empty(width + 2 * reach, np.float32)
    for row in range(len(values)):
        line, own, middle = out[row], values[row], padded[reach:]
        padded[:reach], middle[width:] = own[0], own[-1]
        for column in range(width):
            middle[column], line[column] = own[column], taps[0] * own[column]
        for away in range(1, reach + 1):
            left, right = padded[reach - away :], padded[reach + away :]
            for column in range(width):
                line[column] += taps[away] * (left[column] + right[column])


@kernel
def _gradient(values: np.ndarray, slopes: np.ndarray, out: np.ndarray) -> None:
    planes, height, width = values.shape
    across = np.zeros(width, np.float32)
    for plane in range(planes):
        for row in range(height):
            left, right, inner = values[plane, row], values[plane, row, 2:], across[1:]
            for column in range(width - 2):
                inner[column] = right[column] - left[column]
            front, back = values[max(plane - 1, 0), row], values[min(plane + 1, planes - 1), row]
            above, below = values[plane, max(row - 1, 0)], values[plane, min(row + 1, height - 1)]
            line = out[plane, row]
            for column in range(width):
                z, y = slopes[0] * (back[column] - front[column]), slopes[1] * (below[column] - above[column])
                x = slopes[2] * across[column]
                line[column] = np.sqrt(z * z + y * y + x * x)


@kernel
def _steepest(
    heights: np.ndarray, inside: np.ndarray, nearness: np.ndarray, bounds: np.ndarray, uphill: np.ndarray
) -> None:
    """Fill `uphill` within `bounds` of planes and rows. A tie goes to the first, so plateaus drain."""
    planes, height, width = heights.shape
    flat, is_inside = heights.reshape(-1), inside.reshape(-1)
    for index in range(len(flat)):
        flat[index] = flat[index] if is_inside[index] else np.float32(-1e9)
    best, ways = np.empty(width, np.float32), np.empty(width, np.int32)
    for plane in range(bounds[0, 0], bounds[0, 1]):
        for row in range(bounds[1, 0], bounds[1, 1]):
            best[:] = -1
            for way in range(27):
                z, y, x = plane + way // 9 - 1, row + way // 3 % 3 - 1, way % 3 - 1
                if not (0 <= z < planes and 0 <= y < height):
                    continue
                first, scale = max(-x, 0), nearness[way]
                own, other = heights[plane, row, first:], heights[z, y, max(x, 0) :]
                steepest, chosen = best[first:], ways[first:]
                for column in range(width - abs(x)):
                    slope = (other[column] - own[column]) * scale
                    chosen[column] = np.int32(way) if slope > steepest[column] else chosen[column]
                    steepest[column] = max(slope, steepest[column])
            for column in range(width):
                uphill[plane, row, column] = ways[column]
