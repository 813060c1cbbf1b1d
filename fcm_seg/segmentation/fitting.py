"""From an image and what the user has said about it to a result."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fcm_seg.clustering.statistics import weighted_quantiles
from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import marked_classes
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.classes import ClassInfo, completed, unused_colour
from fcm_seg.segmentation.correcting import corrected
from fcm_seg.segmentation.description import count_notices, describe_fit
from fcm_seg.segmentation.document import Document, document_for
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.groupings import GROUPINGS
from fcm_seg.segmentation.interfaces import Learned, Training
from fcm_seg.segmentation.look_alikes import look_alike_notices
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.numbering import new_numbers, number_classes, one_and_the_rest
from fcm_seg.segmentation.result import Model, Segmentation
from fcm_seg.segmentation.teachers import TrainingPlanes, planes_to_fit
from fcm_seg.settings import MAX_CLASSES, Settings
from fcm_seg.threads import stoppable


def segment(
    image: Any,
    clusters: int | None = None,
    preset: str = "classes",
    *,
    marks: Any = None,
    include: Any = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Segmentation:
    """Segment an image with fuzzy c-means.

    Parameters
    ----------
    image : Image or (H, W) or (H, W, C) array
        From `read_image`, or any array of numbers. A stack gets one model for all its planes.
    clusters : int, optional
        The number of classes, 2 to 64. By default, the marked classes if there are at least two, and
        otherwise a count chosen from the image.
    preset : {"classes", "regions", "textures", "plain"}
        For materials and stains, for photographs, for patterns without marks, or the textbook method.
    marks : (H, W) array of integers, optional
        Class numbers where they are known, and 0 elsewhere.
    include : (H, W) array of bool, optional
        True where pixels count. The others get label 0.
    progress : callable, optional
        Called with the fraction done. It may raise to stop the fit.
    **settings
        Any field of `Settings`, such as `fuzziness`, `position_weight`, `smoothing`, `lighting`, `method`,
        `exact` or `seed`. Those left out take the preset's value.

    Raises
    ------
    InputError
        A `ValueError` whose message names the cause.
    """
    return solve(
        document_for(image, Settings.of(preset, clusters=clusters, **settings), marks, include), progress
    )


def teach(examples: Iterable[tuple[Any, Any]], *, progress: Progress = no_progress, **settings: Any) -> Model:
    """One model from marks on several images.

    Parameters
    ----------
    examples : iterable of (image, marks)
        Each as in `segment`. A number means the same class in all of them, and no image needs every class.
        The images may differ in size, and in depth where their files state it.
    progress, **settings
        As in `segment`, with `clusters` and `preset`.

    Raises
    ------
    InputError
        A `ValueError` whose message names the cause.

    Examples
    --------
    >>> model = teach([(first, first_marks), (second, second_marks)])
    >>> model.apply(third).labels
    """
    chosen, documents = Settings.of(**settings), list[Document]()
    for place, example in enumerate(examples, 1):
        if not isinstance(example, tuple | list) or len(example) != 2:
            raise InputError("Each example must be a pair of an image and its marks.")
        try:
            documents.append(document_for(example[0], chosen, example[1]))
        except InputError as error:
            raise InputError(f"Example {place}: {error}") from None
    annotated_planes = [annotated for document in documents for annotated in _annotated(document)]
    if not any(map(marked_classes, annotated_planes)):
        raise InputError("There are no marks to learn from.")
    return fit_model(annotated_planes, chosen, progress)


def solve(document: Document, progress: Progress = no_progress) -> Segmentation:
    """The result of a document: its own model if it has one, or else a new fit."""
    with stoppable(progress) as report:
        return _solve(document, report)


def _solve(document: Document, progress: Progress) -> Segmentation:
    document = with_uncorrected(document, progress)
    model = model_of(document, progress)
    if document.model is None and (renumbered := _with_fixes_following(document, model)):
        result = Segmentation(renumbered, model)
        result.document = replace(renumbered, footprint=result.footprint, footprint_plane=result.image.plane)
        return result
    # In a project of several, the image on show is segmented just as the others are.
    return Segmentation(replace(document, model=model) if document.entries else document, model)


def _with_fixes_following(document: Document, model: FittedModel) -> Document | None:
    """The document with its fixes renumbered to follow their classes in a new fit; None if none moved."""
    numbers = new_numbers(document.classes, model.classes)
    fixed = set().union(*(entry.fixes.values for entry in document.listed if entry.fixes))
    if all(numbers[number] == number for number in fixed):
        return None
    entries = [
        replace(each, fixes=each.fixes.renumbered(numbers)) if each.fixes else each
        for each in document.listed
    ]
    return replace(document.with_entries(entries), classes=model.classes, model=model)


def model_of(document: Document, progress: Progress = no_progress) -> FittedModel:
    document = with_uncorrected(document, progress)
    if document.model is None and document.uncorrected:
        return corrected(document.uncorrected, document, progress) or _fit_document(document, progress)
    return document.model or _fit_document(document, progress)


def with_uncorrected(document: Document, progress: Progress) -> Document:
    """The document with a model for its marks to correct, fitted without them if there is none yet.

    Marks are renumbered to follow their classes, and a class that the fit lacks comes last.
    """
    if document.model or document.uncorrected or document.marks_use != "correct":
        return document
    marked, asked = sorted(document.painted_classes), document.settings.clusters
    earlier = completed(document.classes, max(marked, default=0))
    own = sum(0 < len(document.classes) < number or earlier[number - 1].is_own for number in marked)
    if not marked or own >= max(asked or 0, len(earlier), 2):  # then they teach all
        return document
    unmarked = document.with_entries([replace(each, marks=Drawing()) for each in document.listed])
    unmarked, count = replace(unmarked, classes=earlier), asked and max(asked - own, 2)
    while True:
        model = _fit_document(unmarked.with_settings(clusters=count), progress)
        numbers, found = new_numbers(earlier, model.classes), len(model.classes)
        lacking = [each for each in marked if not 0 < numbers[each] <= found]
        if not (asked and count and count > 2 and lacking and found + len(lacking) > asked):
            break
        count -= 1  # to leave room for them
    classes = list(model.classes)
    numbers = [number if number <= found else 0 for number in numbers]
    for number in lacking[: MAX_CLASSES - found]:
        taken, style = {each.colour for each in classes}, earlier[number - 1]
        colour = unused_colour(len(classes) + 1, taken) if style.colour in taken else style.colour
        classes.append(replace(style, colour=colour, merged=0, is_own=True))
        numbers[number] = len(classes)
    entries = [each.renumbered(numbers) for each in document.listed]
    footprint = Segmentation(unmarked, model).footprint
    followed = replace(document.with_entries(entries), classes=tuple(classes), uncorrected=model)
    return replace(followed, footprint=footprint, footprint_plane=document.image.plane)


def fit_model(
    annotated_planes: Sequence[AnnotatedPlane], settings: Settings, progress: Progress = no_progress
) -> Model:
    """One model from a sample pooled over images that have the same channels and depth."""
    learned = GROUPINGS[settings.grouping].learn(annotated_planes, settings, progress)
    return _model(learned, settings, *number_classes(learned), len(annotated_planes))


def _annotated(document: Document) -> list[AnnotatedPlane]:
    return [document.at(plane).annotated() for plane in planes_to_fit(document)]


def _fit_document(document: Document, progress: Progress) -> Model:
    settings, annotated_planes = document.settings, TrainingPlanes(document, progress)
    joins, count = sum(each.merged for each in document.classes), settings.clusters
    if joins and count:
        count = max({count}.union(*map(marked_classes, annotated_planes)))
        joins = min(joins, MAX_CLASSES - count)
    while True:
        # `clusters` counts classes, and a merged class needs a cluster for each of its parts.
        wanted = replace(settings, clusters=count and count + joins)
        learned = GROUPINGS[settings.grouping].learn(annotated_planes, wanted, progress)
        found = learned.marked.count(0) + len(set(learned.marked) - {0})
        joins = min(joins, max(0, found - (count or 2)))
        owners, classes = number_classes(learned, document.classes, _overlap(document, learned), joins)
        if document.marks_use == "own" and not count and len(set(learned.marked) - {0}) == 1:
            owners, classes = one_and_the_rest(learned, document.classes)
        if not (count and joins and len(classes) > count):
            model = _model(learned, settings, owners, classes, len(annotated_planes))
            return replace(model, notices=model.notices + annotated_planes.notices(model.names))
        joins = max(0, joins - (len(classes) - count))  # those clusters went elsewhere this time


def _overlap(document: Document, learned: Learned) -> np.ndarray | None:
    """(centres, earlier classes): how many pixels of the document's footprint each pair shares."""
    if document.footprint is None or all(learned.marked):
        return None
    count = len(learned.marked)
    apart = _model(learned, document.settings, tuple(range(count)), completed((), count))
    unmarked = replace(document.at(document.footprint_plane), marks=Drawing(), fixes=Drawing())
    overlap = np.zeros((count + 1, len(document.classes) + 1))
    footprint = Segmentation(unmarked, apart).footprint
    if footprint.shape != document.footprint.shape:
        return None
    np.add.at(overlap, (footprint, document.footprint), 1)
    return overlap[1:, 1:]


