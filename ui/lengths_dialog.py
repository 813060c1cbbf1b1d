"""The form of a dialog that asks for lengths."""

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from fcm_seg.errors import InputError
from fcm_seg.typed_numbers import parse_length

from .number_boxes import decimal_mark
from .widgets import having, label


class LengthsDialog(QDialog):
    """Asks for lengths and their unit, and shows how they are read or why they are refused."""

    def __init__(
        self, parent: QWidget, title: str, text: str, lines: dict[str, QLineEdit], unit: QComboBox
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._unit = unit
        self._reading = having(label(role="muted", wrap=True), objectName="lengths_reading")
        self._reading.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self._buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)
        form = having(QFormLayout(self), verticalSpacing=8)
        form.addRow(label(text, "muted"))
        for name, line in lines.items():
            line.textChanged.connect(self._check)
            form.addRow(name, line)
        form.addRow("&Unit", unit)
        unit.currentTextChanged.connect(self._check)
        form.addRow(self._reading)
        form.addRow(self._buttons)

    def _read_back(self) -> str:
        """Raises `InputError` for text that is no size."""
        raise NotImplementedError

    def _check(self) -> None:
        accept = self._buttons.button(QDialogButtonBox.StandardButton.Ok)
        try:
            self._reading.setText(self._read_back())
        except InputError as error:
            self._reading.setText(str(error))
            accept.setEnabled(False)
        else:
            accept.setEnabled(True)


def typed_length(line: QLineEdit) -> float | None:
    return parse_length(line.text(), decimal_mark()) if line.text().strip() else None
