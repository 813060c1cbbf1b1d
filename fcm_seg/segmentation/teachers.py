"""Which of a project's images and planes a fit learns from, and which stay in memory for the next fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.entries import Entry

HELD_PIXELS = 40_000_000  # of the images that a fit learns from; the rest are read again for each fit
_MOST_PLANES, _FEWEST_PLANES = 32, 3
_FEWEST_UNMARKED, _MOST_UNMARKED = 4, 24  # images
_UNMARKED_COST = 1 / 3  # of a marked pixel's memory, since no features are kept for it
_AROUND_MARKS = 24  # pixels


def teachers(document: Document) -> list[int]:
    """The marked images, and then evenly spaced others if the marks leave classes to be found."""
    listed = document.listed
    marked = [index for index, entry in enumerate(listed) if entry.marks]
    if len(listed) == 1:
        return [0]
    named = len(set().union(*(listed[index].marks.values for index in marked)))
    if named >= (document.settings.clusters or 2):
        return marked
    info = document.image.info  # as many as stay in memory, or every change would decode them again
    room = int(HELD_PIXELS / _UNMARKED_COST / (info.height * info.width * min(info.planes, _FEWEST_PLANES)))
    spread = _spread(len(listed), min(max(room, _FEWEST_UNMARKED), _MOST_UNMARKED))
    return marked + [index for index in spread if index not in marked]


def release_unneeded(document: Document, earlier: Iterable[Entry] = ()) -> None:
    """Let go of every image, also of `earlier` ones, but that on show and those that the next fit reads."""
    listed = document.listed
    needed = {listed[index].file for index in (document.index, *teachers(document))}
    for file, entry in {entry.file: entry for entry in (*earlier, *listed)}.items():
        if file not in needed:
            file.release(entry.is_drawn)


def planes_to_fit(document: Document, among: int = 1) -> list[int]:
    """Evenly spaced planes, and those with marks."""
    most = max(_FEWEST_PLANES, _MOST_PLANES // among)
    return sorted({*_spread(document.image.planes, most), *document.marks.planes})


class _Teacher(NamedTuple):
    place: int  # in the project
    planes: list[int]
    held: Document | None


class TrainingPlanes(Sequence[AnnotatedPlane]):
    """The planes of a project's `teachers`. Unmarked images that cannot be read are left out.

    A class whose marks all lie in excluded areas would vanish, so there the exclusion is lifted for the fit.
    That is for classes that the user has drawn or named, and not for an array that came with its exclusion.
    """

    def __init__(self, document: Document, progress: Progress) -> None:
        self._document = document
        self._counting: set[int] = set()  # the classes with marks that count
        self._excluded: set[int] = set()
        indices, room, found = teachers(document), float(HELD_PIXELS), list[_Teacher]()
        for index in indices:
            progress(0.0)
            if opened := self._open(index, hold=room > 0):
                info, planes = opened.image.info, planes_to_fit(opened, len(indices))
                found.append(_Teacher(index, planes, opened if room > 0 else None))
                if room <= 0 and index != document.index:
                    opened.listed[index].file.release(opened.is_drawn)
                room -= info.height * info.width * len(planes) * (1 if opened.marks else _UNMARKED_COST)
                self._note_marks(opened, planes)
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

        near = maximum_filter(np.isin(annotated.marks, self._lifted), 2 * _AROUND_MARKS + 1)
        key = (annotated.exclusion_key, document.marks, *self._lifted)
        return replace(annotated, excluded=annotated.excluded & ~near, exclusion_key=key)

    def notices(self, names: Sequence[str]) -> tuple[str, ...]:
        if not (lifted := [names[number - 1] for number in self._lifted if number <= len(names)]):
            return ()
        return (
            f"Every mark of {', '.join(lifted)} lies in an excluded area. "
            "These marks still teach, so that no class is lost; erase them if they should not.",
        )

    def _open(self, index: int, hold: bool) -> Document | None:
        try:
            return self._document.showing(index, hold)
        except InputError as error:
            if self._document.listed[index].marks:
                advice = "Its marks are needed to teach the model, so find it or remove it from the project."
                raise InputError(f"{error} {advice}") from error
            return None

    def _note_marks(self, document: Document, planes: list[int]) -> None:
        if not document.marks or not (document.entries or document.all_excluded):
            return
        for plane in planes:
            annotated = document.at(plane).annotated()
            self._counting.update(draw_marks(annotated, 4096))
            if annotated.excluded is not None and annotated.marked.keys() - self._counting:
                known = {*(each.value for each in document.marks.strokes), *range(len(document.classes) + 1)}
                self._excluded.update(known & draw_marks(replace(annotated, excluded=None), 4096).keys())


def _spread(count: int, most: int) -> list[int]:
    return list(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())
