"""Writing a result's files: the same from the window, the command line and Python."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.atomic import atomic_path
from fcm_seg.display.panes import View
from fcm_seg.errors import InputError
from fcm_seg.files.figures import write_figure
from fcm_seg.files.folders import Delivery, WouldOverwrite, expanded, identities, refuse_unwritable
from fcm_seg.files.kinds import DEFAULT_KINDS, KINDS, ExportOptions
from fcm_seg.files.pictures import Picture, pictures_of
from fcm_seg.files.stamps import result_stamp
from fcm_seg.files.streaming import Encoder, Output, encode_on_threads, write_pictures
from fcm_seg.files.tables import write_csv
from fcm_seg.measuring.objects import object_table_parts
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.segmented import SegmentedPlane

__all__ = ["KINDS", "Export", "WouldOverwrite", "export", "save_one"]

MODEL_NAME = "model.json"
_SUFFIXES = {"png": ".png", "tiff": ".tif", "nifti": ".nii.gz"}
_FORMATS_BY_SUFFIX = {".png": "png", ".tif": "tiff", ".tiff": "tiff"}
_ROWS_AT_ONCE = 1024
_PER_CLASS = ("mask", "membership", "cutout")
_PICTURES = (*_PER_CLASS, "segmentation", "labels", "entropy", "misfit")


def export(
    result: SegmentedPlane,
    folder: str | os.PathLike[str],
    kinds: str | Iterable[str] = DEFAULT_KINDS,
    overwrite: bool = False,
    *,
    file_format: str = "auto",
    softness: float | None = None,
    view: View | None = None,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write a result's files, at full size and for every plane, with its `model.json`.

    Either all the files arrive or none does. Files of an earlier export of another result are removed, so
    that no stale mask lies among the new ones.

    Parameters
    ----------
    kinds : sequence of str
        Any of masks, labels, memberships, entropy, float, cutouts, objects and figure.
    overwrite : bool
        Whether files may be replaced. The image itself never is.
    file_format : {"auto", "png", "tiff", "nifti"}
        Auto is PNG for a picture, tiled TIFF for one too large for memory, and TIFF or NIfTI for a stack.
        TIFF keeps the pixel size and the georeference.
    softness : float, optional
        Of the cut-outs' edges, from 0 (hard) to 1.
    view : fcm_seg.display.panes.View, optional
        How the figure's panes look.

    Raises
    ------
    WouldOverwrite
        Before anything is written. Its `paths` are the files at stake.
    """
    files = Export(result, ExportOptions.of(kinds, file_format, softness), view)
    inputs = identities([result.image.info.path])
    delivery = Delivery(expanded(folder), files.names, result_stamp(result), inputs)
    if not overwrite:
        delivery.refuse_losses(but=delivery.kept.keys() & {MODEL_NAME})  # the same model again is no loss
    with delivery.staged() as scratch:
        files.write(scratch, progress)
    return [delivery.folder / name for name in files.names]


