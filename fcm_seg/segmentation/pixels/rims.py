"""Keeping the blurred rim between two classes from being taken for a third.

Between a dark and a light phase, the colours run through those of every phase in between. A pixel on such a
slope is a blend of what lies at its two ends, so it is shared between those two classes alone.
"""

import numpy as np

from fcm_seg.compiled import inlined, kernel

f32 = np.float32

STRIDES = 5  # how far a slope is followed each way
LONGEST_STRIDE = 8
# As shares of a slope's steepest stride: where it ends, and a lull that shows a layer to be really there.
_LEVEL, _LULL = f32(0.12), f32(0.1)
_TERRACES = 4  # denoising leaves lulls of up to this many noise levels
_STRAIGHT = f32(0.2**2)  # how far a blend may lie off the line between its ends, as a share of its length


def stride_for(slopes: np.ndarray, extent: float) -> int:
    """About the blur's deviation in pixels, from a sample's slopes per pixel; 0 where edges are sharp."""
    steepest = float(np.sort(slopes)[-1 - len(slopes) // 400])
    return min(max(round(extent / steepest / 4), 1), LONGEST_STRIDE) if steepest else 0


def find_rims(
    colours: np.ndarray, labels: np.ndarray, stride: int, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (n,) flat indices of pixels on a slope from one class to another, and (2, n) those classes' labels.

    `colours` are (d, h * w). `labels` are (h, w), and 0 where pixels do not count. A pixel's answer
    depends on those within `STRIDES * stride` of it.
    """
    is_near = np.zeros(labels.shape, bool)
    is_near[stride:-stride] = labels[2 * stride :] != labels[: -2 * stride]
    is_near[:, stride:-stride] |= labels[:, 2 * stride :] != labels[:, : -2 * stride]
    places = np.flatnonzero(is_near)
    sides = np.zeros((2, len(places)), np.uint8)
    _follow_slopes(colours, labels.ravel(), labels.shape[1], stride, f32(_TERRACES * noise), places, sides)
    found = np.flatnonzero(sides[0] != sides[1])
    return places[found], sides.take(found, axis=1)


@inlined
def _product(colours: np.ndarray, start: int, end: int, other_start: int, other_end: int) -> f32:
    """The dot product of two changes of colour between pixels."""
    total = f32(0)
    for channel in range(len(colours)):
        change = colours[channel, np.uint64(end)] - colours[channel, np.uint64(start)]
        total += change * (colours[channel, np.uint64(other_end)] - colours[channel, np.uint64(other_start)])
    return total


@inlined
def _end_of_slope(colours: np.ndarray, labels: np.ndarray, at: int, step: int, room: int) -> int:
    behind, ahead = at - step, at + step
    steepest = _product(colours, behind, at, behind, ahead)
    for _ in range(min(room, STRIDES)):
        slope = _product(colours, at, at + step, behind, ahead)
        if not labels[at + step] or slope <= _LEVEL * steepest:
            break
        at, steepest = at + step, max(steepest, slope)
    return at


@inlined
def _is_blend(colours: np.ndarray, start: int, at: int, end: int, step: int, slack: f32) -> bool:
    """Whether a pixel is a mixture of a slope's ends, and that slope one edge rather than two."""
    steepest = gentlest = lull = f32(0)
    here = start
    while here < end:
        slope = _product(colours, here, here + step, start, end)
        lull = max(lull, min(slope, steepest) - gentlest)
        gentlest = slope if slope > steepest else min(gentlest, slope)
        here, steepest = here + step, max(steepest, slope)
    whole, along = _product(colours, start, end, start, end), _product(colours, start, at, start, end)
    aside = _product(colours, start, at, start, at) * whole - along * along
    return bool(lull <= _LULL * steepest + slack * np.sqrt(whole) and aside < _STRAIGHT * whole * whole)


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
    """Down or across, whichever is steeper."""
    height = len(labels) // width
    for index in range(len(places)):
        at = places[index]
        row, column = divmod(at, width)
        steeper, step, before, after = f32(0), 0, 0, 0
        for way in range(2):
            offset, place, length = (stride, column, width) if way else (stride * width, row, height)
            if stride <= place < length - stride and labels[at - offset] and labels[at + offset]:
                slope = _product(colours, at - offset, at + offset, at - offset, at + offset)
                if slope > steeper:
                    steeper, step, before, after = slope, offset, place, length - 1 - place
        if step and labels[at]:
            start = _end_of_slope(colours, labels, at, -step, before // stride)
            end = _end_of_slope(colours, labels, at, step, after // stride)
            if _is_blend(colours, start, at, end, step, slack):
                sides[0, index], sides[1, index] = labels[start], labels[end]
