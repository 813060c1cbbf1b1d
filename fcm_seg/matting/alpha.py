"""Alpha for a whole picture of modest size, in a band that it finds itself.

A first solve at half size, in a wide band, shows where the edge is soft. The band of the second reaches far
from there, and stays narrow along the rest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.matting.grids import blurred, depth, enlarged, grown, reduced
from fcm_seg.matting.laplacian import Laplacian
from fcm_seg.matting.sampling import Mixtures, best_mixtures
from fcm_seg.matting.separation import separation
from fcm_seg.threads import run_parallel
from fcm_seg.vector_maths import f32

# Lengths are shares of the picture's side, which counts as `_SMALLEST` pixels at least.
_SMALLEST = 480
_WIDE = 0.03  # how far the first band reaches each way
_CORE = 0.6  # of a thinner thing's depth, beyond which it is known
_GAP = 0.3  # the widest that a trimap leaves
_SOFT, _SOFT_BLUR = 0.12, 0.011  # the share of mixed pixels from which an edge is soft, over this radius
_LOOSE, _LOOSE_BLUR = 35.0, 0.054  # the same, as a gain, for loose hair and wide blur further away
_TELLING = 0.5  # the contrast between two colours at which their mixtures count half as softness
_TAIL = 0.03  # of the first alpha, from which a pixel is in the second band

# The weight of the sampled alpha, and the scales of misfit, distance and contrast that reduce it.
_SAMPLES, _MISFIT, _FAR, _CONTRAST = 0.03, 0.01, 0.25, 0.1
_SAMPLE_GAIN, _LEAST_MISFIT = 6.0, 0.004  # a mixture is made steeper as its alpha is less exact
# The mask's weight in the first solve: as a rule, in an opened band, and where the sides' colours overlap.
_MASK, _OPENED, _MURKY = 0.01, 1e-4, 0.2
_ROUGH, _ROUGH_MURKY = 0.003, 0.03  # the first alpha's weight in the second solve
_NOISE = 3e-7
_FIRST_ROUNDS, _SECOND_ROUNDS = 60, 40
_ROUGH_GAIN, _SOFT_GAIN = 1.3, 1.07
_CRISP_GAIN, _MURKY_GAIN = 0.8, 1.5  # added to `_SOFT_GAIN`


class Hints(NamedTuple):
    """What is known of each pixel before its colour is looked at, as (h, w) arrays."""

    cover: np.ndarray  # float32: the share of it that the mask covers
    kept: np.ndarray  # bool, and certain
    removed: np.ndarray  # bool, and certain
    opened: np.ndarray  # bool: in the band, however far from the mask's edge


def is_trimap(kept: np.ndarray, removed: np.ndarray) -> bool:
    """Whether the marks fill both sides and leave only a gap between them, which is then the band."""
    if np.count_nonzero(kept | removed) < kept.size / 2 or not (kept.any() and removed.any()):
        return False
    apart = 4 * sum(depth(reduced(each, 4) == 0) for each in (kept, removed))
    unmarked = reduced(~(kept | removed), 4)
    return bool(unmarked[apart > _GAP * kept.size**0.5].sum() <= 0.1 * unmarked.sum())


def estimate_alpha(colours: np.ndarray, hints: Hints) -> tuple[np.ndarray, np.ndarray]:
    """Alpha from (3, h, w) colours that run from 0 to 1, and the gain by which to make it `steeper`.

    Both are (h, w) float32. The gain is high along a crisp edge, whose halo is no part of the object.
    """
    rough, softness, gains, pulls = enlarged(_rough(colours, hints), 2, Window(0, 0, *hints.cover.shape))
    band = (softness > 0.9) | hints.opened | grown(rough > _TAIL, 1) & grown(rough < 1 - _TAIL, 1)
    band |= np.abs(rough - hints.cover) > 0.5  # thin things that the half size lost
    band &= ~(hints.kept | hints.removed)
    alpha = (hints.kept | (rough > 0.5) & ~hints.removed).astype(f32)
    alpha[band], _ = _solved(colours, alpha, band, rough[band], pulls[band], _SECOND_ROUNDS)
    return alpha, gains


def steeper(alpha: np.ndarray, gain: float | np.ndarray) -> np.ndarray:
    """Stretch alpha about 0.5, so that noise leaves no haze on pixels that are opaque or clear."""
    return np.asarray(((alpha - 0.5) * gain + 0.5).clip(0, 1))


def _rough(colours: np.ndarray, hints: Hints) -> np.ndarray:
    """(4, h, w) at half size: alpha, softness (1 or more is hair or blur), the gain, and alpha's pull."""
    cover, kept, removed, opened = (reduced(each, 2) for each in hints)
    kept, removed, opened = (kept > 0) & (removed == 0), (removed > 0) & (kept == 0), opened > 0
    cover, size = np.where(kept | removed, kept, cover), max(cover.size**0.5, _SMALLEST / 2)
    band, remote = ~(kept | removed), np.zeros_like(kept)
    if (band & ~opened).any():
        reach = round(_WIDE * size)
        for side, far in ((cover > 0.99, 2 * reach), (cover < 0.01, 4 * reach)):
            core, middle = _cores(side, reach, far)
            band, remote = band & (opened | ~core), remote | middle
    colours = reduced(colours, 2)
    murk, calm_inside, calm_outside = separation(colours, cover, size)
    murk *= ~opened
    pulls = np.where(opened, f32(_OPENED), f32(_MASK)) + _MURKY * murk
    solved, contrast = _solved(colours, cover.round(), band, cover[band], pulls[band], _FIRST_ROUNDS)
    rough, mixed = cover.round(), np.zeros_like(cover)
    rough[band] = solved = steeper(solved, _ROUGH_GAIN)
    # Between colours that are alike, alpha is smooth because it is unknown, and not because the edge is soft.
    mixed[band] = 4 * solved * (1 - solved) * contrast / (contrast + _TELLING**2)
    softness = blurred(reduced(mixed * (1 - murk), 4), _SOFT_BLUR * size / 4) / _SOFT
    # Loose hair lies outside. Only a wide blur reaches as far inside.
    loose = _LOOSE * blurred(np.stack([softness - 0.5, softness - 2]).clip(0, 1), _LOOSE_BLUR * size / 4)
    softness, outward, inward = enlarged(np.stack([softness, *loose]), 4, Window(0, 0, *cover.shape))
    softness = np.maximum(
        softness, np.where(rough < 0.5, outward * calm_outside, inward * calm_inside) * ~remote
    )
    gains = _SOFT_GAIN + (1 - softness).clip(0) * ~opened * _CRISP_GAIN + _MURKY_GAIN * murk
    return np.stack([rough, softness, gains, _ROUGH + _ROUGH_MURKY * murk])


