"""The one route from stored pixels to features, for tiles and samples alike."""

from collections.abc import Callable
from dataclasses import dataclass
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
        measured = {type(step): step.measure(annotated, colour, settings) for step in steps}
        return cls(colour, steps, annotated.info, measured)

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
    ) -> np.ndarray:
        """(features, ...) float32 of the pixels at these rows and columns.

        If the block of `pixels` also holds their halo, `pick` takes them out of planes of the block's size.
        """
        added = sum(len(step.added_features) for step in self.steps)
        planes = self.colour.planes(pixels, 0 if pick else added)
        block = FeatureBlock(planes, self.colour, self.info, rows, columns, spacing)
        filters = sum(bool(step.halo) for step in self.steps)
        if pick:
            with_gaps(planes, pixels.valid)
            self.apply(block, self.steps[:filters])
            picked = pick(block.values)
            block.values = np.zeros((len(picked) + added, *picked.shape[1:]), np.float32)
            np.copyto(
                block.values[: len(picked)], picked, where=True if pixels.valid is None else picked < ABSENT
            )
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
        block, inner = annotated.read_padded(wanted, step), window.slices_in(wanted, step)
        valid = None if block.valid is None or block.valid[inner].all() else block.valid[inner]
        return Block(self.features(block, rows, columns, step, lambda planes: planes[:, *inner]), valid)
