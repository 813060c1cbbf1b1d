"""The zoom, pan and crosshair that all panes share."""

from PySide6.QtCore import QObject, QPointF, QRectF, Signal


class Viewport(QObject):
    """Places are in image pixels: pixel (column, row) has its middle at (column + 0.5, row + 0.5)."""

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
