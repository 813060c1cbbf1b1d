"""Measuring how strong and how coarse noise is, from the residuals of Immerkaer's mask (1996)."""

from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.statistics import weighted_quantiles
from fcm_seg.features.pixel_scale import COARSEST_GRAIN
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample, squares_at

_SIDE = 5  # of a probe
_STEPS = (1, 2, 4, 8, 16, 32, 64)
_MIDMEAN_OF_NORMAL = 0.6934  # the mean of the middle half of its magnitudes
_FLAT = 3e-4  # of the extent: under half a step of 8 bits in the mask's residual, but above rounding to 12
_LEVELLED_OFF, _STEEP = 1.2, 1.35  # the growth of roughness when the step is doubled
# Normal noise alone spans six deviations. Anything rougher than this is a fine pattern, to be kept.
_ROUGHEST = 1 / 5
NEGLIGIBLE, _HEAVY = 1 / 128, 1 / 24  # levels of noise, as shares of the extent
_MOST_VALUES = 2**16  # at the probes' middles, which matters with many channels
_BROAD = 0.38  # see `_best_steps`
_LEAST = 1e-15  # float32 could not square much less, or much more than its inverse


class Probes(NamedTuple):
    """Small squares of an image in which to measure its noise."""

    pixels: np.ndarray  # (n * side, side, C), all valid
    step: int  # between their pixels: far enough for the noise in them to be independent
    grain: int  # the step at which to filter: more than 1 in enlarged, compressed or oversampled images
    is_heavy: bool  # whether single pixels say little about their material


def draw_probes(annotated: AnnotatedPlane, count: int = 2048, like: Probes | None = None) -> Probes:
    """About `count` probes, at the step that suits the plane's noise, or at that of earlier ones."""

    def draw() -> Probes:
        step, grain, is_heavy = like[1:] if like else _best_steps(annotated)
        return Probes(_squares(annotated, count, (step,))[0], step, grain, is_heavy)

    return draw() if like else annotated.image.remember(("probes", annotated.exclusion_key, count), draw)


