"""How many clusters an image needs, and how many centres the marks of one class."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

_MOST_PHASES = 10
_HANDFUL = 6
_CLEAR_DROP = 2.5  # a cluster that divides the error by this much has found a phase
_SLIGHT_ERROR = 0.003  # as shares of the error of one cluster
_FAIR_ERROR = 0.05
_MOST_CENTRES = 8
_CENTRE_RADIUS = 0.1  # of the spread of the image's colours


class _Part(NamedTuple):
    mean: np.ndarray
    error: float  # the weighted sum of squared distances to the mean
    gain: float  # how much of it the best cut across the longest axis removes
    halves: list[np.ndarray]


def cluster_count(points: np.ndarray, weights: np.ndarray) -> int:
    """The number of phases where (d, n) points fall into clear ones, and otherwise a handful."""
    errors = np.array([error for _, error in islice(_divisions(points, weights), _MOST_PHASES)])
    if len(errors) < 3:
        return 2
    errors /= errors[0]
    counts = np.arange(2, len(errors) + 1)
    before, after = errors[:-1], errors[1:]
    clear = counts[(before > _CLEAR_DROP * after) & (before > _SLIGHT_ERROR) & (after < _FAIR_ERROR / 2)]
    return int(clear.max() if len(clear) else counts[after < _FAIR_ERROR].min(initial=_HANDFUL))


def mark_centres(points: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """(k, d): as few centres as come near all the (d, n) points under one class's marks."""
    for centres, error in _divisions(points, weights):
        if len(centres) == _MOST_CENTRES or error <= weights.sum() * (_CENTRE_RADIUS * spread) ** 2:
            break
    return np.array(centres)


def _divisions(points: np.ndarray, weights: np.ndarray) -> Iterator[tuple[list[np.ndarray], float]]:
    """The means and the error of 1, 2, 3, ... parts, cutting each time where it helps most."""
    points = points.astype(np.float64)
    parts = [_part(points, weights, np.arange(len(weights)))]
    while True:
        yield [part.mean for part in parts], sum(part.error for part in parts)
        widest = parts.pop(int(np.argmax([part.gain for part in parts])))
        if not widest.gain:
            return
        parts += [_part(points, weights, half) for half in widest.halves]


def _part(points: np.ndarray, weights: np.ndarray, members: np.ndarray) -> _Part:
    points, weights = points[:, members], weights[members]
    mean = points[:, 0] + (points - points[:, :1]) @ weights / weights.sum()
    offsets = points - mean[:, np.newaxis]
    scatter = offsets * weights @ offsets.T
    if not scatter.trace():
        return _Part(mean, 0.0, 0.0, [])
    along = np.linalg.eigh(scatter).eigenvectors[:, -1] @ offsets
    order = along.argsort()
    below, above = np.cumsum(weights[order])[:-1], np.cumsum(weights[order[::-1]])[-2::-1]
    gains = np.square(np.cumsum((along * weights)[order])[:-1]) * (1 / below + 1 / above)
    cut = int(gains.argmax())
    return _Part(mean, float(scatter.trace()), float(gains[cut]), np.split(members[order], [cut + 1]))
