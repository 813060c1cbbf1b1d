"""An ensemble of region hierarchies, each made by merging superpixels, most alike first.

Contrast alone cannot tell an outline from a stripe, but by the time that two regions merge they are large
enough for their colours and textures to be compared. One such hierarchy hangs on many close decisions, so
results are averaged over many, whose costs are jittered (perturb and combine; Breiman, 1998).
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.statistics import squared_lengths
from fcm_seg.compiled import kernel, summing_kernel
from fcm_seg.segmentation.superpixels.merging import Edges, group_sums, groups_from, u32

BINS = 16  # of each histogram
_DESCRIBED = 2 * BINS + 4
# The cost of a merge is a product of these cues, each with a floor added and raised to a power. These and
# the two costs below are fitted by benchmarks/fit_regions.py.
COST = np.array(
    [
        (0.1, 0.68),  # the step of colour across the boundary
        (0.02, 0.75),  # the slope of broadly blurred colour
        (0.002, 0.54),  # and that of texture
        (0.0001, -0.41),  # the boundary's length
        (0.02, 0.32),  # how much the histograms of texture differ
        (0.57, 1.83),  # and those of colour
        (20, 0.85),  # the squared gap between mean colours, over the variance within the regions
        (1e-6, 0.9),  # a * b / (a + b) of the regions' sizes, as in Ward's criterion
    ]
).astype(np.float32)
# With a network, a further cue: the squared gap between mean tokens, in units of their variance.
_TELLING_GAP, _NETWORK_FLOOR, _NETWORK_POWER = 0.3, 0.3, 2.0
# Logarithms: the cost that separates regions best, and the median strength of a boundary.
TELLING_COST, USUAL_STRENGTH = -1.4, -5.3
_NOISE = 4.0  # the variance of guide colour in the plainest region
_MEMBERS, _REGIONS = 128, 4700  # the ensemble doubles while it has fewer than both
_JITTER = np.random.default_rng(0).normal(0, 0.7, 2**16).astype(np.float32)
_OFFERED = 0.7  # edges that may merge in one round, per region
_FEW = 60  # regions in a member; below this, rounds are half as large
# An edge keeps at least this share of its cost in any round. Once a background has taken in one spot, others
# like it merge cheaply, though their outlines are no weaker.
_MOST_FADING = 0.5


class Round(NamedTuple):
    """One round of merging in all members, which are the unconnected parts of one graph."""

    copies: int  # how many members each one of the last round became
    edges: Edges
    cues: np.ndarray  # (8, edges), as in `COST`
    costs: np.ndarray  # (edges,) logarithms
    became: np.ndarray  # (edges,): each one's number in the next round, or -1
    groups: np.ndarray  # (regions,): likewise
    links: np.ndarray  # (3, regions), as in `Hierarchy`


class Hierarchy(NamedTuple):
    """Links from each region to those that it merges into, from the superpixels up."""

    ends: np.ndarray  # (2, links): child and parent
    # (3, links): the child's share of the parent's area, the share of its members that merge so, and the cost
    links: np.ndarray
    strengths: np.ndarray  # for each edge between superpixels, the log of the mean cost of removing it

    @classmethod
    def of(cls, rounds: Iterable[Round]) -> "Hierarchy":
        ends, links, removals, start = [np.zeros((2, 0), np.int32)], [np.zeros((3, 0), np.float32)], [], 0
        for each in rounds:
            stop = start + len(each.groups) // each.copies
            children = np.tile(np.arange(start, stop, dtype=np.int32), each.copies)
            ends.append(np.array([children, each.groups + stop]))
            links.append(each.links)
            removals.append((each.copies, each.became, np.exp(each.costs)))
            start = stop
        means = np.zeros(1 if removals else 0, np.float32)
        for copies, became, costs in reversed(removals):
            means = np.maximum(costs * _MOST_FADING, np.where(became < 0, costs, means.take(became)))
            means = means.reshape(copies, -1).mean(axis=0)
        return cls(np.hstack(ends), np.hstack(links), np.log(means))

    def smoothed(self, values: np.ndarray, cost: float, steepness: float) -> np.ndarray:
        """(d, n) values, smoothed within the regions that merges cheaper than `cost` make."""
        evenings = 0.5 + 0.5 * np.tanh(np.float32(steepness / 2) * (np.float32(cost) - self.links[2]))
        smoothed = values.copy()
        for row in smoothed:
            means, changes = np.zeros((2, self.ends.max(initial=0) + 1), np.float32)
            means[: len(row)] = row - row[0]  # so that equal values stay exactly equal
            _shrink(self.ends, self.links, evenings, means, changes)
            row += changes[: len(row)]
        return smoothed


def merge_rounds(
    edges: Edges, steps: np.ndarray, descriptions: np.ndarray, areas: np.ndarray, cost: np.ndarray = COST
) -> Iterator[Round]:
    """The rounds, from the fields of `Boundaries`, until each member is one region.

    Any further rows of `descriptions` are a network's.
    """
    sums, sizes = (descriptions * areas).T.astype(np.float32, order="C"), areas.astype(np.float32)
    members, count = np.zeros(len(areas), np.int32), 1
    while len(edges.first):
        copies = 1
        while count < _MEMBERS and len(sizes) < _REGIONS:
            edges = Edges(*(np.append(ends, ends + len(sizes)) for ends in edges))
            steps, sums, sizes = np.tile(steps, 2), np.tile(sums, (2, 1)), np.tile(sizes, 2)
            members, count, copies = np.append(members, members + count), 2 * count, 2 * copies
        cues = np.empty((len(cost), len(edges.first)), np.float32)
        cues[:3], cues[3] = steps[:3] / steps[3], steps[3]
        _compare(*edges, sums, np.empty_like(sums), sizes, cues[4:])
        costs = np.einsum("k,ke->e", cost[:, 1], np.log(cues + cost[:, :1]))
        if len(descriptions) > _DESCRIBED:
            tokens = sums[:, _DESCRIBED:] / sizes[:, np.newaxis]
            gaps = squared_lengths((tokens[edges.first] - tokens[edges.second]).T)
            costs += np.float32(_NETWORK_POWER) * np.log(gaps / _TELLING_GAP + _NETWORK_FLOOR)
        # Jitter goes by a boundary's length in cells, which unlike its number is the same in a mirror.
        draws = (steps[4].astype(np.int32) + 251 * members.take(edges.first)).astype(np.uint16)
        offered = int(len(sizes) * _OFFERED * (1 if len(sizes) > _FEW * count else 0.5)) + 1
        targets, paid = edges.partners((costs + _JITTER.take(draws)).argsort()[:offered], costs, sizes)
        groups, left = groups_from(targets)
        merged, became = edges.merged(groups, left)
        totals = group_sums(sizes[np.newaxis], groups, left)[0]
        sums = group_sums(sums.T, groups, left).T
        links = np.array([sizes / totals.take(groups), np.full_like(paid, 1 / copies), paid])
        yield Round(copies, edges, cues, costs, became, groups, links)
        edges, steps, sizes = merged, group_sums(steps, became, len(merged.first)), totals
        members, before = np.empty(left, np.int32), members
        members[groups] = before


@summing_kernel
def _compare(
    first: np.ndarray,
    second: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
    sizes: np.ndarray,
    cues: np.ndarray,
) -> None:
    """The last four cues. Histograms are compared by their roots, which gives Hellinger's distance."""
    colour, square = 2 * BINS, 2 * BINS + 3
    for region in range(sizes.size):
        rarity, scatter = np.float32(1) / sizes[region], sums[region, square]
        for k in range(colour):
            means[region, k] = np.sqrt(sums[region, k] * rarity)
        for k in range(colour, square):
            means[region, k] = sums[region, k] * rarity
            scatter -= sums[region, k] * means[region, k]
        means[region, square] = max(scatter, np.float32(0))
    for edge in range(first.size):
        one, other = u32(first[edge]), u32(second[edge])
        textures = colours = gap = np.float32(0)
        for k in range(BINS):
            textures += (means[one, k] - means[other, k]) ** 2
            colours += (means[one, BINS + k] - means[other, BINS + k]) ** 2
        for k in range(colour, square):
            gap += (means[one, k] - means[other, k]) ** 2
        rarity = np.float32(1) / (sizes[one] + sizes[other])
        cues[0, edge], cues[1, edge], cues[3, edge] = textures, colours, sizes[one] * sizes[other] * rarity
        cues[2, edge] = gap / ((means[one, square] + means[other, square]) * rarity + np.float32(_NOISE))


@kernel
def _shrink(
    ends: np.ndarray, links: np.ndarray, evenings: np.ndarray, means: np.ndarray, changes: np.ndarray
) -> None:
    """Means go up the links, and each child's move towards its parent comes down them."""
    children, parents, shares, portions = ends[0], ends[1], links[0], links[1]
    for link in range(children.size):
        means[u32(parents[link])] += shares[link] * means[u32(children[link])]
    for link in range(children.size - 1, -1, -1):
        child, parent = u32(children[link]), u32(parents[link])
        changes[child] += portions[link] * (changes[parent] + evenings[link] * (means[parent] - means[child]))
