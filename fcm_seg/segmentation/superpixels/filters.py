"""Small filters on (..., h, w) float32 planes of cells."""

import numpy as np


def blurred(planes: np.ndarray, times: int = 1) -> np.ndarray:
    """A Gaussian blur of variance `times / 2`, as repeated means of neighbours."""
    for _ in range(2 * times):
        padded = np.concatenate([planes[..., :1, :], planes, planes[..., -1:, :]], axis=-2)
        pairs = padded[..., 1:, :] + padded[..., :-1, :]
        planes = (pairs[..., 1:, :] + pairs[..., :-1, :]).swapaxes(-1, -2)
    return np.multiply(planes, np.float32(16.0**-times), order="C")


def slopes(planes: np.ndarray) -> np.ndarray:
    """(2, ..., h, w): the change from cell to cell, down and across; 0 on the frame."""
    changes = np.zeros((2, *planes.shape), np.float32)
    np.subtract(planes[..., 2:, :], planes[..., :-2, :], out=changes[0, ..., 1:-1, :])
    np.subtract(planes[..., 2:], planes[..., :-2], out=changes[1, ..., 1:-1])
    changes *= np.float32(0.5)
    return changes
