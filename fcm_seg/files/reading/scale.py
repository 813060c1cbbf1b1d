"""Real sizes of pixels, with the many spellings of their units."""

from math import isfinite
from typing import Any, NamedTuple

from fcm_seg.imaging.source import PixelSize, Resolution
from fcm_seg.imaging.units import METRES, symbol_of

RESOLUTION_UNITS = {2: "in", 3: "cm"}  # by their codes in TIFF and EXIF


class Length(NamedTuple):
    value: float
    unit: str

    def to(self, unit: str) -> "Length":
        if unit == self.unit:
            return self
        return Length(float(f"{self.value * METRES[self.unit] / METRES[unit]:.12g}"), unit)


def length(value: Any, unit: Any) -> Length | None:
    """None unless the value is a positive number and the unit is one of length, which "pixel" is not."""
    symbol = symbol_of(unit)
    number = _positive(value)
    return Length(number, symbol) if symbol and number else None


def resolution(down: Any, across: Any, unit: str | None) -> Resolution | None:
    """None unless both are positive numbers and there is a unit."""
    rows, columns = _positive(down), _positive(across)
    return Resolution(rows, columns, unit) if rows and columns and unit else None


def interval(value: Any, unit: Any) -> tuple[float, str] | None:
    """The time between frames; None unless it is a positive number with a word for its unit."""
    time = _positive(value)
    return (time, unit) if time and isinstance(unit, str) and unit.isalpha() else None


def _positive(value: Any) -> float | None:
    try:
        number = abs(float(value))
    except (TypeError, ValueError):
        return None
    return number if isfinite(number) and number > 0 else None


def readable(size: Length | None) -> Length | None:
    """A length below 0.1 mm in µm or nm, for formats that state every size in one unit."""
    if size is None or size.to("mm").value >= 0.1:
        return size
    return size.to("µm" if size.to("µm").value >= 0.1 else "nm")


def scale_facts(height: Length | None, width: Length | None, spacing: Length | None = None) -> dict[str, Any]:
    """`pixel_size` and `plane_spacing` for `ImageInfo`, all in the unit of the width."""
    if width is None:
        return {}
    return {
        "pixel_size": PixelSize((height or width).to(width.unit).value, width.value, width.unit),
        "plane_spacing": spacing.to(width.unit).value if spacing else None,
    }
