"""The replay's controls. Steps are only shown in the panes, and never exported."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QLabel, QMenu, QWidget

from fcm_seg.files.replay import result_at_step, steps_to_show
from fcm_seg.plots.model_view import Diagnosis
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..commands import Commands
from ..jobs import JobRunner
from ..session import Session
from ..widgets import Slider, action_button, having, label, row

_TICK_MILLISECONDS = 150


class Replay(QWidget):
    """A play button, and a slider over the fit's steps and its result. `note` gets the step's number."""

    moved = Signal()
    wanted = Signal()  # a key asked for the replay, perhaps while its dock was closed

    def __init__(
        self, session: Session, jobs: JobRunner, commands: Commands, note: QLabel, menu: QMenu
    ) -> None:
        super().__init__()
        self._session, self._jobs, self._note = session, jobs, note
        self._fit: tuple[Segmentation, Diagnosis] | None = None
        self.slider = having(Slider(), objectName="replay_step", maximum=0, enabled=False)
        self.slider.setAccessibleName("Step of the replay")
        self.slider.setToolTip("The step of the fit that the panes and the plot show")
        self.slider.setMinimumWidth(90)
        self.slider.valueChanged.connect(self._show_step)
        self.caption = label(role="muted")
        self.caption.setMinimumWidth(self.fontMetrics().horizontalAdvance("Step 000 of 000"))
        self._ticker = QTimer(self, interval=_TICK_MILLISECONDS)
        self._ticker.timeout.connect(self._advance)
        add = commands.add
        self.play = add(
            "replay",
            "&Replay the fit",
            menu,
            keys="R",
            icon="play",
            tip="Watch the fit again from its start, in the panes and the figure",
            when=self.is_possible,
            checked=False,
        )
        self.play.toggled.connect(self._start_or_pause)
        for signal in (self.slider.sliderPressed, self.slider.actionTriggered):
            signal.connect(lambda: self.play.setChecked(False))
        for name, text, key, by in (
            ("next", "&Next", "Alt+Right", 1),
            ("previous", "&Previous", "Alt+Left", -1),
        ):
            add(
                f"{name}_step",
                f"{text} step",
                menu,
                partial(self._nudge, by),
                keys=key,
                when=self.is_possible,
            )
        layout = row(
            action_button(self.play, "Replay"), self.slider, self.caption, spacing=8, margins=(16, 0, 0, 0)
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setMaximumWidth(520)

    @property
    def step(self) -> int | None:
        """The step on show, or None for the final result."""
        return None if self.slider.value() == self.slider.maximum() else self.slider.value()

    def is_possible(self) -> bool:
        result = self._session.result
        return bool(result and result.training and not result.predictor.uses_walker)

    def load(self, result: Segmentation, diagnosis: Diagnosis) -> None:
        """Offer the replay of a fit. `diagnosis.steps` must be computed already."""
        self._fit = (result, diagnosis)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(diagnosis.steps))
            self.slider.setValue(self.slider.maximum())
        self.slider.setEnabled(bool(diagnosis.steps))
        self.caption.setText("Result" if diagnosis.steps else "")
        self._start_or_pause(self.play.isChecked() and bool(diagnosis.steps))

    def unload(self) -> None:
        self._fit = None
        self.play.setChecked(False)
        self.slider.setValue(self.slider.maximum())
        self.slider.setEnabled(False)

    def _start_or_pause(self, playing: bool) -> None:
        theme.set_icon(self.play, "pause" if playing else "play")
        if not playing:
            return self._ticker.stop()
        self.wanted.emit()
        if self._fit:
            self._ticker.start()
            if self.step is None:
                self.slider.setValue(0)

    def _nudge(self, by: int) -> None:
        self.wanted.emit()
        self.play.setChecked(False)
        if self._fit:
            self.slider.setValue((self.slider.value() + by) % (self.slider.maximum() + 1))

    def _advance(self) -> None:
        """Go to the next step, once the panes and the figure have both shown this one."""
        if not self._jobs.is_busy("replay", "preview", "chart"):
            end = self.slider.maximum()
            self.slider.setValue(
                next((step for step in steps_to_show(end) if step > self.slider.value()), end)
            )

    def _show_step(self) -> None:
        step = self.step
        self.caption.setText("Result" if step is None else f"Step {step} of {self.slider.maximum() - 1}")
        self._note.setText("" if step is None else f"replay, step {step} ")
        if step is None or self._fit is None:
            self._jobs.drop("replay")
            self.play.setChecked(False)
            self._session.show_instead(None)
        else:
            result, diagnosis = self._fit
            self._jobs.submit(
                "replay",
                lambda _: result_at_step(result, step, diagnosis),
                self._session.show_instead,
                patient=True,
            )
        self.moved.emit()
