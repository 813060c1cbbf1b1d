"""The export registry: a kind needs only its entry in `KINDS`. Importing this is quick, for `--help`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fcm_seg.display.looks import ChannelLook, check_softness
from fcm_seg.errors import InputError
from fcm_seg.files.writing.figures import write_figure, write_sizes

if TYPE_CHECKING:
    from fcm_seg.imaging.source import ImageInfo
    from fcm_seg.segmentation.segmented import SegmentedPlane
    from fcm_seg.segmentation.tile import Tile


class Raster(NamedTuple):
    """An image file, which is written block by block in any format that can hold it."""

    stem: str
    shows: Literal["map", "mask", "labels", "palette", "cutout", "image", "ids"]
    soft: Callable[["Tile", int], Any] | None = None  # a map's float32 values, given the class number
    levels: int = 0  # the 16-bit value of a map's 1; with none, the file holds floats
    per_class: bool = False  # a file for each class
    layered: bool = False  # a layer for each class, or for each channel of the image
    samples: int = 1  # 3 for RGB, 4 for RGBA
    number: int = 0  # the class, once that is chosen
    own_type: str = ""  # where it is not implied; for the image itself, once that is known

    @property
    def dtype(self) -> str:
        return self.own_type or ("uint8" if not self.soft else "uint16" if self.levels else "float32")

    def layers(self, result: "SegmentedPlane") -> int:
        if self.layered and self.shows == "image":
            return result.image.info.channels
        return len(result.numbers) if self.layered else 1

    def of(self, info: "ImageInfo", number: int = 0) -> "Raster":
        """For one class, and with the depth and channels of the image if it shows that."""
        if self.shows != "image":
            return self._replace(number=number)
        samples = 3 if info.is_srgb else 1
        return self._replace(own_type=info.dtype.name, samples=samples, layered=info.channels > samples)

    def fits(self, file_format: str) -> bool:
        """TIFF holds anything."""
        if file_format == "png":
            return not self.layered and self.dtype in ("uint8", "uint16")
        return file_format == "tiff" or self.shows in ("map", "mask", "labels", "ids")


class Report(NamedTuple):
    """A file that is written whole and atomically, by `write(result, path, view, progress)`."""

    stem: str
    suffix: str
    write: Callable[..., None]


def _writer(module: str, name: str) -> Callable[..., None]:
    """A function of `files.writing`, imported on first use."""
    return lambda *arguments: getattr(import_module(f"fcm_seg.files.writing.{module}"), name)(*arguments)


class Kind:
    def __init__(self, label: str, help: str, *files: Raster | Report) -> None:
        self.label, self.help, self.files = label, help, files


KINDS = {
    "masks": Kind(
        "Masks",
        "One black and white picture for each class.",
        Raster("mask", "mask", per_class=True),
    ),
    "labels": Kind(
        "Labels",
        "All classes in one picture: once in their colours, and once as class numbers.",
        Raster("segmentation", "palette"),
        Raster("labels", "labels"),
    ),
    "memberships": Kind(
        "Membership maps",
        "One 16-bit grey picture for each class; white is certain.",
        Raster(
            "membership",
            "map",
            lambda tile, number: tile.memberships()[number - 1],
            levels=65535,
            per_class=True,
        ),
    ),
    "entropy": Kind(
        "Entropy map",
        "A 16-bit grey picture that is bright where classes are in doubt.",
        Raster("entropy", "map", lambda tile, _: tile.entropy(), levels=65535),
    ),
    "misfit": Kind(
        "Misfit map",
        "A 16-bit grey picture that is bright where pixels are like no class.",
        Raster("misfit", "map", lambda tile, _: tile.misfit(), levels=1000),
    ),
    "float": Kind(
        "Exact memberships",
        "Every class's memberships as 32-bit floats, in one file.",
        Raster("memberships", "map", lambda tile, _: tile.memberships(), layered=True),
    ),
    "cutouts": Kind(
        "Cut-outs",
        "The image with all but one class transparent, for each class.",
        Raster("cutout", "cutout", per_class=True, samples=4),
    ),
    "upright": Kind(
        "Upright image",
        "The image itself, for programs that do not turn a photograph as its camera asks.",
        Raster("upright", "image"),
    ),
    "objects": Kind(
        "Objects table",
        "The size, place, shape and brightness of every object.",
        Report("objects", ".csv", _writer("tables", "write_objects")),
    ),
    "ids": Kind(
        "Object numbers",
        "A picture in which each object's pixels hold its number in the table.",
        Raster("ids", "ids", per_class=True, own_type="uint32"),
    ),
    "outlines": Kind(
        "Object outlines",
        "As ROIs for ImageJ, and as GeoJSON for QuPath.",
        Report("imagej_rois", ".zip", _writer("outlines", "write_imagej_rois")),
        Report("outlines", ".geojson", _writer("outlines", "write_geojson")),
    ),
    "sizes": Kind(
        "Size distribution",
        "A histogram of the objects' diameters, with D10, D50 and D90.",
        Report("sizes", ".png", write_sizes),
    ),
    "regions": Kind(
        "Regions table",
        "Fractions and counts within each region of interest.",
        Report("regions", ".csv", _writer("tables", "write_regions")),
    ),
    "centres": Kind(
        "Centres table",
        "The centres of the classes, in the image's own values.",
        Report("centres", ".csv", _writer("tables", "write_centres")),
    ),
    "figure": Kind("Figure", "The panes side by side, for a report.", Report("figure", ".png", write_figure)),
}
DEFAULT_KINDS = ("masks", "labels")
TABLE_KINDS = frozenset(("objects", "regions", "centres"))
FILE_FORMATS = ("auto", "png", "tiff", "nifti")


def automatic_formats(info: "ImageInfo", is_lazy: bool = False) -> tuple[str, ...]:
    """The usual format for an image, and then any others that are needed to keep its scale or place."""
    if info.nifti_geometry:
        return ("nifti",) if info.planes > 1 else ("png", "nifti")
    is_picture = info.planes == 1 and not is_lazy
    needed = {
        "png": is_picture,
        "tiff": not is_picture or info.pixel_size or info.geo_tags,
        "nifti": info.affine is not None,
    }
    return tuple(name for name, is_needed in needed.items() if is_needed)


@dataclass(frozen=True)
class ExportOptions:
    """Which files to write. The format "auto" stands for the `automatic_formats`."""

    kinds: tuple[str, ...] = DEFAULT_KINDS
    file_format: str = "auto"
    softness: float | None = None  # of the cut-outs' edges; None is the usual
    xlsx: bool = False  # whether each CSV file has an Excel workbook beside it
    looks: tuple[ChannelLook, ...] = ()  # of the channels in a study's figures and cut-outs

    @classmethod
    def of(
        cls, kinds: str | Iterable[str], file_format: str, softness: float | None, xlsx: bool = False
    ) -> "ExportOptions":
        """Checked options. `kinds` may also be one text, such as "masks,entropy"."""
        asked = {kind.strip() for kind in (kinds.split(",") if isinstance(kinds, str) else kinds)}
        for kind in asked - KINDS.keys():
            raise InputError(f'There is no export kind "{kind}"; the kinds are {", ".join(KINDS)}.')
        if file_format not in FILE_FORMATS:
            raise InputError(f"The file format must be one of {', '.join(FILE_FORMATS)}, not {file_format}.")
        if softness is not None:
            check_softness(softness)
        return cls(tuple(kind for kind in KINDS if kind in asked), file_format, softness, bool(xlsx))

    def file_names(self, name: str) -> list[str]:
        """A file's name, and that of the workbook beside it if it is a table and one is wanted."""
        return [name, name.removesuffix("csv") + "xlsx"] if self.xlsx and name.endswith(".csv") else [name]
