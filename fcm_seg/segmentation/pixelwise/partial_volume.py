"""Partial-volume correction: the blurred rim between two classes is not taken for a third.

Between a dark and a light phase, the colours run through those of every phase in between. A pixel on such a
slope is a blend of what lies at its two ends, so it is shared between those two classes alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.statistics import Partition, weighted_quantiles
from fcm_seg.compiled import inlined, kernel
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.pixel_scale import scaled_grain
from fcm_seg.features.sample import TrainingSample, slopes
from fcm_seg.imaging.source import PixelSize
from fcm_seg.imaging.window import Window

f32 = np.float32

_STRIDES = 5  # how far a slope is followed each way
_LONGEST_STRIDE, _MOST_BLURS = 8, 3
_LEVEL = f32(0.12)  # the share of its steepest stride at which a slope ends
_DIP = f32(0.1)  # a dip in a slope of more than this share of its steepest stride makes it two edges
_TERRACES = 4  # denoising leaves dips of up to this many noise levels
_STRAIGHT = f32(0.2**2)  # how far a blend may lie off the line between its ends, as a share of its length
_BLURS_PER_NOISE = 14  # for noise as large as the least distance between two classes
_LEAST_FLAT = 0.01  # the share of an intermediate class that must be flat for it to be a phase
_LOOSEST = 0.2  # see `Partition.looseness`
# The share of the pixels between two other classes that must be rims. It rises with the number of blurs,
# which make more layers look like rims.
_MOSTLY = (0.75, 0.75, 0.85, 0.91)
_LOOKS, _LOOK = 4, 48  # the windows in which that is counted, and their radius in strides


@dataclass(frozen=True)
class PartialVolume:
    """How slopes are followed.

    Attributes
    ----------
    stride : int
        The step along a slope: about the blur's deviation in pixels.
    slack : float
        The dip in a slope that noise can make. A deeper one shows a real layer.
    blurs : int
        How often noisy colours are first averaged with their neighbours, a stride apart.
    pixel_metres : float, optional
        The side of the pixels that `stride` counts.
    """

    stride: int
    slack: float = 0.0
    blurs: int = 0
    pixel_metres: float | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.stride <= _LONGEST_STRIDE and 0 <= self.blurs <= _MOST_BLURS and self.slack >= 0):
            raise ValueError("The width of the edges is out of range.")

    @classmethod
    def estimate(cls, sample: TrainingSample, classes: Partition, is_forced: bool) -> "PartialVolume | None":
        """Unless it is forced, only where distinct phases meet in edges that run through another's colour.

        A few such edges are examined, in the plane that has most.
        """
        offsets = classes.means - classes.means[:, np.newaxis]
        is_between = np.pad(np.einsum("kpd,kqd->kpq", offsets, offsets) < 0, (1, 0))  # by labels from 1
        if len(offsets) < 3 or not (is_forced or (is_between.any() and classes.looseness < _LOOSEST)):
            return None
        steepness = slopes(sample.colours, sample.adjacent)
        steepest = float(weighted_quantiles(steepness, sample.weights, (0.9975,))[0]) / sample.grain
        stride = min(max(round(sample.extent / steepest / 4), 1), _LONGEST_STRIDE) if steepest else 1
        blurs = min(int(_BLURS_PER_NOISE * sample.noise / max(classes.distances.min(), 1e-9)), _MOST_BLURS)
        found = cls(stride, _TERRACES * sample.noise / (1 + 8 * blurs), blurs, sample.pixel_metres)
        if is_forced:
            return found
        # A class that has no flat part anywhere is only the band of an edge, and was asked for as such.
        is_intermediate = np.asarray(is_between.any(axis=(1, 2))).take(classes.labels + 1)
        intermediate = sample.weights * is_intermediate
        (typical,) = weighted_quantiles(steepness, intermediate * steepness, (0.5,))
        if intermediate @ (steepness < typical / 4) < _LEAST_FLAT * intermediate.sum():
            return None

        # A coat or a cortex is wedged between two classes too, but only its thinnest parts pass for rims.
        by_part = np.split(intermediate * steepness, np.cumsum([len(part.weights) for part in sample.parts]))
        most = int(np.argmax([each.sum() for each in by_part]))
        part, edges = sample.parts[most], by_part[most].cumsum()
        plane = sample.planes[part.plane]
        chosen = edges.searchsorted((np.arange(_LOOKS) + 0.5) / _LOOKS * edges[-1])
        pipeline, counts = Pipeline(sample.colour, sample.steps, part.info, part.measured), np.zeros(2)
        for place in np.transpose(part.pixels[:2])[chosen].tolist():
            window = Window(*place, *place).grown(_LOOK * stride).clipped_on_grid(part.info.window, stride)
            features, valid = pipeline.tile(plane, window, stride)
            colours = features[: len(sample.colours)].reshape(len(sample.colours), -1)
            labels = Prototypes.of(classes.means).labels(colours, first=1).reshape(features.shape[1:])
            labels *= True if valid is None else valid
            is_wedged = np.zeros(labels.shape, bool)
            is_wedged[3:-3] = is_between[labels[3:-3], labels[:-6], labels[6:]]
            is_wedged[:, 3:-3] |= is_between[labels[:, 3:-3], labels[:, :-6], labels[:, 6:]]
            rims, _ = replace(found, stride=1).find_rims(colours, labels, mislabelled=True)
            counts += is_wedged.take(rims).sum(), is_wedged.sum()
        return found if counts[0] > _MOSTLY[blurs] * counts[1] else None

    @property
    def halo(self) -> int:
        return (_STRIDES + self.blurs) * self.stride

    def scaled_to(self, size: PixelSize | None) -> "PartialVolume":
        return replace(self, stride=min(scaled_grain(self.stride, self.pixel_metres, size), _LONGEST_STRIDE))

    def previewed(self, step: int) -> "PartialVolume | None":
        """For every `step`-th pixel; None if edges are too narrow to be seen."""
        return replace(self, stride=stride) if (stride := round(self.stride / step)) else None

    def describe(self) -> str:
        return (
            f"Pixels on blurred edges, followed for up to {_STRIDES * self.stride} pixels each way, were "
            "shared only between the classes on the edge's two sides (partial-volume correction)."
        )

    def find_rims(
        self, colours: np.ndarray, labels: np.ndarray, mislabelled: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (n,) flat indices of pixels on a slope from one class to another, and (2, n) those classes.

        `colours` are (d, h * w). `labels` are (h, w), and 0 where pixels do not count. Finding only the
        `mislabelled`, which have the label of neither side, is much quicker.
        """
        stride, is_near = self.stride, np.zeros(labels.shape, bool)
        for reach in stride, 2 * stride:
            is_near[reach:-reach] |= labels[2 * reach :] != labels[: -2 * reach]
            is_near[:, reach:-reach] |= labels[:, 2 * reach :] != labels[:, : -2 * reach]
        for _ in range(self.blurs):
            colours = _blurred(colours.reshape(-1, *labels.shape), stride).reshape(len(colours), -1)
        width, labels = labels.shape[1], labels.ravel()
        if mislabelled:
            is_near &= (_is_hemmed_in(labels, stride) | _is_hemmed_in(labels, stride * width)).reshape(
                -1, width
            )
        places = np.flatnonzero(is_near)
        sides = np.zeros((2, len(places)), np.uint8)
        _follow_slopes(colours, labels, width, stride, f32(self.slack), places, sides)
        is_found = sides[0] != sides[1]
        if mislabelled:
            is_found &= (labels.take(places) != sides).all(axis=0)
        return places[is_found], sides.compress(is_found, axis=1)


