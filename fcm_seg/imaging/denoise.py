"""Filters that even out noise and stop at edges.

They take (channels, height, width) float32 planes in which pixels that do not count hold `ABSENT`, and run
along the flattened rows. So the outer `halo` of an answer is meaningless, and a stack of small patches can be
filtered as one tall image.
"""

from dataclasses import dataclass

import numpy as np

from fcm_seg.compiled import kernel

f32 = np.float32
u64 = np.uint64

# So far from any real value that it is never averaged with one, yet its square is finite.
ABSENT = f32(1e18)

# Each pass averages a pixel with those of its eight neighbours, this many steps away, that lie within this
# many noise levels of it. Every pass leaves less noise, so the next can tell fainter edges from it.
_PASSES = ((1, 4.1), (1, 2.2), (2, 1.25))
SMOOTHING_REACH = sum(steps for steps, _ in _PASSES)
COARSEST_GRAIN = 16
_LEAST = 1e-15  # float32 could not square much less, or much more than its inverse


@dataclass(frozen=True)
class Denoiser:
    """A strength of denoising, frozen so that it treats every image alike.

    Attributes
    ----------
    level : float
        The noise to even out, as a standard deviation. 0 is off.
    grain : int
        The size of the noise's grains in pixels, and so the step between neighbours.
    spike : float
        Isolated pixels that stand this far out from their neighbours are flattened first. 0 is off.
    passes : int
        How many of the averaging passes run.
    """

    level: float = 0.0
    grain: int = 1
    spike: float = 0.0
    passes: int = len(_PASSES)

    def __post_init__(self) -> None:
        is_in_range = 1 <= self.grain <= COARSEST_GRAIN and 1 <= self.passes <= len(_PASSES)
        if not (
            is_in_range and all(each == 0 or _LEAST < each < 1 / _LEAST for each in (self.level, self.spike))
        ):
            raise ValueError("The denoising strength is out of range.")

    @classmethod
    def of(cls, level: float, extent: float, spike: float = 0.0) -> "Denoiser":
        """With as many passes as noise of this level needs, in colours of this extent."""
        level, spike = (float(each) if _LEAST < each < 1 / _LEAST else 0.0 for each in (level, spike))
        return cls(level, spike=spike, passes=1 + (level > extent / 60) + (level > extent / 30))

    @property
    def halo(self) -> int:
        """How many pixels around it a pixel's answer depends on."""
        reach = sum(steps for steps, _ in _PASSES[: self.passes]) if self.level else 0
        return self.grain * (reach + bool(self.spike))

    def apply(self, planes: np.ndarray) -> np.ndarray:
        """The denoised (channels, height, width) planes. Those given may be overwritten."""
        if self.spike:
            planes = without_spikes(planes, self.spike, self.grain)
        if not self.level:
            return planes
        channels, _, width = planes.shape
        source = planes.reshape(channels, -1)
        target, links = np.empty_like(source), np.empty((4, source.shape[1]), f32)
        for steps, tolerance in _PASSES[: self.passes]:
            across, sharpness = steps * self.grain, f32((tolerance * self.level) ** -2)
            offsets = tuple(u64(across * each) for each in (1, width - 1, width, width + 1))
            _link(source, offsets, sharpness, links)
            _average(source, offsets, links, target)
            source, target = target, source
        return source.reshape(planes.shape)


def with_gaps(planes: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """The planes themselves, made `ABSENT` where they are not valid."""
    if valid is not None:
        np.copyto(planes, ABSENT, where=~valid)
    return planes


def without_spikes(planes: np.ndarray, height: float, step: int = 1) -> np.ndarray:
    """A copy in which values beyond all but one of their neighbours by more than `height` are cut back.

    Every pixel of a line or of a 2 x 2 spot has two neighbours like it, so those stay. So do pixels with
    under five neighbours, which are too few to judge by.
    """
    calm = planes.copy()
    flat = (len(planes), -1)
    _cut_spikes(planes.reshape(flat), u64(step), u64(step * planes.shape[2]), f32(height), calm.reshape(flat))
    return calm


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


@kernel
def _cut_spikes(values: np.ndarray, across: u64, down: u64, height: f32, calm: np.ndarray) -> None:
    margin = across + down
    for channel in range(len(values)):
        row, out = values[channel], calm[channel]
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
