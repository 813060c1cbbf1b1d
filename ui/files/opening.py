"""Opening images and projects: by name, dialog, drop, paste, sample or recent file."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtGui import QColorSpace, QImage
from PySide6.QtWidgets import QApplication, QWidget

from fcm_seg.display.panes import STYLES, UNCERTAINTY_TOPS, View
from fcm_seg.errors import InputError
from fcm_seg.files.project import (
    PROJECT_SUFFIX,
    ImageChanged,
    ImageMissing,
    Project,
    load_model,
    read_project,
    with_image,
)
from fcm_seg.files.reading import IMAGE_SUFFIXES, read_image
from fcm_seg.files.reading.file_source import Version, file_version
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.edits import pinned
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import Settings

from .. import compiling, dialogs
from ..commands import Commands
from ..jobs import JobRunner
from ..messages import Messages, Offer
from ..preferences import preferences
from ..session import Session
from ..widgets import menu_text
from .project_file import ProjectFile
from .recent import recent_files, remember_file
from .samples import SampleImage, samples
from .saving import Saver

_ONE_AT_A_TIME = "Opening the first of {} files. Once it looks right, Batch runs the others in the same way."
_PATTERNS = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
IMAGE_FILTER = f"Images ({_PATTERNS});;All files (*)"


class Opener(QObject):
    """Opens images and projects in the background. A failure leaves the current work unchanged."""

    opened = Signal(object, object)  # the project's file or None, and the view that it saved

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        messages: Messages,
        saver: Saver,
    ) -> None:
        super().__init__(parent)
        self._parent, self._session, self._jobs = parent, session, jobs
        self._messages, self._saver = messages, saver
        self.opened.connect(saver.start)
        self._samples = samples()
        self._sample_preset = ""  # of the sample on show
        self._image_version: Version | None = None  # of its file, when it was opened
        add = partial(commands.add, when=lambda: self._session.refits)
        self.action = add(
            "open",
            "&Open…",
            "file/open",
            self.choose,
            keys="Ctrl+O",
            icon="open",
            tip="Open an image or a project",
        )
        self._recent = commands.submenu("Open &recent", "file/open")
        self._recent.aboutToShow.connect(self._list_recent)
        menu = commands.submenu("Open a sa&mple", "file/open")
        add(
            "apply_model",
            "App&ly a model…",
            "file/open",
            self._choose_model,
            when=lambda: self._session.refits and session.has_result(),
        )
        for sample in self._samples:
            add(f"sample_{sample.path.stem}", sample.title, menu, partial(self.open_sample, sample))
        add(
            "paste",
            "&Paste image",
            "edit/clipboard",
            lambda: self.receive(QApplication.clipboard().mimeData()),
            keys="Ctrl+V",
        )

    def choose(self) -> None:
        filters = f"Images and projects ({_PATTERNS} *{PROJECT_SUFFIX});;All files (*)"
        if path := dialogs.file_to_open(self._parent, "Open", filters):
            self.open(path)

    def open(self, path: str | os.PathLike[str]) -> None:
        path = Path(path).expanduser().absolute()
        if path.suffix.lower() == PROJECT_SUFFIX:
            self._saver.before_leaving(partial(self.open_project, path))
        elif path.suffix.lower() == ".json" and self._session.document:
            self._apply_model(path)
        elif path == self._changed_image() and self._saver.has_work:
            self._reopen_image(path)
        else:
            self._open_image(lambda: read_image(path), self._next_settings(), path)

    def show_error(self, text: str) -> None:
        """Show a job's error. If the file of a stack has changed or gone, offer to carry the work over."""
        path, document = self._changed_image(), self._session.document
        offers: list[Offer] = []
        if path and document and document.image.planes > 1 and text.startswith(path.name):
            offers = [("Find the &image…", self._find_image)]
            if _version_of(path):
                offers.insert(0, ("&Open it again", partial(self._reopen_image, path)))
            text += " Your marks are kept."
        self._messages.show("error", text, offers)

    def _changed_image(self) -> Path | None:
        """The path of the image on show, if its file is no longer as it was."""
        path = self._session.document and self._session.document.image.info.path
        return path if path and _version_of(path) != self._image_version else None

    def _find_image(self) -> None:
        if found := dialogs.file_to_open(self._parent, "Find the image", IMAGE_FILTER):
            self._reopen_image(found)

    def _reopen_image(self, path: Path) -> None:
        """Put the image in this file under the marks, exclusions and classes."""

        def work(result: Segmentation, progress: Progress) -> tuple[Segmentation, Version | None]:
            version, document = _version_of(path), with_image(result.document, read_image(path))
            if document.marks and self._session.refits:  # the model may not have seen the last of them
                document = document.with_settings()
            return solve(document, progress), version

        def begin(result: Segmentation) -> None:
            finish = partial(done, self._session.document)
            self._jobs.submit("open", partial(work, result), finish, failed, label=f"Opening {path.name}")

        def done(before: Document | None, answer: tuple[Segmentation, Version | None]) -> None:
            if self._session.document is not before or not self._session.is_current:
                return self._session.with_result(begin)  # with what was drawn meanwhile
            result, self._image_version = answer
            self._session.start(result, self._session.view)
            self._saver.start(self._saver.file, {"unsaved": True})
            self._messages.done(f"Opened {path.name} again, with your marks and classes.")

        def failed(error: Exception) -> None:
            if not isinstance(error, ImageMissing):
                return self._jobs.report(error)
            afresh = partial(self._open_image, partial(read_image, path), self._next_settings(), path)
            offers: list[Offer] = [("Find the &image…", self._find_image), ("&Open it without marks", afresh)]
            self._messages.show("error", str(error), offers)

        self._session.with_result(begin)

    def open_sample(self, sample: SampleImage | None = None) -> None:
        for chosen in [sample] if sample else self._samples[:1]:
            self._open_image(partial(read_image, chosen.path), chosen.settings, is_sample=True)

    def open_document(self, document: Document) -> None:
        self._saver.before_leaving(partial(self._load, lambda: Project(document, {})))

    def open_project(self, path: Path, recent: bool = True, **finding: Any) -> None:
        def again(**finding: Any) -> None:
            self._saver.before_leaving(partial(self.open_project, path, recent, **finding))

        def find() -> None:
            if found := dialogs.file_to_open(self._parent, "Find the image", IMAGE_FILTER):
                again(image_path=found)

        def failed(error: Exception) -> None:
            # Asked in a message, since a modal question would hang a script.
            ask, offers = partial(self._messages.show, "error"), [("Find the &image…", find)]
            if isinstance(error, ImageChanged):
                offers.append(("&Open anyway", partial(again, **finding, accept_changed=True)))
                ask(f"{error} Its marks may no longer lie where they should.", offers)
            elif isinstance(error, ImageMissing):
                ask(str(error), offers)
            else:
                self._jobs.report(error)

        read = partial(read_project, path, **finding)
        self._load(read, recent=path if recent else None, project=path, failed=failed, unsaved=bool(finding))

    @staticmethod
    def can_receive(data: QMimeData | None) -> bool:
        return data is not None and (data.hasImage() or any(url.isLocalFile() for url in data.urls()))

    def receive(self, data: QMimeData | None) -> None:
        """Open what was dropped or pasted."""
        if data is None or not self.can_receive(data):
            self._messages.error("The clipboard holds no image.")
        elif files := [url.toLocalFile() for url in data.urls() if url.isLocalFile()]:
            self.open(files[0])
            if len(files) > 1:
                self._messages.show("hint", _ONE_AT_A_TIME.format(len(files)))
        else:
            self._open_image(partial(_pasted_image, QImage(data.imageData())), self._next_settings())

    def _choose_model(self) -> None:
        if path := dialogs.file_to_open(
            self._parent, "Apply a model", f"Models and projects (*.json *{PROJECT_SUFFIX})"
        ):
            self._apply_model(path)

    def _apply_model(self, path: Path) -> None:
        def applied(result: Segmentation) -> Document:
            model = load_model(path)
            fresh = replace(result.document, settings=model.settings, marks=Drawing(), model=model)
            return pinned(solve(fresh))

        document = self._session.document
        if (document and document.marks) or self._session.is_editing:
            question = f"Applying {path.name} clears your marks."
            if not dialogs.ask(self._parent, question, ("Clear the marks",)):
                return
        self._session.edit("model", applied)

    def _next_settings(self) -> Settings:
        """The settings for the next image: the defaults of the user's preset."""
        if self._session.document is None:
            return self._session.settings
        preset = self._session.settings.preset
        return Settings() if preset == self._sample_preset else Settings.of(preset)

    def _open_image(
        self,
        read: Callable[[], Image],
        settings: Settings,
        recent: Path | None = None,
        is_sample: bool = False,
    ) -> None:
        load = partial(
            self._load, lambda: Project(Document(read(), settings), {}), recent, is_sample=is_sample
        )
        self._saver.before_leaving(load)

    def _load(
        self,
        read: Callable[[], Project],
        recent: Path | None = None,
        project: Path | None = None,
        failed: Callable[[Exception], object] | None = None,
        is_sample: bool = False,
        unsaved: bool = False,
    ) -> None:
        agreed, settings = self._session.document, asdict(self._session.settings)

        file: ProjectFile | None = None
        version: Version | None = None

        def work(progress: Progress) -> tuple[Segmentation, dict[str, Any]]:
            nonlocal file, version
            file = ProjectFile.as_it_is(project) if project else None
            document, view = read()
            version = _version_of(document.image.info.path)
            _refuse_huge(document.image)
            progress(0.0)
            compiling.watch()
            return solve(document, progress), view

        def start(result: Segmentation, saved: dict[str, Any]) -> None:
            self._sample_preset = result.document.settings.preset if is_sample else ""
            self._image_version = version
            self._messages.dismiss("error", "done")
            # Controls that were moved while it loaded are meant for it.
            moved = asdict(self._session.settings).items() - settings.items()
            self._session.start(result, _view_of(saved, self._session.view))
            self.opened.emit(file, saved | {"unsaved": unsaved})
            if moved:
                self._session.change_settings("settings", False, **dict(moved))
            if recent:
                remember_file(recent)

        def done(answer: tuple[Segmentation, dict[str, Any]]) -> None:
            if self._session.has_exports_waiting:  # for the old image's fit
                self._session.with_result(lambda _: change_over(answer))
            else:
                change_over(answer)

        def change_over(answer: tuple[Segmentation, dict[str, Any]]) -> None:
            if self._session.document is agreed and not (self._session.is_editing or self._saver.is_saving):
                start(*answer)
            else:  # the old image was worked on while this one loaded
                self._saver.overlook_settings()
                self._saver.before_leaving(partial(start, *answer))

        self._jobs.submit(
            "open", work, done, failed, label=f"Opening {recent.name if recent else 'the image'}"
        )

    def _list_recent(self) -> None:
        self._recent.clear()
        for name in recent_files() if self._session.refits else ():
            action = self._recent.addAction(menu_text(f"{Path(name).name}  —  {Path(name).parent}"))
            action.triggered.connect(lambda _=False, name=name: self.open(name))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)
        else:
            self._recent.addSeparator()
            self._recent.addAction("Clear the list", lambda: preferences().remove("recent"))


