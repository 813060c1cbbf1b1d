"""The recipe for the features of single pixels, and the predictor that applies it to one plane."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.denoise import Denoiser
from fcm_seg.features.learned import LearnedDistance
from fcm_seg.features.lighting import Lighting
from fcm_seg.features.network import NetworkFeatures
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.spikes import SpikeRemoval
from fcm_seg.features.steps import STEPS, AnyStep
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import Sample, draw_marks, draw_sample, in_few_sites, squares_around
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.pixelwise.marks import with_new_colours
from fcm_seg.segmentation.pixelwise.partial_volume import PartialVolume
from fcm_seg.segmentation.pixelwise.predictions import PartialVolumePrediction, PixelPrediction
from fcm_seg.settings import Settings

_POINTS_SHOWN = 2**13
_MARKS_READ = 512  # for each class
_LEARNED = NetworkFeatures, LearnedDistance  # the last steps, which a preview can do without


@dataclass(frozen=True, eq=False)
class PixelRecipe:
    """The steps that make a pixel's features, and how blurred edges are shared out afterwards."""

    colour: ColourRecipe
    steps: tuple[AnyStep, ...] = ()
    partial_volume: PartialVolume | None = None

    def __post_init__(self) -> None:
        order, colours = [STEPS.index(type(step)) for step in self.steps], len(self.colour.names)
        counts = accumulate((len(step.added_features) for step in self.steps), initial=colours)
        if order != sorted(set(order)) or not all(
            step.can_follow(colours, count) for step, count in zip(self.steps, counts, strict=False)
        ):
            raise ValueError("The steps are out of order, or do not match the colours.")
        is_needed = any(getattr(step, "network_weights", None) is not None for step in self.steps)
        if is_needed != any(isinstance(step, NetworkFeatures) for step in self.steps):
            raise ValueError("The learned distance does not match its network.")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.colour.names + tuple(name for step in self.steps for name in step.added_features)

    @property
    def denoiser(self) -> Denoiser:
        """With a level of 0 if there is none."""
        return next((step for step in self.steps if isinstance(step, Denoiser)), Denoiser())

    def colours_of(self, centres: np.ndarray) -> np.ndarray:
        """(c, colours): where (c, d) centres lie in the colour space, before any balance or tone curve."""
        colours = centres[:, : len(self.colour.names)]
        for step in reversed(self.steps):
            colours = step.undone(colours)
        return colours

    def predictor(
        self, annotated: AnnotatedPlane, prototypes: Prototypes, settings: Settings
    ) -> "PixelPredictor":
        edges = self.partial_volume and self.partial_volume.scaled_to(annotated.info.pixel_size)
        recipe = replace(self, partial_volume=edges)
        return PixelPredictor(
            recipe, annotated, prototypes, Pipeline.over(annotated, self.colour, self.steps, settings)
        )


