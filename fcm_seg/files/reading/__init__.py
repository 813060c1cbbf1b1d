"""Reading image files."""

import os
from pathlib import Path

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def read_image(path: str | os.PathLike[str], plane: int = 0) -> Image:
    """Open an image file."""
    import imagecodecs

    path = Path(path)
    try:
        data = path.read_bytes()
        pixels = (imagecodecs.png_decode if data.startswith(b"\x89PNG") else imagecodecs.jpeg8_decode)(data)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read.") from error
    pixels = np.atleast_3d(pixels)
    valid = None
    if pixels.shape[-1] in (2, 4):
        pixels, valid = np.ascontiguousarray(pixels[..., :-1]), pixels[None, ..., -1] > 0
    return Image(ArraySource(pixels[None], valid, is_srgb=pixels.shape[-1] == 3, path=path), plane)
