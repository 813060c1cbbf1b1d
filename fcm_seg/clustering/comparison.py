"""Comparing a fuzzy fit with hard k-means on the same points."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.validity import silhouette


class Comparison(NamedTuple):
    table: np.ndarray  # (classes, classes): shares of the weight; rows are the fit's, columns are k-means'
    silhouette: float
    kmeans_silhouette: float

    @property
    def differing(self) -> float:
        """The share of the weight that the two put in different classes."""
        return max(1 - float(self.table.trace()), 0.0)


def kmeans_labels(points: np.ndarray, weights: np.ndarray, clusters: int) -> np.ndarray:
    """(n,) labels of (d, n) points by scikit-learn's k-means, which shares no code with our solver."""
    from sklearn.cluster import KMeans

    rows = points.T.astype(np.float64)
    clusters = min(clusters, len(np.unique(rows, axis=0)))
    return KMeans(clusters, n_init=4, random_state=0).fit(rows, sample_weight=weights).labels_


def compare_with_kmeans(
    points: np.ndarray, weights: np.ndarray, prototypes: Prototypes, hard: np.ndarray
) -> Comparison:
    """Match the clusters of the `hard` labels to the centres (Hungarian method), and compare them."""
    from scipy.optimize import linear_sum_assignment

    def cross_table(rows: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(rows * size + columns, weights, size * size).reshape(size, size) / weights.sum()

    count, owners = len(prototypes.centres), np.array(prototypes.owners)
    nearest = prototypes.select(range(count)).distances(points).argmin(axis=0)
    _, partners = linear_sum_assignment(cross_table(hard, nearest, count), maximize=True)
    ours, theirs = owners[nearest], owners[partners[hard]]
    return Comparison(
        cross_table(ours, theirs, prototypes.classes), silhouette(points, ours), silhouette(points, theirs)
    )
