"""What the user does to classes. Each edit takes the result on show and gives a new document.

Edits that keep the centres also keep the model, so that nothing else moves. Run them off the UI thread.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fcm_seg.clustering.solver import fit
from fcm_seg.errors import InputError
from fcm_seg.features.learned import are_likenesses
from fcm_seg.imaging.run_raster import RunRaster
from fcm_seg.imaging.sampling import marked_classes
from fcm_seg.imaging.source import NotSample
from fcm_seg.imaging.window import Window
from fcm_seg.network.catalogue import NetworkMissing
from fcm_seg.objects.editing import is_under
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.correcting import is_correction
from fcm_seg.segmentation.document import Document, rectangle
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.entries import Entry, ImageHandle
from fcm_seg.segmentation.fitting import model_of, solve, with_uncorrected
from fcm_seg.segmentation.interfaces import fit_options
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.result import Model, Segmentation
from fcm_seg.settings import MAX_CLASSES


def pinned(result: Segmentation) -> Document:
    """The result's document, holding its model and remembering where its classes lie."""
    model, plane = result.model, result.image.plane
    return replace(
        result.document, model=model, classes=model.classes, footprint=result.footprint, footprint_plane=plane
    )


def restyle(result: Segmentation, number: int, **changes: Any) -> Document:
    """Change a class's `name`, `colour`, `hidden`, `ignored`, `cutoff` or `counting`."""
    result.check_class(number)
    classes = list(result.model.classes)
    classes[number - 1] = replace(classes[number - 1], **changes)
    return replace(
        pinned(result), classes=tuple(classes), model=replace(result.model, classes=tuple(classes))
    )


def add_mark(document: Document, stroke: Stroke, shown: Segmentation | None = None) -> Document:
    """Add a stroke whose value is a class's number in the result `shown`, a new class's, or 0 to erase.

    A model from elsewhere stays until the marks show all its classes, since a fit would lose the others.
    """
    corrects = document.marks_use == "correct" and not document.marks_correct_model
    if corrects and not document.uncorrected:
        document = replace(document, uncorrected=shown.model if shown else document.model)
    # A refit may have renumbered the classes since they were edited.
    if shown is not None and (document.classes or corrects):
        now = pinned(shown)
        document = replace(
            document, classes=now.classes, footprint=now.footprint, footprint_plane=now.footprint_plane
        )
    document = replace(document, marks=document.marks.painted(stroke, document.image.info.window))
    if untaught_classes(document):
        return document
    clusters = document.settings.clusters
    return remarked(document, clusters=clusters and max(clusters, stroke.value))


def remarked(document: Document, **settings: Any) -> Document:
    """Ask for a new model after a change of marks, keeping the one that they correct."""
    return replace(document.with_settings(**settings), uncorrected=document.uncorrected)


def untaught_classes(document: Document) -> list[int]:
    """The classes that need marks before those take over from an applied model. A new class needs a fit."""
    if not (document.marks_correct_model and document.model):
        return []
    numbers = set(range(1, len(document.model.classes) + 1))
    marked = document.painted_classes
    return sorted(numbers - marked) if marked <= numbers else []


def apply_model(document: Document, model: FittedModel) -> Document:
    """Use a model from elsewhere. Marks and fixes go, since their numbers meant other classes."""
    cleared = document.with_entries(
        [replace(each, marks=Drawing(), fixes=Drawing()) for each in document.listed]
    )
    settings = replace(model.settings, clusters=max(len(model.classes), 2))  # so that a refit keeps as many
    return replace(
        cleared, settings=settings, model=model, marks_correct_model=True, marks_use=None, uncorrected=None
    )


def for_counting(result: Segmentation) -> Segmentation:
    """In two classes, if the automatic ones are only bands of colour: no band holds a whole object."""
    document = result.document
    is_chosen = document.settings.clusters or document.classes or document.painted_classes
    if is_chosen or "bands" not in result.model.fit_description or len(result.numbers) <= 2:
        return result
    return solve(document.with_settings(clusters=2))


def fix(document: Document, stroke: Stroke) -> Document:
    """Paint a class over this image's result, or with the value 0 take that back. The model stays."""
    return replace(document, fixes=document.fixes.painted(stroke, document.image.info.window))


def soften(document: Document, stroke: Stroke) -> Document:
    """Have cut-outs solved from the colours under a stroke of value 1, or with 0 take that back."""
    if stroke.value > 1:
        raise InputError(f"A soft edge's stroke has the value 1, or 0 to erase, and not {stroke.value}.")
    return replace(document, soft_edges=document.soft_edges.painted(stroke, document.image.info.window))


