"""Superpixels merged, most alike first, until one region is left.

Contrast alone cannot tell an outline from a stripe. So a boundary is taken to be as strong as the merge that
removed it: by then both sides are large enough for their colours and textures to be compared, and a gap in an
outline is as strong as the rest of it.
"""

import numpy as np

from fcm_seg.segmentation.superpixels.merging import Edges, group_sums, groups_from
from fcm_seg.segmentation.superpixels.texture import KINDS

_OFFERED = 0.3  # edges that may merge in one round, per region
_FEW = 60  # regions; below this, rounds are half as large
# Once a background has taken in one spot, others like it merge cheaply, though their outlines are no weaker.
_MOST_FADING = 0.7
_NOISE = 4.0  # the variance of guide colour in the plainest region
# The cost of a merge is a product of these cues, each with a floor added and raised to a power.
_FLOORS, _POWERS = np.array(
    [
        (0.1, 0.6),  # the step of colour across the boundary
        (0.02, 0.45),  # the slope of broadly blurred colour
        (0.002, 0.35),  # and that of texture
        (0.02, 0.5),  # how much the kinds of texture differ
        (0.02, 0.95),  # how much the palettes differ
        (10, 1),  # the squared gap between mean colours, over the variance within the regions
        (0, 0.9),  # the regions' reduced size, which is near that of the smaller
        (0, -0.25),  # the boundary's length
    ],
    np.float32,
).T


def merge_strengths(
    edges: Edges, cues: np.ndarray, descriptions: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """For each edge, the logarithm of the cost of the merge that removes it.

    `cues` is (4, edges): the first three cues, times the boundary's length, and that length. The rows
    of `descriptions` are the shares of each kind of texture and of each colour of a palette, then the mean
    guide colour and the mean of its square.
    """
    sums = np.vstack([descriptions * areas, areas]).astype(np.float32, order="C")
    rounds = []
    while len(edges.first):
        sizes = sums[-1]
        costs = _costs(edges, cues, sums[:-1] / sizes, sizes)
        offered = max(1, int(len(sizes) * _OFFERED * (1 if len(sizes) > _FEW else 0.5)))
        groups, count = groups_from(edges.partners(costs.argsort()[:offered], sizes))
        edges, became = edges.merged(groups, count)
        cues, sums = group_sums(cues, became, len(edges.first)), group_sums(sums, groups, count)
        rounds.append((became, costs))
    strengths = np.zeros(1 if rounds else 0, np.float32)
    for became, costs in reversed(rounds):
        strengths = np.where(became < 0, costs, np.maximum(costs - _MOST_FADING, strengths[became]))
    return strengths


def _costs(edges: Edges, cues: np.ndarray, descriptions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    roots = np.sqrt(descriptions[:-4])  # distances between these are Hellinger's between histograms
    means, squares = descriptions[-4:-1], descriptions[-1]
    scatters = np.maximum(squares - np.square(means).sum(axis=0), 0) * sizes
    one, other = sizes.take(edges.first), sizes.take(edges.second)
    variances = (scatters.take(edges.first) + scatters.take(edges.second)) / (one + other)
    factors = np.empty((len(_POWERS), len(one)), np.float32)
    factors[:3], factors[7] = cues[:3] / cues[3], cues[3]
    factors[3], factors[4] = edges.squared_gaps(roots[:KINDS]), edges.squared_gaps(roots[KINDS:])
    factors[5] = edges.squared_gaps(means) / (variances + _NOISE)
    factors[6] = one * other / (one + other)
    return np.asarray(np.einsum("k,ke->e", _POWERS, np.log(factors + _FLOORS[:, np.newaxis])))
