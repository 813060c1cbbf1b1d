"""Which pixels a region of interest holds: those whose middles lie inside it."""

from collections.abc import Iterable

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.objects.drawn import Points, Roi

_ELLIPSE_CORNERS = 360


def roi_polygon(roi: Roi) -> np.ndarray:
    """(corners, 2) x and y, not closed."""
    points = np.array(roi.points)
    (left, top), (right, bottom) = low, high = points.min(axis=0), points.max(axis=0)
    if roi.shape == "rectangle":
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    if roi.shape == "ellipse":
        turns = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
        return np.asarray((low + high) / 2 + (high - low) / 2 * np.c_[np.cos(turns), np.sin(turns)])
    return points


def roi_window(roi: Roi, whole: Window) -> Window:
    """The part of an image that holds a region. It may be empty."""
    (left, top), (right, bottom) = np.floor(np.min(roi.points, axis=0)), np.ceil(np.max(roi.points, axis=0))
    return Window(int(top), int(left), int(bottom), int(right)).clipped(whole)


def roi_mask(roi: Roi, window: Window) -> np.ndarray:
    """(h, w) bool. A pixel on the line between two regions belongs to just one of them."""
    rows, columns = _crossings(roi, window.top, window.bottom)
    flips = np.zeros((window.height, window.width + 1), np.uint8)
    np.bitwise_xor.at(flips, (rows - window.top, np.clip(columns - window.left, 0, window.width)), 1)
    return np.bitwise_xor.accumulate(flips[:, :-1], axis=1).view(bool)


def roi_holds(roi: Roi, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether `roi_mask` is true at each of these pixels."""
    down, across = _crossings(roi, 0, int(rows.max(initial=0)) + 1)
    width = int(columns.max(initial=0)) + 2
    places = np.sort(down * width + np.clip(across, 0, width - 1))
    return np.asarray(np.searchsorted(places, rows * width + columns, side="right") % 2 == 1)


def roi_at(rois: Iterable[Roi], x: float, y: float) -> Roi | None:
    """The smallest region that holds a place, so that one inside another can be clicked."""
    pixel = Window(int(y // 1), int(x // 1), int(y // 1) + 1, int(x // 1) + 1)
    holding = (roi for roi in rois if roi_mask(roi, pixel).item())
    return min(holding, key=lambda roi: np.ptp(roi.points, axis=0).prod(), default=None)


def _crossings(roi: Roi, top: int, bottom: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the outline crosses the middles of rows: each row, and the first column beyond the crossing."""
    x, y = (roi_polygon(roi) - 0.5).T
    next_x, next_y = np.roll(x, -1), np.roll(y, -1)
    first, stop = np.ceil(np.sort([y, next_y], axis=0)).clip(top, bottom).astype(np.int64)
    sides = np.repeat(np.arange(len(x)), stop - first)
    rows = np.arange(len(sides)) - (np.cumsum(stop - first) - stop)[sides]
    along = (rows - y[sides]) / (next_y - y)[sides]
    return rows, np.ceil(x[sides] + along * (next_x - x)[sides]).astype(np.int64)


def all_but(corners: Points, whole: Window) -> Points:
    """One polygon that covers an image except for the inside of another. A slit to the left joins the two."""
    first = min(range(len(corners)), key=lambda index: corners[index][0])
    inner = (*corners[first:], *corners[: first + 1])
    left, top = np.minimum(np.min(corners, axis=0), 0).tolist()
    right, bottom = np.maximum(np.max(corners, axis=0), (whole.right, whole.bottom)).tolist()
    gate, left, top = (left - 2, inner[0][1]), left - 2, top - 2
    return (gate, (left, top), (right + 2, top), (right + 2, bottom + 2), (left, bottom + 2), gate, *inner)
