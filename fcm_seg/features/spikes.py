"""Removing salt-and-pepper noise with a rank-conditioned filter, which changes only isolated pixels."""

from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from fcm_seg.compiled import kernel
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.noise import check_filter, extent_of, is_usable
from fcm_seg.features.pixel_scale import scaled_grain
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.step import ABSENT, FeatureBlock, Step, with_gaps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample, squares_at
from fcm_seg.imaging.source import PixelSize
from fcm_seg.settings import Settings

f32 = np.float32
u64 = np.uint64

# The share of spikes for `auto` to act. Fewer are left for the misfit map, and more are real detail.
_FEWEST, _MOST = 2e-3, 0.25
_FEWEST_SEEN, _COUNTED = 15, 2**14


class SpikeRemoval(Step, frozen=True, tag="spike_removal"):
    """Flattens pixels that stand out from their neighbours by more than `height`, in per cent of white."""

    setting: ClassVar[str] = "spike_removal"
    height: float
    grain: int = 1
    pixel_metres: float | None = None  # the side of the pixels that `grain` counts

    def __post_init__(self) -> None:
        check_filter(self.height, self.grain)

    @classmethod
    def estimate(cls, sample: TrainingSample, settings: Settings) -> "SpikeRemoval | None":
        colours, is_automatic = sample.colours, settings.spike_removal == "auto"
        contrasts = np.abs(colours - sample.adjacent.mean(axis=1)).max(axis=0)
        least = max(3.5 * sample.noise, sample.noises.extent / 5)
        if is_automatic and (sample.grain > 2 or sample.weights[contrasts > least].sum() < _FEWEST):
            return None  # most images end here
        despiked = sample.filtered(lambda planes: without_spikes(planes, 0))
        height = max(3.5 * sample.noise, extent_of(despiked, sample.weights) / 4)
        jumps = np.abs(colours - despiked).max(axis=0)
        # The tips of fine strokes are spikes too, but fade into their neighbours.
        is_abrupt = (jumps > height) & (jumps + 1.5 * sample.noise >= 0.99 * contrasts)
        is_common = sample.weights[is_abrupt].sum() > _FEWEST and np.count_nonzero(is_abrupt) >= _FEWEST_SEEN
        if is_automatic and not (is_common and sample.weights[jumps > height].sum() < _MOST):
            return None
        return cls(float(height), sample.grain, sample.pixel_metres) if is_usable(height) else None

    def measure(self, annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> float:
        """The share of the image's pixels that are spikes."""

        def count() -> float:
            rows, columns, _ = draw_sample(annotated, max(1024, _COUNTED // annotated.info.channels))
            squares = squares_at(annotated, rows, columns, 1, self.grain)
            planes = with_gaps(colour.planes(squares.block), squares.block.valid)
            is_cut = (squares.values(without_spikes(planes, self.height)) != squares.values(planes)).any(
                axis=0
            )
            return np.count_nonzero(is_cut) / max(len(rows), 1)

        return annotated.image.remember(
            ("spikes", annotated.exclusion_key, colour.channels, colour.space, self.grain, self.height), count
        )

    def scaled_to(self, size: PixelSize | None) -> "SpikeRemoval":
        return replace(self, grain=scaled_grain(self.grain, self.pixel_metres, size))

    @property
    def halo(self) -> int:
        return self.grain

    def apply(self, block: FeatureBlock, measured: Any) -> None:
        block.values = without_spikes(block.values, self.height, max(1, self.grain // block.spacing))

    def describe(self, measured: float) -> str:
        return (
            f"Single pixels that stood out from their neighbours by over {self.height:.3g}% of white, about "
            f"{100 * measured:.2g}% of all, were removed as spikes."
        )

    def notice(self, measured: float) -> str | None:
        if measured <= _FEWEST / 2:
            return None
        return (
            f"About {100 * measured:.2g}% of the pixels stood out singly and were removed as spikes. "
            "If they are real, turn Remove spikes off."
        )


def without_spikes(planes: np.ndarray, height: float, step: int = 1) -> np.ndarray:
    """A copy in which values beyond all but one of their neighbours by more than `height` are cut back.

    Every pixel of a line or of a 2 x 2 spot has two neighbours like it, so those stay. So do pixels with
    under five neighbours, which are too few to judge by.
    """
    despiked = planes.copy()
    flat = (len(planes), -1)
    _cut_spikes(
        planes.reshape(flat), u64(step), u64(step * planes.shape[2]), f32(height), despiked.reshape(flat)
    )
    return despiked


@kernel
def _cut_spikes(values: np.ndarray, across: u64, down: u64, height: f32, despiked: np.ndarray) -> None:
    margin = across + down
    for channel in range(len(values)):
        row, out = values[channel], despiked[channel]
        for corner in range(u64(values.shape[1]) - margin - margin):
            lowest = low = ABSENT
            highest = high = -ABSENT
            present = f32(0)
            for place in range(9):
                if place != 4:
                    other = row[corner + u64(place // 3) * down + u64(place % 3) * across]
                    low, lowest = min(low, max(lowest, other)), min(lowest, other)
                    present += f32(other < ABSENT)
                    other = other if other < ABSENT else -ABSENT
                    high, highest = max(high, min(highest, other)), max(highest, other)
            value = row[corner + margin]
            cut = high if value > high + height else low if value < low - height else value
            out[corner + margin] = cut if (value < ABSENT) & (present >= f32(5)) else value
