"""Grey pictures whose palette reserves a few colours for annotations, as Zeiss's does."""

from typing import Any

import numpy as np

from fcm_seg.files.reading.arrange import look_up
from fcm_seg.files.reading.format_1 import is_for_format_1
from fcm_seg.imaging.source import Block

_MOST_RESERVED = 40  # of 256
_MOST_ANNOTATED = 0.1  # of the pixels
_FEWEST_SHADES = 16


def reserves_colours(palette: np.ndarray) -> bool:
    """Whether (n, 3) colours are the ramp from black to white, but for a few."""
    if palette.shape != (256, 3) or palette.dtype != np.uint8 or is_for_format_1.get():
        return False
    is_odd = (np.abs(palette - np.arange(256)[:, np.newaxis]) > 1).any(axis=1)
    return bool(np.ptp(palette, axis=1).any() and is_odd.sum() <= _MOST_RESERVED)


def is_annotated_grey(indices: np.ndarray, palette: np.ndarray) -> bool:
    """Whether pixels under such a palette are a picture. Masks have one too, and use only its colours."""
    counts = np.bincount(indices[:: 1 + indices.size // 2**17].ravel(), minlength=256)
    shades = counts[np.ptp(palette, axis=1) == 0]
    is_mostly_grey = shades.sum() >= (1 - _MOST_ANNOTATED) * counts.sum()
    return bool(is_mostly_grey and np.count_nonzero(shades) >= _FEWEST_SHADES)


def as_grey(indices: np.ndarray, palette: np.ndarray, valid: np.ndarray | None = None) -> Block:
    """One channel, with no data under the annotations."""
    is_grey = np.ptp(palette, axis=1) == 0
    shades = np.where(is_grey, palette[:, 0], np.arange(256, dtype=np.uint8))
    # Colours for black and white alone warn of clipping, and those pixels count.
    if not is_grey[1:-1].all():
        is_data = look_up(indices, is_grey[:, np.newaxis])[..., 0]
        valid = is_data if valid is None else valid & is_data
    return Block(look_up(indices, shades[:, np.newaxis]), valid)


def grey_of(picture: Any) -> Block | None:
    """A PNG, BMP or GIF of which Pillow has read the header; None unless it is such a grey picture."""
    if picture.mode != "P" or picture.has_transparency_data or picture.palette is None:
        return None
    mode, colours = picture.palette.getdata()
    palette = np.frombuffer(bytes(colours), np.uint8)
    if len(palette) != 256 * len(mode):
        return None
    palette = palette.reshape(256, -1)[:, [mode.index(name) for name in "RGB"]]
    if reserves_colours(palette) and is_annotated_grey(indices := np.asarray(picture), palette):
        return as_grey(indices, palette)
    return None
