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
_MATTERS, _MOSTLY = 0.03, 0.57  # see `are_worth_finding`
_STRAIGHT = f32(0.2**2)  # how far a blend may lie off the line between its ends, as a share of its length


def stride_for(slopes: np.ndarray, extent: float) -> int:
    """About the blur's deviation in pixels, from a sample's slopes per pixel; 0 where edges are sharp."""
    steepest = float(np.sort(slopes)[-1 - len(slopes) // 400])
    return min(max(round(extent / steepest / 4), 1), LONGEST_STRIDE) if steepest else 0


def are_worth_finding(before: np.ndarray, after: np.ndarray, centres: np.ndarray) -> bool:
    """From (h, w) labels a stride apart, without and with rims told apart, and their (c, d) centres.

    The rims must change some class's area. And most of what is wedged between two classes, and between them
    in colour, must be rim: otherwise it is a coat or a cortex, whose thinnest parts only pass for rims.
    """
    offsets = np.pad(centres[np.newaxis] - centres[:, np.newaxis], [(1, 0), (1, 0), (0, 0)])
    is_between = np.einsum("kpd,kqd->kpq", offsets, offsets) < 0
    is_wedged = np.zeros(before.shape, bool)
    is_wedged[3:-3] = is_between[before[3:-3], before[:-6], before[6:]]
    is_wedged[:, 3:-3] |= is_between[before[:, 3:-3], before[:, :-6], before[:, 6:]]
    old, new = (np.bincount(labels.ravel(), minlength=len(offsets)) for labels in (before, after))
    is_mostly_rim = np.count_nonzero(is_wedged & (before != after)) > _MOSTLY * np.count_nonzero(is_wedged)
    return bool(is_mostly_rim and (np.abs(old - new) > _MATTERS * new).any())


def find_rims(
    colours: np.ndarray, labels: np.ndarray, stride: int, noise: float, mislabelled: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The (n,) flat indices of pixels on a slope from one class to another, and (2, n) those classes' labels.

    `colours` are (d, h * w). `labels` are (h, w), and 0 where pixels do not count. A pixel's answer depends
    on those within `STRIDES * stride` of it. Finding only the `mislabelled`, which have the label of neither
    side, is much quicker.
    """
    is_near = np.zeros(labels.shape, bool)
    for reach in stride, 2 * stride:
        is_near[reach:-reach] |= labels[2 * reach :] != labels[: -2 * reach]
        is_near[:, reach:-reach] |= labels[:, 2 * reach :] != labels[:, : -2 * reach]
    width, labels = labels.shape[1], labels.ravel()
    if mislabelled:
        is_near &= (_is_hemmed_in(labels, stride) | _is_hemmed_in(labels, stride * width)).reshape(-1, width)
    places = np.flatnonzero(is_near)
    sides = np.zeros((2, len(places)), np.uint8)
    _follow_slopes(colours, labels, width, stride, f32(_TERRACES * noise), places, sides)
    is_found = sides[0] != sides[1]
    if mislabelled:
        is_found &= (labels.take(places) != sides).all(axis=0)
    return places[is_found], sides.compress(is_found, axis=1)


def _is_hemmed_in(labels: np.ndarray, step: int) -> np.ndarray:
    """Whether flat labels change within `STRIDES` steps both before and after each place."""
    changes = labels[step:] != labels[:-step]
    before, after = np.zeros((2, len(labels)), bool)
    for skipped in range(0, min(STRIDES * step, len(changes)), step):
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
    """In one piece, since passing arrays to helpers that branch would cost more than the work."""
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
            for _ in range(STRIDES):
                if not (first <= end + onward <= last and labels[np.uint64(end + onward)]):
                    break
                slope = _product(colours, end, end + onward, behind, ahead)
                if slope <= _LEVEL * steepest:
                    break
                end, steepest = end + onward, max(steepest, slope)
        if labels[start] == labels[end]:
            continue

        # It must be one edge rather than two, and the pixel a mixture of its ends.
        here, steepest, gentlest, lull = start, f32(0), f32(0), f32(0)
        while here < end:
            slope = _product(colours, here, here + step, start, end)
            lull = max(lull, min(slope, steepest) - gentlest)
            gentlest = slope if slope > steepest else min(gentlest, slope)
            here, steepest = here + step, max(steepest, slope)
        whole, along = _product(colours, start, end, start, end), _product(colours, start, at, start, end)
        aside = _product(colours, start, at, start, at) * whole - along * along
        if lull <= _LULL * steepest + slack * np.sqrt(whole) and aside < _STRAIGHT * whole * whole:
            sides[0, index], sides[1, index] = labels[start], labels[end]
