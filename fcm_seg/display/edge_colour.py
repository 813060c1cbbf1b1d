"""Giving the pixels of an object's soft edge the object's own colour, so that no background shows."""

import numpy as np

from fcm_seg.compiled import inlined, kernel

_DEEPEST = 32  # how far into an object its edge is followed
_FURTHEST = 40  # and how far outside it that colour is spread
_FACING = 3  # the radius from which a boundary's direction is taken
EDGE_HALO = _FURTHEST + _DEEPEST + _FACING


def with_object_colour(picture: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """A copy of an RGBA picture, recoloured around the object on which the (h, w) `alpha` is 128 or more."""
    recoloured = picture.copy()
    _spread_object_colour(picture, alpha, np.full(alpha.shape, 2**15 - 1, np.int16), recoloured)
    return recoloured


@inlined
def _clamped(value: float, length: int) -> int:
    return min(max(int(np.floor(value + 0.5)), 0), length - 1)


@inlined
def _apart(source: np.ndarray, y: int, x: int, other_y: int, other_x: int) -> float:
    total = 0.0
    for channel in range(3):
        total += (float(source[y, x, channel]) - float(source[other_y, other_x, channel])) ** 2
    return np.sqrt(total)


@inlined
def _end_of_edge(source: np.ndarray, alpha: np.ndarray, y: int, x: int) -> tuple[int, int, int]:
    """From a boundary pixel, go inwards for as long as the colour keeps leaving the background's.

    Returns how far that is, and where.
    """
    height, width = alpha.shape
    down, across = 0.0, 0.0
    for dy in range(-_FACING, _FACING + 1):
        for dx in range(-_FACING, _FACING + 1):
            if (
                dy * dy + dx * dx <= _FACING**2 + 1
                and alpha[_clamped(y + dy, height), _clamped(x + dx, width)] >= 128
            ):
                down, across = down + dy, across + dx
    length = max(np.hypot(down, across), 1e-9)
    down, across = down / length, across / length
    outer_y, outer_x = _clamped(y + round(-2 * down), height), _clamped(x + round(-2 * across), width)
    depth, end_y, end_x = 0, y, x
    reached = _apart(source, y, x, outer_y, outer_x)
    steepest = reached / 2
    for distance in range(1, _DEEPEST + 1):
        next_y, next_x = (
            _clamped(y + round(distance * down), height),
            _clamped(x + round(distance * across), width),
        )
        if next_y == end_y and next_x == end_x:
            continue
        rise = _apart(source, next_y, next_x, outer_y, outer_x) - reached
        if alpha[next_y, next_x] < 128 or rise <= 0:
            break
        end_y, end_x = next_y, next_x
        if rise <= 0.03 * steepest:
            break
        depth, reached, steepest = distance, reached + rise, max(steepest, rise)
    return depth, end_y, end_x


@kernel
def _spread_object_colour(
    source: np.ndarray, alpha: np.ndarray, nearest: np.ndarray, out: np.ndarray
) -> None:
    """Each pixel of an edge takes the colour found where the edge ends, behind its nearest boundary pixel."""
    height, width = alpha.shape
    for y in range(height):
        above, line, below = alpha[max(y - 1, 0)], alpha[y], alpha[min(y + 1, height - 1)]
        for x in range(width):
            if (
                line[x] < 128
                or min(above[x], below[x], line[max(x - 1, 0)], line[min(x + 1, width - 1)]) >= 128
            ):
                continue
            depth, end_y, end_x = _end_of_edge(source, alpha, y, x)
            reach = min(2 * depth + 2, _FURTHEST)
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                for column in range(max(x - reach, 0), min(x + reach + 1, width)):
                    squared = (row - y) ** 2 + (column - x) ** 2
                    is_edge = (
                        squared <= depth * depth if alpha[row, column] >= 128 else alpha[row, column] > 0
                    )
                    if is_edge and squared < nearest[row, column]:
                        nearest[row, column] = squared
                        for channel in range(3):
                            out[row, column, channel] = source[end_y, end_x, channel]
