"""A control for each kind of setting. The widget that holds the value is named after its setting."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QListWidget,
    QWidget,
)

from fcm_seg.errors import InputError
from fcm_seg.settings import PRESET_NAMES, SWITCHES, Declaration
from fcm_seg.typed_numbers import parse_number

from ..number_boxes import DecimalBox, WholeNumberBox, decimal_mark, leave, number_text, refuse
from ..widgets import ElidedLabel, Slider, column, is_typing, row, tooltip

_WIDTH, _SWITCH_WIDTH = 96, 68
_CHANNEL_HEIGHT = 22
_DRAG_MILLISECONDS = 110  # a drag asks for results no faster than they can be shown
_SPELLINGS = {"fcm": "FCM", "rgb": "RGB", "hsv": "HSV", "patches": "Superpixels"} | PRESET_NAMES
# A box would keep these, and the letters that choose tools, even when nothing is being typed.
_WINDOW_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


class SettingField(QWidget):
    edited = Signal(object)

    def __init__(self, name: str, declaration: Declaration, control: QWidget) -> None:
        super().__init__()
        self.control = control
        self.declaration = declaration
        control.setObjectName(name)
        control.setAccessibleName(declaration.label)
        if not hasattr(control, "setValue"):  # so that a script sets every setting in one way
            control.setValue = self.edited.emit  # type: ignore[attr-defined]
        for widget in (self, control):
            widget.setToolTip(tooltip(declaration.help))
        self.head = row(ElidedLabel(declaration.label), control)
        self.body = column(self.head, spacing=1)
        self.setLayout(self.body)

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def ignore_wheel(self, widget: QWidget) -> None:
        """Make a control ignore the wheel, so that scrolling the sidebar changes no setting."""
        widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()
            return True
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_tool_key = isinstance(watched, QAbstractSpinBox) and _is_foreign(event.text(), watched)
            is_tool_key &= not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            return not is_typing(self.control) and (is_tool_key or any(map(event.matches, _WINDOW_KEYS)))
        return False


class Choice(SettingField):
    def __init__(self, name: str, declaration: Declaration) -> None:
        self._box = QComboBox()
        super().__init__(name, declaration, self._box)
        for choice in declaration.choices:
            self._box.addItem(_SPELLINGS.get(choice, choice.title()), choice)
        self._box.setMinimumWidth(_SWITCH_WIDTH if name in SWITCHES else _WIDTH)
        self._box.currentIndexChanged.connect(lambda: self.edited.emit(self._box.currentData()))
        self.ignore_wheel(self._box)

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self._box):
            self._box.setCurrentIndex(self._box.findData(value))


class Switch(SettingField):
    def __init__(self, name: str, declaration: Declaration) -> None:
        self._box = QCheckBox()
        super().__init__(name, declaration, self._box)
        self._box.toggled.connect(lambda ticked: self.edited.emit(ticked))
        self.setMinimumHeight(24)

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self._box):
            self._box.setChecked(value)


class Number(SettingField):
    """A spin box, over a slider where the setting has a useful range. One below the least is automatic."""

    def __init__(self, name: str, declaration: Declaration) -> None:
        boxes: dict[type, Any] = {int: WholeNumberBox, float: DecimalBox}
        self._box = boxes[declaration.kind]()
        super().__init__(name, declaration, self._box)
        self._ticks = 1 if declaration.kind is int else 20
        self._automatic: int | None = None
        low, high = declaration.limits
        if declaration.kind is float:
            self._box.setSingleStep(0.1)
        self._box.setRange(low - bool(declaration.automatic), high)
        self._box.setSpecialValueText(declaration.automatic or "")
        self._box.minimum_is_word = bool(declaration.automatic)
        self._box.setFixedWidth(_WIDTH)
        self._box.valueChanged.connect(self._announce)
        self._box.editingFinished.connect(lambda: self._box.lineEdit().setModified(False))
        self.ignore_wheel(self._box)

        self.slider = Slider(self)
        self.slider.setVisible(bool(declaration.useful))
        self._pace = QTimer(self, singleShot=True, interval=_DRAG_MILLISECONDS)
        if declaration.useful:
            self.slider.setAccessibleName(declaration.label)
            self.slider.setRange(*(round(end * self._ticks) for end in declaration.useful))
            self.slider.setPageStep(max(1, self._ticks // 4))
            self.slider.valueChanged.connect(self._follow_slider)
            self.slider.sliderReleased.connect(self._follow_slider)
            self._pace.timeout.connect(self._follow_drag)
            self.ignore_wheel(self.slider)
            self.body.addWidget(self.slider)

    def show_value(self, value: Any) -> None:
        if self.slider.isSliderDown():
            return
        with QSignalBlocker(self._box), QSignalBlocker(self.slider):
            if self._box.value() != (self._box.minimum() if value is None else value):
                self._box.setValue(self._box.minimum() if value is None else value)
            self.slider.setValue(round((value if value is not None else self._automatic or 0) * self._ticks))

    def show_automatic(self, value: int | None) -> None:
        """Show the value that was chosen automatically."""
        self._automatic = value
        text = self.declaration.automatic or ""
        self._box.setSpecialValueText(f"{text} ({value})" if value else text)

    def _follow_drag(self) -> None:
        if self.slider.isSliderDown():
            self._follow_slider()

    def _follow_slider(self) -> None:
        value = self.declaration.kind(self.slider.value() / self._ticks)
        if value != self._box.value() and not (self.slider.isSliderDown() and self._pace.isActive()):
            self._pace.start()
            self._box.setValue(value)

    def _announce(self, value: float) -> None:
        self.edited.emit(None if self.declaration.automatic and value == self._box.minimum() else value)


class Magnitude(SettingField):
    """A number of any size, typed in full. Empty is automatic."""

    def __init__(self, name: str, declaration: Declaration) -> None:
        self._line, self._shown = QLineEdit(), ""
        super().__init__(name, declaration, self._line)
        self._line.setPlaceholderText(declaration.automatic or "")
        self._line.setFixedWidth(_WIDTH)
        self._line.editingFinished.connect(self._announce)
        self._line.returnPressed.connect(partial(leave, self._line))
        self._line.installEventFilter(self)

    def show_value(self, value: Any) -> None:
        self._shown = "" if value is None else number_text(value)
        self._line.setText(self._shown)

    def _announce(self) -> None:
        if self._line.isModified():
            self._line.setModified(False)
            text = self._line.text().strip()
            try:
                is_automatic = text.lower() in ("", self._line.placeholderText().lower())
                self.edited.emit(None if is_automatic else parse_number(text, decimal_mark()))
            except InputError as error:
                refuse(self, error)
                self._line.setText(self._shown)


class Channels(SettingField):
    def __init__(self, name: str, declaration: Declaration) -> None:
        self._list = QListWidget()
        super().__init__(name, declaration, self._list)
        self.head.removeWidget(self._list)
        self.body.addWidget(self._list)
        self._list.setFrameShape(QListWidget.Shape.NoFrame)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.itemChanged.connect(self._announce)
        self.offer([])

    def offer(self, names: Sequence[str]) -> None:
        with QSignalBlocker(self._list):
            self._list.clear()
            self._list.addItems(list(names))
        self.show_value(None)
        self._list.setFixedHeight(min(len(names), 6) * max(self._list.sizeHintForRow(0), _CHANNEL_HEIGHT) + 4)
        self.setVisible(len(names) > 1)

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self._list):
            for place in range(self._list.count()):
                ticked = value is None or place in value
                self._list.item(place).setCheckState(
                    Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked
                )

    def _announce(self) -> None:
        places = range(self._list.count())
        ticked = tuple(
            place for place in places if self._list.item(place).checkState() == Qt.CheckState.Checked
        )
        self.edited.emit(None if len(ticked) == len(places) else ticked)


def field_for(name: str, declaration: Declaration) -> SettingField:
    if declaration.kind is float and not declaration.useful:
        return Magnitude(name, declaration)
    return {str: Choice, bool: Switch, tuple: Channels}.get(declaration.kind, Number)(name, declaration)


def _is_foreign(key: str, box: QAbstractSpinBox) -> bool:
    """Whether it is a letter that does not start the box's own word, such as Auto."""
    return key.isalpha() and not box.specialValueText().lower().startswith(key.lower())
