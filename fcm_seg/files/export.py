"""Writing a result's files: the same from the window, the command line and Python."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fcm_seg.atomic import atomic_path
from fcm_seg.display.cutout import Finish
from fcm_seg.display.panes import View
from fcm_seg.errors import InputError
from fcm_seg.files.fingerprints import result_fingerprint
from fcm_seg.files.folders import Delivery, expanded, identities, refuse_unwritable
from fcm_seg.files.kinds import DEFAULT_KINDS, KINDS, ExportOptions, Raster, Report, automatic_formats
from fcm_seg.files.locking import FolderLock
from fcm_seg.files.naming import Naming
from fcm_seg.files.writing.streaming import Encoder, Output, encode_on_threads, write_rasters
from fcm_seg.measuring.finding import counted_classes
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.segmented import SegmentedPlane

MODEL_NAME, METHODS_NAME = "model.json", "methods.txt"
_SUFFIXES = {"png": ".png", "tiff": ".tif", "nifti": ".nii.gz"}
_FIXED_NAMES = Naming()
_FORMATS_BY_SUFFIX = {".png": "png", ".tif": "tiff", ".tiff": "tiff"}


def export(
    result: SegmentedPlane,
    folder: str | os.PathLike[str],
    kinds: str | Iterable[str] = DEFAULT_KINDS,
    overwrite: bool = False,
    *,
    named: bool | str = False,
    file_format: str = "auto",
    xlsx: bool = False,
    softness: float | None = None,
    view: View | None = None,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write a result's files, at full size and for every plane, with `model.json` and `methods.txt`.

    Either all the files arrive or none does. Files of an earlier export of another result are removed, so
    that no stale mask lies among the new ones.

    Parameters
    ----------
    kinds : sequence of str
        Any of masks, labels, memberships, entropy, misfit, float, cutouts, upright, objects, ids, outlines,
        sizes, regions, centres and figure.
    overwrite : bool
        Whether files may be replaced. The image itself never is.
    named : bool or str
        Whether to name the files after the image and the classes, as in `steel_mask_02_Pearlite.png`, so that
        several images can share the folder. A text stands in for the image's name.
    file_format : {"auto", "png", "tiff", "nifti"}
        Auto is PNG for a picture, tiled TIFF for one too large for memory, and TIFF or NIfTI for a stack.
        Where the source has a scale or place that these cannot carry, it adds TIFF or NIfTI files that do.
    xlsx : bool
        Whether to write each table as an Excel workbook too.
    softness : float, optional
        Of the cut-outs' edges: 0 is the mask, 0.5 (the default) is as the image shows, and 1 is feathered.
    view : fcm_seg.display.panes.View, optional
        How the figure's panes look, and the channels of a fluorescence image's cut-outs.

    Raises
    ------
    WouldOverwrite
        Before anything is written. Its `paths` are the files at stake.

    Examples
    --------
    >>> segment(image, 3).export("results", kinds=("masks", "objects"))
    """
    options, folder = ExportOptions.of(kinds, file_format, softness, xlsx), expanded(folder)
    inputs = identities([result.image.info.path])
    with FolderLock(folder):
        naming = Naming.choose(result, folder, named)
        files = Export(result, options, view, naming)
        delivery = Delivery(folder, files.names, result_fingerprint(result), inputs, naming.prefix)
        delivery.note = naming.owner
        if not overwrite:
            delivery.refuse_losses(but=delivery.kept.keys() & {files.model, files.methods})  # the same again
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

    Objects are those of the whole stack.

    `what` is the stem of a file in `KINDS`, such as "mask", with a class `number` where each class has one.
    The suffix picks PNG or TIFF, for the figure also SVG or PDF, and for a table CSV or Excel.
    """
    path = Path(path)
    refuse_unwritable(path, identities([result.image.info.path]))
    files = {file.stem: file for kind in KINDS.values() for file in kind.files}
    if what not in files:
        raise InputError(f"{what} cannot be saved; choose one of {', '.join(files)}.")
    file, file_format = files[what], _FORMATS_BY_SUFFIX.get(path.suffix.lower())
    if isinstance(file, Report):
        file.write(result, path, view, progress)
        return path
    if file.per_class:
        result.check_class(number)
    file = file.of(result.image.info, (number or 0) * file.per_class)
    planes = list(range(result.image.planes)) if file.shows == "ids" else [result.image.plane]
    if not file_format or not file.fits(file_format):
        suffixes = ".png or .tif" if file.fits("png") else ".tif"
        raise InputError(f"Cannot write {path.name}: its name must end in {suffixes}.")
    finish = Finish.of(softness, view.channels if view else ())
    with atomic_path(path) as scratch:
        write_rasters(result, [Output(file, file_format, scratch)], planes, path.parent, finish, progress)
    return path


class Export:
    """The files that some options ask of a result: their names first, then their contents."""

    def __init__(
        self,
        result: SegmentedPlane,
        options: ExportOptions,
        view: View | None = None,
        naming: Naming = _FIXED_NAMES,
    ) -> None:
        self._result, self._view = result, view or View(channels=options.looks)
        self._finish = Finish.of(options.softness, self._view.channels)
        files = [file for kind in options.kinds for file in KINDS[kind].files]
        self._reports = {
            naming.of(name): file
            for file in files
            if isinstance(file, Report)
            for name in options.file_names(file.stem + file.suffix)
        }
        formats = _formats(result, options.file_format)
        self._outputs = [
            output
            for file in files
            if isinstance(file, Raster)
            for number in _numbers(result, file)
            for output in _outputs(
                file.of(result.image.info, number), formats, naming.stem(file.stem, result, number)
            )
        ]
        self.methods, self.model = naming.of(METHODS_NAME), naming.of(MODEL_NAME)
        self.names = [*(each.path.name for each in self._outputs), *self._reports, self.methods, self.model]

    def write(
        self,
        folder: Path,
        progress: Progress = no_progress,
        encoder: Encoder = encode_on_threads,
        measures: bool = False,
    ) -> np.ndarray:
        """Write `names` into an empty folder. If it `measures`, return each plane's class totals too."""
        result, planes = self._result, range(self._result.image.planes)
        share = 1 - 1 / (1 + len(self._reports))
        # Reports come first, because they may refuse the image, and leave its labels for the rasters.
        for name, report in in_turn(list(self._reports), portion(progress, 0, share)):
            self._reports[name].write(result, folder / name, self._view, report)
        outputs = [output._replace(path=folder / output.path) for output in self._outputs]
        totals = write_rasters(
            result, outputs, planes, folder, self._finish, portion(progress, share, 1), encoder, measures
        )
        (folder / self.methods).write_bytes(result.describe().encode(errors="backslashreplace"))
        (folder / self.model).write_bytes(encode_model(result.model))
        progress(1.0)
        return totals


def _numbers(result: SegmentedPlane, raster: Raster) -> Iterable[int]:
    """The classes that each get a file of this kind, or 0 for one file."""
    return counted_classes(result) if raster.shows == "ids" else result.numbers if raster.per_class else [0]


def _formats(result: SegmentedPlane, asked: str) -> tuple[str, ...]:
    info = result.image.info
    if asked == "png" and info.planes > 1:
        raise InputError(f"A PNG file cannot hold the {info.planes} planes of a stack; export it as TIFF.")
    if asked == "nifti" and info.affine is None:
        raise InputError(
            "Only a NIfTI image, or a DICOM one that states its grid, can be exported as NIfTI; "
            "export this one as TIFF or PNG."
        )
    return automatic_formats(info, result.image.is_lazy) if asked == "auto" else (asked,)


def _outputs(raster: Raster, formats: tuple[str, ...], stem: str) -> list[Output]:
    """TIFF stands in where the first format cannot hold the raster."""
    first, *others = formats
    chosen = dict.fromkeys([first if raster.fits(first) else "tiff", *filter(raster.fits, others)])
    return [Output(raster, each, Path(stem + _SUFFIXES[each])) for each in chosen]
