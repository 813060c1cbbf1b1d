"""Opening images and projects: by name, dialog, drop, paste, sample or recent file."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtGui import QColorSpace, QImage
from PySide6.QtWidgets import QApplication, QWidget

from fcm_seg.batch.inputs import Found, find_inputs
from fcm_seg.display.panes import STYLES, UNCERTAINTY_TOPS, View
from fcm_seg.errors import InputError
from fcm_seg.files.folders import expanded
from fcm_seg.files.image_file import ImageFile, first_readable, version_now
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
from fcm_seg.files.reading.addresses import Address, found_at
from fcm_seg.files.reading.file_source import Version
from fcm_seg.files.reading.recognition import ZARR_FILES
from fcm_seg.files.reading.unread import unread_format
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource
from fcm_seg.measuring.stacks import middle_plane
from fcm_seg.network.catalogue import NetworkMissing
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.edits import apply_model, opened_anywhere, pinned
from fcm_seg.segmentation.entries import Entry
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import Settings

from .. import compiling, dialogs
from ..commands import Commands
from ..jobs import JobRunner
from ..messages import Messages, Offer
from ..networks import Networks
from ..preferences import preferences
from ..session import Session
from ..widgets import menu_text
from .choosing import ImageChooser, SeveralImages, only_image
from .project_file import ProjectFile
from .recent import recent_files, remember_file
from .samples import SampleImage, samples
from .saving import Saver
from .volumes import Volumes

_PATTERNS = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
IMAGE_FILTER = f"Images ({_PATTERNS});;All files (*)"
_REFITTED = (
    "That study fitted each image on its own. Here they share one model, so the figures differ from those "
    "in its folder."
)


class Opener(QObject):
    """Opens images and projects in the background. A failure leaves the current work unchanged."""

    opened = Signal(object, object)  # the project's file or None, and the view that it saved
    recentCleared = Signal()
    imagesOffered = Signal(object)  # paths that were dropped on a project of several images

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        messages: Messages,
        saver: Saver,
        networks: Networks,
    ) -> None:
        super().__init__(parent)
        self._parent, self._session, self._jobs = parent, session, jobs
        self._messages, self._saver, self._networks = messages, saver, networks
        self.opened.connect(saver.start)
        self.samples = samples()
        self.sample: SampleImage | None = None  # that is on show
        self._image_version: Version | None = None  # of its file, when it was opened
        add = commands.add
        session.imageOpened.connect(self._note_version)
        self.action = add(
            "open",
            "&Open…",
            "file/open",
            self.choose,
            keys="Ctrl+O",
            icon="open",
            tip="Open an image or a project",
        )
        add(
            "open_folder",
            "Open a &folder…",
            "file/open",
            self.choose_folder,
            keys="Ctrl+Shift+O",
            tip="Segment all the images in a folder into the same classes",
        )
        self._volumes = Volumes(parent, session, commands, messages, self.open)
        self._recent = commands.submenu("Open &recent", "file/open")
        self._recent.aboutToShow.connect(self._list_recent)
        menu = commands.submenu("Open a sa&mple", "file/open")
        add(
            "apply_model",
            "App&ly a model…",
            "file/open",
            self._choose_model,
            when=session.has_result,
        )
        for sample in self.samples:
            add(f"sample_{sample.name}", sample.job, menu, partial(self.open_sample, sample))
        add(
            "paste",
            "&Paste image",
            "edit/clipboard",
            lambda: self.receive(QApplication.clipboard().mimeData()),
            keys="Ctrl+V",
        )

    def choose(self) -> None:
        filters = f"Images and projects ({_PATTERNS} zarr.json *{PROJECT_SUFFIX});;All files (*)"
        if path := dialogs.file_to_open(self._parent, "Open", filters):
            self.open(path)

    def choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self._parent, "Open a folder of images"):
            self.open(folder)

    @property
    def shows_own_work(self) -> bool:
        """Whether there is a project to add images to. A sample is none."""
        return self._session.has_result() and not self.sample

    def open_images(self, paths: Sequence[Path]) -> None:
        """Open files and folders as one new project."""
        read = partial(_project_of, paths, self._next_settings())
        folder = paths[0] if len(paths) == 1 else None
        self._saver.before_leaving(partial(self._load, read, folder, failed=self._offer_choice))

    def open(self, path: str | os.PathLike[str]) -> None:
        path = expanded(path).absolute()
        if path.name in ZARR_FILES:
            self.open_images([path.parent])
        elif path.suffix.lower() == PROJECT_SUFFIX:
            self._saver.before_leaving(partial(self.open_project, path))
        elif os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where the path cannot be searched)
            self.open_images([path])
        elif path.suffix.lower() == ".json" and self._session.document:
            self._apply_model(path)
        elif path == self._changed_image() and self._saver.has_work:
            self._reopen_image(path)
        else:
            self._open_image(lambda: read_image(only_image(path)), self._next_settings(), path)

    def _offer_choice(self, error: Exception) -> None:
        """Ask which of a file's images to open. The dialog does not block, so scripts cannot hang."""
        if not isinstance(error, SeveralImages):
            return self._jobs.report(error)
        agreed, chooser = self._session.document, ImageChooser(self._parent, error)

        def chosen(paths: list[Path]) -> None:
            recent = paths[0] if len(paths) == 1 else Address.of(paths[0]).place
            load = partial(self._load, partial(_project_of, paths, self._next_settings()), recent)
            return load() if self._session.document is agreed else self._saver.before_leaving(load)

        chooser.chosen.connect(chosen)
        chooser.open()

    def show_error(self, text: str) -> None:
        """Show a job's error. If the file of a stack has changed or gone, offer to carry the work over."""
        path, document = self._changed_image(), self._session.document
        offers: list[Offer] = []
        if path and document and document.image.planes > 1 and text.startswith(path.name):
            offers = [("Find the &image…", self._find_image)]
            if version_now(path):
                offers.insert(0, ("&Open it again", partial(self._reopen_image, path)))
            text += " Your marks are kept."
        self._messages.show("error", text, offers)

    def _changed_image(self) -> Path | None:
        """The path of the image on show, if its file is no longer as it was."""
        path = self._session.document and self._session.document.image.info.path
        return path if path and version_now(path) != self._image_version else None

    def _note_version(self) -> None:
        if self._session.has_several and self._session.result:
            self._image_version = version_now(self._session.result.image.info.path)

    def _find_image(self) -> None:
        if found := dialogs.file_to_open(self._parent, "Find the image", IMAGE_FILTER):
            old = self._session.document and self._session.document.image.info.path
            self._reopen_image(found_at(old, found) if old else found)

    def _reopen_image(self, path: Path) -> None:
        """Put the image in this file under the marks, exclusions and classes."""

        def work(result: Segmentation, progress: Progress) -> tuple[Segmentation, Version | None]:
            version, document = version_now(path), with_image(result.document, read_image(path))
            # Fit again, since the model may not have seen the latest marks.
            if document.marks and not document.marks_correct_model:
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
        if chosen := sample or next(iter(self.samples), None):
            load = partial(self._load, lambda _: Project(chosen.document(), {}), sample=chosen)
            self._saver.before_leaving(load)

    def open_document(self, document: Document) -> None:
        self._saver.before_leaving(partial(self._load, lambda _: Project(document, {})))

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

        def read(progress: Progress) -> Project:
            return read_project(path, **finding, any_image=True)

        self._load(read, recent=path if recent else None, project=path, failed=failed, unsaved=bool(finding))

    @staticmethod
    def can_receive(data: QMimeData | None) -> bool:
        return data is not None and (data.hasImage() or any(url.isLocalFile() for url in data.urls()))

    def receive(self, data: QMimeData | None) -> None:
        """Open what was dropped or pasted."""
        if data is None or not self.can_receive(data):
            self._messages.error("The clipboard holds no image.")
        elif files := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]:
            files = [each.parent if each.name in ZARR_FILES else each for each in files]
            if work := [each for each in files if each.suffix.lower() in (PROJECT_SUFFIX, ".json")]:
                self.open(work[0])
            elif self._session.has_several:
                self.imagesOffered.emit(files)
            elif len(files) > 1:
                self.open_images(files)
            else:
                self.open(files[0])
        else:
            self._open_image(partial(_pasted_image, QImage(data.imageData())), self._next_settings())

    def _choose_model(self) -> None:
        if path := dialogs.file_to_open(
            self._parent, "Apply a model", f"Models and projects (*.json *{PROJECT_SUFFIX})"
        ):
            self._apply_model(path)

    def _apply_model(self, path: Path) -> None:
        def applied(result: Segmentation) -> Document:
            return pinned(solve(apply_model(result.document, load_model(path))))

        document = self._session.document
        if (
            document and any(each.marks or each.fixes for each in document.listed)
        ) or self._session.is_editing:
            question = f"Applying {path.name} clears your marks."
            if not dialogs.ask(self._parent, question, ("Clear the marks",)):
                return
        self._session.edit("model", applied)

    def _next_settings(self) -> Callable[[Image], Settings]:
        """The settings for the next image: the defaults of the user's preset."""
        chosen = self._session.settings
        if self._session.document is None:
            return lambda _: chosen
        is_samples = self.sample and chosen.preset == self.sample.settings.preset
        carried = Settings() if is_samples else Settings.of(chosen.preset)
        # Superpixels need every pixel first, so a slide gets them only on request.
        return lambda image: Settings() if image.is_lazy and carried.grouping != "pixels" else carried

    def _open_image(
        self,
        read: Callable[[], Image],
        settings_for: Callable[[Image], Settings],
        recent: Path | None = None,
    ) -> None:
        def start(progress: Progress) -> Project:
            image = read()
            return Project(Document(image, settings_for(image)).at(middle_plane(image.info)), {})

        self._saver.before_leaving(partial(self._load, start, recent, failed=self._offer_choice))

    def _load(
        self,
        read: Callable[[Progress], Project],
        recent: Path | None = None,
        project: Path | None = None,
        failed: Callable[[Exception], object] | None = None,
        sample: SampleImage | None = None,
        unsaved: bool = False,
    ) -> None:
        agreed, settings = self._session.document, asdict(self._session.settings)

        file: ProjectFile | None = None
        version: Version | None = None

        def work(progress: Progress) -> tuple[Segmentation, dict[str, Any]]:
            nonlocal file, version
            file = ProjectFile.as_it_is(project) if project else None
            document, view = read(progress)
            version = version_now(document.image.info.path)
            progress(0.0)
            compiling.watch()
            return (
                opened_anywhere(document, (), progress) if document.entries else solve(document, progress)
            ), view

        def start(result: Segmentation, saved: dict[str, Any]) -> None:
            self.sample, self._image_version = sample, version
            self._messages.dismiss("error", "done", "network")
            # Settings that were changed while the image loaded apply to it.
            moved = asdict(self._session.settings).items() - settings.items()
            self._session.start(result, _view_of(saved, self._session.view))
            if not (project or sample):
                self._volumes.advise(saved.get("passed_over", ()))
            self.opened.emit(file, saved | {"unsaved": unsaved})
            if saved.get("is_refitted"):
                self._messages.show("hint", _REFITTED)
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

        def again(read: Callable[[Progress], Project], unsaved: bool) -> None:
            self._saver.before_leaving(partial(self._load, read, recent, project, failed, sample, unsaved))

        def refused(error: Exception) -> None:
            if isinstance(error, NetworkMissing):
                without = "&Fit again without it", partial(again, partial(_without_network, read), True)
                self._networks.offer(error, partial(again, read, unsaved), [without])
            else:
                (failed or self._jobs.report)(error)

        self._jobs.submit(
            "open", work, done, refused, label=f"Opening {recent.name if recent else 'the image'}"
        )

    def _list_recent(self) -> None:
        self._recent.clear()
        for name in recent_files():
            action = self._recent.addAction(menu_text(f"{Path(name).name}  —  {Path(name).parent}"))
            action.triggered.connect(lambda _=False, name=name: self.open(name))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)
        else:
            self._recent.addSeparator()
            self._recent.addAction("Clear the list", self._clear_recent)

    def _clear_recent(self) -> None:
        preferences().remove("recent")
        self.recentCleared.emit()


