"""The pop-up that sets which values are shown as black and as white."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QWidget

from fcm_seg.display.picture import Contrast, auto_contrast, contrast_limits
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..number_boxes import localised
from ..session import Session
from ..widgets import Slider, column, having, label, pop_up_below

_TICKS = 1000


class ContrastPopup(QFrame):
    prefix, bright = "contrast", "White"  # of the sliders' names, and the text of the upper one

    def __init__(self, session: Session, jobs: JobRunner, anchor: QWidget) -> None:
        super().__init__(anchor, Qt.WindowType.Popup)
        self.setProperty("role", "card")
        self._session, self._jobs, self._anchor = session, jobs, anchor
        self._limits = self._automatic = Contrast(0, 1)
        self._sliders = [having(Slider(), maximum=_TICKS) for _ in range(2)]
        self._values = [label(role="muted") for _ in range(2)]
        grid = QGridLayout()
        for place, name in enumerate(("Black", self.bright)):
            slider = self._sliders[place]
            slider.setObjectName(f"{self.prefix}_{name.lower()}")
            slider.setAccessibleName(name)
            slider.setToolTip(f"The value that is shown {'brightest' if place else 'as black'}")
            slider.setMinimumWidth(190)
            slider.setSingleStep(5)
            slider.valueChanged.connect(lambda tick, end=place: self._move(end, tick))
            self._values[place].setMinimumWidth(64)
            for across, widget in enumerate((label(name), slider, self._values[place])):
                grid.addWidget(widget, place, across)
        reset = having(
            QPushButton("Auto"), objectName=f"{self.prefix}_auto", toolTip="Choose both from the image"
        )
        reset.clicked.connect(lambda: self._choose(None))
        grid.addWidget(label("Only the picture changes, never the data.", "muted"), 2, 0, 1, 2)
        grid.addWidget(reset, 2, 2)
        self.body = column(margins=(10, 10, 10, 10), spacing=8)
        self.body.addLayout(grid)
        self.setLayout(self.body)

    def pop_up(self) -> None:
        if result := self._session.result:
            self._jobs.submit("contrast", lambda _: self._measure(result), self._open)

    def _measure(self, result: Segmentation) -> Any:
        """On a worker thread, for `_take`."""
        return contrast_limits(result.image), auto_contrast(result.image)

    def _take(self, measured: Any) -> None:
        self._limits, self._automatic = measured

    def _ends(self) -> tuple[Contrast, Contrast]:
        """The sliders' limits, and the contrast in use."""
        return self._limits, self._session.view.contrast or self._automatic

    def _open(self, measured: Any) -> None:
        self._take(measured)
        self._show_values()
        pop_up_below(self, self._anchor)
        self._sliders[0].setFocus()

    def _move(self, end: int, tick: int) -> None:
        limits, contrast = self._ends()
        ends, stride = list(contrast), (limits.high - limits.low) / _TICKS
        value = limits.low + tick * stride
        ends[end] = max(value, ends[0] + stride) if end else min(value, ends[1] - stride)
        self._choose(Contrast(*ends))

    def _choose(self, contrast: Contrast | None) -> None:
        self._session.change_view(contrast=contrast)
        self._show_values()

    def _show_values(self) -> None:
        (low, high), contrast = self._ends()
        for slider, text, value in zip(self._sliders, self._values, contrast, strict=True):
            text.setText(localised(f"{value:.0f}" if high - low > 100 else f"{value:.3g}"))
            with QSignalBlocker(slider):
                slider.setValue(round(min(max((value - low) / (high - low), 0), 1) * _TICKS))
