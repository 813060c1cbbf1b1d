"""Arrays as images."""

from typing import Any

import numpy as np

from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource, check_layout, is_alpha, valid_pixels
from fcm_seg.threads import run_parallel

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
    has_alpha = pixels.shape[2] == 4 and is_alpha(pixels[..., 3])
    valid = valid_pixels(np.atleast_3d(data) if np.ma.isMaskedArray(data) else pixels, has_alpha)
    if has_alpha:
        pixels = pixels[..., :3]
    planes = _copied(pixels)[np.newaxis]
    return Image(
        ArraySource(planes, None if valid is None else valid[np.newaxis], is_srgb=pixels.shape[2] == 3)
    )


def _copied(pixels: np.ndarray) -> np.ndarray:
    copy = np.empty(pixels.shape, pixels.dtype.newbyteorder("="))
    rows = max(1, _COPIED_AT_ONCE // copy[0].nbytes)
    run_parallel(
        lambda top: np.copyto(copy[top : top + rows], pixels[top : top + rows]), range(0, len(copy), rows)
    )
    return copy
