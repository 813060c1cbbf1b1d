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
_NARROWEST_MAP = 140
_SCROLLING_MAP = 190
_SMALLEST_PICTURE = 120
_SCROLL_BAR = 10
_WIDE = 720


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
        self._scroller.verticalScrollBar().valueChanged.connect(self._expose)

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
            if self.enlarged not in (None, pane):
                pane.hide()
        self._scroller.setVisible(self.enlarged not in self.main)
        if self.enlarged in self.main:
            self.enlarged.set_wide(room.width() >= _WIDE)
            self.enlarged.setGeometry(room)
        elif self.enlarged:
            self._scroller.setGeometry(room)
            self._sheet.resize(room.size())
            self.enlarged.setGeometry(self._sheet.rect())
        else:
            self._arrange_all(room)
        self._expose()

    def _expose(self) -> None:
        """Show the panes in view. The others wait, since showing dozens at once stalls the window."""
        for pane in self.in_view:
            pane.show()
            pane.layout().activate()  # type: ignore[union-attr]
        self.exposed.emit()

    def _arrange_all(self, room: QRect) -> None:
        aspect = self._viewport.bounds.width() / self._viewport.bounds.height()

        # A panorama's panes go one above the other.
        is_wide = room.width() >= _WIDE
        trim = _MAP_TRIM if is_wide else _MAIN_TRIM
        stacked = (_cell(room.height() * 0.74, 3) - trim) * aspect > 1.3 * _cell(room.width(), 3)
        for pane in self.main:
            pane.set_wide(stacked and is_wide)
        columns, rows = (1, 3) if stacked else (3, 1)
        wanted = (
            rows * (_cell(room.width(), columns) / aspect + (trim if stacked else _MAIN_TRIM) + _GAP) - _GAP
        )
        height = round(min(max(wanted, room.height() * 0.4), room.height() * (0.74 if stacked else 0.64)))
        _tile(self.main, QRect(room.left(), room.top(), room.width(), height), columns)

        self._arrange_maps(room.adjusted(0, height + _GAP, 0, 0), aspect, columns)

    def _arrange_maps(self, below: QRect, aspect: float, columns: int) -> None:
        """Tile the maps in the columns that give the largest pictures, and scroll if those are tiny."""
        self._scroller.setGeometry(below)
        count, width, height = max(1, len(self.maps)), below.width(), below.height()

        def row_height(across: int) -> float:
            return _cell(height, ceil(count / across))

        fewest = min(columns, max(count, 2))
        columns = max(
            range(fewest, max(fewest, (width + _GAP) // (_NARROWEST_MAP + _GAP)) + 1),
            key=lambda across: min(_cell(width, across), (row_height(across) - _MAP_TRIM) * aspect),
        )
        least = min(height, _MAP_TRIM + min(max(_SMALLEST_PICTURE / aspect, 24), _SMALLEST_PICTURE))
        if row_height(columns) < least:
            width -= _SCROLL_BAR
            columns = max(1, (width + _GAP) // (_SCROLLING_MAP + _GAP))
            # Part of the next row peeps out, to show that there is more.
            snug = min(_cell(width, columns) / aspect + _MAP_TRIM, height - HEADER_HEIGHT - _GAP)
            height = round(ceil(count / columns) * (max(snug, least) + _GAP) - _GAP)
        self._sheet.resize(width, max(height, below.height()))
        _tile(list(self.maps.values()), QRect(0, 0, width, height), columns)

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
