"""Lays the panes out to suit the image's shape, the number of classes and the window's size."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QScrollArea, QWidget

from ..tools.toolbox import Toolbox
from .canvas import Canvas
from .pane import FOOTER_HEIGHT, HEADER_HEIGHT, Pane
from .viewport import Viewport

_GAP = 8
_MAIN_TRIM = HEADER_HEIGHT + FOOTER_HEIGHT + 2
_MAP_TRIM = HEADER_HEIGHT + 8
_NARROWEST_MAP = 190
_SCROLL_BAR = 10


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
        self.setMinimumSize(560, 300)
        self.maps: dict[MapKey, Pane] = {}
        self.enlarged: Pane | None = None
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
        self._scroller.verticalScrollBar().valueChanged.connect(self.exposed)

    @property
    def panes(self) -> list[Pane]:
        return [*self.main, *self.maps.values()]

    @property
    def in_view(self) -> list[Pane]:
        if self.enlarged:
            return [self.enlarged]
        opening = self._scroller.rect().translated(0, self._scroller.verticalScrollBar().value())
        return [*self.main, *(pane for pane in self.maps.values() if pane.geometry().intersects(opening))]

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

    def set_maps(self, keys: Sequence[MapKey]) -> None:
        if list(keys) == list(self.maps):
            return
        earlier = self.maps
        self.maps = {key: earlier.get(key) or self._pane(key, "", self._sheet) for key in keys}
        for key in earlier.keys() - self.maps.keys():
            self.enlarged = None if self.enlarged is earlier[key] else self.enlarged
            earlier[key].hide()
            earlier[key].deleteLater()
        for key in self.maps.keys() - earlier.keys():
            self.mapAdded.emit(self.maps[key])
        self.arrange()

    def toggle_enlarged(self, pane: Pane | None) -> None:
        """Let a pane fill the board, or show all panes again."""
        if self.enlarged:
            self.enlarged.show_enlarged(False)
        self.enlarged = None if pane is self.enlarged else pane
        if self.enlarged:
            self.enlarged.show_enlarged(True)
        self.arrange()
        self.leading.setFocus()

    def reveal(self, key: MapKey) -> None:
        if key in self.maps:
            self._scroller.ensureWidgetVisible(self.maps[key], 0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def arrange(self) -> None:
        room = self.rect().adjusted(_GAP, _GAP, -_GAP, -_GAP)
        for pane in self.panes:
            pane.setVisible(self.enlarged in (None, pane))
        self._scroller.setVisible(self.enlarged not in self.main)
        if self.enlarged in self.main:
            self.enlarged.setGeometry(room)
        elif self.enlarged:
            self._scroller.setGeometry(room)
            self._sheet.resize(room.size())
            self.enlarged.setGeometry(self._sheet.rect())
        else:
            self._arrange_all(room)
        for pane in self.in_view:
            pane.layout().activate()  # type: ignore[union-attr]
        self.exposed.emit()

    def _arrange_all(self, room: QRect) -> None:
        aspect = self._viewport.bounds.width() / self._viewport.bounds.height()

        def picture_width(columns: int, rows: int, height: float, trim: int) -> float:
            return min(_cell(room.width(), columns), (_cell(height, rows) - trim) * aspect)

        # A panorama's panes go one above the other.
        stacked = picture_width(1, 3, room.height() * 0.74, _MAIN_TRIM) > 1.2 * _cell(room.width(), 3)
        columns, rows = (1, 3) if stacked else (3, 1)
        wanted = rows * (_cell(room.width(), columns) / aspect + _MAIN_TRIM + _GAP) - _GAP
        height = round(min(max(wanted, room.height() * 0.5), room.height() * (0.74 if stacked else 0.64)))
        _tile(self.main, QRect(room.left(), room.top(), room.width(), height), columns)

        below = room.adjusted(0, height + _GAP, 0, 0)
        self._scroller.setGeometry(below)
        count, most = max(1, len(self.maps)), max(columns, (below.width() + _GAP) // (_NARROWEST_MAP + _GAP))
        columns = max(
            range(min(columns, most), most + 1),
            key=lambda across: picture_width(across, ceil(count / across), below.height(), _MAP_TRIM),
        )
        least = min(below.height(), _MAP_TRIM + min(max(_NARROWEST_MAP * 0.7 / aspect, 30), 150))
        if _cell(below.height(), ceil(count / columns)) < least:
            columns = most
        rows = ceil(count / columns)
        full = below.height()
        if _cell(full, rows) < least:
            # Part of the next row peeps out, to show that there is more.
            snug = _cell(below.width() - _SCROLL_BAR, columns) / aspect + _MAP_TRIM
            full = round(rows * (max(min(snug, full - HEADER_HEIGHT - _GAP), least) + _GAP) - _GAP)
        self._sheet.resize(below.width() - (_SCROLL_BAR if full > below.height() else 0), full)
        _tile(list(self.maps.values()), self._sheet.rect(), columns)

    def _pane(self, key: object, title: str, parent: QWidget) -> Pane:
        pane = Pane(key, title, Canvas(self._viewport, self._tools), parent, has_footer=parent is self)
        pane.enlargeAsked.connect(self.toggle_enlarged)
        pane.saveAsked.connect(self.saveAsked)
        return pane


def _cell(length: float, count: int) -> float:
    return (length + _GAP) / count - _GAP


def _tile(panes: Sequence[Pane], area: QRect, columns: int) -> None:
    width, height = _cell(area.width(), columns), _cell(area.height(), max(1, ceil(len(panes) / columns)))
    for place, pane in enumerate(panes):
        down, across = divmod(place, columns)
        left, top = area.left() + across * (width + _GAP), area.top() + down * (height + _GAP)
        pane.setGeometry(round(left), round(top), int(width), int(height))
