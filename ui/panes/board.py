"""Holds the panes, side by side or as the large view, and shows those that are in view."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QScrollArea, QWidget

from ..tools.toolbox import Toolbox
from .canvas import Canvas
from .layout import GAP, has_spare_room, lay_out
from .pane import Pane
from .viewport import Viewport

_MADE_AT_ONCE = 6


class MapKey(NamedTuple):
    """A class's membership map, or that of one centre of the class."""

    number: int
    centre: int | None = None


class Board(QWidget):
    exposed = Signal()  # other panes are in view, or their size has changed
    saveAsked = Signal(object)
    mapAdded = Signal(object)

    def __init__(self, viewport: Viewport, tools: Toolbox) -> None:
        super().__init__()
        self.setObjectName("board")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setMinimumSize(560, 160)  # so that a dock and the strip of images fit a short screen
        self.maps: dict[MapKey, Pane] = {}
        self._made: dict[MapKey, Pane] = {}  # for maps that are yet to be shown
        self.enlarged: Pane | None = None
        self.shows_large = False
        self._is_large = self._is_due = False
        self._viewport = viewport
        self._tools = tools
        self.image, self.segmentation, self.uncertainty = self.main = [
            self._pane(title.lower(), title, self) for title in ("Image", "Segmentation", "Uncertainty")
        ]
        self._sheet = QWidget()
        self._sheet.setObjectName("maps")
        self._scroller = QScrollArea(self)
        self._scroller.setWidget(self._sheet)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroller.verticalScrollBar().valueChanged.connect(self._expose)

    @property
    def panes(self) -> list[Pane]:
        return [*self.main, *self.maps.values()]

    @property
    def in_view(self) -> list[Pane]:
        if self.enlarged:
            return [self.enlarged]
        opening = self._scroller.rect().translated(0, self._scroller.verticalScrollBar().value())
        return [pane for pane in self.panes if pane.parent() is self or pane.geometry().intersects(opening)]

    @property
    def leading(self) -> Canvas:
        """The canvas whose magnification is the one reported."""
        return (self.enlarged or self.image).canvas

    @property
    def pointed(self) -> Pane:
        """The pane under the pointer, or else the one with the focus, or else the segmentation."""
        focus = QApplication.focusWidget()
        chosen = [pane for pane in self.in_view if pane.underMouse()]
        chosen += [pane for pane in self.panes if focus and pane.isAncestorOf(focus)]
        return self.enlarged or next(iter(chosen), self.segmentation)

    def centre_on(self, x: float, y: float, density: float | None = None) -> None:
        """Bring a place to the middle of every pane, at `density` screen pixels per pixel if given."""
        zoom = None if density is None else max(1.0, self._viewport.zoom * density / self.leading.density)
        self._viewport.look_at(QPointF(x, y), zoom)
        self._viewport.point_at(QPointF(x, y))

    def set_maps(self, keys: Sequence[MapKey]) -> bool:
        """Whether the board has these maps now. Ask again if not: making many at once stalls the window."""
        if list(keys) == list(self.maps):
            return True
        lacking = [key for key in keys if key not in self.maps and key not in self._made]
        for key in lacking[:_MADE_AT_ONCE]:
            self._made[key] = self._pane(key, "", self._sheet)
        if len(lacking) > _MADE_AT_ONCE:
            return False
        earlier = self.maps
        self.maps = {key: earlier.get(key) or self._made.pop(key) for key in keys}
        for key in earlier.keys() - self.maps.keys():
            self.enlarged = None if self.enlarged is earlier[key] else self.enlarged
            earlier[key].hide()
            earlier[key].deleteLater()
        for key in self.maps.keys() - earlier.keys():
            self.mapAdded.emit(self.maps[key])
        self.arrange()
        return True

    def toggle_enlarged(self, pane: Pane | None) -> None:
        """Let a pane fill the board, or show all panes again."""
        if self.enlarged:
            self.enlarged.show_enlarged(False)
        self.enlarged = None if pane is self.enlarged else pane
        if self.enlarged:
            self.enlarged.show_enlarged(True)
        self.arrange()
        self.leading.setFocus()

    def set_large(self, is_large: bool) -> None:
        if is_large != self._is_large:
            self._is_large = is_large
            self.arrange()

    def reveal(self, key: MapKey) -> None:
        if key in self.maps and not any(pane.canvas.is_held for pane in self.panes):
            self._scroller.ensureWidgetVisible(self.maps[key], 0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def arrange(self) -> None:
        """Put the panes in their places. While a button is down in one, that waits until it is up."""
        self._is_due = any(pane.canvas.is_held for pane in self.panes)
        if self._is_due:
            return
        room, bounds = self.rect().adjusted(GAP, GAP, -GAP, -GAP), self._viewport.bounds
        for pane in self.panes:
            if self.enlarged not in (None, pane):
                pane.hide()
        self._scroller.setVisible(self.enlarged not in self.main)
        self.shows_large = self._is_large and not self.enlarged
        if self.enlarged in self.main:
            self.enlarged.place(self, room, shows_controls=True)
        elif self.enlarged:
            self._scroller.setGeometry(room)
            self._sheet.resize(room.size())
            self.enlarged.place(self._sheet, self._sheet.rect())
        else:
            aspect = bounds.width() / bounds.height()
            leads, opening, rest = lay_out(room, aspect, len(self.maps), self._is_large)
            self._scroller.setGeometry(opening)
            self._sheet.resize(opening.width(), max(opening.height(), rest[-1].bottom()))
            for pane, place in zip(self.panes, leads, strict=False):
                pane.place(self, place, shows_controls=True)
            for pane, place in zip(self.panes[len(leads) :], rest, strict=False):
                pane.place(self._sheet, place, pane is self.uncertainty and has_spare_room(place, aspect))
        self._expose()

    def _catch_up(self) -> None:
        if self._is_due:
            self.arrange()

    def _expose(self) -> None:
        """Show the panes in view. The others wait, since showing dozens at once stalls the window."""
        for pane in self.in_view:
            pane.show()
            pane.layout().activate()  # type: ignore[union-attr]
        self.exposed.emit()

    def _pane(self, key: object, title: str, parent: QWidget) -> Pane:
        pane = Pane(key, title, Canvas(self._viewport, self._tools), parent)
        pane.hide()
        pane.enlargeAsked.connect(self.toggle_enlarged)
        pane.saveAsked.connect(self.saveAsked)
        pane.canvas.letGo.connect(self._catch_up)
        return pane
