"""How well marks agree with each other, by cross-validation over whole strokes.

Pixels of one stroke are strongly correlated, so each stroke is predicted only from the other strokes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcm_seg.features.steps import estimate_steps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.pixelwise.colour_check import check_colours
from fcm_seg.segmentation.pixelwise.lesson import Examples, Lesson
from fcm_seg.segmentation.pixelwise.marks import held_centres
from fcm_seg.segmentation.pixelwise.teaching import regress
from fcm_seg.settings import Settings

_FOLDS = 8


class Agreement(NamedTuple):
    """The shares of strokes' pixels that the other strokes give the class that they were marked with.

    A class with a single stroke cannot be judged, and has no entry.
    """

    by_class: dict[int, float]
    mistaken_for: dict[int, int]  # the class that most of a class's other pixels went to
    unjudged: tuple[int, ...]  # the classes with a single stroke

    @property
    def overall(self) -> float | None:
        """The mean over the classes."""
        return sum(self.by_class.values()) / len(self.by_class) if self.by_class else None


def cross_validate(
    planes: Sequence[AnnotatedPlane], settings: Settings, progress: Progress = no_progress
) -> Agreement | None:
    """None unless two or more classes are marked."""
    sample = estimate_steps(planes, settings)
    if len(sample.marked_classes) < 2:
        return None
    lesson = Lesson(sample, settings, has_rest=False)
    examples, folds = lesson.examples, _folds(lesson.examples)
    found = np.zeros_like(examples.numbers)
    for fold in range(folds.max() + 1):
        progress(fold / _FOLDS)
        is_left_out = folds == fold
        found[is_left_out] = _labels(lesson, examples.select(~is_left_out))[examples.members[is_left_out]]
    by_class, mistaken_for, weights = {}, {}, examples.weights()
    for number in np.unique(examples.numbers[folds >= 0]).tolist():
        votes = np.bincount(found, weights * (examples.numbers == number), number + 1)
        by_class[number], votes[number] = min(float(votes[number]), 1.0), 0
        if votes.any():
            mistaken_for[number] = int(votes.argmax())
    return Agreement(by_class, mistaken_for, tuple(np.unique(examples.numbers[folds < 0]).tolist()))


def _folds(examples: Examples) -> np.ndarray:
    """For each example, the round in which it is left out; -1 for the only stroke of a class."""
    folds = np.full(len(examples.numbers), -1)
    for number in np.unique(examples.numbers):
        is_own = examples.numbers == number
        strokes, order = np.unique(examples.strokes[is_own], return_inverse=True)
        folds[is_own] = order % _FOLDS if len(strokes) > 1 else -1
    return folds


def _labels(lesson: Lesson, examples: Examples) -> np.ndarray:
    """The class numbers that these examples teach for each of the lesson's pixels."""
    held = held_centres(lesson, examples)
    doubt, overlap, _, examples = check_colours(lesson, examples, held)
    if not doubt:
        return held.labels(lesson.points, first=1)
    return np.asarray(np.unique(examples.numbers)[regress(lesson, examples, overlap).chances.argmax(axis=0)])
