"""Turning a picked object into marks.

Marks teach a look, so a picked nucleus finds the other nuclei. A thing in a photograph has no look of its
own. To stand `alone` it is also given a ring of marks in a background class, under the preset `regions`.
Both are stencil strokes: the object is `filled`, and the ring is not.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fcm_seg.imaging.stencil import Stencil
from fcm_seg.imaging.window import Window
from fcm_seg.picking.selection import Selection
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import MAX_CLASSES

BACKGROUND = "Background"
# In cells of the selection's field. The edge itself stays unmarked, so that it can be soft.
_INSET, _GAP, _RING = 0.5, 1.0, 2.0
_SURE = 1.0  # a value of the field; where it is nearer to 0, the segmentation decides
_FINENESS = 4  # cells of a stencil to one of the field, at most


class Shapes:
    """The stencils around a selection, on one plane of an image."""

    def __init__(self, selection: Selection, whole: Window, plane: int) -> None:
        from scipy.ndimage import distance_transform_edt

        cell = float(selection.cell.max())
        self._unit, self._step, self._plane = max(cell, 1.0), max(1, int(cell / _FINENESS)), plane
        margin = int((_GAP + _RING) * self._unit) + 2
        self._box = selection.bounds.grown(margin).clipped(selection.extent).clipped(whole)
        values = selection.values(self._box, self._box.shape(self._step))
        self._mask = values > 0
        self._is_sure = np.abs(values) >= min(_SURE, selection.field.max() / 4)
        self.is_empty = not self._mask.any()
        # Beyond the frame the object may go on, so that is no edge.
        self._depths, self._distances = (
            (distance_transform_edt(side) - 0.5) * (self._step / self._unit)
            if not side.all()
            else np.full(side.shape, np.inf)
            for side in (self._mask, ~self._mask)
        )

    def body(self, number: int) -> Stroke:
        from scipy.ndimage import maximum_filter

        reach = 2 * int(np.ceil(_INSET * self._unit / self._step)) + 1
        is_ridge = self._depths >= maximum_filter(self._depths, reach)  # what is thin keeps its middle
        is_sure = self._is_sure | (self._depths > _GAP + _RING)
        return self._stroke(number, self._mask & is_sure & ((self._depths > _INSET) | is_ridge), filled=True)

    def ring(self, number: int) -> Stroke | None:
        cells = self._is_sure & (self._distances > _GAP) & (self._distances <= _GAP + _RING)
        return self._stroke(number, cells, filled=False) if cells.any() else None

    def cover(self) -> Stroke:
        """Erases a little more than the object, since its outline differs from pick to pick."""
        return self._stroke(0, self._distances <= _GAP, filled=True)

    def _stroke(self, number: int, cells: np.ndarray, filled: bool) -> Stroke:
        corners = (self._box.left, self._box.top), (self._box.right, self._box.bottom)
        return Stroke(number, corners, filled=filled, plane=self._plane, stencil=Stencil.of(cells))


def background_class(document: Document) -> int | None:
    """The class that holds the rings, in any of the project's images."""
    return next(filter(None, (entry.marks.background for entry in document.listed)), None)


def stands_alone(document: Document) -> bool:
    """Whether picked objects are held by their rings."""
    return document.settings.grouping == "patches" and background_class(document) is not None


def can_go_alone(document: Document) -> bool:
    """Whether a first pick can change the preset to `regions` without undoing any of the user's work."""
    is_named = any(each.name not in ("", BACKGROUND) for each in document.classes)
    is_begun = document.marks or document.entries or _corrects(document) or is_named
    return not (is_begun or document.image.is_lazy)


def _corrects(document: Document) -> bool:
    return document.marks_correct_model or document.marks_use == "correct"


def without(document: Document, strokes: Collection[Stroke]) -> Document:
    kept = tuple(each for each in document.marks.strokes if each not in strokes)
    document = replace(document, marks=replace(document.marks, strokes=kept))
    return document if document.marks_correct_model else edits.remarked(document)


def add_object(
    document: Document, shapes: Shapes, number: int, shown: Segmentation, background: int | None
) -> tuple[Document, tuple[Stroke, ...]]:
    """The document with an object marked as a class, and the strokes that do it."""
    others = document.painted_classes - {number}
    body = shapes.body(number)
    document = edits.add_mark(document, body, shown)
    if document.settings.grouping != "patches" or _corrects(document):
        return document, (body,)
    if background is None and not others:  # or else the user has said what the rest is
        names = [each.name for each in completed(document.classes, MAX_CLASSES)]
        background = next(n for n, name in enumerate(names, 1) if n != number and name in ("", BACKGROUND))
        document = _named(document, shown, background, BACKGROUND)
    if background is None or background == number or not (ring := shapes.ring(background)):
        return document, (body,)
    # Beneath all other marks, which it must not change.
    marks = replace(document.marks, strokes=(ring, *document.marks.strokes))
    clusters = document.settings.clusters
    document = replace(document, marks=marks).with_settings(clusters=clusters and max(clusters, background))
    return document, (body, ring)


def remove_object(document: Document, shapes: Shapes, shown: Segmentation) -> Document:
    """Erase the marks on an object. It joins any background class, or it would grow back."""
    background = background_class(document)
    if background is None or not stands_alone(document):
        return edits.add_mark(document, shapes.cover(), shown) if document.marks else document
    return edits.add_mark(edits.add_mark(document, shapes.cover(), shown), shapes.body(background), shown)


def unnamed_background(document: Document) -> Document:
    classes = (replace(each, name="") if each.name == BACKGROUND else each for each in document.classes)
    return replace(document, classes=tuple(classes))


def _named(document: Document, shown: Segmentation, number: int, name: str) -> Document:
    now = document if document.classes else edits.pinned(shown)
    classes = list(completed(now.classes, number))
    classes[number - 1] = replace(classes[number - 1], name=name)
    return replace(
        document, classes=tuple(classes), footprint=now.footprint, footprint_plane=now.footprint_plane
    )
