"""Kernels for the entropy and argmax of (classes, n) float32 memberships. Importing this imports Numba."""

import numpy as np

from fcm_seg.clustering.lanes import (
    LANES,
    full,
    load,
    minimum,
    numbers_in,
    rows_in,
    store,
    where_less,
    workspace,
)
from fcm_seg.compiled import kernel
from fcm_seg.vector_maths import f32, log2


@kernel
def _entropy(memberships: np.ndarray, scale: float, memory: np.ndarray, answers: np.ndarray) -> None:
    classes = len(memberships)
    tile = rows_in(memory, 0)
    values = numbers_in(tile)
    for start in range(0, memberships.shape[1], LANES):
        for k in range(classes):
            tile[k] = load(memberships, k, start)
        for i in range(classes * LANES):
            values[i] *= log2(values[i])
        total = full(0)
        for k in range(classes):
            total -= tile[k]
        store(answers, 0, start, where_less(0, total, minimum(total * scale, 1), 0))


def entropy(memberships: np.ndarray) -> np.ndarray:
    """(n,) from (classes, n) memberships of at least two classes."""
    answers = np.empty((1, memberships.shape[1]), f32)
    _entropy(memberships, float(1 / np.log2(len(memberships))), workspace(len(memberships)), answers)
    return answers[0]


@kernel
def _leaders(memberships: np.ndarray, labels: np.ndarray, leads: np.ndarray) -> None:
    for start in range(0, memberships.shape[1], LANES):
        first, second, label = load(memberships, 0, start), full(0), full(1)
        for k in range(1, len(memberships)):
            value = load(memberships, k, start)
            lesser = minimum(value, first)
            second = where_less(second, lesser, lesser, second)
            label = where_less(first, value, k + 1, label)
            first = where_less(first, value, value, first)
        store(labels, 0, start, label)
        store(leads, 0, start, first - second)


def leaders(memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels, leads = np.empty((1, memberships.shape[1]), np.uint8), np.empty((1, memberships.shape[1]), f32)
    _leaders(memberships, labels, leads)
    return labels, leads
