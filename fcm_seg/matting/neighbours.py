"""A second opinion on a mask that strokes taught, from a graph that links cells to their nearest likenesses.

An edge can be solved only where it is roughly known. This finds the gaps between leaves that a region took
in, or the dark eye that a colour left out, before the band is laid.

References
----------
Chen, Li and Tang, "KNN matting", IEEE TPAMI 35(9), 2013.
"""

import numpy as np

from fcm_seg.compiled import summing_kernel
from fcm_seg.imaging.window import Window
from fcm_seg.matting.alpha import Hints
from fcm_seg.matting.grids import enlarged, grown, reduced
from fcm_seg.threads import run_parallel
from fcm_seg.vector_maths import f32

_CELLS = 24_000
_LIGHTNESS, _ROUGHNESS = 0.6, 0.05  # their weights beside the two colour differences
_LINKS = 6  # from each cell, in each search
_POSITIONS = 1.0, 0.05  # the weight of position in the search nearby, and in that all over the picture
_ALIKE = 0.06  # the distance at which such a link has weakened to a third
_BESIDE, _BESIDE_ALIKE = 5.0, 0.025  # the strength of a link between cells that touch, and that distance
_MEMBERSHIP, _STAYS = 0.05, 0.3  # the pull on each cell, and the share of it that stays with its membership
_ROUNDS, _STEPS = 3, 30
_SURE, _HOLE = 0.15, 0.3  # the lead over an even chance that moves a cell, and that opens a new hole
_FIRM = 0.45  # a pixel's own membership that leads by this much is not overruled
_MORE_STROKES = 2  # than one on each side, from which the graph has its full say against regions
_MOST_EXAMPLES = 2000


def second_opinion(colours: np.ndarray, hints: Hints, membership: np.ndarray, has_regions: bool) -> Hints:
    """With the cover changed where the graph is sure, and brought halfway to 0.5 where it only doubts.

    A mask that `has_regions` gets no new island, so that an unmarked twin of the object stays out.
    """
    from scipy.ndimage import label

    side = max(2, round((hints.cover.size / _CELLS) ** 0.5))
    share, pins = reduced(hints.cover, side), reduced(np.stack([hints.kept, hints.removed]), side) > 0
    inside, pins = share > 0.5, pins & ~pins[::-1]
    strokes = min(label(each, np.ones((3, 3)))[1] for each in pins)
    # Regions follow edges. What overrules them must have seen each side in several places.
    say = min((strokes - 1) / _MORE_STROKES if has_regions else strokes, 1)
    if say <= 0 or inside.all() or not inside.any():
        return hints
    features = _features(colours, side)
    lead = f32(say) * (_spread(features, reduced(membership, side), *pins) - f32(0.5))
    if has_regions:  # and the look of the marks themselves must agree
        disputed = (lead > 0) != inside
        lead[disputed] *= _looks_kept(features, pins, disputed) != inside[disputed]
    sure, doubted = (_moved(share, lead, least, has_regions) for least in (_SURE, 0))
    cells = np.stack([lead + 0.5, sure, doubted & (np.abs(lead) <= _SURE)])
    kept, sure, doubted = enlarged(cells, side, Window(0, 0, *membership.shape)) > 0.5
    is_free = has_regions or np.abs(membership - 0.5) < _FIRM
    cover = np.where(sure & is_free, kept, hints.cover)
    return hints._replace(cover=np.where(doubted & is_free, cover / 2 + 0.25, cover))


def _moved(share: np.ndarray, lead: np.ndarray, least: float, has_regions: bool) -> np.ndarray:
    """The cells that a `lead` above `least` takes, wholly or in part, to the other side of the mask."""
    from scipy.ndimage import label

    found, inside = np.zeros(share.shape, bool), share > 0.5
    for seeds, leads, shares in ((inside, lead, share), (~inside | (lead < -_HOLE), -lead, 1 - share)):
        claimed = leads > least
        if has_regions:
            parts, count = label(claimed | seeds)
            claimed &= (np.bincount(parts[seeds], minlength=count + 1) > 0)[parts]
        # Along an edge that both see, the mask knows better than a cell where it runs.
        found |= claimed & ((shares < 0.02) | (shares < 1) & ~grown(~claimed, 1))
    return found


