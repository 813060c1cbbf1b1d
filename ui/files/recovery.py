"""A copy of unsaved work, which the next launch offers back after a crash."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from fcm_seg.files.project import PROJECT_SUFFIX, save_project
from fcm_seg.progress import Progress

from ..jobs import JobRunner
from ..messages import Messages
from ..preferences import new_recovery_path, recovery_folder
from ..session import Session
from .opening import Opener
from .project_file import ProjectFile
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
        self._path = new_recovery_path()
        self._lock: QLockFile | None = None
        self._offered: dict[Path, QLockFile] = {}  # locked, so that no other window offers them too
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self._keep)
        saver.changed.connect(self._schedule)
        opener.opened.connect(self._adopt)

    def offer(self) -> None:
        copies = sorted(recovery_folder().glob(f"[!.]*{PROJECT_SUFFIX}"), key=_age)
        if left := next((path for path in copies if self._claim(path)), None):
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
        self._offered.clear()

    def _claim(self, path: Path) -> bool:
        if lock := self._offered.get(path) or _lock_on(path):
            self._offered[path] = lock
        return lock is not None

    def _discard(self, left: Path) -> None:
        _remove(left)
        self._offered.pop(left, None)
        self.offer()

    def _adopt(self, project: ProjectFile | None) -> None:
        """Use a restored copy as this window's recovery copy."""
        if project and project.path.parent == recovery_folder() and self._claim(project.path):
            earlier, self._path, self._lock = self._path, project.path, self._offered.pop(project.path)
            self._messages.dismiss("offer")
            self._jobs.submit("recovery", lambda _: _remove(earlier), patient=True)

    def _schedule(self) -> None:
        if not self._timer.isActive() and (self._lock or self._saver.has_unsaved_work):
            self._timer.start()

    def _keep(self) -> None:
        saver, document, path = self._saver, self._session.draft, self._path
        view, is_wanted = saver.recovery_view(), saver.has_unsaved_work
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


def _age(path: Path) -> float:
    try:
        return -path.stat().st_mtime
    except OSError:  # its window has just deleted it
        return 0


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
