"""Stored values of any depth as float32, from 0 at black to 100 at white."""

from collections.abc import Sequence

import numpy as np

from fcm_seg.compiled import read_only
from fcm_seg.imaging.colour import to_planes
from fcm_seg.imaging.source import Block

_CAMERA_WHITES = tuple(2.0**bits - 1 for bits in (8, 10, 12, 14, 16))
_COMPILED_AS = {"?": np.uint8, "b": np.int16, "e": np.float32, "g": np.float64}  # rare types, by their code


def stated_white(dtype: np.dtype, tagged: float | None) -> float | None:
    """The white level that the file's tag or the type fixes; None if it must be inferred."""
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


def eight_bit_white(sample: np.ndarray) -> float | None:
    """The white level of an 8-bit picture that is stored at another depth; None for any other values."""
    values = sample.ravel()[:: max(1, sample.size // 1021)].astype(float)
    for white in (1.0, 255.0, 65535.0, 65280.0)[sample.dtype.kind != "f" :]:
        levels = values * (255 / white)
        if np.abs(levels - levels.round().clip(0, 255)).max(initial=0) < 1e-3 and len(values):
            return white
    return None


def inferred_black(sample: np.ndarray) -> float:
    """0, unless the values ride on an offset so large that float32 would lose their differences."""
    if sample.dtype.itemsize <= 2:
        return 0.0
    low, high = float(sample.min()), float(sample.max())
    return low if 0 < high - low < 1e-3 * abs(low) else 0.0


def scaled_planes(
    block: Block, channels: Sequence[int], black: float, white: float, spare: int = 0
) -> np.ndarray:
    """(channels + spare, h, w) float32, 0 at invalid pixels. The caller fills the spare planes."""
    pixels, valid = block
    values = read_only(pixels, _COMPILED_AS.get(pixels.dtype.char)).reshape(-1)
    number = np.float32 if values.itemsize <= 2 or (values.dtype == np.float32 and not black) else np.float64
    planes = np.empty((len(channels) + spare, *pixels.shape[:2]), np.float32)
    flat = planes.reshape(len(planes), -1)
    to_planes(values, np.array(channels), number(black), number(100 / (white - black)), flat)
    if valid is not None:
        np.copyto(planes[: len(channels)], 0, where=~valid)
    return planes
