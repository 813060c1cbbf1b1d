"""Moving between an image and a grid of square cells over it, and neighbourhoods on either."""

import numpy as np

from fcm_seg.imaging.interpolation import GridAxis, interpolated
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.window import Window
from fcm_seg.objects.distance import distances
from fcm_seg.vector_maths import f32


def reduced(values: np.ndarray, side: int) -> np.ndarray:
    """The float32 mean in each cell of (h, w) or (k, h, w) values."""
    means = block_means(values.reshape(-1, *values.shape[-2:]).astype(f32, copy=False), side)
    return means if values.ndim == 3 else means[0]


def enlarged(cells: np.ndarray, side: int, window: Window, step: int = 1) -> np.ndarray:
    """(h, w) or (k, h, w) cells of any type, interpolated as float32 at every `step`-th pixel of a window."""
    planes = cells.reshape(-1, *cells.shape[-2:])
    near = Window(*(each // side for each in window)).grown(2).clipped(Window(0, 0, *planes.shape[1:]))
    rows = GridAxis.of(np.arange(window.top, window.bottom, step) - near.top * side, side, near.height)
    columns = GridAxis.of(np.arange(window.left, window.right, step) - near.left * side, side, near.width)
    values = interpolated(np.ascontiguousarray(planes[:, *near.slices()], f32), rows, columns)
    return values if cells.ndim == 3 else values[0]


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of (h, w) or (k, h, w) values."""
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(values, sigma, truncate=3, axes=(-2, -1)))


def depth(mask: np.ndarray) -> np.ndarray:
    """How far each pixel of a mask is from the nearest one outside it."""
    return distances(np.ascontiguousarray(mask)[np.newaxis], (1.0, 1.0, 1.0))[0]


def grown(mask: np.ndarray, rounds: int) -> np.ndarray:
    """A mask and the octagon of pixels that lie within a few steps of it."""
    for index in range(rounds):
        before, mask = mask, mask.copy()
        mask[1:] |= before[:-1]
        mask[:-1] |= before[1:]
        before = mask.copy() if index % 2 else before
        mask[:, 1:] |= before[:, :-1]
        mask[:, :-1] |= before[:, 1:]
    return mask
