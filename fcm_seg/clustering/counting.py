"""How many classes an image has: divisive clustering at the gaps of its density, the best gap first."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.evidence import Evidence
from fcm_seg.clustering.statistics import Partition, ramp

MOST_GROUPS = 16
HANDFUL = 6  # the count for an image without distinct groups
# The first split needs a gap of this depth, in nats, and groups of at most this `Partition.looseness`.
DISTINCT, _FIRST_LOOSENESS = 0.5, 0.205
# Later splits need this valley, looseness and `Boundary.worth`. A very deep valley allows half as much
# looseness again.
_VALLEY, _LOOSENESS, _WORTH = 1.3, 0.145, 0.003
_MOST_UNSPLIT = 0.06  # the worth of the best split that a count may leave unmade
_LEAST_SHARE = 1e-3  # of the pixels, for a class
_BLANK = 0.05  # nearby pixels correlate less than this in an image of nothing but noise
_CLOSE_CALL = 1.1  # the factor on the scores that gives a rival count


class CountEstimate(NamedTuple):
    """How many classes some points fall into, and why."""

    classes: int  # the largest count that scores above 1; failing that, 1 for mere noise or else a handful
    # For each count: the lesser of the groups' tightness and the depth of the shallowest gap between them,
    # each as a multiple of what is needed. A count that is missing has no gap to score.
    scores: dict[int, float]
    rival: int | None  # the count that slightly other scores would have given
    groups: Partition | None  # None unless the count scored above 1


def count_groups(evidence: Evidence, is_noisy: bool = False) -> CountEstimate:
    """The count can be 1, for nothing but noise, only if the image `is_noisy`."""
    labels, kept = np.zeros(len(evidence.weights), np.intp), np.ones(len(evidence.weights), bool)
    splits, partitions, scores = [evidence.best_split(np.arange(len(labels)))], {}, dict[int, float]()
    weakest = np.inf
    while len(splits) < MOST_GROUPS and weakest > 0.5:
        parent = int(np.argmax([each.worth for each in splits]))
        if not (best := splits[parent]).worth:
            break
        kept[best.members], is_first = False, len(splits) == 1
        splits[parent] = evidence.best_split(np.flatnonzero((labels == parent) & kept))
        # A few stray pixels are a class only if nothing else is.
        if evidence.weights[best.members].sum() < _LEAST_SHARE and (
            splits[0].worth > best.worth or not is_first
        ):
            continue
        kept[best.members], labels[best.members] = True, len(splits)
        splits.append(evidence.best_split(best.members))
        groups = partitions[len(splits)] = evidence.partition(labels.copy(), len(splits), kept)
        depth = best.depth / DISTINCT if is_first else min(best.valley / _VALLEY, best.worth / _WORTH)
        loosest = _FIRST_LOOSENESS if is_first else _LOOSENESS * (1 + ramp(best.valley, 5, 7) / 2)
        tightness = loosest / max(groups.looseness, 1e-3)
        weakest = min(weakest, max(depth, 0.0))
        # The count is too low while a group still holds a large valley.
        left = max(each.worth * (each.valley > _VALLEY / 2) for each in splits)
        scores[len(splits)] = min(weakest, tightness, _MOST_UNSPLIT / max(left, 1e-3))
    coherence = evidence.coherence() if is_noisy else 1.0

    def choice(bar: float) -> int:
        otherwise = 1 if coherence < _BLANK * bar else HANDFUL
        return max((count for count, score in scores.items() if score > bar), default=otherwise)

    classes = choice(1)
    rival = next((each for each in (choice(_CLOSE_CALL), choice(1 / _CLOSE_CALL)) if each != classes), None)
    return CountEstimate(classes, scores, rival, partitions[classes] if scores.get(classes, 0) > 1 else None)
