"""The filters of the texture pyramid.

Planes are mirrored at their edges, and cell i of a level lies on cell 2i of the one below. Slopes and
curvatures come from Sobel's 3 x 3 masks, and levels from Burt and Adelson's binomial filter (1983).
"""

from typing import Any

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.vector_maths import log2

f32 = np.float32
u64 = np.uint64

# Features are kept as 16-bit integers, which count this many to 1.
UNIT = 4096
SHAPES = ("slope", "hollowness", "bulge")
TEXTURES = ("valleys", "ridges", "roughness", "upright grain", "slanting grain", "grain", "lines", "mottling")
_FLOOR = f32(5e-4)  # energy below this share of the colours' range is no texture


def texture_count(axes: int) -> int:
    """Mottling is the roughness of all axes of colour but the first."""
    return len(TEXTURES) - (axes == 1)


def halved(planes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """(k, h // 2 + 1, w // 2 + 1) float32: the next level of (k, h, w) planes."""
    count, height, width = planes.shape
    out = np.empty((count, height // 2 + 1, width // 2 + 1), f32) if out is None else out
    _halve(planes, np.empty(width + 6, f32), out)
    return out


def halved_energies(colours: np.ndarray, cover: np.ndarray | None, out: np.ndarray) -> None:
    """The energies of (axes, h, w) colours, times the share of each cell that counts, on the next level."""
    width = colours.shape[2]
    cover = np.ones((1, width), f32) if cover is None else cover
    scratch = np.empty((5, len(TEXTURES), width), f32), np.empty((7, width + 6), f32)
    _halve_energies(colours, cover, *scratch, out)


@inlined
def _mirrored(index: int, length: int) -> int:
    return max(length - 1 - abs(length - 1 - abs(index)), 0)


@inlined
def _halve_row(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    d: np.ndarray,
    e: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    width, inner = a.size, line[2:]
    for x in range(width):
        inner[x] = (a[x] + e[x]) + f32(4) * (b[x] + d[x]) + f32(6) * c[x]
    for x in (-2, -1, width, width + 1, width + 2):
        line[x + 2] = inner[_mirrored(x, width)]
    for x in range(out.size):
        at = u64(2 * x)
        sides = (line[at] + line[at + u64(4)]) + f32(4) * (line[at + u64(1)] + line[at + u64(3)])
        out[x] = (sides + f32(6) * line[at + u64(2)]) * f32(1 / 256)


@kernel
def _halve(planes: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    height = planes.shape[1]
    for index in range(len(planes)):
        plane = planes[index]
        for row in range(out.shape[1]):
            y = 2 * row
            a, b = plane[_mirrored(y - 2, height)], plane[_mirrored(y - 1, height)]
            d, e = plane[_mirrored(y + 1, height)], plane[_mirrored(y + 2, height)]
            _halve_row(a, b, plane[_mirrored(y, height)], d, e, line, out[index, row])


@inlined
def _differences_down(plane: np.ndarray, y: int, lines: np.ndarray) -> None:
    """Lines 0 to 2 become row y's mean, slope and curvature downwards, with a mirrored cell each side."""
    height, width = plane.shape
    above, own, below = plane[_mirrored(y - 1, height)], plane[y], plane[_mirrored(y + 1, height)]
    mean, slope, bend = lines[0, 1:], lines[1, 1:], lines[2, 1:]
    for x in range(width):
        sides = above[x] + below[x]
        mean[x] = f32(0.25) * sides + f32(0.5) * own[x]
        slope[x] = f32(0.5) * (below[x] - above[x])
        bend[x] = sides - f32(2) * own[x]
    for line in range(3):
        lines[line, 0] = lines[line, 1 + _mirrored(-1, width)]
        lines[line, width + 1] = lines[line, 1 + _mirrored(width, width)]


@inlined
def _slopes(mean: np.ndarray, slope: np.ndarray, x: Any) -> tuple[f32, f32]:
    across = f32(0.5) * (mean[x + u64(2)] - mean[x])
    return f32(0.25) * (slope[x] + slope[x + u64(2)]) + f32(0.5) * slope[x + u64(1)], across


@inlined
def _curvatures(mean: np.ndarray, slope: np.ndarray, bend: np.ndarray, x: Any) -> tuple[f32, f32, f32, f32]:
    """The mean of the Hessian's eigenvalues, half their difference, and the two parts of the latter."""
    xx = mean[x] + mean[x + u64(2)] - f32(2) * mean[x + u64(1)]
    yy = f32(0.25) * (bend[x] + bend[x + u64(2)]) + f32(0.5) * bend[x + u64(1)]
    upright, slanting = f32(0.5) * (xx - yy), f32(0.5) * (slope[x + u64(2)] - slope[x])
    return f32(0.5) * (xx + yy), np.sqrt(upright * upright + slanting * slanting), upright, slanting


@inlined
def _energy_row(colours: np.ndarray, y: int, cover: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    """Directions are doubled angles, so that opposite ones add up. Slopes are those of all axes together."""
    width = u64(cover.size)
    mean, slope, bend, squares, upright, slanting = lines[0], lines[1], lines[2], lines[3], lines[4], lines[5]
    lines[3:6] = 0
    for axis in range(len(colours) - 1, -1, -1):
        if axis == 0 and len(colours) > 1:
            mottling = out[7]
            for x in range(width):
                mottling[x] = np.sqrt(squares[x]) * cover[x]
        _differences_down(colours[axis], y, lines)
        for x in range(width):
            down, across = _slopes(mean, slope, x)
            squares[x] += across * across + down * down
            upright[x] += across * across - down * down
            slanting[x] += f32(2) * across * down
    roughness, first, second = out[2], out[3], out[4]
    for x in range(width):
        share = cover[x] / np.sqrt(squares[x] + f32(1e-12))
        roughness[x], first[x], second[x] = squares[x] * share, upright[x] * share, slanting[x] * share
    valleys, ridges, first, second = out[0], out[1], out[5], out[6]
    for x in range(width):
        middle, half, one, other = _curvatures(mean, slope, bend, x)
        hollow, bulge, signed = half + middle, half - middle, cover[x] if middle > 0 else -cover[x]
        valleys[x] = (hollow if hollow > 0 else f32(0)) * cover[x]
        ridges[x] = (bulge if bulge > 0 else f32(0)) * cover[x]
        first[x], second[x] = one * signed, other * signed


@kernel
def _halve_energies(
    colours: np.ndarray, cover: np.ndarray, ring: np.ndarray, lines: np.ndarray, out: np.ndarray
) -> None:
    """The `ring` holds the latest five rows of energies, so that none is stored at full size."""
    height = colours.shape[1]
    for step in range(2 * out.shape[1] + 3):
        y = _mirrored(step - 2, height)
        _energy_row(colours, y, cover[min(y, len(cover) - 1)], lines, ring[step % 5])
        if step >= 4 and step % 2 == 0:
            a, b, c = ring[(step + 1) % 5], ring[(step + 2) % 5], ring[(step + 3) % 5]
            d, e = ring[(step + 4) % 5], ring[step % 5]
            for kind in range(len(out)):
                _halve_row(a[kind], b[kind], c[kind], d[kind], e[kind], lines[6], out[kind, step // 2 - 2])


@inlined
def _stored(value: f32) -> np.int16:
    value = value * f32(UNIT) + f32(32768.5)
    value = value if value > 0 else f32(0)
    return np.int16(np.int32(value if value < f32(65535) else f32(65535)) - np.int32(32768))


@kernel
def store_shapes(
    colours: np.ndarray, box: tuple[int, int, int, int], corner: tuple[int, int], out: np.ndarray
) -> None:
    """The colours in a window, the `box`, and the `SHAPES` of their first axis, to a `corner` of `out`."""
    (top, left, bottom, right), axes = box, len(colours)
    lines = np.empty((3, colours.shape[2] + 2), f32)
    mean, slope, bend, width = lines[0, left:], lines[1, left:], lines[2, left:], u64(right - left)
    for y in range(top, bottom):
        row = corner[0] + y - top
        for axis in range(axes):
            source, target = colours[axis, y, left:], out[axis, row, corner[1] :]
            for x in range(width):
                target[x] = _stored(source[x])
        _differences_down(colours[0], y, lines)
        steep = out[axes, row, corner[1] :]
        hollow, bulge = out[axes + 1, row, corner[1] :], out[axes + 2, row, corner[1] :]
        for x in range(width):
            down, across = _slopes(mean, slope, x)
            steep[x] = _stored(np.sqrt(np.sqrt(down * down + across * across)))
        for x in range(width):
            middle, half, _, _ = _curvatures(mean, slope, bend, x)
            hollow[x], bulge[x] = _stored(f32(4) * (half + middle)), _stored(f32(4) * (half - middle))


@kernel
def store_textures(
    energies: np.ndarray, box: tuple[int, int, int, int], corner: tuple[int, int], out: np.ndarray
) -> None:
    """As `store_shapes`, for the `TEXTURES`: the logarithms of energies, and how far directions agree."""
    top, left, bottom, right = box
    width = u64(right - left)
    for y in range(top, bottom):
        row, start = corner[0] + y - top, corner[1]
        for kind in (0, 1, 2, 7):
            if kind < len(energies):
                source, target = energies[kind, y, left:], out[kind, row, start:]
                for x in range(width):
                    target[x] = _stored(f32(0.5) * log2(source[x] + _FLOOR))
        roughness, one, other = energies[2, y, left:], energies[3, y, left:], energies[4, y, left:]
        upright, slanting, grain = out[3, row, start:], out[4, row, start:], out[5, row, start:]
        for x in range(width):
            share = f32(2) / (roughness[x] + _FLOOR)
            first, second = one[x] * share, other[x] * share
            upright[x], slanting[x] = _stored(first), _stored(second)
            grain[x] = _stored(np.sqrt(first * first + second * second))
        valleys, ridges = energies[0, y, left:], energies[1, y, left:]
        one, other, lines = energies[5, y, left:], energies[6, y, left:], out[6, row, start:]
        for x in range(width):
            length = np.sqrt(one[x] * one[x] + other[x] * other[x])
            lines[x] = _stored(f32(4) * length / (valleys[x] + ridges[x] + _FLOOR))


@kernel
def add_projection(
    features: np.ndarray, weights: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """out += weights @ features, for some rows and ascending columns of (f, h, w) features."""
    count, width = len(features), len(columns)
    is_run = columns[-1] - columns[0] == width - 1
    lines = np.zeros((4, width), f32)  # several features at once, since writing to `out` costs the most
    one, two, three, four = lines[0], lines[1], lines[2], lines[3]
    for index in range(rows.size):
        for first in range(0, count, 4):
            for offset in range(min(4, count - first)):
                source, line = features[first + offset, rows[index]], lines[offset]
                if is_run:
                    run = source[columns[0] :]
                    for x in range(width):
                        line[x] = run[x]
                else:
                    for x in range(width):
                        line[x] = source[columns[x]]
            for number in range(len(out)):
                own, target = weights[number], out[number, index]
                a = own[first]
                b = own[first + 1] if first + 1 < count else f32(0)
                c = own[first + 2] if first + 2 < count else f32(0)
                d = own[first + 3] if first + 3 < count else f32(0)
                for x in range(width):
                    target[x] = target[x] + a * one[x] + b * two[x] + c * three[x] + d * four[x]
