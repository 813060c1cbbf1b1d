"""Cluster validity indices (Bezdek, Davé, Xie-Beni, Fukuyama-Sugeno, silhouette) for any count."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.prototypes import Prototypes, as_float32, entropy
from fcm_seg.clustering.solver import Fit, fit
from fcm_seg.threads import run_parallel

_BLOCK = 16_384
_SILHOUETTE_POINTS = 2000
_DEFAULTS = FitOptions()
COMPARED_FUZZINESS = (1.1, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0)


class Validity(NamedTuple):
    """Indices by their textbook definitions, with u a membership, d a distance and n the total weight."""

    objective: float  # sum(u**m * d**2); it falls with every cluster added, so look for the elbow
    partition_coefficient: float  # sum(u**2) / n, from 1 / c to 1; higher is crisper
    modified_partition_coefficient: float  # the same, stretched to run from 0 to 1 for any c
    partition_entropy: float  # -sum(u * ln u) / n; lower is crisper
    xie_beni: float  # objective / (n * the least squared distance between centres); lower is better
    fukuyama_sugeno: float  # objective - sum(u**m * |centre - the points' mean|**2); lower is better

    def in_units(self, objective_unit: float) -> "Validity":
        """The indices of the data from which the points were scaled."""
        return self._replace(
            objective=self.objective * objective_unit, fukuyama_sugeno=self.fukuyama_sugeno * objective_unit
        )


def validity(points: np.ndarray, prototypes: Prototypes, weights: np.ndarray | None = None) -> Validity:
    """The indices of any prototypes on (d, n) points with (n,) weights.

    Distances are the prototypes' own. A noise cluster adds to the objective only.
    """
    classes, fuzziness, noise = prototypes.classes, prototypes.fuzziness, prototypes.noise_distance or np.inf

    def block_sums(first: int) -> np.ndarray:
        block = as_float32(points[:, first : first + _BLOCK])
        shares = np.ones(block.shape[1], np.float32) if weights is None else weights[first : first + _BLOCK]
        with_noise = prototypes.memberships_with_noise(block)
        memberships = with_noise[:classes]
        pulls = memberships**fuzziness * shares
        # A point's whole part in the objective follows from its nearest cluster, which may be the noise.
        nearest, largest = np.minimum(prototypes.nearest_distance(block), noise**2), with_noise.max(axis=0)
        totals = [
            shares.sum(),
            (nearest * largest ** (fuzziness - 1) * shares).sum(),
            (np.square(memberships) * shares).sum(),
            (entropy(memberships) * shares).sum() * np.log(classes),
        ]
        return np.concatenate([totals, pulls.sum(axis=1), (block * shares).sum(axis=1)], dtype=np.float64)

    sums = np.add.reduce(run_parallel(block_sums, range(0, points.shape[1], _BLOCK)))
    total, objective, squares, entropies = sums[:4].tolist()
    masses, mean = sums[4 : 4 + classes], sums[4 + classes :] / total
    between = prototypes.distances(np.vstack([prototypes.centres, mean]).T).astype(np.float64)
    to_mean = np.nan_to_num(between[:, -1], posinf=0)
    between[list(prototypes.owners), np.arange(len(prototypes.owners))] = np.inf
    separation = float(between[:, :-1].min())
    coefficient = squares / total
    return Validity(
        objective,
        coefficient,
        1 - classes / (classes - 1) * (1 - coefficient) if classes > 1 else 1.0,
        entropies / total,
        objective / (total * separation) if 0 < separation < np.inf else np.inf,
        objective - float(masses @ to_mean),
    )


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette, from -1 to 1, of (n,) hard labels by Euclidean distance; NaN for one cluster.

    It costs the square of the number of points, so it is taken on a seeded sample of at most 2,000.
    Noise, labelled -1, is left out.
    """
    from sklearn.metrics import silhouette_score

    clustered = np.flatnonzero(labels >= 0)
    chosen = np.random.default_rng(0).choice(
        clustered, min(_SILHOUETTE_POINTS, len(clustered)), replace=False
    )
    if not 1 < len(np.unique(labels[chosen])) < len(chosen):
        return np.nan
    return float(silhouette_score(points[:, chosen].T.astype(np.float64), labels[chosen]))


class Candidate(NamedTuple):
    """One count of a sweep."""

    clusters: int
    fit: Fit
    validity: Validity


def sweep(
    points: np.ndarray,
    counts: Iterable[int],
    options: FitOptions = _DEFAULTS,
    weights: np.ndarray | None = None,
) -> list[Candidate]:
    """A fit and its indices for each count, leaving out counts above the number of distinct points."""
    points = as_float32(points)

    def candidate(count: int) -> Candidate:
        fitted = fit(points, count, options, weights=weights)
        return Candidate(count, fitted, validity(points, fitted.prototypes, weights))

    candidates = run_parallel(candidate, list(counts))
    return [each for each in candidates if each.fit.prototypes.classes == each.clusters]
