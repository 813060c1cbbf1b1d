"""Learning a distance from examples: which of colour and texture tell their classes apart."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.logistic import chances_of, fit_logistic, scores_of
from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.statistics import weighted_mean, weighted_quantiles
from fcm_seg.features.learned import NOVELTY_LEVEL, LearnedDistance, palette_memberships
from fcm_seg.features.texture_filters import SHAPES
from fcm_seg.matrices import products
from fcm_seg.segmentation.pixelwise.colour_check import ColourCheck
from fcm_seg.segmentation.pixelwise.lesson import Examples, Lesson
from fcm_seg.segmentation.pixelwise.marks import SAME_COLOUR, colours_among

f32 = np.float32
_PENALTY, _COLOUR_PENALTY = 0.005, 0.003
_PALETTE_SIZE, _PALETTE_WEIGHT = 4, 5.0  # the palette has two more for each class
_LEAST_SPREAD = 0.01  # of a feature, so that one that is flat is not magnified
# The factor on a level's features against the level below: where colour alone is perfect, and useless.
_FADING = 0.58, 0.8
_USUAL_ERROR = 0.3  # of colour alone, as a share of the error of guessing
_NETWORK_WEIGHT = 2.2
_SOFTNESS = 3  # of the palette, in mean squared distances from it
_RIM_TRUST = 0.2
_PRIOR, _CONTEXT = 0.65, 0.5  # the powers of a class's share of the image, and of a pixel's surroundings
_RAREST = 0.003
_MOST_TEXTURES = 48  # that are kept for misfit
_HEIGHT = 2.0  # a probability of 1, in extents of the colours, at a `doubt` of 1


class Regression(NamedTuple):
    """A multinomial logistic regression on palette memberships, colours, a network's tokens and texture."""

    palette: np.ndarray
    softness: float
    solution: np.ndarray  # (classes, features + 1)
    spreads: np.ndarray  # of each feature, mostly within the classes
    chances: np.ndarray  # (classes, n) of the lesson's pixels


class Taught(NamedTuple):
    step: LearnedDistance
    points: np.ndarray  # the features of the lesson's pixels under it
    misfits: np.ndarray  # their squared distances from the examples


def regress(lesson: Lesson, examples: Examples, overlap: float) -> Regression:
    """Coarse features are penalised more, so that they count only as far as finer ones fail."""
    numbers, classes = np.unique(examples.numbers, return_inverse=True)
    targets, share = as_float32(classes == np.arange(len(numbers))[:, np.newaxis]), f32(1 / len(numbers))
    shown, extent = lesson.points[:, examples.members], lesson.sample.extent
    palette = colours_among(shown, examples.weights(), SAME_COLOUR * extent, _PALETTE_SIZE + 2 * len(numbers))
    least = (_LEAST_SPREAD * extent) ** 2 + 1e-12
    softness = _SOFTNESS * (float(Prototypes.of(palette).nearest_distance(shown).mean()) + least)
    features = _features(lesson, palette, softness)
    middle = weighted_mean(features[:, lesson.unmarked], lesson.weights)
    features -= middle[:, np.newaxis]
    marked, others = features.take(examples.members, axis=1), features[:, lesson.unmarked]
    shades, colours = len(palette), sum(palette.shape)
    variances = np.einsum("fn,fn,n->f", others, others, lesson.weights) + f32(_LEAST_SPREAD**2)
    variances[shades:colours] = np.sqrt(variances[shades:colours] * variances[shades:colours].max()) + least
    variances[:shades] = _PALETTE_WEIGHT**-2

    # Colour alone shows which rims of strokes have spilt, and how much is left for texture to do.
    weights = examples.weights() * share
    by_colour = marked[:colours] / np.sqrt(variances[:colours, np.newaxis])
    chances = chances_of(scores_of(fit_logistic(by_colour, targets, weights, _COLOUR_PENALTY, 12), by_colour))
    own = (chances * targets).sum(axis=0)
    error = min(float(weights @ (1 - own)) / (1 - 1 / len(numbers)), 1.0)
    weights = examples.weights(_RIM_TRUST * (own / chances.max(axis=0)) ** 10) * share

    means = products(targets * (weights / share), marked)
    within = np.einsum("fn,fn,n->f", marked, marked, weights) - np.square(means).mean(axis=0)
    spreads = np.sqrt(within.clip(0) + 0.1 * variances)
    scales, levels = 1 / spreads, np.array([feature.level for feature in lesson.bank.features])
    scales[:shades] = _PALETTE_WEIGHT
    tokens = slice(colours, -len(levels))  # which share one scale, since their axes are arbitrary
    scales[tokens] = _NETWORK_WEIGHT / (np.linalg.norm(spreads[tokens]) or 1)
    scales[tokens.stop :] *= np.interp(error, (0, 1), _FADING) ** levels
    scales[colours:] *= (error / _USUAL_ERROR) ** 0.25
    solution = fit_logistic(marked * scales[:, np.newaxis], targets, weights, _PENALTY)
    solution[:, :-1] *= scales

    # Marks say nothing of how common a class is, so that is estimated (Saerens et al., 2002).
    scores = scores_of(solution, features)
    chances, shares = chances_of(scores[:, lesson.unmarked]), np.full(len(numbers), share)
    for _ in range(5):
        totals = np.einsum("k,kn->n", shares, chances)
        shares = shares * np.einsum("kn,n->k", chances, lesson.weights / totals) + f32(_RAREST)
    priors = overlap * _PRIOR * np.log(shares)
    solution[:, -1] += priors - np.einsum("kf,f->k", solution[:, :-1], middle)
    return Regression(palette, softness, solution, spreads, chances_of(scores + priors[:, np.newaxis]))


