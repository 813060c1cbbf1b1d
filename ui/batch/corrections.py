"""Correcting one image of a study in a main window. Its files follow each change."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QEventLoop, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from fcm_seg.batch.job import Job
from fcm_seg.batch.review import reopened
from fcm_seg.batch.study import Study
from fcm_seg.errors import InputError
from fcm_seg.files.folders import WouldOverwrite
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs
from ..jobs import JobRunner
from ..session_window import SessionWindow

_PAUSE = 700  # milliseconds without a change, after which the files are written

OpenEditor = Callable[[QWidget, Document], SessionWindow]  # shows a document in a new child window


class Corrections(QObject):
    saved = Signal()

    def __init__(self, jobs: JobRunner, open_editor: OpenEditor, parent: QWidget) -> None:
        super().__init__(parent)
        self.editor: SessionWindow | None = None
        self._jobs, self._open_editor, self._over = jobs, open_editor, parent
        self._unsaved: dict[Job, tuple[Study, Segmentation | None]] = {}
        self._lanes: set[str] = set()
        self._afterwards: Callable[[], object] | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE)
        self._pause.timeout.connect(self._save_all)
        jobs.changed.connect(self._go_on)

    def open(self, study: Study, job: Job) -> None:
        edit = partial(self._edit, study, job)
        self.after_saving(
            lambda: self._jobs.submit("open", lambda _: reopened(job)[0], edit, label="Opening")
        )

    def after_saving(self, act: Callable[[], object]) -> None:
        """Close the editor, and call `act` once its changes have reached the files."""
        self._afterwards = act
        if self.editor:
            self.editor.close()
        self._go_on()

    def close(self) -> None:
        """Close the editor and the jobs. Corrections that were on their way are written here, not lost."""
        self._afterwards = None
        if self.editor:
            self.editor.close()
        if self.editor:  # it holds out until its last stroke has reached the result
            waiting = QEventLoop()
            self.editor.closed.connect(waiting.quit)
            waiting.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        self._jobs.close()
        for job, (study, result) in self._unsaved.items():
            with suppress(InputError):  # nobody is left to ask; the marks are saved before anything else
                study.correct(job, result)
        self._unsaved.clear()

    def _edit(self, study: Study, job: Job, document: Document) -> None:
        self.editor = editor = self._open_editor(self._over, document)
        was_corrected, last = study.outcomes[job].corrected, document

        def changed() -> None:
            nonlocal last
            session = editor.session
            if (
                session.is_current
                and session.document is not last
                and (session.can_undo or last is not document)
            ):
                last = session.document or last
                self._unsaved[job] = study, session.result if session.can_undo or was_corrected else None
                self._pause.start()

        def closed() -> None:
            changed()
            self.editor = None
            editor.deleteLater()
            self._save_all()
            self._go_on()

        editor.session.resultChanged.connect(changed)
        editor.closed.connect(closed)

    def _save_all(self) -> None:
        self._pause.stop()
        for job in self._unsaved:
            self._save(job, overwrite=False)

    def _save(self, job: Job, overwrite: bool) -> None:
        study, result = change = self._unsaved[job]

        def done(_: object = None) -> None:
            if self._unsaved.get(job) is change:
                del self._unsaved[job]
            self.saved.emit()

        def failed(error: Exception) -> None:
            if isinstance(error, WouldOverwrite):
                question = f"{error.paths[0].name} has been changed since fcm-seg wrote it."
                if dialogs.ask(self.editor or self._over, question, ("Replace",)):
                    return self._save(job, overwrite=True)
            else:
                (self.editor.jobs if self.editor else self._jobs).report(error)
            done()

        self._lanes.add(lane := f"correct {job.folder}")
        self._jobs.submit(lane, partial(study.correct, job, result, overwrite), done, failed, patient=True)

    def _go_on(self) -> None:
        self._lanes = set(filter(self._jobs.is_busy, self._lanes))
        if self._afterwards and not self.editor and not self._lanes:
            act, self._afterwards = self._afterwards, None
            act()
