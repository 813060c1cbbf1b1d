"""A slider for a value from 0 to 1."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from ..number_boxes import localised
from ..widgets import Slider, column, having, label, row, tooltip

_TICKS = 100


class Level(QWidget):
    """A labelled slider. With a `switch` it can be off, which is None; moving it turns it on."""

    edited = Signal(object)

    def __init__(self, name: str, text: str, tip: str, switch: bool = True) -> None:
        super().__init__()
        self.slider = having(Slider(), objectName=name)
        self.slider.setRange(int(switch), _TICKS - switch)
        self.slider.setValue(_TICKS // 2)
        self.slider.setAccessibleName(text)
        self.switch = having(QCheckBox(text), objectName=f"{name}_on") if switch else None
        self._number = label(role="muted")
        self.setToolTip(tooltip(tip))
        self.setLayout(column(row(self.switch or label(text), None, self._number), self.slider, spacing=2))
        self.slider.valueChanged.connect(self._slide)
        if self.switch:
            self.switch.toggled.connect(self._announce)
        self.show_value(self.value)

    @property
    def position(self) -> float:
        return self.slider.value() / _TICKS

    @property
    def value(self) -> float | None:
        return None if self.switch and not self.switch.isChecked() else self.position

    def show_value(self, value: float | None) -> None:
        with QSignalBlocker(self.slider), QSignalBlocker(self.switch or self._number):
            if self.switch:
                self.switch.setChecked(value is not None)
            if value is not None:
                self.slider.setValue(round(value * _TICKS))
        self.slider.setStyleSheet("QSlider::sub-page:horizontal { background: none; }" * (value is None))
        self._number.setText("off" if value is None else localised(f"{value:.2f}"))

    def _slide(self) -> None:
        self.show_value(self.position)
        self.edited.emit(self.position)

    def _announce(self) -> None:
        self.show_value(self.value)
        self.edited.emit(self.value)
