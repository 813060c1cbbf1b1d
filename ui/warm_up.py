"""Warm-up: runs the window's work on small synthetic images, so that its kernels are ready when needed."""

import gc
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QProcess, Qt, SignalInstance

from fcm_seg.display.outlines import outline_picture
from fcm_seg.display.panes import View, render_panes
from fcm_seg.measuring.finding import find_objects
from fcm_seg.measuring.table import class_table
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.fitting import segment
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import CORRECTIONS, PRESETS

from . import compiling
from .jobs import JobRunner
from .preferences import preferences

_SIDE = 96


class WarmUp(QObject):
    """After the first result, a second process fills Numba's cache and this one loads the common kernels.

    Compiling here would hold the compiler's lock and the interpreter against the user's own clicks.
    """

    def __init__(self, jobs: JobRunner, settled: SignalInstance) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self._process = QProcess(self)
        self._process.setStandardErrorFile(QProcess.nullDevice())
        self._process.finished.connect(self._load)
        settled.connect(self._begin, Qt.ConnectionType.SingleShotConnection)

    def _begin(self) -> None:
        gc.freeze()  # walking Numba's heap again would stall the window
        if compiling.has_compiled() or not preferences().value("warmed", False, bool):
            preferences().setValue("warmed", False)
            compiling.set_warming(True)
            self._process.start(sys.executable, ["-P", "-m", __name__])
        else:
            self._load(0)

    def _load(self, status: int) -> None:
        compiling.set_warming(False)
        if status == 0:
            preferences().setValue("warmed", True)
            self._jobs.submit("warm-up", warm_presets, lambda _: gc.freeze(), lambda _: None)

    def stop(self) -> None:
        self._process.finished.disconnect(self._load)
        compiling.set_warming(False)
        self._process.kill()
        self._process.waitForFinished()


def _picture() -> np.ndarray:
    noise = np.random.default_rng(0).integers(0, 50, (_SIDE, _SIDE, 3))
    return (noise + np.arange(_SIDE)[:, np.newaxis] // 32 * 90).astype(np.uint8)


def _show(result: Segmentation, progress: Progress) -> None:
    for preview, style in ((True, "blend"), (False, "fill")):
        render_panes(result, step=2, view=View(style), preview=preview, progress=progress)
    class_table(result, detailed=False)


def warm_presets(progress: Progress = no_progress, picture: np.ndarray | None = None) -> None:
    picture = _picture() if picture is None else picture
    marks = np.zeros((_SIDE, _SIDE), np.uint8)
    marks[8:12, 8:12], marks[80:84, 80:84] = 1, 2
    for preset in PRESETS:
        _show(segment(picture, preset=preset, progress=progress), progress)
        _show(segment(picture, preset=preset, fuzziness=1.5, marks=marks, progress=progress), progress)


def warm_everything() -> None:
    picture = _picture()
    grey = picture[..., 0]
    for variant in (picture, grey, grey * np.uint16(200), grey.astype(np.float32)):
        warm_presets(picture=variant)
    # Only a larger image has so many superpixels that they are merged first.
    _show(segment(np.tile(picture, (6, 6, 1)), preset="regions"), no_progress)
    corrections: dict[str, Any] = dict.fromkeys(CORRECTIONS, "on")
    result = segment(picture, 3, speck_size=4, hole_size=4, **corrections)
    class_table(result)
    padded = np.pad(picture, ((0, 64), (0, 64), (0, 0)))
    segment(padded)
    padded[-20:-10, 8:80:4], padded[-24:-22, 90:140] = 255, 255  # passes for a data bar
    segment(padded[::-1])
    result.model.apply(picture // 2)  # which matches its exposure
    with TemporaryDirectory() as folder:
        result.export(Path(folder), ("masks", "labels", "memberships", "entropy", "cutouts", "objects"))
    outline_picture(find_objects(result, 2, split=True).runs, 0, (0.0, 0.0), 1.0, (8, 8))
    _show(segment(picture, 3, method="gustafson-kessel"), no_progress)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(19)
    warm_everything()
