"""Scoring a boundary between two sets of pixels: the one criterion for clusters, counts and outliers.

A boundary's `worth` is the entropy of the split, in nats a pixel, discounted unless there is a reason for it:
a gap in the density, or sides that are spatially coherent, which the halves of noise or shading are not.
"""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.gaps import Gap, deepest_gap
from fcm_seg.clustering.statistics import Partition, main_axis, ramp, spread, squared_lengths, weighted_mean

_EXTREME = 3.0  # points further than this many extents from the median are outliers
_FAINT = 0.25  # a contrast of this share of the extent halves the worth
_LONE = 0.1  # the share of its worth that a small group keeps if it lies in one place only
_TEXTURE = 0.03  # nats: the least worth of a cut through texture that is stronger than the noise
_ANYWHERE = (-np.inf, np.inf)


class Boundary(NamedTuple):
    worth: float = 0.0
    depth: float = 0.0  # see `Gap`
    valley: float = 0.0
    members: np.ndarray = np.empty(0, np.intp)  # the indices of the points on its smaller side
    distance: float = 0.0  # between the means of its sides
    phase: float = 0.0  # how surely the smaller side is a phase of its own: 1 if likely, and at most 2


by_worth = attrgetter("worth")


class Surroundings(NamedTuple):
    """Where n pixels lie, and what lies around them."""

    places: np.ndarray  # (2, n), in units of the RMS distance from the image's middle
    distant: np.ndarray  # (d, 4, n): for each pixel, two others a short way off and two a long way off
    is_there: np.ndarray  # (4, n) bool


