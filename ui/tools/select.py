"""The Select tool: the object under the pointer is outlined, and a click makes it marks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from fcm_seg.display.panes import View
from fcm_seg.errors import Cancelled
from fcm_seg.picking.selector import Gesture, Made, Plan, Selector, Sight
from fcm_seg.progress import Progress
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..panes.board import Board
from ..panes.viewport import Viewport, ViewportWidget
from ..session import Session
from .toolbox import Tool

_LOOKING, _HOVERING = "select view", "select hover"
_LEAST_BOX, _SAME_PLACE = 6, 3  # widget pixels
_SETTLING_MILLISECONDS = 300  # after a pan or zoom
_REMOVAL = QColor(255, 255, 255)


class _Preview(NamedTuple):
    gesture: Gesture
    document: Document
    plan: Plan
    outline: QPainterPath


class Select(Tool):
    name, text, icon, key = "select", "Selec&t", "select", "A"
    tip = "Click an object, or drag a box around it. Shift removes; Q steps from part to whole."
    takes_class = needs_room = True

    picked = Signal(object)  # the document before, once a pick has its result
    networkFailed = Signal()

    def __init__(self, session: Session, jobs: JobRunner, viewport: Viewport, board: Board) -> None:
        super().__init__()
        self._session, self._jobs, self._viewport, self._board = session, jobs, viewport, board
        self.selector = Selector()
        self.preview: _Preview | None = None
        self._uses_network = self._is_in_hand = self._removes = False
        self._canvas: ViewportWidget | None = None  # that the pointer was last over
        self._corner: QPointF | None = None  # where the button went down
        self._sought: Sight | None = None  # that is being prepared, or that failed
        self._stepped: Plan | None = None  # whose size the preview keeps, while the pointer stays within it
        self._turned = 0.0  # of the wheel, in notches that have not made a step yet
        self._settling = QTimer(self, singleShot=True, interval=_SETTLING_MILLISECONDS)
        self._settling.timeout.connect(self._look)
        viewport.moved.connect(self._view_changed)
        session.viewChanged.connect(self._view_changed)
        viewport.pointerMoved.connect(lambda: None if viewport.pixel else self._show(None))
        session.imageOpened.connect(self._start_afresh)
        session.resultChanged.connect(self._look)
        self.picked.connect(self._look)
        session.classPicked.connect(self._hover)

    def take(self, is_in_hand: bool, uses_network: bool) -> None:
        self._is_in_hand, self._uses_network, self._sought = is_in_hand, uses_network, None
        if not is_in_hand:
            self._jobs.drop(_LOOKING)
        self._show(None)
        self._look()

    def step(self, steps: int = 1) -> None:
        """Step to a larger or smaller mask of the outlined object, or else of the last pick."""
        selector, place, result = self.selector, self._viewport.pointer, self._session.result

        def under_pointer(document: Document) -> Made | None:
            return None if place is None else selector.under(document, place.x(), place.y())

        def edit(result: Segmentation) -> Document:
            made = under_pointer(result.document) or next(iter(selector.standing(result.document)), None)
            if made is None or len(made.pick.readings) == 1:
                return result.document
            return selector.applied(result, selector.stepped(made, steps))

        if self.preview and result and not (under_pointer(result.document) or self._session.is_editing):
            self._stepped = self.preview.plan._replace(pick=self.preview.plan.pick.stepped(steps))
            return self._hover()
        self._edit(edit)

    def regroup(self, alone: bool) -> None:
        self._edit(partial(self.selector.regrouped, alone=alone))

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        self._canvas, self._corner, self._removes = canvas, place, _removes(modifiers)

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        self._canvas = canvas
        if self._corner is None:
            self._removes = _removes(QApplication.keyboardModifiers())
            self._look()
        elif self._box(place, canvas) is not None:
            self._show(None)

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        corner, box, self._corner = self._corner, self._box(place, canvas), None
        if corner is None or not (sight := self._sight()):
            return
        if box is not None:
            box &= QRectF(sight.window.left, sight.window.top, sight.window.width, sight.window.height)
        is_on_image = self._viewport.bounds.contains(corner) if box is None else not box.isEmpty()
        if not is_on_image:
            return self.redrawn.emit()
        where = (corner.x(), corner.y()) if box is None else box.getCoords()
        gesture, seen = Gesture(sight, self._session.picked, where, self._removes), self.preview  # type: ignore[arg-type]
        is_seen = (
            seen
            and box is None
            and (seen.gesture.number, seen.gesture.removes) == (gesture.number, gesture.removes)
            and QLineF(QPointF(*seen.gesture.place), corner).length() * canvas.scale <= _SAME_PLACE
        )
        selector, stepped, self._stepped = self.selector, self._stepped, None

        def edit(result: Segmentation) -> Document:
            if result.image.source is not sight.image.source or result.image.plane != sight.image.plane:
                return result.document
            if seen and is_seen and seen.document.marks is result.document.marks:
                return selector.applied(result, seen.plan)
            return selector.applied(result, _planned(selector, result.document, gesture, stepped))

        self._look()
        self._edit(edit)

    def scroll(self, notches: float) -> bool:
        self._turned += notches
        if steps := int(self._turned):
            self._turned -= steps
            self.step(steps)
        return True

    def abandon(self) -> bool:
        corner, self._corner = self._corner, None
        self._show(None)
        return corner is not None

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        result, pointer = self._session.result, self._viewport.pointer
        if not (in_hand and result):
            return
        painter.setClipRect(canvas.frame)
        path = QPainterPath()
        if self.preview:
            path, number = canvas.transform.map(self.preview.outline), self.preview.plan.number
            tint = QColor(completed(result.model.classes, number)[number - 1].colour if number else _REMOVAL)
            tint.setAlpha(110)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # the outline covers its edge
            if canvas is self._board.image.canvas:  # on a map it would pass for a value
                painter.fillPath(path, tint)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        elif pointer is not None and self._canvas and (box := self._box(pointer, self._canvas)) is not None:
            path.addRect(canvas.transform.mapRect(box))
        # Only pens of one pixel are quick on a long path.
        painter.strokePath(path.translated(1, 1), QPen(QColor(0, 0, 0, 200), 1))
        painter.strokePath(path, QPen(QColor("white"), 1))

    def _box(self, place: QPointF, canvas: ViewportWidget) -> QRectF | None:
        if self._corner is None:
            return None
        box = QRectF(self._corner, place).normalized()
        return box if min(box.width(), box.height()) * canvas.scale >= _LEAST_BOX else None

    def _edit(self, edit: Callable[[Segmentation], Document]) -> None:
        before = self._session.document
        self._session.edit("pick", edit)
        self._session.with_result(lambda _: self.picked.emit(before))
        self.redrawn.emit()

    def _sight(self) -> Sight | None:
        result, view = self._session.result, self._session.view
        if not (self._is_in_hand and result):
            return None
        canvas = self._canvas if self._canvas and isValid(self._canvas) else None  # a class's pane can go
        window = (canvas if canvas and canvas.isVisible() else self._board.leading).visible
        window = window.clipped(result.image.info.window)
        looks = View(contrast=view.contrast, channels=view.channels)
        return None if window.is_empty else Sight(result.image, window, looks, self._uses_network)

    def _start_afresh(self) -> None:
        self._jobs.drop(_LOOKING)
        self.selector, self._sought, self._stepped = Selector(), None, None
        self.abandon()

    def _view_changed(self) -> None:
        if self._is_in_hand:
            self._settling.start()

    def _look(self) -> None:
        """Prepare what is in view, unless that has been done, and outline what is under the pointer."""
        if self._settling.isActive() or not (sight := self._sight()):
            return
        if self.selector.is_prepared(sight):
            return self._hover()
        self._show(None)
        if self._sought and self._sought.serves(sight):
            return
        self._sought = sight

        def done(_: object) -> None:
            self._sought = None
            self._look()

        def failed(error: Exception) -> None:
            self._jobs.report(error)
            if isinstance(error, Cancelled):
                self.putDown.emit()  # it has nothing to outline
            elif sight.network:
                self.networkFailed.emit()

        self._jobs.submit(
            _LOOKING, partial(self.selector.picker, sight), done, failed, label="Looking for objects"
        )

    def _hover(self) -> None:
        sight, place, latest = self._sight(), self._viewport.pointer, self._session.document
        if not (sight and latest and place is not None and self._viewport.pixel) or self._corner is not None:
            return
        if self._session.is_editing or not self.selector.is_prepared(sight):
            return
        if self._stepped and not self._stepped.pick.selection.holds(place.x(), place.y()):
            self._stepped = None
        gesture = Gesture(sight, self._session.picked, (place.x(), place.y()), self._removes)
        selector, stepped, document = self.selector, self._stepped, latest.at(sight.image.plane)

        def work(progress: Progress) -> _Preview:
            plan, outline = _planned(selector, document, gesture, stepped), QPainterPath()
            for line in plan.pick.selection.outlines:
                outline.addPolygon(QPolygonF([QPointF(x, y) for x, y in line.tolist()]))
            return _Preview(gesture, document, plan, outline)

        self._jobs.submit(_HOVERING, work, self._show, patient=True)

    def _show(self, preview: _Preview | None) -> None:
        if preview is None:
            self._jobs.drop(_HOVERING)
        if preview is not self.preview:
            self.preview = preview
            self.redrawn.emit()


def _removes(modifiers: Qt.KeyboardModifier) -> bool:
    return bool(modifiers & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.AltModifier))


def _planned(selector: Selector, document: Document, gesture: Gesture, stepped: Plan | None) -> Plan:
    plan = selector.plan(document, gesture)
    return plan._replace(pick=plan.pick.sized_like(stepped.pick)) if stepped else plan
