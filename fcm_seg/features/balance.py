"""Colour balancing: scaling and whitening, so that no one channel or direction of colour dominates.

A background that runs from light to shade is one class, while a part of about the same lightness in another
hue is not. So differences count for less in the directions in which pixels a short way apart commonly differ.
That is a regularised whitening by the covariance of those differences, as in Switzer and Green's min/max
autocorrelation factors (1984). Stains and bands, which share no unit, are first brought to one scale.
"""

from typing import Any, ClassVar

import numpy as np

from fcm_seg.clustering.statistics import ramp, spread, squared_lengths, weighted_mean
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.step import FeatureBlock, Step
from fcm_seg.matrices import mix
from fcm_seg.settings import Settings

_RIDGE = 0.03  # of the total variance, added in every direction so that none is magnified without limit
_EDGE = 3.0  # times the mean squared difference: larger ones lie across edges, and count for less
_MOST_GAIN = 50.0
_MOST_CHANNELS = 16  # beyond this they are a spectrum, whose bands share a unit
_TINTED = 0.35, 0.6  # whitening fades in as the main axis turns from lightness to tint, by this sine
# The histogram of tints: its side, a cell's width in spreads and at least, and the density that is levelled.
_TINT_CELLS, _TINT_CELL, _FINEST_TINT, _COMMON_TINT = 48, 0.12, 0.5, 0.003
_BLUR = np.exp(-np.square(np.subtract.outer(range(_TINT_CELLS), range(_TINT_CELLS))) / 1.3) / 2.02


class ColourBalance(Step, frozen=True, tag="colour_balance"):
    """A colour moves to `middle + matrix @ (colour - middle)`, which keeps volumes as they are."""

    setting: ClassVar[str] = "colour_balance"
    middle: np.ndarray  # (colours,)
    matrix: np.ndarray  # (colours, colours)

    def __post_init__(self) -> None:
        is_square = self.middle.ndim == 1 and self.matrix.shape == (len(self.middle),) * 2
        if not (is_square and np.isfinite(self.middle).all() and 0.5 < np.linalg.det(self.matrix) < 2):
            raise ValueError("The colour balance is out of range.")

    @classmethod
    def estimate(cls, sample: TrainingSample, settings: Settings) -> "ColourBalance | None":
        colours, weights, (distant, valid) = sample.colours, sample.weights, sample.distant
        is_automatic, is_raw = settings.colour_balance == "auto", sample.colour.space == "raw"
        # Two classes in a colour picture differ along the main axis, which whitening would shrink.
        is_wanted = (
            len(colours) <= _MOST_CHANNELS if is_raw else sample.colour.has_tints and sample.classes > 2
        )
        if len(colours) == 1 or (is_automatic and not is_wanted):
            return None
        noise = sample.noises.deviations
        gains = _channel_gains(sample, noise) if is_raw else np.ones(len(colours))
        steps = (distant - colours[:, np.newaxis]) * gains.astype(np.float32)[:, np.newaxis, np.newaxis]
        sizes, weights = squared_lengths(steps), weights * valid / max((weights * valid).sum(), 1e-30)
        if not (usual := float((sizes * weights).sum())):
            return None
        covariance = np.einsum("ikn,jkn->ij", steps * (weights / (1 + sizes / (_EDGE * usual))), steps)
        variances, axes = np.linalg.eigh(covariance + np.diag(np.square(2 * gains * noise)))
        strength = 1.0
        if is_automatic:
            # No whitening for colours on one line, nor where mainly lightness varies, as in a photograph.
            # A stain changes lightness and tint together.
            strength = ramp(float(max(variances[-2], 0) / variances[-1]) ** 0.5, 0.03, 0.1)
            strength *= 1 if is_raw else ramp(float(np.hypot(*axes[1:, -1])), *_TINTED)
        if not strength and np.ptp(gains) == 0:
            return None
        matrix = (axes * (variances + _RIDGE * variances.sum()) ** (-strength / 2)) @ axes.T * gains
        matrix /= np.exp(np.linalg.slogdet(matrix)[1] / len(matrix))
        return cls(weighted_mean(colours, sample.weights).astype(float), matrix)

    def apply(self, block: FeatureBlock, measured: Any) -> None:
        offsets = block.colours - self.middle.astype(np.float32)[:, np.newaxis]
        mix(offsets, np.ascontiguousarray(self.matrix - np.eye(len(offsets)), np.float32), block.colours)

    def undone(self, colours: np.ndarray) -> np.ndarray:
        return np.asarray(
            self.middle + np.einsum("ij,nj->ni", np.linalg.inv(self.matrix), colours - self.middle)
        )

    def describe(self, measured: Any) -> str:
        gains = np.linalg.svd(self.matrix, compute_uv=False)
        return (
            "Channels were balanced by scaling and whitening: differences in the directions in which nearby "
            f"pixels vary most counted {gains[-1]:.2g} times, "
            f"and those in which they vary least {gains[0]:.2g} times."
        )


def _channel_gains(sample: TrainingSample, noise: np.ndarray) -> np.ndarray:
    """Factors that give every channel's signal the same spread, and fade out one that is only noise."""
    spreads = np.array([spread(row[np.newaxis], sample.weights) for row in sample.colours])
    gains = spreads / np.maximum(np.square(spreads) + 4 * np.square(noise), 1e-30)
    return np.asarray(np.maximum(gains, gains.max() / _MOST_GAIN) / gains.max() if gains.max() else gains + 1)


def tint_rarity(tints: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n,): inverse-density weights for (2, n) tints, capped for the rarest.

    They keep a wide background from taking a second cluster while a small stained part has none.
    """
    cell = np.float32(max(_TINT_CELL * spread(tints, weights), _FINEST_TINT))
    places = (tints - weighted_mean(tints, weights)[:, np.newaxis]) / cell + _TINT_CELLS / 2
    down, across = places.clip(0, _TINT_CELLS - 1).astype(np.intp)
    shares = np.bincount(down * _TINT_CELLS + across, weights, _TINT_CELLS**2).reshape(_TINT_CELLS, -1)
    return (1 / (_BLUR @ shares @ _BLUR + _COMMON_TINT)).astype(np.float32)[down, across]
