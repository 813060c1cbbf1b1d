"""Readying the kernels that later clicks will need, once the first result is on show."""

import gc
import sys
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QProcess, Qt

from . import compiling, rehearsal
from .preferences import preferences

if TYPE_CHECKING:
    from .window import MainWindow


class Warmer(QObject):
    """Another process fills Numba's cache, and then this one loads the commonest kernels from it.

    Compiling here would hold the compiler's lock and the interpreter against the user's own clicks.
    """

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._jobs = window.jobs
        self._process = QProcess(self)
        self._process.setStandardErrorFile(QProcess.nullDevice())
        self._process.finished.connect(self._load)
        window.renderer.settled.connect(self._begin, Qt.ConnectionType.SingleShotConnection)
        window.closed.connect(self._stop)

    def _begin(self) -> None:
        gc.freeze()  # walking Numba's heap again would stall the window
        if compiling.has_compiled() or not preferences().value("warmed", False, bool):
            preferences().setValue("warmed", False)
            self._process.start(sys.executable, ["-P", "-m", rehearsal.__name__])
        else:
            self._load(0)

    def _load(self, status: int) -> None:
        if status == 0:
            preferences().setValue("warmed", True)
            self._jobs.submit("warming", rehearsal.rehearse_presets, lambda _: gc.freeze(), lambda _: None)

    def _stop(self) -> None:
        self._process.finished.disconnect(self._load)
        self._process.kill()
        self._process.waitForFinished()
