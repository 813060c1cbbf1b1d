"""Correcting the size of a pixel."""

import math
from dataclasses import replace

from PySide6.QtCore import QLineF
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from fcm_seg.errors import InputError
from fcm_seg.imaging.source import PixelSize
from fcm_seg.imaging.units import split_unit, symbol_of
from fcm_seg.typed_numbers import parse_length

from . import dialogs
from .lengths_dialog import LengthsDialog, typed_length
from .number_boxes import decimal_mark, number_text
from .session import Session
from .widgets import having


class _SizeDialog(LengthsDialog):
    """Shows the pixel size that its lengths come to."""

    def __init__(
        self, parent: QWidget, title: str, text: str, lines: dict[str, QLineEdit], unit: str
    ) -> None:
        units = having(QComboBox(), objectName="pixel_unit", editable=True, toolTip="Choose one, or type any")
        units.addItems(["nm", "µm", "mm", "cm", "m", "km"])
        units.setCurrentText(unit)
        super().__init__(parent, title, text, lines, units)

    @property
    def pixel_size(self) -> PixelSize | None:
        """Raises `InputError` for text that is no size."""
        raise NotImplementedError

    @property
    def _chosen_unit(self) -> str:
        return self._unit.currentText().strip() or "µm"

    def _read_back(self) -> str:
        size = self.pixel_size
        sides = size and f"{number_text(size.width, 5)} × {number_text(size.height, 5)} {size.unit}"
        return f"One pixel is {sides}." if sides else ""


class PixelSizeDialog(_SizeDialog):
    def __init__(self, parent: QWidget, size: PixelSize | None) -> None:
        width = having(QLineEdit(), objectName="pixel_width", placeholderText="As the file says")
        height = having(QLineEdit(), objectName="pixel_height", placeholderText="The same as the width")
        text, lines = "Sets the scale bar and the unit of areas.", {"&Width": width, "&Height": height}
        super().__init__(parent, "Pixel size", text, lines, size.unit if size else "µm")
        self._width, self._height = width, height
        for line in lines.values():
            line.setToolTip(
                "Of one pixel, in the unit below. Tools > Set scale measures it from a scale bar."
            )
        if size:
            width.setText(number_text(size.width))
            if size.height != size.width:
                height.setText(number_text(size.height))
        width.selectAll()

    @property
    def pixel_size(self) -> PixelSize | None:
        """None for the file's own."""
        width, height = typed_length(self._width), typed_length(self._height)
        if height and not width:
            raise InputError("Type the width too.")
        return PixelSize(height or width, width, self._chosen_unit) if width else None


class BarLengthDialog(_SizeDialog):
    """Pixels that were not square keep their shape."""

    def __init__(self, parent: QWidget, line: QLineF, size: PixelSize | None) -> None:
        length = having(QLineEdit(), objectName="bar_length", placeholderText="As printed beside the bar")
        text = f"The line is {number_text(line.length(), 4)} pixels long."
        super().__init__(parent, "Set scale", text, {"&Length": length}, "µm")
        self._length, self._shape = length, size.height / size.width if size else 1
        self._pixels = math.hypot(line.dx(), line.dy() * self._shape)
        self._check()

    @property
    def pixel_size(self) -> PixelSize:
        """A unit that is typed after the number overrules the chosen one."""
        if not (text := self._length.text().strip()):
            raise InputError("Type the length that the line stands for.")
        number, unit = split_unit(text)
        width = parse_length(number, decimal_mark()) / self._pixels
        height, width = (float(f"{side:.5g}") for side in (width * self._shape, width))
        return PixelSize(height, width, symbol_of(unit) or unit or self._chosen_unit)


def correct_pixel_size(parent: QWidget, session: Session) -> None:
    assert session.document
    dialog = PixelSizeDialog(parent, session.document.pixel_size)
    if dialogs.run(dialog):
        set_pixel_size(session, dialog.pixel_size)


def set_pixel_size(session: Session, size: PixelSize | None) -> None:
    session.edit(
        "pixel size", lambda result: replace(result.document, corrected_pixel_size=size, model=result.model)
    )
