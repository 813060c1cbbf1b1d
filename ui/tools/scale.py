"""Set scale: drag along the picture's own scale bar, and type its length."""

import math

from PySide6.QtCore import QLineF, QPointF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from .. import dialogs
from ..panes.viewport import ViewportWidget
from ..pixel_size import BarLengthDialog, set_pixel_size
from ..session import Session
from .toolbox import Tool, Toolbox

_SHORTEST, _TICK = 6, 7  # widget pixels
_LEVEL = math.tan(math.radians(6))


class ScaleTool(Tool):
    name, text, icon, key = "set_scale", "&Set scale", "scale", "Shift+P"
    tip = "Drag from one end of the picture's own scale bar to the other, then type its length."

    def __init__(self, window: QWidget, session: Session, tools: Toolbox) -> None:
        super().__init__()
        self._window, self._session, self._tools = window, session, tools
        self._line: QLineF | None = None
        self._is_drawn = False
        session.imageOpened.connect(self.abandon)

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        if self._line is None:
            self._line = QLineF(place, place)

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._line is None or self._is_drawn:
            return
        # Scale bars are level or upright, and hands are not. A ruler in a photograph may lie any way.
        way = place - self._line.p1()
        across = way.x() * (abs(way.x()) > _LEVEL * abs(way.y()))
        down = way.y() * (abs(way.y()) > _LEVEL * abs(way.x()))
        self._line.setP2(self._line.p1() + QPointF(across, down))
        self.redrawn.emit()

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        self.move(place, canvas)
        # After a mere click it waits for the other end, which is how the keyboard draws one.
        if self._line is not None and not self._is_drawn and self._line.length() * canvas.scale > _SHORTEST:
            self._is_drawn = True
            QTimer.singleShot(0, self, self._ask)  # once the pane has let go of the pointer

    def abandon(self) -> bool:
        line, self._line, self._is_drawn = self._line, None, False
        self.redrawn.emit()
        return line is not None

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        if self._line is None:
            return
        line = canvas.transform.map(self._line)
        tick = QLineF.fromPolar(_TICK, line.angle() + 90).p2()
        ticks = [QLineF(end - tick, end + tick) for end in (line.p1(), line.p2())]
        for pen in (QPen(QColor(0, 0, 0, 200), 3), QPen(QColor("yellow"), 1)):
            painter.setPen(pen)
            painter.drawLines([line, *ticks])

    def _ask(self) -> None:
        if self._line is None or self._session.document is None:
            return
        dialog = BarLengthDialog(self._window, self._line, self._session.document.pixel_size)
        if dialogs.run(dialog):
            set_pixel_size(self._session, dialog.pixel_size)
            self._tools.choose("pan")
        self.abandon()
