"""What became of one input, and its rows in the study's tables."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from fcm_seg.files.tiff import plane_spacing
from fcm_seg.measuring.table import ClassRow, rows_from_counts
from fcm_seg.segmentation.result import Segmentation

SUMMARY_COLUMNS = (
    *("file", "status", "class", "name", "pixels", "fraction", "area", "unit"),
    *("planes", "volume", "volume_unit", "misfit", "corrected", "folder", "message"),
)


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

    @classmethod
    def of(
        cls,
        result: Segmentation,
        counts: np.ndarray,
        notices: Sequence[str],
        misfit: float | None,
        corrected: bool,
    ) -> "Outcome":
        """`counts` is (planes, classes + 1)."""
        is_volume = len(counts) > 1 and all(axis != "time" for axis, _ in result.image.info.plane_axes)
        return cls(
            "ok",
            " ".join(notices),
            tuple(rows_from_counts(result, counts.sum(axis=0))),
            tuple(style.colour for style in result.model.classes),
            len(counts),
            plane_spacing(result) if is_volume else None,
            misfit,
            corrected,
        )

    def summary_rows(self, file: str, folder: str) -> Iterator[Sequence[Any]]:
        if not self.classes:
            yield file, self.status, *[None] * (len(SUMMARY_COLUMNS) - 3), self.message
        for row in self.classes:  # the slash keeps a spreadsheet from reading 001 as 1, or 3-4 as a date
            yield (
                *(file, self.status, *_measures(row), self.planes, *_volume(row, self.thickness)),
                *(self.misfit, "yes" if self.corrected else "no", f"{folder}/", self.message),
            )


def plane_table(result: Segmentation, counts: np.ndarray) -> tuple[list[str], list[Sequence[Any]]]:
    """A row for each plane and class. Totals are in the summary alone, so that no column counts twice."""
    axes, thickness = dict(result.image.info.plane_axes), plane_spacing(result)
    named = [name for name in axes if name != "plane"]
    rows: list[Sequence[Any]] = []
    for plane, of_plane in enumerate(counts):
        place = dict(zip(axes, np.unravel_index(plane, tuple(axes.values())), strict=True)) if named else {}
        rows += [
            (plane, *map(place.get, named), *_measures(row), *_volume(row, thickness))
            for row in rows_from_counts(result, of_plane)
        ]
    return ["plane", *named, *SUMMARY_COLUMNS[2:8], "volume", "volume_unit"], rows


def _measures(row: ClassRow) -> tuple[Any, ...]:
    return row.number, row.name, row.pixels, row.fraction, row.area, row.unit


def _volume(row: ClassRow, thickness: float | None) -> tuple[float | None, str | None]:
    return (row.area * thickness, row.unit.replace("²", "³")) if thickness else (None, None)
