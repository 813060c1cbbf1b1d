"""Fuzzy c-means in which every distinct group gets a cluster, however small, and outliers get none.

FCM gains more from halving a large group than from finding a small one, yet gives a cluster to a few points
if they lie far enough out. So clusters are merged and split, as in ISODATA (Ball and Hall, 1965), where
`Evidence` scores the new boundary far above the old. A few far points that lose their cluster are outliers,
and are left out of the fit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.counting import MOST_GROUPS
from fcm_seg.clustering.evidence import Boundary, Evidence, by_worth
from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.clustering.record import continued
from fcm_seg.clustering.solver import Fit, FitOptions, fit
from fcm_seg.clustering.statistics import Partition, ramp, squared_lengths, weighted_mean
from fcm_seg.progress import Progress, no_progress, portion

_FAR_MORE = 1.5  # the ratio of worths, new to old, at which a cluster moves
# Added to that for each class beyond two: to take a cluster from a small class, and to give one to a group
# that is not far out.
_TO_TAKE, _TO_GIVE = 6.0, 2.0
_BESIDE_A_PHASE = 0.04  # the factor on the worth of halving one population, when its rival is a true phase
_FEW = 0.08  # of an equal share: a smaller class may be outliers
_MERE_RIMS = 0.08  # a class of lower mean purity holds only blurred edges
_SMALL = 0.1  # of an equal share: a smaller class is weighted up
_OUTLYING = 1.5  # a point is weighted down beyond this many times its class's distance to the next
# Blends are weighted down as the largest ratio of a class's radius to that distance falls through this range.
_CRISP = 0.22, 0.14


class Grouped(NamedTuple):
    fit: Fit
    weights: np.ndarray  # of the points in the fit
    is_kept: np.ndarray  # (n,): False for outliers that held a cluster
    exchanges: int  # how many clusters were moved

    def describe(self) -> str:
        moved = f" Of the clusters, {self.exchanges} moved to a more distinct group." * bool(self.exchanges)
        return f"The fit gave more weight to any small class, and less to outliers and blurred edges.{moved}"


def fit_groups(
    evidence: Evidence,
    points: np.ndarray,
    weights: np.ndarray,
    clusters: int,
    options: FitOptions,
    held: np.ndarray | None = None,
    progress: Progress = no_progress,
) -> Grouped:
    """As `solver.fit`. The `evidence` is of the same points, and may lack their last features."""
    points, weights, fixed = as_float32(points), weights * evidence.damping, 0 if held is None else len(held)
    fitted = fit(points, clusters, options, weights=weights, held=held, progress=portion(progress, 0, 0.7))
    count, kept = fitted.prototypes.classes, np.ones(len(weights), bool)
    labels, is_moved = fitted.prototypes.labels(points).astype(np.intp), np.zeros(count, bool)
    classes = evidence.partition(labels, count)
    while count <= MOST_GROUPS and (exchange := _exchange(evidence, classes, kept, fixed, is_moved)):
        freed, absorber, is_outlier, members = exchange
        kept &= ~((labels == freed) & is_outlier)
        labels = np.where(labels == freed, absorber, labels)
        # Points in the gap stay with their old class if they are nearer to its mean.
        own, parent = points.take(members, axis=1), classes.means[labels[members[0]]]
        middle = weighted_mean(own, (evidence.pure_weights * evidence.damping).take(members))
        to_own, to_parent = (
            squared_lengths(own[: len(parent)] - each[: len(parent), np.newaxis]) for each in (middle, parent)
        )
        labels[members[to_own <= to_parent]], is_moved[freed] = freed, True
        classes = evidence.partition(labels, count, kept)

    # Every point pulls a little on every centre, which would drag a small class's towards a large one.
    masses = (np.bincount(labels, each * kept, count) for each in (weights, evidence.weights))
    in_fit, by_area = ((count * each / each.sum()).clip(1e-9, 1) for each in masses)
    boosts = np.where(is_moved, 1 / in_fit, np.maximum(_SMALL / np.maximum(in_fit, by_area), 1) ** 0.5)
    gaps = classes.distances.min(axis=1).clip(1e-15, 1e15)
    outlying = (classes.offsets / as_float32(np.square(_OUTLYING * gaps)).take(labels)).clip(1, 1e9)
    crispness = ramp(float((np.sqrt(classes.variances) / gaps).max()), *_CRISP)
    weights = (
        weights * kept * as_float32(boosts).take(labels) * evidence.purity**crispness / np.square(outlying)
    )
    if count == clusters > fixed:
        means = Partition.of(points, weights, labels, count)
        start = np.where(means.shares[:, np.newaxis] > 0, means.means, fitted.prototypes.centres)
        rest = replace(options, max_iterations=max(1, options.max_iterations - fitted.iterations))
        again = fit(
            points, count, rest, weights=weights, held=held, start=start, progress=portion(progress, 0.7, 1)
        )
        fitted = again if is_moved.any() else replace(again, history=continued(fitted.history, again.history))
    return Grouped(fitted, weights, kept, int(is_moved.sum()))


def _exchange(
    evidence: Evidence, classes: Partition, kept: np.ndarray, held: int, is_moved: np.ndarray
) -> tuple[int, int, bool, np.ndarray] | None:
    """The next move: the class to free, the one it merges into, whether it was outliers, its new points."""
    labels, count, distances = classes.labels, len(classes.shares), classes.distances
    pairs = [pair for pair in classes.neighbours if pair[1] >= held and not is_moved[list(pair)].any()]
    if not pairs:
        return None

    def best_split(parents: np.ndarray, halving: float, least: float = 0) -> Boundary:
        splits = (
            evidence.best_split(np.flatnonzero((labels == parent) & kept), halving) for parent in parents
        )
        far = (each for each in splits if each.distance * (1 + each.phase / 4 * (count == 2)) > least)
        return max(far, default=Boundary(), key=by_worth)

    # A new group must lie well beyond the distance of the closest two centres, or it is only finer detail.
    # With two classes a true phase may lie a little nearer, since both centres may share one matrix.
    least, shares = _OUTLYING * distances[pairs[-1]], np.bincount(labels, evidence.weights * kept, count)
    parents = np.bincount(labels[(classes.offsets > 0.7 * least**2) & kept], minlength=count) > 2
    lost = best_split(np.flatnonzero(parents), 0, least)
    pure_mass = evidence.pure_weights[kept].sum()
    mottle = _BESIDE_A_PHASE ** (1 / (count - 1) ** 2)  # with many classes, such cuts are wanted too
    for pair in reversed(pairs):
        freed, absorber = pair if pair[0] >= held and shares[pair[0]] < shares[pair[1]] else pair[::-1]
        is_few = bool(shares[freed] * count < _FEW and distances[pair] ** 2 > 9 * classes.variances[absorber])
        if is_few:
            old = evidence.between(classes, pair, kept, 0)
            new, per_class = (
                best_split(np.delete(np.arange(count), freed), mottle**old.phase),
                _TO_TAKE,
            )
        elif classes.shares[freed] * pure_mass < _MERE_RIMS * shares[freed]:
            old, new, per_class = Boundary(), best_split(np.delete(np.arange(count), freed), 0), 0.0
            new = new if new.phase > 0.5 else Boundary()
        elif lost.worth:
            old, new = evidence.between(classes, pair, kept, mottle**lost.phase), lost
            per_class = _TO_GIVE * ramp(lost.distance / max(distances[pair], 1e-15), 4.5, 3)
        else:
            continue
        if new.worth > (_FAR_MORE + per_class * (count - 2)) * old.worth:
            return freed, absorber, is_few, new.members
    return None
