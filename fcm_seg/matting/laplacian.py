"""Closed-form matting with a data term, solved only on the unknown pixels.

References
----------
Levin, Lischinski and Weiss, "A closed-form solution to natural image matting", IEEE TPAMI 30(2), 2008.
"""

import numpy as np

from fcm_seg.compiled import inlined, kernel, summing_kernel
from fcm_seg.vector_maths import f32

_MARGIN = 2  # pixels that share a 3 x 3 window are at most this far apart
_TAPS = 25


class Laplacian:
    """The cost of an `unknown` alpha that is not linear in the (3, h, w) colours of each 3 x 3 window.

    Colour differences whose variance is below `noise` count for little.
    """

    def __init__(self, colours: np.ndarray, unknown: np.ndarray, noise: float) -> None:
        is_free = np.pad(unknown, _MARGIN)
        self._places = np.flatnonzero(is_free).view(np.uint64)
        rows = np.full(is_free.shape, -1, np.int32)
        rows[is_free] = np.arange(len(self._places), dtype=np.int32)
        self._stencils = np.zeros((len(self._places), _TAPS), f32)
        _add_windows(np.ascontiguousarray(colours, f32), rows, noise, self._stencils)

    def solve(self, start: np.ndarray, prior: np.ndarray, pulls: np.ndarray, rounds: int) -> np.ndarray:
        """(h, w) alpha: `start`, but for the unknown pixels. `prior` and its `pulls` list those in order."""
        alpha, pulls = np.pad(start.astype(f32, copy=False), _MARGIN), pulls.astype(f32, copy=False)
        goal, width = (pulls * prior).astype(f32), alpha.shape[1]
        _conjugate_gradients(self._stencils, pulls, self._places, width, goal, rounds, alpha.ravel())
        return alpha[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].clip(0, 1)


@kernel
def _add_windows(colours: np.ndarray, rows: np.ndarray, noise: float, stencils: np.ndarray) -> None:
    """Sum the matting Laplacian's row of each unknown pixel, as weights on the 5 x 5 pixels around it."""
    _, height, width = colours.shape
    centred, white = np.empty((9, 3)), np.empty((3, 9), f32)
    for y in range(height - 2):
        above, level, below = rows[y + _MARGIN], rows[y + _MARGIN + 1], rows[y + _MARGIN + 2]
        known = 0
        for x in range(-2, width - 2):
            last = np.uint64(x + _MARGIN + 2)
            known = known + 1 if (above[last] & level[last] & below[last]) < 0 else 0
            if x < 0 or known >= 3:
                continue
            for channel in range(3):
                mean = 0.0
                for pixel in range(9):
                    centred[pixel, channel] = colours[channel, y + pixel // 3, np.uint64(x + pixel % 3)]
                    mean += centred[pixel, channel]
                for pixel in range(9):
                    centred[pixel, channel] -= mean / 9
            _whiten(centred, noise, white)
            for pixel in range(9):
                down, across = pixel // 3, pixel % 3
                row = rows[y + _MARGIN + down, np.uint64(x + _MARGIN + across)]
                if row < 0:
                    continue
                one, two, three = white[0, pixel], white[1, pixel], white[2, pixel]
                for other in range(9):
                    tap = np.uint64((other // 3 - down + 2) * 5 + other % 3 - across + 2)
                    likeness = one * white[0, other] + two * white[1, other] + three * white[2, other]
                    stencils[np.uint64(row), tap] -= f32(1 / 9) + likeness
                stencils[np.uint64(row), _TAPS // 2] += f32(1)


@inlined
def _whiten(centred: np.ndarray, noise: float, white: np.ndarray) -> None:
    """Divide a window's colours by the Cholesky factor of their scatter."""
    aa = bb = cc = noise
    ab = ac = bc = 0.0
    for pixel in range(9):
        a, b, c = centred[pixel, 0], centred[pixel, 1], centred[pixel, 2]
        aa, bb, cc, ab, ac, bc = aa + a * a, bb + b * b, cc + c * c, ab + a * b, ac + a * c, bc + b * c
    first = 1 / np.sqrt(aa)
    ab, ac = ab * first, ac * first
    second = 1 / np.sqrt(bb - ab * ab)
    bc = (bc - ab * ac) * second
    third = 1 / np.sqrt(cc - ac * ac - bc * bc)
    for pixel in range(9):
        a = centred[pixel, 0] * first
        b = (centred[pixel, 1] - ab * a) * second
        white[0, pixel], white[1, pixel] = a, b
        white[2, pixel] = (centred[pixel, 2] - ac * a - bc * b) * third


@inlined
def _row_times(stencils: np.ndarray, row: int, values: np.ndarray, place: int, width: int) -> f32:
    total = f32(0)
    for down in range(5):
        start, part = np.uint64(np.int64(place) + (down - 2) * width - 2), f32(0)
        for across in range(5):
            part += stencils[np.uint64(row), down * 5 + across] * values[start + np.uint64(across)]
        total += part
    return total


@summing_kernel
def _conjugate_gradients(
    stencils: np.ndarray,
    pulls: np.ndarray,
    places: np.ndarray,
    width: int,
    goal: np.ndarray,
    rounds: int,
    alpha: np.ndarray,
) -> None:
    """With the diagonal as the preconditioner. The number of rounds is fixed, and so is the time."""
    count = len(places)
    residual, scale, turned = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
    direction, moved, spread = np.zeros(count, f32), np.zeros(count, f32), np.zeros(alpha.size, f32)
    size, kept = f32(0), f32(0)
    for row in range(count):
        residual[row] = goal[row] - _row_times(stencils, row, alpha, places[row], width)
        residual[row] -= pulls[row] * alpha[places[row]]
        scale[row] = f32(1) / (stencils[row, _TAPS // 2] + pulls[row])
        size += residual[row] * residual[row] * scale[row]
    for _ in range(rounds):
        for row in range(count):
            direction[row] = residual[row] * scale[row] + kept * direction[row]
        for row in range(count):
            spread[places[row]] = direction[row]
        for row in range(count):
            turned[row] = _row_times(stencils, row, spread, places[row], width)
        curvature = f32(0)
        for row in range(count):
            turned[row] += pulls[row] * direction[row]
            curvature += direction[row] * turned[row]
        if not (size > 1e-12 * count and curvature > 0):
            break
        step, next_size = size / curvature, f32(0)
        for row in range(count):
            moved[row] += step * direction[row]
            residual[row] -= step * turned[row]
            next_size += residual[row] * residual[row] * scale[row]
        kept, size = next_size / size, next_size
    for row in range(count):
        alpha[places[row]] += moved[row]
