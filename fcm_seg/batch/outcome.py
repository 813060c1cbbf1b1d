"""What became of one input, and its rows in the study's tables."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from fcm_seg.files.tiff import plane_spacing
from fcm_seg.imaging.sampling import spread_places
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.table import ClassRow, rows_from_counts
from fcm_seg.segmentation.result import Segmentation

SUMMARY_COLUMNS = (
    *("file", "status", "class", "name", "pixels", "fraction", "area", "unit"),
    *("planes", "volume", "volume_unit", "misfit", "corrected", "folder", "message"),
)
_MISFIT_SIDE = 128
_MISFIT_PLANES = 5
_MISFIT_PATCHES, _MISFIT_PATCH_SIDE = 24, 32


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
        cls, result: Segmentation, counts: np.ndarray, notices: Sequence[str], corrected: bool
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
            _misfit(result),
            corrected,
        )

    def summary_rows(self, file: str, folder: str) -> Iterator[Sequence[Any]]:
        if not self.classes:
            yield file, self.status, *[None] * (len(SUMMARY_COLUMNS) - 3), self.message
        for row in self.classes:
            yield (
                *(file, self.status, *_measures(row), self.planes, *_volume(row, self.thickness)),
                *(self.misfit, "yes" if self.corrected else "no", folder, self.message),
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


def _misfit(result: Segmentation) -> float | None:
    """From a sample. Squares let a small patch that is like no class outweigh a slight drift everywhere."""
    info = result.image.info
    if result.image.is_lazy:  # an even sample would decode the whole file again
        places = zip(*spread_places(info.height, info.width, _MISFIT_PATCHES, seed=0), strict=True)
        corners = [Window(int(row), int(column), int(row), int(column)) for row, column in places]
        patches = [corner.grown(_MISFIT_PATCH_SIDE // 2).clipped(info.window) for corner in corners]
        samples = [result.window(patch, misfit=True) for patch in patches]
    else:
        step = max(1, int((info.height * info.width) ** 0.5 / _MISFIT_SIDE))
        count = min(info.planes, _MISFIT_PLANES)
        planes = [(2 * index + 1) * info.planes // (2 * count) for index in range(count)]
        samples = [result.at(plane).window(step=step, misfit=True, preview=True) for plane in planes]
    values = np.concatenate([maps.misfit[maps.labels > 0] for maps in samples])
    return round(float(np.sqrt(np.mean(np.square(values, dtype=float)))), 3) if len(values) else None
