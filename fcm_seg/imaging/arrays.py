"""Arrays as images."""

from typing import Any

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource, finite_pixels
from fcm_seg.threads import run_parallel

MAX_ARRAY_CHANNELS = 1024
_COPIED_AT_ONCE = 2**22


def as_image(data: Any) -> Image:
    """An `Image` as it is, or an (H, W) or (H, W, C) array wrapped as one.

    Three channels are taken for sRGB, and a fourth for alpha where it is nearly all opaque or clear.
    Results are computed on demand, so an array is copied: changing it later cannot change them.
    A Dask or Zarr array is read block by block instead, and its results are Dask arrays.
    """
    if isinstance(data, Image):
        return data
    if type(data).__module__.startswith(("dask.", "zarr.")):
        from fcm_seg.imaging.lazy_arrays import DaskSource

        return Image(DaskSource(data))
    if getattr(data, "mode", None) in ("P", "CMYK", "YCbCr", "LA"):  # Pillow's values here are not colours
        data = data.convert("RGBA")
    pixels = np.asarray(data)
    check_layout(pixels.shape, pixels.dtype)
    pixels = np.atleast_3d(pixels)
    valid = finite_pixels(pixels)
    masks: list[Any] = (
        [~np.atleast_3d(np.ma.getmaskarray(data)).any(axis=2)] if np.ma.isMaskedArray(data) else []
    )
    if pixels.shape[2] == 4 and is_alpha(pixels[..., 3]):
        masks.append(pixels[..., 3] > 0)
        pixels = pixels[..., :3]
    for mask in masks:
        if not mask.all():
            valid = mask if valid is None else valid & mask
    planes = _copied(pixels)[np.newaxis]
    return Image(
        ArraySource(planes, None if valid is None else valid[np.newaxis], is_srgb=pixels.shape[2] == 3)
    )


def check_layout(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "buif":
        raise InputError(
            f"An image must be an array of real numbers, not of {dtype}; read_image opens files."
        )
    if len(shape) not in (2, 3) or 0 in shape or (len(shape) == 3 and shape[2] > MAX_ARRAY_CHANNELS):
        raise InputError(
            f"An image must have the shape (height, width) or (height, width, channels), not {shape}."
        )


def is_alpha(channel: np.ndarray) -> bool:
    opaque = np.iinfo(channel.dtype).max if channel.dtype.kind in "ui" else 1
    return bool(2 * np.count_nonzero(channel == opaque) > np.count_nonzero(channel))


def _copied(pixels: np.ndarray) -> np.ndarray:
    copy = np.empty(pixels.shape, pixels.dtype.newbyteorder("="))
    rows = max(1, _COPIED_AT_ONCE // copy[0].nbytes)
    run_parallel(
        lambda top: np.copyto(copy[top : top + rows], pixels[top : top + rows]), range(0, len(copy), rows)
    )
    return copy
