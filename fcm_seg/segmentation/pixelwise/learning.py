"""Fitting clusters to a sample of pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fcm_seg.clustering.counting import DISTINCT
from fcm_seg.clustering.groups import fit_groups
from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.solver import fit, refine
from fcm_seg.features.balance import tint_rarity
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.steps import estimate_steps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.interfaces import Learned, Training, fit_options
from fcm_seg.segmentation.pixelwise.marks import held_centres, settled_on_phases
from fcm_seg.segmentation.pixelwise.partial_volume import PartialVolume
from fcm_seg.segmentation.pixelwise.recipe import PixelPredictor, PixelRecipe
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel

_CLICK = 60  # pixels
_LIKE_PIXELS = 255
_BANDS = "no distinct groups of colour, so the classes are only bands of colour."


def learn(planes: Sequence[AnnotatedPlane], settings: Settings, progress: Progress) -> Learned:
    sample = estimate_steps(planes, settings)
    progress(0.4)
    recipe = PixelRecipe(sample.colour, sample.steps)
    points, marks = as_float32(sample.points), sample.marks()
    free = sample.classes - len(marks) if settings.clusters or len(marks) < 2 else 0
    held, owners = _held(sample, recipe, marks, free) if marks else (None, ())
    clusters, options, progress = len(owners) + free, fit_options(settings), portion(progress, 0.5, 1)

    weights, sentences, notices = sample.weights, {}, tuple[str, ...]()
    # Two clusters leave none to spare for a rare tint.
    if settings.colour_balance != "off" and sample.colour.has_tints and clusters > 2:
        weights = weights * tint_rarity(as_float32(recipe.colours_of(points.T).T[1:]), weights)
        name = "tints" if any(step.setting == "colour_balance" for step in sample.steps) else "colour_balance"
        sentences[name] = "Rare tints were weighted up in the fit, to count nearly as much as common ones."
    if settings.resist_outliers:
        grouped = fit_groups(sample.evidence, points, weights, clusters, options, held, progress)
        fitted, weights = grouped.fit, grouped.weights
        sentences["resist_outliers"] = grouped.describe()
        is_divided = not marks and not fitted.notices and clusters > 1
        if is_divided and sample.evidence.best_split(np.flatnonzero(grouped.is_kept)).depth < DISTINCT:
            sentences["bands"] = f"The fit found {_BANDS}"
            notices = (f"This image has {_BANDS} Mark an example of each thing that you want to tell apart.",)
    else:
        areas = None if sample.is_even else weights
        fitted = fit(points, clusters, options, weights=areas, held=held, progress=progress)
    if settings.exact:
        predictors = [recipe.predictor(each, fitted.prototypes, settings) for each in planes]
        weigh = None if sample.is_plain else _like_nearest(points, sample.weights, weights)
        fitted = refine(fitted, partial(_over_pixels, predictors, weigh), progress)
    centres = fitted.prototypes.centres
    marked = (*owners, *[0] * (len(centres) - len(owners)))
    if settings.partial_volume != "off":
        # The centres of one marked class are one phase.
        _, numbers = np.unique([number or -index for index, number in enumerate(marked)], return_inverse=True)
        classes = sample.evidence.partition(numbers.take(fitted.prototypes.labels(points)), numbers.max() + 1)
        edges = PartialVolume.estimate(sample, classes, planes, settings.partial_volume == "on")
        recipe = replace(recipe, partial_volume=edges)

    areas, weights = (None, None) if sample.is_even else (sample.weights, weights)
    count = sample.count if settings.clusters is None and len(marks) < 2 else None
    training = Training(points, areas, recipe.feature_names, fitted, weights, count)
    fitted_to = "every pixel" if settings.exact else f"{points.shape[1]:,} sampled pixels"
    return Learned(
        recipe,
        training,
        marked,
        recipe.colour.lightness(recipe.colours_of(centres)),
        fitted_to,
        sentences,
        notices,
    )


def _held(
    sample: TrainingSample, recipe: PixelRecipe, marks: dict[int, tuple[np.ndarray, np.ndarray]], free: int
) -> tuple[np.ndarray, tuple[int, ...]]:
    rest = sample.points[:, sample.evenly(256)] if free else None
    held, owners = held_centres(sample.points, marks, len(sample.colours), sample.extent, sample.noise, rest)
    if recipe.denoiser.level and (groups := sample.count.groups):
        phases = sample.evidence.partition(groups.labels, len(groups.shares))
        clicked = [number for number, (indices, _) in marks.items() if len(indices) < _CLICK]
        return settled_on_phases(held, owners, phases, sample.noise, clicked)
    return held, owners


def _like_nearest(
    points: np.ndarray, areas: np.ndarray, weights: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """A function that weighs any (d, n) features as the fit weighed the sampled points most like them."""
    landmarks = Prototypes.of(points[:, :: -(-points.shape[1] // _LIKE_PIXELS)].T)
    labels = landmarks.labels(points)
    factors = np.bincount(labels, weights, _LIKE_PIXELS) / np.bincount(labels, areas, _LIKE_PIXELS).clip(
        1e-30
    )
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
