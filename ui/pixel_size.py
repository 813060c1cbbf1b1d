"""Correcting the size of a pixel."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from fcm_seg.errors import InputError
from fcm_seg.imaging.source import PixelSize
from fcm_seg.typed_numbers import parse_length

from . import dialogs
from .number_boxes import decimal_mark, number_text
from .session import Session
from .widgets import having, label


class PixelSizeDialog(QDialog):
    def __init__(self, parent: QWidget, size: PixelSize | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pixel size")
        self._width = having(QLineEdit(), objectName="pixel_width", placeholderText="As the file says")
        self._height = having(QLineEdit(), objectName="pixel_height", placeholderText="The same as the width")
        self._unit = having(
            QComboBox(), objectName="pixel_unit", editable=True, toolTip="Choose one, or type any"
        )
        self._unit.addItems(["nm", "µm", "mm", "cm", "m", "km"])
        self._unit.setCurrentText(size.unit if size else "µm")
        self._reading = having(label(role="muted", wrap=True), objectName="pixel_reading")
        self._reading.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self._buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)
        form = having(QFormLayout(self), verticalSpacing=8)
        form.addRow(label("Sets the scale bar and the unit of areas.", "muted"))
        for name, line in (("&Width", self._width), ("&Height", self._height)):
            line.setToolTip(
                "Of one pixel, in the unit below. A scale bar of 2 units and 115 pixels is 2/115."
            )
            line.textChanged.connect(self._check)
            form.addRow(name, line)
        form.addRow("&Unit", self._unit)
        self._unit.currentTextChanged.connect(self._check)
        form.addRow(self._reading)
        form.addRow(self._buttons)
        if size:
            self._width.setText(number_text(size.width))
            if size.height != size.width:
                self._height.setText(number_text(size.height))
        self._width.selectAll()

    @property
    def pixel_size(self) -> PixelSize | None:
        """None for the file's own. Raises `InputError` for text that is no size."""
        width, height = (
            parse_length(line.text(), decimal_mark()) if line.text().strip() else None
            for line in (self._width, self._height)
        )
        if height and not width:
            raise InputError("Type the width too.")
        return PixelSize(height or width, width, self._unit.currentText().strip() or "µm") if width else None

    def _check(self) -> None:
        """Show how the text is read, or why it is refused."""
        accept = self._buttons.button(QDialogButtonBox.StandardButton.Ok)
        try:
            size = self.pixel_size
        except InputError as error:
            self._reading.setText(str(error))
            accept.setEnabled(False)
        else:
            sides = size and f"{number_text(size.width, 5)} × {number_text(size.height, 5)} {size.unit}"
            self._reading.setText(f"One pixel is {sides}." if sides else "")
            accept.setEnabled(True)


def correct_pixel_size(parent: QWidget, session: Session) -> None:
    assert session.document
    dialog = PixelSizeDialog(parent, session.document.pixel_size)
    if dialogs.run(dialog):
        size = dialog.pixel_size
        session.edit(
            "pixel size",
            lambda result: replace(result.document, corrected_pixel_size=size, model=result.model),
        )
