"""A first guess at alpha: for each unknown pixel, the two known colours of which it is best a mixture.

References
----------
He, Rhemann, Rother, Tang and Sun, "A global sampling method for alpha matting", CVPR 2011.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.matting.grids import grown
from fcm_seg.vector_maths import f32

_APART = 10  # pixels between the samples that are taken away from the band's rim
_COLOUR_COST = 100.0  # of a misfit from black to white; the nearest known pixel on each side costs about 1
_SWEEPS = 3
_TRIES = 4
_CLOSE = 3  # pixels, within which nearer is hardly better
u64 = np.uint64


class Mixtures(NamedTuple):
    """One value for each unknown pixel, in reading order."""

    alpha: np.ndarray
    misfit: np.ndarray  # how far the pixel's colour is from the mixture
    contrast: np.ndarray  # the squared distance between the two colours
    cost: np.ndarray  # of the misfit and of how far away the two lie


def best_mixtures(colours: np.ndarray, kept: np.ndarray, removed: np.ndarray) -> Mixtures:
    """For (3, h, w) colours, with at least one pixel known to be `kept` and one `removed`."""
    unknown = ~(kept | removed)
    rows, columns = np.divmod(np.flatnonzero(unknown), unknown.shape[1])
    indices = np.full(unknown.shape, -1, np.int32)
    indices[rows, columns] = np.arange(len(rows))
    offered = grown(unknown, 1)
    offered[::_APART, ::_APART] = True
    samples, chosen, nearness = [], np.zeros((2, len(rows)), np.int32), np.empty((2, len(rows)), f32)
    for side, known in enumerate((kept, removed)):
        down, across = _in_z_order(known & offered if (known & offered).any() else known)
        samples.append(np.ascontiguousarray(np.vstack([colours[:, down, across], down, across]).T, f32))
        _nearest(samples[-1], rows, columns, indices, chosen[side], nearness[side])
    found = np.empty((4, len(rows)), f32)
    pixels = np.ascontiguousarray(np.vstack([colours[:, rows, columns], rows, columns]).T, f32)
    fronts, backs = samples
    _search(
        pixels, indices, fronts, backs, 1 / (np.sqrt(nearness) + _CLOSE), f32(_COLOUR_COST), chosen, found
    )
    return Mixtures(*found)


def _in_z_order(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a mask's pixels, so ordered that a short jump in the list lands nearby."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    numbers = np.arange(max(mask.shape))
    spaced = sum((numbers >> bit & 1) << 2 * bit for bit in range(max(mask.shape).bit_length()))
    order = np.argsort(2 * np.take(spaced, rows) + np.take(spaced, columns))
    return rows[order], columns[order]


@kernel
def _nearest(
    samples: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    indices: np.ndarray,
    chosen: np.ndarray,
    squared: np.ndarray,
) -> None:
    """About the nearest sample of each unknown pixel, handed from neighbour to neighbour."""
    height, width = indices.shape
    for index in range(len(rows)):
        squared[index] = (samples[0, 3] - rows[index]) ** 2 + (samples[0, 4] - columns[index]) ** 2
    for sample in range(len(samples)):
        y, x = int(samples[sample, 3]), int(samples[sample, 4])
        for row, column in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= row < height and 0 <= column < width and indices[row, column] >= 0:
                chosen[indices[row, column]], squared[indices[row, column]] = sample, 1
    for way in (1, -1):
        for count in range(len(rows)):
            index = count if way > 0 else len(rows) - 1 - count
            y, x = rows[index], columns[index]
            for row, column in ((y, x - way), (y - way, x - 1), (y - way, x), (y - way, x + 1)):
                if 0 <= row < height and 0 <= column < width and indices[row, column] >= 0:
                    sample = chosen[indices[row, column]]
                    length = (samples[sample, 3] - f32(y)) ** 2 + (samples[sample, 4] - f32(x)) ** 2
                    if length < squared[index]:
                        chosen[index], squared[index] = sample, length


Sample = tuple[f32, f32, f32, f32, f32]  # three colours, the row and the column


@inlined
def _sample(samples: np.ndarray, index: int) -> Sample:
    at = u64(index)
    return samples[at, 0], samples[at, 1], samples[at, 2], samples[at, 3], samples[at, 4]


@inlined
def _mixture(
    pixel: Sample, front: Sample, back: Sample, costs: tuple[f32, f32, f32]
) -> tuple[f32, f32, f32, f32]:
    red, green, blue = front[0] - back[0], front[1] - back[1], front[2] - back[2]
    one, two, three = pixel[0] - back[0], pixel[1] - back[1], pixel[2] - back[2]
    contrast = red * red + green * green + blue * blue + f32(1e-7)
    alpha = min(max((red * one + green * two + blue * three) / contrast, f32(0)), f32(1))
    misfit = np.sqrt((one - alpha * red) ** 2 + (two - alpha * green) ** 2 + (three - alpha * blue) ** 2)
    cost = costs[0] * np.sqrt((front[3] - pixel[3]) ** 2 + (front[4] - pixel[4]) ** 2)
    cost += costs[1] * np.sqrt((back[3] - pixel[3]) ** 2 + (back[4] - pixel[4]) ** 2)
    return alpha, misfit, contrast, cost + costs[2] * misfit


@kernel
def _search(
    pixels: np.ndarray,
    indices: np.ndarray,
    fronts: np.ndarray,
    backs: np.ndarray,
    nearness: np.ndarray,
    colour_cost: f32,
    chosen: np.ndarray,
    found: np.ndarray,
) -> None:
    """Each pixel tries its neighbours' pairs, and then seeded random jumps of all lengths from its own."""
    (height, width), random = indices.shape, u64(1)
    for sweep in range(_SWEEPS):
        way = 1 - 2 * (sweep % 2)
        for count in range(len(pixels)):
            index = count if way > 0 else len(pixels) - 1 - count
            pixel, front, back = (
                _sample(pixels, index),
                int(chosen[0, index]),
                int(chosen[1, index]),
            )
            costs = nearness[0, index], nearness[1, index], colour_cost
            best = _mixture(pixel, _sample(fronts, front), _sample(backs, back), costs)
            for attempt in range(2 + _TRIES):
                one, other = front, back
                if attempt < 2:
                    row = min(max(int(pixel[3]) - way * attempt, 0), height - 1)
                    neighbour = indices[row, min(max(int(pixel[4]) - way * (1 - attempt), 0), width - 1)]
                    if neighbour < 0:
                        continue
                    one, other = chosen[0, neighbour], chosen[1, neighbour]
                else:
                    random = random * u64(6364136223846793005) + u64(1442695040888963407)
                    bits = int(np.int64(random))
                    jump, shift = bits >> 40, 23 + (bits >> 32 & 7)
                    if attempt % 2:
                        one = min(max(one + (jump * len(fronts) >> shift), 0), len(fronts) - 1)
                    else:
                        other = min(max(other + (jump * len(backs) >> shift), 0), len(backs) - 1)
                tried = _mixture(pixel, _sample(fronts, one), _sample(backs, other), costs)
                if tried[3] < best[3]:
                    best, front, back = tried, one, other
            chosen[0, index], chosen[1, index] = front, back
            found[0, index], found[1, index], found[2, index], found[3, index] = best
