"""Which centres to add, so that a model follows marks on its mistakes without spoiling what was right.

A mistake often has the colour of much that is no mistake. So a boundary moves only as far as the marks'
log-likelihood gains more than it costs: in longer outlines, in more pixels whose class is a close call, and
in overlap with the classes as they were. A colour that a valley in the image's histogram sets apart is a
material of its own, and moves at no cost.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.gaps import deepest_gap
from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.statistics import ramp, weighted_mean
from fcm_seg.features.noise import extent_of

LEAST_SHARE = 0.2  # of a stroke; less has only spilt
_MOST_CENTRES = 200
# A colour gets no new centre within this share of the model's spread of an old one, or within this share of
# the way from that to another class. Noise would divide the old one's class in two.
_OF_SPREAD, _OF_GAP = 0.5, 0.15
_BOUNDARIES = 0.5, 0.7, 0.9, 1.2, 1.6  # tried, with the wrong centre at 0 and the mark's colour at 1
_OUTLINES, _CLOSE_CALLS, _OVERLAP = 3.0, 1.2, 10.0  # the weights of the costs
_JITTER = 0.6  # of the model's spread: a pixel that such noise gives another class is a close call
_STRAY = 0.1  # added to each piece's membership, so that one which no centre can follow is given up
_FEWEST = 0.003  # added to the shares of pixels that are on outlines, and that are close calls
_VALLEY = 0.7, 2.0  # the depths, in nats, between which the costs fade out
_BETWEEN = -1.0, 1.0  # where it may lie: a centre that serves two materials is itself in the valley
_BINS = 64  # over the range of the image's features


class Piece(NamedTuple):
    """A connected piece of one class's marks."""

    number: int
    points: np.ndarray
    weights: np.ndarray  # which add up to 1
    is_dab: bool  # about as long as it is wide


def with_centres_for(
    prototypes: Prototypes, pieces: list[Piece], pairs: np.ndarray, typical_distance: float
) -> Prototypes:
    """With up to one more centre for each part of a piece that goes to a centre of another class.

    `pairs` are (2, d, n): the features of a sample of pixels, and of a pixel near each.
    """
    judge = _Judge(prototypes, pieces, pairs, typical_distance**0.5)
    for piece in sorted(pieces, key=lambda each: each.number - 1 in prototypes.owners):
        is_new_class, owners = piece.number - 1 not in prototypes.owners, np.array(prototypes.owners)
        centres, nearest = prototypes.centres, _nearest_centres(prototypes, piece.points)
        shares = np.bincount(nearest, piece.weights, len(owners))
        for centre in np.flatnonzero((shares >= LEAST_SHARE) & (owners != piece.number - 1)).tolist():
            offset = weighted_mean(piece.points, piece.weights * (nearest == centre)) - centres[centre]
            gaps = np.square(centres[owners != owners[centre]] - centres[centre]).sum(axis=1)
            reach = max(_OF_SPREAD**2 * typical_distance, _OF_GAP**2 * gaps.min() if len(gaps) else 0)
            caution = 1 - judge.apartness(prototypes, centre, offset) if offset.any() else 1
            if offset @ offset <= reach * caution or len(prototypes.owners) >= _MOST_CENTRES:
                continue
            tried = [_added(prototypes, centre, 2 * each * offset, piece.number) for each in _BOUNDARIES]
            if is_new_class:
                prototypes = tried[0]
            else:
                prototypes = max(prototypes, *tried, key=partial(judge.worth, caution=caution))
    return prototypes


def _nearest_centres(prototypes: Prototypes, points: np.ndarray) -> np.ndarray:
    return prototypes.select(range(len(prototypes.owners))).labels(points)


def _added(prototypes: Prototypes, beside: int, offset: np.ndarray, number: int) -> Prototypes:
    model = prototypes.select([beside])
    joined = prototypes.joined(replace(model, centres=model.centres + offset))
    return replace(joined, owners=(*prototypes.owners, number - 1), classes=prototypes.classes)


class _Judge:
    def __init__(
        self, uncorrected: Prototypes, pieces: list[Piece], pairs: np.ndarray, spread: float
    ) -> None:
        self._points, self._neighbours = map(as_float32, pairs)
        noise = np.random.default_rng(0).normal(0, _JITTER * spread, self._points.shape)
        self._jittered = as_float32(self._points + noise)
        self._before = uncorrected.labels(self._points)
        self._marked = as_float32(np.hstack([piece.points for piece in pieces]))
        self._weights = np.concatenate([piece.weights for piece in pieces])
        self._pieces = np.repeat(np.arange(len(pieces)), [len(piece.weights) for piece in pieces])
        classes = np.array([piece.number - 1 for piece in pieces])
        self._own = classes[self._pieces], np.arange(len(self._pieces))
        self._extent = extent_of(self._points)

    def worth(self, prototypes: Prototypes, caution: float) -> float:
        distances = prototypes.distances(self._marked) + np.float32(1e-20)
        own, distances[self._own] = distances[self._own], np.inf
        memberships = np.bincount(self._pieces, self._weights / (1 + own / distances.min(axis=0)))
        gain = np.log(_STRAY + memberships).sum()

        labels, count = prototypes.labels(self._points), prototypes.classes
        outlines, close_calls = (
            np.log(np.mean(labels != prototypes.labels(others)) + _FEWEST)
            for others in (self._neighbours, self._jittered)
        )
        now, before, kept = (
            np.bincount(each, minlength=count)
            for each in (labels, self._before, labels[labels == self._before])
        )
        lost = 1 - kept[before > 0] / (now + before - kept)[before > 0]
        cost = _OUTLINES * outlines + _CLOSE_CALLS * close_calls + _OVERLAP * np.square(lost).mean()
        return float(gain - caution * cost)

    def apartness(self, prototypes: Prototypes, centre: int, offset: np.ndarray) -> float:
        """From 0 to 1: how clear a valley lies between a centre and the colour at an offset from it."""
        members = self._points[:, _nearest_centres(prototypes, self._points) == centre]
        if not members.size:
            return 1.0
        offsets = members - prototypes.centres[centre, :, np.newaxis]
        along = np.einsum("d,dn->n", offset / (offset @ offset), offsets)
        weights = np.full(len(along), 1 / len(self._before), np.float32)
        resolution = self._extent / _BINS / float(np.linalg.norm(offset)) + 1e-9
        return ramp(deepest_gap(as_float32(along), weights, weights, resolution, _BETWEEN).valley, *_VALLEY)
