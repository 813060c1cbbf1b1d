"""Whether the centres that marks hold are enough to tell the classes apart."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.statistics import ramp
from fcm_seg.segmentation.pixelwise.lesson import CLICK, Examples, Lesson

# An error is the mean membership in other classes, of the worst class. It is measured on the marks, and on
# unmarked flat areas. Over these ranges of it, `doubt` rises from 0 to 1,
_ON_MARKS, _ON_EVEN_AREAS = (0.03, 0.1), (0.01, 0.025)
_SHARED_ON_MARKS, _SHARED_ON_EVEN_AREAS = (0.004, 0.012), (0.03, 0.07)  # and `overlap` over these
_UNTRUSTED = 0.1, 0.2  # over this range of the error on marks, colour is no longer trusted to find spill
_BLIND = 0.35  # and above this error it says next to nothing
_MOST_SPILL = 0.8  # the share of a click that may lie on another class
_CLICK_WEIGHT = 0.25  # of a clicked class's error: a click shows too little to learn texture from


class ColourCheck(NamedTuple):
    doubt: float  # from 0, where colour is enough, to 1: the weight that a learned distance gets
    # From 0 to 1: how far the classes share colours. Only then is the commoner one the better guess; between
    # clean phases, favouring it would just shrink the rarer.
    overlap: float
    is_blind: bool  # whether colour says next to nothing
    examples: Examples  # with the pixels that spilt onto another class weighted down


def check_colours(lesson: Lesson, examples: Examples, held: Prototypes | None) -> ColourCheck:
    """Colour fails where marks lie nearer to another class, or where even areas lie between classes."""
    setting = lesson.settings.learned_distance
    if setting != "auto" or not held or len(set(held.owners)) < 2:
        is_wanted = setting == "on" or (setting == "auto" and lesson.settings.network)
        return ColourCheck(float(is_wanted), 1.0, setting == "on", examples)
    memberships, labels = held.memberships(lesson.points), held.labels(lesson.points, first=1)
    clean = _without_spill(examples, labels[examples.members] != examples.numbers)
    errors = 1 - memberships[examples.numbers - 1, examples.members]
    class_weights = 1 - (1 - _CLICK_WEIGHT) * examples.clickedness()
    on_marks = float(
        (np.bincount(examples.numbers, lesson.pure_weights_of(clean) * errors) * class_weights).max()
    )

    on_even_areas = 0.0
    if not lesson.has_rest:  # or what lies between the classes belongs to free clusters
        labels, errors = labels[lesson.unmarked], 1 - memberships[:, lesson.unmarked].max(axis=0)
        evenness = lesson.pure_weights**2 / lesson.weights
        by_class = np.bincount(labels, evenness * errors) / (np.bincount(labels, evenness) + 1e-3)
        on_even_areas = float(by_class.max() * class_weights[examples.numbers].max())

    doubt = max(ramp(on_marks, *_ON_MARKS), ramp(on_even_areas, *_ON_EVEN_AREAS))
    overlap = doubt * max(ramp(on_marks, *_SHARED_ON_MARKS), ramp(on_even_areas, *_SHARED_ON_EVEN_AREAS))
    restored = ramp(on_marks, *_UNTRUSTED) * (examples.centralities - clean.centralities)
    return ColourCheck(
        doubt, overlap, on_marks > _BLIND, clean._replace(centralities=clean.centralities + restored)
    )


def _without_spill(examples: Examples, is_wrong: np.ndarray) -> Examples:
    """Weight down wrongly coloured pixels: up to most of a click, and as many pixels of a longer stroke."""
    middles, strokes = examples.areas * examples.centralities, examples.strokes
    clicks = np.maximum(np.bincount(strokes, examples.areas) / CLICK, 1)
    allowed = _MOST_SPILL * np.bincount(strokes, middles) / clicks
    forgiven = (allowed / (np.bincount(strokes, middles * is_wrong) + 1e-9)).clip(max=0.999)
    return examples._replace(centralities=examples.centralities * (1 - forgiven[strokes] * is_wrong))
