"""The centres that one class's marks hold, by divisive clustering."""

from typing import NamedTuple

import numpy as np

_MOST_CENTRES = 8
_CENTRE_RADIUS = 0.1  # of the spread of the image's colours


class _Part(NamedTuple):
    mean: np.ndarray
    error: float  # the weighted sum of squared distances to the mean
    gain: float  # how much of it the best cut across the longest axis removes
    halves: list[np.ndarray]


def mark_centres(points: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """(k, d): as few centres as come near all the (d, n) points under one class's marks."""
    points, enough = points.astype(np.float64), weights.sum() * (_CENTRE_RADIUS * spread) ** 2
    parts = [_part(points, weights, np.arange(len(weights)))]
    while len(parts) < _MOST_CENTRES and sum(part.error for part in parts) > enough:
        widest = int(np.argmax([part.gain for part in parts]))
        if not parts[widest].gain:
            break
        halves = parts.pop(widest).halves
        parts += [_part(points, weights, half) for half in halves]
    return np.array([part.mean for part in parts])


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
