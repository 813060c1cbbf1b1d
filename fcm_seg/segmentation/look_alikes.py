"""The notice that two classes were marked on the same colour."""

from itertools import permutations

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.features.learned import are_likenesses
from fcm_seg.segmentation.interfaces import Learned

_CLEAR = 0.95  # a mean probability; strokes on pure noise reach 0.9
_SAME_COLOUR = 2.0  # per cent of white


def look_alike_notices(learned: Learned, typical_distance: float) -> tuple[str, ...]:
    """A notice if all of one class's marks have a colour that another class was marked on too.

    There is none if texture clearly tells the two apart.
    """
    numbers, is_learned = np.array(learned.marked), are_likenesses(learned.recipe.feature_names)
    centres = learned.training.fit.prototypes.centres[:, ~is_learned]
    alike = np.square(centres[:, np.newaxis] - centres).sum(axis=2) < min(typical_distance, _SAME_COLOUR**2)
    for one, other in permutations(sorted(set(learned.marked) - {0}), 2):
        is_same_colour = alike[np.ix_(numbers == one, numbers == other)].any(axis=1).all()
        if is_same_colour and not (is_learned.any() and _are_clear(learned, is_learned, (one, other))):
            return (
                f"Classes {one} and {other} are marked on the same colour, so noise decides between them "
                "unless their textures differ.",
            )
    return ()


def _are_clear(learned: Learned, is_learned: np.ndarray, pair: tuple[int, int]) -> bool:
    """Whether a learned distance is sure of nearly all the pixels that it gives to two marked classes."""
    training = learned.training
    assert training.weights is not None
    nearest = Prototypes.of(training.fit.prototypes.centres).labels(training.points)
    weights = training.weights * np.isin(np.take(learned.marked, nearest), pair)
    chances = training.points[is_learned]
    return bool(weights @ chances.max(axis=0) > _CLEAR * (weights @ chances.sum(axis=0)))
