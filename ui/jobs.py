"""Runs all work that is off the UI thread."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from fcm_seg.errors import Cancelled, InputError
from fcm_seg.network.catalogue import NetworkMissing
from fcm_seg.network.weights import downloads_need_consent
from fcm_seg.progress import Progress

_THREADS = 8
_FOREGROUND_LANES = ("solve", "edit", "image", "preview", "settle")


@dataclass(eq=False)
class QueuedJob:
    lane: str
    work: Callable[[Progress], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object] | None
    label: str
    began: float = field(default_factory=time.monotonic)
    fraction: float = 0.0
    stale: bool = False  # replaced or dropped: its callbacks are not called
    cancelled: bool = False  # by the user: `failed` is called with `Cancelled`

    def report(self, fraction: float) -> None:
        if self.stale or self.cancelled:
            raise Cancelled
        self.fraction = fraction


class JobRunner(QObject):
    """Runs one job at a time in each named lane. A newer job replaces the one before it."""

    changed = Signal()  # a job started or ended
    errorRaised = Signal(str)
    networkMissed = Signal(object)  # a NetworkMissing
    _ended = Signal(object, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="fcm-seg-job")
        self._running: dict[str, QueuedJob] = {}
        self._waiting: dict[str, QueuedJob] = {}
        self.is_closed = False
        # Also for a window that is deleted with its parent, and so never closed.
        stop = partial(_stop, self._pool, self._running)
        self.destroyed.connect(lambda: stop())
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        lane: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        *,
        label: str = "",
        patient: bool = False,
    ) -> None:
        """Call `work(progress)` on a worker thread, then `done(answer)` on the UI thread.

        The lane's earlier job is stopped and its answer dropped, unless the new one is `patient`, which
        suits work that follows the pointer. A job with a `label` shows its progress and can be cancelled.
        `failed(error)` hears of errors and of `Cancelled`; without it, errors go to `report`.
        """
        if self.is_closed:
            return
        if not patient:
            self.drop(lane)
        self._waiting[lane] = QueuedJob(lane, work, done, failed, label)
        self._start(lane)

    def drop(self, *lanes: str) -> None:
        """Stop these lanes' jobs without calling their callbacks."""
        for lane in lanes:
            self._waiting.pop(lane, None)
            if lane in self._running:
                self._running[lane].stale = True

    def cancel(self) -> None:
        """Stop every job that the user can see."""
        for job in self.labelled:
            job.cancelled = True

    def is_busy(self, *lanes: str) -> bool:
        """Whether any of these lanes has work; with none given, whether any lane has."""
        return any(lane in self._running for lane in lanes) if lanes else bool(self._running)

    @property
    def is_user_waiting(self) -> bool:
        """Whether background work should hold back."""
        return bool(self.labelled) or self.is_busy(*_FOREGROUND_LANES)

    def is_busy_besides(self, lane: str) -> bool:
        return bool(self._running.keys() - {lane})

    @property
    def labelled(self) -> list[QueuedJob]:
        return [
            job for job in (*self._running.values(), *self._waiting.values()) if job.label and not job.stale
        ]

    def report(self, error: Exception) -> None:
        """Turn an error into a message for the user. Every job error goes through here."""
        if isinstance(error, NetworkMissing):
            self.networkMissed.emit(error)
        elif isinstance(error, InputError):
            self.errorRaised.emit(str(error))
        elif isinstance(error, MemoryError):
            self.errorRaised.emit("There is not enough memory for that.")
        elif not isinstance(error, Cancelled):
            logging.getLogger(__name__).error("A job failed", exc_info=error)
            self.errorRaised.emit(f"A fault in fcm-seg stopped that ({type(error).__name__}: {error}).")

    def close(self) -> None:
        """Stop everything and wait, so that no file is left half written."""
        self.is_closed = True
        self._waiting.clear()
        _stop(self._pool, self._running)

    def _start(self, lane: str) -> None:
        if lane in self._waiting and lane not in self._running:
            self._running[lane] = self._waiting.pop(lane)
            self._pool.submit(self._run, self._running[lane])
            self.changed.emit()

    def _run(self, job: QueuedJob) -> None:
        try:
            job.report(0.0)
            with downloads_need_consent():
                self._ended.emit(job, job.work(job.report), None)
        except Exception as error:
            self._ended.emit(job, None, error)

    def _deliver(self, job: QueuedJob, answer: Any, error: Exception | None) -> None:
        if self.is_closed:
            return
        del self._running[job.lane]
        try:
            if not job.stale and error is not None:
                (job.failed or self.report)(error)
            elif not job.stale and job.done:
                job.done(answer)
        finally:
            if error is not None:
                error.__traceback__ = None  # its frames hold whole images
            self._start(job.lane)
            self.changed.emit()


def _stop(pool: ThreadPoolExecutor, running: dict[str, QueuedJob]) -> None:
    for job in running.values():
        job.stale = True
    pool.shutdown()
    running.clear()