@dataclass(frozen=True)
class PixelPredictor:
    recipe: PixelRecipe
    annotated: AnnotatedPlane
    prototypes: Prototypes
    pipeline: Pipeline
    _points: list[np.ndarray] = field(default_factory=list, init=False)  # a cache for `points`
    uses_walker = False

    @property
    def halo(self) -> int:
        scores, edges = self.pipeline.measured.get(LearnedDistance), self.recipe.partial_volume
        return max(self.pipeline.halo, scores.texture.halo if scores else 0) + (edges.halo if edges else 0)

    def within(self, window: Window) -> "PixelPredictor":
        measured, edges = self.pipeline.measured, self.recipe.partial_volume
        if LearnedDistance not in measured:
            return self
        scores = measured[LearnedDistance].within(window.grown(edges.halo if edges else 0))
        return replace(self, pipeline=replace(self.pipeline, measured=measured | {LearnedDistance: scores}))

    def predict(self, window: Window, step: int) -> PixelPrediction | PartialVolumePrediction:
        if step > 1 and self._filters_in_parts:
            return self._without_texture().predict(window, step)
        edges = self.recipe.partial_volume and self.recipe.partial_volume.previewed(step)
        if not edges:
            return self.predict_by_colour(window, step)
        wider = window.grown(edges.halo * step).clipped_on_grid(self.annotated.info.window, step)
        part, colours = window.slices_in(wider, step), len(self.recipe.colour.names)
        return PartialVolumePrediction(self.predict_by_colour(wider, step), part, colours, edges)

    @property
    def _filters_in_parts(self) -> bool:
        """Beyond memory, texture costs every pixel of its area, so a preview goes by colour alone."""
        scores = self.pipeline.measured.get(LearnedDistance)
        return bool(scores and not scores.texture.whole)

    def _without_texture(self) -> "PixelPredictor":
        steps = tuple(each for each in self.recipe.steps if not isinstance(each, _LEARNED))
        recipe = replace(self.recipe, steps=steps)
        centres = self.prototypes.centres[:, : len(recipe.feature_names)].copy()
        measured = {kind: each for kind, each in self.pipeline.measured.items() if kind not in _LEARNED}
        pipeline = replace(self.pipeline, steps=self.pipeline.steps[: len(steps)], measured=measured)
        return PixelPredictor(recipe, self.annotated, replace(self.prototypes, centres=centres), pipeline)

    def predict_by_colour(self, window: Window, step: int) -> PixelPrediction:
        if step > 1 and self._filters_in_parts:
            return self._without_texture().predict_by_colour(window, step)
        features, valid = self.pipeline.tile(self.annotated, window, step)
        flat = features.reshape(len(features), -1)
        return PixelPrediction(
            flat, window.shape(step), valid, self.prototypes, partial(self._nearest, window, step, flat)
        )

    def _nearest(self, window: Window, step: int, features: np.ndarray) -> np.ndarray:
        """(h, w) squared distances for misfit, which also shows spikes and untaught textures."""
        steps, prototypes = self.pipeline.steps, self.prototypes
        if any(isinstance(each, SpikeRemoval) for each in steps):
            steps = tuple(each for each in steps if not isinstance(each, SpikeRemoval | LearnedDistance))
            features = replace(self.pipeline, steps=steps).tile(self.annotated, window, step).pixels
        novelty, count = 0, len(self.recipe.feature_names)
        if scores := self.pipeline.measured.get(LearnedDistance):
            count -= len(scores.step.added_features)
            prototypes = Prototypes.of(prototypes.centres[:, :count])
            rows = np.arange(window.top, window.bottom, step)
            novelty = scores.novelty(rows, np.arange(window.left, window.right, step))
        distances = prototypes.nearest_distance(features[:count].reshape(count, -1))
        return distances.reshape(window.shape(step)) + novelty

    def lighting(self) -> np.ndarray | None:
        found = self.pipeline.measured.get(Lighting)
        return found.picture(*self.annotated.info.window.shape()) if found else None

    def describe(self) -> dict[str, str]:
        edges = self.recipe.partial_volume
        return self.pipeline.describe() | ({"partial_volume": edges.describe()} if edges else {})

    def notices(self) -> tuple[str, ...]:
        return self.pipeline.notices()

    def points(self) -> tuple[np.ndarray, np.ndarray | None]:
        sample = draw_sample(self.annotated, _POINTS_SHOWN)
        if not self._filters_in_parts:
            return self.features_at(sample), None
        if not self._points:
            self._points.append(self.features_at(in_few_sites(self.annotated.info, sample)))
        return self._points[0].copy(), None

    def corrected(self) -> "PixelPredictor":
        marked = {
            number: (
                self.features_at(sample),
                self.annotated.strokes_at(number, sample.rows, sample.columns)[2],
            )
            for number, sample in draw_marks(self.annotated, _MARKS_READ).items()
        }
        return replace(self, prototypes=with_new_colours(self.prototypes, marked))

    def features_at(self, sample: Sample) -> np.ndarray:
        grain = max((getattr(step, "grain", 1) for step in self.pipeline.steps), default=1)
        squares = squares_around(
            self.annotated, sample.rows, sample.columns, self.pipeline.halo // grain, grain
        )
        return self.pipeline.features(squares.block, sample.rows, sample.columns, grain, squares.values)
