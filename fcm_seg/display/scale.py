"""The length of a scale bar."""

import math

from fcm_seg.imaging.source import PixelSize


def scale_bar(pixel_size: PixelSize, longest_pixels: float) -> tuple[float, str]:
    """The width in image pixels, and the text, of the longest round length that fits."""
    longest = longest_pixels * pixel_size.width
    decade = 10 ** math.floor(math.log10(longest))
    length = decade * max(digit for digit in (1, 2, 5) if digit == 1 or digit * decade <= longest)
    return length / pixel_size.width, f"{length:g} {pixel_size.unit}"
