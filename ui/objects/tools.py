"""Tools that cut and join objects, and that draw and move regions of interest."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Literal

from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor

from fcm_seg.objects.drawn import ObjectEdit, Roi
from fcm_seg.objects.rois import roi_at, roi_polygon
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke

from ..panes.viewport import ViewportWidget
from ..session import Session
from ..tools.drawing import DrawingTool, LineTool, OutlineTool, PolygonTool, RectangleTool

REGION_COLOUR = QColor(0, 220, 255)


def change_drawn(session: Session, label: str, change: Callable[[Document], Document]) -> None:
    """An undoable change to what is drawn for counting. The model on show stays."""
    session.edit(label, lambda result: change(replace(result.document, model=result.model)), draft=change)


def replace_region(session: Session, label: str, old: Roi, *new: Roi) -> None:
    """Put another region in the place of one, or with none delete it."""

    def replaced(document: Document) -> Document:
        rois = (each for roi in document.rois for each in (new if roi is old else (roi,)))
        return replace(document, rois=tuple(rois))

    change_drawn(session, label, replaced)


def corners_of(roi: Roi) -> list[QPointF]:
    return [QPointF(x, y) for x, y in roi_polygon(roi).tolist()]


class Cut(LineTool):
    name, text, icon, key = "cut_objects", "C&ut objects", "cut", "S"
    tip = "Drag right across an object to cut it in two."
    action: Literal["cut", "join"] = "cut"
    colour = QColor(255, 70, 70)

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        self._begin(place, Qt.KeyboardModifier.NoModifier, 0)

    def _paint_in_use(self) -> tuple[int, QColor]:
        return 1, self.colour

    def _apply(self, stroke: Stroke) -> None:
        edit = ObjectEdit(self.action, stroke.points, self._plane)
        change_drawn(
            self._session, self.action, lambda now: replace(now, object_edits=(*now.object_edits, edit))
        )


class Join(Cut):
    name, text, icon, key = "join_objects", "&Join objects", "join", "Shift+S"
    tip = "Drag from one object to another to make them one."
    action = "join"
    colour = QColor(60, 230, 120)


class _Region(DrawingTool):
    key = ""
    shape: Literal["rectangle", "ellipse", "polygon"] = "polygon"

    def _paint_in_use(self) -> tuple[int, QColor]:
        return 1, QColor(REGION_COLOUR.red(), REGION_COLOUR.green(), REGION_COLOUR.blue(), 50)

    def _apply(self, stroke: Stroke) -> None:
        x, y = zip(*stroke.points, strict=True)
        points = stroke.points if self.shape == "polygon" else ((min(x), min(y)), (max(x), max(y)))

        def add(document: Document) -> Document:
            names = (f"Region {number}" for number in count(len(document.rois) + 1))
            name = next(each for each in names if all(each != roi.name for roi in document.rois))
            return replace(document, rois=(*document.rois, Roi(name, self.shape, points)))

        change_drawn(self._session, "region", add)


class RectangleRegion(_Region, RectangleTool):
    name, text, icon, shape = "rectangle_region", "Rec&tangle", "roi-rectangle", "rectangle"
    tip = "Drag from corner to corner of a region of interest."


class EllipseRegion(_Region, RectangleTool):
    name, text, icon, shape = "ellipse_region", "E&llipse", "roi-ellipse", "ellipse"
    tip = "Drag across the box around a region of interest."

    def _between(self, one: QPointF, other: QPointF) -> list[QPointF]:
        return corners_of(Roi("", "ellipse", ((one.x(), one.y()), (other.x(), other.y()))))


class PolygonRegion(_Region, PolygonTool):
    name, text, icon = "polygon_region", "Pol&ygon", "roi-polygon"
    tip = "Click each corner of a region of interest, then double-click or click the first again."


class FreehandRegion(_Region, OutlineTool):
    name, text, icon = "freehand_region", "Free&hand", "roi-freehand"
    tip = "Drag around a region of interest."


class MoveRegion(_Region):
    name, text, icon = "move_region", "&Move a region", "pan"
    tip = "Drag a region of interest to another place, or click it to choose its row."
    cursor = Qt.CursorShape.SizeAllCursor
    picked = Signal(object)  # a `Roi`

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        if self._session.document and (roi := roi_at(self._session.document.rois, place.x(), place.y())):
            self._held, self._grip = roi, place
            self._begin(place, Qt.KeyboardModifier.NoModifier)
            self.move(place, canvas)
            self.picked.emit(roi)

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._ink:
            self._ink.points = corners_of(self._dragged_to(place))

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._ink and QLineF(self._grip, place).length() * canvas.scale > 3:
            self._dropped = self._dragged_to(place)
            self.move(place, canvas)
            self._commit(self._ink)
        self.abandon()

    def _dragged_to(self, place: QPointF) -> Roi:
        """By whole pixels, so that it holds as many as before."""
        return self._held.moved(round(place.x() - self._grip.x()), round(place.y() - self._grip.y()))

    def _apply(self, stroke: Stroke) -> None:
        replace_region(self._session, "moving", self._held, self._dropped)
