"""What the user does to classes. Each edit takes the result on show and gives a new document.

Edits that keep the centres also keep the model, so that nothing else moves. Run them off the UI thread.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fcm_seg.clustering.solver import fit
from fcm_seg.errors import InputError
from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.interfaces import fit_options
from fcm_seg.segmentation.result import Model, Segmentation
from fcm_seg.settings import MAX_CLASSES


def pinned(result: Segmentation) -> Document:
    """The result's document, holding its model and remembering where its classes lie."""
    model, plane = result.model, result.image.plane
    return replace(
        result.document, model=model, classes=model.classes, footprint=result.footprint, footprint_plane=plane
    )


def restyle(result: Segmentation, number: int, **changes: Any) -> Document:
    """Change a class's `name`, `colour`, `hidden`, `ignored` or `cutoff`."""
    result.check_class(number)
    classes = list(result.model.classes)
    classes[number - 1] = replace(classes[number - 1], **changes)
    return replace(
        pinned(result), classes=tuple(classes), model=replace(result.model, classes=tuple(classes))
    )


def add_mark(
    document: Document, stroke: Stroke, shown: Segmentation | None = None, refit: bool = True
) -> Document:
    """Add a stroke whose value is a class's number in the result `shown`, a new class's, or 0 to erase.

    Without `refit`, the stroke corrects this image and the document's model stays.
    """
    if shown is not None and document.classes:  # a refit may have renumbered them since they were edited
        now = pinned(shown)
        document = replace(
            document, classes=now.classes, footprint=now.footprint, footprint_plane=now.footprint_plane
        )
    document = replace(document, marks=document.marks.added(stroke))
    if not refit:
        return replace(document, marks_correct_model=True)
    clusters = document.settings.clusters
    return document.with_settings(clusters=clusters and max(clusters, stroke.value))


def exclude(document: Document, stroke: Stroke, refit: bool = True) -> Document:
    """Add a stroke of value 1 to the excluded area, or of value 0 to take it back."""
    return replace(
        document, excluded=document.excluded.added(stroke), model=None if refit else document.model
    )


def merge(result: Segmentation, kept: int, absorbed: int) -> Document:
    """One class from two, with the name and colour of `kept`. Later classes move up a number."""
    result.check_class(kept)
    result.check_class(absorbed)
    model = result.model
    if kept == absorbed or len(model.classes) < 3:
        raise InputError("Merging needs two different classes, and a third to tell them from.")
    numbers = [number - (number > absorbed) for number in range(MAX_CLASSES + 1)]
    numbers[absorbed] = numbers[kept]
    classes = list(model.classes)
    # Marks bring their own centres back in a later fit; an unmarked part needs a free cluster.
    marked = _marked_classes(result.document)
    parts = sum(
        classes[each - 1].merged + (each not in marked and bool(model.centres_of(each)))
        for each in (kept, absorbed)
    )
    classes[kept - 1] = replace(classes[kept - 1], merged=max(0, parts - marked.isdisjoint((kept, absorbed))))
    del classes[absorbed - 1]
    owners = tuple(numbers[owner + 1] - 1 for owner in model.prototypes.owners)
    prototypes = replace(model.prototypes, owners=owners, classes=len(classes))
    return _regrouped(
        result,
        replace(model, classes=tuple(classes), prototypes=prototypes),
        result.document.marks.renumbered(numbers),
    )


def split(result: Segmentation, number: int) -> Document:
    """Two classes from one; the new one comes last. Each of its strokes goes to the half that it lies on."""
    result.check_class(number)
    model, own = result.model, result.model.centres_of(number)
    if len(model.classes) >= MAX_CLASSES:
        raise InputError(f"There can be at most {MAX_CLASSES} classes.")
    prototypes, owners = model.prototypes, list(model.prototypes.owners)
    if len(own) == 1:
        points, weights = result.predictor.points()
        inside = prototypes.labels(points) == number - 1
        if np.count_nonzero(inside) > 1:
            weights = None if weights is None else weights[inside]
            halves = fit(
                np.ascontiguousarray(points[:, inside]), 2, fit_options(model.settings), weights=weights
            )
            others = [index for index in range(len(owners)) if index != own[0]]
            prototypes = prototypes.select(others).joined(halves.prototypes) if others else halves.prototypes
            own = list(range(len(others), len(prototypes.centres)))
            owners = [owners[index] for index in others] + [number - 1] * len(own)
    if len(own) < 2:
        raise InputError(f"{model.names[number - 1]} cannot be split: its pixels are all alike.")

    leaving = _far_half(prototypes.centres[own], model.recipe.colour.lightness(prototypes.centres[own]))
    for index in np.array(own)[leaving]:
        owners[index] = len(model.classes)
    classes = list(completed(model.classes, len(model.classes) + 1))
    extra = classes[number - 1].merged
    moved = min(max(extra - 1, 0), int(leaving.sum()) - 1)
    classes[number - 1] = replace(classes[number - 1], merged=max(extra - 1 - moved, 0))
    classes[-1] = replace(classes[-1], merged=moved)
    prototypes = replace(prototypes, owners=tuple(owners), classes=len(classes))
    training = model.training if len(owners) == len(model.prototypes.owners) else None
    model = replace(model, classes=tuple(classes), prototypes=prototypes, training=training)
    return _regrouped(result, model, _shared_marks(result.document, model, number))


def _far_half(centres: np.ndarray, lightness: np.ndarray) -> np.ndarray:
    """Which centres lie nearer to the lighter of the two that are furthest apart."""
    distances = np.linalg.norm(centres[:, np.newaxis] - centres, axis=2) - np.eye(len(centres))
    darker, lighter = sorted(divmod(int(distances.argmax()), len(centres)), key=lambda end: lightness[end])
    return np.asarray(distances[lighter] < distances[darker])


def _shared_marks(document: Document, model: Model, number: int) -> Drawing:
    """The marks, with those of a split class that lie mostly on the new class given to it."""
    unmarked = Segmentation(replace(document, marks=Drawing(), model=model), model)
    new, info = len(model.classes), document.image.info

    def owner(stroke: Stroke) -> int:
        plane = unmarked if stroke.plane is None else unmarked.at(stroke.plane)
        places = np.clip(stroke.points[:: -(-len(stroke.points) // 16)], 0, (info.width - 1, info.height - 1))
        under = [
            plane.window(Window(y, x, y + 1, x + 1), preview=True).labels.item()
            for x, y in places.astype(int).tolist()
        ]
        return new if under.count(new) > under.count(number) else number

    strokes = (
        replace(each, value=owner(each)) if each.value == number else each for each in document.marks.strokes
    )
    base, plane = document.marks.base, document.marks.base_plane
    if base is not None and (is_own := base == number).any():
        box = Window.around(np.flatnonzero(is_own.any(axis=1)), np.flatnonzero(is_own.any(axis=0)))
        under = (unmarked if plane is None else unmarked.at(plane)).window(box).labels
        base = base.copy()
        base[box.slices()][is_own[box.slices()] & (under == new)] = new
    return replace(document.marks, strokes=tuple(strokes), base=base)


def _marked_classes(document: Document) -> set[int]:
    """Those whose marks have not all been erased, painted over or excluded."""
    planes = {document.image.plane, *document.marks.planes}
    return {number for plane in planes for number in draw_marks(document.at(plane).annotated(), 4096)}


def _regrouped(result: Segmentation, model: Model, marks: Drawing) -> Document:
    settings = replace(result.document.settings, clusters=len(model.classes))
    model = replace(model, settings=settings)
    return pinned(Segmentation(replace(result.document, settings=settings, marks=marks, model=model), model))
