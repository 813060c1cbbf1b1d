"""Evenly spread samples of pixels, whose cost does not depend on the image's size."""

from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.subject import Subject

_GOLDEN_STEP = 0x9E3779B9  # 2**32 over the golden ratio
_MOST_TRIED = 2**25


class Sample(NamedTuple):
    """n valid pixels, in image order."""

    rows: np.ndarray
    columns: np.ndarray
    pixels: np.ndarray  # (n, C), as stored


def spread_places(height: int, width: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of `count` places, or of every pixel where those are not many more.

    They form a golden-ratio lattice, which has one point in each strip of the image and does not
    fall in step with stripes or grids.
    """
    if height * width <= 2 * count:
        return np.divmod(np.arange(height * width), width)
    down, across = np.random.default_rng(seed).integers(2**32, size=2)
    indices = np.arange(count)
    rows = (indices * height + (down * height >> 32)) // count
    return rows, ((indices * _GOLDEN_STEP + across) & 0xFFFFFFFF) * width >> 32


def draw_sample(subject: Subject, count: int, seed: int = 0) -> Sample:
    """About `count` valid pixels, however little of the image is valid. It may be empty."""
    height, width = subject.info.window.shape()
    tried = count
    while True:
        sample = sample_at(subject, *spread_places(height, width, tried, seed))
        found = len(sample.rows)
        if 2 * found >= count or 2 * tried >= min(height * width, _MOST_TRIED):
            return sample
        tried *= min(16, count // max(found, 1))


def draw_marks(subject: Subject, most: int) -> dict[int, Sample]:
    """For each marked class number, up to `most` of its valid marked pixels."""
    samples = {}
    for number, places in subject.marked.items():
        sample = sample_at(subject, *np.divmod(places[:: -(-len(places) // most)], subject.info.width))
        if len(sample.rows):
            samples[number] = sample
    return samples


def sample_at(subject: Subject, rows: np.ndarray, columns: np.ndarray) -> Sample:
    pixels, valid = subject.gather(rows, columns)
    if valid is None or valid.all():
        return Sample(rows, columns, pixels)
    return Sample(rows[valid], columns[valid], pixels[valid])
