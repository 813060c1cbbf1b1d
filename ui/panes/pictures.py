"""The engine's RGBA arrays as Qt pictures."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QByteArray, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage

from fcm_seg.imaging.window import Window


class PlacedImage(NamedTuple):
    image: QImage
    area: QRectF  # where it lies, in image pixels


def as_qimage(rgba: np.ndarray, keep_straight: bool = False) -> QImage:
    """A copy of (h, w, 4) straight RGBA, in the format that paints fastest. Safe on any thread."""
    height, width, _ = rgba.shape
    image = QImage(width, height, QImage.Format.Format_RGBA8888)
    # NumPy lets go of the interpreter while it copies, and QImage.copy does not.
    np.copyto(np.frombuffer(image.bits(), np.uint8).reshape(rgba.shape), rgba)
    if not keep_straight:
        image.convertTo(QImage.Format.Format_ARGB32_Premultiplied)
    return image


def as_png(rgba: np.ndarray) -> bytes:
    import imagecodecs

    return bytes(imagecodecs.png_encode(rgba, level=1, filter=imagecodecs.PNG.FILTER.SUB))


def as_byte_array(data: bytes) -> QByteArray:
    """A QByteArray copy of `data`, made by NumPy as in `as_qimage`."""
    array = QByteArray()
    array.resize(len(data))
    np.copyto(np.frombuffer(array, np.uint8), np.frombuffer(data, np.uint8))  # type: ignore[call-overload]
    return array


def as_picture(rgba: np.ndarray, window: Window, step: int, shrink: float = 1.0) -> PlacedImage:
    """Place RGBA pixels at a window. `shrink` scales them first: painting small drops thin lines."""
    image = as_qimage(rgba)
    area = QRectF(window.left, window.top, image.width() * step, image.height() * step)
    if shrink < 0.5:
        size = image.size() * shrink
        image = image.scaled(
            max(size.width(), 1),
            max(size.height(), 1),
            Qt.AspectRatioMode.IgnoreAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
    return PlacedImage(image, area)


@cache
def checkerboard(dark: bool) -> QBrush:
    """The brush for pixels without data."""
    tile = QImage(2, 2, QImage.Format.Format_RGB32)
    tile.fill(QColor("#565b64" if dark else "#ffffff"))
    for place in (0, 1):
        tile.setPixelColor(place, place, QColor("#3f444c" if dark else "#cfd3d9"))
    return QBrush(tile.scaled(14, 14))
