"""Marked classes sharing out the patches between them, by likeness and by what lies on the way.

A class's chance at a patch is that of a random walk from there, which seldom crosses a strong boundary,
ending at one of its marks (Grady). Now and then the walk stops early, and guesses from the patch it is on.
All arrays of classes are (marked classes, n), and sum to 1 over the classes.
"""

import numpy as np

from fcm_seg.segmentation.superpixels.graph import PatchGraph

PINNED = 1e6
_TINY = 1e-3
_SLIGHT_DISTANCE = 0.025  # of the features' variance
_USUAL_STRENGTH, _USUAL_CONTRAST = -6.2, 2.0
_FRAME_CONDUCTANCE = 0.6
_FIRST_HOLD, _SECOND_HOLD = 0.3, 3.0  # how readily a walk stops to guess, per unit of area


def contest(graph: PatchGraph, distances: np.ndarray, seeds: np.ndarray, smoothing: float) -> np.ndarray:
    """Each class's chances, above 0; `seeds` is its share of the marks on each patch."""
    boundaries = graph.boundaries
    strengths = boundaries.strengths.astype(np.float64) - _USUAL_STRENGTH
    contrasts = np.log((boundaries.contrasts + 0.3) / _USUAL_CONTRAST)
    ease = boundaries.lengths * max(smoothing, 0.1)

    likeness = _shared_out(1 / (distances + _SLIGHT_DISTANCE) + 1e-30)
    changes = _changes(graph, likeness)
    nearness = _nearness(graph, seeds, 0.1 * np.exp(0.5 * strengths + 0.3 * contrasts) + changes)
    guesses = _shared_out((likeness + _TINY) ** 0.7 * (nearness + _TINY) ** 2)
    chances = _walk(graph, seeds, guesses, _FIRST_HOLD, ease, strengths + contrasts + 2 * changes)

    # The areas won show more of each class's colours than its marks did. A second walk trusts those colours
    # and plain contrast more, which recovers thin parts that were merged into their surroundings.
    likeness = _likeness_to_areas(graph, _shared_out(chances**6))
    resistance = 0.5 * strengths + 1.5 * contrasts + 2 * _changes(graph, likeness)
    return _walk(graph, seeds, _shared_out(likeness * chances**2), _SECOND_HOLD, ease, resistance)


def _changes(graph: PatchGraph, likeness: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each boundary: how much the likely class changes across it."""
    first, second = graph.boundaries.edges
    return np.asarray(np.abs(likeness[:, first] - likeness[:, second]).sum(axis=0) / 2)


def _nearness(graph: PatchGraph, seeds: np.ndarray, tolls: np.ndarray) -> np.ndarray:
    """From the cheapest path to each class's marks, which pays for its length and a toll at each boundary."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    (first, second), shape = graph.boundaries.edges, np.array(graph.patches.shape)
    places = graph.traits[-2:] * (shape / np.sqrt(shape.prod()))[:, np.newaxis]
    costs = tolls + np.hypot(*(places[:, first] - places[:, second]))
    network = csr_array((costs, (first, second)), (len(graph.areas),) * 2)
    paths = np.array([dijkstra(network, False, np.flatnonzero(each), min_only=True) for each in seeds])
    return _shared_out(1 / (paths + _TINY))


def _likeness_to_areas(graph: PatchGraph, owned: np.ndarray) -> np.ndarray:
    """By how common the colours of each patch's cells are in the area that each class owns."""
    palettes = graph.boundaries.palettes
    counts = owned * graph.areas @ palettes.T + 1e-12
    # The root is half way between trusting the classes' present sizes and taking them as equal.
    odds = _shared_out(counts / np.sqrt(counts.sum(axis=1, keepdims=True)))
    return _shared_out(np.exp(np.log(odds + 0.02) @ palettes))


def _walk(
    graph: PatchGraph,
    seeds: np.ndarray,
    guesses: np.ndarray,
    hold: float,
    ease: np.ndarray,
    resistance: np.ndarray,
) -> np.ndarray:
    # A background goes on outside the picture, so a walk may leave by the frame and come back anywhere on it.
    frame = np.concatenate([graph.patches[[0, -1]].ravel(), graph.patches[:, [0, -1]].ravel()])
    frame = np.bincount(frame, minlength=len(graph.areas)) * (_FRAME_CONDUCTANCE / len(frame))
    sources = np.vstack([PINNED * seeds + hold * graph.areas * guesses, frame])
    conductances = ease * np.exp(np.minimum(-resistance, 12))
    ends = graph.diffused(conductances, sources.sum(axis=0), sources)
    inside, leaving = ends[:-1], ends[-1]
    return _shared_out(np.maximum(inside + _shared_out(inside @ frame)[:, np.newaxis] * leaving, _TINY))


def _shared_out(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / values.sum(axis=0))
