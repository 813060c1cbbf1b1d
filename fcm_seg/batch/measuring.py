"""The outcome of one of a project's images without writing its files, for the window's review."""

from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import gettempdir

import msgspec
import numpy as np

from fcm_seg.batch.outcome import Outcome, is_corrected, outcome_of
from fcm_seg.display.channels import ChannelLook
from fcm_seg.display.cutout import Finish
from fcm_seg.display.panes import View, render_panes
from fcm_seg.files.fingerprints import common_fingerprint, fingerprint
from fcm_seg.files.writing.streaming import write_rasters
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.result import Segmentation

_OVERLAY = View(opacity=0.45)


def measure(result: Segmentation, progress: Progress = no_progress) -> Outcome:
    """What a study of the project writes into its table for this image, by the same route."""
    totals = write_rasters(
        result, [], range(result.image.planes), Path(gettempdir()), Finish(), progress, measures=True
    )
    return outcome_of(result, totals, [], is_corrected(result.document), is_frozen=True)


def shared_fingerprint(document: Document) -> str:
    """A hash of what all of a project's outcomes depend on, beside each image's own work and file."""
    assert document.model
    classes = tuple(replace(each, name="", colour="#000000", hidden=False) for each in document.model.classes)
    model = encode_model(replace(document.model, classes=classes))
    return fingerprint(_version(), model, common_fingerprint(document.common), document.marks_correct_model)


def restyled(outcome: Outcome, model: FittedModel) -> Outcome:
    """With the names and colours that the classes have now."""
    rows = tuple(replace(row, name=name) for row, name in zip(outcome.classes, model.names, strict=False))
    colours = tuple(each.colour for each in model.classes[: len(rows)])
    return msgspec.structs.replace(outcome, classes=rows, colours=colours)


@cache
def _version() -> str:
    return version("fcm-seg")


def thumbnail_plane_and_step(result: Segmentation, side: int) -> tuple[int, int]:
    """The first marked plane, or else the middle one; and the reduction that leaves `side` pixels or more."""
    info = result.image.info
    plane = min(result.document.marks.planes, default=info.planes // 2)
    return plane, max(1, max(info.height, info.width) // side)


def thumbnail(
    result: Segmentation,
    side: int,
    looks: tuple[ChannelLook, ...] = (),
    preview: bool = True,
    progress: Progress = no_progress,
) -> np.ndarray:
    """The classes over the image, as RGBA of at least `side` pixels where it has so many."""
    plane, step = thumbnail_plane_and_step(result, side)
    shown, view = result.at(plane), replace(_OVERLAY, channels=looks)
    if shown.image.has_reductions:
        shown.image.reductions.sharpen(progress)
    return render_panes(shown, None, step, view, (), preview, progress).segmentation
