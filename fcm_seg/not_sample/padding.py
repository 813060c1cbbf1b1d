"""Areas that were never scanned: a mosaic's empty tiles and seams, and the padding around a slide.

They hold one value, and the picture stops at them along rows and columns. The lines of those edges cut the
picture into cells, of which some are empty.
"""

import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.imaging.window import Window, merged_cells

_TOLERANCES = (0, 6, 24)  # for a lossless file, and for the ringing of JPEG
_SHORTEST, _EDGES_ACROSS = 32, 24  # an edge is at least so many pixels, and 1/24 of the shorter side
_SHARP = 0.75  # of the outline, where the picture begins at once
_NOISY = 0.1  # of the pixels along it, which differ from the next
_RINGING = 8  # pixels
_FRAME = 0.03  # of the shorter side: a photograph's frame, or a scanner's dark rim
_SMALLEST_TILE = 0.08  # of that side
_MOST_CELLS = 250_000


def padding(pixels: np.ndarray, white: float | None) -> list[Window]:
    """Rectangles that cover the empty parts of (H, W, C) pixels."""
    (height, width, channels), dtype = pixels.shape, pixels.dtype
    stored = read_only(pixels).view(np.uint8)  # as bytes, so that the kernels compile once
    ends = [np.full(channels, value, dtype).view(np.uint8) for value in (0, white) if value is not None]
    fills = {each.tobytes(): True for each in ends}
    for corner in (stored[:4, :4], stored[:4, -4:], stored[-4:, :4], stored[-4:, -4:]):
        if corner.tobytes() == (fill := corner[0, 0].tobytes()) * 16:
            fills.setdefault(fill, False)
    found: list[Window] = []
    for fill, is_black_or_white in fills.items():
        tolerances = _TOLERANCES[: 1 if dtype != np.uint8 else 3 if is_black_or_white else 2]
        tried = [
            _empty_cells(stored, np.frombuffer(fill, np.uint8), each, is_black_or_white)
            for each in tolerances
        ]
        found += max(tried, key=lambda boxes: sum(box.height * box.width for box in boxes))
    rim = round(_FRAME * min(height, width))
    inner = Window(0, 0, height, width).grown(-rim)
    return found if any(box.overlaps(inner) for box in found) else []


