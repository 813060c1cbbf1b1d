"""Marks spreading from patch to patch, as far as the edges let them."""

import numpy as np

from fcm_seg.clustering.prototypes import memberships_from
from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.imaging.subject import Subject
from fcm_seg.segmentation.patches.graph import PatchGraph

_MOST_MARKED = 2**14
_PINNED = 1e6
_TINY = 1e-3
P = dict(
    ref=-8.5,
    gu=0.5,
    gl=0.0,
    gm=1.0,
    ge=1.0,
    g0=0.1,
    ru=1.0,
    rl=1.0,
    rm=2.0,
    uc=1.0,
    ug=2.0,
    lam=0.3,
    fr=1.0,
    mid=1.0,
    sharp=4.0,
)


def marked_cells(subject: Subject, graph: PatchGraph) -> dict[int, np.ndarray]:
    """For each marked class number, (n,): how many cells' worth of its marks lie on each patch."""
    side = graph.guide.side
    return {
        number: np.bincount(graph.patches[rows // side, columns // side], minlength=len(graph.areas))
        * (-(-len(subject.marked[number]) // _MOST_MARKED) / side**2)
        for number, (rows, columns, _) in draw_marks(subject, _MOST_MARKED).items()
    }


def spread_marks(
    graph: PatchGraph,
    distances: np.ndarray,
    marks: dict[int, np.ndarray],
    taught: tuple[int, ...],
    fuzziness: float,
) -> np.ndarray:
    """(classes, n) memberships from the patches' squared distances to each class, and from the marks.

    The `taught` classes, whose centres were held by marks, vie for the area that they have between them.
    """
    memberships = memberships_from(distances, fuzziness).astype(np.float64)
    if not marks:
        return memberships
    rows, counts = np.array(list(marks)) - 1, np.array(list(marks.values()))
    seeds = (counts > 0) & (counts == counts.max(axis=0))
    vying = len(marks) > 1 and set(marks) == set(taught)
    if not vying or len(marks) < len(distances):
        pins = _PINNED * seeds
        claims = graph.diffused(graph.conductances(1), graph.areas + pins.sum(axis=0), pins)
        memberships *= np.maximum(1 - claims.sum(axis=0), 0)
        memberships[rows] += claims
    if vying:
        chances = _contest(graph, distances[rows], seeds)
        shares = memberships_from(np.maximum(chances, _TINY) ** -P["sharp"], fuzziness)
        memberships[rows] = memberships[rows].sum(axis=0) * shares
    return memberships


def _contest(graph: PatchGraph, distances: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    edges, lengths, contrasts, strengths = graph.boundaries
    first, second = edges
    count = len(graph.areas)
    likeness = _normalised(1 / (distances + P["eps"]))
    change = np.abs(likeness[:, first] - likeness[:, second]).sum(axis=0) / 2
    height, width = graph.patches.shape
    places = graph.traits[-2:] * np.array([[height], [width]]) / (height * width) ** 0.5
    gaps = np.hypot(*(places[:, first] - places[:, second]))
    strengths = strengths.astype(np.float64) - P["ref"]
    local = np.log((contrasts + 0.3) / 2)
    costs = P["g0"] * np.exp(P["gu"] * strengths + P["gl"] * local) + P["gm"] * change + P["ge"] * gaps
    network = csr_array((costs, (first, second)), (count, count))
    walks = np.array([dijkstra(network, False, np.flatnonzero(each), min_only=True) for each in seeds])
    nearness = _normalised(1 / (np.minimum(walks, 1e6) + _TINY))
    prior = _normalised((likeness + _TINY) ** P["uc"] * (nearness + _TINY) ** P["ug"])

    conductances = lengths * np.exp(np.minimum(-P["ru"] * strengths - P["rl"] * local - P["rm"] * change, 12))
    rim = np.concatenate([graph.patches[[0, -1]].ravel(), graph.patches[:, [0, -1]].ravel()])
    rim = np.bincount(rim, minlength=count) / len(rim)
    pins, holds = _PINNED * seeds, P["lam"] * graph.areas
    sources = np.vstack([pins + holds * prior, P["fr"] * rim])
    solved = graph.diffused(conductances, pins.sum(axis=0) + holds + P["fr"] * rim, sources)
    chances = solved[:-1] + _normalised(solved[:-1] @ rim)[:, np.newaxis] * solved[-1]
    won = (chances == chances.max(axis=0)) * graph.areas
    typical = ((won * chances).sum(axis=1) + 1e-9) / (won.sum(axis=1) + 1e-9)
    return _normalised(chances / typical[:, np.newaxis] ** P["mid"])


P["eps"] = 10.0


def _normalised(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / values.sum(axis=0))
