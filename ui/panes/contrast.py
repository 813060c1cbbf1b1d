"""The pop-up that sets which values are shown as black and as white."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QWidget

from fcm_seg.display.picture import Contrast, auto_contrast, contrast_limits

from ..jobs import JobRunner
from ..session import Session
from ..widgets import Slider, having, label, pop_up_below

_TICKS = 1000


class ContrastPopup(QFrame):
    def __init__(self, session: Session, jobs: JobRunner, anchor: QWidget) -> None:
        super().__init__(anchor, Qt.WindowType.Popup)
        self.setProperty("role", "card")
        self._session, self._jobs, self._anchor = session, jobs, anchor
        self._limits = self._automatic = Contrast(0, 1)
        self._sliders = [having(Slider(), maximum=_TICKS) for _ in range(2)]
        self._values = [label(role="muted") for _ in range(2)]
        grid = QGridLayout(self)
        for place, name in enumerate(("Black", "White")):
            slider = self._sliders[place]
            slider.setObjectName(f"contrast_{name.lower()}")
            slider.setAccessibleName(name)
            slider.setToolTip(f"The value that is shown as {name.lower()}")
            slider.setMinimumWidth(190)
            slider.setSingleStep(5)
            slider.valueChanged.connect(lambda tick, end=place: self._move(end, tick))
            self._values[place].setMinimumWidth(64)
            for across, widget in enumerate((label(name), slider, self._values[place])):
                grid.addWidget(widget, place, across)
        reset = having(QPushButton("Auto"), toolTip="Choose both from the image")
        reset.clicked.connect(lambda: self._choose(None))
        grid.addWidget(label("Only the picture changes, never the data.", "muted"), 2, 0, 1, 2)
        grid.addWidget(reset, 2, 2)

    def pop_up(self) -> None:
        if self._session.result:
            image = self._session.result.image
            self._jobs.submit(
                "contrast", lambda _: (contrast_limits(image), auto_contrast(image)), self._open
            )

    def _open(self, answer: tuple[Contrast, Contrast]) -> None:
        self._limits, self._automatic = answer
        self._show_values()
        pop_up_below(self, self._anchor)
        self._sliders[0].setFocus()

    def _move(self, end: int, tick: int) -> None:
        ends = list(self._session.view.contrast or self._automatic)
        stride = (self._limits.high - self._limits.low) / _TICKS
        value = self._limits.low + tick * stride
        ends[end] = max(value, ends[0] + stride) if end else min(value, ends[1] - stride)
        self._choose(Contrast(*ends))

    def _choose(self, contrast: Contrast | None) -> None:
        self._session.change_view(contrast=contrast)
        self._show_values()

    def _show_values(self) -> None:
        low, high = self._limits
        contrast = self._session.view.contrast or self._automatic
        for slider, text, value in zip(self._sliders, self._values, contrast, strict=True):
            text.setText(f"{value:.0f}" if high - low > 100 else f"{value:.3g}")
            with QSignalBlocker(slider):
                slider.setValue(round((value - low) / (high - low) * _TICKS))
