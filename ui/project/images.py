"""Adding a project's images, removing them, stepping through them, and finding those that have moved."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QPoint
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from fcm_seg.batch.inputs import Found, project_inputs
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.files.image_file import ImageFile, accepted, relinked
from fcm_seg.files.project import ImageChanged, ImageMissing
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.entries import Entry, ImageHandle
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs
from ..commands import Commands
from ..files.opening import IMAGE_FILTER, Opener, find_images
from ..jobs import JobRunner
from ..messages import Messages, Offer
from ..session import Session


class ProjectImages(QObject):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        messages: Messages,
        opener: Opener,
    ) -> None:
        super().__init__(parent)
        self._parent, self._session, self._jobs = parent, session, jobs
        self._commands, self._messages, self._opener = commands, messages, opener
        self._refused: int | None = None  # the image that failed to open, from which stepping goes on
        self.menu = QMenu(parent)
        add = partial(commands.add, place="images/add")
        self._adding = [
            add(
                "add_images",
                "&Add images…",
                triggered=lambda: self.add(dialogs.files_to_open(parent, "Add images", IMAGE_FILTER)),
                keys="Ctrl+Shift+A",
                icon="add-images",
                tip="Segment more images into the same classes",
            ),
            add("add_folder", "Add a &folder…", triggered=self._choose_folder),
            add(
                "add_siblings",
                "Add the rest of this f&older",
                triggered=lambda: self.add([path.parent] if (path := self._shown_path) else []),
                keys="Ctrl+Shift+R",
                when=lambda: opener.shows_own_work and self._shown_path,
            ),
        ]
        several = partial(commands.add, when=lambda: session.has_several)
        several("remove_image", "Re&move this image", "images/add", lambda: self.remove([self._shown]))
        self._steps = {
            key: several(
                f"{name}_image",
                f"&{name.title()} image",
                "images/step",
                partial(self._step, by),
                keys=f"Ctrl+{side}",
                icon=side.lower(),
            )
            for name, by, side, key in (("next", 1, "Right", "PgDown"), ("previous", -1, "Left", "PgUp"))
        }
        opener.imagesOffered.connect(self.add)
        opener.opened.connect(self._offer_subfolders)
        session.imageOpened.connect(self._forget_refusal)
        session.resultChanged.connect(self._suit_image)
        session.imageRefused.connect(self._explain)

    def show_in_toolbar(self) -> None:
        button = self._commands.show_in_toolbar(self._adding[0], "file", "Add")
        menu = QMenu(button)
        menu.addActions(self._adding)
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)

    def show(self, place: int) -> None:
        self._refused = None
        self._messages.dismiss("error")
        self._session.show_image(place)

    def add(self, paths: Sequence[Path], recursive: bool = False) -> None:
        """Files and folders. With no project of the user's own, they become one."""
        if paths and not self._opener.shows_own_work:
            self._opener.open_images(paths)
        elif paths:
            search = partial(find_images, paths, recursive=recursive)
            done = partial(self._add_found, paths)
            self._jobs.submit("add", search, done, label="Looking for images", patient=True)

    def remove(self, places: Sequence[int]) -> None:
        """Remove images from the project, undoably. Their files stay."""
        if not (self._session.document and places):
            return
        files = {self._session.document.listed[place].file for place in places}

        def without(result: Segmentation) -> Document:
            document = result.document
            gone = {index for index, each in enumerate(document.entries) if each.file in files}
            if document.index in gone:
                document = edits.opened_anywhere(document, gone).document
            return edits.remove_images(document, gone)

        self._session.edit("removing images", without)

    def pop_up(self, point: QPoint, places: Sequence[int]) -> None:
        if places and places[0] >= 0:
            self.menu.clear()
            self.menu.addAction("&Open", partial(self.show, places[0]))
            what = f"{len(places):,} images " * (len(places) > 1)
            self.menu.addAction(f"&Remove {what}from the project", partial(self.remove, places))
            self.menu.popup(point)

    @property
    def _shown(self) -> int:
        return self._session.result.document.index if self._session.result else 0

    @property
    def _shown_path(self) -> Path | None:
        return self._session.result.image.info.path if self._session.result else None

    def _choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self._parent, "Add a folder of images"):
            self.add([folder])

    def _add_found(self, paths: Sequence[Path], found: Found) -> None:
        def add(result: Segmentation) -> Document:
            listed = {os.path.realpath(each.path) for each in project_inputs(result.document.listed)}
            new = [ImageFile(each.path) for each in found.inputs if os.path.realpath(each.path) not in listed]
            if not new and not found.has_subfolders:
                raise InputError("Those images are already in the project.")
            return edits.add_images(result, new) if new else result.document

        def tell(before: int, result: Segmentation) -> None:
            document = result.document
            if count := len(document.listed) - before:
                text = f"Added {count:,} image{'s' * (count > 1)}. Marks on any image teach them all."
                if before == 1 and document.shared.excluded:
                    text += " The excluded area holds for every image of this size."
                is_taught = document.marks_correct_model or any(each.marks for each in document.listed)
                offers: list[Offer] = [] if is_taught else [("&Fit to all images", self._session.refit)]
                self._messages.done(text, offers)
            self._offer_subfolders(None, {"subfolders": list(paths) if found.has_subfolders else []})

        before = len(self._session.document.listed) if self._session.document else 0
        self._session.edit("adding images", add)
        self._session.with_result(partial(tell, before))

    def _offer_subfolders(self, _: object, saved: dict[str, Any]) -> None:
        paths = saved.get("subfolders")
        if paths and isinstance(paths[0], Path):
            offer = ("&Add them", partial(self.add, paths, recursive=True))
            self._messages.show("hint", "Images in subfolders were left out.", [offer])

    def _step(self, by: int) -> None:
        places = (self._session.wanted_image, self._refused, self._shown)
        place = next(each for each in places if each is not None) + by
        if self._session.document and 0 <= place < len(self._session.document.entries):
            self.show(place)

    def _forget_refusal(self) -> None:
        self._refused = None

    def _suit_image(self) -> None:
        """Page Up and Page Down step through the images, unless this one has planes to step through."""
        result = self._session.result
        are_free = bool(result and result.document.entries and result.image.planes == 1)
        for key, action in self._steps.items():
            action.setShortcuts([action.shortcut(), *[key] * are_free])  # type: ignore[list-item]

    def _explain(self, place: int, error: Exception) -> None:
        assert self._session.document
        if isinstance(error, Cancelled) or not isinstance(error, InputError):
            return self._jobs.report(error)
        self._refused, entry = place, self._session.document.entries[place]
        offers: list[Offer] = []
        if isinstance(error, ImageChanged):
            offers.append(
                ("&Open anyway", partial(self._mend, entry.file, partial(_with_accepted, entry.file)))
            )
        if isinstance(error, ImageChanged | ImageMissing) and entry.file.path:
            offers.append(("Find the &image…", partial(self._find, entry.file, entry.file.path)))
        offers.append(("&Remove it", partial(self._remove_file, entry.file)))
        text = str(error) if entry.name in str(error) else f"{entry.name}: {error}"
        self._messages.show("error", text, offers)

    def _place_of(self, file: ImageHandle) -> list[int]:
        entries = self._session.document.entries if self._session.document else ()
        return [index for index, each in enumerate(entries) if each.file is file]

    def _remove_file(self, file: ImageHandle) -> None:
        self._refused = None
        self.remove(self._place_of(file))

    def _find(self, file: ImageHandle, old: Path) -> None:
        if found := dialogs.file_to_open(self._parent, f"Find {old.name}", IMAGE_FILTER):
            self._mend(file, partial(relinked, old=old, new=found))

    def _mend(self, file: ImageHandle, change: Callable[[Sequence[Entry]], list[Entry]]) -> None:
        """Change where other images' pixels come from, and then show one of them."""

        def mended(result: Segmentation) -> Document:
            document, entries = result.document, change(result.document.listed)
            entries[document.index] = document.listed[document.index]
            return replace(document, entries=tuple(entries))

        for place in self._place_of(file):
            self._session.edit("finding images", mended)
            self._session.with_result(lambda _, place=place: self.show(place))  # type: ignore[misc]


def _with_accepted(file: ImageHandle, entries: Sequence[Entry]) -> list[Entry]:
    return [accepted(each) if each.file is file else each for each in entries]
