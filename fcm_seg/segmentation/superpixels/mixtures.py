"""Telling when marks point at the phases of a fine mixture, such as pores, which has no regions to find."""

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.steps import estimate_steps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import Sample
from fcm_seg.settings import Settings

_ACROSS = 4
_ALIKE = 0.05  # the share of the colours' variance that lies between the parts of a picture
_MOSTLY = 0.7  # of a class's marks


def marks_show_phases(
    annotated: AnnotatedPlane, sample: Sample, colour: ColourRecipe, settings: Settings
) -> bool:
    """Whether the picture is the same all over, and each class is marked on a distinct phase of its own."""
    parts = (
        sample.rows * _ACROSS // annotated.info.height * _ACROSS
        + sample.columns * _ACROSS // annotated.info.width
    )
    colours = colour.points(sample.pixels).astype(float)
    colours -= colours.mean(axis=1, keepdims=True)
    sizes = np.maximum(np.bincount(parts), 1)
    if (
        sum((np.bincount(parts, each) ** 2 / sizes).sum() for each in colours)
        >= _ALIKE * np.square(colours).sum()
    ):
        return False
    training = estimate_steps([annotated], settings)
    if (phases := training.count.groups) is None:
        return False
    labels = Prototypes.of(phases.means).labels(training.colours)
    votes = [
        np.bincount(labels[indices], weights / weights.sum())
        for indices, weights in training.marks().values()
    ]
    return len({int(each.argmax()) for each in votes if each.max() > _MOSTLY}) == len(votes) > 1
