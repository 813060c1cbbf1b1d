"""Initialisation: a weighted coreset of the points, and first centres drawn from it."""

from functools import partial

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.variants import Euclidean
from fcm_seg.compiled import kernel
from fcm_seg.threads import run_parallel

_VALUES_PER_THREAD = 1_000_000


@kernel
def _draw(masses: np.ndarray, fractions: np.ndarray, totals: np.ndarray, drawn: np.ndarray) -> None:
    count = masses.shape[1]
    for row in range(len(masses)):
        index, passed = 0, 0.0
        for draw in range(drawn.shape[1]):
            target = fractions[row, draw] * totals[row]
            while index + 8 < count:  # in strides, since one long chain of additions is slow
                stride = np.float32(0)
                for step in range(8):
                    stride += masses[row, np.uint64(index + step)]
                if passed + stride > target:
                    break
                passed += float(stride)
                index += 8
            while index + 1 < count and passed + masses[row, index] <= target:
                passed += masses[row, index]
                index += 1
            while index > 0 and masses[row, index] == 0:  # rounding overshot the last one with any mass
                index -= 1
            drawn[row, draw] = index


def draw(masses: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Inverse transform sampling: (rows, k) indices into (rows, n) masses, for ascending fractions."""
    drawn = np.empty(fractions.shape, np.int64)
    _draw(masses, fractions, np.einsum("rn->r", masses), drawn)
    return drawn


def coreset(
    points: np.ndarray, weights: np.ndarray | None, size: int, clusters: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most about `size` points, with weights that give them nearly the objective of all.

    It is importance sampling, as in Bachem, Lucic and Krause's lightweight coresets: half by weight and half
    by squared distance from a few typical points, so that a small, distant cluster is represented.
    """
    count = points.shape[1]
    if count <= 2 * size:
        return points, np.ones(count, np.float32) if weights is None else weights
    common = points[:, ((np.arange(clusters) + random.random(clusters)) * (count / clusters)).astype(int)]
    to_nearest = partial(Prototypes(common.T, 2.0, (0,) * clusters, 1).distances, points)
    share = max(_VALUES_PER_THREAD // len(points), 1)
    masses = np.hstack(run_parallel(to_nearest, [slice(at, at + share) for at in range(0, count, share)]))[0]
    if weights is None:
        masses += np.einsum("n->", masses) / count or 1
    else:
        masses += np.einsum("n,n->", masses, weights) / np.einsum("n->", weights) or 1
        masses *= weights
    chosen = draw(masses[None], (np.arange(size) + random.random((1, size))) / size)[0]
    shares = np.einsum("n->", masses) / size / masses[chosen]
    return points.take(chosen, axis=1), shares if weights is None else shares * weights[chosen]


def kmeans_plus_plus(
    variant: Euclidean,
    points: np.ndarray,
    weights: np.ndarray,
    given: np.ndarray,
    clusters: int,
    starts: int,
    random: np.random.Generator,
) -> np.ndarray:
    """(starts, c, d) centres by greedy k-means++ (Arthur and Vassilvitskii), after the (h, d) `given` ones.

    There are fewer than `clusters` if the distinct points run out.
    """
    features, count = points.shape
    centres = np.empty((starts, clusters, features))
    centres[:, : len(given)] = given
    costs = np.tile(weights, (starts, 1))
    if len(given):
        costs *= variant.seeding_distances(points, as_float32(given)).min(axis=0)
    candidates = 1 + max(int(np.log(clusters)), 1)
    fractions = np.sort(random.random((clusters, starts, candidates)))
    each = np.arange(starts)
    for k in range(len(given), clusters):
        if not costs.max(axis=1).all():
            return centres[:, :k]
        tried = points.T[draw(costs, fractions[k] if k else random.random((starts, 1)))]
        after = variant.seeding_distances(points, as_float32(tried.reshape(-1, features)))
        after = after.reshape(starts, -1, count)
        after *= weights
        if k:
            np.minimum(after, costs[:, None], out=after)
        best = each, np.einsum("stn->st", after).argmin(axis=1)
        centres[:, k], costs = tried[best], after[best]
    return centres


def from_random_memberships(
    points: np.ndarray,
    weights: np.ndarray,
    shape: tuple[int, int],
    fuzziness: float,
    random: np.random.Generator,
) -> np.ndarray:
    """(starts, c, d) centres of random memberships, as in Bezdek's program. `shape` is (starts, c)."""
    memberships = random.random((*shape, points.shape[1]))
    pulls = (memberships / memberships.sum(axis=1, keepdims=True)) ** fuzziness * weights
    return np.einsum("skn,jn->skj", pulls / pulls.sum(axis=2, keepdims=True), points)


def reseeded(
    variant: Euclidean,
    points: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    starved: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray | None:
    """The (c, d) centres with the nearly empty (`starved`) ones redrawn; None if no point is left."""
    count = len(centres)
    wanted = count + int(starved.sum())
    extended = kmeans_plus_plus(variant, points, weights, centres, wanted, 1, random)[0]
    if len(extended) < wanted:
        return None
    extended[:count][starved] = extended[count:]
    return extended[:count]


def one_moved(
    variant: Euclidean,
    points: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    starts: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Swap local search: copies of (c, d) centres, each with a cheaply removed one redrawn by k-means++."""
    distances = variant.seeding_distances(points, as_float32(centres))
    nearest, least = distances.argmin(axis=0), distances.min(axis=0)
    distances[nearest, np.arange(len(nearest))] = np.inf
    losses = np.bincount(nearest, (distances.min(axis=0) - least) * weights, len(centres))
    spare = variant.held + losses[variant.held :].argsort(kind="stable")[: -(-starts // 2)]
    extended = kmeans_plus_plus(variant, points, weights, centres, len(centres) + 1, starts, random)
    if extended.shape[1] > len(centres):
        extended[np.arange(starts), np.resize(spare, starts)] = extended[:, -1]
    return extended[:, : len(centres)]
