"""The variants of FCM. Each supplies its distance or weighting; the loop, starts and stopping are shared.

A state is (sets, c, p) float64: for each of several runs and each cluster, the centre's d coordinates and
then whatever else the variant learns.
"""

from typing import Any

import numpy as np

from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.prototypes import Prototypes, as_float32, compiled
from fcm_seg.clustering.sums import MASS, MOMENTS

Span = tuple[int, int]

_NO_MASS = 1e-300  # added to divisors, so that a centre which nothing pulls stays where it is


class Euclidean:
    """Bezdek's FCM, and Davé's noise cluster, which any variant may have.

    `points` and `weights` stand for the data, and set the scales. The first `held` centres never move.
    """

    trial_iterations = 12  # enough to tell a good start from a poor one

    def __init__(self, points: np.ndarray, weights: np.ndarray, options: FitOptions, held: int) -> None:
        self.options = options
        self.held = held
        self.features = len(points)
        shares = weights / weights.sum(dtype=np.float64)
        mean = np.einsum("jn,n->j", points, shares)
        offsets = points - mean[:, None]
        self.variances = np.einsum("jn,jn,n->j", offsets, offsets, shares)
        self.spread = float(np.sqrt(self.variances.sum())) or 1.0
        self._resolution = 5e-7 * float(np.sqrt(mean @ mean))  # of float32 centres
        noise = options.noise_distance
        self.noise_distance = self._robust_scale(points, weights) if noise == "auto" else float(noise or 0)
        # Outliers must not loosen the tolerance.
        self.spread = min(self.spread, self.noise_distance or np.inf)
        self.details: dict[str, Any] = {
            "method": options.method,
            "noise_distance": self.noise_distance or None,
        }

    def settled_below(self, tolerance: float) -> float:
        """The movement of the centres below which a run has converged."""
        return tolerance and max(tolerance * self.spread, self._resolution)

    def _robust_scale(self, points: np.ndarray, weights: np.ndarray) -> float:
        """A robust scale: 1.5 times the upper quartile of the distances from the median point."""
        quantile = {"weights": weights, "method": "inverted_cdf"}
        middle = np.quantile(points, 0.5, axis=1, keepdims=True, **quantile)  # type: ignore[call-overload]
        lengths = np.linalg.norm(points - middle, axis=0)
        return float(1.5 * np.quantile(lengths, 0.75, **quantile)) or self.spread  # type: ignore[call-overload]

    def seeding_distances(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """(c, n) squared distances to (c, d) float32 centres, capped at that of the noise cluster."""
        distances = self._start_distances(points, centres)
        if self.noise_distance:
            np.minimum(distances, self.noise_distance**2, out=distances)
        return distances

    def _start_distances(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return compiled().per_class(
            points, centres, None, np.arange(len(centres), dtype=np.int64), len(centres)
        )

    def state_at(self, centres: np.ndarray) -> np.ndarray:
        """The state from which (sets, c, d) centres start."""
        return np.array(centres, np.float64, order="C")

    def work_per_point(self, clusters: int) -> int:
        """The approximate number of multiplications for one point in one pass."""
        return clusters * (self.features + 3)

    def arguments(self, state: np.ndarray) -> dict[str, Any]:
        """The state in the form that `sum_up` takes, made once for all blocks of a pass."""
        return {"centres": state[..., : self.features].astype(np.float32), "noise": self.noise_distance**2}

    def sum_up(
        self,
        points: np.ndarray,
        weights: np.ndarray | None,
        span: Span,
        fuzziness: float,
        arguments: dict[str, Any],
    ) -> np.ndarray:
        """(sets, c, columns): the `sums` of one pass over a span of the points."""
        return compiled().sum_up(points, weights, span, fuzziness=fuzziness, **arguments)

    def stepped(self, state: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """The state after one FCM update, without extrapolation."""
        return state + self._shifts(sums, sums[..., MASS, None])

    def _shifts(self, sums: np.ndarray, masses: np.ndarray) -> np.ndarray:
        shifts = sums[..., MOMENTS : MOMENTS + self.features] / (masses + _NO_MASS)
        if self.held:
            shifts[:, : self.held] = 0
        return shifts

    def prototypes(self, state: np.ndarray, fuzziness: float) -> Prototypes:
        """The prototypes of one run's (c, p) state."""
        return Prototypes.of(state[:, : self.features], fuzziness, **self.details)


class GaussianKernel(Euclidean):
    """Kernel FCM with a Gaussian kernel. Distances level off, so outliers do not move the centres."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, options: FitOptions, held: int) -> None:
        super().__init__(points, weights, options, held)
        self.width = self.details["kernel_width"] = float(
            options.kernel_width or self._robust_scale(points, weights)
        )
        self.spread = min(self.spread, self.width)

    def _start_distances(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return Prototypes.of(centres, **self.details).distances(points)

    def arguments(self, state: np.ndarray) -> dict[str, Any]:
        return super().arguments(state) | {"width": self.width**2}


class GustafsonKessel(Euclidean):
    """Gustafson and Kessel's FCM: a Mahalanobis distance of unit volume for each cluster.

    The state holds each covariance in units of the features' own spreads, scaled to a trace of `spread`
    so that its movement compares with that of the centre.
    """

    trial_iterations = 24
    _MAX_CONDITION = 1e4  # lets a cluster be a hundred times as long as it is wide
    _FLAT = 1e-9  # a cluster with less variance than this is round

    def __init__(self, points: np.ndarray, weights: np.ndarray, options: FitOptions, held: int) -> None:
        super().__init__(points, weights, options, held)
        # A feature that varies by rounding alone must not be blown up to the size of the others.
        varies = self.variances > np.square(1e-6 * np.abs(points).max(axis=1), dtype=np.float64)
        scales = np.where(varies, np.sqrt(self.variances), self.spread)
        self._units = np.outer(scales, scales)
        self._spanned = self._directions_spanned(points / scales[:, None] * varies[:, None], weights)
        self._pairs = np.zeros(self._units.shape, int)
        rows, columns = np.tril_indices(self.features)
        self._pairs[rows, columns] = self._pairs[columns, rows] = (
            MOMENTS + self.features + np.arange(len(rows))
        )

    def _directions_spanned(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(d, r), orthonormal: fewer than d where a feature is constant or follows from others."""
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(points, aweights=weights, bias=True)))
        return vectors[:, values >= self._FLAT * values[-1]]

    def _packed(self, centres: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        covariances = covariances / self._units + self._FLAT * np.eye(self.features)
        covariances *= self.spread / np.einsum("...jj", covariances)[..., None, None]
        return np.ascontiguousarray(
            np.concatenate([centres, covariances.reshape(*centres.shape[:2], -1)], axis=2)
        )

    def _shapes(self, state: np.ndarray) -> np.ndarray:
        covariances = state[..., self.features :].reshape(-1, self.features, self.features)
        values, vectors = np.linalg.eigh(self._spanned.T @ covariances @ self._spanned)
        values, vectors = np.maximum(values, values[:, -1:] / self._MAX_CONDITION), self._spanned @ vectors
        # Directions that no point takes get the cluster's mean width, and so do not change its volume.
        mean = np.exp(np.log(values).mean(axis=1))[:, None, None]
        covariances = (vectors * (values[:, None] - mean)) @ vectors.mT + mean * np.eye(self.features)
        shapes = np.linalg.inv(np.linalg.cholesky(covariances))
        shapes /= np.sqrt(self._units.diagonal())
        return shapes / np.exp(np.log(np.einsum("kjj->kj", shapes)).mean(axis=1))[:, None, None]

    def state_at(self, centres: np.ndarray) -> np.ndarray:
        round_ones = self.spread**2 * np.eye(self.features)
        return self._packed(centres, np.broadcast_to(round_ones, (*centres.shape, self.features)))

    def work_per_point(self, clusters: int) -> int:
        return super().work_per_point(clusters) * (self.features + 1) // 2

    def arguments(self, state: np.ndarray) -> dict[str, Any]:
        return super().arguments(state) | {"shapes": as_float32(self._shapes(state))}

    def stepped(self, state: np.ndarray, sums: np.ndarray) -> np.ndarray:
        masses = sums[..., MASS, None]
        shifts = self._shifts(sums, masses)
        about_old_centres = sums[..., self._pairs] / (masses[..., None] + _NO_MASS)
        covariances = about_old_centres - shifts[..., None] * shifts[..., None, :]
        # Rounding can leave a flat cluster with a variance below zero.
        np.abs(variances := np.einsum("...jj->...j", covariances), out=variances)
        return self._packed(state[..., : self.features] + shifts, covariances)

    def prototypes(self, state: np.ndarray, fuzziness: float) -> Prototypes:
        shapes = np.tril(self._shapes(state))
        return Prototypes.of(state[:, : self.features], fuzziness, shapes=shapes, **self.details)


class TimeWarping(Euclidean):
    """Each point is a series. Distances are by dynamic time warping, and centres are barycentres."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, options: FitOptions, held: int) -> None:
        super().__init__(points, weights, options, held)
        band = -(-self.features // 10) if options.band is None else int(options.band)
        self.band = self.details["band"] = min(band, self.features - 1)

    def _start_distances(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return compiled("warping").distances(points, centres, self.band)

    def work_per_point(self, clusters: int) -> int:
        return super().work_per_point(clusters) * (8 * self.band + 16)

    def sum_up(
        self,
        points: np.ndarray,
        weights: np.ndarray | None,
        span: Span,
        fuzziness: float,
        arguments: dict[str, Any],
    ) -> np.ndarray:
        series = as_float32(points[:, slice(*span)])
        weights = None if weights is None else weights[slice(*span)]
        return compiled("warping").sum_up(series, weights, fuzziness, self.band, **arguments)

    def stepped(self, state: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return state + self._shifts(sums, sums[..., MOMENTS + self.features :])


VARIANTS = {
    "fcm": Euclidean,
    "gustafson-kessel": GustafsonKessel,
    "kernel": GaussianKernel,
    "dtw": TimeWarping,
}
