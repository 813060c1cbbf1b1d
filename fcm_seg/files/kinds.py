"""What can be exported. Importing this costs nothing, so menus and `--help` can list it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fcm_seg.errors import InputError


class Kind(NamedTuple):
    label: str
    help: str


KINDS = {
    "masks": Kind("Masks", "One black and white picture for each class."),
    "labels": Kind("Labels", "All classes in one picture: once in their colours, and once as class numbers."),
    "memberships": Kind("Membership maps", "One 16-bit grey picture for each class; white is certain."),
    "entropy": Kind("Entropy map", "A 16-bit grey picture that is bright where classes are in doubt."),
    "float": Kind("Exact memberships", "Every class's memberships as 32-bit floats, in one file."),
    "cutouts": Kind("Cut-outs", "The image with all but one class transparent, for each class."),
    "objects": Kind("Objects table", "The area, place and shape of every connected object, as CSV."),
    "figure": Kind("Figure", "The panes side by side, for a report."),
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
