"""Superpixels: the basins of a watershed, merged by Ward's criterion until about 2,000 are left."""

import numpy as np

from fcm_seg.segmentation.superpixels.merging import Edges, group_sums, groups_from
from fcm_seg.segmentation.superpixels.texture import slopes

SUPERPIXELS = 2000
_MOST_MOVING = 0.7  # the share of superpixels that join a neighbour in one round
_SLIGHT = np.float32(0.1)  # a squared difference of guide colour so small that size decides


def find_superpixels(guide: np.ndarray) -> tuple[np.ndarray, int]:
    """(h, w) int32 superpixel numbers and their count, from a slightly blurred (3, h, w) guide."""
    shape, count = guide.shape[1:], guide[0].size
    if count <= SUPERPIXELS:
        return np.arange(count, dtype=np.int32).reshape(shape), count
    basins, count = _basins(guide)
    groups = np.arange(count, dtype=np.int32)
    edges, _ = borders(basins.reshape(shape))[0].merged(basins, count)
    sums = group_sums(np.vstack([guide.reshape(3, -1), np.ones(len(basins), np.float32)]), basins, count)
    while count > 1.15 * SUPERPIXELS:
        # Ward's cost: how much a merge would add to the squared error of painting each superpixel one colour.
        rarities = 1 / sums[-1]
        means = sums[:-1] * rarities
        costs = sum((np.square(row.take(edges.first) - row.take(edges.second)) for row in means), _SLIGHT)
        costs /= rarities.take(edges.first) + rarities.take(edges.second)
        targets, lowest = edges.cheapest(costs, count)
        moving = int(count * min(_MOST_MOVING, 1.3 * (1 - SUPERPIXELS / count)))
        staying = lowest.argpartition(moving)[moving:]
        targets[staying] = staying
        joined, count = groups_from(targets)
        groups, sums, edges = joined[groups], group_sums(sums, joined, count), edges.merged(joined, count)[0]
    return groups.take(basins).reshape(shape), count


def borders(superpixels: np.ndarray) -> tuple[Edges, int]:
    """Neighbouring cells in different superpixels: first the vertical pairs, whose count is returned too."""
    apart = np.zeros((2, *superpixels.shape), bool)
    np.not_equal(superpixels[1:], superpixels[:-1], out=apart[0, :-1])
    np.not_equal(superpixels[:, 1:], superpixels[:, :-1], out=apart[1, :, :-1])
    above, left = (np.flatnonzero(each).astype(np.int32) for each in apart)
    edges = Edges(np.concatenate([above, left]), np.concatenate([above + superpixels.shape[1], left + 1]))
    return edges, len(above)


def _basins(guide: np.ndarray) -> tuple[np.ndarray, int]:
    """The watershed of the gradient: each cell joins the neighbour where the picture is flattest."""
    changes = slopes(guide).reshape(6, *guide.shape[1:])
    height = np.einsum("khw,khw->hw", changes, changes)
    # A little roughness breaks up flat areas, so that marks and position can still divide them.
    rows, columns = height.shape
    down, across = (np.minimum(np.arange(length), np.arange(length)[::-1]) for length in height.shape)
    roughness = np.random.default_rng(0).random((rows // 2 + 1, columns // 2 + 1), np.float32)
    height += (roughness * np.float32(1e-5))[down].take(across, axis=1)  # the same in a mirror
    padded = np.pad(height, 1, constant_values=np.inf)
    lowest, moves = np.full_like(height, np.inf), np.zeros(height.shape, np.int8)
    for move, (top, left) in enumerate([(0, 1), (1, 0), (1, 2), (2, 1)]):
        neighbour = padded[top : top + rows, left : left + columns]
        np.maximum(moves, (neighbour < lowest) * np.int8(move), out=moves)
        np.minimum(lowest, neighbour, out=lowest)
    offsets = np.array([-columns, -1, 1, columns], np.int32)
    return groups_from(offsets.take(moves.ravel()) + np.arange(height.size, dtype=np.int32))
