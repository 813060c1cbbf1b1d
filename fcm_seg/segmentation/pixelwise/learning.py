"""Fitting clusters to a sample of pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fcm_seg.clustering.solver import fit, refine
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.position import position_extent
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.grouping import Learned, Training, fit_options, free_cluster_count
from fcm_seg.segmentation.pixelwise.guards import Weigh, choose_guards
from fcm_seg.segmentation.pixelwise.marks import held_centres, settled_on_phases
from fcm_seg.segmentation.pixelwise.recipe import PixelPredictor
from fcm_seg.segmentation.pixelwise.survey import take_survey
from fcm_seg.segmentation.settings import Settings
from fcm_seg.threads import run_parallel

_CLICK = 60  # pixels


def learn(annotated_planes: Sequence[AnnotatedPlane], settings: Settings, progress: Progress) -> Learned:
    survey = take_survey(annotated_planes, settings)
    progress(0.3)
    marks, colours = survey.marks(), survey.colours
    free = free_cluster_count(settings, marks)
    if free is None:
        free = max(survey.census.classes, *marks, 0) - len(marks)
    progress(0.4)

    guards = choose_guards(survey, len(marks) + free, settings) if settings.resist_outliers else None
    recipe = replace(
        survey.recipe,
        extent=position_extent(survey.parts[0].info, colours, settings.position_weight),
        tone=guards.tone if guards else None,
        stretch=guards.stretch if guards else None,
        rim_stride=guards.rim_stride if guards else 0,
    )
    points = survey.features(recipe)
    held, owners = None, tuple[int, ...]()
    if marks:
        held, owners = held_centres(points, marks, len(colours), survey.extent, survey.noise, free > 0)
        if recipe.denoiser.level and not recipe.tone and (phases := survey.census.phases):
            clicked = [number for number, (indices, _) in marks.items() if len(indices) < _CLICK]
            held, owners = settled_on_phases(held, owners, phases, survey.noise, clicked)

    clusters, options = len(owners) + free, fit_options(settings)
    progress = portion(progress, 0.5, 1)
    if guards:
        fitted, weights, weigh = guards.fit(recipe, points, clusters, options, held, progress)
    else:
        fitted, weights, weigh = fit(points, clusters, options, held=held, progress=progress), None, None
    if (
        recipe.rim_stride
        and not recipe.predictor(annotated_planes[0], fitted.prototypes, settings).rims_matter()
    ):
        recipe = replace(recipe, rim_stride=0)
    if settings.exact:
        fields = [recipe.predictor(annotated, fitted.prototypes, settings) for annotated in annotated_planes]
        fitted = refine(fitted, partial(_over_pixels, fields, weigh), progress)
    centres = fitted.prototypes.centres
    return Learned(
        recipe,
        Training(points, weights, recipe.feature_names, fitted),
        (*owners, *[0] * (len(centres) - len(owners))),
        recipe.colour.lightness(recipe.colours_of(centres)),
    )


def _over_pixels(
    fields: list[PixelPredictor], weigh: Weigh | None, work: Callable[[np.ndarray, np.ndarray | None], Any]
) -> list[Any]:
    def on_tile(tile: tuple[PixelPredictor, Window]) -> Any:
        prediction = tile[0].predict_by_colour(tile[1], 1)
        weights = weigh(prediction.features) if weigh else None
        if prediction.valid is not None:
            weights = prediction.valid.ravel() * (np.float32(1) if weights is None else weights)
        return work(prediction.features, weights)

    return run_parallel(
        on_tile, [(field, tile) for field in fields for tile in field.annotated.info.window.split(256, 512)]
    )
