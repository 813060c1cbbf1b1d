"""A few weighted pixels that stand for many, by stratified importance sampling over a grid of colours.

Every colour gets its due share, so the draw hardly depends on the seed, and rare colours get more, so that a
small phase is seen well.
"""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.features.noise import Probes
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.levels import scaled_planes
from fcm_seg.imaging.sampling import Sample, squares_at
from fcm_seg.imaging.source import Block

_SIDE, _BULK = 32, 20  # cells along an axis, and those of them that span the bulk of the values
_RARE = 24  # a cell with fewer pixels than about this is favoured no further


def draw_coreset(
    annotated: AnnotatedPlane, even: Sample, size: int, probes: Probes
) -> tuple[Sample, np.ndarray]:
    """About `size` pixels of an even sample, and how many of its pixels each stands for."""
    chosen, weights = _stratified(even.pixels, size * (4 if probes.is_heavy else 1))
    if len(chosen) > 1.1 * size:
        # Heavy noise hides rare colours, so a larger draw is thinned by the means of 3 x 3 pixels.
        pixels, valid = squares_at(annotated, even.rows[chosen], even.columns[chosen], 1, probes.grain).block
        squares = np.where(
            np.asarray(valid)[..., np.newaxis], pixels, even.pixels[chosen].repeat(3, axis=0)[:, np.newaxis]
        )
        again, factors = _stratified(
            np.einsum("nkc->nc", squares.reshape(len(chosen), 9, -1), dtype=float), size
        )
        chosen, weights = chosen[again], weights[again] * factors
    return Sample(*(each[chosen] for each in even)), weights


def _stratified(pixels: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` indices into (n, C) stored pixels, and how many of the pixels each stands for."""
    count, channels = pixels.shape
    if count <= size:
        return np.arange(count), np.ones(count, np.float32)
    few = np.sort(pixels[:: max(1, count // 509)].astype(float), axis=0)
    low, high = few[len(few) // 100], few[-1 - len(few) // 100]
    black, reach = float(low.min()), float((high - low).max() or np.ptp(few) or abs(low.min()) or 1)
    values = scaled_planes(Block(pixels[np.newaxis], None), range(channels), black, black + reach)[:, 0]
    # Beyond three channels, each axis of the grid is the mean of a third of them.
    axes = np.arange(channels) * min(channels, 3) // channels
    middles = np.bincount(axes, (low + high) / 2 - black) / np.bincount(axes) * (100 / reach)
    if channels > 3:
        values = np.array([values[axes == axis].mean(axis=0) for axis in range(3)])
    cells, counts = np.zeros(count, np.uint16), np.zeros(_SIDE ** len(values), np.int32)
    _count_cells(values, middles.astype(np.float32), cells, counts)

    filled = np.flatnonzero(counts)
    sizes = counts[filled]
    rarity = 1 / (sizes + _RARE)
    chances, offsets = np.zeros((2, len(counts)))
    chances[filled] = np.minimum(0.6 * size / count + 0.4 * size * rarity / (rarity @ sizes), 1)
    offsets[filled] = (np.cumsum(chances[filled] * sizes) - chances[filled] * sizes + 0.5) % 1
    chosen = np.empty(size + len(filled), np.intp)
    chosen = chosen[: _take_in_turn(cells, chances, offsets, chosen)]
    return chosen, (1 / chances[cells[chosen]]).astype(np.float32)


@kernel
def _count_cells(values: np.ndarray, middles: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> None:
    for axis in range(len(values)):
        row, middle = values[axis], middles[axis]
        for index in range(cells.size):
            place = (row[index] - middle) * np.float32(_BULK / 100) + np.float32(_SIDE / 2 + 0.13)
            cells[index] = cells[index] * _SIDE + np.int32(
                min(max(place, np.float32(0)), np.float32(_SIDE - 1))
            )
    for cell in cells:
        counts[cell] += 1


@kernel
def _take_in_turn(cells: np.ndarray, chances: np.ndarray, credits: np.ndarray, chosen: np.ndarray) -> int:
    """Systematic sampling within each cell: a pixel is taken whenever the cell's chances add up to 1."""
    taken = 0
    for index in range(cells.size):
        credit = credits[cells[index]] + chances[cells[index]]
        is_taken = credit >= 1
        credits[cells[index]] = credit - is_taken
        chosen[taken] = index
        taken += is_taken
    return taken