def teach_distance(lesson: Lesson, examples: Examples, centres: np.ndarray, check: ColourCheck) -> Taught:
    """The step, whose probabilities are weighted against the colours by `check.doubt`."""
    regression = regress(lesson, examples, check.overlap)
    colours = sum(regression.palette.shape)
    textures = colours + len(lesson.tokens)
    height = max(_HEIGHT * check.doubt * lesson.sample.extent, 1e-6)
    by_colour = Prototypes.of(centres).nearest_distance(lesson.points)
    usual = float(by_colour[examples.members].mean()) + regression.softness / _SOFTNESS
    shown, scales, novelty = _textures_shown(lesson, examples, regression.spreads, usual)
    step = LearnedDistance(
        lesson.bank,
        regression.palette,
        regression.softness,
        np.delete(regression.solution, np.s_[colours:-1], axis=1),
        regression.solution[:, textures:-1].copy(),
        check.overlap * _CONTEXT,
        height,
        shown,
        scales,
        _summary(lesson, regression, check),
        regression.solution[:, colours:textures].copy() if lesson.network else None,
    )
    points = np.vstack([lesson.points, f32(height) * regression.chances])
    return Taught(step, points, by_colour + novelty)


def _textures_shown(
    lesson: Lesson, examples: Examples, spreads: np.ndarray, usual: float
) -> tuple[np.ndarray, ...]:
    """For misfit: the strokes' coarse textures, their scales, and each pixel's distance to the nearest.

    The scales make the median distance in texture the `usual` one in colour.
    """
    levels = np.array([feature.level for feature in lesson.bank.features])
    is_coarse, weights = levels >= NOVELTY_LEVEL, examples.weights()
    scales = as_float32(0.5**levels / spreads[-len(levels) :])[is_coarse]
    textures = lesson.textures[is_coarse] * scales[:, np.newaxis]
    totals = np.bincount(examples.strokes, weights)
    strokes = np.argsort(-totals, kind="stable")[: min(_MOST_TEXTURES, np.count_nonzero(totals))]
    shares = as_float32((examples.strokes == strokes[:, np.newaxis]) * weights / totals[strokes, np.newaxis])
    shown = products(shares, textures.take(examples.members, axis=1))
    distances = Prototypes.of(shown).nearest_distance(textures)
    (median,) = weighted_quantiles(distances[lesson.unmarked], lesson.weights, (0.5,))
    factor = f32(usual / (median + 1e-3))
    return shown * np.sqrt(factor), scales * np.sqrt(factor), distances * factor


def _features(lesson: Lesson, palette: np.ndarray, softness: float, step: int = 1) -> np.ndarray:
    points, *others = (each[:, ::step] for each in (lesson.points, lesson.tokens, lesson.textures))
    return np.vstack([palette_memberships(points, palette, softness), points, *others])


def _summary(lesson: Lesson, regression: Regression, check: ColourCheck) -> str:
    """The step's description. A group of features is credited with its share of the scores' variance."""
    features = _features(lesson, regression.palette, regression.softness, 8)
    features -= features.mean(axis=1, keepdims=True)
    slopes, bank = regression.solution[:, :-1], lesson.bank
    parts = (slopes * products(scores_of(regression.solution, features), features)).sum(axis=0)
    names = ["their own colour"] * sum(regression.palette.shape)
    names += ["the network's features"] * len(lesson.tokens) + [_group(each.kind) for each in bank.features]
    groups, members = np.unique(names, return_inverse=True)
    shares = np.bincount(members, parts).clip(0) + 1e-30
    shares /= shares.sum()
    listed = ", ".join(
        f"{groups[each]} ({shares[each]:.0%})" for each in np.argsort(-shares) if shares[each] >= 0.05
    )
    by_level = np.bincount([each.source for each in bank.features], parts[-len(bank.features) :])
    clusters = "clusters of texture" if check.is_blind else "clusters of colour"
    teacher, scale = "the marks" if len(lesson.examples.members) else clusters, bank.scale
    weight = f" Colour nearly sufficed, so this had {check.doubt:.0%} of its full weight." * (check.doubt < 1)
    context = " Classes that are common nearby are favoured." * (check.overlap > 0)
    return (
        f"A distance was learned from {teacher}, by logistic regression on each pixel's colour and on "
        f"{len(bank.features)} features of a Gaussian pyramid with cells of {2 * scale:g} to {64 * scale:g} "
        f"pixels. It tells pixels apart by {listed}; their surroundings count most at a scale of "
        f"{2 ** int(by_level.argmax()) * scale:g} px.{context}{weight}"
    )


def _group(kind: str) -> str:
    if kind == "colour":
        return "the colour around them"
    if kind in SHAPES:
        return "edges and spots"
    return "the direction of texture" if "grain" in kind or kind == "lines" else "the strength of texture"
