"""Finding the phases of an image, however small, and counting them.

FCM gains more from halving a large class than from finding a small one. Fitted to a digest in which common
colours count no more than rare ones, it gives each phase a centre.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.solver import Fit, FitOptions, fit
from fcm_seg.clustering.starts import draw
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.pixelwise.weights import Grid

_DIGEST_SIZE = 4096
_CLEARLY = 0.1  # nats
_CELLS_ACROSS, _SMALL = 24, 0.003
_ALWAYS_TRIED, _PATIENCE, _MOST_PHASES = 9, 3, 16  # higher counts are tried while good ones keep coming
_LEAST_SHARE, _LEAST_PURE = 1e-3, 0.06
_VALLEY = 0.35  # the density between two phases, as a share of that at the lower peak
_TIGHT, _TIGHT_WITHOUT_VALLEY = 0.24, 0.2  # see `Split.is_tight`
_HANDFUL, _LEFT_UNEXPLAINED = range(4, 7), 0.1


class Split(NamedTuple):
    """The classes into which some prototypes cut weighted points."""

    labels: np.ndarray
    shares: np.ndarray  # (c,)
    means: np.ndarray  # (c, d)
    variances: np.ndarray  # (c,)

    @classmethod
    def of(cls, points: np.ndarray, weights: np.ndarray, prototypes: Prototypes) -> "Split":
        labels, count = prototypes.labels(points).astype(np.intp), prototypes.classes
        masses = np.bincount(labels, weights, count)
        totals = np.maximum(masses, 1e-30)
        means = np.array([np.bincount(labels, weights * row, count) for row in points]) / totals
        offsets = points - means.astype(np.float32).take(labels, axis=1)
        variances = np.bincount(labels, np.einsum("dn,dn,n->n", offsets, offsets, weights), count) / totals
        return cls(labels, masses / masses.sum(), means.T, variances)

    @property
    def variance(self) -> float:
        return float(self.shares @ self.variances)

    @property
    def gaps(self) -> np.ndarray:
        """(c, c): squared distances between the means, infinite from one to itself."""
        gaps = np.square(self.means[:, np.newaxis] - self.means).sum(axis=2)
        return np.asarray(gaps + np.diag([np.inf] * len(gaps)))

    def is_tight(self, radius: float) -> bool:
        """Whether the RMS radius is within this share of the least gap, and the largest class's well so."""
        largest = self.variances[self.shares.argmax()]
        return bool(max(self.variance, 2 * largest) < radius**2 * self.gaps.min())

    @property
    def cost(self) -> float:
        """The nats that it takes to give a point's class and then its offset (Kurita's criterion)."""
        shares = self.shares[self.shares > 0]
        return float(np.log(self.variance + 1e-12) / 2 - shares @ np.log(shares))


@dataclass(frozen=True, eq=False)
class Digest:
    """A few points, with rare colours well represented.

    With `weights`, which sum to 1, they stand for the image; with `levelled`, for its range of colours.
    """

    points: np.ndarray
    weights: np.ndarray
    levelled: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, weights: np.ndarray, colours: int, extent: float) -> "Digest":
        """From weighted (d, n) points whose first rows are `colours` of this `extent`."""
        grid = Grid.over(points[:colours], extent / _CELLS_ACROSS)
        cells = grid.cells(points[:colours])
        rarity = grid.rarity(cells, weights, _SMALL).take(cells)
        if len(weights) <= _DIGEST_SIZE:
            return cls(points, weights / weights.sum(), weights * rarity)
        fractions = (np.arange(_DIGEST_SIZE)[np.newaxis] + 0.5) / _DIGEST_SIZE
        chosen = draw((weights * rarity)[np.newaxis], fractions)[0]
        weights = 1 / rarity[chosen]
        return cls(points.take(chosen, axis=1), weights / weights.sum(), np.ones(_DIGEST_SIZE, np.float32))

    def split(self, prototypes: Prototypes) -> Split:
        return Split.of(self.points, self.weights, prototypes)

    def has_valleys(self, split: Split) -> bool:
        """Whether the points thin out between each class and the one nearest to it."""
        gaps = split.gaps
        for first, second in {tuple(sorted(pair)) for pair in enumerate(gaps.argmin(axis=1).tolist())}:
            if not gaps[first, second]:
                return False
            axis = (split.means[second] - split.means[first]) / gaps[first, second]
            along = np.einsum("d,dn->n", axis, self.points) - axis @ split.means[first]
            weights = self.weights * ((split.labels == first) | (split.labels == second))
            near, between, far = (weights[np.abs(along - place) < 0.15].sum() for place in (0, 0.5, 1))
            if between >= _VALLEY * min(near, far):
                return False
        return True


