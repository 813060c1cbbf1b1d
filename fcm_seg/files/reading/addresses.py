"""Paths of images that are not simply a file: `cells.lif#Series 2`, or `bone#slices@20um`.

After the `#` comes the image's name in the file or folder, and after an `@` the spacing of its planes. An
address is a `Path`, so projects, studies and workers hand it on like any other.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from fcm_seg.errors import InputError
from fcm_seg.files.reading.recognition import IMAGE_SUFFIXES, is_zarr
from fcm_seg.files.reading.scale import Length, length
from fcm_seg.imaging.source import PixelSize
from fcm_seg.typed_numbers import parse_length

SLICES = "slices"  # the name of a folder's numbered files, taken as one volume
GivenSpacing = str | tuple[float, str]


class Spacing(NamedTuple):
    depth: Length
    pixel: PixelSize | None = None  # for slices that state none

    @classmethod
    def of(cls, given: GivenSpacing) -> "Spacing":
        """From a number and its unit, or text: "2um", or "0.5x0.5x2um" for a voxel's width, height, depth."""
        text = "".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        found = re.fullmatch(r"(.*\d)\s*([^\W\d]+)", text.strip())
        sizes = [length(parse_length(each), found[2]) for each in re.split("[x×]", found[1])] if found else []
        match sizes:
            case [Length() as depth]:
                return cls(depth)
            case [Length() as width, Length() as height, Length() as depth]:
                return cls(depth, PixelSize(height.value, *width))
        raise InputError(f"The spacing must be a length above 0 with its unit, such as 2um, not {given}.")

    def __str__(self) -> str:
        sides = (self.pixel.width, self.pixel.height) if self.pixel else ()
        unit = self.pixel.unit if self.pixel else self.depth.unit
        return "x".join(f"{size:.12g}" for size in (*sides, self.depth.to(unit).value)) + unit.replace(
            "µ", "u"
        )


class Address(NamedTuple):
    place: Path  # the file or folder
    name: str = ""
    spacing: Spacing | None = None

    @classmethod
    def of(cls, path: Path) -> "Address":
        """A file that really has a # in its name is that file, also after it has gone."""
        outer, _, inner = path.name.rpartition("#")
        if not outer.strip(".") or os.path.lexists(path) or not _may_hold(path.with_name(outer), inner):
            return cls(path)
        name, _, spacing = inner.partition("@")
        return cls(path.with_name(outer), name, Spacing.of(spacing) if spacing else None)

    @property
    def path(self) -> Path:
        inner = f"{self.name}@{self.spacing}" if self.spacing else self.name
        return self.place.parent / f"{self.place.name}#{inner}" if inner else self.place

    @property
    def is_chosen(self) -> bool:
        """Whether it names one of the images there."""
        return bool(self.name) and not (self.name == SLICES and self.wants_slices)

    @property
    def wants_slices(self) -> bool:
        return self.name.partition(" ")[0] == SLICES and os.path.isdir(self.place)  # noqa: PTH112


def _may_hold(place: Path, name: str) -> bool:
    """`well#4.png` is no image of a folder `well` that happens to lie beside it."""
    if not os.path.isdir(place) or is_zarr(place):  # noqa: PTH112
        return os.path.lexists(place)
    return name.startswith(f"{SLICES} ") or not name.lower().endswith(IMAGE_SUFFIXES)


def exists(path: Path) -> bool:
    return os.path.exists(Address.of(path).place)  # noqa: PTH110 (Path.exists may raise)


def found_at(old: Path, new: Path) -> Path:
    """The new address of a moved image, given the file that the user pointed to.

    That file may hold the image, or be one of those in the folder that is the image.
    """
    outer, mark, inner = old.name.rpartition("#")
    if old.name != new.name and new.is_file() and new.parent.name in (old.name, outer or old.name):
        return new.parent.with_name(old.name)
    is_inner = mark and (outer.lower().endswith(IMAGE_SUFFIXES) or new.is_dir())
    return new.with_name(f"{new.name}#{inner}") if is_inner and os.path.lexists(new) else new


def stem_and_suffix(path: Path) -> tuple[str, str]:
    """For naming results after an image: `cells.lif#Series 2` gives `cells_Series 2` and `.lif`."""
    place, name, _ = Address.of(path)
    stem, suffix = place.stem, place.suffix
    if suffix.lower() == ".gz":
        stem = Path(stem).stem
    elif suffix.lower() != ".zarr" and os.path.isdir(place):  # noqa: PTH112
        stem, suffix = place.name, ""
    return (stem if name in ("", SLICES) else f"{stem}_{name}"), suffix
