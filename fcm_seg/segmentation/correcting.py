"""Correcting a model by marks. Its centres stay, and each marked colour that it gets wrong gains one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.statistics import weighted_mean
from fcm_seg.features.learned import are_likenesses
from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.progress import Progress
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.segmented import SegmentedPlane

_MARKS_READ = 2048  # for each class and plane
_LEAST_SHARE = 0.2  # of a stroke; less has only spilt
_ROUNDS = 3  # a new centre may take pixels from under another stroke
_MOST_CENTRES = 200
# A colour gets no new centre within this share of the model's spread of an old one, or within this share of
# the way from that to another class.
_OF_SPREAD, _OF_GAP = 0.5, 0.15
_NOTICED = 0.3  # the share of a stroke that stays wrong, from which the user is told
ONLY_PAINTED = "so there only the painted pixels changed."


class _Piece(NamedTuple):
    """A connected piece of one class's marks."""

    number: int
    points: np.ndarray
    weights: np.ndarray  # which add up to 1
    is_dab: bool  # about as long as it is wide


def corrected(model: FittedModel, document: Document, progress: Progress) -> FittedModel | None:
    """The model as the marks correct it. None where marks of every class would teach a better one."""
    pieces = list(_pieces(model, document, progress))
    marked = {piece.number for piece in pieces}
    count = max([model.prototypes.classes, *marked])
    prototypes = replace(model.prototypes, classes=count)
    if model.settings.grouping == "patches":  # there a mark claims the area around it by itself
        pieces = [piece for piece in pieces if not model.centres_of(piece.number)]
    for _ in range(_ROUNDS):
        for piece in pieces:
            prototypes = _with_centres_for(prototypes, piece, model.typical_distance)
    was_taught = getattr(model.recipe, "taught", ()) or any(are_likenesses(model.recipe.feature_names))
    needs_teaching = was_taught or (_need_teaching(prototypes, pieces) and _can_teach(model, pieces))
    if len(marked) == count > 1 and needs_teaching:
        return None
    classes = completed((*document.classes, *model.classes[len(document.classes) :])[:count], count)
    added = len(prototypes.owners) - len(model.prototypes.owners)
    sentence = f"Marks then corrected the classes: {added} of the centres were added at colours under them."
    result = replace(
        model,
        settings=document.settings,
        classes=classes,
        prototypes=prototypes,
        fit_description=model.fit_description | ({"corrections": sentence} if added else {}),
        training=None if added or count > model.prototypes.classes else model.training,
    )
    return replace(result, notices=(*model.notices, *_wrong_mark_notices(result, pieces)))


def is_correction(model: FittedModel, document: Document) -> bool:
    """Whether a model only adds to what the document's marks correct, and so was not taught by them."""
    centres = document.uncorrected.prototypes.centres if document.uncorrected else None
    return centres is not None and np.array_equal(model.prototypes.centres[: len(centres)], centres)


def _pieces(model: FittedModel, document: Document, progress: Progress) -> Iterator[_Piece]:
    for index, entry in enumerate(document.listed):
        if not entry.marks:
            continue
        own = document.showing(index)
        for plane in sorted(entry.marks.planes or {own.image.plane}):
            progress(0.9)
            annotated = own.at(plane).annotated()
            unmarked = replace(own.at(plane), marks=Drawing(), fixes=Drawing(), model=model)
            predictor = SegmentedPlane(unmarked, model).predictor
            for number, sample in draw_marks(annotated, _MARKS_READ).items():
                points = predictor.features_at(sample)
                strokes, areas, centralities = annotated.strokes_at(number, sample.rows, sample.columns)
                for stroke in np.unique(strokes):
                    own_pixels = strokes == stroke
                    weights, under = centralities[own_pixels] + 1e-6, points[:, own_pixels].copy(order="C")
                    length = max(np.ptp(sample.rows[own_pixels]), np.ptp(sample.columns[own_pixels]))
                    is_dab = bool(float(length) ** 2 < 2 * areas[own_pixels].sum())
                    yield _Piece(number, under, weights / weights.sum(), is_dab)


def _with_centres_for(prototypes: Prototypes, piece: _Piece, typical_distance: float) -> Prototypes:
    """With a centre for each part of a stroke that goes to a centre of another class.

    A part that looks just like that centre gets none, or noise would divide the other class in two.
    """
    owners, centres = np.array(prototypes.owners), prototypes.centres
    nearest = prototypes.select(range(len(owners))).labels(piece.points)
    shares = np.bincount(nearest, piece.weights, len(owners))
    for centre in np.flatnonzero((shares >= _LEAST_SHARE) & (owners != piece.number - 1)).tolist():
        mean = weighted_mean(piece.points, piece.weights * (nearest == centre))
        gaps = np.square(centres[owners != owners[centre]] - centres[centre]).sum(axis=1)
        reach = max(_OF_SPREAD**2 * typical_distance, _OF_GAP**2 * gaps.min() if len(gaps) else 0)
        if np.square(mean - centres[centre]).sum() > reach and len(prototypes.owners) < _MOST_CENTRES:
            joined = prototypes.joined(replace(prototypes.select([centre]), centres=mean[np.newaxis]))
            prototypes = replace(
                joined, owners=(*prototypes.owners, piece.number - 1), classes=prototypes.classes
            )
    return prototypes


def _shares(prototypes: Prototypes, piece: _Piece) -> np.ndarray:
    """How much of a piece goes to each class number."""
    return np.bincount(prototypes.labels(piece.points, first=1), piece.weights, prototypes.classes + 1)


def _need_teaching(prototypes: Prototypes, pieces: list[_Piece]) -> bool:
    """Whether much of any stroke stays in another class, as one on a texture does."""
    return any(1 - _shares(prototypes, piece)[piece.number] > _NOTICED for piece in pieces)


def _can_teach(model: FittedModel, pieces: list[_Piece]) -> bool:
    """Whether each class has a typical stroke. Dabs, or strokes on mistakes alone, teach the exception."""
    typical = {
        piece.number
        for piece in pieces
        if not model.centres_of(piece.number)
        or (not piece.is_dab and _shares(model.prototypes, piece)[piece.number] >= _LEAST_SHARE)
    }
    return typical == {piece.number for piece in pieces}


def _wrong_mark_notices(model: FittedModel, pieces: list[_Piece]) -> tuple[str, ...]:
    for piece in pieces:
        shares = _shares(model.prototypes, piece)
        shares[piece.number] = 0
        if shares.sum() > _NOTICED:
            rival = shares.argmax()
            return (
                f"Much of a mark of class {piece.number} looks just like class {rival}, {ONLY_PAINTED} "
                "To tell them apart by texture, start your own classes.",
            )
    return ()
