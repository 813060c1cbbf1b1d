"""The export registry. An entry of `KINDS` is all that Python, the command line and the window need."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fcm_seg.display.panes import View
from fcm_seg.errors import InputError
from fcm_seg.files.writing.figures import write_figure
from fcm_seg.files.writing.rasters import Raster, RasterBlock
from fcm_seg.files.writing.tables import write_objects
from fcm_seg.progress import Progress
from fcm_seg.segmentation.segmented import SegmentedPlane


class Report(NamedTuple):
    """A kind of file that one function writes atomically, from a result's planes and the view."""

    stem: str
    suffix: str
    write: Callable[[SegmentedPlane, Path, Sequence[int], View | None, Progress], None]


class Kind:
    def __init__(self, label: str, help: str, *files: Raster | Report) -> None:
        self.label, self.help, self.files = label, help, files


KINDS = {
    "masks": Kind(
        "Masks",
        "One black and white picture for each class.",
        Raster("mask", hard=RasterBlock.mask, per_class=True),
    ),
    "labels": Kind(
        "Labels",
        "All classes in one picture: once in their colours, and once as class numbers.",
        Raster("segmentation", hard=RasterBlock.label_map, shows="palette"),
        Raster("labels", hard=RasterBlock.label_map, shows="labels"),
    ),
    "memberships": Kind(
        "Membership maps",
        "One 16-bit grey picture for each class; white is certain.",
        Raster(
            "membership", lambda tile, number: tile.memberships()[number - 1], levels=65535, per_class=True
        ),
    ),
    "entropy": Kind(
        "Entropy map",
        "A 16-bit grey picture that is bright where classes are in doubt.",
        Raster("entropy", lambda tile, _: tile.entropy(), levels=65535),
    ),
    "misfit": Kind(
        "Misfit map",
        "A 16-bit grey picture that is bright where pixels are like no class.",
        Raster("misfit", lambda tile, _: tile.misfit(), levels=1000),
    ),
    "float": Kind(
        "Exact memberships",
        "Every class's memberships as 32-bit floats, in one file.",
        Raster("memberships", lambda tile, _: tile.memberships(), layered=True),
    ),
    "cutouts": Kind(
        "Cut-outs",
        "The image with all but one class transparent, for each class.",
        Raster("cutout", hard=RasterBlock.cutout, shows="rgba", per_class=True),
    ),
    "objects": Kind(
        "Objects table",
        "The area, place and shape of every connected object, as CSV.",
        Report("objects", ".csv", write_objects),
    ),
    "figure": Kind("Figure", "The panes side by side, for a report.", Report("figure", ".png", write_figure)),
}
DEFAULT_KINDS = ("masks", "labels")
FILE_FORMATS = ("auto", "png", "tiff", "nifti")


@dataclass(frozen=True)
class ExportOptions:
    """Which files to write. The format "auto" is PNG for a picture, and TIFF or NIfTI for a stack."""

    kinds: tuple[str, ...] = DEFAULT_KINDS
    file_format: str = "auto"
    softness: float | None = None  # of the cut-outs' edges; None is the usual

    @classmethod
    def of(
        cls,
        kinds: str | Iterable[str] = DEFAULT_KINDS,
        file_format: str = "auto",
        softness: float | None = None,
    ) -> "ExportOptions":
        """Checked options. `kinds` may also be one text, such as "masks,entropy"."""
        asked = {kind.strip() for kind in (kinds.split(",") if isinstance(kinds, str) else kinds)}
        for kind in asked - KINDS.keys():
            raise InputError(f'There is no export kind "{kind}"; the kinds are {", ".join(KINDS)}.')
        if file_format not in FILE_FORMATS:
            raise InputError(f"The file format must be one of {', '.join(FILE_FORMATS)}, not {file_format}.")
        if softness is not None and not 0 <= softness <= 1:
            raise InputError(f"The softness must be from 0 to 1, not {softness}.")
        return cls(tuple(kind for kind in KINDS if kind in asked), file_format, softness)
