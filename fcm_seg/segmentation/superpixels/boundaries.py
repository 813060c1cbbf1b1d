"""The cues along the boundaries between superpixels, and the boundaries' strengths."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.imaging.reduction import block_means
from fcm_seg.segmentation.superpixels.hierarchy import merge_strengths
from fcm_seg.segmentation.superpixels.merging import Edges, group_sums
from fcm_seg.segmentation.superpixels.texture import KINDS, Texture, measure_texture, slopes
from fcm_seg.segmentation.superpixels.watershed import borders

_COLOURS, _PALETTE_SAMPLE = 32, 1021
_PALETTE_FIT = FitOptions(restarts=1, max_iterations=4)
_BROAD_STEP = 4
_BROAD_LIGHTNESS = 0.25  # broad changes of lightness are mostly shading
_WITHIN_GRAIN = 3.0  # a step across a boundary below this many times those inside the superpixels is texture
_BLENDINGS = 2


class Boundaries(NamedTuple):
    edges: Edges
    lengths: np.ndarray  # as shares of the side of a square as large as the image
    contrasts: np.ndarray  # the mean step of guide colour across each boundary
    strengths: np.ndarray  # see `hierarchy`
    palettes: (
        np.ndarray
    )  # (colours, superpixels): the share of each superpixel's cells nearest to each colour


class Appearance(NamedTuple):
    """What is measured on the (h, w) cells, apart from any superpixels."""

    moments: np.ndarray  # (4, h * w): the slightly blurred guide colour, and its square
    shades: np.ndarray  # (h * w,) uint8: the nearest colour of a palette fitted to the image
    texture: Texture
    broad: np.ndarray  # (7, 2, h / 4, w / 4): slopes, down and across, of blurred colour and texture


def appearance_of(guide: np.ndarray, smooth: np.ndarray) -> Appearance:
    """From the (3, h, w) guide, and the same slightly blurred."""
    from scipy.ndimage import gaussian_filter

    texture = measure_texture((guide[0] + smooth[0]) * np.float32(0.5))
    broad = np.vstack([block_means(planes, _BROAD_STEP) for planes in (smooth, texture.energies)])
    broad[0] *= _BROAD_LIGHTNESS
    broad = gaussian_filter(broad, (0, 1.22, 1.22), mode="nearest", truncate=2.5)
    broad = slopes(broad).swapaxes(0, 1) / np.float32(_BROAD_STEP)
    colours = smooth.reshape(3, -1)
    sample = colours[:, :: max(1, colours.shape[1] // _PALETTE_SAMPLE) | 1]
    shades = fit(sample, _COLOURS, _PALETTE_FIT).prototypes.labels(colours)
    return Appearance(np.vstack([colours, np.einsum("kn,kn->n", colours, colours)]), shades, texture, broad)


def measure_boundaries(
    superpixels: np.ndarray, areas: np.ndarray, grain: np.ndarray, appearance: Appearance
) -> Boundaries:
    """From (h, w) superpixel numbers, and each one's share of the image and usual step from cell to cell."""
    flat, count = superpixels.ravel(), len(areas)
    edges, cues = _cues(superpixels, count, appearance)
    textures, palettes = (
        np.bincount(kinds * np.intp(count) + flat, minlength=bins * count).reshape(bins, -1)
        for kinds, bins in ((appearance.texture.kinds.ravel(), KINDS), (appearance.shades, _COLOURS))
    )
    sizes = textures.sum(axis=0)
    descriptions = np.vstack([textures, palettes, group_sums(appearance.moments, flat, count)]) / sizes
    lengths, contrasts = cues[3], cues[0] / cues[3]
    descriptions[KINDS:] = _blended(descriptions[KINDS:], edges, lengths, contrasts, grain)
    strengths = merge_strengths(edges, cues, descriptions, areas)
    return Boundaries(edges, lengths, contrasts, strengths, palettes / sizes)


def _cues(superpixels: np.ndarray, count: int, appearance: Appearance) -> tuple[Edges, np.ndarray]:
    """The edges, and each one's total step in colour, broad colour and broad texture, and its length."""
    pairs, upright = borders(superpixels)
    flat, colours, broad = superpixels.ravel(), appearance.moments[:3], appearance.broad
    edges, became = pairs.merged(flat, count)
    rows = pairs.first // superpixels.shape[1]
    places = rows // _BROAD_STEP * broad.shape[3] + (pairs.first - rows * superpixels.shape[1]) // _BROAD_STEP
    places[upright:] += broad[0, 0].size
    fine = colours.take(pairs.second, axis=1) - colours.take(pairs.first, axis=1)
    steps = np.vstack([fine, broad.reshape(len(broad), -1).take(places, axis=1)])
    # Steps are summed with their signs, so that those of a texture cancel and those of an outline add up.
    steps *= np.sign(flat.take(pairs.second) - flat.take(pairs.first)).astype(np.float32)
    totals = np.sqrt(np.add.reduceat(np.square(group_sums(steps, became, len(edges.first))), [0, 3, 6]))
    lengths = np.bincount(became, minlength=len(edges.first)).astype(np.float32)
    return edges, np.vstack([totals, lengths]) / np.float32(flat.size**0.5)


def _blended(
    values: np.ndarray, edges: Edges, lengths: np.ndarray, contrasts: np.ndarray, grain: np.ndarray
) -> np.ndarray:
    """(k, superpixels) values mixed between neighbours within a texture, so that its stripes look alike."""
    count, values = len(grain), values.astype(np.float32)
    usual = _WITHIN_GRAIN * np.minimum(grain[edges.first], grain[edges.second]) + 1e-6
    openings = (lengths / (1 + (contrasts / usual) ** 4)).astype(np.float32)
    outlines = np.bincount(edges.first, lengths, count) + np.bincount(edges.second, lengths, count)
    rates = (0.5 / np.maximum(outlines, 1e-12)).astype(np.float32)
    for _ in range(_BLENDINGS):
        flows = (values.take(edges.second, axis=1) - values.take(edges.first, axis=1)) * openings
        values += (group_sums(flows, edges.first, count) - group_sums(flows, edges.second, count)) * rates
    return values
