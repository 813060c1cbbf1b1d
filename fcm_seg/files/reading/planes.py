"""What the readers of instruments' formats share: named axes, channel colours, and planes in pieces."""

import re
from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fcm_seg.compiled import kernel, read_only
from fcm_seg.extras import extra_command
from fcm_seg.files.reading.arrange import copy_pixels, strips
from fcm_seg.files.reading.faults import MAX_TILE_PIXELS, CutShort, Refusal, check_size, fits_in_memory
from fcm_seg.files.reading.members import Axes
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.scale import Length, readable, scale_facts
from fcm_seg.files.reading.stored import Decode, Level, Stored
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

_COMPILED_SAMPLES = 2**22  # fewer are not worth importing Numba for


def stored_planes(
    shape: tuple[int, int, int],
    dtype: DTypeLike,
    axes: Axes,
    decode: Decode,
    facts: dict[str, Any],
    *,
    tile: tuple[int, int] | None = None,
    is_rgb: bool = False,
    bits: int = 0,
    notices: Iterable[str] = (),
    levels: Iterable[Level] = (),
) -> Stored:
    """Planes of this (height, width, channels). With a `tile`, `decode` can give any window of one."""
    (height, width, channels), dtype, planes = shape, np.dtype(dtype), prod(size for _, size in axes)
    is_lazy = tile is not None and not fits_in_memory(height, width, channels * dtype.itemsize)
    check_size(height, width, channels, dtype, planes, lazy=is_lazy)
    if tile and is_lazy and prod(tile) > MAX_TILE_PIXELS:
        raise Refusal("is too large to decode in one piece, so save it in smaller tiles")
    long_axes = tuple((name, size) for name, size in axes if size > 1)
    facts = facts | {"plane_axes": long_axes}
    for axis, fact in (("z", "plane_spacing"), ("time", "frame_interval")):
        if axis not in dict(long_axes):
            facts[fact] = None
    white = 2**bits - 1 if dtype.kind == "u" and 0 < bits < 8 * dtype.itemsize else None
    return Stored(
        height,
        width,
        decode,
        Photometric("rgb" if is_rgb else "bands", white=white),
        planes,
        tile=tile if is_lazy else None,
        rereads=True,
        facts=facts,
        notices=tuple(notices),
        levels=tuple(levels),
    )


def indices(plane: int, axes: Axes) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(plane, [size for _, size in axes]))) if axes else ()


def microscopic_scale(height: Length | None, width: Length | None, spacing: Length | None) -> dict[str, Any]:
    return scale_facts(height and height.to("mm"), readable(width and width.to("mm")), spacing)


def hex_colour(text: object) -> tuple[int, int, int] | None:
    """From RRGGBB or #AARRGGBB. None for black, which files write where no colour is set."""
    found = re.fullmatch(r"#?(?:[0-9a-f]{2})?([0-9a-f]{6})", str(text).strip().lower())
    red, green, blue = bytes.fromhex(found[1]) if found else (0, 0, 0)
    return (red, green, blue) if red or green or blue else None


def missing_extra(description: str, extra: str) -> Refusal:
    command = extra_command(extra)
    return Refusal(f"is {description}, which needs the extra `{extra}`: run `{command}` and open it again")


def read_strided(
    path: Path, dtype: np.dtype, starts: Sequence[int], strides: tuple[int, int], window: Window
) -> np.ndarray:
    """(h, w, C) uncompressed samples. `starts` holds the byte at which each channel begins."""
    (height, width), size = window.shape(), dtype.itemsize
    first = min(starts) + window.top * strides[0] + window.left * strides[1]
    span = max(starts) - min(starts) + (height - 1) * strides[0] + (width - 1) * strides[1] + size
    if path.stat().st_size < first + span:
        raise CutShort
    shape, offsets = (height, width, len(starts)), [start - min(starts) for start in starts]
    if offsets == list(range(0, strides[1], size)) and strides[0] == width * strides[1]:
        return np.fromfile(path, dtype, prod(shape), offset=first).reshape(shape)
    data = np.memmap(path, np.uint8, "r", first, (span,))
    return interleaved([np.ndarray(shape[:2], dtype, data, offset, strides) for offset in offsets])


def interleaved(channels: Sequence[np.ndarray]) -> np.ndarray:
    """(h, w) planes as the channels of one."""
    pixels = np.empty((*channels[0].shape, len(channels)), channels[0].dtype.newbyteorder("="))
    size = pixels.itemsize
    is_plain = all(each.flags.c_contiguous and each.dtype.isnative for each in channels)
    is_compiled = is_plain and 2 <= len(channels) <= 4 and pixels.size >= _COMPILED_SAMPLES

    def copy(rows: slice) -> None:
        if is_compiled:
            runs = tuple(read_only(each[rows]).reshape(-1).view(f"u{size}") for each in channels)
            return _interleave(runs, pixels[rows].reshape(-1).view(f"u{size}"))
        for index, channel in enumerate(channels):
            pixels[rows, :, index] = channel[rows]

    run_parallel(copy, strips(pixels, (1 << 19) // len(channels)))
    return pixels


@kernel
def _interleave(runs: tuple[np.ndarray, ...], target: np.ndarray) -> None:
    """The tuple's length is known when it compiles, so the stores vectorise."""
    for place in range(len(runs[0])):
        for channel in range(len(runs)):
            target[np.uint64(place * len(runs) + channel)] = runs[channel][place]


def touching(boxes: np.ndarray, window: Window) -> list[int]:
    """Which of these (n, 4) windows reach into another."""
    is_near = (boxes[:, :2] < window[2:]) & (boxes[:, 2:] > window[:2])
    return np.flatnonzero(is_near.all(axis=1)).tolist()


def paste(tile: np.ndarray, place: Window, window: Window, target: np.ndarray, covered: np.ndarray) -> None:
    """Copy the part of an (h, w, C) tile that lies in the window that `target` and `covered` show."""
    shared = place.clipped(window)
    copy_pixels(tile[shared.slices_in(place)], target[shared.slices_in(window)])
    covered[shared.slices_in(window)] = True
