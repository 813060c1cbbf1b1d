"""The zoom, pan and crosshair that all panes share."""

from math import ceil, floor

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, Signal
from PySide6.QtGui import QTransform
from PySide6.QtWidgets import QWidget

from fcm_seg.imaging.window import Window


class Viewport(QObject):
    """Zoom, pan and crosshair in image pixels. The middle of pixel (x, y) is (x + 0.5, y + 0.5)."""

    moved = Signal()
    pointerMoved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.bounds = QRectF(0, 0, 1, 1)
        self.centre = self.bounds.center()
        self.zoom = 1.0  # 1 fits the image to each pane, so large and small panes show the same part
        self.pointer: QPointF | None = None

    def reset(self, width: int, height: int) -> None:
        self.bounds = QRectF(0, 0, width, height)
        self.point_at(None)
        self.fit()

    def fit(self) -> None:
        self.look_at(self.bounds.center(), 1.0)

    def look_at(self, centre: QPointF, zoom: float | None = None) -> None:
        self.centre, self.zoom = centre, zoom or self.zoom
        self.moved.emit()

    def point_at(self, place: QPointF | None) -> None:
        self.pointer = place
        self.pointerMoved.emit()

    @property
    def pixel(self) -> tuple[int, int] | None:
        """The (row, column) under the crosshair."""
        place = self.pointer
        if place is None or not (
            0 <= place.x() < self.bounds.width() and 0 <= place.y() < self.bounds.height()
        ):
            return None
        return int(place.y()), int(place.x())


class ViewportWidget(QWidget):
    """A widget that maps image pixels to its own at the viewport's zoom and pan."""

    def __init__(self, viewport: Viewport) -> None:
        super().__init__()
        self._viewport = viewport

    @property
    def fitted_scale(self) -> float:
        bounds = self._viewport.bounds
        return min(self.width() / bounds.width(), self.height() / bounds.height())

    @property
    def scale(self) -> float:
        """Widget pixels per image pixel."""
        return self.fitted_scale * self._viewport.zoom

    @property
    def density(self) -> float:
        """Screen pixels per image pixel."""
        return self.scale * self.devicePixelRatioF()

    @property
    def transform(self) -> QTransform:
        """From image pixels to the widget. The image stays centred, or else covers the pane."""
        scale, bounds, centre = self.scale, self._viewport.bounds, self._viewport.centre

        def offset(room: int, length: float, middle: float) -> int:
            spare = room - length * scale
            return round(spare / 2 if spare >= 0 else min(0, max(spare, room / 2 - middle * scale)))

        left = offset(self.width(), bounds.width(), centre.x())
        return QTransform(scale, 0, 0, scale, left, offset(self.height(), bounds.height(), centre.y()))

    @property
    def frame(self) -> QRect:
        """The part of the widget that the image covers."""
        return self.transform.mapRect(self._viewport.bounds).toAlignedRect() & self.rect()

    @property
    def visible(self) -> Window:
        area = self.transform.inverted()[0].mapRect(QRectF(self.rect())) & self._viewport.bounds
        return Window(floor(area.top()), floor(area.left()), ceil(area.bottom()), ceil(area.right()))

    def place_of(self, position: QPointF) -> QPointF:
        return self.transform.inverted()[0].map(position)
