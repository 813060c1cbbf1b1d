"""A stroke on screen, from the moment it is begun until the panes show it themselves."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

from ..panes.viewport import ViewportWidget


class _PaintedPath(NamedTuple):
    image: QImage
    transform: QTransform
    painted: int  # how many of the points


class Ink:
    """A brush's path through `points`, or with no `radius` the polygon that they enclose."""

    def __init__(self, place: QPointF, colour: QColor, radius: int | None) -> None:
        self.points = [place]
        self.radius = radius
        self._colour = colour
        self._layers: WeakKeyDictionary[ViewportWidget, _PaintedPath] = WeakKeyDictionary()

    def paint(self, painter: QPainter, canvas: ViewportWidget) -> None:
        painter.save()
        painter.setClipRect(canvas.frame)
        if self.radius is None:
            painter.setPen(QPen(QColor("white"), 1))
            painter.setBrush(self._colour)
            painter.drawPolygon(canvas.transform.map(QPolygonF(self.points)))
        else:
            painter.setOpacity(self._colour.alphaF())
            painter.drawImage(0, 0, self._path(canvas, self.radius))
        painter.restore()

    def _path(self, canvas: ViewportWidget, radius: int) -> QImage:
        """The stroke's image for a canvas. Only new segments are painted, so long strokes stay quick."""
        layer, transform = self._layers.get(canvas), canvas.transform
        if layer is None or layer.transform != transform:
            image = QImage(
                canvas.size() * canvas.devicePixelRatioF(), QImage.Format.Format_ARGB32_Premultiplied
            )
            image.setDevicePixelRatio(canvas.devicePixelRatioF())
            image.fill(Qt.GlobalColor.transparent)
            layer = _PaintedPath(image, transform, 0)
        if layer.painted < len(self.points):
            line = transform.map(QPolygonF(self.points[max(layer.painted - 1, 0) :]))
            pen = QPen(QColor(self._colour.rgb()), max((2 * radius + 1) * canvas.scale, 1.5))
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            with QPainter(layer.image) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(pen)
                (painter.drawPolyline if len(self.points) > 1 else painter.drawPoints)(line)
        self._layers[canvas] = layer._replace(painted=len(self.points))
        return layer.image
