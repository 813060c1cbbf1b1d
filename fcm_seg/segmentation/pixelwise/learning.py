"""Fitting clusters to a sample of pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from fcm_seg.clustering.counting import DISTINCT
from fcm_seg.clustering.groups import fit_groups
from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.solver import fit, refine
from fcm_seg.clustering.statistics import weighted_mean
from fcm_seg.features.balance import tint_rarity
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.steps import estimate_steps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.interfaces import Learned, Training, fit_options, free_cluster_count
from fcm_seg.segmentation.pixelwise.colour_check import ColourCheck, check_colours
from fcm_seg.segmentation.pixelwise.lesson import Examples, Lesson
from fcm_seg.segmentation.pixelwise.marks import held_centres
from fcm_seg.segmentation.pixelwise.partial_volume import PartialVolume
from fcm_seg.segmentation.pixelwise.recipe import PixelPredictor, PixelRecipe
from fcm_seg.segmentation.pixelwise.teaching import teach_distance
from fcm_seg.segmentation.pixelwise.texture_classes import find_textures, with_network_votes
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel

_LIKE_PIXELS = 255
_BANDS = "no distinct groups of colour, so the classes are only bands of colour."


class _Fitted(NamedTuple):
    recipe: PixelRecipe
    training: Training
    sentences: dict[str, str]
    notices: tuple[str, ...] = ()


def learn(planes: Sequence[AnnotatedPlane], settings: Settings, progress: Progress) -> Learned:
    sample = estimate_steps(planes, settings)
    progress(0.4)
    numbers, progress = sample.marked_classes, portion(progress, 0.5, 1)
    free = free_cluster_count(settings, numbers)
    is_taught = numbers or settings.network or settings.learned_distance == "on"
    lesson = Lesson(sample, settings, free != 0) if is_taught else None
    held = held_centres(lesson, lesson.examples) if lesson and numbers else None
    by_colour = cache(partial(_by_colour, sample, held, free, settings, progress))
    recipe, training, sentences, notices = (lesson and _taught(lesson, held, free, by_colour)) or by_colour()
    if settings.exact and free != 0:
        predictors = [recipe.predictor(each, training.fit.prototypes, settings) for each in planes]
        over_pixels = partial(_over_pixels, predictors, None if sample.is_plain else _like_nearest(training))
        training = replace(training, fit=refine(training.fit, over_pixels, progress))
    prototypes, owners = training.fit.prototypes, held.owners if held else ()
    marked = (*(owner + 1 for owner in owners), *[0] * (len(prototypes.centres) - len(owners)))
    if settings.partial_volume != "off":
        edges = _blurred_edges(sample, prototypes, marked, settings.partial_volume == "on")
        recipe = replace(recipe, partial_volume=edges)
    fitted_to = "every pixel" if settings.exact else f"{training.points.shape[1]:,} sampled pixels"
    lightness = recipe.colour.lightness(recipe.colours_of(prototypes.centres))
    return Learned(recipe, training, marked, lightness, fitted_to, sentences, notices)


def _blurred_edges(
    sample: TrainingSample, prototypes: Prototypes, marked: tuple[int, ...], is_forced: bool
) -> PartialVolume | None:
    """The partial-volume correction, estimated from colour alone. A marked class is one phase."""
    _, phases = np.unique([number or -index for index, number in enumerate(marked)], return_inverse=True)
    if prototypes.centres.shape[1] > len(sample.points):
        prototypes = Prototypes.of(prototypes.centres[:, : len(sample.points)])
    classes = sample.evidence.partition(phases.take(prototypes.labels(sample.points)), phases.max() + 1)
    return PartialVolume.estimate(sample, classes, is_forced)


def _by_colour(
    sample: TrainingSample, held: Prototypes | None, free: int | None, settings: Settings, progress: Progress
) -> _Fitted:
    recipe, points = PixelRecipe(sample.colour, sample.steps), as_float32(sample.points)
    centres, owners = (held.centres, held.owners) if held else (None, ())
    count, options = sample.count if free is None else None, fit_options(settings)
    clusters = len(owners) + (sample.classes - len(set(owners)) if free is None else free)
    weights, sentences, notices = sample.weights, {}, tuple[str, ...]()
    # Two clusters leave none to spare for a rare tint.
    if settings.colour_balance != "off" and sample.colour.has_tints and clusters > 2 and free != 0:
        weights = weights * tint_rarity(as_float32(recipe.colours_of(points.T).T[1:]), weights)
        name = "tints" if any(step.setting == "colour_balance" for step in sample.steps) else "colour_balance"
        sentences[name] = "Rare tints were weighted up in the fit, to count nearly as much as common ones."
    if settings.resist_outliers and free != 0:
        grouped = fit_groups(sample.evidence, points, weights, clusters, options, centres, progress)
        fitted, weights = grouped.fit, grouped.weights
        sentences["resist_outliers"] = grouped.describe()
        is_divided = not held and not fitted.notices and clusters > 1
        if is_divided and sample.evidence.best_split(np.flatnonzero(grouped.is_kept)).depth < DISTINCT:
            sentences["bands"] = f"The fit found {_BANDS}"
            notices = (f"This image has {_BANDS} Mark an example of each thing that you want to tell apart.",)
    else:
        areas = None if sample.is_even else weights
        fitted = fit(points, clusters, options, weights=areas, held=centres, progress=progress)
    areas, weights = (None, None) if sample.is_even else (sample.weights, weights)
    training = Training(points, areas, recipe.feature_names, fitted, weights, count)
    return _Fitted(recipe, training, sentences, notices)


def _taught(
    lesson: Lesson, held: Prototypes | None, free: int | None, by_colour: Callable[[], _Fitted]
) -> _Fitted | None:
    """The fit under a learned distance; None where colour is enough.

    Free classes are looked for in what tells the marked ones apart, and are then taught like those.
    """
    check = check_colours(lesson, lesson.examples, held)
    if not check.doubt:
        return None
    found, marked = Examples.joined([]), len(set(check.examples.numbers))
    if free != 0 and check.is_blind:
        found = lesson.examples_among(find_textures(lesson, free), marked)
    elif free != 0:
        clusters = by_colour().training.fit
        memberships = clusters.prototypes.memberships(lesson.points[:, lesson.unmarked])
        if lesson.network:
            memberships = with_network_votes(lesson, memberships)
        found = lesson.examples_among(memberships, clusters.variant.held)
    if marked + len(set(found.numbers)) < 2:
        return None
    return _by_learned_distance(lesson, held, check, found)


def _by_learned_distance(
    lesson: Lesson, held: Prototypes | None, check: ColourCheck, found: Examples
) -> _Fitted:
    """Each centre is a colour followed by its class's one-hot probabilities. A `found` class gets one."""
    colours, owners = (list(held.centres), [owner + 1 for owner in held.owners]) if held else ([], [])
    for number in np.unique(found.numbers):
        own = found.select(found.numbers == number)
        colours.append(weighted_mean(lesson.points[:, own.members], own.weights()))
        owners.append(number)
    examples = Examples.joined([check.examples, found])
    step, points, misfits = teach_distance(lesson, examples, np.array(colours, float), check)
    recipe = PixelRecipe(lesson.sample.colour, (*lesson.sample.steps, *filter(None, [lesson.network]), step))
    start = np.hstack([colours, step.height * np.equal.outer(owners, np.unique(owners))])
    weights = np.pad(lesson.weights, (0, len(check.examples.members)), constant_values=1e-6)
    options = replace(fit_options(lesson.settings), method="fcm")
    fixed = start[: len(held.owners) if held else 0]
    fitted = fit(points, len(start), options, weights=weights, held=fixed, start=start)
    training = Training(points, weights, recipe.feature_names, fitted, weights, None, misfits)
    return _Fitted(recipe, training, {})


