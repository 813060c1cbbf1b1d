"""Fitting the texture filters to an image: the axes of its colours, and the scale of its finest detail."""

import numpy as np

from fcm_seg.clustering.statistics import leading_axes
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.noise import extent_of
from fcm_seg.features.pixel_scale import metres_of
from fcm_seg.features.texture import MOST_AXES, TextureFilters
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import Block

_PROBES, _STEPS = 1024, 2 ** np.arange(6)
# The growth of curvature when the step is doubled: 1 for noise, 2 for sharp edges and 4 for smooth slopes.
_SMOOTH, _NOISELESS = 2.4, 1.6
_FEWEST_CELLS = 100  # along the image's shorter side


def filters_for(annotated: AnnotatedPlane, colour: ColourRecipe) -> TextureFilters:
    """They depend on no marks, so that a stroke leaves the image's features as they are."""
    rows, columns, pixels = draw_sample(annotated, _PROBES)
    colours = colour.points(pixels).astype(float)
    mean = colours.mean(axis=1)
    offsets = (colours - mean[:, np.newaxis]) / (extent := extent_of(colours) or 1.0)
    offsets /= np.linalg.norm(offsets, axis=0).clip(1)  # hot pixels get no axis
    axes = leading_axes(np.einsum("in,jn->ij", offsets, offsets), MOST_AXES) / extent
    scale = min(
        _enlargement(annotated, colour, rows, columns), min(annotated.info.window.shape()) // _FEWEST_CELLS
    )
    return TextureFilters(
        np.column_stack([axes, -axes @ mean]), max(scale, 1), metres_of(annotated.info.pixel_size)
    )


def _enlargement(
    annotated: AnnotatedPlane, colour: ColourRecipe, rows: np.ndarray, columns: np.ndarray
) -> int:
    """The step up to which the image is smooth, as an enlarged or oversampled one is."""
    steps = np.multiply.outer([[-1, 1], [0, 0]], _STEPS)[..., np.newaxis]
    down, across = (
        (places + np.array(shifts)).clip(0, length - 1).ravel()
        for places, shifts, length in zip(
            (rows, columns), (steps, steps[::-1]), annotated.info.window.shape(), strict=True
        )
    )
    pixels, valid = annotated.gather(np.append(down, rows), np.append(across, columns))
    values = colour.planes(Block(pixels[np.newaxis], None if valid is None else valid[np.newaxis]))[:, 0]
    sides = values[:, : len(down)].reshape(len(values), 2, 2, len(_STEPS), -1)
    bends = np.abs(sides.sum(axis=2) - 2 * values[:, np.newaxis, np.newaxis, len(down) :]).sum(axis=0)
    if valid is not None:
        bends *= valid[: len(down)].reshape(sides.shape[1:]).min(axis=(1, 2))[:, np.newaxis]
    curvatures = bends.mean(axis=(0, 2), dtype=float) + 1e-30
    growth = curvatures[1:] / curvatures[:-1]
    ends = np.flatnonzero((growth[:-1] >= _SMOOTH) & (growth[1:] < _SMOOTH))
    if growth[0] < _NOISELESS or not len(ends):
        return 1
    last = ends[0]
    return int(2 ** (last + (growth[last] - _SMOOTH) / (growth[last] - growth[last + 1])))
