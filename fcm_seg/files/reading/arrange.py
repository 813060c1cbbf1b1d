"""Rearranging pixels: EXIF orientation, interleaving channels and expanding palettes.

All of it works on pieces that fit the processor's cache, on every core, and leaves the GIL free.
"""

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

# For each EXIF orientation: whether rows and columns swap, and then whether each of them is reversed.
TURNS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_SQUARE = 256


def swaps_axes(orientation: int) -> bool:
    return TURNS[orientation][0]


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of (h, w, ...) stored pixels as they are meant to be seen."""
    swap, up, back = TURNS[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[:: -1 if up else 1, :: -1 if back else 1]


def undoing(orientation: int) -> int:
    """The orientation that turns upright pixels back into stored ones."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def turned_window(window: Window, orientation: int, height: int, width: int) -> Window:
    """Where a window of the stored pixels lies in the upright image, which is `height` by `width`."""
    swap, up, back = TURNS[orientation]
    top, left, bottom, right = window
    if swap:
        top, left, bottom, right = left, top, right, bottom
    if up:
        top, bottom = height - bottom, height - top
    if back:
        left, right = width - right, width - left
    return Window(top, left, bottom, right)


def strips(array: np.ndarray, pixels: int = 1 << 18) -> list[slice]:
    """Runs of rows of about this many pixels each."""
    rows = max(pixels // array.shape[1], 1)
    return [slice(top, top + rows) for top in range(0, len(array), rows)]


def copy_pixels(source: np.ndarray, target: np.ndarray) -> None:
    """Copy (h, w, C) pixels of any layout."""
    channels = source.shape[2]
    rows_are_runs = all(array[0].flags.c_contiguous for array in (source, target))
    if rows_are_runs or channels > 8:
        target[...] = source
    else:  # NumPy is slow when its innermost loop is over a few channels
        for channel in range(channels):
            target[..., channel] = source[..., channel]


def packed(view: np.ndarray) -> np.ndarray:
    """(h, w, C) pixels, C-contiguous, writable and in native byte order; copied only if they are not."""
    if view.flags.c_contiguous and view.flags.writeable and view.dtype.isnative:
        return view
    result = np.empty(view.shape, view.dtype.newbyteorder("="))
    height, width = view.shape[:2]
    is_transposed = abs(view.strides[1]) > abs(view.strides[0])
    columns = _SQUARE if is_transposed else width
    pieces = Window(0, 0, height, width).split(max(4 * _SQUARE**2 // columns, 1), columns)
    run_parallel(lambda piece: copy_pixels(view[piece.slices()], result[piece.slices()]), pieces)
    return result


def look_up(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """(h, w) indices into an (n, C) palette, as (h, w, C) pixels."""
    result = np.empty((*indices.shape, palette.shape[1]), palette.dtype)
    palette = np.ascontiguousarray(palette)
    run_parallel(
        lambda rows: palette.take(indices[rows], axis=0, out=result[rows], mode="clip"),
        strips(indices, 1 << 16),
    )
    return result
