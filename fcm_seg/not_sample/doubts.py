"""What has the form of padding or of a data bar, and may still be part of the picture."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fcm_seg.imaging.window import Window

_PATCH, _PATCHES_ACROSS = 16, 24  # pixels a side, and how many along each side
_STRUCTURED, _FEWEST = 0.01, 4  # of the patches; a few may hold the corners of flat shapes
_BEYOND_NOISE = 0.7  # of the mixed difference between single pixels; noise alone gives 1/8 of it
_SEAM = 0.03  # of the picture's side, at most
_PAPER, _DRAWN, _LIGHT = 0.25, 0.6, 200  # shares of the pixels, and a shade


def has_structure(pixels: np.ndarray, empty: list[Window]) -> bool:
    """Whether what lies between the empty boxes is more than bands, blocks and ramps with noise on them."""
    height, width = pixels.shape[:2]
    if min(height, width) < _PATCH:
        return False
    down, across = (max(_PATCH, (side - _PATCH) // _PATCHES_ACROSS) for side in (height, width))
    patches = sliding_window_view(pixels[..., :3], (_PATCH, _PATCH), (0, 1))[::down, ::across]
    is_clear = np.ones(patches.shape[:2], bool)
    for top, left, bottom, right in (box.grown(2) for box in empty):
        rows = slice(max((top - _PATCH) // down + 1, 0), -(-bottom // down))
        is_clear[rows, max((left - _PATCH) // across + 1, 0) : -(-right // across)] = False
    if not is_clear.any():  # tiles too small for a patch
        return True
    with np.errstate(all="ignore"):  # pixels without data make their patch count for nothing
        values = patches[is_clear].mean(axis=1)
        quarters = values.reshape(-1, 2, _PATCH // 2, 2, _PATCH // 2).mean(axis=(2, 4))
        noise = np.sqrt(np.square(_mixed_difference(values), dtype=float).mean(axis=(1, 2)))
        rounding = 2 if pixels.dtype.kind in "iu" else 1e-4 * np.abs(quarters).max(axis=(1, 2))
        count = np.count_nonzero(
            np.abs(_mixed_difference(quarters)[:, 0, 0]) > _BEYOND_NOISE * noise + rounding
        )
    return bool(count >= max(_STRUCTURED * len(values), min(_FEWEST, len(values) / 8)))


def _mixed_difference(values: np.ndarray) -> np.ndarray:
    """d²/dxdy, which is zero for whatever changes only along rows or only along columns."""
    return np.diff(np.diff(values, axis=1), axis=2)


def may_be_layer_or_ground(empty: list[Window], whole: Window) -> bool:
    """Whether empty boxes may be sample: parallel saturated layers, or the background around an object."""
    if all(box.width == whole.width for box in empty):
        return _may_be_layers([(box.top, box.bottom) for box in empty], whole.height)
    if all(box.height == whole.height for box in empty):
        return _may_be_layers([(box.left, box.right) for box in empty], whole.width)
    inner = whole.grown(-1)
    area, inside = (sum(np.prod(box.clipped(each).shape()) for box in empty) for each in (whole, inner))
    is_all_around = area - inside >= 2 * (whole.height + inner.width)
    return bool(is_all_around and 2 * area > whole.height * whole.width)


def _may_be_layers(bands: list[tuple[int, int]], side: int) -> bool:
    """False for thin seams, and for two equal margins."""
    are_seams = all(start > 0 and stop < side and stop - start <= _SEAM * side for start, stop in bands)
    first, last = min(bands), max(bands)
    are_margins = len(bands) == 2 and (first[0], last[1]) == (0, side) and abs(side - last[0] - first[1]) <= 2
    return not (are_seams or are_margins)


def is_on_paper(bar: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the light ground of these shades is that of a drawing: a chart's, or a page's."""
    if not rest.size or (ground := int(np.median(bar))) < _LIGHT:
        return False
    values = rest.astype(np.int16)
    is_flat = np.abs(np.diff(values)) <= 2
    return bool(np.mean(np.abs(values - ground) <= 2) >= _PAPER and is_flat.mean() >= _DRAWN)
