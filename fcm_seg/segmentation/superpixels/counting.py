"""The number of clusters for an image, and of centres for one class's marks, by divisive clustering."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

_MOST_PHASES = 10
_HANDFUL = 6
# The last phase has been found when one more cluster divides the error by this much, and leaves this little.
_CLEAR_SMOOTHED, _CLEAR_PLAIN = (20, 0.005), (3, 0.03)
_SLIGHT_ERROR, _FAIR_ERROR = 0.001, 0.02
_MOST_CENTRES = 8
_CENTRE_RADIUS = 0.1  # of the spread of the image's colours


class _Part(NamedTuple):
    mean: np.ndarray
    error: float  # the weighted sum of squared distances to the mean
    gain: float  # how much of it the best cut across the longest axis removes
    halves: list[np.ndarray]


def cluster_count(plain: np.ndarray, smoothed: np.ndarray, weights: np.ndarray) -> int:
    """The number of phases where superpixels fall into clear ones, and otherwise a handful.

    Beside the `smoothed` features it looks at the `plain` colours, both planar, because smoothing pales small
    things by differing amounts.
    """
    errors = _errors(smoothed, weights)
    if len(errors) < 3:
        return 2
    phases = _last_drop(errors, *_CLEAR_SMOOTHED) or _last_drop(_errors(plain, weights), *_CLEAR_PLAIN)
    return phases or 1 + int(np.flatnonzero(errors < _FAIR_ERROR).min(initial=_HANDFUL - 1))


def _errors(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The errors of 1, 2, 3, ... clusters, as shares of the first."""
    errors = np.array([error for _, error in islice(_divisions(points, weights), _MOST_PHASES)])
    return errors / (errors[0] or 1)


def _last_drop(errors: np.ndarray, factor: float, left: float) -> int:
    """The highest count that divides a noticeable error by `factor` and leaves less than `left`, or 0."""
    before, after = errors[:-1], errors[1:]
    is_clear = (before > _SLIGHT_ERROR) & (before > factor * after) & (after < left)
    return int((np.flatnonzero(is_clear) + 2).max(initial=0))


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
