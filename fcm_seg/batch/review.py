"""Looking again at one image of a study."""

from dataclasses import replace

import numpy as np

from fcm_seg.batch.job import Job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.display.panes import View, render_panes
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.project import load_model
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve

UNUSUAL_MISFIT = 2.0  # twice as far from the classes as the images that they were fitted on
_OVERLAY = View(opacity=0.45)


def reopened(job: Job) -> Document:
    """The document behind a finished job's files, holding the model that made them."""
    document = job.document()[0]
    return document if document.model else replace(document, model=load_model(job.folder / MODEL_NAME))


def thumbnail(job: Job, side: int) -> np.ndarray | None:
    """A preview of the classes over the image, as RGBA of at least `side` pixels where it has so many.

    None for an image too large for memory, all of which would have to be decoded again.
    """
    document = reopened(job)
    info = document.image.info
    if document.image.is_lazy:
        return None
    step = max(1, max(info.height, info.width) // side)
    result = solve(document.at(min(document.marks.planes, default=info.planes // 2)))
    return render_panes(result, None, step, _OVERLAY, classes=(), preview=True).segmentation


def concern(outcome: Outcome) -> float:
    """Higher for what needs a look sooner: failures, then by misfit. Corrected images have had theirs."""
    if outcome.status != "ok":
        return np.inf if outcome.status == "failed" else -2
    return -1 if outcome.corrected else outcome.misfit or 0
