"""A copy of unsaved work, which the next launch offers back after a crash."""

import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from fcm_seg.files.project import PROJECT_SUFFIX, save_project
from fcm_seg.progress import Progress

from ..jobs import JobRunner
from ..messages import Messages
from ..preferences import recovery_folder
from ..session import Session
from .opening import Opener
from .saving import Saver

_DELAY_MILLISECONDS = 600


class Recovery(QObject):
    """Keeps the recovery copy under a lock. A copy that is not locked was left by a crash."""

    def __init__(
        self, session: Session, jobs: JobRunner, messages: Messages, saver: Saver, opener: Opener
    ) -> None:
        super().__init__(session)
        self._session, self._jobs, self._messages = session, jobs, messages
        self._saver, self._opener = saver, opener
        self._path = recovery_folder() / f"unsaved-{secrets.token_hex(4)}{PROJECT_SUFFIX}"
        self._lock: QLockFile | None = None
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self._keep)
        saver.changed.connect(self._schedule)
        opener.opened.connect(self._adopt)

    def offer(self) -> None:
        copies = sorted(
            recovery_folder().glob(f"[!.]*{PROJECT_SUFFIX}"), key=lambda path: -path.stat().st_mtime
        )
        if left := next((path for path in copies if _lock_on(path)), None):
            restore = partial(self._opener.open_project, left, recent=False)
            offers = [
                ("&Restore", partial(self._saver.before_leaving, restore)),
                ("&Discard", partial(self._discard, left)),
            ]
            self._messages.show("offer", "fcm-seg closed before your marks were saved.", offers)

    def close(self) -> None:
        """Delete this window's copy. Call it after the last job has ended."""
        self._timer.stop()
        _remove(self._path)
        self._lock = None

    def _discard(self, left: Path) -> None:
        _remove(left)
        self.offer()

    def _adopt(self, project: Path | None) -> None:
        """Use a restored copy as this window's recovery copy."""
        if project and project.parent == recovery_folder():
            earlier, self._path, self._lock = self._path, project, _lock_on(project)
            self._jobs.submit("recovery", lambda _: _remove(earlier), patient=True)

    def _schedule(self) -> None:
        if not self._timer.isActive() and (self._lock or self._saver.has_unsaved_work):
            self._timer.start()

    def _keep(self) -> None:
        saver, document, path = self._saver, self._session.document, self._path
        view, is_wanted = saver.view() | {"recovered": str(saver.path or "")}, saver.has_unsaved_work
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = self._lock or _lock_on(path)

        def write(progress: Progress) -> None:
            if document and is_wanted:
                save_project(document, path, view)
            else:
                _remove(path)

        if self._lock:
            self._jobs.submit("recovery", write, patient=True)


def _lock_on(path: Path) -> QLockFile | None:
    """The lock, which lasts as long as it is referred to; None while a running window has it."""
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)
    return lock if lock.tryLock(0) else None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