def _looks_kept(features: np.ndarray, pins: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each `asked` cell, whether the marked cell that is most like it is a kept one."""
    from scipy.spatial import KDTree

    examples = (features[:, marked].T for marked in pins)
    trees = (KDTree(each[:: 1 + len(each) // _MOST_EXAMPLES]) for each in examples)
    kept, removed = (tree.query(features[:, asked].T, eps=0.2)[0] for tree in trees)
    return np.asarray(kept < removed)


def _features(colours: np.ndarray, side: int) -> np.ndarray:
    """(4, h, w): lightness, two colour differences, and roughness, which tells what is in focus."""
    from scipy import ndimage

    grey = colours.sum(axis=0)
    bends = np.zeros_like(grey)
    bends[1:-1, 1:-1] = (
        grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:] - 4 * grey[1:-1, 1:-1]
    )
    roughness = np.log(ndimage.gaussian_filter(reduced(bends * bends, side) / 9, 0.5) + 1e-5) / 2
    red, green, blue = np.sqrt(reduced(colours, side).clip(0))
    lightness = (red + green + blue) * (_LIGHTNESS / 3)
    return np.stack(
        [lightness, 1.2 * (red - green), 0.7 * (red + green) - 1.4 * blue, _ROUGHNESS * roughness]
    )


def _spread(
    features: np.ndarray, membership: np.ndarray, kept: np.ndarray, removed: np.ndarray
) -> np.ndarray:
    """Each cell's chance of being kept. Between rounds, the cells are drawn towards their likelier side."""
    from scipy import sparse
    from scipy.spatial import KDTree

    shape, count = membership.shape, membership.size
    points, places = features.reshape(-1, count).T, np.indices(shape).reshape(2, count).T / count**0.5
    free = np.flatnonzero(~(kept | removed))

    def likenesses(position: float) -> tuple[np.ndarray, ...]:
        placed = np.hstack([points, places * position])
        tree = KDTree(placed, balanced_tree=False, compact_nodes=False)
        lengths, others = tree.query(placed[free], range(2, min(_LINKS, count - 1) + 2), eps=2)
        return free.repeat(others.shape[1]), others.ravel(), np.exp(-lengths.ravel() / _ALIKE)

    chances = np.where(kept | removed, kept, membership).astype(f32).ravel()
    if not len(free):
        return chances.reshape(shape)
    cells = np.arange(count).reshape(shape)
    one, other = (
        np.r_[cells[1:].ravel(), cells[:, 1:].ravel()],
        np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()],
    )
    beside = (
        one,
        other,
        _BESIDE * np.exp(-np.linalg.norm(points[one] - points[other], axis=1) / _BESIDE_ALIKE),
    )
    links = [beside, *run_parallel(likenesses, _POSITIONS)]
    starts, ends, weights = map(np.concatenate, zip(*links, strict=True))
    graph = sparse.csr_array((weights.astype(f32), (starts, ends)), (count, count))
    graph = (graph + graph.T)[free]
    totals, from_marks = graph.sum(axis=1) + f32(_MEMBERSHIP), graph @ kept.ravel().astype(f32)
    graph = graph[:, free]
    prior = own = values = chances[free]
    for _ in range(_ROUNDS):
        goal = (from_marks + _MEMBERSHIP * prior).astype(f32)
        arrays = graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32), graph.data
        values = _diffused(*arrays, totals.astype(f32), goal, values, _STEPS).clip(0, 1)
        prior = (1 - _STAYS) * values**2 / (values**2 + (1 - values) ** 2) + _STAYS * own
    chances[free] = values
    return chances.reshape(shape)


@summing_kernel
def _diffused(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    goal: np.ndarray,
    values: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Conjugate gradients on the graph's Laplacian; the first pass finds the residual."""
    residual, direction, turned, size = goal.copy(), values.copy(), np.empty_like(values), f32(0)
    values = np.zeros_like(values)
    for index in range(steps):
        curvature = f32(1e-30)
        for cell in range(len(values)):
            total = totals[cell] * direction[cell]
            for link in range(starts[cell], starts[cell + 1]):
                total -= weights[np.uint64(link)] * direction[others[np.uint64(link)]]
            turned[cell] = total
            curvature += total * direction[cell]
        step, next_size = size / curvature if index else f32(1), f32(1e-30)
        for cell in range(len(values)):
            values[cell] += step * direction[cell]
            residual[cell] -= step * turned[cell]
            next_size += residual[cell] * residual[cell] / totals[cell]
        kept, size = next_size / size if index else f32(0), next_size
        for cell in range(len(values)):
            direction[cell] = residual[cell] / totals[cell] + kept * direction[cell]
    return values