def exclude(document: Document, stroke: Stroke) -> Document:
    """Add a stroke of value 1 to this image's excluded area, or of value 0 to take it back."""
    return _with_own_area(document, document.excluded.added(stroke))


def with_counted(document: Document, found: Sequence[NotSample], counted: bool) -> Document:
    """Count or exclude what was found in this image."""
    strokes = tuple(rectangle(each.box, int(not counted)) for each in found)
    return _with_own_area(document, document.excluded.followed_by(Drawing(strokes)))


def erase(document: Document, stroke: Stroke, shown: Segmentation | None = None) -> Document:
    """Take back whatever lies under a stroke of value 0. What it does not touch stays as it is."""
    whole, plane = document.image.info.window, stroke.plane or 0
    near = stroke.bounds.clipped(whole).slices()

    def is_touched(drawing: Drawing) -> bool:
        values: Any = drawing.over(document.image.at(plane))
        if isinstance(values, RunRaster):
            return bool(((values > 0) & Drawing((replace(stroke, value=1),)).runs(whole, plane)).any())
        return values is not None and bool(values[near].any())

    if (
        document.object_edits
        and (rubbed := Drawing((replace(stroke, value=1),)).raster(whole, plane)) is not None
    ):
        kept = tuple(each for each in document.object_edits if not is_under(each, rubbed, plane))
        if kept != document.object_edits:
            document = replace(document, object_edits=kept, model=shown.model if shown else document.model)
    if is_touched(document.soft_edges):
        document = soften(replace(document, model=shown.model if shown else document.model), stroke)
    if is_touched(document.marks):
        document = add_mark(document, stroke, shown)
    if is_touched(document.fixes):
        document = fix(document, stroke)
    if is_touched(document.left_out):
        document = exclude(document, replace(stroke, plane=None))
    return document


def clear_marks(document: Document) -> Document:
    """Remove this image's marks."""
    cleared = replace(document, marks=Drawing())
    return cleared if document.marks_correct_model else remarked(cleared)


def clear_excluded(document: Document) -> Document:
    """This image's own areas, or once it has none, those that it shares."""
    if document.excluded:
        return _with_own_area(document, Drawing())
    return _refitted(document.with_shared(excluded=Drawing()))


def share_excluded(document: Document, latest: int = 0) -> Document:
    """Exclude this image's areas, or only its `latest` strokes, from every image of its size."""
    own = document.excluded
    kept = replace(own, strokes=own.strokes[:-latest]) if latest else Drawing()
    shared = document.shared.excluded.followed_by(Drawing(own.strokes[-latest:]) if latest else own)
    return _refitted(replace(document, excluded=kept).with_shared(excluded=shared))


def opened_at(document: Document, index: int, progress: Progress = no_progress) -> Segmentation:
    """The result for another of the project's images, which becomes the classes' `footprint`."""
    result = solve(document.showing(index, hold=True), progress)
    if document.classes:
        result.document = pinned(result)
    return result


def opened_anywhere(
    document: Document, without: Collection[int] = (), progress: Progress = no_progress
) -> Segmentation:
    """As `opened_at` for the first image, from its own on, that can be read and suits the model."""
    document = with_uncorrected(document, progress)
    document, count = replace(document, model=model_of(document, progress)), len(document.listed)
    errors = []
    for index in (*range(document.index, count), *range(document.index)[::-1]):
        progress(1.0)
        try:
            if index not in without:
                return opened_at(document, index)
        except NetworkMissing:  # no other image would do better
            raise
        except InputError as error:
            errors.append(str(error))
        document.listed[index].file.release(document.listed[index].is_drawn)
    raise InputError(errors[0] if errors else "A project needs at least one image that the window can show.")


def add_images(result: Segmentation, files: Sequence[ImageHandle]) -> Document:
    """More images for the model on show. A first picture hands its areas and scale to those of its size."""
    document = replace(result.document, model=result.model)
    if not document.entries:
        size = document.corrected_pixel_size or document.shared.pixel_size
        shared = {"excluded": document.all_excluded, "pixel_size": size}
        document = replace(document, excluded=Drawing()).with_shared(**shared)
    return document.with_entries([*document.listed, *map(Entry, files)])


def remove_images(document: Document, indices: Collection[int]) -> Document:
    """The project without some images, which must not include the one on show."""
    listed = document.listed
    rest = document.with_entries([entry for index, entry in enumerate(listed) if index not in indices])
    return _refitted(rest) if any(listed[index].marks for index in indices) else rest


