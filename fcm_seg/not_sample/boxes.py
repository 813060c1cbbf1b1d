"""Boxes of lettering over a part of the picture, such as the ground of a scale bar."""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.imaging.window import Window
from fcm_seg.not_sample.lettering import has_sentence, is_lettered

_NARROWEST, _LOWEST = 24, 9  # pixels
_PROBED = 8  # every so many pixels of a row
_FRAME = 4  # pixels, at most
_MOST = 24  # boxes


def lettered_boxes(band: np.ndarray) -> list[Window]:
    """Rectangles of one shade, with another all around them and lettering inside."""
    found: list[Window] = []
    grounds = [(0, 2), (255, 2), (0, 30), (255, 30)]
    if 2 < (usual := _noiseless_shade(band)) < 253:
        grounds += [(usual, 2), (usual, 18)]
    for ground, tolerance in grounds:
        for box in map(Window._make, _rectangles(band, ground - tolerance, ground + tolerance).tolist()):
            is_new = not any(each.contains(box) for each in found)
            if is_new and (is_lettered(panel := band[box.slices()]) or has_sentence(panel)):
                found.append(_framed(band, box))
    return found


def _framed(band: np.ndarray, box: Window) -> Window:
    """The box with any frame around it, and a pixel more for the blur."""
    whole = Window(0, 0, *band.shape)
    for _ in range(_FRAME):
        wider = box.grown(1).clipped(whole)
        part = band[wider.slices()].astype(np.int16)
        sides = part[0], part[:, 0], part[-1], part[:, -1]
        beyond = band[box.grown(_FRAME + 1).clipped(whole).slices()]
        outside = beyond[0], beyond[:, 0], beyond[-1], beyond[:, -1]
        is_line = [
            side.std() < 20 and abs(side.mean() - sample.mean()) > 30
            for side, sample in zip(sides, outside, strict=True)
        ]
        box = Window(*np.where(is_line, wider, box).tolist())
    return box.grown(1).clipped(whole)


@kernel
def _noiseless_shade(band: np.ndarray) -> int:
    """The commonest shade between black and white in level runs without noise; 0 if there are none."""
    counts = np.zeros(256, np.int64)
    for y in range(0, band.shape[0], 2):
        row = band[y]
        for x in range(0, row.size - _NARROWEST, _NARROWEST):
            if row[x] == row[x + 1] == row[x + 5] == row[x + 11] == row[x + 17] == row[x + 23]:
                counts[row[x]] += 1
    best = 0
    counts[0] = 1
    for shade in range(3, 253):
        best = shade if counts[shade] > counts[best] else best
    return best


@kernel
def _share(flat: np.ndarray, start: int, stride: int, count: int, low: int, high: int) -> float:
    """The share of a line's pixels that are from `low` to `high`."""
    within = 0
    for index in range(count):
        within += low <= flat[start + index * stride] <= high
    return within / count


@kernel
def _reach(
    flat: np.ndarray, start: int, way: int, room: int, stride: int, count: int, low: int, high: int
) -> int:
    """How many lines further the ground goes on, past letters and rules; -1 if it has no clear end."""
    last, lacking = 0, 0
    for line in range(1, room + 1):
        share = _share(flat, start + line * way, stride, count, low, high)
        last = line if share >= 0.8 else last
        lacking = lacking + 1 if share < 0.4 else 0
        if lacking > 12 or line - last > 80:
            break
    if last + 2 <= room and _share(flat, start + (last + 2) * way, stride, count, low, high) > 0.5:
        return -1
    return last


@kernel
def _rectangles(band: np.ndarray, low: int, high: int) -> np.ndarray:
    """(n, 4) boxes whose ground is from `low` to `high`, each grown from a stretch of its upper edge."""
    (height, width), flat = band.shape, band.reshape(-1)
    found, count, tries = np.zeros((_MOST, 4), np.int64), 0, 0
    for y in range(2, height - _LOWEST):
        row, above, run = band[y], band[y - 2], 0
        for x in range(0, width, _PROBED):
            run = run + 1 if low <= row[x] <= high and not low <= above[x] <= high else 0
            left, right = x - _NARROWEST + 1, x + 1
            if run < 4 or run % 4 or _share(flat, y * width + left, 1, _NARROWEST, low, high) < 0.9:
                continue
            is_known = False
            for index in range(count):
                is_known |= found[index, 0] <= y < found[index, 2] and found[index, 1] <= x < found[index, 3]
            if is_known or count == _MOST or tries > 8 * _MOST:
                continue
            tries, bottom, is_box = tries + 1, y, True
            for _ in range(2):
                down = _reach(flat, y * width + left, width, height - 1 - y, 1, right - left, low, high)
                bottom = y + down + 1
                is_box = down >= _LOWEST - 1
                if is_box:
                    back = _reach(flat, y * width + x, -1, x, width, down + 1, low, high)
                    on = _reach(flat, y * width + x, 1, width - 1 - x, width, down + 1, low, high)
                    left, right = x - back, x + on + 1
                    is_box = min(back, on) >= 0 and right - left >= _NARROWEST
                if not is_box:
                    break
            if (
                is_box
                and _share(flat, (y + 1) * width + left, 1, right - left, low, high) >= 0.7
                and _share(flat, (y - 2) * width + left, 1, right - left, low, high) <= 0.4
            ):
                found[count, 0], found[count, 1], found[count, 2], found[count, 3] = y, left, bottom, right
                count += 1
    return found[:count]
