"""Correcting the size of a pixel."""

from dataclasses import replace

from PySide6.QtCore import QLocale
from PySide6.QtGui import QDoubleValidator
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from fcm_seg.imaging.source import PixelSize

from . import dialogs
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
        self._locale = QLocale()
        self._locale.setNumberOptions(
            QLocale.NumberOption.OmitGroupSeparator | QLocale.NumberOption.RejectGroupSeparator
        )
        self._buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)
        form = having(QFormLayout(self), verticalSpacing=8)
        form.addRow(label("Sets the scale bar and the unit of areas.", "muted"))
        for name, line in (("&Width", self._width), ("&Height", self._height)):
            validator = QDoubleValidator(1e-30, 1e30, -1, line)
            validator.setLocale(self._locale)
            line.setValidator(validator)
            line.setToolTip("Of one pixel, in the unit below")
            line.textChanged.connect(self._check)
            form.addRow(name, line)
        form.addRow("&Unit", self._unit)
        form.addRow(self._buttons)
        if size:
            self._width.setText(self._locale.toString(float(size.width), "g", 9))
            if size.height != size.width:
                self._height.setText(self._locale.toString(float(size.height), "g", 9))
        self._width.selectAll()

    @property
    def pixel_size(self) -> PixelSize | None:
        width, height = (self._locale.toDouble(line.text())[0] for line in (self._width, self._height))
        return PixelSize(height or width, width, self._unit.currentText().strip() or "µm") if width else None

    def _check(self) -> None:
        acceptable = all(line.hasAcceptableInput() or not line.text() for line in (self._width, self._height))
        self._buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(acceptable)


def correct_pixel_size(parent: QWidget, session: Session) -> None:
    assert session.document
    dialog = PixelSizeDialog(parent, session.document.pixel_size)
    if dialogs.run(dialog):
        size = dialog.pixel_size
        session.edit(
            "pixel size",
            lambda result: replace(result.document, corrected_pixel_size=size, model=result.model),
        )
