"""Gaps in the density of weighted values.

One population, whether normal or flat, has a log-concave density. So a gap is a place where the logarithm of
the histogram sags below a straight line between two others, by more than sampling explains. That finds a
small group on the flank of a large one too, where there is hardly a valley.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel

_BINS = 64
_ERRORS = 1.3  # standard errors, taken off every peak and added to every valley
_SHALLOW, _DEEP = 0.2, 2.8  # in nats: the depths at which `sureness` is 0 and 1
_TILT = 0.5  # how far the line may slope; at 0, only a valley between two peaks counts


class Gap(NamedTuple):
    sureness: float  # from 0 to 1, by its depth
    depth: float  # in nats
    valley: float  # its depth below the lower of the peaks on its two sides
    place: float


def deepest_gap(
    values: np.ndarray,
    weights: np.ndarray,
    pure_weights: np.ndarray,
    resolution: float,
    within: tuple[float, float],
) -> Gap:
    """The best gap `within` a range, by depth and evenness of the split, in a histogram of `pure_weights`."""
    low, high = float(values.min()), float(values.max())
    width = max((high - low) / (_BINS - 8), resolution)
    start = (low + high - width * (_BINS - 1)) / 2
    return Gap(*_search(values, weights, pure_weights, start, width, *within))


@kernel
def _search(
    values: np.ndarray,
    weights: np.ndarray,
    pure: np.ndarray,
    start: float,
    width: float,
    low: float,
    high: float,
) -> tuple[float, float, float, float]:
    sums = np.zeros((2, _BINS))  # of the pure weights, and of their squares
    lightest = np.inf
    for index in range(values.size):
        place = min(max((values[index] - start) / width, 2.0), _BINS - 3.001)
        cell, onward = int(place), place - int(place)
        for share, target in ((1 - onward, cell), (onward, cell + 1)):
            sums[0, target] += share * pure[index]
            sums[1, target] += share * pure[index] ** 2
        lightest = min(lightest, max(weights[index], 4e-6))

    peaks, valleys = np.full(_BINS, -np.inf), np.zeros(_BINS)
    for cell in range(1, _BINS - 1):
        density = (sums[0, cell - 1] + sums[0, cell + 1]) * 0.6 + sums[0, cell]
        error = _ERRORS * np.sqrt((sums[1, cell - 1] + sums[1, cell + 1]) * 0.36 + sums[1, cell] * 0.8)
        peaks[cell], valleys[cell] = (
            np.log(max(density - error - 2 * lightest, 1e-30)),
            np.log(density + error + lightest / 2),
        )

    depths = np.zeros(_BINS)
    for left in range(1, _BINS - 3):
        for right in range(left + 2, _BINS - 1):
            level, rise = min(peaks[left], peaks[right]), peaks[right] - peaks[left]
            if level > -60:
                for cell in range(left + 1, right):
                    line = peaks[left] + rise * (cell - left) / (right - left)
                    depths[cell] = max(depths[cell], level + _TILT * (line - level) - valleys[cell])

    best, most, total, below = (0.0, 0.0, 0.0, 0.0), 0.0, sums[0].sum(), 0.0
    for cell in range(1, _BINS - 1):
        below += sums[0, cell]
        is_deepest = depths[cell - 1] <= depths[cell] > depths[cell + 1] and low < start + cell * width < high
        if is_deepest and 0 < below < total * (1 - 1e-9):
            entropy = below * np.log(total / below) + (total - below) * np.log(total / (total - below))
            sureness = min(max(depths[cell] - _SHALLOW, 0) / (_DEEP - _SHALLOW), 1.0) ** 2.5
            # Depth counts too, or a dip among blurred rims would hide the true valley beside it.
            score = float(entropy * sureness * np.sqrt(depths[cell]))
            if score > most:
                most = score
                before = after = -np.inf
                for other in range(1, _BINS - 1):
                    before = max(before, peaks[other] if other < cell else -np.inf)
                    after = max(after, peaks[other] if other > cell else -np.inf)
                level = min(before, after)
                best = (sureness, depths[cell], level - valleys[cell], start + cell * width)
    return best
