"""Small widgets, and the rules that keep what users type plain text."""

import html
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStyle,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from fcm_seg.segmentation.model import FittedModel

from .theme import set_icon, swatch

_HANDLE_WIDTH = 14
Made = TypeVar("Made", bound=QObject)


def having(made: Made, **properties: Any) -> Made:
    """Set Qt properties and return the object. Constructors take them too, but their stubs do not."""
    for name, value in properties.items():
        made.setProperty(name, value)
    return made


def paint_now(widget: QWidget) -> None:
    """Paint all that is due in a widget's window. That takes several times as long once a job has begun."""
    QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    QCoreApplication.sendPostedEvents(widget.window(), QEvent.Type.UpdateRequest)


def tooltip(text: str) -> str:
    """Text for a tooltip, which then wraps and shows any markup as typed."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>"


def menu_text(text: str) -> str:
    """Text for a menu or button, where & would mark a shortcut."""
    return text.replace("&", "&&").replace("\t", " ")


def is_typing(widget: QWidget | None) -> bool:
    """Whether a box holds text that has not been entered yet."""
    line = widget.findChild(QLineEdit) if isinstance(widget, QAbstractSpinBox) else widget
    return isinstance(line, QLineEdit) and line.isModified()


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """A plain-text label. The roles are muted, title, heading and headline."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    return made


class ElidedLabel(QLabel):
    """Plain text that is cut short instead of widening its window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Slider(QSlider):
    """A click takes the handle straight to the pointer."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        span, ends = self.width() - _HANDLE_WIDTH, (self.minimum(), self.maximum())
        along = round(event.position().x()) - _HANDLE_WIDTH // 2
        is_off_handle = (
            abs(along - QStyle.sliderPositionFromValue(*ends, self.value(), span)) > _HANDLE_WIDTH // 2
        )
        if event.button() == Qt.MouseButton.LeftButton and is_off_handle:
            self.setValue(QStyle.sliderValueFromPosition(*ends, along, span))
        super().mousePressEvent(event)


def icon_button(icon: str, tip: str, clicked: Callable[[], object] | None = None) -> QToolButton:
    button = QToolButton()
    set_icon(button, icon, "muted")
    button.setIconSize(QSize(16, 16))
    button.setToolTip(tip)
    button.setAccessibleName(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if clicked:
        button.clicked.connect(lambda: clicked())
    return button


def action_button(action: QAction, text: str = "") -> QToolButton:
    """A small button for an action, with `text` beside its icon."""
    button = QToolButton()
    if text:
        action.setIconText(text)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.setDefaultAction(action)
    button.setIconSize(QSize(16, 16))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def push_button(action: QAction, text: str) -> QPushButton:
    """A full-size button for an action."""
    button = having(QPushButton(text), objectName=f"{action.objectName()}_button", enabled=action.isEnabled())
    button.setToolTip(action.toolTip())
    button.clicked.connect(action.trigger)
    action.enabledChanged.connect(button.setEnabled)
    return button


def list_classes(box: QComboBox, model: FittedModel, number: int) -> None:
    """Fill a box with the model's classes and choose class `number`, without a signal."""
    with QSignalBlocker(box):
        box.clear()
        for style, name in zip(model.classes, model.names, strict=True):
            box.addItem(swatch(style.colour), name)
        box.setCurrentIndex(number - 1)


def rule(vertical: bool = False) -> QFrame:
    made = having(QFrame(), objectName="rule")
    (made.setFixedWidth if vertical else made.setFixedHeight)(1)
    return made


def pop_up_below(popup: QWidget, anchor: QWidget) -> None:
    popup.adjustSize()
    corner = anchor.mapToGlobal(anchor.rect().bottomLeft())
    popup.move(corner.x(), min(corner.y() + 4, anchor.screen().geometry().bottom() - popup.height()))
    popup.show()


def row(
    *items: QWidget | QBoxLayout | None, spacing: int = 6, margins: tuple[int, ...] = (0, 0, 0, 0)
) -> QBoxLayout:
    """Widgets and layouts side by side; None is a stretch."""
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(
    *items: QWidget | QBoxLayout | None, spacing: int = 6, margins: tuple[int, ...] = (0, 0, 0, 0)
) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


def _filled(
    layout: QBoxLayout, items: tuple[QWidget | QBoxLayout | None, ...], spacing: int, margins: tuple[int, ...]
) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item, int(isinstance(item, ElidedLabel) and isinstance(layout, QHBoxLayout)))
        else:
            layout.addLayout(item)
    return layout
