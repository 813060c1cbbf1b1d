"""The base class of tools, and the set from which one is chosen."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QPointF, Qt, Signal
from PySide6.QtGui import QAction, QPainter
from PySide6.QtWidgets import QMenu

from ..commands import Commands
from ..panes.viewport import ViewportWidget


class Tool(QObject):
    """The pan tool, and the base of all others. Emit `redrawn` to repaint every pane.

    Places are in image pixels and may lie outside the image.
    """

    redrawn = Signal()
    putDown = Signal()  # the tool asks to be replaced by Pan

    name = "pan"
    text = "&Pan"
    icon = "pan"
    key = "H"
    tip = "Drag to pan and scroll to zoom. Double-click a pane to enlarge it."
    takes_class = False  # it stays in hand when a class is chosen, and the strip shows the classes
    needs_room = False  # taking it up brings the large view
    cursor = Qt.CursorShape.CrossCursor

    @property
    def pans(self) -> bool:
        return type(self) is Tool

    def press(self, place: QPointF, canvas: ViewportWidget, modifiers: Qt.KeyboardModifier) -> None:
        """The left button went down."""

    def move(self, place: QPointF, canvas: ViewportWidget) -> None:
        """The crosshair moved, with or without a button down."""

    def release(self, place: QPointF, canvas: ViewportWidget) -> None:
        """The left button came up."""

    def enter(self, place: QPointF, canvas: ViewportWidget) -> None:
        """The Enter key, which is a click at the crosshair."""
        self.press(place, canvas, Qt.KeyboardModifier.NoModifier)
        self.release(place, canvas)

    def scroll(self, notches: float) -> bool:
        """The wheel turned with a modifier key held, perhaps by part of a notch. True if that was used."""
        return False

    def finish(self) -> bool:
        """A double click. True if that ended a shape."""
        return False

    def abandon(self) -> bool:
        """Drop an unfinished shape, on Escape or a change of tool or image. True if there was one."""
        return False

    def paint(self, painter: QPainter, canvas: ViewportWidget, in_hand: bool) -> None:
        """Draw over a pane in widget coordinates; `canvas.transform` maps places to them."""


class Toolbox(QObject):
    changed = Signal()
    redrawn = Signal()

    def __init__(self, commands: Commands, has_image: Callable[[], bool], parent: QObject) -> None:
        super().__init__(parent)
        self.all: dict[str, Tool] = {}
        self._commands, self._has_image = commands, has_image
        self._group = commands.group([])
        self.current = Tool()
        self.add(self.current).setChecked(True)

    def add(self, tool: Tool, in_toolbar: bool = True, place: str | QMenu = "tools/tools") -> QAction:
        """Give a tool its key, its menu entry and its button."""
        tool.setParent(self)
        tool.redrawn.connect(self.redrawn)
        tool.putDown.connect(lambda: self.choose(Tool.name))
        self.all[tool.name] = tool
        action = self._commands.add(
            tool.name,
            tool.text,
            place,
            lambda: self.choose(tool.name),
            keys=tool.key or (),
            icon=tool.icon,
            tip=tool.tip,
            when=self._has_image,
            checked=False,
        )
        self._group.addAction(action)
        if in_toolbar:
            self._commands.show_in_toolbar(action, "tools", action.iconText())
        return action

    def choose(self, name: str) -> None:
        if self.all[name] is not self.current:
            self.current.abandon()
        self.current = self.all[name]
        self._commands[name].setChecked(True)
        self.changed.emit()
        self.redrawn.emit()

    def paint(self, painter: QPainter, canvas: ViewportWidget) -> None:
        for tool in self.all.values():
            painter.save()
            tool.paint(painter, canvas, tool is self.current)
            painter.restore()
