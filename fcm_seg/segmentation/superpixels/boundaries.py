"""The cues along the boundaries between superpixels, and what lies on either side."""

from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.reduction import block_means
from fcm_seg.segmentation.superpixels.hierarchy import BINS
from fcm_seg.segmentation.superpixels.merging import Edges, group_sums
from fcm_seg.segmentation.superpixels.texture import Texture, measure_texture, slopes
from fcm_seg.segmentation.superpixels.watershed import borders

_PALETTE_STEPS = 4
_BROAD_STEP = 5  # odd, so that its blocks can be centred on any grid
_BROAD_LIGHTNESS = 0.25  # broad changes of lightness are mostly shading
_WITHIN_GRAIN = 3.0  # a step across a boundary below this many times those inside the superpixels is texture
_BLENDINGS = 2


class Boundaries(NamedTuple):
    edges: Edges
    # (5, edges): the total steps in colour, broad colour and broad texture, the length, and that in cells
    steps: np.ndarray
    descriptions: np.ndarray  # (2 * BINS + 4, n): histograms of texture and colour, and the colour's moments
    palettes: np.ndarray  # (BINS, n): each superpixel's memberships in the image's main colours
    lengths: np.ndarray  # as shares of the side of a square as large as the image
    contrasts: np.ndarray  # the mean step of guide colour across each boundary


class Appearance(NamedTuple):
    """What is measured on the (h, w) cells, apart from any superpixels."""

    moments: np.ndarray  # (4, h * w): the slightly blurred guide colour, and its square
    texture: Texture
    broad: np.ndarray  # (7, 2 * blocks): slopes, down and then across, of blurred colour and texture
    blocks: np.ndarray  # (h * w,): each cell's block


def appearance_of(guide: np.ndarray, smooth: np.ndarray) -> Appearance:
    """From the (3, h, w) guide, and the same slightly blurred."""
    from scipy.ndimage import gaussian_filter

    texture = measure_texture((guide[0] + smooth[0]) * np.float32(0.5))
    height, width = guide.shape[1:]
    top, left = (length * (_BROAD_STEP // 2) % _BROAD_STEP for length in (height, width))
    padded = (np.pad(each, [(0, 0), (top, top), (left, left)], "edge") for each in (smooth, texture.energies))
    broad = np.vstack([block_means(planes, _BROAD_STEP) for planes in padded])
    broad[0] *= _BROAD_LIGHTNESS
    rows, columns = (np.arange(height) + top) // _BROAD_STEP, (np.arange(width) + left) // _BROAD_STEP
    blocks = np.add.outer(rows * broad.shape[2], columns).ravel()
    broad = slopes(gaussian_filter(broad, (0, 0.9, 0.9), mode="nearest", radius=2)).swapaxes(0, 1)
    colours = smooth.reshape(3, -1)
    moments = np.vstack([colours, np.einsum("kn,kn->n", colours, colours)])
    return Appearance(moments, texture, broad.reshape(len(broad), -1) / np.float32(_BROAD_STEP), blocks)


def measure_boundaries(
    superpixels: np.ndarray, areas: np.ndarray, grain: np.ndarray, appearance: Appearance
) -> Boundaries:
    """From (h, w) superpixel numbers, and each one's share of the image and usual step from cell to cell."""
    flat, count = superpixels.ravel(), len(areas)
    edges, steps = _steps(superpixels, count, appearance)
    kinds = appearance.texture.kinds.ravel()
    textures = np.bincount(kinds * np.intp(count) + flat, minlength=BINS * count).reshape(BINS, -1)
    sizes = textures.sum(axis=0)
    moments = group_sums(appearance.moments, flat, count) / sizes
    palettes, lengths, contrasts = _palettes(moments, areas), steps[3], steps[0] / steps[3]
    colours = blended_within_textures(np.vstack([palettes, moments]), edges, lengths, contrasts, grain)
    return Boundaries(edges, steps, np.vstack([textures / sizes, colours]), palettes, lengths, contrasts)


def _steps(superpixels: np.ndarray, count: int, appearance: Appearance) -> tuple[Edges, np.ndarray]:
    """The `edges` and `steps` of `Boundaries`."""
    pairs, upright = borders(superpixels)
    flat, colours, broad = superpixels.ravel(), appearance.moments[:3], appearance.broad
    edges, became = pairs.merged(flat, count)
    blocks = appearance.blocks.take(pairs)
    blocks[:, upright:] += broad.shape[1] // 2
    fine = colours.take(pairs.second, axis=1) - colours.take(pairs.first, axis=1)
    steps = np.vstack([fine, (broad.take(blocks[0], axis=1) + broad.take(blocks[1], axis=1)) / 2])
    # Steps are summed with their signs, so that those of a texture cancel and those of an outline add up.
    steps *= np.sign(flat.take(pairs.second) - flat.take(pairs.first)).astype(np.float32)
    totals = np.sqrt(np.add.reduceat(np.square(group_sums(steps, became, len(edges.first))), [0, 3, 6]))
    lengths = np.bincount(became, minlength=len(edges.first)).astype(np.float32)
    return edges, np.vstack([np.vstack([totals, lengths]) / np.float32(flat.size**0.5), lengths])


def _palettes(moments: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Memberships after a few FCM steps from fixed starts, so that they vary smoothly with the colours."""
    colours, squares = moments[:3], moments[3]
    variances, axes = np.linalg.eigh(colours * areas @ colours.T)  # the guide's mean is 0
    starts = np.random.default_rng(1).normal(size=(BINS // 2, 3))
    centres = np.vstack([starts, -starts]) @ (axes * np.sqrt(np.abs(variances))) @ axes.T
    for _ in range(_PALETTE_STEPS + 1):
        nearness = 1 / (np.square(centres).sum(axis=1, keepdims=True) - 2 * centres @ colours + squares + 1)
        memberships = nearness * nearness * nearness
        memberships /= memberships.sum(axis=0)
        centres = memberships * areas @ colours.T / (memberships @ areas)[:, np.newaxis]
    return np.asarray(memberships)


def blended_within_textures(
    values: np.ndarray, edges: Edges, lengths: np.ndarray, contrasts: np.ndarray, grain: np.ndarray
) -> np.ndarray:
    """(k, superpixels) values after anisotropic diffusion, which makes the stripes of a texture alike."""
    count, values = len(grain), values.astype(np.float32)
    usual = _WITHIN_GRAIN * np.minimum(grain[edges.first], grain[edges.second]) + 1e-6
    openings = (lengths / (1 + (contrasts / usual) ** 4)).astype(np.float32)
    outlines = np.bincount(edges.first, lengths, count) + np.bincount(edges.second, lengths, count)
    rates = (0.5 / np.maximum(outlines, 1e-12)).astype(np.float32)
    for _ in range(_BLENDINGS):
        flows = (values.take(edges.second, axis=1) - values.take(edges.first, axis=1)) * openings
        values += (group_sums(flows, edges.first, count) - group_sums(flows, edges.second, count)) * rates
    return values
