"""Tools that mark classes and exclude areas."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QSpinBox

from fcm_seg.segmentation import edits
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.result import Segmentation

from ..panes.canvas import Canvas
from ..panes.viewport import Viewport
from ..session import Session
from .toolbox import Tool

_VEIL = QColor(20, 20, 24, 150)
_RUBBING = QColor(255, 255, 255, 150)
_CLOSE_ENOUGH = 7  # widget pixels


class DrawingTool(Tool):
    """Shows its strokes itself until the panes do."""

    def __init__(self, session: Session, viewport: Viewport, radius: QSpinBox) -> None:
        super().__init__()
        self._session, self._viewport, self._radius = session, viewport, radius
        self._points: list[QPointF] = []
        self._erasing = False
        self._unshown: list[tuple[Stroke, QColor]] = []

    def forget_strokes(self) -> None:
        self._unshown.clear()

    def abandon(self) -> bool:
        had_points, self._points = bool(self._points), []
        self.redrawn.emit()
        return had_points

    def paint(self, painter: QPainter, canvas: Canvas, in_hand: bool) -> None:
        live = [(self._stroke(), self._colour())] if self._points else []
        if self._unshown or live:
            painter.save()
            painter.setClipRect(canvas.frame)
            for stroke, colour in (*self._unshown, *live):
                _paint_stroke(painter, canvas, stroke, colour)
            painter.restore()

    def _begin(self, place: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        self._points = [place]
        self._erasing = bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
        self.redrawn.emit()

    def _stroke(self) -> Stroke:
        return Stroke(int(not self._erasing), _plain(self._points), filled=True)

    def _colour(self) -> QColor:
        return _RUBBING if self._erasing else _VEIL

    def _commit(self) -> None:
        stroke, colour = self._stroke(), self._colour()
        self.abandon()
        reach = QPolygonF([QPointF(*point) for point in stroke.points]).boundingRect()
        margin = stroke.radius + 0.5
        if reach.adjusted(-margin, -margin, margin, margin).intersects(self._viewport.bounds):
            self._unshown.append((stroke, colour))
            self._apply(stroke)

    def _apply(self, stroke: Stroke) -> None:
        exclude = partial(edits.exclude, stroke=stroke, refit=self._session.refits)
        self._session.change("exclusion", exclude)


class Brush(DrawingTool):
    def press(self, place: QPointF, canvas: Canvas, modifiers: Qt.KeyboardModifier) -> None:
        self._begin(place, modifiers)

    def move(self, place: QPointF, canvas: Canvas) -> None:
        if self._points and QLineF(self._points[-1], place).length() * canvas.scale >= 1:
            self._points.append(place)

    def release(self, place: QPointF, canvas: Canvas) -> None:
        if self._points:
            self.move(place, canvas)
            self._commit()

    def scroll(self, notches: float) -> bool:
        radius = self._radius.value()
        if notches:
            self._radius.setValue(
                radius + max(1, round(radius * 0.2 * abs(notches))) * (1 if notches > 0 else -1)
            )
        return True

    def paint(self, painter: QPainter, canvas: Canvas, in_hand: bool) -> None:
        super().paint(painter, canvas, in_hand)
        if in_hand and self._viewport.pointer is not None and (canvas.underMouse() or canvas.hasFocus()):
            reach = (self._radius.value() + 0.5) * canvas.scale
            for pen in (QPen(QColor(0, 0, 0, 170), 3), QPen(QColor("white"), 1.2)):
                painter.setPen(pen)
                painter.drawEllipse(canvas.transform.map(self._viewport.pointer), reach, reach)

    def _stroke(self) -> Stroke:
        return Stroke(int(not self._erasing), _plain(self._points), self._radius.value())


class Mark(Brush):
    name, text, icon, key = "mark", "&Mark", "mark", "M"
    tip = "Click or drag over examples of a class. Number keys pick the class; Shift erases."

    def _stroke(self) -> Stroke:
        return replace(
            super()._stroke(), value=0 if self._erasing else self._session.picked, plane=self._session.plane
        )

    def _colour(self) -> QColor:
        if self._erasing or not self._session.result:
            return _RUBBING
        number = self._session.picked
        return QColor(completed(self._session.result.model.classes, number)[number - 1].colour)

    def _apply(self, stroke: Stroke) -> None:
        refit = self._session.refits
        self._session.edit("mark", lambda result: edits.add_mark(result.document, stroke, result, refit))


class Erase(Mark):
    name, text, icon, key = "erase", "&Erase", "erase", "E"
    tip = "Drag over marks or excluded areas to take them back."

    def _begin(self, place: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        super()._begin(place, Qt.KeyboardModifier.ShiftModifier)

    def _apply(self, stroke: Stroke) -> None:
        refit = self._session.refits

        def erase(result: Segmentation) -> Document:
            document = result.document
            if document.marks:
                document = edits.add_mark(document, stroke, result, refit)
            if document.excluded:
                document = edits.exclude(document, replace(stroke, plane=None), refit)
            return document

        self._session.edit("erasing", erase)


class ExcludeBrush(Brush):
    name, text, icon, key = "exclude_brush", "Exclude with a &brush", "exclude-brush", "B"
    tip = "Paint over what should not count. Shift takes it back."


class ExcludeRectangle(DrawingTool):
    name, text, icon, key = "exclude_rectangle", "Exclude a &rectangle", "exclude-rectangle", "X"
    tip = "Drag over what should not count, such as an info bar. Shift takes it back."

    def press(self, place: QPointF, canvas: Canvas, modifiers: Qt.KeyboardModifier) -> None:
        if not self._points:
            self._begin(place, modifiers)

    def move(self, place: QPointF, canvas: Canvas) -> None:
        if self._points:
            self._points[1:] = [place]

    def release(self, place: QPointF, canvas: Canvas) -> None:
        # After a mere click it waits for the other corner, which is how the keyboard draws one.
        if self._points and QLineF(self._points[0], place).length() * canvas.scale > 3:
            self._points = [
                _snapped(corner, canvas, self._viewport.bounds) for corner in (self._points[0], place)
            ]
            self._commit()

    def _stroke(self) -> Stroke:
        box = QRectF(self._points[0], self._points[-1])
        return replace(
            super()._stroke(),
            points=_plain([box.topLeft(), box.topRight(), box.bottomRight(), box.bottomLeft()]),
        )


class ExcludePolygon(DrawingTool):
    name, text, icon, key = "exclude_polygon", "Exclude a p&olygon", "exclude-polygon", "G"
    tip = "Click each corner of what should not count, then double-click or click the first again."

    def press(self, place: QPointF, canvas: Canvas, modifiers: Qt.KeyboardModifier) -> None:
        if not self._points:
            self._begin(place, modifiers)
        elif not any(_is_near(end, place, canvas) for end in (self._points[0], self._points[-1])):
            self._points.append(place)
        else:
            self.finish()

    def finish(self) -> bool:
        if len(self._points) < 3:
            return False
        self._commit()
        return True

    def paint(self, painter: QPainter, canvas: Canvas, in_hand: bool) -> None:
        super().paint(painter, canvas, in_hand)
        if self._points:
            painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
            if self._viewport.pointer is not None:
                painter.drawLine(canvas.transform.map(QLineF(self._points[-1], self._viewport.pointer)))
            painter.setPen(QColor("black"))
            painter.setBrush(QColor("white"))
            painter.drawEllipse(canvas.transform.map(self._points[0]), 4, 4)


def _plain(points: list[QPointF]) -> tuple[tuple[float, float], ...]:
    return tuple((round(point.x(), 2), round(point.y(), 2)) for point in points)


def _is_near(one: QPointF, other: QPointF, canvas: Canvas) -> bool:
    return QLineF(one, other).length() * canvas.scale < _CLOSE_ENOUGH


def _snapped(corner: QPointF, canvas: Canvas, bounds: QRectF) -> QPointF:
    """A corner near an edge of the image goes onto it, so that no sliver of an info bar is left."""

    def snap(value: float, end: float) -> float:
        near = min(_CLOSE_ENOUGH / canvas.scale, end / 50)
        return 0 if value < near else end if value > end - near else value

    return QPointF(snap(corner.x(), bounds.width()), snap(corner.y(), bounds.height()))


def _paint_stroke(painter: QPainter, canvas: Canvas, stroke: Stroke, colour: QColor) -> None:
    line = canvas.transform.map(QPolygonF([QPointF(*point) for point in stroke.points]))
    if stroke.filled:
        painter.setPen(QPen(QColor("white"), 1))
        painter.setBrush(colour)
        painter.drawPolygon(line)
        return
    width = max((2 * stroke.radius + 1) * canvas.scale, 1.5)
    painter.setPen(
        QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
    )
    if len(stroke.points) > 1:
        painter.drawPolyline(line)
    else:
        painter.drawPoints(line)
