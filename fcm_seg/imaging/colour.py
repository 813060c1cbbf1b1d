"""Per-pixel colour arithmetic on planar float32, where 100 is white."""

from typing import Any

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.vector_maths import cube_root

f32 = np.float32
LUMA = (0.299, 0.587, 0.114)
_FURTHEST = 1e9  # fill values such as 1e36 must stay outliers, whose squares are finite
_AT_ONCE = 1024  # pixels, so that all their channels stay in the fastest cache


def channel_names(info: ImageInfo) -> tuple[str, ...]:
    if info.channel_names:
        return info.channel_names
    if info.channels == 1:
        return ("grey",)
    return (
        ("red", "green", "blue")
        if info.is_srgb
        else tuple(f"channel {index}" for index in range(info.channels))
    )


@inlined
def _level(value: Any, black: Any, gain: Any) -> f32:
    level = f32((value - black) * gain)
    level = level if level < f32(_FURTHEST) else f32(_FURTHEST)
    return level if level > f32(-_FURTHEST) else f32(-_FURTHEST)


@kernel
def to_planes(values: np.ndarray, channels: np.ndarray, black: Any, gain: Any, out: np.ndarray) -> None:
    """out[i] = (channel `channels[i]` - black) * gain, from flat, interleaved values."""
    count = out.shape[1]
    stride = values.size // max(count, 1)
    # Strides that are known when compiling vectorise.
    if stride == 1:
        grey = out[0]
        for index in range(count):
            grey[index] = _level(values[index], black, gain)
    elif stride == channels.size == 3 and channels[0] == 0 and channels[1] == 1:
        red, green, blue = out[0], out[1], out[2]
        for index in range(count):
            red[index] = _level(values[3 * index], black, gain)
            green[index] = _level(values[3 * index + 1], black, gain)
            blue[index] = _level(values[3 * index + 2], black, gain)
    else:
        for start in range(0, count, _AT_ONCE):
            for row in range(channels.size):
                source, target = values[start * stride + channels[row] :], out[row, start : start + _AT_ONCE]
                for index in range(target.size):
                    target[index] = source[np.uint64(index * stride)] - black
                for index in range(target.size):
                    target[index] = _level(target[index], f32(0), gain)


@inlined
def _without_gamma(value: f32) -> f32:
    """An sRGB value as linear light from 0 to 1, within a relative 4e-5 up to 140% of white."""
    x = value * f32(0.01 / 1.055) + f32(0.055 / 1.055)
    # x ** 2.4 is x * x * root ** 0.8, and that power is all but a polynomial.
    root = np.sqrt(x if x < f32(1.44) else f32(1.44))
    high = f32(0.5834361) + root * (f32(-0.29318304) + root * f32(0.062663747))
    power = f32(0.038782929) + root * (f32(1.3077536) + root * (f32(-0.6994414) + root * high))
    return x * x * power if value > f32(4.045) else value * f32(0.01 / 12.92)


@inlined
def _lab_curve(ratio: f32) -> f32:
    return cube_root(ratio) if ratio > f32(216 / 24389) else ratio * f32(841 / 108) + f32(4 / 29)


@kernel
def srgb_to_lab(planes: np.ndarray) -> None:
    """Rows of R, G, B to CIELAB (D65) L, a, b, in place."""
    # Short loops over a cached block overlap better in the processor than one long chain.
    for start in range(0, planes.shape[1], _AT_ONCE):
        stop = start + _AT_ONCE
        first, second, third = planes[0, start:stop], planes[1, start:stop], planes[2, start:stop]
        for plane in range(3):
            values = planes[plane, start:stop]
            for index in range(values.size):
                values[index] = _without_gamma(values[index])
        for index in range(first.size):
            # Written as departures from green, so that greys have a and b of exactly 0.
            green = second[index]
            red, blue = first[index] - green, third[index] - green
            first[index] = green + f32(0.433953) * red + f32(0.189828) * blue
            second[index] = green + f32(0.212671) * red + f32(0.072169) * blue
            third[index] = green + f32(0.017758) * red + f32(0.872766) * blue
        for plane in range(3):
            values = planes[plane, start:stop]
            for index in range(values.size):
                values[index] = _lab_curve(values[index])
        for index in range(first.size):
            x, y, z = first[index], second[index], third[index]
            first[index] = f32(116) * y - f32(16)
            second[index] = f32(500) * (x - y)
            third[index] = f32(200) * (y - z)


@kernel
def rgb_to_hsv_cylinder(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    """Flat R, G, B to V, S cos H, S sin H, in place: hue is an angle, so that reds stay together."""
    for index in range(first.size):
        red, green, blue = first[index], second[index], third[index]
        value = max(red, green, blue)
        per_value = f32(100) / max(value, f32(5))  # the hue of near-black is noise
        first[index] = value
        second[index] = (red - f32(0.5) * (green + blue)) * per_value
        third[index] = f32(0.8660254) * (green - blue) * per_value
