"""Texture features: how strongly lightness varies from cell to cell, and in which direction."""

from typing import NamedTuple

import numpy as np

_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
_STRENGTHS = (0.5, 1.3, 3.3)  # in guide colour per cell
TEXTURE_NAMES = ("roughness", "upright grain", "slanting grain")
# The energies of the four directions as their mean and two differences.
ENERGIES_TO_FEATURES = np.array([[0.25, 0.25, 0.25, 0.25], [-0.7, 0.7, 0, 0], [0, 0, 0.7, -0.7]])


class Texture(NamedTuple):
    energies: np.ndarray  # (4, h, w) float32: the root of the slope down, across and along both diagonals
    kinds: np.ndarray  # (h, w) uint8: flat, or one of four directions at one of three strengths


def measure_texture(lightness: np.ndarray) -> Texture:
    height, width = lightness.shape
    padded = np.pad(lightness, 1, mode="edge")
    # The steps to either side are taken apart, or a pattern of single cells would cancel.
    sizes = np.zeros((4, height, width), np.float32)
    for size, (down, across) in zip(sizes, _DIRECTIONS, strict=True):
        for top, left in (1 + down, 1 + across), (1 - down, 1 - across):
            step = padded[top : top + height, left : left + width] - lightness
            size += np.abs(step, out=step)
        size *= np.float32(0.5 / np.hypot(down, across))
    straight, slanting = np.maximum(sizes[0], sizes[1]), np.maximum(sizes[2], sizes[3])
    slants = slanting > straight
    second = (slants & (sizes[3] > sizes[2])) | (~slants & (sizes[1] > sizes[0]))
    steepest = np.maximum(straight, slanting)
    kinds = (slants * np.uint8(2) + second + np.uint8(1)) * (steepest > _STRENGTHS[0])
    for strength in _STRENGTHS[1:]:
        kinds += (steepest > strength) * np.uint8(4)
    # The root keeps one strong edge from outweighing a superpixel full of fine grain.
    return Texture(np.sqrt(sizes, out=sizes), kinds)


def slopes(planes: np.ndarray) -> np.ndarray:
    """(2, ..., h, w): the change from cell to cell, down and across; 0 on the frame."""
    changes = np.zeros((2, *planes.shape), np.float32)
    np.subtract(planes[..., 2:, :], planes[..., :-2, :], out=changes[0, ..., 1:-1, :])
    np.subtract(planes[..., 2:], planes[..., :-2], out=changes[1, ..., 1:-1])
    changes *= np.float32(0.5)
    return changes
