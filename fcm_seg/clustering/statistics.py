"""Small statistics of weighted, planar (d, n) points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


def ramp(value: float, start: float, end: float) -> float:
    """0 at `start` and 1 at `end`, with a straight line between: a soft threshold."""
    return min(max((value - start) / (end - start), 0.0), 1.0)


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    order = values.argsort()
    totals = weights.take(order).cumsum(dtype=float)
    return values[order.take(totals.searchsorted(np.multiply(shares, totals[-1])), mode="clip")]


def weighted_mean(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(d,) float32 from (d, n) points, or one number from (n,) values."""
    return np.asarray(np.einsum("...n,n->...", points, weights) / max(weights.sum(), 1e-30), np.float32)


def squared_lengths(offsets: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("d...,d...->...", offsets, offsets))


def spread(points: np.ndarray, weights: np.ndarray) -> float:
    """The RMS distance of the points from their mean."""
    points = points - points[:, :1]  # so that equal points give exactly 0
    offsets = points - (np.einsum("dn,n->d", points, weights) / weights.sum())[:, np.newaxis]
    return float(np.einsum("n,n->", squared_lengths(offsets), weights) / weights.sum()) ** 0.5


def main_axis(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(d,): the first principal axis of (d, n) offsets."""
    if len(offsets) <= 16:
        return np.linalg.eigh(np.einsum("in,jn->ij", offsets * weights, offsets))[1][:, -1]
    axis = offsets[:, (squared_lengths(offsets) * weights).argmax()]
    for _ in range(6):  # by power iteration, since a scatter matrix grows with the square of the channels
        axis = np.einsum("dn,n->d", offsets, np.einsum("d,dn->n", axis, offsets) * weights, dtype=float)
        axis /= np.linalg.norm(axis) or 1
    return axis


def leading_axes(scatter: np.ndarray, count: int) -> np.ndarray:
    """(count, d): the first eigenvectors of a scatter matrix, each signed so that its sum is not negative."""
    axes = np.linalg.eigh(scatter).eigenvectors.T[::-1][:count]
    return np.asarray(axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1))


class Partition(NamedTuple):
    """n weighted points in c classes."""

    labels: np.ndarray
    shares: np.ndarray  # (c,)
    means: np.ndarray  # (c, d)
    offsets: np.ndarray  # (n,): squared, from each point to its class's mean
    variances: np.ndarray  # (c,)
    distances: np.ndarray  # (c, c): between the means; infinite from one to itself or to an empty class

    @classmethod
    def of(cls, points: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int) -> "Partition":
        masses = np.bincount(labels, weights, count)
        totals = np.maximum(masses, 1e-30)
        means = np.array([np.bincount(labels, weights * row, count) for row in points]) / totals
        offsets = squared_lengths(points - means.astype(np.float32).take(labels, axis=1))
        distances = np.sqrt(squared_lengths(means[:, :, np.newaxis] - means[:, np.newaxis]))
        distances[(np.outer(masses, masses) == 0) | np.eye(count, dtype=bool)] = np.inf
        variances = np.bincount(labels, offsets * weights, count) / totals
        return cls(labels, masses / totals.sum(), means.T, offsets, variances, distances)

    @property
    def neighbours(self) -> list[tuple[int, int]]:
        """Each class paired with its nearest, as (lower, higher), from the widest pair to the closest."""
        pairs = {(min(pair), max(pair)) for pair in enumerate(self.distances.argmin(axis=1).tolist())}
        return sorted(
            (each for each in pairs if self.distances[each] < np.inf), key=lambda each: -self.distances[each]
        )

    @property
    def looseness(self) -> float:
        """The classes' RMS radius, with half the weight on the largest, over their least distance apart."""
        variance = (self.shares @ self.variances + self.variances[self.shares.argmax()]) / 2
        return float(np.sqrt(variance) / max(self.distances.min(), 1e-30))
