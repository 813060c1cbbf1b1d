"""Stored values of any depth as float32, from 0 at black to 100 at white."""

from functools import lru_cache

import numpy as np

from fcm_seg.imaging.colour_kernels import look_up, remove_gamma

_CAMERA_WHITES = tuple(2.0**bits - 1 for bits in (8, 10, 12, 14, 16))
_FURTHEST = 1e9  # fill values such as 1e36 must stay outliers, whose squares are finite


def stated_white(dtype: np.dtype, tagged: float | None) -> float | None:
    """The white level where it needs no guessing."""
    return tagged or {"uint8": 255.0, "bool": 1.0}.get(dtype.name)


def inferred_white(sample: np.ndarray) -> float:
    """The white level that a sample of values suggests. A few hot pixels do not raise it."""
    magnitudes = np.abs(sample.ravel()[:: max(1, sample.size // 16381)], dtype=np.float64)
    top = float(np.quantile(magnitudes, 0.999, method="higher")) or float(magnitudes.max()) or 1.0
    is_float = sample.dtype.kind == "f"
    if is_float and 1 / 64 <= top <= 2:
        return 1.0
    if (is_float and top < 32) or top > _CAMERA_WHITES[-1]:
        return top
    return next(white for white in _CAMERA_WHITES if top <= white)


def inferred_black(sample: np.ndarray) -> float:
    """0, unless the values ride on an offset so large that float32 would lose their differences."""
    if sample.dtype.itemsize <= 2:
        return 0.0
    low, high = float(sample.min()), float(sample.max())
    return low if 0 < high - low < 1e-3 * abs(low) else 0.0


def scale_channel(channel: np.ndarray, black: float, white: float, linear: bool, out: np.ndarray) -> None:
    """Fill the contiguous (h, w) `out` from one channel. `linear` also removes sRGB's gamma."""
    if channel.dtype.itemsize <= 2:
        codes = channel.view(f"u{channel.dtype.itemsize}")
        codes.flags.writeable = False  # one compiled signature for read-only and writable images
        look_up(codes, _table(channel.dtype, black, white, linear), out)
    else:
        _scale(channel, black, white, linear, out)


def _scale(values: np.ndarray, black: float, white: float, linear: bool, out: np.ndarray) -> None:
    with np.errstate(over="ignore", invalid="ignore"):  # no-data values, which the caller blanks
        np.multiply(
            values - np.float64(black) if black else values, 100 / (white - black), out, casting="unsafe"
        )
    np.clip(out, -_FURTHEST, _FURTHEST, out=out)
    if linear:
        remove_gamma(out.reshape(-1))


@lru_cache(maxsize=16)
def _table(dtype: np.dtype, black: float, white: float, linear: bool) -> np.ndarray:
    values = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    table = np.empty(values.size, np.float32)
    _scale(values.astype(np.float32), black, white, linear, table)
    return table
