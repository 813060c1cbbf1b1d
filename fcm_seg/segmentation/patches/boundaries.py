"""How strong the boundary between each two neighbouring patches is.

Contrast alone cannot tell an outline from a stripe. So patches are merged, most alike first, until one region
is left, and a boundary is as strong as the merge that removed it: by then both sides are large enough for
their colours and textures to be compared, and a gap in an outline is as strong as the rest of it.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.imaging.reduction import block_means
from fcm_seg.segmentation.patches.filters import blurred, slopes
from fcm_seg.segmentation.patches.merging import Edges, group_sums, groups_from
from fcm_seg.segmentation.patches.superpixels import borders
from fcm_seg.segmentation.patches.texture import KINDS, Texture

_PALETTE = 32
_PALETTE_FIT = FitOptions(restarts=1, max_iterations=4)
_BROAD_STEP = 4
_BROAD_LIGHTNESS = 0.0
_OFFERED = 0.3  # edges that may merge in one round, per region
_FEW = 60  # regions; below this, rounds are half as large
# The cost of a merge is a product of cues, each with a floor added and raised to a power.
_FLOORS = np.array([0.1, 0.02, 0.002, 0.02, 0.02, 0, 0], np.float32)
_POWERS = np.array([0.6, 0.45, 0.35, 0.95, 0.5, 0.9, -0.25], np.float32)


class Boundaries(NamedTuple):
    edges: Edges
    lengths: np.ndarray  # as shares of the side of a square as large as the image
    contrasts: np.ndarray  # the mean step of guide colour across each boundary
    strengths: np.ndarray  # natural logarithms of merging costs
    palettes: np.ndarray  # (colours, patches): the share of each patch's cells nearest to each colour


def measure_boundaries(
    patches: np.ndarray, count: int, guide: np.ndarray, texture: Texture, cover: np.ndarray
) -> Boundaries:
    pairs, upright = borders(patches)
    flat = patches.ravel()
    edges, became = pairs.merged(flat, count)
    lengths = np.bincount(became, minlength=len(edges.first)).astype(np.float32)
    # Steps are summed with their signs, so that those of a texture cancel and those of an outline add up.
    steps = _steps(pairs, upright, guide, texture)
    steps *= np.sign(flat.take(pairs.second) - flat.take(pairs.first)).astype(np.float32)
    steps = np.square(group_sums(steps, became, len(lengths)))
    steps[3] *= _BROAD_LIGHTNESS**2
    cues = np.vstack([np.sqrt(np.add.reduceat(steps, [0, 3, 6])), lengths]) / np.float32(flat.size**0.5)

    weights = None if cover.min() == 1 else cover.ravel() + 1e-3
    histograms = [
        np.bincount(kinds.ravel() * np.intp(count) + flat, weights, bins * count).reshape(bins, count)
        for kinds, bins in ((_palette_indices(guide), _PALETTE), (texture.kinds, KINDS))
    ]
    shares = np.vstack(histograms).astype(np.float32) / np.float32(cover.sum() or cover.size)
    palettes = histograms[0] / histograms[0].sum(axis=0)
    return Boundaries(edges, cues[3], cues[0] / cues[3], _strengths(edges, cues, shares), palettes)


def _steps(pairs: Edges, upright: int, guide: np.ndarray, texture: Texture) -> np.ndarray:
    """(10, pairs): the step in guide colour, and the slopes of broadly blurred colour and texture."""
    colours = guide.reshape(3, -1)
    broad = np.vstack([block_means(planes, _BROAD_STEP) for planes in (guide, texture.energies)])
    broad = slopes(blurred(broad, 3)) / np.float32(_BROAD_STEP)
    rows, columns = np.divmod(pairs.first, guide.shape[2])
    places = rows // _BROAD_STEP * broad.shape[3] + columns // _BROAD_STEP
    places[upright:] += broad[0, 0].size
    fine = colours.take(pairs.second, axis=1) - colours.take(pairs.first, axis=1)
    return np.vstack([fine, broad.swapaxes(0, 1).reshape(broad.shape[1], -1).take(places, axis=1)])


def _palette_indices(guide: np.ndarray) -> np.ndarray:
    colours = guide.reshape(3, -1)
    sample = colours[:, :: max(1, colours.shape[1] // 2039) | 1]
    return fit(sample, _PALETTE, _PALETTE_FIT).prototypes.labels(colours)


def _strengths(edges: Edges, cues: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Merge until no edge is left; `cues` are sums over edges, and `shares` histograms over regions."""
    rounds = []
    while len(edges.first):
        sizes = shares[_PALETTE:].sum(axis=0)
        roots = np.sqrt(shares / sizes)  # distances between these are Hellinger's between histograms
        factors = np.vstack(
            [
                cues[:3] / cues[3],
                edges.squared_gaps(roots[:_PALETTE]),
                edges.squared_gaps(roots[_PALETTE:]),
                1 / (1 / sizes[edges.first] + 1 / sizes[edges.second]),
                cues[3],
            ]
        )
        costs = np.einsum("k,ke->e", _POWERS, np.log(factors + _FLOORS[:, np.newaxis]))
        offered = max(1, int(len(sizes) * _OFFERED * (1 if len(sizes) > _FEW else 0.5)))
        groups, count = groups_from(edges.partners(costs.argsort()[:offered], sizes))
        edges, became = edges.merged(groups, count)
        cues, shares = group_sums(cues, became, len(edges.first)), group_sums(shares, groups, count)
        rounds.append((became, costs))
    strengths = np.zeros(1, np.float32)
    for became, costs in reversed(rounds):
        strengths = np.where(became < 0, costs, strengths[became])
    return strengths if rounds else strengths[:0]
