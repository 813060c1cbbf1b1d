"""The length and the place of a scale bar."""

import math
from collections.abc import Iterable

from fcm_seg.imaging.source import NotSample, PixelSize
from fcm_seg.measuring.units import METRIC_UNITS


def scale_bar(pixel_size: PixelSize, longest_pixels: float) -> tuple[float, str]:
    """The width in image pixels, and the text, of the longest round length that fits."""
    longest, unit = longest_pixels * pixel_size.width, pixel_size.unit
    power = math.floor(math.log10(longest))
    length = 10**power * max(digit for digit in (1, 2, 5) if digit == 1 or digit * 10**power <= longest)
    shift = 0
    if unit in METRIC_UNITS:
        place = METRIC_UNITS.index(unit)
        shift = min(max(power // 3, -place), len(METRIC_UNITS) - 1 - place)
        unit = METRIC_UNITS[place + shift]
    return length / pixel_size.width, f"{length / 1000**shift:g} {unit}"


def clear_bottom(
    found: Iterable[NotSample], left: float, right: float, bottom: float, height: float
) -> float:
    """The lowest row, from `bottom` up, on which a scale bar covers no data bar or label."""
    for box in sorted((each.box for each in found if each.kind != "padding"), key=lambda box: -box.bottom):
        if box.left < right and left < box.right and box.top < bottom and bottom - height < box.bottom:
            bottom = box.top if box.top >= height else bottom
    return bottom
