"""The textbook formulas in float64, and data with known clusters. Rows are points here."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def distances(rows, centres):
    return np.square(rows[None] - centres[:, None]).sum(axis=2)


def memberships(squared, m):
    logarithms = -np.log(np.maximum(squared, 1e-300)) / (m - 1)
    shares = np.exp(logarithms - logarithms.max(axis=0))
    return shares / shares.sum(axis=0)


def means(rows, pulls):
    return pulls @ rows / pulls.sum(axis=1, keepdims=True)


def warp(centre, series, band):
    """The DTW distance, and the path as pairs of indices."""
    length = len(centre)
    costs = np.full((length + 1, length + 1), np.inf)
    costs[0, 0] = 0
    for i in range(length):
        for j in range(max(i - band, 0), min(i + band + 1, length)):
            costs[i + 1, j + 1] = (centre[i] - series[j]) ** 2 + min(
                costs[i, j], costs[i, j + 1], costs[i + 1, j]
            )
    path, cell = [], (length, length)
    while cell != (0, 0):
        i, j = cell
        path.append((i - 1, j - 1))
        cell = min((i - 1, j - 1), (i - 1, j), (i, j - 1), key=lambda each: costs[each])
    return costs[-1, -1], path


def blobs(clusters, features, each, spread=0.5, seed=0):
    """Rows in the order of their blobs, their labels and the true centres."""
    random = np.random.default_rng(seed)
    centres = random.uniform(-10, 10, (clusters, features))
    labels = np.repeat(np.arange(clusters), each)
    return centres[labels] + random.normal(0, spread, (len(labels), features)), labels, centres


def misplaced(labels, truth):
    """How many points differ once clusters are matched to classes."""
    table = np.zeros((labels.max() + 1, truth.max() + 1), int)
    np.add.at(table, (labels, truth), 1)
    return len(labels) - table[linear_sum_assignment(table, maximize=True)].sum()


def in_order(centres):
    return centres[centres[:, 0].argsort()]


def worst_miss(found, true):
    """How far the worst-served true centre is from any that was found."""
    return np.sqrt(distances(found, true).min(axis=1).max())
