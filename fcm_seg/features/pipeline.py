"""The one route from stored pixels to features, for tiles and samples alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.step import ABSENT, FeatureBlock, Step, with_gaps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.window import Window
from fcm_seg.settings import Settings

WIDEST_HALO = 5  # of all steps together, in grains


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The colour conversion and the steps, with what each has measured of one image.

    Steps with a halo come first, so that the others work only on the pixels that are wanted.
    """

    colour: ColourRecipe
    steps: tuple[Step, ...]
    info: ImageInfo
    measured: dict[type[Step], Any]

    @classmethod
    def over(
        cls, annotated: AnnotatedPlane, colour: ColourRecipe, steps: tuple[Step, ...], settings: Settings
    ) -> "Pipeline":
        pipeline = cls(colour, (), annotated.info, {})
        for step in (each.scaled_to(annotated.info.pixel_size) for each in steps):
            measured = pipeline.measured | {type(step): step.measure_after(annotated, pipeline, settings)}
            pipeline = cls(colour, (*pipeline.steps, step), annotated.info, measured)
        return pipeline

    @property
    def pointwise(self) -> "Pipeline":
        """Without the steps that need a pixel's neighbours."""
        return replace(self, steps=tuple(step for step in self.steps if not step.halo))

    @property
    def halo(self) -> int:
        return sum(step.halo for step in self.steps)

    def describe(self) -> dict[str, str]:
        """A sentence for each step that changed this image, by the name of its setting."""
        sentences = {step.setting: step.describe(self.measured[type(step)]) for step in self.steps}
        return {setting: sentence for setting, sentence in sentences.items() if sentence}

    def notices(self) -> tuple[str, ...]:
        return tuple(filter(None, (step.notice(self.measured[type(step)]) for step in self.steps)))

    def features(
        self,
        pixels: Block,
        rows: np.ndarray,
        columns: np.ndarray,
        spacing: int = 1,
        pick: Callable[[np.ndarray], np.ndarray] | None = None,
        margins: tuple[tuple[int, int], ...] = (),
    ) -> np.ndarray:
        """(features, ...) float32 of the pixels at these rows and columns.

        If the block of `pixels` also holds their halo, `pick` takes them out of its planes. `margins` are
        added to those first, where the halo reaches beyond the image.
        """
        added = sum(len(step.added_features) for step in self.steps)
        planes = self.colour.planes(pixels, 0 if pick else added)
        block = FeatureBlock(planes, self.colour, self.info, rows, columns, spacing)
        filters = sum(bool(step.halo) for step in self.steps)
        if pick:
            with_gaps(planes, pixels.valid)
            if np.any(margins):
                block.values = np.pad(planes, ((0, 0), *margins), constant_values=ABSENT)
            self.apply(block, self.steps[:filters])
            picked = pick(block.values)
            block.values = np.empty((len(picked) + added, *picked.shape[1:]), np.float32)
            block.values[: len(picked)] = picked if pixels.valid is None else picked * (picked < ABSENT)
        self.apply(block, self.steps[filters:])
        return block.values

    def apply(self, block: FeatureBlock, steps: tuple[Step, ...]) -> None:
        for step in steps:
            step.apply(block, self.measured[type(step)])

    def tile(self, annotated: AnnotatedPlane, window: Window, step: int = 1) -> Block:
        """The (features, h, w) features of every `step`-th pixel of a window, and which of them count."""
        rows = np.arange(window.top, window.bottom, step)[:, np.newaxis]
        columns = np.arange(window.left, window.right, step)
        if not self.halo:
            block = annotated.read(window, step)
            return Block(self.features(block, rows, columns, step), block.valid)
        wanted = window.grown(min(self.halo, max(self.halo // step, WIDEST_HALO)) * step)
        there = wanted.clipped_on_grid(self.info.window, step)
        block, inner = annotated.read(there, step), window.slices_in(wanted, step)
        parts = zip(there.slices_in(wanted, step), wanted.shape(step), strict=True)
        margins = tuple((part.start, length - part.stop) for part, length in parts)
        features = self.features(block, rows, columns, step, lambda planes: planes[:, *inner], margins)
        return Block(features, None if block.valid is None else block.valid[window.slices_in(there, step)])
