"""Paints pictures at the shared zoom, and turns mouse and keys into places in the image."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QEnterEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QRegion,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractSpinBox

from .. import theme
from ..tools.toolbox import Toolbox
from ..widgets import is_typing
from .pictures import PlacedImage, checkerboard
from .viewport import Viewport, ViewportWidget

_LARGEST_PIXEL = 64
_NOTCH, _ZOOM_PER_NOTCH = 120, 1.25
_RELEASE_LOST = (QEvent.Type.Hide, QEvent.Type.WindowDeactivate, QEvent.Type.WindowBlocked)
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Canvas(ViewportWidget):
    doubleClicked = Signal()
    letGo = Signal()

    def __init__(self, viewport: Viewport, tools: Toolbox) -> None:
        super().__init__(viewport)
        self.picture: PlacedImage | None = None  # of the part in view
        self.overview: PlacedImage | None = None  # of the whole, for parts that a pan uncovers
        self.overlays: list[Callable[[QPainter, Canvas], None]] = []  # painted in widget coordinates
        self.is_held = False  # a button is down in it
        self._tools = tools
        self._grabbed: QPointF | None = None
        self._space_held = False
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(40, 24)
        for signal in (viewport.moved, viewport.pointerMoved, tools.redrawn):
            signal.connect(self.update)
        tools.changed.connect(self._show_cursor)
        self._show_cursor()

    def zoom_by(self, factor: float, position: QPointF | None = None) -> None:
        """Zoom, keeping what is at a position of the widget there."""
        middle = QRectF(self.rect()).center()
        position = middle if position is None else position
        actual = 1 / (self.fitted_scale * self.devicePixelRatioF())
        zoom = min(max(self._viewport.zoom * factor, min(1, actual)), max(1, _LARGEST_PIXEL * actual))
        self._viewport.look_at(
            self.place_of(position) + (middle - position) / (self.fitted_scale * zoom), zoom
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("canvas"))
            if self.picture is None:
                return
            self.paint_pictures(painter, self)
            painter.setClipping(False)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for overlay in (*self.overlays, self._tools.paint):
                painter.save()
                overlay(painter, self)
                painter.restore()
            if self._viewport.pixel and not self.underMouse():
                self._paint_crosshair(painter)

    def draw(self, painter: QPainter, picture: PlacedImage, smooth: bool = False) -> None:
        """Paint a picture where it lies. Once zoomed in, each pixel is a crisp square."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth or self.density < 2)
        painter.drawImage(self.transform.mapRect(picture.area), picture.image)

    def paint_pictures(self, painter: QPainter, source: "Canvas", see_through: bool = False) -> None:
        """Paint the picture of this or another canvas, and its overview where that does not reach."""
        left = QRegion(self.transform.mapRect(self._viewport.bounds).toRect() & self.rect())
        for picture in filter(None, (source.picture, source.overview)):
            region = left & self.transform.mapRect(picture.area).toRect()
            if not region.isEmpty():
                painter.setClipRegion(region)
                if not see_through:
                    painter.fillRect(region.boundingRect(), checkerboard(theme.is_dark()))
                self.draw(painter, picture)
                left = left.subtracted(region)

    def _paint_crosshair(self, painter: QPainter) -> None:
        assert self._viewport.pointer is not None
        spot = self.transform.map(self._viewport.pointer)
        arms = [QLineF(spot + QPointF(*way) * 3, spot + QPointF(*way) * 10) for way in _ARROWS.values()]
        for pen in theme.outlined_pens(1.2):
            painter.setPen(pen)
            painter.drawLines(arms)

    def _show_cursor(self) -> None:
        idle = Qt.CursorShape.OpenHandCursor if self._space_held else self._tools.current.cursor
        self.setCursor(idle if self._grabbed is None else Qt.CursorShape.ClosedHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is None:
            return
        self.is_held, place = True, self.place_of(event.position())
        if event.button() != Qt.MouseButton.LeftButton or self._space_held or self._tools.current.pans:
            self._grabbed = place
            self._show_cursor()
        else:
            self._tools.current.press(place, self, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is not None:
            from_middle = event.position() - QRectF(self.rect()).center()
            self._viewport.look_at(self._grabbed - from_middle / self.scale)
        self._point_at(self.place_of(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is not None:
            self._grabbed = None
            self._show_cursor()
        elif self.picture:
            self._tools.current.release(self.place_of(event.position()), self)
        if not event.buttons():
            self._let_go()

    def _let_go(self) -> None:
        if self.is_held:
            self.is_held = False
            self.letGo.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._tools.current.pans:
            self.doubleClicked.emit()
        elif not self._tools.current.finish():
            self.mousePressEvent(event)

    def enterEvent(self, event: QEnterEvent) -> None:
        # Number keys over a pane pick a class, and must not land in the box that was last used.
        focus = self.window().focusWidget()
        if isinstance(focus, QAbstractSpinBox) and not is_typing(focus):
            self.setFocus()

    def leaveEvent(self, event: QEvent) -> None:
        self._viewport.point_at(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A trackpad sends many small parts of a notch, and goes on after the fingers have left it."""
        turn = event.angleDelta()
        if event.modifiers() == Qt.KeyboardModifier.NoModifier:
            self.zoom_by(_ZOOM_PER_NOTCH ** (turn.y() / _NOTCH), event.position())
        elif event.phase() != Qt.ScrollPhase.ScrollMomentum:
            notches = max(turn.y(), turn.x(), key=abs) / _NOTCH  # Alt or Shift turns the wheel sideways
            if not self._tools.current.scroll(notches):
                self.zoom_by(_ZOOM_PER_NOTCH**notches, event.position())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_by(1 + event.value(), event.position())
            return True
        if event.type() == QEvent.Type.FocusOut:
            self._hold_space(False)
        if event.type() in _RELEASE_LOST:
            self._let_go()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        middle = self.place_of(QRectF(self.rect()).center())
        place = middle if self._viewport.pointer is None else self._viewport.pointer
        if event.key() in _ARROWS:
            stride = 1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else max(1, 12 / self.scale)
            move = QPointF(*_ARROWS[Qt.Key(event.key())]) * stride
            if self._viewport.bounds.contains(place + move):
                if not self.rect().contains(self.transform.map(place + move * 2).toPoint()):
                    self._viewport.look_at(middle + move)
                self._point_at(place + move)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.picture:
            self._tools.current.enter(place, self)
        elif event.key() == Qt.Key.Key_Space:
            self._hold_space(True)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def _hold_space(self, held: bool) -> None:
        self._space_held = held
        self._show_cursor()

    def _point_at(self, place: QPointF) -> None:
        self._viewport.point_at(place)
        self._tools.current.move(place, self)
