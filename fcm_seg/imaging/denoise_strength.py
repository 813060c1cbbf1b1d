"""Measuring noise: how strong it is, and how coarse."""

import numpy as np

from fcm_seg.imaging.sampling import draw_sample, squares_at
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.subject import Subject

_SIDE = 5  # of a probe
_GRAINS = (1, 2, 4, 8, 16)
_MEDIAN_OF_NORMAL = 0.6745  # of its magnitude
# Noise that is measured at steps beyond its grain grows no more, whereas the detail of a picture goes on.
_LEVELLED_OFF = 1.2
# Normal noise alone spans six deviations. Anything rougher than this is a fine pattern, to be kept.
_ROUGHEST = 1 / 5
_NEGLIGIBLE = 1 / 128


def draw_probes(subject: Subject, count: int = 1024, grain: int | None = None) -> tuple[Block, int]:
    """Small squares in which to measure noise, stacked, and the step between their pixels.

    That is `grain`, or else the size of the noise's grains: more than 1 in enlarged or oversampled images.
    """
    key = ("probes", subject.exclusion_key, count, grain)
    return subject.image.remember(key, lambda: _draw_probes(subject, count, grain))


def _draw_probes(subject: Subject, count: int, grain: int | None) -> tuple[Block, int]:
    rows, columns, _ = draw_sample(subject, count)

    def probes(step: int) -> Block:
        pixels, valid = squares_at(subject, rows, columns, 1, _SIDE // 2, step).block
        assert valid is not None
        whole = valid.reshape(-1, _SIDE**2).all(axis=1).repeat(_SIDE)
        return Block(pixels[whole], None)

    if grain is None:
        grain, level = 1, 0.0
        for step in _GRAINS:
            planes = probes(step).pixels.sum(axis=2, dtype=np.float64)[np.newaxis]
            if planes.shape[1] < 16 * _SIDE:
                break
            finer, level = level, noise_level(planes, extent_of(planes.reshape(1, -1)))
            if 0 < level < _LEVELLED_OFF * finer:
                grain = step // 2
                break
    return probes(grain), grain


def noise_level(probes: np.ndarray, extent: float) -> float:
    """The deviation of the noise in the (channels, h, w) planes of stacked probes, for a `Denoiser`.

    It is 0 where the noise is too slight to matter beside the `extent` of the values.
    """
    squares = probes.reshape(len(probes), -1, _SIDE, _SIDE)
    # Second differences both ways ignore slopes and straight edges, and multiply white noise by 6 (Immerkaer).
    residuals = np.abs(np.diff(np.diff(squares, 2, axis=2), 2, axis=3)).reshape(len(probes), -1, 9) / 6
    variances = np.zeros(len(probes))
    for channel, each in enumerate(residuals):
        # Flat fills, such as a black surround, say nothing about the noise elsewhere.
        rough = each[np.count_nonzero(each > 1e-5 * extent, axis=1) >= 7]
        if len(rough) > max(3, len(each) // 8):
            variances[channel] = (np.median(rough) / _MEDIAN_OF_NORMAL) ** 2
    level = np.sqrt(variances.sum())
    if not _NEGLIGIBLE * extent < level < _ROUGHEST * extent:
        return 0.0
    # A distance over several noisy channels varies less about its mean, so a tighter tolerance covers it.
    noisy_channels = variances.sum() ** 2 / np.square(variances).sum()
    return float(level * noisy_channels**-0.2)


def extent_of(points: np.ndarray, usable: np.ndarray | None = None) -> float:
    """The diagonal of the box around the usable (d, n) points, without the farthest thousandth at each side."""
    ordered = np.sort(points if usable is None or usable.all() else points.compress(usable, axis=1), axis=1)
    skipped = ordered.shape[1] // 1000
    extent = np.linalg.norm(ordered[:, -1 - skipped].astype(float) - ordered[:, skipped])
    return float(extent or np.linalg.norm(ordered[:, -1].astype(float) - ordered[:, 0]))
