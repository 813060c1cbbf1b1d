"""Which images of a study are worth a second look, and why."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from fcm_seg.batch.outcome import Outcome
from fcm_seg.features.magnification import odd_magnifications
from fcm_seg.segmentation.suitability import POOR_MISFIT

Key = TypeVar("Key")
_CONTESTED = 0.09  # the share of pixels that may lie between two classes
_FAR_MISFIT = 5.0  # too much, however badly the other images fit
_FOREIGN = 1.0  # the limit of `Suitability.residual`, in nats
_BLANK = "It is blank, and at a level that none of the classes has."


def doubts(outcomes: Mapping[Key, Outcome]) -> dict[Key, str]:
    """The uncorrected images whose fractions may be far off, worst first, each with the reason.

    An unusual fraction is no reason in itself, since studies are made to find those.
    """
    found = {key: each.suitability for key, each in outcomes.items() if each.suitability}
    rescaled = odd_magnifications({key: each.magnification for key, each in found.items()})
    misfits = {key: outcomes[key].misfit or 0.0 for key in found}
    poor = float(np.clip(3 * np.median([*misfits.values()] or 0), POOR_MISFIT, _FAR_MISFIT))
    worst = {}
    for key, each in found.items():
        # How many times over each limit the image is, and what to say then.
        strangeness = max(misfits[key] / poor, (each.residual or 0) / _FOREIGN)
        is_moved = any(drift.is_change for drift in each.drifts)
        signs = [
            (np.inf if each.is_blank and (is_moved or strangeness > 1) else 0, _BLANK),
            (strangeness, "It holds colours or textures that fit none of the classes."),
            (2.0 * (key in rescaled), _rescaled(rescaled.get(key, 1))),
            (
                each.contested / _CONTESTED,
                f"{each.contested:.0%} of its pixels could go to either of two classes.",
            ),
        ]
        if (reasons := [reason for excess, reason in signs if excess > 1]) and not outcomes[key].corrected:
            worst[key] = (
                max(excess for excess, _ in signs),
                _BLANK if _BLANK in reasons else " ".join(reasons),
            )
    return {key: worst[key][1] for key in sorted(worst, key=lambda key: -worst[key][0])}


def _rescaled(times: float) -> str:
    size = f"{times:.2g} times larger" if times > 1 else f"{1 / times:.2g} times smaller"
    return f"Its detail is about {size} than in the others, as at another magnification."


def concern(outcome: Outcome) -> float:
    """A sort key for review. From high to low: failed, others by misfit, corrected, unfinished."""
    if outcome.status != "ok":
        return np.inf if outcome.status == "failed" else -2
    return -1 if outcome.corrected else outcome.misfit or 0
