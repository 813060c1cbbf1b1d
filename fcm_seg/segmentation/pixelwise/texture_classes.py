"""Finding classes by their texture, without marks or beside them.

Texture is compared in the directions in which it changes most over the image and least between nearby places:
the maximum autocorrelation factors of Switzer and Green (1984).
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from fcm_seg.clustering.logistic import chances_of, fit_logistic, scores_of
from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.clustering.solver import fit
from fcm_seg.clustering.statistics import Partition, squared_lengths, weighted_mean
from fcm_seg.matrices import products
from fcm_seg.segmentation.interfaces import fit_options
from fcm_seg.segmentation.pixelwise.lesson import Lesson

_LEVELS = range(2, 5)
# In cells of level 0: the offsets that texture is averaged over, and those at which the means are compared.
_AROUND = 8 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
_NEARBY = 36 * np.array([(0, 0), (0, 1), (1, 0)])
_RIDGE = 0.05  # added to the local variance in every direction, so that none is magnified without limit
_FUZZINESS = 1.25  # in so many dimensions, softer clusters run together
_MOST_FOUND = 8  # where the number of classes is open
_CLUSTERED, _VOTING = 8, 16  # principal components of a network's features
_VOTES, _VOTE_PENALTY, _BALANCE = 4, 0.002, 0.5
_DISTINCT = 2.05  # see `_separation`: the halves of a bell have 1.3, and those of an even spread 1.7


def find_textures(lesson: Lesson, free: int | None) -> np.ndarray:
    """(classes, unmarked) memberships in the marked classes and `free` more, or as many as are distinct."""
    marked = lesson.examples
    options = replace(fit_options(lesson.settings), fuzziness=_FUZZINESS, method="fcm")
    numbers, classes = np.unique(marked.numbers, return_inverse=True)
    factors = _factors(lesson, 1 + (_MOST_FOUND if free is None else len(numbers) + free))

    def memberships(count: int) -> np.ndarray:
        points, held = factors[: count + 1], None
        if len(numbers):
            held = Partition.of(points[:, marked.members], marked.weights(), classes, len(numbers)).means
        points = as_float32(points[:, lesson.unmarked])
        return fit(points, count, options, weights=lesson.weights, held=held).prototypes.memberships(points)

    if free is not None:
        return memberships(len(numbers) + free)
    fewest = max([2, *numbers])
    found = [memberships(count) for count in range(fewest, max(fewest, _MOST_FOUND) + 1)]
    separations = [
        _separation(factors[: len(each) + 1, lesson.unmarked], lesson.weights, each) for each in found
    ]
    return next(
        each
        for each, apart in zip(found[::-1], separations[::-1], strict=True)
        if apart >= min(_DISTINCT, max(separations))
    )


def with_network_votes(lesson: Lesson, by_colour: np.ndarray) -> np.ndarray:
    """(classes, unmarked) memberships, times the chances that the network's features alone give them.

    Those are learned from the memberships in turn, as in co-training (Blum and Mitchell, 1998).
    """
    tokens, memberships = lesson.token_axes(_VOTING) @ lesson.tokens[:, lesson.unmarked], by_colour
    tokens -= weighted_mean(tokens, lesson.weights)[:, np.newaxis]
    for _ in range(_VOTES):
        labels, weights = memberships.argmax(axis=0), lesson.weights * memberships.max(axis=0) ** 2
        weights /= np.bincount(labels, weights)[labels] ** _BALANCE
        targets = labels == np.arange(len(memberships))[:, np.newaxis]
        solution = fit_logistic(tokens, targets, weights / weights.sum(), _VOTE_PENALTY)
        memberships = by_colour * chances_of(scores_of(solution, tokens))
        memberships /= memberships.sum(axis=0)
    return memberships


def _separation(points: np.ndarray, weights: np.ndarray, memberships: np.ndarray) -> float:
    """The least distance between two classes, over the sum of their deviations along that line."""
    labels, count = memberships.argmax(axis=0), len(memberships)
    means, least = Partition.of(points, weights, labels, count).means, np.inf
    for pair in map(list, combinations(range(count), 2)):
        along = np.einsum("d,dn->n", means[pair[0]] - means[pair[1]], points)
        line = Partition.of(along[np.newaxis], weights, labels, count)
        least = min(least, np.ptp(line.means[pair]) / (np.sqrt(line.variances[pair]).sum() + 1e-9))
    return float(least)


def _factors(lesson: Lesson, count: int) -> np.ndarray:
    """(count, n) maximum autocorrelation factors, in units of their variation between nearby places."""
    is_taken = [
        each.level in _LEVELS and (each.source < each.level or each.kind == "colour")
        for each in lesson.bank.features
    ]
    components = _CLUSTERED if lesson.network else 0
    is_taken += [True] * components
    shifts = (_NEARBY[:, np.newaxis] + _AROUND).reshape(-1, 2)
    textures, is_valid = lesson.textures_at(np.vstack([(0, 0), shifts]), components)
    middles, textures, is_valid = textures[is_taken, :1], textures[is_taken, 1:], is_valid[1:]
    shares = is_valid.reshape(len(_NEARBY), len(_AROUND), -1).astype(np.float32)
    sums = np.einsum("fkan,kan->fkn", textures.reshape(-1, *shares.shape), shares)
    means = (sums + 1e-3 * middles) / (shares.sum(axis=1) + 1e-3)
    means -= weighted_mean(means[:, 0, lesson.unmarked], lesson.weights)[:, np.newaxis, np.newaxis]
    deviations = np.sqrt(weighted_mean(means[:, 0, lesson.unmarked] ** 2, lesson.weights))
    means /= deviations[:, np.newaxis, np.newaxis] + 0.01

    own = as_float32(means[:, 0, lesson.unmarked])
    steps = as_float32((means[:, 1:, lesson.unmarked] - own[:, np.newaxis]).reshape(len(own), -1))
    total, weights = products(own * lesson.weights, own), np.tile(lesson.weights, len(_NEARBY) - 1)
    for _ in range(2):
        local = products(steps * as_float32(weights / weights.sum() / 2), steps) + _RIDGE * np.eye(len(own))
        whitening = np.linalg.inv(np.linalg.cholesky(local))
        axes = np.linalg.eigh(whitening @ total @ whitening.T).eigenvectors.T[::-1][:count] @ whitening
        # Steps across a boundary say nothing of how much one texture varies.
        sizes = squared_lengths(np.einsum("kf,fn->kn", as_float32(axes), steps))
        weights = weights / np.square(1 + sizes / (np.median(sizes) + 1e-9))
    return np.asarray(np.einsum("kf,fn->kn", as_float32(axes), means[:, 0]))
