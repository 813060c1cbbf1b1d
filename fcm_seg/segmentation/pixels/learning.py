"""Fitting clusters to a sample of pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from fcm_seg.clustering.record import continued
from fcm_seg.clustering.solver import Fit, FitOptions, fit, refine
from fcm_seg.imaging.position import position_extent
from fcm_seg.imaging.subject import Subject
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.grouping import Learned, Training, fit_options, free_cluster_count
from fcm_seg.segmentation.pixels.marks import held_centres, settled_on_phases
from fcm_seg.segmentation.pixels.phases import Digest, best_fit, has_crisp_phases, take_census
from fcm_seg.segmentation.pixels.recipe import PixelField
from fcm_seg.segmentation.pixels.survey import Survey, take_survey
from fcm_seg.segmentation.pixels.tone import Tone, choose_tone
from fcm_seg.segmentation.pixels.weights import Weighting
from fcm_seg.segmentation.settings import Settings
from fcm_seg.threads import run_parallel

Weigh = Callable[[np.ndarray], np.ndarray]
_SMALL_CLASS = 0.05
_CLICK = 60  # pixels


def learn(subjects: Sequence[Subject], settings: Settings, progress: Progress) -> Learned:
    survey = take_survey(subjects, settings)
    progress(0.3)
    marks, colours = survey.marks(), survey.colours

    pure = cache(lambda: survey.digest(survey.purity))
    census = cache(lambda: take_census(pure(), colours))
    free = free_cluster_count(settings, marks)
    if free is None:
        free = max(census().count, *marks, 0) - len(marks)
    progress(0.4)

    tone = _tone(survey) if settings.resist_outliers and len(marks) + free == 2 else None
    extent = position_extent(survey.parts[0].info, colours, settings.position_weight)
    recipe = replace(survey.recipe, tone=tone, extent=extent)
    points = survey.features(recipe)
    held, owners = None, ()
    if marks:
        held, owners = held_centres(points, marks, len(colours), survey.extent, survey.noise, free > 0)
        if recipe.denoiser.level and not tone and (phases := census().phases):
            clicked = [number for number, (indices, _) in marks.items() if len(indices) < _CLICK]
            held, owners = settled_on_phases(held, owners, phases, survey.noise, clicked)

    clusters, options = len(owners) + free, fit_options(settings)
    progress = portion(progress, 0.5, 1)
    if settings.resist_outliers:
        is_crisp = not (marks or tone) and has_crisp_phases(pure(), colours, clusters)
        weigh, weights, fitted = _guarded_fit(survey, points, is_crisp, clusters, options, held, progress)
    else:
        weigh, weights, fitted = None, None, fit(points, clusters, options, held=held, progress=progress)
    if settings.exact:
        fields = [recipe.field(subject, fitted.prototypes, settings) for subject in subjects]
        fitted = refine(fitted, partial(_over_pixels, fields, weigh), progress)
    centres = fitted.prototypes.centres
    return Learned(
        recipe,
        Training(points, weights, recipe.feature_names, fitted),
        (*owners, *[0] * (len(centres) - len(owners))),
        recipe.colour.lightness(centres),
    )


def _tone(survey: Survey) -> Tone | None:
    colours = survey.colours
    _, halves = best_fit(colours, survey.weights, survey.digest(), 2, FitOptions(restarts=4))
    return choose_tone(colours, survey.weights * survey.purity**3, halves.labels, halves.means, survey.noise)


def _guarded_fit(
    survey: Survey,
    points: np.ndarray,
    is_crisp: bool,
    clusters: int,
    options: FitOptions,
    held: np.ndarray | None,
    progress: Progress,
) -> tuple[Weigh, np.ndarray, Fit]:
    """A fit in which outliers take no cluster and small phases keep theirs, and the weights that it used."""
    colour, count, usable = survey.recipe.colour, len(survey.colours), ~survey.is_spike
    # Where the phases are plain to see, the rare tints are those of their blurred rims.
    by_tint = colour.space in ("lab", "hsv") and colour.mixing is None and not is_crisp
    weighting = Weighting.of(points[:count], usable, survey.noise, by_tint)
    weights = weighting(points) * usable * (survey.purity if is_crisp else 1)
    digest = Digest.of(points, weights, count, survey.extent)
    rough, split = best_fit(points, weights, digest, clusters, options, held, portion(progress, 0, 0.7))
    # Every point pulls a little on every centre, which would drag a small class's towards a large one.
    balance = np.sqrt(_SMALL_CLASS / split.shares.clip(1e-4, _SMALL_CLASS), dtype=np.float32)
    weights *= balance.take(split.labels)

    def weigh(more: np.ndarray) -> np.ndarray:
        return np.asarray(weighting(more) * balance.take(rough.prototypes.labels(more)))

    if rough.prototypes.classes < clusters:
        return weigh, weights, rough
    options = replace(options, max_iterations=max(1, options.max_iterations - rough.iterations))
    start = rough.prototypes.centres
    fitted = fit(
        points, clusters, options, weights=weights, held=held, start=start, progress=portion(progress, 0.7, 1)
    )
    return weigh, weights, replace(fitted, history=continued(rough.history, fitted.history))


def _over_pixels(
    fields: list[PixelField], weigh: Weigh | None, work: Callable[[np.ndarray, np.ndarray | None], Any]
) -> list[Any]:
    def on_tile(tile: tuple[PixelField, Window]) -> Any:
        verdict = tile[0].judge(tile[1], 1)
        weights = weigh(verdict.features) if weigh else None
        if verdict.valid is not None:
            weights = verdict.valid.ravel() * (np.float32(1) if weights is None else weights)
        return work(verdict.features, weights)

    return run_parallel(
        on_tile, [(field, tile) for field in fields for tile in field.subject.info.window.split(256, 512)]
    )
