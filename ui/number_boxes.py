"""Spin boxes that take a typed number as it is meant, or refuse it. Qt's own drop keys, round and clamp."""

from typing import Any

from PySide6.QtCore import QLocale, QObject, Qt
from PySide6.QtGui import QKeyEvent, QValidator
from PySide6.QtWidgets import QDoubleSpinBox, QMainWindow, QSpinBox, QWidget

from fcm_seg.errors import InputError
from fcm_seg.typed_numbers import parse_number, parse_whole_number

from .jobs import JobRunner
from .panes.viewport import ViewportWidget

_DECIMALS = 12


def decimal_mark() -> str:
    return QLocale().decimalPoint()


def localised(numbers: str) -> str:
    """Numbers as Python formats them. Thousands get a space, since a point could pass for a decimal one."""
    mark = decimal_mark()
    return numbers if mark == "." else numbers.replace(",", "\u202f").replace(".", mark)


def number_text(number: float, digits: int = 12) -> str:
    return localised(f"{number:.{digits}g}")


def refuse(control: QObject, error: InputError) -> None:
    """Show the error in the window that holds this control."""
    owner: QObject | None = control
    while owner := owner and owner.parent():
        if jobs := owner.findChild(JobRunner, options=Qt.FindChildOption.FindDirectChildrenOnly):
            return jobs.report(error)


def leave(field: QWidget) -> None:
    """Hand the keys back to the window's panes, so that the next digit picks a class."""
    window = field.window()
    if isinstance(window, QMainWindow) and field.hasFocus():
        field.clearFocus()
        panes = (each for each in window.findChildren(ViewportWidget) if each.isVisible())
        if pane := max(panes, key=lambda each: each.width() * each.height(), default=None):
            pane.setFocus()


class _Typed:
    """Lets any text be typed. What is no number in range gets a message, and the value stays."""

    minimum_is_word = False  # the minimum only stands for the special text, such as "Auto"

    def __init__(self: Any) -> None:
        super().__init__()
        self.setKeyboardTracking(False)

    def keyPressEvent(self: Any, event: QKeyEvent) -> None:
        is_entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.hasAcceptableInput()
        super().keyPressEvent(event)  # type: ignore[misc]
        if is_entered:
            leave(self)

    def validate(self, text: str, position: int) -> Any:
        try:
            self._read(text)
        except InputError:
            return QValidator.State.Intermediate, text, position
        return QValidator.State.Acceptable, text, position

    def fixup(self: Any, text: str) -> str:
        try:
            self._read(text)
        except InputError as error:
            refuse(self, error)
        return text

    def valueFromText(self: Any, text: str) -> Any:
        try:
            return self._read(text)
        except InputError:
            return self.value()

    def _read(self: Any, text: str) -> Any:
        text = text.removesuffix(self.suffix()).strip().removesuffix(self.suffix().strip()).strip()
        word = self.specialValueText()
        if word and text.lower() in (word.lower(), word.lower().split()[0]):
            return self.minimum()
        number, least = self._parse(text), self.minimum() + self.minimum_is_word
        if not least <= number <= self.maximum():
            limits = f"from {number_text(least)} to {number_text(self.maximum())}"
            raise InputError(f"{self.accessibleName()} must be {limits}, not {text}.")
        return number


class WholeNumberBox(_Typed, QSpinBox):
    def _parse(self, text: str) -> int:
        return parse_whole_number(text)


class DecimalBox(_Typed, QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setDecimals(_DECIMALS)

    def textFromValue(self, value: float) -> str:
        whole, _, decimals = f"{value:.{_DECIMALS}f}".partition(".")
        return whole + decimal_mark() + decimals.rstrip("0").ljust(2, "0")

    def _parse(self, text: str) -> float:
        number = parse_number(text, decimal_mark())
        if number and not round(number, _DECIMALS):
            raise InputError(f"“{text}” is too small a number.")
        return number
