"""Fitting fuzzy c-means to superpixels, each weighted by its area."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.counting import count_groups
from fcm_seg.clustering.evidence import Evidence
from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.clustering.solver import fit
from fcm_seg.clustering.statistics import spread
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.exposure_pool import Pool
from fcm_seg.features.network import NetworkFeatures, principal_axes
from fcm_seg.features.noise import extent_of
from fcm_seg.features.position import position_spread
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.interfaces import Learned, Training, fit_options, free_cluster_count
from fcm_seg.segmentation.superpixels.centres import mark_centres
from fcm_seg.segmentation.superpixels.graph import superpixel_graph
from fcm_seg.segmentation.superpixels.grid import GUIDE_SPREAD, colour_weights
from fcm_seg.segmentation.superpixels.marks import marked_cells
from fcm_seg.segmentation.superpixels.pixel_evidence import PixelModel
from fcm_seg.segmentation.superpixels.recipe import SuperpixelRecipe, exposed
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel

_COLOUR_SAMPLE = 4096
_MOST_COLOURS = 32  # more channels are reduced to principal components; the cost grows with their cube
_NETWORK_AXES, _NETWORK_WEIGHT = 8, 1.5
_MORE_STARTS = 2  # a few large regions give many optima, and few points make a start cheap


class TrainingSet(NamedTuple):
    """The valid superpixels of one or more planes."""

    features: np.ndarray
    smoothed: np.ndarray
    areas: np.ndarray


def learn(annotated_planes: Sequence[AnnotatedPlane], settings: Settings, progress: Progress) -> Learned:
    info, pool, marked_classes = _sample_planes(annotated_planes, settings)
    colour = pool.colour
    lightly = free_cluster_count(settings, marked_classes) == 0
    network = NetworkFeatures.of(info) if settings.network else None
    superpixels, marks = _gather(
        annotated_planes, pool, settings, network, lightly, portion(progress, 0, 0.8)
    )
    scales, axes = _scales(info, colour, superpixels, settings)
    recipe = SuperpixelRecipe(
        colour, scales, lightly, tuple(marks), pool.exposure, network=network, network_axes=axes
    )
    points, weights = recipe.points(superpixels.smoothed), as_float32(superpixels.areas)

    held, marked, overall = np.empty((0, len(points))), [], spread(points, superpixels.areas)
    for number, (features, cells) in marks.items():
        centres = mark_centres(recipe.points(features), cells, overall)
        held = np.vstack([held, centres])
        marked += [number] * len(centres)
    if len(marks) > 1 and settings.learned_distance != "off":
        anchors = dict(zip(marked[::-1], held[::-1], strict=True))
        recipe = replace(
            recipe,
            pixel_model=PixelModel.learn(annotated_planes, settings, anchors, portion(progress, 0.8, 0.8)),
        )
    free, count = free_cluster_count(settings, marks), None
    if free is None:
        # The colours before smoothing, which pales small things by differing amounts.
        looks = recipe.points(superpixels.features)[: len(colour.names)]
        count = count_groups(Evidence(looks, weights / weights.sum(), extent_of(looks, weights)))
        free = max(count.classes, *marks, 2) - len(marks)
    options, last_part = fit_options(settings), portion(progress, 0.8, 1)
    options = replace(options, restarts=_MORE_STARTS * options.restarts)
    fitted = fit(points, len(held) + free, options, weights=weights, held=held, progress=last_part)
    centres = fitted.prototypes.centres
    lightness = colour.lightness(centres[:, : len(colour.names)] / colour_weights(colour))
    training = Training(points, weights, recipe.feature_names, fitted, weights, count)
    return Learned(
        recipe,
        training,
        (*marked, *[0] * (len(centres) - len(held))),
        lightness,
        f"{points.shape[1]:,} superpixels",
        {},
    )


def _gather(
    annotated_planes: Sequence[AnnotatedPlane],
    pool: Pool,
    settings: Settings,
    network: NetworkFeatures | None,
    lightly: bool,
    progress: Progress,
) -> tuple[TrainingSet, dict[int, tuple[np.ndarray, ...]]]:
    """All valid superpixels; and by class, the smoothed features and marked cells of the marked ones."""
    of_one = progress if len(pool.colours) == 1 else no_progress

    def gather_one(index: int) -> tuple[TrainingSet, dict[int, tuple[np.ndarray, ...]]]:
        annotated = annotated_planes[index]
        graph, match = (
            superpixel_graph(annotated, pool.colours[index], settings, network, of_one),
            pool.matches.get(index),
        )
        features = exposed(graph.features, match)
        smoothed = exposed(graph.smoothed_features(settings.smoothing, lightly), match)
        return TrainingSet(*(each[..., graph.valid] for each in (features, smoothed, graph.areas))), {
            number: (smoothed[:, cells > 0], cells[cells > 0])
            for number, cells in marked_cells(annotated, graph).items()
        }

    parts, marks = zip(*run_parallel(gather_one, list(pool.colours), progress), strict=True)
    return TrainingSet(*_joined(parts)), {
        number: _joined([each[number] for each in marks if number in each])
        for number in sorted(set().union(*marks))
    }


def _joined(parts: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    return tuple(map(np.hstack, zip(*parts, strict=True)))


def _sample_planes(
    annotated_planes: Sequence[AnnotatedPlane], settings: Settings
) -> tuple[ImageInfo, Pool, set[int]]:
    """A first look at the planes, since superpixels cannot be found until colours are known.

    It returns the `ImageInfo` of the one with the most marked classes, the pool, and all the marked classes.
    """
    reduced = replace(settings, components=settings.components or _MOST_COLOURS)
    pool = Pool.of(annotated_planes, reduced) if len(annotated_planes) > 1 else None
    marked = pool.marked if pool else {0: tuple(annotated_planes[0].marked)}
    annotated = annotated_planes[max(marked, key=lambda index: len(marked[index]))]
    sample = draw_sample(annotated, _COLOUR_SAMPLE)
    pool = pool or Pool.of_one(
        annotated, ColourRecipe.choose(annotated.info, sample.pixels, reduced), settings
    )
    return annotated.info, pool, set().union(*marked.values())


def _scales(
    info: ImageInfo, colour: ColourRecipe, superpixels: TrainingSet, settings: Settings
) -> tuple[np.ndarray, np.ndarray | None]:
    """The recipe's `scales` and `network_axes`."""
    weights = colour_weights(colour)
    colour_spread = spread(superpixels.features[: len(weights)] * weights[:, np.newaxis], superpixels.areas)
    pixel_spread = max(position_spread(info), 0.5)
    texture = settings.texture * (GUIDE_SPREAD * colour_spread) ** 0.5
    scales = np.array([*weights, texture, texture, texture])
    looks, _, tokens = np.split(superpixels.smoothed, [len(scales), len(scales) + 2])
    appearance_spread, axes = spread(looks * scales[:, np.newaxis], superpixels.areas), None
    if len(tokens):
        axes = principal_axes(tokens, superpixels.areas, _NETWORK_AXES)
        axes *= _NETWORK_WEIGHT * appearance_spread
        appearance_spread *= np.hypot(1, _NETWORK_WEIGHT)
    position = settings.position_weight * appearance_spread / pixel_spread
    return np.array([*scales, position * info.height, position * info.width]), axes
