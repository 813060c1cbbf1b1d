"""One of a project's images: read when it is needed, let go when it is not, and found when it has moved."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec
import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.files.reading.addresses import exists, found_at
from fcm_seg.files.reading.file_source import Version, file_version
from fcm_seg.files.references import (
    ImageChanged,
    ImageReference,
    found_image,
    reference_to,
    referred_image,
)
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import Block, PixelSource
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.entries import Entry, ImageHandle


def version_now(path: Path | None) -> Version | None:
    with suppress(OSError):
        return file_version(path) if path else None
    return None


class _Releasable(PixelSource):
    """A source that can drop its pixels and read them again, so that the undo history holds none."""

    def __init__(self, source: PixelSource, read_again: Callable[[], Image]) -> None:
        self.info, self.block_shape = source.info, source.block_shape
        self.source: PixelSource | None = source
        self._read_again = read_again

    def read(self, plane: int, window: Window) -> Block:
        return self._open().read(plane, window)

    def gather(self, plane: int, rows: np.ndarray, columns: np.ndarray) -> Block:
        return self._open().gather(plane, rows, columns)

    def pyramid(self) -> tuple[PixelSource, ...]:
        return self._open().pyramid()

    def _open(self) -> PixelSource:
        if (source := self.source) is None:
            source = self._read_again().source
            now, before = (
                (each.window, each.channels, each.dtype, each.planes) for each in (source.info, self.info)
            )
            if now != before:
                raise ImageChanged(
                    f"{self.info.path and self.info.path.name} has changed since it was opened."
                )
            self.source = source
        return source


class ImageFile:
    """An `ImageHandle` to a file. `reference` identifies the image that was drawn on, or holds its pixels."""

    def __init__(
        self, path: Path | None, reference: ImageReference | None = None, any_pixels: bool = False
    ) -> None:
        self.path = path
        self._reference = reference if reference and reference.height else None
        self._any_pixels = any_pixels  # the user has agreed that they differ from the reference
        self._image: Image | None = None
        self._source: _Releasable | None = None
        self._version: Version | None = None  # of the file, when `_image` was read
        self._lock = RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageFile, (self.path, self.reference(), self._any_pixels)

    def read(self, is_drawn: bool) -> Image:
        return self._held(is_drawn) or self._from_file(is_drawn)

    def hold(self, is_drawn: bool) -> Image:
        with self._lock:
            if held := self._held(is_drawn):
                return held
            version, source = version_now(self.path), self._from_file(is_drawn).source
            if self._image and self._source and version == self._version:
                self._source.source = source
                return self._image
            if self._image:
                self._image.forget()
            if not is_drawn and not self._is_kept:
                self._reference = None
            self._source = _Releasable(source, lambda: self._from_file(True))
            self._image, self._version = Image(self._source), version
            return self._image

    def release(self, is_drawn: bool) -> None:
        if not (self._source and self._source.source):  # without the lock, which a slow read may hold
            return
        with self._lock:
            if is_drawn:
                self.reference()
            assert self._image
            self._source.source = None
            self._image.forget()

    def reference(self) -> ImageReference | None:
        """The reference to the image as it was last in memory."""
        with self._lock:
            if self._image and self._source and self._source.source and not self._is_kept:
                self._reference, self._any_pixels = reference_to(self._image, (0,)), False
            return self._reference

    def moved_to(self, path: Path) -> "ImageFile":
        return ImageFile(path, self.reference(), self._any_pixels)

    @property
    def _is_kept(self) -> bool:
        return self._reference is not None and self._reference.pixels is not None

    def _held(self, is_drawn: bool) -> Image | None:
        """The image in memory, unless its file has changed. One that was drawn on is kept regardless."""
        is_held = self._source and self._source.source
        return self._image if is_held and (is_drawn or version_now(self.path) == self._version) else None

    def _from_file(self, is_drawn: bool) -> Image:
        if self._reference and (is_drawn or self._is_kept):
            try:
                return referred_image(self._reference, self.path, "you drew on it", (0,), self._any_pixels)
            except InputError:
                raise
            except ValueError as error:
                raise InputError(f"The project's copy of an image is damaged: {error}.") from error
        assert self.path
        return found_image(self.path)


def handle_reference(file: ImageHandle, is_drawn: bool) -> ImageReference:
    """What a project of several images saves of one of them."""
    if not isinstance(file, ImageFile):
        return reference_to(file.read(is_drawn), (0,))
    reference = file.reference() if is_drawn or file._is_kept else None
    return reference or ImageReference()


def is_plain_file(entry: Entry) -> bool:
    """Whether its pixels come from its file, and the project keeps no copy of them."""
    return handle_reference(entry.file, False).pixels is None


def detached(entry: Entry, keeps_pixels: bool) -> Entry:
    """The entry with a handle that reads the file afresh, and can go to another process."""
    reference = handle_reference(entry.file, entry.is_drawn)
    if not keeps_pixels:
        reference = msgspec.structs.replace(reference, pixels=None, valid=None)
    any_pixels = isinstance(entry.file, ImageFile) and entry.file._any_pixels
    return replace(entry, file=ImageFile(entry.file.path, reference, any_pixels))


def accepted(entry: Entry) -> Entry:
    """The entry, accepting that its file has changed as long as the size is the same."""
    reference = msgspec.structs.replace(handle_reference(entry.file, entry.is_drawn), pixels=None, valid=None)
    return (
        replace(entry, file=ImageFile(entry.file.path, reference, any_pixels=True))
        if entry.file.path
        else entry
    )


def relinked(entries: Sequence[Entry], old: Path, new: Path) -> list[Entry]:
    """The entries with `old` at `new`, and every other missing image that has moved the same way."""
    new = found_at(old, new)
    before, after = old.parent, new.parent
    while before.name and before.name == after.name:
        before, after = before.parent, after.parent

    def moved(entry: Entry) -> Entry:
        path = entry.file.path
        if not (path and isinstance(entry.file, ImageFile) and path.is_relative_to(before)):
            return entry
        place = new if path == old else after / path.relative_to(before)
        is_found = path == old or (not exists(path) and exists(place))
        return replace(entry, file=entry.file.moved_to(place)) if is_found else entry

    return list(map(moved, entries))


def first_readable(entries: Sequence[Entry], start: int = 0, tries_others: bool = True) -> tuple[int, Image]:
    """The first readable image from `start` on, wrapping round. Raises the first error if there is none."""
    errors = []
    for index in [*range(start, len(entries)), *range(start)] if tries_others else [start]:
        try:
            return index, entries[index].image(hold=True)
        except InputError as error:
            errors.append(error.with_traceback(None))
    raise errors[0]