def _with_own_area(document: Document, excluded: Drawing) -> Document:
    """With several images the model stays, so that an exclusion in one does not change the others."""
    changed = replace(document, excluded=excluded)
    return changed if document.entries else _refitted(changed)


def _refitted(document: Document) -> Document:
    return document if document.marks_correct_model else replace(document, model=None, uncorrected=None)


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
    marked = set() if result.document.marks_use == "correct" else _marked_classes(result.document)
    parts = sum(
        classes[each - 1].merged + (each not in marked and bool(model.centres_of(each)))
        for each in (kept, absorbed)
    )
    classes[kept - 1] = replace(classes[kept - 1], merged=max(0, parts - marked.isdisjoint((kept, absorbed))))
    del classes[absorbed - 1]

    def joined(model: Any) -> Any:
        owners = tuple(numbers[owner + 1] - 1 for owner in model.prototypes.owners)
        prototypes = replace(model.prototypes, owners=owners, classes=len(classes))
        return replace(model, classes=tuple(classes), prototypes=prototypes)

    entries = [each.renumbered(numbers) for each in result.document.listed]
    uncorrected = result.document.uncorrected
    return replace(
        _regrouped(result, joined(model), entries), uncorrected=uncorrected and joined(uncorrected)
    )


def split(result: Segmentation, number: int) -> Document:
    """Two classes from one; the new one comes last. Each of its strokes goes to the half that it lies on."""
    result.check_class(number)
    document, count = result.document, len(result.numbers)
    base = document.uncorrected
    if not (base and base.centres_of(number) and is_correction(result.model, document)):
        return _split(result, number)
    # The corrections are made again afterwards, so that erasing a mark still takes its own back.
    base = replace(base, classes=result.model.classes, prototypes=replace(base.prototypes, classes=count))
    halved = _split(Segmentation(replace(document, model=base), base), number)
    return pinned(solve(replace(halved, model=None, uncorrected=halved.model)))


def _split(result: Segmentation, number: int) -> Document:
    model, own = result.model, result.model.centres_of(number)
    if len(model.classes) >= MAX_CLASSES:
        raise InputError(f"There can be at most {MAX_CLASSES} classes.")
    prototypes, owners = model.prototypes, list(model.prototypes.owners)
    if len(own) == 1:
        points, weights = result.predictor.points()
        inside = prototypes.labels(points) == number - 1
        if np.count_nonzero(inside) > 1:
            weights = None if weights is None else weights[inside]
            points, options = np.ascontiguousarray(points[:, inside]), fit_options(model.settings)
            if any(is_learned := are_likenesses(model.recipe.feature_names)):
                # Learned probabilities would only separate the class's rim from its middle, so flatten them.
                points[is_learned] = prototypes.centres[own[0], is_learned, np.newaxis]
                options = replace(options, method="fcm")
            halves = fit(points, 2, options, weights=weights)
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
    entries = list(result.document.listed)
    for index, entry in enumerate(entries):
        if number in entry.marks.values:
            entries[index] = replace(
                entry, marks=_shared_marks(result.document.showing(index), model, number)
            )
    return _regrouped(result, model, entries)


def _far_half(centres: np.ndarray, lightness: np.ndarray) -> np.ndarray:
    """Which centres lie nearer to the lighter of the two that are furthest apart."""
    distances = np.linalg.norm(centres[:, np.newaxis] - centres, axis=2) - np.eye(len(centres))
    darker, lighter = sorted(divmod(int(distances.argmax()), len(centres)), key=lambda end: lightness[end])
    return np.asarray(distances[lighter] < distances[darker])


def _shared_marks(document: Document, model: Model, number: int) -> Drawing:
    """The marks, with those of a split class that lie mostly on the new class given to it."""
    unmarked = Segmentation(replace(document, marks=Drawing(), fixes=Drawing(), model=model), model)
    new, info = len(model.classes), document.image.info

    def owner(stroke: Stroke) -> int:
        plane = unmarked if stroke.plane is None else unmarked.at(stroke.plane)
        places = np.clip(stroke.places(16), 0, (info.width - 1, info.height - 1))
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
    marked = (document.showing(index) for index, entry in enumerate(document.listed) if entry.marks)
    planes = (each.at(plane) for each in marked for plane in {each.image.plane, *each.marks.planes})
    return {number for plane in planes for number in marked_classes(plane.annotated())}


def _regrouped(result: Segmentation, model: Model, entries: Sequence[Entry]) -> Document:
    settings = replace(result.document.settings, clusters=len(model.classes))
    model = replace(model, settings=settings)
    document = replace(
        result.document.with_entries(entries), settings=settings, model=model, uncorrected=None
    )
    return pinned(Segmentation(document, model))
