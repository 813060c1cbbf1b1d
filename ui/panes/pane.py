"""A card with a title, a canvas and room for small controls."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from .. import theme
from ..widgets import ElidedLabel, column, icon_button, label, row, tooltip
from .canvas import Canvas

HEADER_HEIGHT = 30
FOOTER_HEIGHT = 34
_FOOT = 6
_ROOM_FOR_NOTE = 188
_WIDE_CONTROLS = 420
_UNLIMITED = 2**24 - 1


class Pane(QFrame):
    """`key` is "image", "segmentation" or "uncertainty", or a class's or a cluster's `MapKey`."""

    enlargeAsked = Signal(object)
    saveAsked = Signal(object)

    def __init__(
        self, key: object, title: str, canvas: Canvas, parent: QWidget, has_footer: bool = False
    ) -> None:
        super().__init__(parent)
        self.key = key
        self.canvas = canvas
        self.title = ElidedLabel(role="title")
        self.note = label(role="muted")
        self._swatch = QLabel()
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
        top, self._controls = _strip(HEADER_HEIGHT), _strip(FOOTER_HEIGHT if has_footer else 0)
        top.setLayout(self.header)
        self._controls.setLayout(self.footer)
        self._body = column(
            top, canvas, self._controls, spacing=0, margins=(0, 0, 0, 0 if has_footer else _FOOT)
        )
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
        """Put a small control before the save button."""
        self.header.insertWidget(self.header.indexOf(self.save_button), widget)

    def set_wide(self, wide: bool) -> None:
        """Move the footer's controls into the header, or back. This gives a wide pane a taller picture."""
        if wide == (self.header.indexOf(self._controls) >= 0):
            return
        (self._body if wide else self.header).removeWidget(self._controls)
        self._controls.setFixedHeight(HEADER_HEIGHT if wide else FOOTER_HEIGHT)
        self._body.setContentsMargins(0, 0, 0, _FOOT if wide else 0)
        self.title.setMinimumWidth(16 * self.fontMetrics().averageCharWidth() if wide else 0)
        self._controls.setMaximumWidth(_WIDE_CONTROLS if wide else _UNLIMITED)
        if wide:
            self.header.insertWidget(2, self._controls, 100)
            self.header.insertStretch(3, 10)
        else:
            self.header.takeAt(2)
            self._body.addWidget(self._controls)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.note.setVisible(self.width() >= _ROOM_FOR_NOTE)

    def show_enlarged(self, enlarged: bool) -> None:
        theme.set_icon(self.enlarge_button, "shrink" if enlarged else "enlarge", "muted")
        self.enlarge_button.setToolTip("Show all panes" if enlarged else "Enlarge this pane")


def _strip(height: int) -> QWidget:
    strip = QWidget()
    strip.setFixedHeight(height)
    return strip
