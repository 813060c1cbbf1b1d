"""The outlines of the counted objects over the panes, the cuts and joins, and the click that chooses one."""

from collections.abc import Sequence
from typing import Any, cast

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPen, QPolygonF

from fcm_seg.display.outlines import outline_picture
from fcm_seg.imaging.window import Window
from fcm_seg.objects.runs import Runs

from ..panes.canvas import Canvas
from ..panes.pictures import as_qimage
from ..session import Session
from ..tools.drawing import Erase
from ..tools.toolbox import Toolbox
from .tools import Cut, Join

_STILL = 4  # a pointer that moves further, in widget pixels, pans


class OutlineOverlay(QObject):
    clicked = Signal(int)  # an object's id, or 0 beside them all

    def __init__(self, session: Session, tools: Toolbox, canvases: Sequence[Canvas], parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._tools = session, tools
        self._runs: Runs | None = None
        self._chosen = 0
        self._pressed = QPointF()
        self._pictures: dict[Canvas, tuple[Any, QImage]] = {}
        for canvas in canvases:
            canvas.overlays.extend((self._paint, self._paint_strokes))
            canvas.installEventFilter(self)

    def show(self, runs: Runs | None, chosen: int = 0) -> None:
        self._runs, self._chosen = runs, chosen
        self._pictures.clear()
        self._tools.redrawn.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and self._runs and event.button() == Qt.MouseButton.LeftButton:
            is_still = (event.position() - self._pressed).manhattanLength() < _STILL
            if event.type() == QEvent.Type.MouseButtonPress:
                self._pressed = event.position()
            elif event.type() == QEvent.Type.MouseButtonRelease and is_still and self._tools.current.pans:
                place = cast(Canvas, watched).place_of(event.position())
                row, column = int(place.y() // 1), int(place.x() // 1)
                if 0 <= row < self._runs.shape[1] and 0 <= column < self._runs.shape[2]:
                    pixel = Window(row, column, row + 1, column + 1)
                    self.clicked.emit(self._runs.painted(self._plane, pixel).item())
        return False

    @property
    def _plane(self) -> int:
        return self._session.result.image.plane if self._session.result else 0

    def _paint(self, painter: QPainter, canvas: Canvas) -> None:
        if self._runs is None or self._plane >= self._runs.shape[0] or canvas.frame.isEmpty():
            return
        frame, view = canvas.frame, (canvas.frame, canvas.transform, self._plane)
        if canvas not in self._pictures or self._pictures[canvas][0] != view:
            corner, shape = canvas.place_of(QPointF(frame.topLeft())), (frame.height(), frame.width())
            rgba = outline_picture(
                self._runs, self._plane, (corner.x(), corner.y()), 1 / canvas.scale, shape, self._chosen
            )
            self._pictures[canvas] = view, as_qimage(rgba)
        painter.drawImage(frame.topLeft(), self._pictures[canvas][1])

    def _paint_strokes(self, painter: QPainter, canvas: Canvas) -> None:
        """Paint the cuts and joins. They also show with Erase, so that none is erased unseen."""
        if not (self._session.document and (self._runs or isinstance(self._tools.current, Erase))):
            return
        for edit in self._session.document.object_edits:
            if edit.plane == self._plane:
                painter.setPen(QPen((Cut if edit.action == "cut" else Join).colour, 1.5))
                painter.drawPolyline(canvas.transform.map(QPolygonF([QPointF(*at) for at in edit.points])))
