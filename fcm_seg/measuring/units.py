"""Measures as people read them: 38.17 µm², and not 38,168,898.1 nm²."""

import math
from collections.abc import Sequence

from fcm_seg.files.reading.scale import length

METRIC_UNITS = ("pm", "nm", "µm", "mm", "m", "km")  # each a thousand times the last
_LEAST, _MOST = 0.3, 500  # lengths in this range keep their unit, and their squares stay readable
_POWERS = ("", "", "²", "³")


def conversion(unit: str, to: str) -> float | None:
    """The factor from one unit of length to another; None if either is not one that we know."""
    if unit == to:
        return 1.0
    one, other = length(1, unit), length(1, to)
    return one.to(other.unit).value if one and other else None


def suitable_unit(typical: float, unit: str) -> tuple[float, str]:
    """The factor and the unit in which to show lengths like `typical`."""
    if _LEAST <= typical < _MOST or unit in ("in", "ft"):
        return 1.0, unit
    factors = ((conversion(unit, other), other) for other in METRIC_UNITS)
    return next(((by, other) for by, other in factors if by and _LEAST <= typical * by < _MOST), (1.0, unit))


def raised(unit: str, power: int) -> str:
    """The unit of an area or a volume."""
    return ("voxels" if power == 3 else unit) if unit == "px" else unit + _POWERS[power]


def rounded(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with all those before the point."""
    if not math.isfinite(value):
        return "–"
    if not value or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def sizes_shown(sizes: Sequence[float], unit: str, power: int) -> tuple[str, list[str]]:
    """The heading and the cells of a column of areas or volumes, given in a power of the length `unit`."""
    factor, unit = suitable_unit(max(sizes, default=1) ** (1 / power), unit)
    texts = [f"{size:,.0f}" if unit == "px" else rounded(size * factor**power) for size in sizes]
    return f"{'Volume' if power == 3 else 'Area'} ({raised(unit, power)})", texts
