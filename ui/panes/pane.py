"""A card with a title, a canvas and room for small controls."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from .. import theme
from ..widgets import ElidedLabel, column, icon_button, label, row, tooltip
from .canvas import Canvas

HEADER_HEIGHT = 30
FOOTER_HEIGHT = 34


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
        top, bottom = _strip(HEADER_HEIGHT), _strip(FOOTER_HEIGHT if has_footer else 6)
        top.setLayout(self.header)
        bottom.setLayout(self.footer)
        layout = column(top, canvas, bottom, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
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

    def show_enlarged(self, enlarged: bool) -> None:
        theme.set_icon(self.enlarge_button, "shrink" if enlarged else "enlarge", "muted")
        self.enlarge_button.setToolTip("Show all panes" if enlarged else "Enlarge this pane")


def _strip(height: int) -> QWidget:
    strip = QWidget()
    strip.setFixedHeight(height)
    return strip
