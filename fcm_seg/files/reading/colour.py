"""Conversion to sRGB, from ICC profiles, video colour codes, CMYK, Lab and YCbCr.

A converter maps C-contiguous (h, w, samples) pixels that span their type's full range to pixels of the
same type: three channels, or one for grey. A pixel's answer does not depend on its neighbours.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import imagecodecs
import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.threads import run_parallel

Converter = Callable[[np.ndarray], np.ndarray]

_PROFILE_SPACES = {"grey": b"GRAY", "rgb": b"RGB ", "cmyk": b"CMYK"}
_UNSPECIFIED, _BT709 = 2, 1
_LINEAR, _PQ, _HLG = 8, 16, 18


class BadProfile(Exception):
    """An ICC profile that cannot be used."""


def converter(space: str, profile: bytes | None, dtype: np.dtype) -> Converter | None:
    """What takes this colour space to sRGB, or None where nothing would change."""
    if space == "lab":
        return _from_lab
    if space == "ycbcr":
        from_rgb = converter("rgb", profile, dtype)
        return _from_ycbcr if from_rgb is None else lambda pixels: from_rgb(_from_ycbcr(pixels))
    # A profile for another space is left over from an earlier version of the picture.
    if profile and profile[16:20] == _PROFILE_SPACES.get(space) and dtype.char in "BHefd":
        try:
            return _profile_converter(space, profile, dtype)
        except imagecodecs.CmsError as error:
            raise BadProfile from error
    return _from_plain_cmyk if space == "cmyk" else None


@lru_cache(maxsize=1)
def tabulated(convert: Converter) -> Converter:
    """The converter of 8-bit RGB as a look-up table of all colours, which pays off for a slide."""
    table = np.empty((256, 256 * 256, 3), np.uint8)
    every = np.indices((256, 256), np.uint8).reshape(2, -1)

    def fill(reds: range) -> None:
        part = table[reds.start : reds.stop]
        part[..., 0], (part[..., 1], part[..., 2]) = np.array(reds)[:, np.newaxis], every
        part[:] = convert(part)

    def look_up(pixels: np.ndarray) -> np.ndarray:
        converted = np.empty(pixels.shape, np.uint8)
        _look_up(read_only(pixels).reshape(-1), table.reshape(-1), converted.reshape(-1))
        return converted

    run_parallel(fill, [range(red, red + 32) for red in range(0, 256, 32)])
    return look_up


@kernel
def _look_up(pixels: np.ndarray, table: np.ndarray, converted: np.ndarray) -> None:
    for at in range(0, len(pixels), 3):
        entry = 3 * (np.int64(pixels[at]) << 16 | np.int64(pixels[at + 1]) << 8 | np.int64(pixels[at + 2]))
        for channel in range(3):
            converted[at + channel] = table[entry + channel]


def full_scale(dtype: np.dtype) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def _transform(pixels: np.ndarray, space: str, profile: bytes, exact: bool = False) -> np.ndarray:
    is_float = pixels.dtype.kind == "f"
    samples = pixels.astype(np.float32, copy=False) if is_float else pixels
    if is_float and space == "cmyk":
        samples = samples * 100  # Little CMS counts ink in per cent
    converted: np.ndarray = imagecodecs.cms_transform(
        samples[..., 0] if space == "grey" else samples,
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace="gray" if space == "grey" else space,
        outcolorspace="rgb",
        planar=False,
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if exact else 0,
    )
    converted = converted[..., 1:2] if space == "grey" else converted
    return converted.clip(0, None).astype(pixels.dtype, copy=False) if is_float else converted


@lru_cache(maxsize=16)
def _profile_converter(space: str, profile: bytes, dtype: np.dtype) -> Converter | None:
    """Probe the profile on a grid of colours to see how little work it needs."""
    channels = {"grey": 1, "rgb": 3, "cmyk": 4}[space]
    levels = np.array([0, 6, 20, 60, 110, 160, 210, 255], np.uint16) * 257
    probe = np.stack(np.meshgrid(*[levels] * channels), axis=-1).reshape(1, -1, channels)
    truth = _transform(probe, space, profile, exact=True).astype(int)
    if space == "cmyk":
        return lambda pixels: _transform(pixels, space, profile)
    if np.abs(truth - probe).max() <= 1.5 * 257:
        return None
    if space == "grey":
        if dtype.kind == "f":
            return lambda pixels: _transform(pixels, space, profile)
        ramp = np.arange(full_scale(dtype) + 1).astype(dtype).reshape(1, -1, 1)
        return _transform(ramp, space, profile, exact=True).ravel().take

    greys = np.linspace(0, full_scale(dtype), 256).repeat(3).astype(dtype).reshape(1, -1, 3)
    tint = np.ptp(_transform(greys, space, profile), axis=-1).max() / full_scale(dtype)

    def convert(pixels: np.ndarray) -> np.ndarray:
        converted = _transform(pixels, space, profile)
        if 0 < tint < 0.01:  # mere rounding, but grey stored as RGB has to stay grey
            is_grey = (pixels[..., 0] == pixels[..., 1]) & (pixels[..., 1] == pixels[..., 2])
            for channel in (0, 2):
                np.copyto(converted[..., channel], converted[..., 1].copy(), where=is_grey)
        return converted

    return convert


def _rounded(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (values if dtype.kind == "f" else values.clip(0, full_scale(dtype)) + 0.5).astype(dtype)


def _from_plain_cmyk(inks: np.ndarray) -> np.ndarray:
    full = np.float32(full_scale(inks.dtype))
    light = 1 - inks[..., 3] / full
    return np.stack([_rounded((full - inks[..., ink]) * light, inks.dtype) for ink in range(3)], axis=-1)


def _from_ycbcr(pixels: np.ndarray) -> np.ndarray:
    middle = np.float32((full_scale(pixels.dtype) + 1) / 2)
    luma, blue, red = pixels[..., 0], pixels[..., 1] - middle, pixels[..., 2] - middle
    colours = (luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red, luma + 1.772 * blue)
    return np.stack([_rounded(colour, pixels.dtype) for colour in colours], axis=-1)


def _from_lab(pixels: np.ndarray) -> np.ndarray:
    """From TIFF's CIELAB, whose a and b are signed, by way of the ICC's encoding, in which they are not."""
    encoded = pixels.copy()
    if pixels.dtype.kind == "u":
        encoded[..., 1:] ^= (full_scale(pixels.dtype) + 1) // 2
    if pixels.dtype == np.uint16:
        encoded[..., 1:] = np.minimum(encoded[..., 1:], 0xFF00) * (257 / 256)
    return _transform(encoded, "lab", imagecodecs.cms_profile("lab4"))


def video_profile(codes: Mapping[str, Any] | None) -> bytes | None:
    """An ICC profile for the colour codes (ITU-T H.273) of a HEIC or AVIF file; None if they mean sRGB."""
    if not codes:
        return None
    transfer = codes["transfer_characteristics"]
    is_narrow = codes["color_primaries"] in (_BT709, _UNSPECIFIED) or not codes["color_primary_white_y"]
    if is_narrow and transfer not in (_LINEAR, _PQ, _HLG):
        return None
    corners = [
        (codes[f"color_primary_{name}_x"], codes[f"color_primary_{name}_y"])
        for name in ("red", "green", "blue", "white")
    ]
    if is_narrow:
        corners = [(0.64, 0.33), (0.3, 0.6), (0.15, 0.06), (0.3127, 0.329)]
    return bytes(
        imagecodecs.cms_profile(
            "rgb",
            primaries=[value for corner in corners[:3] for value in (*corner, 1.0)],
            whitepoint=(*corners[3], 1.0),
            transferfunction=_light(np.linspace(0, 1, 4096), transfer).astype(np.float32),
        )
    )


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Linear light from 0 to 1. High dynamic range is rolled off above the mid-tones, never clipped."""
    if transfer == _LINEAR:
        return signal
    if transfer == _PQ:  # BT.2100, with diffuse white at 203 cd/m²
        root = signal ** (1 / 78.84375)
        light = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.277395 * 10000 / 203
    elif transfer == _HLG:  # BT.2100, with diffuse white at a signal of 75%
        highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = (np.where(signal <= 0.5, signal**2 / 3, highlights) / 0.26496) ** 1.2
    else:
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return np.where(light <= 0.5, light, 1 - 0.25 / np.maximum(light, 0.5))
