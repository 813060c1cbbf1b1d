"""Carrying lengths in pixels from the fitted images to an image with another pixel size."""

from fcm_seg.imaging.source import PixelSize
from fcm_seg.imaging.units import METRES

COARSEST_GRAIN = 16  # pixels


def metres_of(size: PixelSize | None) -> float | None:
    """The side of a square of one pixel's area; None if the unit is unknown."""
    if not size or size.unit not in METRES:
        return None
    return float(size.height * size.width) ** 0.5 * METRES[size.unit]


def scaled_grain(grain: int, pixel_metres: float | None, size: PixelSize | None) -> int:
    """A length in pixels of `pixel_metres`, in pixels of another size; unchanged if either is unknown."""
    own = metres_of(size)
    return round(min(max(grain * pixel_metres / own, 1), COARSEST_GRAIN)) if own and pixel_metres else grain
