"""Correcting one image of a study in a main window. Its files follow each change."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEventLoop, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from fcm_seg.atomic import explained
from fcm_seg.batch.corrections import CorrectionWaiting
from fcm_seg.batch.job import Job
from fcm_seg.batch.review import reopened
from fcm_seg.batch.study import Study
from fcm_seg.errors import InputError
from fcm_seg.files.folders import WouldOverwrite
from fcm_seg.files.project import PROJECT_SUFFIX, save_project
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs
from ..files.project_file import ChangedOnDisk, ProjectFile
from ..jobs import JobRunner
from ..preferences import new_recovery_path
from ..session_window import SessionWindow

_PAUSE = 700  # milliseconds without a change, after which the files are written

OpenEditor = Callable[[QWidget, Document], SessionWindow]  # shows a document in a new child window


class _Correction(NamedTuple):
    study: Study
    job: Job
    file: ProjectFile
    result: Segmentation | None  # None withdraws it

    def write(self, overwrite: bool, progress: Progress = no_progress) -> None:
        with self.file.writing(overwrite):
            self.study.correct(self.job, self.result, overwrite, progress)


class Corrections(QObject):
    saved = Signal()

    def __init__(self, jobs: JobRunner, open_editor: OpenEditor, parent: QWidget) -> None:
        super().__init__(parent)
        self.editor: SessionWindow | None = None
        self._jobs, self._open_editor, self._over = jobs, open_editor, parent
        self._unsaved: dict[Job, _Correction] = {}
        self._lanes: set[str] = set()
        self._afterwards: Callable[[], object] | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE)
        self._pause.timeout.connect(self._save_all)
        jobs.changed.connect(self._go_on)

    def open(self, study: Study, job: Job) -> None:
        def read(progress: Progress) -> tuple[ProjectFile, Document]:
            return ProjectFile.as_it_is(job.correction_path), reopened(job)[0]

        self.after_saving(
            lambda: self._jobs.submit("open", read, lambda got: self._edit(study, job, *got), label="Opening")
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
        while self._unsaved:
            self._write_now(self._unsaved.popitem()[1], overwrite=False)

    def _write_now(self, correction: _Correction, overwrite: bool) -> None:
        try:
            correction.write(overwrite)
        except InputError as error:
            self._ask_about(correction, error, partial(self._write_now, correction))

    def _ask_about(self, correction: _Correction, error: Exception, retry: Callable[[bool], object]) -> None:
        """A correction that cannot be written is tried again, saved elsewhere or discarded, as answered."""
        if isinstance(error, WouldOverwrite):  # the marks are saved; only the results are in the way
            question = f"{error.paths[0].name} has been changed since fcm-seg wrote it."
            if dialogs.ask(self.editor or self._over, question, ("Replace",)):
                retry(True)
            return
        if isinstance(error, CorrectionWaiting):
            if dialogs.ask(self.editor or self._over, str(error), ("Try again",)):
                retry(False)
            return
        name, result = correction.job.input.path.stem, correction.result
        again = "Replace" if isinstance(error, ChangedOnDisk) else "Try again"
        question = f"Your correction of {name} has not reached the study. {error}"
        answers = (again, "Save elsewhere…", "Discard") if result else (again,)
        answer = dialogs.ask(self.editor or self._over, question, answers)
        if answer == again:
            retry(again == "Replace")
        elif result and answer != "Discard":
            filters = f"fcm-seg project (*{PROJECT_SUFFIX})"
            path = answer and dialogs.file_to_save(self._over, "Save project", name + PROJECT_SUFFIX, filters)
            try:
                if path:
                    return save_project(result, path)
                # Undecided, so the next launch offers it back.
                with explained("write", spare := new_recovery_path()):
                    spare.parent.mkdir(parents=True, exist_ok=True)
                save_project(result, spare, {"recovered": ""})
            except InputError as other:
                self._ask_about(correction, other, retry)

    def _edit(self, study: Study, job: Job, file: ProjectFile, document: Document) -> None:
        self.editor = editor = self._open_editor(self._over, document)
        was_corrected, last = study.outcomes[job].corrected, document

        def changed() -> None:
            nonlocal last
            session = editor.session
            if session.is_current and session.document is not last:
                last = session.document or last
                result = session.result if last is not document or was_corrected else None
                self._unsaved[job] = _Correction(study, job, file, result)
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
        for job in list(self._unsaved):
            self._save(job, overwrite=False)

    def _save(self, job: Job, overwrite: bool) -> None:
        correction = self._unsaved[job]

        def done(_: object = None) -> None:
            if self._unsaved.get(job) is correction:
                del self._unsaved[job]
            self.saved.emit()

        def retry(overwrite: bool) -> None:
            self._unsaved.setdefault(job, correction)
            self._save(job, overwrite)

        def failed(error: Exception) -> None:
            if self.editor and not isinstance(error, WouldOverwrite):
                self.editor.jobs.report(error)  # it is tried again when the editor closes
            elif self._unsaved.get(job) is correction:
                done()
                self._ask_about(correction, error, retry)

        self._lanes.add(lane := f"correct {job.folder}")
        self._jobs.submit(lane, partial(correction.write, overwrite), done, failed, patient=True)

    def _go_on(self) -> None:
        self._lanes = set(filter(self._jobs.is_busy, self._lanes))
        if self._afterwards and not self.editor and not self._lanes:
            act, self._afterwards = self._afterwards, None
            act()
