"""Closed-form matting with a data term, solved only on the unknown pixels.

References
----------
Levin, Lischinski and Weiss, "A closed-form solution to natural image matting", IEEE TPAMI 30(2), 2008.
"""

import numpy as np

from fcm_seg.compiled import inlined, kernel, summing_kernel
from fcm_seg.vector_maths import f32

_MARGIN = 2  # pixels that share a 3 x 3 window are at most this far apart
_TAPS, _LANES = 25, 16


class Laplacian:
    """The cost of an `unknown` alpha that is not linear in the (3, h, w) colours of each 3 x 3 window.

    Colour differences whose variance is below `noise` count for little.
    """

    def __init__(self, colours: np.ndarray, unknown: np.ndarray, noise: float) -> None:
        is_free = np.pad(unknown, _MARGIN)
        self._places = np.flatnonzero(is_free)
        # Unknown pixels are held in the aligned blocks of neighbours that they lie in, which vectorise.
        blocks, lanes = np.divmod(self._places, _LANES)
        is_first = np.diff(blocks, prepend=-1) > 0
        self._starts = (blocks[is_first] + 1) * _LANES  # with a spare block before the first
        self._slots = (np.cumsum(is_first) - 1) * _LANES + lanes
        slots = np.full(is_free.shape, -1, np.int32)
        slots.ravel()[self._places] = self._slots
        self._stencils = np.zeros((len(self._starts), _TAPS, _LANES), f32)
        _add_windows(np.ascontiguousarray(colours, f32), slots, noise, self._stencils)

    def solve(self, start: np.ndarray, prior: np.ndarray, pulls: np.ndarray, rounds: int) -> np.ndarray:
        """(h, w) alpha: `start`, but for the unknown pixels. `prior` and its `pulls` list those in order."""
        alpha = np.pad(start.astype(f32, copy=False), _MARGIN)
        held, goal = np.zeros((2, len(self._starts) * _LANES), f32)
        held[self._slots], goal[self._slots] = pulls, pulls * (prior - alpha.ravel()[self._places])
        flat = np.pad(alpha.ravel(), _LANES)
        moved = _conjugate_gradients(self._stencils, self._starts, alpha.shape[1], held, goal, flat, rounds)
        alpha.ravel()[self._places] += moved[self._slots]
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
                block, lane = np.uint32(row) // np.uint32(_LANES), np.uint32(row) % np.uint32(_LANES)
                one, two, three = white[0, pixel], white[1, pixel], white[2, pixel]
                for other in range(9):
                    tap = np.uint64((other // 3 - down + 2) * 5 + other % 3 - across + 2)
                    likeness = one * white[0, other] + two * white[1, other] + three * white[2, other]
                    stencils[block, tap, lane] -= f32(1 / 9) + likeness
                stencils[block, _TAPS // 2, lane] += f32(1)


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


@summing_kernel
def _times(stencils: np.ndarray, starts: np.ndarray, width: int, values: np.ndarray) -> np.ndarray:
    """The Laplacian's product with a flat picture, at every slot."""
    products, lanes = np.empty(len(starts) * _LANES, f32), np.uint64(stencils.shape[2])
    weights = stencils.ravel()
    for block in range(len(starts)):
        first, slot = np.uint64(block * _TAPS * _LANES), np.uint64(block * _LANES)
        for lane in range(lanes):
            products[slot + lane] = 0
        for down in range(5):
            at, tap = np.uint64(starts[block] + (down - 2) * width - 2), first + np.uint64(5 * down * _LANES)
            for lane in range(lanes):
                total = products[slot + lane]
                for across in range(5):
                    weight = weights[tap + np.uint64(across * _LANES) + lane]
                    total += weight * values[at + np.uint64(across) + lane]
                products[slot + lane] = total
    return products


@summing_kernel
def _conjugate_gradients(
    stencils: np.ndarray,
    starts: np.ndarray,
    width: int,
    pulls: np.ndarray,
    goal: np.ndarray,
    alpha: np.ndarray,
    rounds: int,
) -> np.ndarray:
    """How far each slot moves, with the diagonal as the preconditioner. The number of rounds is fixed."""
    count, residual = len(goal), _times(stencils, starts, width, alpha)
    scale, direction, moved = np.empty(count, f32), np.zeros(count, f32), np.zeros(count, f32)
    spread, size, kept = np.zeros(alpha.size, f32), f32(0), f32(0)
    for slot in range(count):
        residual[slot] = goal[slot] - residual[slot]
        scale[slot] = f32(1) / (stencils[slot // _LANES, _TAPS // 2, slot % _LANES] + pulls[slot] + f32(1e-9))
        size += residual[slot] * residual[slot] * scale[slot]
    for _ in range(rounds):
        for slot in range(count):
            direction[slot] = residual[slot] * scale[slot] + kept * direction[slot]
        for block in range(len(starts)):
            for lane in range(_LANES):
                spread[np.uint64(starts[block] + lane)] = direction[np.uint64(block * _LANES + lane)]
        turned, curvature = _times(stencils, starts, width, spread), f32(0)
        for slot in range(count):
            turned[slot] += pulls[slot] * direction[slot]
            curvature += direction[slot] * turned[slot]
        if not (size > 1e-12 * count and curvature > 0):
            break
        step, next_size = size / curvature, f32(0)
        for slot in range(count):
            moved[slot] += step * direction[slot]
            residual[slot] -= step * turned[slot]
            next_size += residual[slot] * residual[slot] * scale[slot]
        kept, size = next_size / size, next_size
    return moved
