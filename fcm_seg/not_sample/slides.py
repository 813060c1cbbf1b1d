"""Padding in a file too large for memory, of which little may be read."""

from bisect import bisect_left

import numpy as np

from fcm_seg.imaging.image import Image
from fcm_seg.imaging.window import Window
from fcm_seg.not_sample.padding import padding

_FEWEST_PIXELS, _MOST_PIXELS = 500_000, 20_000_000  # of the level that is looked at
_PATCH = 16  # pixels a side
_PLACES = (0.02, 0.25, 0.5, 0.75)  # along a side
_RINGING = 2  # values, by which compression changes a plain area


def slide_padding(image: Image, white: float | None) -> list[Window]:
    """From a level of its pyramid; without one, only margins at the right and at the bottom."""
    info = image.info
    levels = [each for each in image.source.pyramid() if each.info.height * each.info.width <= _MOST_PIXELS]
    if not levels:
        return _margins(image, white)
    large = [each for each in levels if each.info.height * each.info.width >= _FEWEST_PIXELS]
    level = large[-1] if large else levels[0]
    scale = np.tile(np.divide(info.window.shape(), level.info.window.shape()), 2)
    # A level's pixels along the edge are mixed, and a sliver of padding that stayed could take a class.
    return [
        Window(*np.round(box.grown(1) * scale).astype(int).tolist()).clipped(info.window)
        for box in padding(level.read(image.plane, level.info.window).pixels, white)
    ]


def _margins(image: Image, white: float | None) -> list[Window]:
    """Black or white margins at the right and bottom, found by bisection where all probes agree."""
    height, width = image.info.window.shape()

    def is_filled(top: int, left: int, fill: float) -> bool:
        patch = image.read(Window(top, left, top + _PATCH, left + _PATCH).clipped(image.info.window)).pixels
        return bool(np.abs(patch - np.float64(fill)).max() <= _RINGING * (patch.dtype == np.uint8))

    def first_filled(side: int, places: list[int], fill: float, is_bottom: bool) -> int:
        lines, starts = range(side // 2, side), set()
        for place in places:

            def is_in(line: int, place: int = place) -> bool:
                return is_filled(line, place, fill) if is_bottom else is_filled(place, line, fill)

            starts.add(side // 2 + bisect_left(lines, True, key=is_in) if is_in(side - 1) else side)
            if side in starts or side // 2 in starts or max(starts) - min(starts) > _PATCH:
                return side
        return min(starts) // _PATCH * _PATCH if len(starts) > 1 else min(starts)

    for fill in (0, white):
        if fill is not None and is_filled(max(height - _PATCH, 0), max(width - _PATCH, 0), fill):
            bottom = first_filled(height, [int(each * width / 2) for each in _PLACES], fill, True)
            right = first_filled(width, [int(each * bottom) for each in _PLACES], fill, False)
            boxes = Window(bottom, 0, height, width), Window(0, right, bottom, width)
            return [box for box in boxes if not box.is_empty]
    return []
