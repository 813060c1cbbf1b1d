"""The result of one input, and its rows in the study's tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal

import msgspec
import numpy as np

from fcm_seg.errors import NOTHING_TO_SEGMENT, InputError
from fcm_seg.features.exposure import Drift
from fcm_seg.measuring.stacks import plane_spacing
from fcm_seg.measuring.table import ClassRow, class_rows, mean_names, stack_rows
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.segmentation.suitability import Suitability, assess, check_depth, exposure_of, sampled_misfit

_MEASURES = ("class", "name", "pixels", "fraction", "area", "unit")
_SUMMARY_COLUMNS = (
    *("file", "status", *_MEASURES, "planes", "volume", "volume_unit"),
    *("misfit", "corrected", "folder", "message", "objects", "undecided"),
)
Cells = dict[str, Any]
Table = tuple[list[str], Iterator[list[Any]]]


class Outcome(msgspec.Struct, frozen=True):
    """The figures of a stack are totals over its planes."""

    status: Literal["ok", "failed", "unfinished"]
    message: str = ""  # why it failed, or else its notices
    classes: tuple[ClassRow, ...] = ()
    colours: tuple[str, ...] = ()
    planes: int = 1
    thickness: float | None = None  # of a plane, where the planes add up to one volume
    misfit: float | None = None  # root mean square; 1 is typical of the images that the model was fitted on
    corrected: bool = False
    channels: tuple[str, ...] = ()  # the names of each class's `means`
    suitability: Suitability | None = None  # to a model that was not fitted on this image alone


def outcome_of(
    result: Segmentation, totals: np.ndarray, notices: list[str], corrected: bool, is_frozen: bool
) -> Outcome:
    """From the class totals of each plane. The window's review and a study's table both come from here."""
    if not totals[:, 1:, 0].any():
        raise InputError(NOTHING_TO_SEGMENT)
    misfit, info = sampled_misfit(result), result.image.info
    if misfit and is_frozen and not corrected:
        notices = notices + check_depth(result, misfit)
    is_volume = len(totals) > 1 and all(axis != "time" for axis, _ in info.plane_axes)
    return Outcome(
        "ok",
        " ".join([*notices, *(result.image_notices if is_frozen else result.notices)]),
        tuple(stack_rows(result, totals)),
        tuple(style.colour for style in result.model.classes),
        len(totals),
        plane_spacing(result) if is_volume else None,
        misfit.value if misfit else None,
        corrected,
        mean_names(info),
        assess(result, misfit) if is_frozen else None,
    )


def is_corrected(document: Document) -> bool:
    """Whether pixels were given a class, or objects were cut or joined, by hand for this image alone."""
    return bool(document.fixes or document.object_edits or (document.marks_correct_model and document.marks))


def summary_table(outcomes: Iterable[tuple[str, str, Outcome, str]]) -> Table:
    """From each input's name, folder, outcome and doubt: a row for each class, or one if it has none."""
    rows: list[Cells] = []
    for file, folder, each, doubt in outcomes:
        shared: Cells = {"file": file, "status": each.status, "message": each.message}
        done = {"planes": each.planes, "misfit": each.misfit, "corrected": "yes" if each.corrected else "no"}
        done["folder"] = f"{folder}/"  # the slash keeps a spreadsheet from reading 001 as 1, or 3-4 as a date
        last = {"check": doubt} | _exposure_cells(each.suitability.drifts if each.suitability else ())
        rows += [
            shared | done | _cells(row, each.channels, each.thickness) | last for row in each.classes
        ] or [shared]
    return _table(_SUMMARY_COLUMNS, rows)


def plane_table(result: Segmentation, totals: np.ndarray) -> Table:
    """A row for each plane and class. Totals are in the summary alone, so that no column counts twice."""
    axes, thickness = dict(result.image.info.plane_axes), plane_spacing(result)
    named, channels = [name for name in axes if name != "plane"], mean_names(result.image.info)
    rows = []
    for plane, of_plane in enumerate(totals):
        place = dict(zip(axes, np.unravel_index(plane, tuple(axes.values())), strict=True)) if named else {}
        exposure = _exposure_cells(match.drifts() if (match := exposure_of(result, plane)) else ())
        rows += [
            place | {"plane": plane} | _cells(row, channels, thickness) | exposure
            for row in class_rows(result, of_plane)
        ]
    return _table(["plane", *named, *_MEASURES, "volume", "volume_unit"], rows)


def _cells(row: ClassRow, channels: Sequence[str], thickness: float | None) -> Cells:
    volume = {"volume": row.area * thickness, "volume_unit": row.unit.replace("²", "³")} if thickness else {}
    return row.cells(channels) | volume


def _exposure_cells(drifts: Sequence[Drift]) -> Cells:
    return {
        "_".join(filter(None, ("exposure", name, each.channel))): getattr(each, name)
        for each in drifts
        for name in ("gain", "offset")
    }


def _table(first: Sequence[str], rows: list[Cells]) -> Table:
    """The `first` columns, and then any others that the rows have."""
    header = list(dict.fromkeys(chain(first, *rows)))
    return header, ([row.get(name) for name in header] for row in rows)
