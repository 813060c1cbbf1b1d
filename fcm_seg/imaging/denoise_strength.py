"""Measuring noise: how strong it is, and how coarse."""

from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.denoise import COARSEST_GRAIN
from fcm_seg.imaging.sampling import draw_sample, squares_at

_SIDE = 5  # of a probe
_STEPS = (1, 2, 4, 8, 16, 32, 64)
_MIDMEAN_OF_NORMAL = 0.6934  # the mean of the middle half of its magnitudes
_FLAT = 3e-4  # of the extent: under half a step of 8 bits in the mask's residual, but above rounding to 12
_LEVELLED_OFF, _STEEP = 1.2, 1.35  # the growth of roughness when the step is doubled
# Normal noise alone spans six deviations. Anything rougher than this is a fine pattern, to be kept.
_ROUGHEST = 1 / 5
_NEGLIGIBLE = 1 / 128


class Probes(NamedTuple):
    """Small squares of an image in which to measure its noise."""

    pixels: np.ndarray  # (n * side, side, C), all valid
    step: int  # between their pixels: far enough for the noise in them to be independent
    grain: int  # the step at which to filter: more than 1 in enlarged, compressed or oversampled images


def draw_probes(annotated: AnnotatedPlane, count: int = 2048, like: Probes | None = None) -> Probes:
    """About `count` probes, at the step that suits the plane's noise, or at that of earlier ones."""

    def draw() -> Probes:
        step, grain = (like.step, like.grain) if like else _best_steps(annotated)
        return Probes(_squares(annotated, count, (step,))[0], step, grain)

    return draw() if like else annotated.image.remember(("probes", annotated.exclusion_key, count), draw)


def _squares(annotated: AnnotatedPlane, count: int, steps: tuple[int, ...]) -> list[np.ndarray]:
    rows, columns, _ = draw_sample(annotated, count)
    down, across = np.tile([rows, columns], len(steps))
    pixels, valid = squares_at(annotated, down, across, 1, _SIDE // 2, np.repeat(steps, len(rows))).block
    assert valid is not None
    whole = np.asarray(valid.reshape(len(steps), len(rows), _SIDE**2).all(axis=2))
    channels = pixels.shape[2]
    squares = pixels.reshape(*whole.shape, _SIDE, _SIDE, channels)
    return [each[kept].reshape(-1, _SIDE, channels) for each, kept in zip(squares, whole, strict=True)]


def _best_steps(annotated: AnnotatedPlane) -> tuple[int, int]:
    """Coarse noise grows steeply with the step until it levels off, whereas detail goes on growing."""
    enough = takewhile(lambda each: len(each) >= 32 * _SIDE, _squares(annotated, 640, _STEPS))
    planes = [np.einsum("hwc->hw", each, dtype=float)[np.newaxis] for each in enough]
    levels = [_calm_roughness(each) for each in planes]
    for index, (level, coarser) in enumerate(pairwise(levels)):
        # At the widest step, shapes add to the growth, and filtering is too slow to spend on weak noise.
        levelled_off, least = (_STEEP, 1 / 20) if _STEPS[index] > COARSEST_GRAIN else (_LEVELLED_OFF, 0)
        # Tissue and fur level off too, but have detail at every finer step, where coarse noise is smooth.
        is_smooth = index < 2 or levels[max(index - 3, 0)] < (0.35 if index == 2 else 0.1) * level
        if 0 < coarser < levelled_off * level and index and is_smooth and _is_noise(planes[index], least):
            finer_will_do = levels[index - 1] > 0.5 * level or _STEPS[index] >= COARSEST_GRAIN
            return _STEPS[index], _STEPS[index - int(finer_will_do)]
        if (level if index else coarser) < _STEEP * levels[max(index - 1, 0)]:
            break
    return 1, 1


def _calm_roughness(probes: np.ndarray) -> float:
    """Noise is everywhere and detail only in places, so the calmer probes show it best."""
    extent = extent_of(probes.reshape(1, -1))
    roughness = np.sort(np.sqrt(np.square(_rough_residuals(probes[0], extent)).mean(axis=1)))
    level = float(roughness[len(roughness) // 4]) if len(roughness) else 0.0
    return level if level > _NEGLIGIBLE * extent / 2 else 0.0


def _is_noise(probes: np.ndarray, least: float) -> bool:
    """Whether one channel's probes hold noise above the `least` share of their extent.

    Crowded objects are strong and lopsided.
    """
    extent = extent_of(probes.reshape(1, -1))
    level, values = noise_level(probes, extent), np.sort(probes.reshape(-1, _SIDE**2), axis=1)
    reaches = np.abs(values[:, [2, -3]] - values[:, 2:-2].mean(axis=1, keepdims=True))
    below, above = np.minimum(reaches, 2 * np.median(reaches)).mean(axis=0)
    is_symmetric = max(below, above) < 1.15 * min(below, above)
    return bool(least * extent < level < extent / (6 if is_symmetric else 20))


def _rough_residuals(plane: np.ndarray, extent: float) -> np.ndarray:
    """(n, 9): what Immerkaer's mask, which ignores slopes, leaves of one channel's probes that are not flat.

    Flat fills, such as a black surround, say nothing about the noise elsewhere, unless nearly all is flat.
    """
    squares = plane.reshape(-1, _SIDE, _SIDE)
    residuals = np.abs(np.diff(np.diff(squares, 2, axis=1), 2, axis=2)).reshape(-1, 9) / 6
    rough = residuals[np.count_nonzero(residuals > _FLAT * extent, axis=1) >= 7]
    return rough if len(rough) > max(3, len(residuals) // 8) else rough[:0]


def noise_level(probes: np.ndarray, extent: float) -> float:
    """The deviation of the noise in the (channels, h, w) planes of stacked probes, for a `Denoiser`.

    It is 0 where the noise is too slight to matter beside the `extent` of the values.
    """
    if not probes.size:
        return 0.0
    variances = np.zeros(len(probes))
    for channel, plane in enumerate(probes):
        if len(rough := _rough_residuals(plane, extent)):
            middle = np.sort(rough, axis=None)[rough.size // 4 : -(rough.size // 4)]
            variances[channel] = (float(middle.mean()) / _MIDMEAN_OF_NORMAL) ** 2
    level = np.sqrt(variances.sum())
    if not _NEGLIGIBLE * extent < level < _ROUGHEST * extent_of(probes.reshape(len(probes), -1)):
        return 0.0
    # A distance over several noisy channels varies less about its mean, so a tighter tolerance covers it.
    noisy_channels = 1 / np.square(variances / variances.sum()).sum()
    return float(level * noisy_channels**-0.2)


def extent_of(points: np.ndarray, usable: np.ndarray | None = None) -> float:
    """The diagonal of the box around the usable (d, n) points, but for a thousandth at each side."""
    ordered = np.sort(points if usable is None or usable.all() else points.compress(usable, axis=1), axis=1)
    skipped = ordered.shape[1] // 1000
    extent = np.linalg.norm(ordered[:, -1 - skipped].astype(float) - ordered[:, skipped])
    return float(extent or np.linalg.norm(ordered[:, -1].astype(float) - ordered[:, 0]))