def _squares(annotated: AnnotatedPlane, count: int, steps: tuple[int, ...]) -> list[np.ndarray]:
    rows, columns, _ = draw_sample(annotated, min(count, max(64, _MOST_VALUES // annotated.info.channels)))
    down, across = np.tile([rows, columns], len(steps))
    pixels, valid = squares_at(annotated, down, across, _SIDE // 2, np.repeat(steps, len(rows))).block
    assert valid is not None
    whole = np.asarray(valid.reshape(len(steps), len(rows), _SIDE**2).all(axis=2))
    channels = pixels.shape[2]
    squares = pixels.reshape(*whole.shape, _SIDE, _SIDE, channels)
    return [
        (each if kept.all() else each.compress(kept, axis=0)).reshape(-1, _SIDE, channels)
        for each, kept in zip(squares, whole, strict=True)
    ]


def _best_steps(annotated: AnnotatedPlane) -> tuple[int, int, bool]:
    """The `step`, `grain` and `is_heavy` of `Probes`.

    The roughness of coarse noise grows steeply with the step and then levels off; that of detail grows on.
    """
    enough = takewhile(lambda each: len(each) >= 32 * _SIDE, _squares(annotated, 640, _STEPS))
    planes = [_summed(each) for each in enough]
    levels = [_calm_roughness(each) for each in planes]

    def is_heavy(index: int) -> bool:
        return levels[index] > _HEAVY * extent_of(planes[index].reshape(1, -1))

    for index, (level, coarser) in enumerate(pairwise(levels)):
        # At the widest step, shapes add to the growth, and filtering is too slow to spend on weak noise.
        levelled_off, least = (_STEEP, 1 / 20) if _STEPS[index] > COARSEST_GRAIN else (_LEVELLED_OFF, 0)
        # Tissue and fur level off too, but have more detail two octaves below and one above than noise has.
        is_smooth = index < 2 or levels[index - 2] + max(coarser - level, 0) < _BROAD * level
        if 0 < coarser < levelled_off * level and index and is_smooth and _is_noise(planes[index], least):
            finer_will_do = levels[index - 1] > 0.5 * level or _STEPS[index] >= COARSEST_GRAIN
            return _STEPS[index], _STEPS[index - int(finer_will_do)], is_heavy(index)
        if (level if index else coarser) < _STEEP * levels[max(index - 1, 0)]:
            break
    return 1, 1, bool(levels) and is_heavy(0)


def _summed(pixels: np.ndarray) -> np.ndarray:
    """(1, h, w): the sum of the channels."""
    exact = np.float32 if pixels.dtype.itemsize <= 2 else np.float64
    return np.asarray(
        sum(pixels[np.newaxis, ..., channel].astype(exact) for channel in range(pixels.shape[2]))
    )


def _calm_roughness(probes: np.ndarray) -> float:
    """The lower quartile of the probes' RMS residuals, since noise is everywhere and detail is not."""
    extent = extent_of(probes.reshape(1, -1))
    roughness = np.sort(np.sqrt(np.square(_rough_residuals(probes[0], extent)).mean(axis=0)))
    level = float(roughness[len(roughness) // 4]) if len(roughness) else 0.0
    return level if level > NEGLIGIBLE * extent / 2 else 0.0


def _is_noise(probes: np.ndarray, least: float) -> bool:
    """Whether one channel's probes hold noise above the `least` share of their extent.

    Crowded objects are told from noise by their greater strength and their skew.
    """
    extent = extent_of(probes.reshape(1, -1))
    level, values = noise_level(probes, extent), np.sort(probes.reshape(-1, _SIDE**2), axis=1)
    reaches = np.abs(values[:, [2, -3]] - values[:, 2:-2].mean(axis=1, keepdims=True))
    below, above = np.minimum(reaches, 2 * np.median(reaches)).mean(axis=0)
    is_symmetric = max(below, above) < 1.15 * min(below, above)
    return bool(least * extent < level < extent / (6 if is_symmetric else 20))


def _rough_residuals(plane: np.ndarray, extent: float) -> np.ndarray:
    """(9, n): what Immerkaer's mask, which ignores slopes, leaves of one channel's probes that are not flat.

    Flat fills, such as a black surround, say nothing about the noise elsewhere, unless nearly all is flat.
    """
    squares = np.ascontiguousarray(plane.reshape(-1, _SIDE**2).T).reshape(_SIDE, _SIDE, -1)
    residuals = np.abs(np.diff(np.diff(squares, 2, axis=0), 2, axis=1)).reshape(9, -1) / 6
    is_rough = (residuals > _FLAT * extent).sum(axis=0, dtype=np.uint8) >= 7
    return residuals.compress(is_rough & (is_rough.sum() > max(3, len(is_rough) // 8)), axis=1)


def channel_noise(probes: np.ndarray, extent: float) -> np.ndarray:
    """The deviation of the noise in each of the (channels, h, w) planes of stacked probes."""
    deviations = np.zeros(len(probes))
    for channel, plane in enumerate(probes):
        if (rough := _rough_residuals(plane, extent)).size:
            middle = np.sort(rough, axis=None)[rough.size // 4 : -(rough.size // 4)]
            deviations[channel] = float(middle.mean()) / _MIDMEAN_OF_NORMAL
    return deviations


def noise_level(probes: np.ndarray, extent: float, deviations: np.ndarray | None = None) -> float:
    """The level for a `Denoiser`; 0 where the noise is too slight to matter beside the values' `extent`."""
    variances = np.square(channel_noise(probes, extent) if deviations is None else deviations)
    level = np.sqrt(variances.sum())
    if not (level > NEGLIGIBLE * extent and level < _ROUGHEST * extent_of(probes.reshape(len(probes), -1))):
        return 0.0
    # A distance over several noisy channels varies less about its mean, so a tighter tolerance covers it.
    noisy_channels = 1 / np.square(variances / variances.sum()).sum()
    return float(level * noisy_channels**-0.2)


def extent_of(points: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The diagonal of the box around (d, n) points, but for a thousandth of their weight at each side."""
    if weights is None:
        ordered, skipped = np.sort(points, axis=1), points.shape[1] // 1000
        low, high = ordered[:, skipped], ordered[:, -1 - skipped]
    else:
        low, high = np.array([weighted_quantiles(row, weights, (0.001, 0.999)) for row in points]).T
    extent = np.linalg.norm(high.astype(float) - low)
    return float(extent or np.linalg.norm(points.max(axis=1).astype(float) - points.min(axis=1)))


def is_usable(strength: float) -> bool:
    """Whether a filter can work at this strength in float32."""
    return _LEAST < strength < 1 / _LEAST


def check_filter(strength: float, grain: int) -> None:
    """Refuse values that only a damaged model holds. A strength of 0 is off."""
    if not ((strength == 0 or is_usable(strength)) and 1 <= grain <= COARSEST_GRAIN):
        raise ValueError("The strength of a filter is out of range.")
