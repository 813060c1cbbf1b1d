"""A class lifted out of its picture, with straight alpha."""

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.display.picture import Contrast, render_image
from fcm_seg.errors import InputError
from fcm_seg.imaging.levels import stated_white
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.leaders import leaders
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.segmentation.tile import Tile

DEFAULT_SOFTNESS = 0.5
_DEEPEST = 32  # how far into an object its edge is followed
_FURTHEST = 40  # and how far outside it that colour is spread
_FACING = 3  # the radius from which a boundary's direction is taken
_HALO = _FURTHEST + _DEEPEST + _FACING


def cut_out(
    result: Segmentation,
    number: int,
    softness: float = DEFAULT_SOFTNESS,
    window: Window | None = None,
    step: int = 1,
    progress: Progress = no_progress,
) -> np.ndarray:
    """One class as (h, w, 4) uint8 RGBA, whose edge pixels have the object's colour and not the background's.

    At `softness` 0, alpha is the class's mask; at 1, between two classes, it is the membership. A `step`
    above 1 is a preview.
    """
    result.check_class(number)
    if not 0 <= softness <= 1:
        raise InputError(f"The softness must be from 0 to 1, not {softness}.")
    info = result.image.info
    window = window or info.window
    # The margin starts on the window's own grid of steps.
    first = Window(window.top % step, window.left % step, info.height, info.width)
    outer = window.grown(_HALO * step).clipped(first)
    alpha = _alpha(result, number, softness, outer, step, progress)
    white = stated_white(info.dtype, info.white_level)
    contrast = Contrast(0, white) if white and (info.is_srgb or white <= 255) else None
    source = render_image(result.image, outer, step, contrast, preview=True)
    picture = source.copy()
    _spread_object_colour(source, alpha, np.full(alpha.shape, 2**15 - 1, np.int16), picture)
    picture[..., 3] = alpha
    # What is clear keeps no colour, or the file would still hold the background.
    picture.view(np.uint32)[..., 0] *= alpha > 0
    return np.ascontiguousarray(picture[window.slices_in(outer, step)])


def _alpha(
    result: Segmentation, number: int, softness: float, window: Window, step: int, progress: Progress
) -> np.ndarray:
    """128 and above exactly on the class's mask."""
    cutoff = result.model.classes[number - 1].cutoff
    cleaned = result.labels if result.cleans_up and step == 1 and cutoff is None else None
    alpha = np.empty(window.shape(step), np.uint8)

    def fill(tile: Tile) -> None:
        own, labels = tile.memberships()[number - 1], tile.labels()
        if cutoff is None:
            inside = labels == number
            lead = np.where(inside, leaders(tile.memberships())[1], tile.memberships().max(axis=0) - own)
        else:
            inside = own >= cutoff
            lead = (own - cutoff) / np.where(inside, np.float32(max(1 - cutoff, 1e-6)), np.float32(cutoff))
            lead[own == 1] = 1
        size = np.minimum(np.abs(lead) * np.float32(127 / softness), 127) if softness else np.float32(127)
        values = np.where(inside, 128 + size + 0.5, 127 - size + 0.5).astype(np.uint8) * (labels > 0)
        if cleaned is not None:
            kept = cleaned[tile.window.slices()] == number
            np.copyto(values, kept * np.uint8(255), where=kept != inside)
        alpha[tile.window.slices_in(window, step)] = values

    result.map_tiles(fill, window, step, progress=progress)
    return alpha


@inlined
def _clamped(value: float, length: int) -> int:
    return min(max(int(np.floor(value + 0.5)), 0), length - 1)


@inlined
def _apart(source: np.ndarray, y: int, x: int, other_y: int, other_x: int) -> float:
    total = 0.0
    for channel in range(3):
        total += (float(source[y, x, channel]) - float(source[other_y, other_x, channel])) ** 2
    return np.sqrt(total)


@inlined
def _end_of_edge(source: np.ndarray, alpha: np.ndarray, y: int, x: int) -> tuple[int, int, int]:
    """From a boundary pixel, go inwards for as long as the colour keeps leaving the background's.

    Returns how far that is, and where.
    """
    height, width = alpha.shape
    down, across = 0.0, 0.0
    for dy in range(-_FACING, _FACING + 1):
        for dx in range(-_FACING, _FACING + 1):
            if (
                dy * dy + dx * dx <= _FACING**2 + 1
                and alpha[_clamped(y + dy, height), _clamped(x + dx, width)] >= 128
            ):
                down, across = down + dy, across + dx
    length = max(np.hypot(down, across), 1e-9)
    down, across = down / length, across / length
    outer_y, outer_x = _clamped(y + round(-2 * down), height), _clamped(x + round(-2 * across), width)
    depth, end_y, end_x = 0, y, x
    reached = _apart(source, y, x, outer_y, outer_x)
    steepest = reached / 2
    for distance in range(1, _DEEPEST + 1):
        next_y, next_x = (
            _clamped(y + round(distance * down), height),
            _clamped(x + round(distance * across), width),
        )
        if next_y == end_y and next_x == end_x:
            continue
        rise = _apart(source, next_y, next_x, outer_y, outer_x) - reached
        if alpha[next_y, next_x] < 128 or rise <= 0:
            break
        end_y, end_x = next_y, next_x
        if rise <= 0.03 * steepest:
            break
        depth, reached, steepest = distance, reached + rise, max(steepest, rise)
    return depth, end_y, end_x


@kernel
def _spread_object_colour(
    source: np.ndarray, alpha: np.ndarray, nearest: np.ndarray, out: np.ndarray
) -> None:
    """Each pixel of an edge takes the colour found where the edge ends, behind its nearest boundary pixel."""
    height, width = alpha.shape
    for y in range(height):
        above, line, below = alpha[max(y - 1, 0)], alpha[y], alpha[min(y + 1, height - 1)]
        for x in range(width):
            if (
                line[x] < 128
                or min(above[x], below[x], line[max(x - 1, 0)], line[min(x + 1, width - 1)]) >= 128
            ):
                continue
            depth, end_y, end_x = _end_of_edge(source, alpha, y, x)
            reach = min(2 * depth + 2, _FURTHEST)
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                for column in range(max(x - reach, 0), min(x + reach + 1, width)):
                    squared = (row - y) ** 2 + (column - x) ** 2
                    is_edge = (
                        squared <= depth * depth if alpha[row, column] >= 128 else alpha[row, column] > 0
                    )
                    if is_edge and squared < nearest[row, column]:
                        nearest[row, column] = squared
                        for channel in range(3):
                            out[row, column, channel] = source[end_y, end_x, channel]
