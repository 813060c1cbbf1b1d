"""The controls that say how a class is counted."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from fcm_seg.errors import InputError
from fcm_seg.objects.counting import Counting
from fcm_seg.typed_numbers import parse_length

from ..number_boxes import decimal_mark, number_text, refuse
from ..widgets import Slider, column, having, is_typing, label, row, tooltip

_STEPS = 20
_METHODS = {"Separate touching objects": True, "Connected areas": False, "Do not count this class": None}


class CountingControls(QWidget):
    changed = Signal(object, bool)  # the new `Counting` or None, and whether a drag may go on

    def __init__(self, *tools: QWidget) -> None:
        super().__init__()
        self._counting: Counting | None = None
        self._unit = "px"
        self._method = having(QComboBox(), objectName="count_method", accessibleName="How to count")
        self._method.addItems(list(_METHODS))
        self._method.setToolTip(
            tooltip("Separate particles, cells and grains. Count pores and networks as connected areas.")
        )
        self._method.activated.connect(self._choose_method)
        self._slider = having(Slider(), objectName="splitting", accessibleName="Splits", maximum=_STEPS)
        self._slider.setPageStep(2)
        self._slider.setToolTip(tooltip("How readily objects are split. The middle suits most images."))
        self._slider.valueChanged.connect(lambda value: self._change(True, splitting=value / _STEPS))
        self._limits = {name: having(QLineEdit(), objectName=name) for name in ("smallest", "largest")}
        for name, box in self._limits.items():
            having(
                box,
                accessibleName=f"The {name} diameter",
                placeholderText="any",
                toolTip="Of the circle with the same area",
            )
            box.editingFinished.connect(partial(self._type_limit, name))
        self._limits["smallest"].setToolTip(
            tooltip("Left empty, separating leaves out specks that are far below the typical size.")
        )
        self._unit_label = label()
        self._edge = having(QCheckBox("Leave out objects at the edge"), objectName="without_edge")
        self._edge.setToolTip(tooltip("Those that the image's side or an excluded area cuts."))
        self._edge.clicked.connect(lambda checked: self._change(False, at_edge=not checked))
        self._dependent = (*self._limits.values(), self._edge, *tools)
        smallest, largest = self._limits.values()
        self.setLayout(
            column(
                self._method,
                row(label("Fewer splits", "muted"), self._slider, label("More", "muted")),
                row(label("Diameter"), smallest, label("to"), largest, self._unit_label),
                self._edge,
                row(*tools, None),
                None,
                spacing=7,
            )
        )

    def show_counting(self, counting: Counting | None, unit: str) -> None:
        """New limits are typed in `unit`; those that are set keep their own."""
        has_limits = counting and (counting.smallest or counting.largest)
        self._counting, self._unit = counting, counting.unit if counting and has_limits else unit
        shown = counting or Counting()
        self._method.setCurrentIndex(list(_METHODS.values()).index(counting.split if counting else None))
        if not self._slider.isSliderDown():
            with QSignalBlocker(self._slider):
                self._slider.setValue(round(shown.splitting * _STEPS))
        for name, box in self._limits.items():
            if not is_typing(box):
                box.setText(number_text(limit) if (limit := getattr(shown, name)) else "")
        self._limits["smallest"].setPlaceholderText("auto" if shown.split else "any")
        self._unit_label.setText(self._unit)
        self._edge.setChecked(not shown.at_edge)
        self._slider.setEnabled(bool(counting and counting.split))
        for widget in self._dependent:
            widget.setEnabled(counting is not None)

    def _choose_method(self, place: int) -> None:
        if (split := list(_METHODS.values())[place]) is None:
            self.changed.emit(None, False)
        else:
            self._change(False, split=split)

    def _type_limit(self, name: str) -> None:
        box = self._limits[name]
        if box.isModified():
            box.setModified(False)
            try:
                text = box.text().strip().removesuffix(self._unit)
                limit = None if text in ("", "0") else parse_length(text, decimal_mark())
                self._change(False, **{name: limit, "unit": self._unit})
            except InputError as error:
                refuse(self, error)
                self.show_counting(self._counting, self._unit)

    def _change(self, gesture: bool, **values: Any) -> None:
        self._counting = replace(self._counting or Counting(), **values)
        self.changed.emit(self._counting, gesture)
