"""Comparing a fuzzy fit with hard k-means on the same points."""

from typing import NamedTuple

import numpy as np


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
