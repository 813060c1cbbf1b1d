"""The values that ImageJ measures in its own TIFFs: through their calibration, whatever they are shown in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from tifffile import PHOTOMETRIC

from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_SIGNED = [-32768, 1]
_NONE, _OPTICAL_DENSITY = 20, 21
_UNKNOWN = "Its values are the stored ones, since their ImageJ calibration is of a kind that is not known."


def _polynomial(x: np.ndarray, *coefficients: float) -> Any:
    return polyval(x, coefficients)


# By ImageJ's code for each, which is `cf` in the description.
_FUNCTIONS: dict[int, Callable[..., Any]] = {
    **dict.fromkeys(range(4), _polynomial),
    4: lambda x, a, b: a * np.exp(b * x),
    5: lambda x, a, b: a * x**b,
    6: lambda x, a, b: np.where(x > 0, a * np.log(b * x), -1000 * a),
    7: lambda x, a, b, c, d: d + (a - d) / (1 + (x / c) ** b),
    8: lambda x, a, b, c, d: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),
    9: lambda x, a, b, c: a + b * np.log(x - c),
    10: lambda x, a, b, c, d: np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0),
    11: lambda x, a, b, c: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d: a + (b - a) * np.exp(-np.square((x - c) / d) / 2),
    13: lambda x, a, b, c: a * (1 - np.exp(-b * x)) + c,
    _OPTICAL_DENSITY: lambda x: np.log10(255 / np.maximum(x, 0.5)),
}


def has_inverting_table(page: Any) -> bool:
    """Whether a page of ImageJ's shows larger values darker."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return bool(page.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags)
    shades = page.colormap.astype(int)
    return bool(not np.ptp(shades, axis=0).any() and (np.diff(shades) <= 0).all() and np.ptp(shades))


def as_measured(stored: Stored, metadata: dict[str, Any], page: Any) -> Stored:
    """`stored` gives the numbers as they are in the file."""
    if has_inverting_table(page):
        photometric = replace(stored.photometric, inverted=False)
        stored = replace(stored, photometric=photometric, facts=stored.facts | {"is_shown_inverted": True})
    code = metadata.get("cf", _NONE)
    if code == _NONE or page.dtype.char not in "BH" or page.samplesperpixel > 1:
        return stored
    try:
        table = _table(code, metadata, page.dtype)
    except (LookupError, TypeError, ValueError):
        return replace(stored, notices=(*stored.notices, _UNKNOWN))

    def decode(plane: int, window: Window) -> Block:
        samples, valid = stored.decode(plane, window)
        if table.dtype == np.int16:  # several times quicker than the table
            return Block((samples ^ np.uint16(0x8000)).view(np.int16), valid)
        return Block(table.take(samples), valid)

    ranges = tuple(
        ends and tuple(sorted(table.take(np.array(ends, int), mode="clip").tolist()))
        for ends in stored.facts.get("channel_ranges", ())
    )
    return replace(
        stored,
        decode=decode,
        photometric=replace(stored.photometric, white=None),
        facts=stored.facts | {"channel_ranges": ranges},
        levels=(),
    )


def _table(code: int, metadata: dict[str, Any], dtype: np.dtype) -> np.ndarray:
    """The calibrated value of each stored one. Where there is none it is NaN, and so no data."""
    coefficients = [np.float64(metadata[name]) for index in range(9) if (name := f"c{index}") in metadata]
    stored = np.arange(256**dtype.itemsize, dtype=float)
    with np.errstate(all="ignore"):
        values: np.ndarray = _FUNCTIONS[code](stored, *coefficients)
        if metadata.get("zeroclip"):
            return np.maximum(values, 0).astype(np.float32)
        is_signed = (code, coefficients, dtype.itemsize) == (0, _SIGNED, 2)
        return values.astype(np.int16 if is_signed else np.float32)
