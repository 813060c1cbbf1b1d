"""Saving projects, and asking before unsaved work is left."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fcm_seg.errors import InputError
from fcm_seg.files.project import PROJECT_SUFFIX, save_project
from fcm_seg.files.reading.addresses import stem_and_suffix
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs
from ..commands import Commands
from ..jobs import JobRunner
from ..messages import Messages
from ..session import Session
from .project_file import ChangedOnDisk, ProjectFile
from .recent import remember_file


class Saver(QObject):
    changed = Signal()  # the name, or whether there is unsaved work
    scripted = Signal()  # a script is about to open or close, and must not be asked

    def __init__(
        self, parent: QWidget, session: Session, jobs: JobRunner, commands: Commands, messages: Messages
    ) -> None:
        super().__init__(parent)
        self.file: ProjectFile | None = None
        self._parent, self._session, self._jobs, self._messages = parent, session, jobs, messages
        self._saved: object = None  # the session's revision
        self._written: object = None  # the revision that the user last saved from this window
        self._saved_work: list[object] | None = None
        # Further data that the window saves in the project, but not in a recovery copy.
        self.extras: Callable[[], dict[str, Any]] = dict
        self._saves: deque[Callable[[], object]] = deque()  # the first is under way
        self._leave: Callable[[], object] | None = None  # called once they have all ended
        add = partial(commands.add, when=session.has_result)
        self.action = add("save", "&Save project", "file/save", self.save, keys="Ctrl+S", icon="save")
        add("save_as", "Save project &as…", "file/save", self.save_as, keys="Ctrl+Shift+S")
        session.documentChanged.connect(self.changed)
        session.editAsked.connect(self.changed)

    @property
    def path(self) -> Path | None:
        return self.file.path if self.file else None

    @property
    def is_saving(self) -> bool:
        return bool(self._saves)

    @property
    def name(self) -> str:
        document = self._session.document
        if self.path or not document:
            return self.path.name if self.path else ""
        if document.entries:
            ends = [
                path for each in (*document.entries[:2], document.entries[-1]) if (path := each.file.path)
            ]
            shared = (folder for folder in ends[0].parents if ends[-1].is_relative_to(folder))
            return next(shared, ends[0].parent).name or "Images"
        return document.listed[0].name

    @property
    def has_work(self) -> bool:
        """Whether anything has been done by hand, saved or not."""
        document = self._session.document
        return self._session.is_editing or bool(document and _by_hand(document))

    @property
    def has_unsaved_work(self) -> bool:
        """Whether to ask before leaving. Changed settings alone count only once there is a project."""
        document = self._session.document
        if document is None:
            return False
        if self._session.is_editing:
            return True
        if self._session.revision is self._saved:
            return False
        # A sample comes with marks and names, which are not the user's work.
        return bool(self.path) or (self.has_work and _by_hand(document) != self._saved_work)

    def overlook_settings(self) -> None:
        """Count a project as saved if only its settings have changed, so that a script is not asked."""
        self.scripted.emit()
        if self._session.document and _by_hand(self._session.document) == self._saved_work:
            self._saved = self._session.revision

    def suggestion(self, ending: str, of_all: bool = False) -> Path:
        """A new file's name, after the image. One `of_all` the images is named after the project."""
        document = self._session.document
        if document and document.entries and of_all:
            return Path(self.name.removesuffix(PROJECT_SUFFIX) + ending)
        path = document and document.listed[document.index].file.path
        if document and path and (document.entries or not self.path):
            return Path(stem_and_suffix(path)[0] + ending)
        name = document.entries[document.index].name if document and document.entries else self.name
        return Path(name.removesuffix(".gz").rsplit(".", 1)[0] + ending)

    def view(self) -> dict[str, Any]:
        return {"panes": msgspec.to_builtins(self._session.view)}

    def before_leaving(self, leave: Callable[[], object]) -> None:
        """Call `leave` once no work would be lost, or the user has agreed to lose it."""
        if self.is_saving:
            self._leave = leave
            return None
        answer: str | None = "Discard"
        if self.has_unsaved_work:
            answer = dialogs.ask(self._parent, f"Save your work on {self.name}?", ("Save", "Discard"))
        if answer == "Save":
            self.save(leave)
        elif answer:
            leave()

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self.path:
            self._write(self.path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        suggestion, filters = (
            self.path or self.suggestion(PROJECT_SUFFIX, of_all=True),
            f"fcm-seg project (*{PROJECT_SUFFIX})",
        )
        path = dialogs.file_to_save(self._parent, "Save project", suggestion, filters)
        if path and path.suffix.lower() != PROJECT_SUFFIX:
            path = path.with_name(path.name + PROJECT_SUFFIX)
            if path.exists() and not dialogs.ask(self._parent, f"Replace {path.name}?", ("Replace",)):
                return
        if path:
            self._write(path, then)

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        """Save once the result is current and earlier saves have ended."""
        self._leave = then or self._leave
        self._saves.append(partial(self._session.with_result, partial(self._write_result, path)))
        if len(self._saves) == 1:
            self._saves[0]()

    def _write_result(self, path: Path, result: Segmentation, overwrite: bool = False) -> None:
        revision, view = self._session.revision, self.view() | self.extras()
        file = self.file if self.file and self.file.path == path else ProjectFile(path)

        def write(progress: object) -> None:
            # The file dialog has asked about replacing any other file.
            with file.writing(overwrite or file is not self.file):
                save_project(result, path, view)

        def done(_: object) -> None:
            self.file, self._saved, self._saved_work = file, revision, _by_hand(result.document)
            self._written = revision
            self.changed.emit()
            remember_file(path)
            self._messages.done(f"Saved {path.name}.")
            is_leaving = self._leave is not None
            self._go_on()
            if not is_leaving and view != self.view() | self.extras():  # more came while it was written
                self.complete()

        def failed(error: Exception) -> None:
            answer = None
            if isinstance(error, ChangedOnDisk):
                question = f"{error} Replacing it loses what was saved there."
                answer = dialogs.ask(self._parent, question, ("Save as…", "Replace"))
            else:
                self._jobs.report(error)
            if answer == "Replace":
                return self._session.with_result(partial(self._write_result, path, overwrite=True))
            leave, self._leave = self._leave, None
            self._saves.clear()
            if answer:
                self.save_as(leave)

        self._jobs.submit("save", write, done, failed, label="Saving", patient=True)

    def complete(self) -> None:
        """Write the `extras` again, if the work is as it was saved and nobody else has changed the file."""
        file, result, view = self.file, self._session.result, self.view() | self.extras()

        def write(progress: object) -> None:
            assert file and result
            with suppress(InputError), file.writing():
                save_project(result, file.path, view)

        if (
            file
            and self._session.is_current
            and self._session.revision is self._written
            and not self.is_saving
        ):
            self._jobs.submit("save", write, patient=True)

    def _go_on(self) -> None:
        self._saves.popleft()
        if self._saves:
            self._saves[0]()
        elif self._leave:
            leave, self._leave = self._leave, None
            self.before_leaving(leave)

    def recovery_view(self) -> dict[str, Any]:
        """The view for a crash copy, which also names the project that it stands in for."""
        return self.view() | {
            "recovered": str(self.path or ""),
            "digest": self.file.digest if self.file else "",
        }

    def start(self, project: ProjectFile | None, saved: dict[str, Any]) -> None:
        """Begin tracking an image or project that has just been opened."""
        if is_recovered := "recovered" in saved:
            path = saved["recovered"]
            project = ProjectFile(Path(path), saved.get("digest", "")) if path else None
        self.file = project
        is_saved = not (is_recovered or saved["unsaved"]) and self._session.document
        self._saved = self._session.revision if is_saved else None
        self._saved_work = _by_hand(is_saved) if is_saved else None
        self.changed.emit()


def _by_hand(document: Document) -> list[object]:
    work = [list(filter(None, each.own_work.values())) for each in document.listed]
    return list(filter(None, (*work, document.classes, document.common)))
