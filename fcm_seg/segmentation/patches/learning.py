"""Fitting clusters to patches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.clustering.solver import fit
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.imaging.subject import Subject
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.grouping import Learned, Training, choose_colour, fit_options, free_cluster_count
from fcm_seg.segmentation.patches.cells import colour_weights
from fcm_seg.segmentation.patches.counting import cluster_count, mark_centres
from fcm_seg.segmentation.patches.graph import patch_graph
from fcm_seg.segmentation.patches.recipe import PatchRecipe, smoothed_traits
from fcm_seg.segmentation.patches.spreading import marked_cells
from fcm_seg.segmentation.settings import Settings

_COLOUR_SAMPLE = 4096
_COLOUR_SUBJECTS = 8
_TEXTURE_WEIGHT = 1.0


class Patches(NamedTuple):
    """The valid patches of one or more subjects."""

    traits: np.ndarray
    smoothed: np.ndarray
    areas: np.ndarray


def learn(subjects: Sequence[Subject], settings: Settings, progress: Progress) -> Learned:
    info, colour = _choose_colour(subjects, settings)
    parts: list[Patches] = []
    marks: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    for done, subject in enumerate(subjects):
        progress(0.8 * done / len(subjects))
        graph, smoothed = patch_graph(subject, colour), smoothed_traits(subject, colour, settings.smoothing)
        parts.append(Patches(*(each[..., graph.valid] for each in (graph.traits, smoothed, graph.areas))))
        for number, cells in marked_cells(subject, graph).items():
            marks.setdefault(number, []).append((smoothed[:, cells > 0], cells[cells > 0]))
    patches = Patches(*map(np.hstack, zip(*parts, strict=True)))
    recipe = PatchRecipe(colour, _scales(info, colour, patches, settings), tuple(sorted(marks)))
    points, weights, options = (
        recipe.features(patches.smoothed),
        as_float32(patches.areas),
        fit_options(settings),
    )

    spread = _spread(points, patches.areas)
    held, marked = np.empty((0, len(points))), []
    for number in recipe.taught:
        traits, cells = map(np.hstack, zip(*marks[number], strict=True))
        centres = mark_centres(recipe.features(traits), cells, spread)
        held, marked = np.vstack([held, centres]), marked + [number] * len(centres)
    free = free_cluster_count(settings, marks)
    if free is None:
        looks = points[: np.count_nonzero(recipe.scales[:-2])]
        free = max(cluster_count(looks, patches.areas), *marks, 2) - len(marks)
    fitted = fit(
        points, len(held) + free, options, weights=weights, held=held, progress=portion(progress, 0.8, 1)
    )
    centres = fitted.prototypes.centres
    lightness = colour.lightness(centres[:, : len(colour.names)] / colour_weights(colour))
    training = Training(points, weights, recipe.feature_names, fitted)
    return Learned(recipe, training, (*marked, *[0] * (len(centres) - len(held))), lightness)


def _choose_colour(subjects: Sequence[Subject], settings: Settings) -> tuple[ImageInfo, ColourRecipe]:
    """From a few of the subjects, since patches cannot be found until colours are known."""
    samples: list[np.ndarray] = []
    stride = -(-len(subjects) // _COLOUR_SUBJECTS)
    for index in sorted(range(len(subjects)), key=lambda index: index % stride):
        if index % stride and any(map(len, samples)):
            break
        subject = subjects[index]
        samples.append(draw_sample(subject, _COLOUR_SAMPLE).pixels)
    return subject.info, choose_colour(subject.info, np.concatenate(samples), settings)


def _scales(info: ImageInfo, colour: ColourRecipe, patches: Patches, settings: Settings) -> np.ndarray:
    weights = colour_weights(colour)
    spread = _spread(patches.traits[: len(weights)] * weights[:, np.newaxis], patches.areas)
    pixel_spread = max(((info.height**2 + info.width**2 - 2) / 12) ** 0.5, 0.5)
    position = settings.position_weight * spread / pixel_spread
    texture = settings.texture * _TEXTURE_WEIGHT * (18 * spread) ** 0.5
    return np.array([*weights, texture, texture, texture, position * info.height, position * info.width])


def _spread(values: np.ndarray, weights: np.ndarray) -> float:
    """The RMS distance of (d, n) values from their mean."""
    values = values - values[:, :1]
    offsets = values - np.average(values, 1, weights, keepdims=True)
    return float(np.average(np.square(offsets), 1, weights).sum() ** 0.5)