def _like_nearest(training: Training) -> Callable[[np.ndarray], np.ndarray]:
    """A function that weighs any (d, n) features as the fit weighed the sampled points most like them."""
    points, areas, weights = training.points, training.weights, training.fit_weights
    landmarks = Prototypes.of(points[:, :: -(-points.shape[1] // _LIKE_PIXELS)].T)
    labels = landmarks.labels(points)
    totals = np.bincount(labels, areas, _LIKE_PIXELS).clip(1e-30)
    factors = np.bincount(labels, weights, _LIKE_PIXELS) / totals
    return lambda features: as_float32(factors).take(landmarks.labels(features))


def _over_pixels(
    predictors: list[PixelPredictor],
    weigh: Callable[[np.ndarray], np.ndarray] | None,
    work: Callable[[np.ndarray, np.ndarray | None], Any],
) -> list[Any]:
    def on_tile(tile: tuple[PixelPredictor, Window]) -> Any:
        prediction = tile[0].predict_by_colour(tile[1], 1)
        weights = weigh(prediction.features) if weigh else None
        if prediction.valid is not None:
            weights = prediction.valid.ravel() * (np.float32(1) if weights is None else weights)
        return work(prediction.features, weights)

    return run_parallel(
        on_tile, [(each, tile) for each in predictors for tile in each.annotated.info.window.split(256, 512)]
    )