def best_fit(
    points: np.ndarray,
    weights: np.ndarray,
    digest: Digest,
    clusters: int,
    options: FitOptions,
    held: np.ndarray | None = None,
    progress: Progress = no_progress,
) -> tuple[Fit, Split]:
    """The usual fit, unless one that seeks small phases in the digest describes the points more briefly."""
    usual = fit(points, clusters, options, weights=weights, held=held, progress=progress)
    usual_split = Split.of(points, weights, usual.prototypes)
    if clusters > _MOST_PHASES:  # among so many, a small phase gets one unaided
        return usual, usual_split
    options = replace(options, tolerance=max(options.tolerance, 1e-3))
    seeking = fit(digest.points, clusters, options, weights=digest.levelled, held=held)
    split = Split.of(points, weights, seeking.prototypes)
    is_better = len(split.shares) == len(usual_split.shares) and split.cost < usual_split.cost - _CLEARLY
    return (seeking, split) if is_better else (usual, usual_split)


def _seek(digest: Digest, count: int) -> Prototypes:
    fuzziness = 2.0 if len(digest.points) <= 3 else 1.3  # with many channels, centres would collapse at 2
    options = FitOptions(fuzziness, restarts=4, tolerance=1e-2)
    return fit(digest.points, count, options, weights=digest.levelled).prototypes


def _sizes(prototypes: Prototypes, colours: np.ndarray) -> np.ndarray:
    """Each class's share of all the colours, those of blurred edges included."""
    return np.bincount(prototypes.labels(colours), minlength=prototypes.classes) / colours.shape[1]


def distinct_phases(digest: Digest, colours: np.ndarray, count: int) -> Split | None:
    """This many tight, separate phases, if there are."""
    if count > _MOST_PHASES:
        return None
    prototypes = _seek(digest, count)
    split = digest.split(prototypes)
    # Small things that are nearly all edge would shrink. With only two classes, no rim can take a cluster.
    if prototypes.classes < count or (count == 2 and (split.shares < _sizes(prototypes, colours) / 3).any()):
        return None
    return split if split.is_tight(_TIGHT) and digest.has_valleys(split) else None


class Census(NamedTuple):
    classes: int
    phases: Split | None  # where the image has distinct ones


def take_census(digest: Digest, colours: np.ndarray) -> Census:
    """The largest count of distinct phases; failing that, 2 for things on a ground, or else a handful."""
    splits: dict[int, Split] = {}
    best = 0
    for count in range(2, _MOST_PHASES + 1):
        if count > max(_ALWAYS_TRIED, best + _PATIENCE):
            break
        prototypes = _seek(digest, count)
        if prototypes.classes < count:
            return Census(max(best, 2), splits.get(best))
        split = splits[count] = digest.split(prototypes)
        if split.is_tight(_TIGHT) and digest.has_valleys(split):
            sizes = _sizes(prototypes, colours)
            # Neither a few stray pixels nor the blurred rims of other classes are a phase.
            if count == 2 or (sizes.min() >= _LEAST_SHARE and (split.shares > _LEAST_PURE * sizes).all()):
                best = count
    if best or splits[2].is_tight(_TIGHT_WITHOUT_VALLEY):
        return Census(best or 2, splits.get(best))
    total = splits[2].variance + splits[2].shares.prod() * splits[2].gaps.min()
    enough = (count for count in _HANDFUL if splits[count].variance < _LEFT_UNEXPLAINED * total)
    return Census(next(enough, _HANDFUL[-1]), None)
