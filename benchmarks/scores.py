"""Scores of labels against a true mask, whose classes count from 1 and whose 0 is left out."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def mean_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    """Over the classes that the truth holds."""
    return float(overlaps(labels, truth)[np.arange(len(held := _held(truth))), held].mean())


def matched_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    """As `mean_iou`, with each class matched to one cluster."""
    ious = overlaps(labels, truth)
    return float(ious[linear_sum_assignment(ious, maximize=True)].mean())


def matched_accuracy(labels: np.ndarray, truth: np.ndarray) -> float:
    shared = _shared(labels, truth)
    return float(shared[linear_sum_assignment(shared, maximize=True)].sum() / shared.sum())


def _held(truth: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1


def _shared(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(classes that are held, labels from 0): the pixels that each pair has in common."""
    size = int(max(labels.max(), truth.max())) + 1
    return np.bincount((truth.astype(int) * size + labels).ravel(), minlength=size**2).reshape(size, -1)[
        _held(truth)
    ]


def overlaps(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    shared = _shared(labels, truth)
    return shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
