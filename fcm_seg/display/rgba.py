"""Making and combining pictures, which are (h, w, 4) uint8 RGBA."""

from collections.abc import Sequence

import numpy as np

from fcm_seg.compiled import inlined, kernel, read_only
from fcm_seg.matrices import mix
from fcm_seg.vector_maths import f32

u32 = np.uint32
u64 = np.uint64
Colour = Sequence[int] | np.ndarray


def words(picture: np.ndarray) -> np.ndarray:
    """The same memory with one uint32 for each pixel."""
    return picture.view(u32)[..., 0]


def ramp(*colours: Colour) -> np.ndarray:
    """(256, 4) opaque colours that run evenly through the given RGB ones."""
    stops = np.linspace(0, 255, len(colours))
    channels = [np.interp(np.arange(256), stops, values) for values in zip(*colours, strict=True)]
    return np.column_stack([*channels, np.full(256, 255)]).round().astype(np.uint8)


def through_ramp(values: np.ndarray, top: float, colours: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """(h, w) float32 values from 0 to `top` as a picture, clear where the bool `shown` is False."""
    picture = np.empty((*values.shape, 4), np.uint8)
    _through_ramp(values.ravel(), f32(255 / top), words(colours), shown.ravel(), words(picture).ravel())
    return picture


def mixed(planes: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The sum of (n, h, w) float32 planes, each times its row of the (n, 4) `colours`."""
    sums = np.zeros((4, planes[0].size), f32)
    mix(planes.reshape(len(planes), -1), np.ascontiguousarray(colours.T, f32), sums)
    picture = np.empty((*planes.shape[1:], 4), np.uint8)
    _pack(sums[0], sums[1], sums[2], sums[3], words(picture).ravel())
    return picture


def mean_colours(labels: np.ndarray, palette: np.ndarray, step: int, picture: np.ndarray) -> None:
    """Fill a picture with the mean (256, 4) palette colour of each `step` x `step` block of labels."""
    labels = read_only(labels)
    _mean_colours(
        labels, palette.astype(np.uint16).view(u64).ravel(), step, np.zeros(labels.shape[1], u64), picture
    )


def laid_over(picture: np.ndarray, overlay: np.ndarray, opacity: float) -> np.ndarray:
    """A picture under an overlay whose colours are premultiplied. It keeps its own alpha."""
    both = np.empty_like(picture)
    _lay_over(words(picture).ravel(), words(overlay).ravel(), f32(opacity), words(both).ravel())
    return both


def edges(values: np.ndarray) -> np.ndarray:
    """(h, w) bool: the pixels that differ from one of their four neighbours."""
    found = np.zeros(values.shape, bool)
    down, across = values[1:] != values[:-1], values[:, 1:] != values[:, :-1]
    found[1:] |= down
    found[:-1] |= down
    found[:, 1:] |= across
    found[:, :-1] |= across
    return found


def paint(picture: np.ndarray, where: np.ndarray, rgb: Colour) -> None:
    np.copyto(words(picture), words(np.array([*rgb, 255], np.uint8)), where=where)


@inlined
def _byte(value: f32) -> u32:
    return u32(np.int32(min(value, f32(255)) + f32(0.5) if value > 0 else f32(0)))


@kernel
def _through_ramp(
    values: np.ndarray, scale: f32, colours: np.ndarray, shown: np.ndarray, out: np.ndarray
) -> None:
    for index in range(out.size):
        out[index] = colours[_byte(values[index] * scale)] * u32(shown[index])


@kernel
def _pack(red: np.ndarray, green: np.ndarray, blue: np.ndarray, alpha: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.size):
        out[i] = _byte(red[i]) | _byte(green[i]) << 8 | _byte(blue[i]) << 16 | _byte(alpha[i]) << 24


@kernel
def _lay_over(under: np.ndarray, over: np.ndarray, opacity: f32, out: np.ndarray) -> None:
    for index in range(out.size):
        below, above = under[index], over[index]
        kept = f32(1) - opacity * f32(above >> 24) * f32(1 / 255)
        word = below & 0xFF000000
        for shift in range(0, 24, 8):
            word |= _byte(kept * f32(below >> shift & 255) + opacity * f32(above >> shift & 255)) << shift
        out[index] = word


@kernel
def _mean_colours(
    labels: np.ndarray, palette: np.ndarray, step: int, sums: np.ndarray, out: np.ndarray
) -> None:
    """One uint64 holds four 16-bit sums, so a pixel costs one addition, and 256 rows fit."""
    height, width = labels.shape
    for row in range(out.shape[0]):
        rows = min(step, height - row * step, 256)
        for offset in range(rows):
            line = labels[row * step + offset]
            for column in range(width):
                sums[column] += palette[line[column]]
        for column in range(out.shape[1]):
            columns = min(step, width - column * step)
            red_blue, green_alpha = u64(0), u64(0)
            for offset in range(columns):
                place = u64(column * step + offset)
                red_blue += sums[place] & u64(0xFFFF0000FFFF)
                green_alpha += sums[place] >> u64(16) & u64(0xFFFF0000FFFF)
                sums[place] = 0
            share = f32(1) / f32(rows * columns)
            out[row, column, 0] = _byte(f32(u32(red_blue)) * share)
            out[row, column, 1] = _byte(f32(u32(green_alpha)) * share)
            out[row, column, 2] = _byte(f32(u32(red_blue >> u64(32))) * share)
            out[row, column, 3] = _byte(f32(u32(green_alpha >> u64(32))) * share)
