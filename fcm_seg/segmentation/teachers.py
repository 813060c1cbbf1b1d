"""Which of a project's images and planes a fit learns from, and which stay in memory for the next fit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.run_raster import RunRaster
from fcm_seg.imaging.sampling import marked_classes
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.entries import Entry, ImageHandle
from fcm_seg.segmentation.pool_draw import FEWEST_PLANES, MOST_PLANES, POOLED_PIXELS, Draw, lot

HELD_PIXELS = 40_000_000  # of the images that a fit learns from; the rest are read again for each fit
_UNMARKED_COST = HELD_PIXELS / POOLED_PIXELS  # against a marked image, whose features are kept too
_AROUND_MARKS = 24  # pixels
_lots: WeakKeyDictionary[ImageHandle, tuple[int, Path]] = WeakKeyDictionary()
_last_read: WeakSet[ImageHandle] = WeakSet()  # held by the latest fit of their project


def release_unneeded(document: Document, earlier: Iterable[Entry] = ()) -> None:
    """Release all images, and any `earlier` ones, except that on show and those that the next fit reads."""
    listed = document.listed
    needed = {each.file for each in listed if each.marks or each.file in _last_read}
    for file, entry in {entry.file: entry for entry in (*earlier, *listed)}.items():
        if file not in needed and file is not listed[document.index].file:
            file.release(entry.is_drawn)


def planes_to_fit(document: Document, among: int = 1) -> list[int]:
    """Evenly spaced planes, and those with marks."""
    most = max(FEWEST_PLANES, MOST_PLANES // among)
    return sorted({*_spread(document.image.planes, most), *document.marks.planes})


class _Teacher(NamedTuple):
    place: int  # in the project
    planes: list[int]
    held: Document | None


class TrainingPlanes(Sequence[AnnotatedPlane]):
    """The planes of a project's marked images, and of a draw of others if the marks leave classes open.

    A class whose marks all lie in excluded areas would vanish, so there the exclusion is lifted for the fit.
    That is for classes that the user has drawn or named, and not for an array that came with its exclusion.
    """

    def __init__(self, document: Document, progress: Progress) -> None:
        self._document = document
        self._counting: set[int] = set()  # the classes with marks that count
        self._excluded: set[int] = set()
        self._room, listed = float(HELD_PIXELS), document.listed
        _last_read.difference_update(each.file for each in listed)
        marked = [index for index, entry in enumerate(listed) if entry.marks] if document.entries else [0]
        found = list(self._marked(marked, progress))
        named = set().union(*(listed[index].marks.values for index in marked if document.entries))
        if document.entries and len(named) < (document.settings.clusters or 2):
            found += self._unmarked(progress)
        found = found or [_Teacher(document.index, planes_to_fit(document), document)]
        self._planes = [(each, plane) for each in found for plane in each.planes]
        self._lifted = sorted(self._excluded - self._counting)

    def __len__(self) -> int:
        return len(self._planes)

    def __getitem__(self, index: Any) -> Any:
        teacher, plane = self._planes[index]
        document = teacher.held or self._document.showing(teacher.place)
        annotated = document.at(plane).annotated()
        if not self._lifted or annotated.marks is None or annotated.excluded is None:
            return annotated
        from scipy.ndimage import maximum_filter

        own: Any = np.isin(annotated.marks, self._lifted)
        near = (
            own.grown(_AROUND_MARKS)
            if isinstance(own, RunRaster)
            else maximum_filter(own, 2 * _AROUND_MARKS + 1)
        )
        key = (annotated.exclusion_key, document.marks, *self._lifted)
        return replace(annotated, excluded=annotated.excluded & ~near, exclusion_key=key)

    def notices(self, names: Sequence[str]) -> tuple[str, ...]:
        if not (lifted := [names[number - 1] for number in self._lifted if number <= len(names)]):
            return ()
        return (
            f"Every mark of {', '.join(lifted)} lies in an excluded area. "
            "These marks still teach, so that no class is lost; erase them if they should not.",
        )

    def _marked(self, places: list[int], progress: Progress) -> Iterator[_Teacher]:
        for opened in self._readable(places, progress):
            planes = planes_to_fit(opened, len(places))
            self._note_marks(opened, planes)
            yield self._teacher(opened, planes)

    def _unmarked(self, progress: Progress) -> Iterator[_Teacher]:
        listed, draw = self._document.listed, None
        lots = {index: _lot_of(entry.file) for index, entry in enumerate(listed) if not entry.marks}
        for count, opened in enumerate(self._readable(sorted(lots, key=lots.__getitem__), progress), 1):
            draw = draw or Draw.of(opened.image.info, len(lots))
            yield self._teacher(opened, draw.planes(opened.image.planes))
            if count == draw.images:
                return

    def _teacher(self, opened: Document, planes: list[int]) -> _Teacher:
        file, info, is_held = opened.listed[opened.index].file, opened.image.info, self._room > 0
        self._room -= info.height * info.width * len(set(planes)) * (1 if opened.marks else _UNMARKED_COST)
        if is_held:
            _last_read.add(file)
        elif opened.index != self._document.index:
            file.release(opened.is_drawn)
        return _Teacher(opened.index, planes, opened if is_held else None)

    def _readable(self, places: list[int], progress: Progress) -> Iterator[Document]:
        for index in places:
            progress(0.0)
            if opened := self._open(index):
                yield opened

    def _open(self, index: int) -> Document | None:
        try:
            return self._document.showing(index, hold=self._room > 0)
        except InputError as error:
            if self._document.listed[index].marks:
                advice = "Its marks are needed to teach the model, so find it or remove it from the project."
                raise InputError(f"{error} {advice}") from error
            return None

    def _note_marks(self, document: Document, planes: list[int]) -> None:
        if not document.marks or not (document.entries or document.left_out):
            return
        for plane in planes:
            annotated = document.at(plane).annotated()
            self._counting |= marked_classes(annotated)
            if annotated.excluded is not None and annotated.marked.keys() - self._counting:
                known = {*(each.value for each in document.marks.strokes), *range(len(document.classes) + 1)}
                known.update(() if document.all_excluded else annotated.marked)
                self._excluded |= known & marked_classes(replace(annotated, excluded=None))


def _lot_of(file: ImageHandle) -> tuple[int, Path]:
    if file not in _lots:
        _lots[file] = lot(file.path) if file.path else (0, Path())
    return _lots[file]


def _spread(count: int, most: int) -> list[int]:
    return list(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())
