"""Counting a colour difference for less in the directions in which the commonest colours vary.

A background that runs from light to shade, or from pale to deep pink, is one class, while a part of about
the same lightness in another hue is not. Distances in Lab would cut the first and miss the second.
"""

from dataclasses import dataclass

import numpy as np

from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.imaging.colour_kernels import mix

_EVENING = 0.05  # of the total variance, added in every direction so that none is magnified without limit
_CLEARLY = 0.03  # nats


@dataclass(frozen=True, eq=False)
class Stretch:
    """A colour moves to `middle + matrix @ (colour - middle)`."""

    middle: np.ndarray  # (colours,)
    matrix: np.ndarray  # (colours, colours)

    def __post_init__(self) -> None:
        is_square = self.middle.ndim == 1 and self.matrix.shape == (len(self.middle),) * 2
        if not (is_square and np.isfinite(self.middle).all() and 0.5 < np.linalg.det(self.matrix) < 2):
            raise ValueError("The stretch of the colours is out of range.")

    def apply(self, colours: np.ndarray) -> None:
        """Stretch contiguous (colours, n) float32 features in place."""
        offsets = colours - self.middle.astype(np.float32)[:, np.newaxis]
        mix(offsets, np.ascontiguousarray(self.matrix - np.eye(len(colours)), np.float32), colours)

    def undone(self, colours: np.ndarray) -> np.ndarray:
        """The (n, colours) colours that the stretch turns into these."""
        return np.asarray(
            self.middle + np.einsum("ij,nj->ni", np.linalg.inv(self.matrix), colours - self.middle)
        )


def choose_stretch(
    colours: np.ndarray, weights: np.ndarray, commonness: np.ndarray, clusters: int
) -> Stretch | None:
    """The stretch for weighted (d, n) colours; None unless the classes that it gives describe them better."""
    middle, covariance = _moments(colours, commonness)
    variances, axes = np.linalg.eigh(covariance)
    if not variances.sum() > 0:
        return None
    scales = (variances + _EVENING * variances.sum()) ** -0.5
    stretch = Stretch(middle, (axes * scales / np.exp(np.log(scales).mean())) @ axes.T)
    stretched = colours.copy()
    stretch.apply(stretched)
    floor = np.eye(len(colours)) * variances.sum() / 2000  # keeps a flat class from counting without limit

    def cost(points: np.ndarray) -> float:
        """The nats to give a colour's class, and then its place in a normal cloud of any shape."""
        labels = fit(points, clusters, FitOptions(tolerance=1e-3), weights=weights).prototypes.labels(points)
        shares = np.bincount(labels, weights) / weights.sum()
        total = 0.0
        for label in np.flatnonzero(shares):
            members = np.flatnonzero(labels == label)
            spread = _moments(colours.take(members, axis=1), weights[members])[1]
            total += shares[label] * (np.linalg.slogdet(spread + floor)[1] / 2 - np.log(shares[label]))
        return total

    return stretch if cost(stretched) < cost(colours) - _CLEARLY else None


def _moments(colours: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = (weights / weights.sum()).astype(np.float32)
    mean = np.einsum("dn,n->d", colours, shares)
    offsets = colours - mean[:, np.newaxis]
    return mean.astype(float), np.einsum("in,jn->ij", offsets * shares, offsets).astype(float)
