"""The status bar: what is under the crosshair, and what the window is busy with."""

import time
from functools import partial

from PySide6.QtCore import QTimer, Signal, SignalInstance
from PySide6.QtWidgets import QProgressBar, QPushButton, QStatusBar

from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from . import compiling
from .jobs import JobRunner
from .number_boxes import localised
from .panes.viewport import Viewport
from .session import Session
from .widgets import ElidedLabel, having, label

COMPILING = "Compiling for this computer, once only…"
_PATIENCE_SECONDS = 0.2  # quicker work ends before a progress bar could be read
_MOST_CLASSES = 4
_MOST_CHANNELS = 4


class StatusBar(QStatusBar):
    busyWith = Signal(str)  # the text for a job that can be cancelled, or ""

    def __init__(
        self, session: Session, jobs: JobRunner, viewport: Viewport, result_shown: SignalInstance
    ) -> None:
        super().__init__()
        self._session, self._jobs, self._viewport = session, jobs, viewport
        self._busy_since: float | None = None
        self.readout = ElidedLabel()
        self.activity = label(role="muted")
        self._progress = having(QProgressBar(), textVisible=False, maximumWidth=130)
        self.cancel_button = having(
            QPushButton("Cancel"), objectName="cancel_button", toolTip="Stop this work  (Esc)"
        )
        self.cancel_button.clicked.connect(self._jobs.cancel)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(8, 0, 8, 0)
        self.setFixedHeight(30)
        # As a permanent widget it is not hidden whenever the pointer crosses a menu.
        self.addPermanentWidget(self.readout, 1)
        for widget in (self.activity, self._progress, self.cancel_button):
            self.addPermanentWidget(widget)
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._show_activity)
        self._jobs.changed.connect(self._notice_jobs)
        viewport.pointerMoved.connect(self._read_pixel)
        result_shown.connect(self._read_pixel)
        self._show_activity()

    def _notice_jobs(self) -> None:
        if not self._jobs.is_busy():
            self._busy_since = None
            self._ticker.stop()
            self._show_activity()
        elif self._busy_since is None:
            self._busy_since = time.monotonic()
            self._ticker.start()

    def _show_activity(self) -> None:
        waiting = self._busy_since is not None and time.monotonic() - self._busy_since > _PATIENCE_SECONDS
        jobs = [job for job in self._jobs.labelled if time.monotonic() - job.began > _PATIENCE_SECONDS]
        is_compiling = waiting and compiling.is_compiling()
        seconds = self._session.fit_seconds
        if is_compiling:
            text = COMPILING
        elif jobs:
            text = f"{jobs[0].label}…"
        elif waiting and self._jobs.is_busy("settle", "fractions"):
            text = "Refining at full size…"
        elif seconds:
            text = (
                f"Fitted in {seconds * 1000:.0f} ms"
                if seconds < 1
                else localised(f"Fitted in {seconds:.1f} s")
            )
        else:
            text = ""
        self.activity.setText(text)
        self.busyWith.emit(text if jobs else "")
        fraction = jobs[0].fraction if jobs and not is_compiling else 0
        self._progress.setMaximum(100 if fraction else 0)
        self._progress.setValue(round(fraction * 100))
        self._progress.setVisible(bool(jobs) or is_compiling)
        self.cancel_button.setVisible(bool(jobs))

    def _read_pixel(self) -> None:
        result, pixel = self._session.shown, self._viewport.pixel
        if result and pixel:
            self._jobs.submit(
                "readout", partial(_describe_pixel, result, *pixel), self.readout.setText, patient=True
            )
        else:
            self._jobs.drop("readout")
            self.readout.setText(_describe_image(result) if result else "")


def _describe_image(result: Segmentation) -> str:
    info, size = result.image.info, result.pixel_size
    kind = "RGB" if info.is_srgb else "grey" if info.channels == 1 else f"{info.channels} channels"
    depth = {"f": "float", "b": "1-bit"}.get(info.dtype.kind, f"{8 * info.dtype.itemsize}-bit")
    parts = [f"{info.width} × {info.height} pixels", f"{kind}, {depth}"]
    if size:
        sides = dict.fromkeys(localised(f"{side:.4g}") for side in (size.width, size.height))
        parts.append(f"{' × '.join(sides)} {size.unit} per pixel")
    return "   ·   ".join(parts)


def _describe_pixel(result: Segmentation, row: int, column: int, progress: Progress) -> str:
    spot = Window(row, column, row + 1, column + 1)
    maps = result.window(spot, memberships=result.numbers, entropy=True, misfit=True, preview=True)
    values = result.image.read(spot).pixels.ravel().tolist()
    stored = " ".join(f"{value:.6g}" for value in values[:_MOST_CHANNELS]) + " …" * (
        len(values) > _MOST_CHANNELS
    )
    parts = [f"x {column}  y {row}", f"value {localised(stored)}"]
    if not maps.labels.item():
        return "   ·   ".join([*parts, "no data, or excluded"])
    shares = sorted(zip(maps.memberships.ravel().tolist(), result.model.names, strict=True), reverse=True)
    shares = shares[:2] + [each for each in shares[2:_MOST_CLASSES] if each[0] >= 0.005]
    parts.append("    ".join(name + localised(f": {share:.2f}") for share, name in shares))
    parts.append(localised(f"entropy {maps.entropy.item():.2f}    misfit {maps.misfit.item():.1f}"))
    return "   ·   ".join(parts)
