"""Reviewing a finished study: reopening an image, its thumbnail, and ranking images by misfit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fcm_seg.batch.job import Job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.display.panes import View, render_panes
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.project import load_model
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Model
from fcm_seg.segmentation.suitability import POOR_MISFIT

Key = TypeVar("Key")
_OVERLAY = View(opacity=0.45)


def reopened(job: Job) -> tuple[Document, list[str]]:
    """The document behind a finished job's files, holding the model that made them, and its notices."""
    document, notices, _ = job.document()
    return with_its_model(job, document), notices


def with_its_model(job: Job, document: Document) -> Document:
    return replace(document, model=document.model or load_model(job.folder / MODEL_NAME))


def thumbnail(job: Job, side: int) -> np.ndarray | None:
    """A preview of the classes over the image, as RGBA of at least `side` pixels where it has so many.

    None for an image too large for memory, all of which would have to be decoded again.
    """
    document, _ = reopened(job)
    info = document.image.info
    if document.image.is_lazy:
        return None
    step = max(1, max(info.height, info.width) // side)
    result = solve(document.at(min(document.marks.planes, default=info.planes // 2)))
    return render_panes(result, None, step, _OVERLAY, classes=(), preview=True).segmentation


def worth_a_look(outcomes: Mapping[Key, Outcome], model: Model | None) -> list[Key]:
    """The uncorrected images that fit far worse than the rest, worst first.

    A model of one image knows nothing of how exposure varies in a study, so the study's median sets the bar,
    as long as that drift is harmless.
    """
    misfits = {job: each.misfit for job, each in outcomes.items() if each.misfit is not None}
    # Corrected ones count as the worst, which they were, so that correcting does not lower the bar.
    usual = float(np.median([np.inf if outcomes[job].corrected else misfits[job] for job in misfits] or 0))
    bar = max(POOR_MISFIT, min(3 * usual, _harmful_misfit(model)))
    unusual = [job for job, misfit in misfits.items() if misfit >= bar and not outcomes[job].corrected]
    return sorted(unusual, key=misfits.__getitem__, reverse=True)


def _harmful_misfit(model: Model | None) -> float:
    """Half the way from a centre to the nearest boundary between classes."""
    if model is None:
        return np.inf
    centres, owners = model.prototypes.centres, np.array(model.prototypes.owners)
    gaps = np.linalg.norm(centres[:, np.newaxis] - centres, axis=2)[owners[:, np.newaxis] != owners]
    return float(gaps.min(initial=np.inf) / 4 / model.typical_distance**0.5)


def concern(outcome: Outcome) -> float:
    """The sort key for review: failures are highest, then by misfit, then corrected and unfinished images."""
    if outcome.status != "ok":
        return np.inf if outcome.status == "failed" else -2
    return -1 if outcome.corrected else outcome.misfit or 0
