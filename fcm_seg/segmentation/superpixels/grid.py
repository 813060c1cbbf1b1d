"""The image downsampled to a grid of square cells, so that later work does not grow with its size."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.lighting import LightingField
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, no_progress
from fcm_seg.threads import run_parallel

_CELLS = 150_000
_TILE = (128, 1024)
_SAMPLE = 4093
_FENCE = 4.0  # how far a colour may lie beyond the bulk of the others, in widths of that bulk
GUIDE_SPREAD = 18.0
# In a photograph, a change of lightness is as often shading as it is another thing.
LIGHTNESS_WEIGHT = 0.5


class DownsampledGrid(NamedTuple):
    side: int  # of a cell, in pixels
    colours: np.ndarray  # (d, h, w) float32; an empty cell has the colour of the nearest one that is not
    cover: np.ndarray  # (h, w) float32: the share of each cell's pixels that are valid
    guide: np.ndarray  # (3, h, w) float32: colour in which to find edges, with the same spread in any image
    projection: np.ndarray  # (3, d + 1) float32: makes a guide colour from colour features and a 1


def _guide(
    colours: np.ndarray, sample: np.ndarray, cover: np.ndarray, colour: ColourRecipe
) -> tuple[np.ndarray, np.ndarray]:
    """The guide of (d, n) colours, and its projection."""
    axes = guide_axes(sample, colour).astype(np.float32)
    guide = np.einsum("gd,dn->gn", axes, colours)
    counted = guide if cover.all() or not cover.any() else guide[:, cover.ravel() > 0]
    mean = counted.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.square(counted - mean).mean() * 3)
    scale = GUIDE_SPREAD / spread if spread > 1e-9 else np.float32(1)
    return (guide - mean) * scale, np.hstack([axes, -mean]) * scale


def downsample(
    annotated: AnnotatedPlane,
    colour: ColourRecipe,
    lighting: LightingField | None,
    guide_of: Callable[..., tuple[np.ndarray, np.ndarray]] = _guide,
    progress: Progress = no_progress,
) -> DownsampledGrid:
    whole = annotated.info.window
    side = max(1, round((whole.height * whole.width / _CELLS) ** 0.5))
    colours = np.empty((len(colour.names), *whole.shape(side)), np.float32)
    cover = np.ones(whole.shape(side), np.float32)
    step = _eight_bit_step(annotated, colour)
    recipe = replace(colour, white_level=255.0) if step else colour

    def reduce_tile(tile: Window) -> None:
        block, (down, across) = annotated.read(tile), tile.slices_in(whole, side)
        planes = recipe.planes(block._replace(pixels=_levels(block.pixels, step)) if step else block)
        colours[:, down, across] = block_means(planes, side)
        if block.valid is not None:
            cover[down, across] = block_means(block.valid[np.newaxis].astype(np.float32), side)[0]

    sides = (-(-length // side) * side for length in annotated.image.source.block_shape or _TILE)
    run_parallel(reduce_tile, whole.split(*sides), progress)
    if lighting:
        rows, columns = ((np.arange(length) + 0.5) * side - 0.5 for length in cover.shape)
        lighting.even_out(colours, colour, rows[:, np.newaxis], columns)
    flat = sample = colours.reshape(len(colours), -1)
    if cover.min() < 1 and cover.any():
        _fill_gaps(colours, cover)
        sample = flat[:, cover.ravel() > 0]
    sample = sample[:, :: max(1, sample.shape[1] // _SAMPLE) | 1].astype(np.float64)
    if colour.space != "lab":
        _clip_outliers(flat, sample)
    guide, projection = guide_of(flat, sample, cover, colour)
    return DownsampledGrid(side, colours, cover, guide.reshape(3, *cover.shape), projection)


def colour_weights(colour: ColourRecipe) -> np.ndarray:
    """(d,): how much each colour feature counts."""
    weights = np.ones(len(colour.names))
    if colour.space == "lab" and colour.mixing is None:
        weights[0] = LIGHTNESS_WEIGHT
    return weights


def _eight_bit_step(annotated: AnnotatedPlane, colour: ColourRecipe) -> float | None:
    """The step between the levels of an 8-bit picture that is stored at another depth, scaled or shifted.

    Such a picture is full of equal slopes, and the least rounding would decide each tie in the watershed.
    """
    if annotated.info.dtype.itemsize == 1 or colour.black_level:
        return None
    sample, white = draw_sample(annotated, _SAMPLE).pixels, colour.white_level
    steps = [white / 255] + [(white + 1) / 256] * (white > 255)
    return next((step for step in steps if not (_levels(sample, step) % 1).any()), None)


@np.errstate(over="ignore", invalid="ignore")  # pixels without data may hold anything
def _levels(pixels: np.ndarray, step: float) -> np.ndarray:
    """Pixels divided by the step, and rounded where they miss a whole number only by rounding error."""
    levels = (pixels / step).astype(np.float32)
    whole, rounding = levels.round(), 0 if pixels.dtype.kind == "f" or step < 4 else 0.5 / step
    return np.where(np.isclose(levels, whole, 0, rounding + 1e-4), whole, levels)


def _fill_gaps(colours: np.ndarray, cover: np.ndarray) -> None:
    """Leave invalid pixels out of the means, without making an edge where the data ends."""
    from scipy.ndimage import distance_transform_edt

    np.divide(colours, cover, out=colours, where=cover > 0)
    rows, columns = distance_transform_edt(cover == 0, return_distances=False, return_indices=True)
    colours[:] = colours[:, rows, columns]


def _clip_outliers(colours: np.ndarray, sample: np.ndarray) -> None:
    """Clip hot pixels, which would otherwise pass for all the contrast that there is."""
    low, high = np.quantile(sample, [0.001, 0.999], axis=1, keepdims=True)
    margin = _FENCE * (high - low).max()
    if margin:
        for values in colours, sample:
            np.clip(values, (low - margin).astype(np.float32), (high + margin).astype(np.float32), out=values)


def guide_axes(sample: np.ndarray, colour: ColourRecipe) -> np.ndarray:
    """(3, d): lightness and two axes of hue, or else the three principal components."""
    axes = np.zeros((3, len(sample)))
    if colour.space == "lab" and colour.mixing is None:
        axes[:] = np.diag(colour_weights(colour))
    else:
        offsets = sample - sample.mean(axis=1, keepdims=True)
        axes[: len(sample)] = np.linalg.eigh(offsets @ offsets.T).eigenvectors.T[::-1][:3]
    return axes