class Evidence:
    """(d, n) float32 points with (n,) weights by area that sum to 1. `extent` is the size of their range.

    Gaps narrower than the `resolution` are rounding or noise. `purity` is below 1 for pixels that blend two
    materials or are unlike all their neighbours, which say little about where groups lie.
    """

    def __init__(
        self,
        points: np.ndarray,
        weights: np.ndarray,
        extent: float,
        resolution: float = 0.0,
        purity: np.ndarray | float = 1.0,
        around: Surroundings | None = None,
    ) -> None:
        self._extent, self._resolution = max(extent, 1e-9), max(resolution, extent / 128, 1e-9)
        self.weights, self.purity, self.pure_weights, self._around = weights, purity, weights * purity, around
        # Outliers are pulled towards the median, or they would squeeze all others into one bin.
        middle = np.median(points[:, :: len(weights) // 255 | 1], axis=1, keepdims=True)
        self.damping = 1 / squared_lengths((points - middle) / np.float32(_EXTREME * self._extent)).clip(
            1, 1e18
        )
        self.points = middle + (points - middle) * np.sqrt(self.damping)

    def partition(self, labels: np.ndarray, count: int, kept: np.ndarray | int = 1) -> Partition:
        return Partition.of(self.points, self.pure_weights * self.damping * kept, labels, count)

    def best_split(self, members: np.ndarray, halving: float = 0) -> Boundary:
        """The best boundary across either of the members' `_axes`, at a gap in their density.

        If `halving` is above 0, a cut through their mean is tried too; see `_structure`.
        """
        if len(members) < 2:
            return Boundary()
        found: list[Boundary] = []
        for axis in self._axes(members):
            along, gap = self._along(members, axis)
            if halving and not found:
                above = along > weighted_mean(along, self.weights.take(members))
                found.append(
                    self._scored(members, along, above, self._structure(members, axis, along, halving))
                )
            found.append(self._scored(members, along, along > gap.place, gap))
        return max(found, key=by_worth)

    def between(
        self, classes: Partition, pair: tuple[int, int], kept: np.ndarray, halving: float
    ) -> Boundary:
        """The present boundary between two classes, among the points that are `kept`."""
        means = classes.means[list(pair)]
        axis = (means[1] - means[0]) / max(classes.distances[pair], 1e-30)
        members = np.flatnonzero(((classes.labels == pair[0]) | (classes.labels == pair[1])) & kept)
        along, gap = self._along(members, axis, tuple((means @ axis).tolist()))
        above = classes.labels.take(members) == pair[1]
        reasons = gap, halving and self._structure(members, axis, along, halving)
        return max((self._scored(members, along, above, each) for each in reasons), key=by_worth)

    def coherence(self) -> float:
        """The correlation of pixels a short way apart: 0 in mere noise."""
        everything = np.arange(len(self.weights))
        axis = self._axes(everything)[0]
        return self._correlations(everything, axis, np.einsum("d,dn->n", axis, self.points))[0]

    def _axes(self, members: np.ndarray) -> list[np.ndarray]:
        """The first principal axes of the bulk of some points, and of the furthest of them."""
        if len(self.points) == 1:
            return [np.ones(1, np.float32)]
        points, weights = self.points.take(members, axis=1), self.pure_weights.take(members)
        offsets = points - weighted_mean(points, weights)[:, np.newaxis]
        sizes = squared_lengths(offsets)
        sizes /= max(float(weighted_mean(sizes, weights)), 1e-30)
        return [
            main_axis(offsets, each)
            for each in (weights / (4 + sizes), weights * np.square(sizes.clip(0, 1e3)))
        ]

    def _along(
        self, members: np.ndarray, axis: np.ndarray, within: tuple = _ANYWHERE
    ) -> tuple[np.ndarray, Gap]:
        along = np.einsum("d,dn->n", axis.astype(np.float32), self.points.take(members, axis=1))
        weights, pure = self.weights.take(members), self.pure_weights.take(members)
        return along, deepest_gap(along, weights, pure, self._resolution, within)

    def _structure(self, members: np.ndarray, axis: np.ndarray, along: np.ndarray, halving: float) -> float:
        """The worth, per pixel, of a cut through the mean: the mutual information of nearby pixels.

        It is multiplied by `halving` where the kurtosis shows one bell-shaped population, such as mottling.
        """
        (near, far), weights = self._correlations(members, axis, along), self.weights.take(members)
        offsets = np.abs(along - weighted_mean(along, weights))
        detail = float(weighted_mean(offsets, weights))
        squares = np.square(np.minimum(offsets / max(detail, 1e-30), 4))
        kurtosis = float(
            weighted_mean(np.square(squares), weights) / max(weighted_mean(squares, weights) ** 2, 1e-30)
        )
        information = -np.log1p(-(min(max(near - far, 0), 0.99) ** 2)) / 2
        texture = _TEXTURE * ramp(detail / self._resolution, 1.5, 3)
        return max(information, texture) * halving ** ramp(kurtosis, 2.53, 2.78)

    def _scored(
        self, members: np.ndarray, along: np.ndarray, above: np.ndarray, reason: Gap | float
    ) -> Boundary:
        """Score the split of the members into `above` and the rest, given a gap or their `_structure`."""
        gap, strength = (reason, reason.sureness) if isinstance(reason, Gap) else (None, reason)
        weights, pure = self.weights.take(members), self.pure_weights.take(members)
        if not strength or above.all() or not above.any():
            return Boundary()
        masses = np.array([(weights * above).sum(), (weights * ~above).sum()], float)
        side, share = above if masses[0] < masses[1] else ~above, float(masses.min())
        entropy = float(masses @ np.log(masses.sum() / masses))
        distance = float(abs(weighted_mean(along, pure * above) - weighted_mean(along, pure * ~above)))
        worth = strength * entropy if gap else min(strength * masses.sum(), entropy)
        scatter = (
            spread(self._around.places[:, members[side]], weights[side])
            if self._around and share < 0.2
            else 1
        )
        worth *= distance / (distance + _FAINT * self._extent) * min(_LONE + scatter + 5 * share, 1)
        # Blurred edges and stray pixels can make a peak too, but few of them are pure.
        purity = float((pure * side).sum()) / share
        some, many = ramp(purity, 0.02, 0.06), ramp(purity, 0.06, 0.16)
        if not gap:
            return Boundary(worth * many, members=members[side], distance=distance)
        # One object alone needs a clean gap, or it may be a pit or a scratch.
        depth = gap.depth * some
        phase = max(ramp(scatter, 0.25, 0.5) * ramp(depth, 1.5, 2.6), 2 * ramp(depth, 3.8, 6))
        return Boundary(worth * some, depth, gap.valley * many, members[side], distance, phase)

    def _correlations(self, members: np.ndarray, axis: np.ndarray, along: np.ndarray) -> tuple[float, float]:
        """The autocorrelation along an axis at a short lag, less two standard errors, and at a long one."""
        if not self._around:
            return 1.0, 1.0
        weights = self.weights.take(members)
        mean = weighted_mean(along, weights)
        variance = weighted_mean(np.square(along - mean), weights)
        others = np.einsum("d,dkn->kn", axis.astype(np.float32), self._around.distant.take(members, axis=2))
        limit = 3 * np.sqrt(variance) + 8 * self._resolution  # so that other classes do not dominate
        products = ((others - mean).clip(-limit, limit) * (along - mean)).reshape(2, -1)
        counted = (weights * self._around.is_there.take(members, axis=1)).reshape(2, -1)
        near, far = products * counted / np.maximum(counted.sum(axis=1, keepdims=True) * variance, 1e-30)
        return float(near.sum() - 2 * np.sqrt(np.square(near).sum())), max(float(far.sum()), 0.0)
