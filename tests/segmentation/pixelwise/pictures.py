"""Synthetic pictures with known answers."""

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter

SHAPE = (384, 512)
COLOURS = np.array([(235, 235, 235), (200, 40, 40), (40, 160, 60), (50, 60, 200), (230, 220, 80)])


def phases(*fractions, blur=3, seed=0, shape=SHAPE):
    """Classes from 0, in which blobs of class k cover the k-th fraction, less what later ones hide."""
    random, truth = np.random.default_rng(seed), np.zeros(shape, np.uint8)
    for number, fraction in enumerate(fractions, 1):
        relief = gaussian_filter(random.normal(size=shape), blur)
        truth[relief < np.quantile(relief, fraction)] = number
    return truth


def noisy(pixels, noise=15, seed=1):
    """8-bit pixels with normal noise."""
    pixels = pixels + np.random.default_rng(seed).normal(0, noise, pixels.shape)
    return pixels.round().clip(0, 255).astype(np.uint8)


def porous(fraction, pore=60, matrix=160, noise=15, **options):
    """Pixels, and where the pores are."""
    pores = phases(fraction, **options) > 0
    return noisy(np.where(pores, pore, matrix), noise), pores


def micrograph(blur, noise):
    """Dark and light phases that touch, with a tenth of a grey one, and their classes from dark to light."""
    truth = np.array([2, 0, 1])[phases(0.5, 0.1, blur=max(7, 7 * blur))]
    return noisy(gaussian_filter(np.array([40.0, 125, 210])[truth], blur), noise), truth


def bands(levels=(30, 120, 220), noise=10, shape=(90, 120)):
    """Upright bands, and their labels."""
    truth = np.broadcast_to(np.arange(shape[1]) * len(levels) // shape[1], shape)
    return noisy(np.array(levels)[truth], noise), truth + 1


def shading(shape=SHAPE, dimmest=0.5):
    """A lamp's spot off the middle, from 1 down to `dimmest`."""
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    spot = np.exp(-3 * ((y - 0.4) ** 2 + (x - 0.3) ** 2))
    return dimmest + (1 - dimmest) * (spot - spot.min()) / np.ptp(spot)


def disc(centre, radius, shape=SHAPE):
    rows, columns = np.indices(shape)
    return np.hypot(rows - centre[0], columns - centre[1]) <= radius


def cells(shape=SHAPE):
    """Discs from faint to bright on a dark ground, and where they are."""
    pixels = np.full(shape, 10.0)
    strengths = np.random.default_rng(0).permutation(np.geomspace(45, 240, 35))
    for index, strength in enumerate(strengths):
        pixels[disc((45 + 72 * (index // 7), 40 + 72 * (index % 7)), 16, shape)] = strength
    return noisy(gaussian_filter(pixels, 1), 2), pixels > 10


def smear():
    """A cell with a pale blue body and a dark core, on a ground that is mottled from cream to deep pink."""
    mottling = gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), 6)
    pixels = np.array([250, 230, 205]) + np.multiply.outer(
        (mottling / mottling.std()).clip(0, 1.2), (-55, -75, -45)
    )
    truth = disc((190, 250), 90).astype(int) + disc((190, 250), 50)
    texture = np.multiply.outer(np.roll(mottling, 99, axis=0) / mottling.std(), (9, 9, 6))
    pixels[truth > 0] = (np.array([(0, 0, 0), (180, 165, 205), (90, 40, 130)])[truth] + texture)[truth > 0]
    return noisy(pixels, 2), truth


def dice(found, truth):
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def textures(truth, seed=0):
    """Grey pixels in which classes from 1 differ only in texture: fine, coarse, upright and level grain."""
    random, blurs = np.random.default_rng(seed), (0.5, 1.8, (3, 0.5), (0.5, 3))
    grains = [gaussian_filter(random.normal(size=truth.shape), blur) for blur in blurs]
    return noisy(128 + 30 * np.choose(truth - 1, [each / each.std() for each in grains]), 0)


def mosaic(count=3, shape=SHAPE):
    """Classes from 1: a disc, on upright bands of the others."""
    truth = np.broadcast_to(2 + np.arange(shape[1]) * (count - 1) // shape[1], shape).copy()
    truth[disc(np.divide(shape, 2), min(shape) / 4, shape)] = 1
    return truth


def dashes(truth, count=3, width=3, seed=0):
    """Marks: level strokes at random places well inside each class."""
    random, marks = np.random.default_rng(seed), np.zeros(truth.shape, np.uint8)
    for number in np.unique(truth):
        depths = distance_transform_edt(np.pad(truth == number, 1))[1:-1, 1:-1]
        for row, column in random.choice(np.argwhere(depths > min(30, depths.max() - 1)), count):
            marks[row - width // 2 : row + width // 2 + 1, column - 20 : column + 20] = number
    return marks