def _model(
    learned: Learned,
    settings: Settings,
    owners: tuple[int, ...],
    classes: tuple[ClassInfo, ...],
    planes: int = 1,
) -> Model:
    training = learned.training
    prototypes = replace(training.fit.prototypes, owners=owners, classes=len(classes))
    typical = _typical_distance(training)
    notices = training.fit.notices + learned.notices + count_notices(training.count)
    if settings.grouping == "pixels":  # superpixels tell look-alikes apart by where they lie
        notices += look_alike_notices(learned, typical)
    return Model(
        settings,
        classes,
        learned.recipe,
        prototypes,
        typical,
        notices,
        describe_fit(learned, settings, planes),
        training,
    )


def _typical_distance(training: Training) -> float:
    """The mean squared distance to the nearest centre, without the outliers that misfit is meant to show."""
    step = max(1, training.points.shape[1] // 4093)
    distances = training.fit.prototypes.nearest_distance(training.points[:, ::step])
    distances = distances if training.misfits is None else training.misfits[::step]
    weights = np.ones(len(distances)) if training.weights is None else training.weights[::step]
    if training.fit_weights is not None:
        weights = weights * (training.fit_weights[::step] > 0)
    usual = distances <= weighted_quantiles(distances, weights, (0.99,))
    return max(float(np.average(distances, weights=weights * usual)), 1e-8)
