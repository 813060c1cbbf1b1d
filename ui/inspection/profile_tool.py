"""The tool that draws a profile's line."""

from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter

from .. import theme
from ..panes.viewport import ViewportWidget
from ..tools.toolbox import Tool

_GRAB = 8  # widget pixels, as are the two below
_SHORTEST = 3
_BAR = 6


class ProfileTool(Tool):
    lineChanged = Signal()

    name, text, icon, key = "profile", "Pro&file", "profile", "P"
    tip = "Drag a line across a boundary, and its ends to adjust it. Shift keeps it level or upright."

    def __init__(self) -> None:
        super().__init__()
        self.line: QLineF | None = None
        self.is_shown = False
        self._held: int | None = None  # the end that follows the pointer
        self._before: QLineF | None = None
        self._squared = False

    def clear(self) -> None:
        self._held = None
        self._set(None)

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        if self._held is not None:
            return
        self._before, self._squared = self.line, bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
        ends = (self.line.p1(), self.line.p2()) if self.line else ()
        near = [end for end, spot in enumerate(ends) if QLineF(spot, place).length() * canvas.scale < _GRAB]
        self._held = near[-1] if near else 1
        if not near:
            self._set(QLineF(place, place))

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        if self._held is None or self.line is None:
            return
        fixed = self.line.p1() if self._held else self.line.p2()
        if self._squared:
            is_level = abs(place.x() - fixed.x()) >= abs(place.y() - fixed.y())
            place = QPointF(place.x(), fixed.y()) if is_level else QPointF(fixed.x(), place.y())
        self._set(QLineF(fixed, place) if self._held else QLineF(place, fixed))

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        self.move(place, canvas)
        # After a mere click it waits for the other end, which is how the keyboard draws one.
        if self.line and self.line.length() * canvas.scale > _SHORTEST:
            self._held = None

    def abandon(self) -> bool:
        if self._held is None:
            return False
        self._held = None
        self._set(self._before)
        return True

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        if not self.is_shown or self.line is None:
            return
        line = canvas.transform.map(self.line)
        heads = [QLineF.fromPolar(_BAR + 3, line.angle() + turn).translated(line.p2()) for turn in (150, 210)]
        for pen in theme.outlined_pens(1.5):
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            painter.drawLines([line, *heads])
        painter.setPen(QColor(0, 0, 0, 200))
        painter.setBrush(QColor("white"))
        painter.drawEllipse(line.p1(), 3.5, 3.5)

    def _set(self, line: QLineF | None) -> None:
        self.line = line
        self.redrawn.emit()
        self.lineChanged.emit()
