"""The random walker with priors (Grady, 2005 and 2006), which divides superpixels between marked classes.

A class's probability is that of a random walk from a superpixel, which seldom crosses a strong boundary,
ending at one of its marks. Now and then the walk stops early, and takes the prior of the place it is at.
All arrays of classes are (marked classes, n), and sum to 1 over the classes.
"""

import numpy as np

from fcm_seg.segmentation.superpixels.graph import SuperpixelGraph
from fcm_seg.segmentation.superpixels.hierarchy import USUAL_STRENGTH

PINNED = 1e6  # how readily a walk stops at a mark
_TINY = 1e-3
_SLIGHT_DISTANCE = 0.025  # of the features' variance
STRENGTH_WEIGHT, _USUAL_CONTRAST = 0.75, 2.0
_FRAME_CONDUCTANCE = 0.6
_BACKGROUND_NEARNESS = 10
_LEARNED_POWER, _UNLIKELY = 0.3, 0.2  # the power of the learned memberships, and the least that they count as
_FIRST_HOLD, _SECOND_HOLD = 0.3, 3.0  # how readily a walk stops early, per unit of area


def random_walker(
    graph: SuperpixelGraph,
    distances: np.ndarray,
    learned: np.ndarray,
    seeds: np.ndarray,
    smoothing: float,
    is_background: np.ndarray,
) -> np.ndarray:
    """Each class's probabilities, above 0; `seeds` is its share of the marks on each superpixel.

    The background of picked objects counts as near everywhere, so that look-alikes elsewhere stay in it.
    """
    boundaries = graph.boundaries
    strengths = STRENGTH_WEIGHT * (graph.hierarchy.strengths.astype(np.float64) - USUAL_STRENGTH)
    contrasts = np.log((boundaries.contrasts + 0.3) / _USUAL_CONTRAST)
    ease = boundaries.lengths * max(smoothing, 0.1)

    likeness = _normalised(1 / (distances + _SLIGHT_DISTANCE) + 1e-30)
    changes = _changes(graph, likeness)
    nearness = _geodesic_prior(graph, seeds, 0.1 * np.exp(0.5 * strengths + 0.3 * contrasts) + changes)
    nearness = _normalised(nearness * np.where(is_background, _BACKGROUND_NEARNESS, 1)[:, np.newaxis])
    priors = _normalised((likeness + _TINY) ** 0.7 * (nearness + _TINY) ** 2)
    probabilities = _walk(graph, seeds, priors, _FIRST_HOLD, ease, strengths + contrasts + 2 * changes)

    # The areas won show more of each class's colours than its marks did. A second walk trusts those colours
    # and plain contrast more, which recovers thin parts that were merged into their surroundings.
    likeness = _likeness_to_areas(graph, _normalised(probabilities**6))
    likeness = _normalised(likeness * (learned + _UNLIKELY) ** _LEARNED_POWER)
    resistance = 0.5 * strengths + 1.5 * contrasts + 2 * _changes(graph, likeness)
    return _walk(graph, seeds, _normalised(likeness * probabilities**2), _SECOND_HOLD, ease, resistance)


def _changes(graph: SuperpixelGraph, likeness: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each boundary: how much the likely class changes across it."""
    first, second = graph.boundaries.edges
    return np.asarray(np.abs(likeness[:, first] - likeness[:, second]).sum(axis=0) / 2)


def _geodesic_prior(graph: SuperpixelGraph, seeds: np.ndarray, tolls: np.ndarray) -> np.ndarray:
    """From the cheapest path to each class's marks, which pays for its length and a toll at each boundary."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    (first, second), shape = graph.boundaries.edges, np.array(graph.superpixels.shape)
    places = graph.features[-2:] * (shape / np.sqrt(shape.prod()))[:, np.newaxis]
    costs = tolls + np.hypot(*(places[:, first] - places[:, second]))
    network = csr_array((costs, (first, second)), (len(graph.areas),) * 2)
    paths = np.array([dijkstra(network, False, np.flatnonzero(each), min_only=True) for each in seeds])
    return _normalised(1 / (paths + _TINY))


def _likeness_to_areas(graph: SuperpixelGraph, owned: np.ndarray) -> np.ndarray:
    """By how common the colours of each superpixel's cells are in the area that each class owns."""
    palettes = graph.boundaries.palettes
    counts = owned * graph.areas @ palettes.T + 1e-12
    # The root is half way between trusting the classes' present sizes and taking them as equal.
    odds = _normalised(counts / np.sqrt(counts.sum(axis=1, keepdims=True)))
    return _normalised(np.exp(np.log(odds + 0.02) @ palettes))


def _walk(
    graph: SuperpixelGraph,
    seeds: np.ndarray,
    priors: np.ndarray,
    hold: float,
    ease: np.ndarray,
    resistance: np.ndarray,
) -> np.ndarray:
    # A background goes on outside the picture, so a walk may leave by the frame and come back anywhere on it.
    frame = np.concatenate([graph.superpixels[[0, -1]].ravel(), graph.superpixels[:, [0, -1]].ravel()])
    frame = np.bincount(frame, minlength=len(graph.areas)) * (_FRAME_CONDUCTANCE / len(frame))
    sources = np.vstack([PINNED * seeds + hold * graph.areas * priors, frame])
    conductances = ease * np.exp(np.minimum(-resistance, 12))
    ends = graph.diffused(conductances, sources.sum(axis=0), sources)
    inside, leaving = ends[:-1], ends[-1]
    return _normalised(np.maximum(inside + _normalised(inside @ frame)[:, np.newaxis] * leaving, _TINY))


def _normalised(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / values.sum(axis=0))
