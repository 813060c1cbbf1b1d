"""A card with a title, a canvas and room for small controls."""

from PySide6.QtCore import QRect, QSize, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from .. import theme
from ..widgets import ElidedLabel, column, icon_button, label, row, tooltip
from .canvas import Canvas

HEADER_HEIGHT = 30
_FOOTER_HEIGHT = 34
_FOOT = 6
_ROOM_FOR_NOTE, _ROOM_FOR_SAVE, _ROOM_FOR_EXTRAS = 160, 220, 250
_WIDE, _WIDE_CONTROLS = 780, 580
_UNLIMITED = 2**24 - 1


def trim(width: float, shows_controls: bool = False) -> int:
    """How much of a pane's height is not picture."""
    return HEADER_HEIGHT + 2 + (_FOOTER_HEIGHT if shows_controls and width < _WIDE else _FOOT)


class Pane(QFrame):
    """`key` is "image", "segmentation" or "uncertainty", or a class's or a cluster's `MapKey`."""

    enlargeAsked = Signal(object)
    saveAsked = Signal(object)

    def __init__(self, key: object, title: str, canvas: Canvas, parent: QWidget) -> None:
        super().__init__(parent)
        self.key = key
        self.canvas = canvas
        self.title = ElidedLabel(role="title")
        self.note = label(role="muted")
        self._swatch = QLabel()
        self._extras: list[QWidget] = []
        self._titled: tuple[str, str] | None = None
        self.save_button = icon_button(
            "export", "Save this picture at full size", lambda: self.saveAsked.emit(self)
        )
        self.enlarge_button = icon_button(
            "enlarge", "Enlarge this pane", lambda: self.enlargeAsked.emit(self)
        )
        self.header = row(
            self._swatch,
            self.title,
            self.note,
            self.save_button,
            self.enlarge_button,
            spacing=2,
            margins=(9, 0, 3, 0),
        )
        self.footer = row(margins=(6, 0, 8, 0))
        top, self._controls = _strip(HEADER_HEIGHT), _strip(_FOOTER_HEIGHT)
        top.setLayout(self.header)
        self._controls.setLayout(self.footer)
        self._body = column(top, canvas, self._controls, spacing=0)
        self._body.setStretch(1, 1)
        self.setLayout(self._body)
        self.setProperty("role", "card")
        self.set_title(title)
        canvas.doubleClicked.connect(self.enlarge_button.click)

    def set_title(self, title: str, colour: str = "") -> None:
        if self._titled == (title, colour):
            return
        self._titled = (title, colour)
        self.title.setText(title)
        self.title.setToolTip(tooltip(title))
        self.canvas.setAccessibleName(title)
        self._swatch.setVisible(bool(colour))
        if colour:
            self._swatch.setFixedWidth(18)
            self._swatch.setPixmap(theme.swatch(colour).pixmap(QSize(14, 14), self.devicePixelRatioF()))

    def add_to_header(self, widget: QWidget) -> None:
        """Put a small control before the save button, while there is room for it."""
        self._extras.append(widget)
        self.header.insertWidget(self.header.indexOf(self.save_button), widget)

    def place(self, parent: QWidget, area: QRect, shows_controls: bool = False) -> None:
        """Controls go under the picture, or in a wide pane into the header, for a taller picture."""
        if self.parent() is not parent:
            had_focus = self.canvas.hasFocus()
            self.setParent(parent)
            if had_focus:
                self.show()
                self.canvas.setFocus()
        is_wide = shows_controls and area.width() >= _WIDE
        if is_wide != (self.header.indexOf(self._controls) >= 0):
            (self._body if is_wide else self.header).removeWidget(self._controls)
            self._controls.setFixedHeight(HEADER_HEIGHT if is_wide else _FOOTER_HEIGHT)
            self.title.setMinimumWidth(16 * self.fontMetrics().averageCharWidth() if is_wide else 0)
            self._controls.setMaximumWidth(_WIDE_CONTROLS if is_wide else _UNLIMITED)
            if is_wide:
                self.header.insertWidget(2, self._controls, 100)
                self.header.insertStretch(3, 10)
            else:
                self.header.takeAt(2)
                self._body.addWidget(self._controls)
        self._controls.setVisible(shows_controls)
        self._body.setContentsMargins(0, 0, 0, 0 if shows_controls and not is_wide else _FOOT)
        self.setGeometry(area)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.note.setVisible(self.width() >= _ROOM_FOR_NOTE)
        self.save_button.setVisible(self.width() >= _ROOM_FOR_SAVE)
        for widget in self._extras:
            widget.setVisible(self.width() >= _ROOM_FOR_EXTRAS)

    def show_enlarged(self, enlarged: bool) -> None:
        theme.set_icon(self.enlarge_button, "shrink" if enlarged else "enlarge", "muted")
        self.enlarge_button.setToolTip("Show all panes" if enlarged else "Enlarge this pane")


def _strip(height: int) -> QWidget:
    strip = QWidget()
    strip.setFixedHeight(height)
    return strip
