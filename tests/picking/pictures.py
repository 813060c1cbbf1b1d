import numpy as np
from skimage import data

ROWS, COLUMNS = np.mgrid[:180, :240]


def disc(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) <= radius


def painted(*parts):
    """(mask, colour) in turn, on a shaded ground, with a little noise."""
    pixels = np.stack([60 + COLUMNS / 6, 110 + ROWS / 6, np.full(ROWS.shape, 80)], axis=2)
    for mask, colour in parts:
        pixels[mask] = colour
    return (pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8)


BALL, TWIN, SPOT = disc(70, 90, 45), disc(185, 60, 30), disc(85, 80, 12)
BALLS = painted((BALL | TWIN, (220, 60, 50)), (SPOT, (250, 240, 90)))


def coin():
    """Of scikit-image's coins, a click on one and its disc."""
    rows, columns = np.indices(data.coins().shape)
    return (155, 51, True), np.hypot(columns - 155.5, rows - 51) <= 23


def iou(one, other):
    return (one & other).sum() / (one | other).sum()