def _without_network(read: Callable[[Progress], Project], progress: Progress) -> Project:
    """The project with the network turned off, for a computer that cannot run it."""
    document, view = read(progress)
    return Project(document.with_settings(network=False), view)


def _project_of(
    paths: Sequence[Path], settings_for: Callable[[Image], Settings], progress: Progress
) -> Project:
    """A new project of the images among files and folders, or the study that a folder holds."""
    from fcm_seg.batch.reopening import is_study, read_study

    if len(paths) == 1 and is_study(paths[0]) and not find_inputs(paths, progress=progress).inputs:
        document = read_study(paths[0], progress)
        return Project(document, {"review": True, "is_refitted": document.model is None})
    found = find_images(paths, progress)
    if len(paths) == 1 and {Address.of(each.path).place for each in found.inputs} == {paths[0].resolve()}:
        only_image(paths[0])
    entries = tuple(Entry(ImageFile(each.path)) for each in found.inputs)
    index, image = first_readable(entries)
    document = Document(image, settings_for(image), entries=entries if len(entries) > 1 else (), index=index)
    return Project(
        document, {"subfolders": list(paths) if found.has_subfolders else [], "passed_over": found.unread}
    )


def find_images(paths: Sequence[Path], progress: Progress, recursive: bool = False) -> Found:
    """Subfolders are searched unasked where there is nothing else. Files of unread formats show as failed."""
    found = find_inputs(paths, recursive, progress=progress)
    images = [
        each for each in found.inputs if not each.problem and each.path.suffix.lower() != PROJECT_SUFFIX
    ]
    if not images and found.has_subfolders:
        return find_images(paths, progress, recursive=True)
    if not images:
        raise InputError(
            next((each.problem for each in found.inputs if each.problem), "There are no images there.")
        )
    kept = set(images)
    return found._replace(inputs=[each for each in found.inputs if each in kept or unread_format(each.path)])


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
