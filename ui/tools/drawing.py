"""Tools that mark classes, fix pixels and exclude areas."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QSpinBox

from fcm_seg.errors import InputError
from fcm_seg.objects.rois import all_but
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.marks_use import decided
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..panes.viewport import Viewport, ViewportWidget
from ..session import Session
from .ink import Ink
from .toolbox import Tool

_VEIL = QColor(20, 20, 24, 150)
_RUBBING = QColor(255, 255, 255, 150)
_CLOSE_ENOUGH = 7  # widget pixels
_SHORTEST_SEGMENT = 2


class DrawingTool(Tool):
    """A tool that draws strokes, and paints them itself until the panes show them."""

    always_erases = False

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__()
        self._session, self._viewport = session, viewport
        self._ink: Ink | None = None
        self._value = 0
        self._plane = 0  # on which the stroke began
        self._unshown: list[Ink] = []
        session.imageOpened.connect(self.forget_strokes)
        session.imageOpened.connect(self.abandon)

    def forget_strokes(self) -> None:
        if self._unshown:
            self._unshown.clear()
            self.redrawn.emit()

    def abandon(self) -> bool:
        ink, self._ink = self._ink, None
        self.redrawn.emit()
        return ink is not None

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        for ink in filter(None, (*self._unshown, self._ink)):
            ink.paint(painter, canvas)

    def _begin(self, place: QPointF, modifiers: Qt.KeyboardModifier, radius: int | None = None) -> None:
        erases = self.always_erases or modifiers & Qt.KeyboardModifier.ShiftModifier
        self._value, colour = (0, _RUBBING) if erases else self._paint_in_use()
        self._ink, self._plane = Ink(place, colour, radius), self._session.plane
        self.redrawn.emit()

    def _paint_in_use(self) -> tuple[int, QColor]:
        return 1, _VEIL

    def _commit(self, ink: Ink) -> None:
        self.abandon()
        margin = (ink.radius or 0) + 0.5
        reach = QPolygonF(ink.points).boundingRect().adjusted(-margin, -margin, margin, margin)
        if reach.intersects(self._viewport.bounds):
            self._unshown.append(ink)
            points = tuple((round(point.x(), 2), round(point.y(), 2)) for point in ink.points)
            self._apply(Stroke(self._value, points, ink.radius or 0, filled=ink.radius is None))

    def _apply(self, stroke: Stroke) -> None:
        self._session.change("exclusion", partial(edits.exclude, stroke=stroke))


class LineTool(DrawingTool):
    """Follows the pointer while its button is down."""

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._ink and QLineF(self._ink.points[-1], place).length() * canvas.scale >= _SHORTEST_SEGMENT:
            self._ink.points.append(place)

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._ink:
            if place != self._ink.points[-1]:
                self._ink.points.append(place)
            self._commit(self._ink)


class Brush(LineTool):
    needs_room = True

    def __init__(self, session: Session, viewport: Viewport, radius: QSpinBox) -> None:
        super().__init__(session, viewport)
        self.radius = radius
        self._exact_radius = 0.0  # so that parts of a notch add up

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        self._begin(place, modifiers, self.radius.value())

    def scroll(self, notches: float) -> bool:
        box = self.radius
        if round(self._exact_radius) != box.value():
            self._exact_radius = box.value()
        # A fifth for each notch, and at least a pixel.
        by_share, by_pixel = self._exact_radius * 1.2**notches, self._exact_radius + notches
        wanted = max(by_share, by_pixel) if notches > 0 else min(by_share, by_pixel)
        self._exact_radius = min(max(wanted, box.minimum()), box.maximum())
        box.setValue(round(self._exact_radius))
        return True

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        super().paint(painter, canvas, in_hand)
        if in_hand and self._viewport.pointer is not None and (canvas.underMouse() or canvas.hasFocus()):
            reach = (self.radius.value() + 0.5) * canvas.scale
            for pen in theme.outlined_pens(1.2):
                painter.setPen(pen)
                painter.drawEllipse(canvas.transform.map(self._viewport.pointer), reach, reach)


class Mark(Brush):
    name, text, icon, key = "mark", "&Mark", "mark", "M"
    tip = "Teach: click or drag over examples of a class. Number keys pick the class; Shift erases."
    undo_label = "mark"

    def _paint_in_use(self) -> tuple[int, QColor]:
        assert self._session.result
        number = self._session.picked
        return number, QColor(completed(self._session.result.model.classes, number)[number - 1].colour)

    def _apply(self, stroke: Stroke) -> None:
        draw = partial(self._drawn, replace(stroke, plane=self._plane))
        self._session.edit(self.undo_label, lambda result: draw(result.document, result), draft=draw)

    def _drawn(self, stroke: Stroke, document: Document, shown: Segmentation | None = None) -> Document:
        change = edits.erase if self.always_erases else edits.add_mark
        document = decided(document) if stroke.value else document
        try:
            return change(document, stroke, shown)
        except InputError:  # the plane can no longer be read, which must not cost the stroke
            return change(document, stroke, None)


class Fix(Mark):
    name, text, icon, key = "fix", "&Fix", "fix", "V"
    tip = "Paint a class over a mistake. Only these pixels of this image change, and nothing is learned."
    undo_label = "fix"

    def _drawn(self, stroke: Stroke, document: Document, shown: Segmentation | None = None) -> Document:
        if shown is None:
            return edits.fix(document, stroke)
        if stroke.value > len(shown.numbers):
            raise InputError("A fix cannot add a class; teach it with Mark first.")
        return edits.fix(edits.pinned(shown), stroke)  # so that it follows its class through a refit


class Erase(Mark):
    name, text, icon, key = "erase", "&Erase", "erase", "E"
    tip = "Drag over marks, fixes, soft edges, cuts, joins or excluded areas to take them back."
    undo_label = "erasing"
    always_erases = True


class ExcludeBrush(Brush):
    name, text, icon, key = "exclude_brush", "Exclude with a &brush", "exclude-brush", "B"
    tip = "Paint over what should not count. Shift takes it back."


class RectangleTool(DrawingTool):
    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        if self._ink is None:
            self._corner = place
            self._begin(place, modifiers)

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._ink:
            self._ink.points = self._between(self._corner, place)

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        # After a mere click it waits for the other corner, which is how the keyboard draws one.
        if self._ink and QLineF(self._corner, place).length() * canvas.scale > 3:
            ends = (_snapped(end, canvas, self._viewport.bounds) for end in (self._corner, place))
            self._ink.points = self._between(*ends)
            self._commit(self._ink)

    def _between(self, one: QPointF, other: QPointF) -> list[QPointF]:
        return [one, QPointF(other.x(), one.y()), other, QPointF(one.x(), other.y())]


class PolygonTool(DrawingTool):
    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        if self._ink is None:
            self._begin(place, modifiers)
        elif any(_is_near(self._ink.points[end], place, canvas) for end in (0, -1)):
            self.finish()
        else:
            self._ink.points.append(place)
            self.redrawn.emit()

    def finish(self) -> bool:
        if self._ink is None or len(self._ink.points) < 3:
            return False
        self._commit(self._ink)
        return True

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        super().paint(painter, canvas, in_hand)
        if self._ink:
            painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
            if self._viewport.pointer is not None:
                painter.drawLine(canvas.transform.map(QLineF(self._ink.points[-1], self._viewport.pointer)))
            painter.setPen(QColor("black"))
            painter.setBrush(QColor("white"))
            painter.drawEllipse(canvas.transform.map(self._ink.points[0]), 4, 4)


class OutlineTool(PolygonTool):
    """A drag draws freehand, and clicks draw a polygon, which is how the keyboard does it."""

    _is_dragging = False

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        self._is_dragging = self._ink is None
        super().press(place, canvas, modifiers)

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._ink and self._is_dragging:
            least = _SHORTEST_SEGMENT if len(self._ink.points) > 1 else _CLOSE_ENOUGH
            if QLineF(self._ink.points[-1], place).length() * canvas.scale >= least:
                self._ink.points.append(place)

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self.finish()


class ExcludeRectangle(RectangleTool):
    name, text, icon, key = "exclude_rectangle", "Exclude a &rectangle", "exclude-rectangle", "X"
    tip = "Drag over what should not count, such as a data bar. Shift takes it back."


class ExcludePolygon(PolygonTool):
    name, text, icon, key = "exclude_polygon", "Exclude a p&olygon", "exclude-polygon", "G"
    tip = "Click each corner of what should not count, then double-click or click the first again."


class KeepOnly(OutlineTool):
    name, text, icon, key = "keep_only", "&Keep only this area", "keep", "Shift+X"
    tip = "Drag around what should count, or click its corners. Shift keeps a further area."

    def _paint_in_use(self) -> tuple[int, QColor]:
        return 1, _RUBBING

    def _apply(self, stroke: Stroke) -> None:
        assert self._session.document
        whole = self._session.document.image.info.window
        super()._apply(replace(stroke, points=all_but(stroke.points, whole)) if stroke.value else stroke)


def _is_near(one: QPointF, other: QPointF, canvas: ViewportWidget) -> bool:
    return QLineF(one, other).length() * canvas.scale < _CLOSE_ENOUGH


def _snapped(corner: QPointF, canvas: ViewportWidget, bounds: QRectF) -> QPointF:
    """Snap a corner to the image's edge if it is near, so that no sliver of a data bar is left."""

    def snap(value: float, end: float) -> float:
        near = min(_CLOSE_ENOUGH / canvas.scale, end / 50)
        return 0 if value < near else end if value > end - near else value

    return QPointF(snap(corner.x(), bounds.width()), snap(corner.y(), bounds.height()))
