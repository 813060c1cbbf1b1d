"""Fitting clusters to a sample of single pixels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fcm_seg.clustering.solver import fit, refine
from fcm_seg.clustering.validity import validity
from fcm_seg.imaging.position import position_extent
from fcm_seg.imaging.sampling import Sample, draw_marks, draw_sample
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.subject import Subject
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress
from fcm_seg.segmentation.grouping import Learned, Training, choose_colour, fit_options, free_cluster_count
from fcm_seg.segmentation.pixels.recipe import SAMPLE_SIZE, PixelField, PixelRecipe
from fcm_seg.segmentation.settings import Settings
from fcm_seg.threads import run_parallel

_MOST_MARKED = 2048


def learn(subjects: Sequence[Subject], settings: Settings, progress: Progress) -> Learned:
    samples: list[tuple[ImageInfo, Sample]] = []
    marks: dict[int, list[tuple[ImageInfo, Sample]]] = {}
    for subject in subjects:
        samples.append(
            (subject.info, draw_sample(subject, max(256, SAMPLE_SIZE // len(subjects)), settings.seed))
        )
        for number, sample in draw_marks(subject, _MOST_MARKED).items():
            marks.setdefault(number, []).append((subject.info, sample))
            samples.append((subject.info, sample))
    info, pixels = samples[0][0], np.concatenate([sample.pixels for _, sample in samples])
    colour = choose_colour(info, pixels, settings)
    recipe = PixelRecipe(colour, position_extent(info, colour.points(pixels), settings.position_weight))

    def features(parts: list[tuple[ImageInfo, Sample]]) -> np.ndarray:
        return np.hstack(
            [
                recipe.features(info, Block(each[np.newaxis], None), y, x)
                for info, (y, x, each) in parts
                if len(y)
            ]
        )

    points, options = features(samples), fit_options(settings)
    held = (
        np.array([features(parts).mean(axis=1, dtype=float) for parts in marks.values()]) if marks else None
    )
    free = free_cluster_count(settings, marks)
    if free is None:
        few = np.ascontiguousarray(points[:, :: max(1, points.shape[1] // 4096)])
        fits = [fit(few, count, options, held=held).prototypes for count in range(2, 7)]
        free = len(min(fits, key=lambda each: validity(few, each).xie_beni).centres) - len(marks)
    fitted = fit(points, len(marks) + free, options, held=held, progress=progress)
    if settings.exact:
        fields = [recipe.field(subject, fitted.prototypes, settings) for subject in subjects]
        fitted = refine(fitted, partial(_over_pixels, fields), progress)
    centres = fitted.prototypes.centres
    marked = (*marks, *[0] * (len(centres) - len(marks)))
    return Learned(
        recipe, Training(points, None, recipe.feature_names, fitted), marked, colour.lightness(centres)
    )


def _over_pixels(fields: list[PixelField], work: Callable[[np.ndarray, np.ndarray | None], Any]) -> list[Any]:
    def on_tile(tile: tuple[PixelField, Window]) -> Any:
        verdict = tile[0].judge(tile[1], 1)
        return work(
            verdict.features, None if verdict.valid is None else verdict.valid.astype(np.float32).ravel()
        )

    return run_parallel(
        on_tile, [(field, tile) for field in fields for tile in field.subject.info.window.split(256, 512)]
    )
