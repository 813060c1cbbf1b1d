"""Edge-preserving denoising: an iterated sigma filter (Lee, 1983) with Tukey's biweight.

The filter runs along the flattened rows of its planes. So the outer halo of an answer is meaningless, and a
stack of small squares can be filtered as one tall image.
"""

from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from fcm_seg.compiled import kernel
from fcm_seg.features.noise import NEGLIGIBLE, check_filter, is_usable
from fcm_seg.features.pixel_scale import scaled_grain
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.step import ABSENT, FeatureBlock, Step
from fcm_seg.imaging.source import PixelSize
from fcm_seg.settings import Settings

f32 = np.float32
u64 = np.uint64

# Each pass averages a pixel with those of its eight neighbours, this many steps away, that lie within this
# many noise levels of it. Every pass leaves less noise, so the next can tell fainter edges from it.
_PASSES = ((1, 4.1), (1, 2.2), (2, 1.25))
_DETAIL = 0.02  # of the colours' range


class Denoiser(Step, frozen=True, tag="denoise"):
    """A strength of denoising, frozen so that it treats every image alike.

    Attributes
    ----------
    level : float
        The noise to even out, as a standard deviation in per cent of white. 0 is off.
    grain : int
        The size of the noise's grains in pixels, and so the step between neighbours.
    passes : int
        How many of the averaging passes run.
    pixel_metres : float, optional
        The side of the pixels that `grain` counts, so that other images are filtered at the same physical
        scale.
    """

    setting: ClassVar[str] = "denoise"
    level: float = 0.0
    grain: int = 1
    passes: int = len(_PASSES)
    pixel_metres: float | None = None

    def __post_init__(self) -> None:
        check_filter(self.level, self.grain)
        if not 1 <= self.passes <= len(_PASSES):
            raise ValueError("The passes of the denoiser are out of range.")

    @classmethod
    def estimate(cls, sample: TrainingSample, settings: Settings) -> "Denoiser | None":
        extent = sample.extent
        least = NEGLIGIBLE * extent
        noise = (
            max(sample.noise, least) if settings.denoise == "on" else sample.noise * (sample.noise > least)
        )
        # Beyond the usual amount, smoothing takes on fine detail too, even where there is no noise.
        level = max(noise * settings.smoothing, extent * _DETAIL * (settings.smoothing - 1))
        return cls.of(level, extent, sample.grain, sample.pixel_metres)

    @classmethod
    def of(
        cls, level: float, extent: float, grain: int = 1, pixel_metres: float | None = None
    ) -> "Denoiser | None":
        """With as many passes as noise of this level needs, in colours of this extent."""
        if not is_usable(level):
            return None
        return cls(float(level), grain, 1 + int(level > extent / 60) + int(level > extent / 30), pixel_metres)

    def scaled_to(self, size: PixelSize | None) -> "Denoiser":
        return replace(self, grain=scaled_grain(self.grain, self.pixel_metres, size))

    @property
    def halo(self) -> int:
        return self.grain * sum(steps for steps, _ in _PASSES[: self.passes]) if self.level else 0

    def apply(self, block: FeatureBlock, measured: Any) -> None:
        if self.level:
            block.values = self.filtered(block.values, max(1, self.grain // block.spacing))

    def filtered(self, planes: np.ndarray, grain: int = 1) -> np.ndarray:
        """Denoised (channels, h, w) planes, in which a grain is this wide. Those given are overwritten."""
        if not planes.size:  # the kernels would write its margins beyond it
            return planes
        channels, _, width = planes.shape
        source = planes.reshape(channels, -1)
        target, links = np.empty_like(source), np.empty((4, source.shape[1]), f32)
        for steps, tolerance in _PASSES[: self.passes]:
            across, sharpness = steps * grain, f32((tolerance * self.level) ** -2)
            offsets = tuple(u64(across * each) for each in (1, width - 1, width, width + 1))
            _link(source, offsets, sharpness, links)
            _average(source, offsets, links, target)
            source, target = target, source
        return source.reshape(planes.shape)

    def describe(self, measured: Any) -> str:
        passes = "one pass" if self.passes == 1 else f"{self.passes} passes"
        grain = f", in grains of {self.grain} pixels" if self.grain > 1 else ""
        return (
            f"Noise was reduced by {passes} of an edge-preserving sigma filter, set for a standard deviation "
            f"of {self.level:.2g}% of white{grain}."
        )


# Indices are unsigned below, since Numba's handling of negative ones would stop the loops from vectorising.


@kernel
def _link(values: np.ndarray, offsets: tuple[u64, ...], sharpness: f32, links: np.ndarray) -> None:
    """Tukey's biweight of the distance from each pixel to its four later neighbours."""
    channels, count = values.shape
    for direction in range(4):
        link, offset = links[direction], offsets[direction]
        for channel in range(channels):
            row, is_first, is_last = values[channel], channel == 0, channel == channels - 1
            for i in range(u64(count) - offset):
                difference = row[i + offset] - row[i]
                weight = (f32(1) if is_first else link[i]) - difference * difference * sharpness
                weight = weight if weight > 0 else f32(0)
                link[i] = weight * weight if is_last else weight


@kernel
def _average(values: np.ndarray, offsets: tuple[u64, ...], links: np.ndarray, averages: np.ndarray) -> None:
    count, margin = u64(values.shape[1]), offsets[3]
    for channel in range(len(values)):
        row, out = values[channel], averages[channel]
        for edge in range(margin):
            out[edge] = out[count - margin + edge] = ABSENT
        for inner in range(count - margin - margin):
            i = inner + margin
            total, change = f32(1), f32(0)
            for direction in range(4):
                offset = offsets[direction]
                later, earlier = links[direction, i], links[direction, i - offset]
                total += later + earlier
                change += later * (row[i + offset] - row[i]) + earlier * (row[i - offset] - row[i])
            out[i] = row[i] + change / total