def _blurred(planes: np.ndarray, stride: int) -> np.ndarray:
    for _ in range(2):
        blurred = planes.copy()
        sides = planes[:, : -2 * stride] + planes[:, 2 * stride :]
        blurred[:, stride:-stride] = sides / 4 + planes[:, stride:-stride] / 2
        planes = blurred.swapaxes(1, 2)
    return np.ascontiguousarray(planes)


def _is_hemmed_in(labels: np.ndarray, step: int) -> np.ndarray:
    """Whether flat labels change within `_STRIDES` steps both before and after each place."""
    changes = labels[step:] != labels[:-step]
    before, after = np.zeros((2, len(labels)), bool)
    for skipped in range(0, min(_STRIDES * step, len(changes)), step):
        before[step + skipped :] |= changes[: len(changes) - skipped]
        after[: len(changes) - skipped] |= changes[skipped:]
    return np.asarray(before & after)


@inlined
def _product(colours: np.ndarray, start: int, end: int, other_start: int, other_end: int) -> f32:
    """The dot product of two changes of colour between pixels."""
    total = f32(0)
    for channel in range(len(colours)):
        change = colours[channel, np.uint64(end)] - colours[channel, np.uint64(start)]
        total += change * (colours[channel, np.uint64(other_end)] - colours[channel, np.uint64(other_start)])
    return total


@kernel
def _follow_slopes(
    colours: np.ndarray,
    labels: np.ndarray,
    width: int,
    stride: int,
    slack: f32,
    places: np.ndarray,
    sides: np.ndarray,
) -> None:
    """Set `sides` to the labels at both ends of the slope through each place, if it is one clean edge.

    It is one function, since passing arrays to helpers that branch would cost more than the work.
    """
    row, height = 0, len(labels) // width
    for index in range(len(places)):
        at = places[index]
        while at >= (row + 1) * width:  # places are in order, and dividing is slow
            row += 1

        # Go down or across, whichever is steeper.
        steeper, step, first, last = f32(0), 0, 0, len(labels) - 1
        if stride <= row < height - stride and labels[at - stride * width] and labels[at + stride * width]:
            step = stride * width
            steeper = _product(colours, at - step, at + step, at - step, at + step)
        behind, ahead = at - stride, at + stride
        is_clear = row * width <= behind and ahead < (row + 1) * width and labels[behind] and labels[ahead]
        if is_clear and _product(colours, behind, ahead, behind, ahead) > steeper:
            step, first, last = stride, row * width, (row + 1) * width - 1
        if not (step and labels[at]):
            continue

        # Follow the slope each way until it levels off.
        start = end = at
        for onward in (-step, step):
            start, end, behind, ahead = end, at, at - onward, at + onward
            steepest = _product(colours, behind, at, behind, ahead)
            for _ in range(_STRIDES):
                if not (first <= end + onward <= last and labels[np.uint64(end + onward)]):
                    break
                slope = _product(colours, end, end + onward, behind, ahead)
                if slope <= _LEVEL * steepest:
                    break
                end, steepest = end + onward, max(steepest, slope)
        if labels[start] == labels[end]:
            continue

        # It must be one edge rather than two, and the pixel a mixture of its ends.
        here, steepest, gentlest, dip = start, f32(0), f32(0), f32(0)
        while here < end:
            slope = _product(colours, here, here + step, start, end)
            dip = max(dip, min(slope, steepest) - gentlest)
            gentlest = slope if slope > steepest else min(gentlest, slope)
            here, steepest = here + step, max(steepest, slope)
        whole, along = _product(colours, start, end, start, end), _product(colours, start, at, start, end)
        aside = _product(colours, start, at, start, at) * whole - along * along
        if dip <= _DIP * steepest + slack * np.sqrt(whole) and aside < _STRAIGHT * whole * whole:
            sides[0, index], sides[1, index] = labels[start], labels[end]
