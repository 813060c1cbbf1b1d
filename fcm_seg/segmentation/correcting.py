"""Correcting a model by marks. Its centres stay, and marked colours that it gets wrong may gain one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.features.learned import are_likenesses
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_marks, draw_sample, in_few_sites, sample_at
from fcm_seg.progress import Progress
from fcm_seg.segmentation.added_centres import LEAST_SHARE, Piece, with_centres_for
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.description import ONE_CLASS
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.interfaces import Predictor
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.segmented import SegmentedPlane

_MARKS_READ = 2048  # for each class and plane
_PAIRS = 8192
_LAGS_ACROSS, _LONGEST_LAG = 200, 16  # between the two pixels of a pair
_NOTICED = 0.3  # the share of a stroke that stays wrong, from which the user is told
NOT_FOLLOWED = "so not everything of its colour has followed it."


def corrected(model: FittedModel, document: Document, progress: Progress) -> FittedModel | None:
    """The model as the marks correct it. None where marks of every class would teach a better one."""
    planes = list(_marked_planes(model, document, progress))
    pieces = [piece for own, _ in planes for piece in own]
    marked = {piece.number for piece in pieces}
    count = max([model.prototypes.classes, *marked])
    prototypes = replace(model.prototypes, classes=count)
    if model.settings.grouping == "patches":  # there a mark claims the area around it by itself
        pieces = [piece for piece in pieces if not model.centres_of(piece.number)]
    if pieces:
        pairs = np.concatenate([own for _, own in planes], axis=2)
        prototypes = with_centres_for(prototypes, pieces, pairs, model.typical_distance)
    styles = completed((*document.classes, *model.classes[len(document.classes) :])[:count], count)
    classes = tuple(
        each if model.centres_of(number) else replace(each, is_own=True)
        for number, each in enumerate(styles, 1)
    )
    was_taught = getattr(model.recipe, "taught", ()) or any(are_likenesses(model.recipe.feature_names))
    can_teach = _can_teach(model, pieces) or (was_taught and all(each.is_own for each in classes))
    if len(marked) == count > 1 and can_teach and (was_taught or _need_teaching(prototypes, pieces)):
        return None
    added = len(prototypes.owners) - len(model.prototypes.owners)
    sentence = f"Marks then corrected the classes: {added} of the centres were added to follow them."
    result = replace(
        model,
        settings=document.settings,
        classes=classes,
        prototypes=prototypes,
        fit_description=model.fit_description | ({"corrections": sentence} if added else {}),
        training=None if added or count > model.prototypes.classes else model.training,
    )
    notices = (each for each in model.notices if each != ONE_CLASS or count == 1)
    return replace(result, notices=(*notices, *_wrong_mark_notices(result, pieces)))


def is_correction(model: FittedModel, document: Document) -> bool:
    """Whether a model only adds to what the document's marks correct, and so was not taught by them."""
    centres = document.uncorrected.prototypes.centres if document.uncorrected else None
    return centres is not None and np.array_equal(model.prototypes.centres[: len(centres)], centres)


def _marked_planes(
    model: FittedModel, document: Document, progress: Progress
) -> Iterator[tuple[list[Piece], np.ndarray]]:
    """The pieces of each plane that has marks, and its pairs of pixels."""
    entries = {index: entry for index, entry in enumerate(document.listed) if entry.marks}
    count = _PAIRS // min(max(sum(len(each.marks.planes or {0}) for each in entries.values()), 1), 16)
    for index, entry in entries.items():
        own = document.showing(index)
        for plane in sorted(entry.marks.planes or {own.image.plane}):
            progress(0.9)
            annotated = own.at(plane).annotated()
            unmarked = replace(own.at(plane), marks=Drawing(), fixes=Drawing(), model=model)
            predictor = SegmentedPlane(unmarked, model).predictor
            if pieces := list(_pieces(annotated, predictor)):
                key = model.recipe, annotated.exclusion_key, count
                yield (
                    pieces,
                    annotated.image.remember(key, partial(_pairs, annotated, predictor, count), "pairs"),
                )


def _pieces(annotated: AnnotatedPlane, predictor: Predictor) -> Iterator[Piece]:
    for number, sample in draw_marks(annotated, _MARKS_READ).items():
        points = predictor.features_at(sample)
        strokes, areas, centralities = annotated.strokes_at(number, sample.rows, sample.columns)
        for stroke in np.unique(strokes):
            own = strokes == stroke
            weights, under = centralities[own] + 1e-6, points[:, own].copy(order="C")
            length = max(np.ptp(sample.rows[own]), np.ptp(sample.columns[own]))
            is_dab = bool(float(length) ** 2 < 2 * areas[own].sum())
            yield Piece(number, under, weights / weights.sum(), is_dab)


def _pairs(annotated: AnnotatedPlane, predictor: Predictor, count: int) -> np.ndarray:
    """(2, d, n): the features of sampled pixels, and of one to the right of or below each."""
    height, width = annotated.info.window.shape()
    first = in_few_sites(annotated.info, draw_sample(annotated, count))
    lag = min(max(round((height * width) ** 0.5 / _LAGS_ACROSS), 1), _LONGEST_LAG)
    is_below = np.arange(len(first.rows)) % 2
    places = np.array([first.rows + lag * is_below, first.columns + lag * (1 - is_below)])
    places = np.minimum(places, [[height - 1], [width - 1]])
    if (valid := annotated.gather(*places).valid) is not None:
        places = np.where(valid, places, first[:2])
    both = sample_at(annotated, *np.hstack([first[:2], places]))
    return np.stack(np.split(predictor.features_at(both), 2, axis=1))


def _shares(prototypes: Prototypes, piece: Piece) -> np.ndarray:
    """How much of a piece goes to each class number."""
    return np.bincount(prototypes.labels(piece.points, first=1), piece.weights, prototypes.classes + 1)


def _need_teaching(prototypes: Prototypes, pieces: list[Piece]) -> bool:
    """Whether much of any stroke stays in another class, as one on a texture does."""
    return any(1 - _shares(prototypes, piece)[piece.number] > _NOTICED for piece in pieces)


def _can_teach(model: FittedModel, pieces: list[Piece]) -> bool:
    """Whether each class has a typical stroke. Dabs, or strokes on mistakes alone, teach the exception."""
    typical = {
        piece.number
        for piece in pieces
        if not model.centres_of(piece.number)
        or (not piece.is_dab and _shares(model.prototypes, piece)[piece.number] >= LEAST_SHARE)
    }
    return typical == {piece.number for piece in pieces}


def _wrong_mark_notices(model: FittedModel, pieces: list[Piece]) -> tuple[str, ...]:
    for piece in pieces:
        shares = _shares(model.prototypes, piece)
        shares[piece.number] = 0
        if shares.sum() > _NOTICED:
            rival = shares.argmax()
            return (
                f"A mark of class {piece.number} looks like class {rival}, {NOT_FOLLOWED} "
                "Mark more such places, or start your own classes to tell them apart by texture.",
            )
    return ()
