"""Saving projects, and asking before unsaved work is left."""

import operator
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
from .recent import remember_file


class Saver(QObject):
    changed = Signal()  # the name, or whether there is unsaved work

    def __init__(
        self, parent: QWidget, session: Session, jobs: JobRunner, commands: Commands, messages: Messages
    ) -> None:
        super().__init__(parent)
        self.path: Path | None = None
        self._parent, self._session, self._jobs, self._messages = parent, session, jobs, messages
        self._saved: Document | None = None
        add = partial(commands.add, when=session.has_result)
        self.action = add("save", "&Save project", "file/save", self.save, keys="Ctrl+S", icon="save")
        add("save_as", "Save project &as…", "file/save", self.save_as, keys="Ctrl+Shift+S")
        self._session.documentChanged.connect(self.changed)

    @property
    def name(self) -> str:
        document = self._session.document
        path = self.path or (document and document.image.info.path)
        return path.name if path else "Pasted image" if document else ""

    @property
    def has_unsaved_work(self) -> bool:
        """Whether to ask before leaving. Changed settings alone count only once there is a project."""
        document = self._session.document
        if document is None or not self._session.refits:
            return False
        if self._session.is_editing:
            return True
        return document is not self._saved and bool(any(_by_hand(document)) or self.path)

    def overlook_settings(self) -> None:
        """Count a project as saved if only its settings have changed, so that a script is not asked."""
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
        def write(result: Segmentation) -> None:
            document, history, view = self._session.document, self._session.history, self.view()

            def done(_: object) -> None:
                if history is self._session.history:
                    self.path, self._saved = path, document
                    self.changed.emit()
                remember_file(path)
                self._messages.done(f"Saved {path.name}.")
                if then:
                    self.before_leaving(then)

            self._jobs.submit(
                "save", lambda _: save_project(result, path, view), done, label="Saving", patient=True
            )

        self._session.with_result(write)

    def start(self, project: Path | None, saved: dict[str, Any]) -> None:
        """Begin tracking an image or project that has just been opened."""
        is_recovered = "recovered" in saved
        self.path = (Path(saved["recovered"]) if saved["recovered"] else None) if is_recovered else project
        self._saved = None if is_recovered or saved["unsaved"] else self._session.document
        self.changed.emit()


def _by_hand(document: Document) -> tuple[object, ...]:
    return document.marks, document.excluded, document.classes, document.corrected_pixel_size
