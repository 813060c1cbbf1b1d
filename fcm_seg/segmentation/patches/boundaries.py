"""What tells neighbouring patches apart."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.imaging.reduction import block_means
from fcm_seg.segmentation.patches.filters import blurred, slopes
from fcm_seg.segmentation.patches.hierarchy import merge_strengths
from fcm_seg.segmentation.patches.merging import Edges, group_sums
from fcm_seg.segmentation.patches.superpixels import borders
from fcm_seg.segmentation.patches.texture import KINDS, Texture

_COLOURS = 32
_PALETTE_FIT = FitOptions(restarts=1, max_iterations=4)
_BROAD_STEP = 4
_BROAD_LIGHTNESS = 0.25  # broad changes of lightness are mostly shading
_WITHIN_GRAIN = 3.0  # a step across a boundary below this many times those inside the patches is texture
_BLENDINGS = 2


class Boundaries(NamedTuple):
    edges: Edges
    lengths: np.ndarray  # as shares of the side of a square as large as the image
    contrasts: np.ndarray  # the mean step of guide colour across each boundary
    strengths: np.ndarray  # see `hierarchy`
    palettes: np.ndarray  # (colours, patches): the share of each patch's cells nearest to each colour


def measure_boundaries(
    patches: np.ndarray, areas: np.ndarray, guide: np.ndarray, texture: Texture
) -> Boundaries:
    """From (h, w) patch numbers, each patch's share of the image, and a slightly blurred (3, h, w) guide."""
    edges, cues = _cues(patches, len(areas), guide, texture)
    flat, colours = patches.ravel(), guide.reshape(3, -1)
    textures, palettes = (
        np.bincount(kinds * np.intp(len(areas)) + flat, minlength=bins * len(areas)).reshape(bins, -1)
        for kinds, bins in ((texture.kinds.ravel(), KINDS), (_nearest_in_palette(colours), _COLOURS))
    )
    sizes = textures.sum(axis=0)
    moments = np.vstack([colours, np.einsum("kn,kn->n", colours, colours)])
    descriptions = np.vstack([textures, palettes, group_sums(moments, flat, len(areas))]) / sizes
    grain = np.square(group_sums(texture.energies.reshape(4, -1), flat, len(areas)).max(axis=0) / sizes)
    lengths, contrasts = cues[3], cues[0] / cues[3]
    descriptions[KINDS:] = _blended(descriptions[KINDS:], edges, lengths, contrasts, grain)
    return Boundaries(
        edges, lengths, contrasts, merge_strengths(edges, cues, descriptions, areas), palettes / sizes
    )


def _cues(patches: np.ndarray, count: int, guide: np.ndarray, texture: Texture) -> tuple[Edges, np.ndarray]:
    """The edges, and each one's total step in colour, broad colour and broad texture, and its length."""
    pairs, upright = borders(patches)
    flat, colours = patches.ravel(), guide.reshape(3, -1)
    edges, became = pairs.merged(flat, count)
    broad = np.vstack([block_means(planes, _BROAD_STEP) for planes in (guide, texture.energies)])
    broad[0] *= _BROAD_LIGHTNESS
    broad = slopes(blurred(broad, 3)) / np.float32(_BROAD_STEP)
    rows = pairs.first // guide.shape[2]
    places = rows // _BROAD_STEP * broad.shape[3] + (pairs.first - rows * guide.shape[2]) // _BROAD_STEP
    places[upright:] += broad[0, 0].size
    steps = np.vstack(
        [
            colours.take(pairs.second, axis=1) - colours.take(pairs.first, axis=1),
            broad.swapaxes(0, 1).reshape(broad.shape[1], -1).take(places, axis=1),
        ]
    )
    # Steps are summed with their signs, so that those of a texture cancel and those of an outline add up.
    steps *= np.sign(flat.take(pairs.second) - flat.take(pairs.first)).astype(np.float32)
    totals = np.sqrt(np.add.reduceat(np.square(group_sums(steps, became, len(edges.first))), [0, 3, 6]))
    lengths = np.bincount(became, minlength=len(edges.first)).astype(np.float32)
    return edges, np.vstack([totals, lengths]) / np.float32(flat.size**0.5)


def _nearest_in_palette(colours: np.ndarray) -> np.ndarray:
    sample = colours[:, :: max(1, colours.shape[1] // 2039) | 1]
    return fit(sample, _COLOURS, _PALETTE_FIT).prototypes.labels(colours)


def _blended(
    values: np.ndarray, edges: Edges, lengths: np.ndarray, contrasts: np.ndarray, grain: np.ndarray
) -> np.ndarray:
    """(k, patches) values mixed between neighbours within a texture, so that its stripes look alike."""
    count, values = len(grain), values.astype(np.float32)
    usual = _WITHIN_GRAIN * np.minimum(grain[edges.first], grain[edges.second]) + 1e-6
    openings = (lengths / (1 + (contrasts / usual) ** 4)).astype(np.float32)
    outlines = np.bincount(edges.first, lengths, count) + np.bincount(edges.second, lengths, count)
    rates = (0.5 / np.maximum(outlines, 1e-12)).astype(np.float32)
    for _ in range(_BLENDINGS):
        flows = (values.take(edges.second, axis=1) - values.take(edges.first, axis=1)) * openings
        values += (group_sums(flows, edges.first, count) - group_sums(flows, edges.second, count)) * rates
    return values
