"""A TIFF's photometric interpretation, from its tags: colour, bands, alpha, a palette, no data."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF

from fcm_seg.files.reading.colour import full_scale
from fcm_seg.files.reading.faults import Refusal
from fcm_seg.files.reading.format_1 import is_for_format_1
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.tiff_facts import is_georeferenced

_PHOTOMETRIC, _MAX_SAMPLE_VALUE, _INK_SET, _PHOTOSHOP, _GDAL_NO_DATA = 262, 281, 332, 34377, 42113
_SPACES = {
    PHOTOMETRIC.RGB: ("rgb", 3),
    PHOTOMETRIC.YCBCR: ("ycbcr", 3),
    PHOTOMETRIC.CIELAB: ("lab", 3),
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
}
_GREYS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK)


def check_supported(page: Any) -> None:
    if page.dtype is None:
        raise Refusal(f"holds samples of a kind that cannot be read ({page.bitspersample} bits)")
    if page.compression != 1 and page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise Refusal(f"is compressed in a way that cannot be read ({name})")
    if page.photometric not in (*_GREYS, *_SPACES):
        name = getattr(page.photometric, "name", page.photometric)
        raise Refusal(f"is in a colour space that cannot be read ({name})")
    if page.is_subsampled and page.compression not in TIFF.IMAGE_COMPRESSIONS:
        raise Refusal("holds subsampled YCbCr without JPEG compression, which cannot be read")


def no_data_of(page: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(str(page.tags.valueof(_GDAL_NO_DATA)).replace(",", "."))
    return None


def palette_of(page: Any, is_measured: bool) -> np.ndarray | None:
    """(n, 1) or (n, 3) colours; None where the stored values are themselves the picture."""
    is_indexed = page.samplesperpixel == 1 or (page.samplesperpixel == 2 and any(page.extrasamples))
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or not is_indexed:
        return None
    colours = page.colormap.T.astype(np.uint16)
    steps = np.diff(colours.astype(int), axis=0)
    is_grey = not np.ptp(colours, axis=1).any()
    is_ramp = is_grey and (steps >= 0).all() and np.ptp(steps) <= 257 and steps.any()  # electron microscopes
    is_tint = is_measured and not is_grey and np.abs(steps).max() < 65536 / 6
    is_only_shown = is_grey and page.parent.is_imagej and not is_for_format_1.get()
    if is_ramp or is_tint or is_only_shown:
        return None
    narrow = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    keeps_levels = len(np.unique(narrow, axis=0)) == len(np.unique(colours, axis=0))
    palette: np.ndarray = (narrow if keeps_levels else colours)[:, : 1 if is_grey else 3]
    return palette


def photometric_of(
    page: Any, samples: int, is_channels: bool, stated_bits: int, peek: Callable[[int], np.ndarray]
) -> tuple[Photometric, tuple[str, ...]]:
    """The photometric interpretation of a plane's samples, and notices.

    `is_channels` says that they are stains or bands. `peek` gives some values of one sample.
    """
    space, colours = _SPACES.get(page.photometric, ("grey", 1))
    if space == "ycbcr" and page.compression in TIFF.IMAGE_COMPRESSIONS and page.planarconfig == 1:
        space = "rgb"  # the decoder has converted it
    extras = list(page.extrasamples) if samples == page.samplesperpixel else []
    if (space, samples, extras) == ("rgb", 4, []):  # OpenCV does not declare its alpha
        extras = [EXTRASAMPLE.UNASSALPHA]
    kinds = dict(enumerate(extras, start=samples - len(extras)))
    alpha = next((index for index, kind in kinds.items() if kind and index and not is_channels), None)
    # tifffile tags any fourth channel as alpha. With more than 8 bits, believe it only if it looks opaque.
    if alpha and page.is_shaped and page.dtype.itemsize > 1 and kinds[alpha] == EXTRASAMPLE.UNASSALPHA:
        opacity = peek(alpha).max() / (_white(page, stated_bits) or full_scale(page.dtype))
        alpha = None if 0 < opacity < 0.5 or opacity > 1 else alpha
    kept = [index for index in range(samples) if index != alpha]

    notices: tuple[str, ...] = ()
    is_map = is_georeferenced(page)
    is_padded = (space, len(kept)) == ("rgb", 4) and not (is_map or is_channels) and not np.ptp(peek(kept[3]))
    if is_padded:
        kept = kept[:3]
    elif len(kept) > colours and _PHOTOSHOP in page.tags and not (is_map or is_channels):
        notices = ("Photoshop's saved selections and spot channels were left out.",)
        kept = kept[:colours]
    is_reflectance = is_map and page.dtype.itemsize > 1
    is_odd_ink = space == "cmyk" and page.tags.valueof(_INK_SET, 1) != 1
    if len(kept) != colours or (colours > 1 and (is_channels or is_reflectance or is_odd_ink)):
        space = "bands"
    # Without the tag tifffile reports min-is-white, which is true only of faxes.
    is_declared = _PHOTOMETRIC in page.tags or page.bitspersample == 1
    photometric = Photometric(
        space,
        profile=page.iccprofile,
        kept=tuple(kept),
        alpha=alpha,
        premultiplied=alpha is not None and kinds[alpha] == EXTRASAMPLE.ASSOCALPHA,
        inverted=page.photometric == PHOTOMETRIC.MINISWHITE and is_declared,
        white=_white(page, stated_bits),
        no_data=no_data_of(page),
    )
    return photometric, notices


def _white(page: Any, stated_bits: int) -> int | None:
    if page.dtype.kind not in "bu" or not isinstance(page.bitspersample, int):
        return None
    width = 8 * page.dtype.itemsize
    # MaxSampleValue is as often the brightest pixel, or a default of 255, as the camera's range.
    largest = int(np.max(page.tags.valueof(_MAX_SAMPLE_VALUE, 0)))
    tagged_bits = largest.bit_length() if largest > 255 and not largest & (largest + 1) else 0
    bits = next((bits for bits in (page.bitspersample, stated_bits, tagged_bits) if 0 < bits < width), None)
    return 2**bits - 1 if bits else None
