"""Saving projects, and asking before unsaved work is left."""

import operator
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fcm_seg.files.project import PROJECT_SUFFIX, save_project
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
        self._saved: Document | None = None
        self._saves: deque[Callable[[], object]] = deque()  # the first is under way
        self._leave: Callable[[], object] | None = None  # waits for them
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
        path = self.path or (document and document.image.info.path)
        return path.name if path else "Pasted image" if document else ""

    @property
    def has_work(self) -> bool:
        """Whether anything has been done by hand, saved or not."""
        document = self._session.document
        return self._session.is_editing or bool(document and any(_by_hand(document)))

    @property
    def has_unsaved_work(self) -> bool:
        """Whether to ask before leaving. Changed settings alone count only once there is a project."""
        document = self._session.document
        if document is None or not self._session.refits:
            return False
        if self._session.is_editing:
            return True
        return document is not self._saved and bool(self.has_work or self.path)

    def overlook_settings(self) -> None:
        """Count a project as saved if only its settings have changed, so that a script is not asked."""
        self.scripted.emit()
        document, saved = self._session.document, self._saved
        if document and saved and all(map(operator.is_, _by_hand(document), _by_hand(saved))):
            self._saved = document

    def suggestion(self, ending: str) -> Path:
        """A name for a new file, after the image."""
        return Path(self.name.removesuffix(".gz").rsplit(".", 1)[0] + ending)

    def view(self) -> dict[str, Any]:
        return {"panes": msgspec.to_builtins(self._session.view)}

    def before_leaving(self, leave: Callable[[], object]) -> None:
        """Call `leave` once no work would be lost, or the user has agreed to lose it."""
        if self.is_saving:
            self._leave = leave
            return None
        if not self._session.refits and self._session.result:
            return self._session.with_result(lambda _: leave())  # whoever listens hears of every stroke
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
            self.path or self.suggestion(PROJECT_SUFFIX),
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
        document, view = self._session.document, self.view()
        file = self.file if self.file and self.file.path == path else ProjectFile(path)

        def write(progress: object) -> None:
            # The file dialog has asked about replacing any other file.
            with file.writing(overwrite or file is not self.file):
                save_project(result, path, view)

        def done(_: object) -> None:
            self.file, self._saved = file, document
            self.changed.emit()
            remember_file(path)
            self._messages.done(f"Saved {path.name}.")
            self._go_on()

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
        self._saved = None if is_recovered or saved["unsaved"] else self._session.document
        self.changed.emit()


def _by_hand(document: Document) -> tuple[object, ...]:
    return document.marks, document.excluded, document.classes, document.corrected_pixel_size