def _empty_cells(
    stored: np.ndarray, fill: np.ndarray, tolerance: int, is_black_or_white: bool
) -> list[Window]:
    height, width, size = stored.shape
    flat, shortest = stored.reshape(-1), max(_SHORTEST, min(height, width) // _EDGES_ACROSS)
    rows, columns = np.zeros(height + 1, bool), np.zeros(width + 1, bool)
    level = _mark_edges(flat, fill, tolerance, shortest, width * size, size, rows, columns)
    upright = _mark_edges(flat, fill, tolerance, shortest, size, width * size, columns, rows)
    # A grey area whose edges all run one way could be a layer of the sample.
    if max(level, upright) < 3 * shortest // 2 or not (is_black_or_white or min(level, upright)):
        return []
    rows[[0, -1]] = columns[[0, -1]] = True
    tops, lefts = np.flatnonzero(rows), np.flatnonzero(columns)
    if len(tops) * len(lefts) > _MOST_CELLS:
        return []
    is_empty, inner, exact = _measure_cells(flat, fill, tolerance, tops, lefts)
    clear = min(3 * tolerance, tolerance + 8) + 2 * (not is_black_or_white)
    outlines = _outlines(flat, fill, clear, read_only(is_empty), width * size, size, tops, lefts)
    outlines += _outlines(flat, fill, clear, read_only(is_empty.T), size, width * size, lefts, tops).swapaxes(
        0, 1
    )
    if outlines[..., 1].sum() < shortest:
        return []
    from scipy.ndimage import find_objects, label

    groups, whole = label(is_empty)[0], Window(0, 0, height, width)
    outline, sharp, noisy, deep, same = (
        np.bincount(groups.ravel(), each.ravel()) for each in (*np.moveaxis(outlines, 2, 0), inner, exact)
    )
    is_kept = (outline >= shortest) & (sharp >= _SHARP * outline) & (noisy >= _NOISY * sharp)
    places = find_objects(groups)  # group 0, the picture, has no outline and so is never kept
    for number in np.flatnonzero(is_kept):
        down, across = places[number - 1]
        box = Window(tops[down.start], lefts[across.start], tops[down.stop], lefts[across.stop])
        if deep[number]:
            is_tile = min(box.shape()) >= _SMALLEST_TILE * min(height, width)
            is_placed = is_tile or not whole.grown(-1).contains(box)
            # JPEG also flattens small squares, which are no padding.
            is_kept[number] = (
                is_placed and same[number] >= 0.9 * deep[number] and sharp[number] >= 3 * shortest
            )
        else:  # a seam so thin that JPEG's ringing has changed all its pixels
            is_kept[number] = box.height == height or box.width == width
    return merged_cells(is_kept[groups], tops, lefts) if is_kept.any() else []


@kernel
def _is_fill(flat: np.ndarray, at: int, fill: np.ndarray, tolerance: int) -> bool:
    for byte in range(fill.size):
        if abs(np.int64(flat[np.uint64(at + byte)]) - fill[byte]) > tolerance:
            return False
    return True


@kernel
def _mark_edges(
    flat: np.ndarray,
    fill: np.ndarray,
    tolerance: int,
    shortest: int,
    across: int,
    along: int,
    lines: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Mark the straight edges of the fill that run one way, and their ends. Gives the longest's length."""
    longest, length = 0, ends.size - 1
    for probe in range(shortest // 2, length, shortest):
        was_fill = _is_fill(flat, probe * along, fill, tolerance)
        for line in range(1, lines.size - 1):
            is_fill = _is_fill(flat, line * across + probe * along, fill, tolerance)
            if is_fill == was_fill:
                continue
            was_fill = is_fill
            inside, outside = (line - 1 + is_fill) * across, (line - is_fill) * across
            first, last, sharp = probe, probe, 1
            for way in range(-1, 2, 2):
                place = end = probe
                while 0 <= place + way < length and abs(place - end) < shortest // 2:
                    place += way
                    if not _is_fill(flat, inside + place * along, fill, tolerance * 3 // 2):
                        break
                    if not _is_fill(flat, outside + place * along, fill, tolerance):
                        end, sharp = place, sharp + 1
                first, last = min(first, end), max(last, end)
            if sharp >= shortest:
                lines[line] = ends[first] = ends[last + 1] = True
                longest = max(longest, sharp)
    return longest


@kernel
def _measure_cells(
    flat: np.ndarray, fill: np.ndarray, tolerance: int, tops: np.ndarray, lefts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which cells hold only the fill; how many of their pixels are far from an edge, and exactly the fill."""
    shape, ringing = (tops.size - 1, lefts.size - 1), _RINGING if tolerance else 2
    is_empty, inner, exact = np.zeros(shape, np.bool_), np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for row in range(tops.size - 1):
        for column in range(lefts.size - 1):
            top, bottom, left, right = tops[row], tops[row + 1], lefts[column], lefts[column + 1]
            spare = min((bottom - top + right - left) // 2, (bottom - top) * (right - left) // 4)
            spare, far, same = spare if tolerance else 0, 0, 0
            for y in range(top, bottom):
                for x in range(left, right):
                    at = (y * lefts[-1] + x) * fill.size
                    is_far = min(y - top, bottom - 1 - y, x - left, right - 1 - x) >= ringing
                    far += is_far
                    if _is_fill(flat, at, fill, min(tolerance, 1)):
                        same += is_far
                    elif not _is_fill(flat, at, fill, tolerance):
                        spare -= 1
                if spare < 0:
                    break
            is_empty[row, column], inner[row, column], exact[row, column] = spare >= 0, far, same
    return is_empty, inner, exact


@kernel
def _outlines(
    flat: np.ndarray,
    fill: np.ndarray,
    tolerance: int,
    is_empty: np.ndarray,
    across: int,
    along: int,
    lines: np.ndarray,
    ends: np.ndarray,
) -> np.ndarray:
    """For each empty cell: how many pixels border it, differ from the fill, and differ from the last."""
    counts = np.zeros((lines.size - 1, ends.size - 1, 3), np.int64)
    for line in range(1, lines.size - 1):
        for cell in range(ends.size - 1):
            if is_empty[line, cell] != is_empty[line - 1, cell]:
                outside, own = (lines[line] - is_empty[line, cell]) * across, line - is_empty[line - 1, cell]
                for place in range(ends[cell], ends[cell + 1]):
                    at, before = outside + place * along, outside + max(place - 1, 0) * along
                    counts[own, cell, 0] += 1
                    counts[own, cell, 1] += not _is_fill(flat, at, fill, tolerance)
                    counts[own, cell, 2] += not _is_fill(flat, at, flat[before : before + fill.size], 0)
    return counts
