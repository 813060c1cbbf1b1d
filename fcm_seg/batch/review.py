"""Which images of a study are worth a second look, and why."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from fcm_seg.batch.outcome import Outcome
from fcm_seg.features.magnification import odd_magnifications
from fcm_seg.segmentation.suitability import POOR_MISFIT

Key = TypeVar("Key")


def doubts(outcomes: Mapping[Key, Outcome]) -> dict[Key, str]:
    """The uncorrected images whose fractions may be far off, worst first, each with the reason."""
    found = {key: each.suitability for key, each in outcomes.items() if each.suitability}
    rescaled = odd_magnifications({key: each.magnification for key, each in found.items()})
    misfits = {key: outcomes[key].misfit or 0.0 for key in found}
    bar = max(POOR_MISFIT, min(3 * float(np.median([*misfits.values()] or 0)), 5))
    reasons = {}
    for key in sorted(found, key=misfits.__getitem__, reverse=True):
        if outcomes[key].corrected:
            continue
        if key in rescaled:
            reasons[key] = f"It shows things {rescaled[key]:.2g} times as large as the others do."
        elif misfits[key] >= bar:
            reasons[key] = "It fits the classes far worse than the others do."
    return reasons


def concern(outcome: Outcome) -> float:
    """The sort key for review: failures are highest, then by misfit, then corrected and unfinished images."""
    if outcome.status != "ok":
        return np.inf if outcome.status == "failed" else -2
    return -1 if outcome.corrected else outcome.misfit or 0