def _version_of(path: Path | None) -> Version | None:
    with suppress(OSError):
        return file_version(path) if path else None
    return None


def _refuse_huge(image: Image) -> None:
    if image.is_lazy:
        info = image.info
        raise InputError(
            f"At {info.width:,} × {info.height:,} pixels this image is too large for the window; "
            f'segment it in blocks with: fcm-seg segment "{info.path}" -o results'
        )


def _view_of(saved: dict[str, Any], earlier: View) -> View:
    """The view that a project saved, or else the current style, opacity and kind of uncertainty."""
    with suppress(msgspec.ValidationError, KeyError):
        view = msgspec.convert(saved["panes"], View)
        if view.style in STYLES and view.uncertainty in UNCERTAINTY_TOPS:
            return view
    return View(earlier.style, earlier.opacity, earlier.uncertainty)


def _pasted_image(picture: QImage) -> Image:
    if picture.isNull():
        raise InputError("The pasted image cannot be read.")
    if picture.colorSpace().isValid():
        picture = picture.convertedToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    is_deep = picture.depth() > 32 or picture.format() == QImage.Format.Format_Grayscale16
    picture = picture.convertToFormat(
        QImage.Format.Format_RGBA64 if is_deep else QImage.Format.Format_RGBA8888
    )
    rgba = np.frombuffer(picture.constBits(), np.uint16 if is_deep else np.uint8)
    rgba = rgba.reshape(1, picture.height(), picture.width(), 4)
    valid = None if rgba[..., 3].all() else rgba[..., 3] != 0
    return Image(ArraySource(rgba[..., :3].copy(), valid, is_srgb=True))