def save_one(
    result: SegmentedPlane,
    what: str,
    path: str | os.PathLike[str],
    number: int | None = None,
    *,
    softness: float | None = None,
    view: View | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Write one file for the result's own plane, replacing any of that name but the image itself.

    `what` is mask, membership or cutout, with a class `number`; or segmentation, labels, entropy, misfit,
    objects or figure. The suffix picks PNG or TIFF, and for the figure also SVG or PDF.
    """
    path = Path(path)
    refuse_unwritable(path, identities([result.image.info.path]))
    if what not in (*_PICTURES, "objects", "figure"):
        raise InputError(f"{what} cannot be saved; choose one of {', '.join(_PICTURES)}, objects or figure.")
    if what in _PER_CLASS:
        result.check_class(number)
    file_format = _FORMATS_BY_SUFFIX.get(path.suffix.lower())
    if what in _PICTURES and not file_format:
        raise InputError(f"Cannot write {path.name}: its name must end in .png or .tif.")
    if what == "figure":
        write_figure(result, path, view, progress)
        return path
    with atomic_path(path) as scratch:
        if what == "objects":
            _write_objects(result, scratch, [result.image.plane], progress)
        else:
            picture = Picture(what, number or 0, softness) if what in _PER_CLASS else Picture(what)
            output = Output(picture, str(file_format), scratch)
            write_pictures(result, [output], [result.image.plane], path.parent, progress)
    return path


class Export:
    """The files that some options ask of a result: their names first, then their contents."""

    def __init__(self, result: SegmentedPlane, options: ExportOptions, view: View | None = None) -> None:
        if "objects" in options.kinds and result.image.is_lazy:
            raise InputError("The objects table needs the whole image in memory, and this one is too large.")
        self._result = result
        self._view = view
        self._outputs = [
            Output(picture, file_format, Path(picture.stem + _SUFFIXES[file_format]))
            for kind in options.kinds
            for picture in pictures_of(kind, result, options.softness)
            for file_format in [_format_of(picture, result, options.file_format)]
        ]
        others = {"objects": "objects.csv", "figure": "figure.png"}
        self._others = {kind: name for kind, name in others.items() if kind in options.kinds}
        self.names = [*(output.path.name for output in self._outputs), *self._others.values(), MODEL_NAME]

    def write(
        self, folder: Path, progress: Progress = no_progress, encoder: Encoder = encode_on_threads
    ) -> np.ndarray:
        """Write `names` into an empty folder, and return each label's pixels: (planes, classes + 1)."""
        result, planes = self._result, range(self._result.image.planes)
        steps = 1 + len(self._others)
        reports = (portion(progress, step / steps, (step + 1) / steps) for step in range(steps))
        if "objects" in self._others:  # first, because it leaves the labels for the rest
            _write_objects(result, folder / self._others["objects"], planes, next(reports))
        outputs = [output._replace(path=folder / output.path) for output in self._outputs]
        counts = write_pictures(result, outputs, planes, folder, next(reports), encoder)
        if "figure" in self._others:
            write_figure(result, folder / self._others["figure"], self._view, next(reports))
        (folder / MODEL_NAME).write_bytes(encode_model(result.model))
        progress(1.0)
        return counts


def _format_of(picture: Picture, result: SegmentedPlane, asked: str) -> str:
    info = result.image.info
    if asked == "png" and info.planes > 1:
        raise InputError(f"A PNG file cannot hold the {info.planes} planes of a stack; export it as TIFF.")
    if asked == "nifti" and info.affine is None:
        raise InputError("Only a NIfTI image can be exported as NIfTI; export this one as TIFF or PNG.")
    if asked == "auto" and info.planes > 1:
        asked = "tiff" if info.affine is None else "nifti"
    elif asked == "auto":
        asked = "tiff" if result.image.is_lazy else "png"
    beyond: Collection[str] = {"png": ["memberships"], "nifti": ["segmentation", "cutout"]}.get(asked, [])
    return "tiff" if picture.what in beyond else asked


def _write_objects(result: SegmentedPlane, path: Path, planes: Sequence[int], progress: Progress) -> None:
    """A stack's table starts with a column for the plane; objects do not join across planes."""
    is_stack = result.image.planes > 1

    def lines() -> Iterator[Sequence[Any]]:
        for index, plane in enumerate(planes):
            report = portion(progress, index / len(planes), (index + 1) / len(planes))
            for number, table in enumerate(object_table_parts(result.at(plane), report)):
                count = len(table["class"])
                table = {"plane": np.full(count, plane)} | table if is_stack else table
                if not (index or number):
                    yield list(table)
                for start in range(0, count, _ROWS_AT_ONCE):
                    columns = (column[start : start + _ROWS_AT_ONCE].tolist() for column in table.values())
                    yield from zip(*columns, strict=True)

    rows = lines()
    write_csv(path, next(rows), rows)