def _cores(mask: np.ndarray, *reaches: int) -> Iterator[np.ndarray]:
    """For each reach, what lies deeper in a mask, and the middle of whatever is too thin for that."""
    from scipy.ndimage import maximum_filter

    deep = depth(mask)
    for reach in reaches:
        deepest = maximum_filter(deep, 2 * reach + 1)
        yield (deep > reach) | (deepest <= reach) & (deep > np.maximum(1.5, _CORE * deepest))


def _solved(
    colours: np.ndarray,
    known: np.ndarray,
    band: np.ndarray,
    prior: np.ndarray,
    pulls: np.ndarray,
    rounds: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel in the band, alpha and the squared contrast of the two colours that it mixes."""
    kept, removed = (known > 0.5) & ~band, (known < 0.5) & ~band
    if not (kept.any() and removed.any() and band.any()):
        return prior, np.zeros_like(prior)
    steps: list[Callable[[], object]] = [
        partial(best_mixtures, colours, kept, removed),
        partial(Laplacian, colours, band, _NOISE),
    ]
    found, laplacian = cast(tuple[Mixtures, Laplacian], run_parallel(lambda step: step(), steps))
    trust = _SAMPLES * np.exp(-found.misfit / _MISFIT - _FAR * found.cost)
    trust *= found.contrast / (found.contrast + _CONTRAST**2)
    start = known.copy()
    gains = 1 + _SAMPLE_GAIN * (found.misfit + _LEAST_MISFIT) / np.sqrt(found.contrast)
    start[band] = guess = (trust * steeper(found.alpha, gains) + pulls * prior) / (trust + pulls)
    return laplacian.solve(start, guess, trust + pulls, rounds)[band], found.contrast
