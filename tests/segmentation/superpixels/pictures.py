import numpy as np

SHAPE = 240, 320
Y, X = np.indices(SHAPE)
DISC = np.hypot(Y - 120, X - 140) < 70
RED, GREEN, BLUE, SAND = (200, 50, 40), (60, 150, 60), (50, 80, 200), (210, 190, 130)


def noisy(values, sd=4, seed=0):
    noise = np.random.default_rng(seed).normal(0, sd, np.shape(values))
    return np.clip(values + noise, 0, 255).round().astype(np.uint8)


def painted(indices, *colours, sd=4, seed=0):
    return noisy(np.array(colours)[indices.astype(int)], sd, seed)


def disc_at(row, column, radius):
    return np.hypot(Y - row, X - column) < radius


def agreement(labels, truth):
    """The share of pixels that two classes get right, whichever way round they are numbered."""
    same = ((labels == 1) == truth).mean()
    return max(same, 1 - same)


def overlap(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def memberships(result):
    return result.window(labels=False, memberships=list(result.numbers)).memberships
