"""Small images whose right answers are known."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr

SIGMAS_FROM_10_TO_90 = 2.5631
RED, GREEN, BLUE, CREAM = (200, 40, 40), (60, 170, 70), (20, 30, 110), (240, 235, 200)


def bands(levels=(30, 120, 220), shape=(60, 120), noise=3.0, seed=0):
    """Upright bands of equal width, as uint8, and their labels from 1."""
    truth = np.broadcast_to(np.arange(shape[1]) * len(levels) // shape[1], shape)
    pixels = np.array(levels, float)[truth]
    pixels += np.random.default_rng(seed).normal(0, noise, pixels.shape)
    return pixels.round().clip(0, 255).astype(np.uint8), truth + 1


def disc(shape, centre, radius, sigma=0.0):
    """How much of each pixel a disc covers, from 0 to 1, with a Gaussian edge."""
    rows, columns = np.indices(shape)
    inside = radius - np.hypot(rows - centre[0], columns - centre[1])
    return ndtr(inside / sigma) if sigma else (inside >= 0).astype(float)


def edge(width, degrees=0.0, shape=(120, 200)):
    """From 0 to 1 through the middle, with this 10-90% width; it is upright at 0 degrees."""
    rows, columns = np.indices(shape) - np.array(shape)[:, None, None] / 2
    angle = np.radians(degrees)
    return ndtr((columns * np.cos(angle) + rows * np.sin(angle)) * SIGMAS_FROM_10_TO_90 / width)


def blend(cover, outside, inside):
    colours = np.asarray(outside) + np.multiply.outer(cover, np.subtract(inside, outside))
    return colours.round().astype(np.uint8)


def micrograph(levels, shares, seed=0, gain=1.0, offset=0.0, noise=5.0, shape=(160, 160), grain=4.0):
    """Blurred phases of these greys or colours in these shares, as uint8, and their labels from 1."""
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=shape), grain)
    ranks = field.ravel().argsort().argsort().reshape(shape) / field.size
    truth = np.searchsorted(np.cumsum(shares)[:-1], ranks, side="right")
    pixels = gaussian_filter(np.array(levels, float)[truth], 0.6, axes=(0, 1)) * gain + offset
    return (pixels + rng.normal(0, noise, pixels.shape)).round().clip(0, 255).astype(np.uint8), truth + 1


def fractions(result):
    return np.bincount(result.labels.ravel(), minlength=len(result.numbers) + 1)[1:] / result.labels.size
