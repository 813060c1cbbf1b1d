"""Telling formats apart by content, and which files of a folder are images."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from fcm_seg.files.reading.faults import Refusal
from fcm_seg.files.reading.unread import disguised, unread_format

_MRC_SUFFIXES = (".mrc", ".mrcs", ".st", ".ali", ".rec")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
IMAGE_SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".gif", ".bmp"),
    *(".avif", ".heic", ".heif", ".hif"),
    *(".tif", ".tiff", ".btf", ".tf8", ".svs", ".lsm", ".stk", ".ndpi", ".qptiff", ".scn", ".bif"),
    *(".czi", ".nd2", ".lif", ".mrc", ".mrcs", ".dm3", ".dm4"),
    *(*DICOM_SUFFIXES, ".nii", ".nii.gz", ".npy"),
)
ZARR_FILES = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
_HEAD_BYTES = 4096


class Format(NamedTuple):
    kind: str
    start: bytes  # a regular expression for its first bytes
    reader: str = ""  # the module and function that open its main image
    lister: str = ""  # and those that list its images, if it can hold several
    suffixes: tuple[str, ...] = ("",)  # required where the first bytes are not distinctive


# The first match counts.
_FORMATS = (
    Format("DICOM", rb".{128}DICM", "dicom.open_dicom"),  # its first 128 bytes often imitate a TIFF
    Format("JPEG", rb"\xff\xd8\xff", "jpeg.open_jpeg"),
    Format("PNG", rb"\x89PNG", "png.open_png"),
    Format("TIFF", rb"II[*+]\0(?!....CR\x02)|MM\0[*+]", "tiff.open_tiff", "tiff.tiff_members"),
    Format("WebP", rb"RIFF....WEBP", "pictures.open_webp"),
    Format("GIF", rb"GIF8[79]a", "pictures.open_gif"),
    Format("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "pictures.open_bmp"),
    Format("AVIF", rb"....ftyp(....){0,8}avi[fs]", "avif.open_avif"),
    Format("HEIC", rb"....ftyp(he[iv][cxms]|m[is]f1)", "heif.open_heic"),
    Format("NumPy", rb"\x93NUMPY", "arrays.open_npy"),
    Format("CZI", rb"ZISRAWFILE", lister="czi.czi_members"),
    Format("ND2", rb"\xda\xce\xbe\x0a", lister="nikon.nd2_members"),
    Format("ND2", rb"\0\0\0\x0cjP  ", lister="nikon.nd2_members", suffixes=(".nd2",)),  # the oldest
    Format("LIF", rb"p\0\0\0....\*....<\0", lister="lif.lif_members"),
    Format("MRC", rb".{208}MAP[ \0]", "mrc.open_mrc"),
    Format("DM3/DM4", rb"\0\0\0(\x03.{4}|\x04.{8})\0\0\0[\0\x01][\0\x01]{2}\0\0", lister="gatan.dm_members"),
    Format("NIfTI", rb".{344}n\+1\0|....n\+2\0|\x1f\x8b", "nifti.open_nifti"),
    # Older files, which lack the word MAP, in either byte order.
    Format("MRC", rb"(..\0\0){3}.\0\0\0|(\0\0..){3}\0\0\0.", "mrc.open_mrc", suffixes=_MRC_SUFFIXES),
    Format("DICOM", rb"[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)", "dicom.open_dicom"),  # no preamble
)
ZARR = Format("OME-Zarr", b"", lister="ome_zarr.zarr_members")
SERIES = Format("DICOM", b"", lister="dicom_series.series_members")
NUMBERED = Format("image", b"", lister="slices.numbered_members")


def format_of(path: Path) -> Format:
    """Of a file or a folder."""
    if path.is_dir():
        return ZARR if is_zarr(path) else SERIES
    if not path.stat().st_size:
        raise Refusal("is empty")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    found = _matching(path, head)
    if unread := disguised(path):
        raise Refusal(unread.refusal)
    if found:
        return found
    if unread := unread_format(path, head):
        raise Refusal(unread.refusal)
    known = ", ".join(sorted({each.kind for each in (*_FORMATS, ZARR)}, key=str.lower))
    raise Refusal(f"is not an image in a format that can be opened ({known})")


def imported(name: str) -> Any:
    """A format's reader or lister."""
    module, function = name.split(".")
    return getattr(import_module(f"{__package__}.{module}"), function)


def _matching(path: Path, head: bytes) -> Format | None:
    name = path.name.lower()
    found = (each for each in _FORMATS if re.match(each.start, head, re.DOTALL))
    return next((each for each in found if name.endswith(each.suffixes)), None)


def is_zarr(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ZARR_FILES)  # noqa: PTH110 (Path.exists may raise)


def is_image_file(path: Path) -> bool:
    """By its suffix, or by its content for the formats that have no settled one."""
    return path.name.lower().endswith(IMAGE_SUFFIXES) or _sniffed_kind(path) in ("DICOM", "MRC")


def is_dicom_file(path: Path) -> bool:
    """Scanners name their files by number, with no suffix."""
    name = path.name.lower()
    if name.endswith(IMAGE_SUFFIXES) or name == "dicomdir":
        return name.endswith(DICOM_SUFFIXES)
    return _sniffed_kind(path) == "DICOM"


def _sniffed_kind(path: Path) -> str:
    try:
        if not path.is_file():  # opening a pipe would wait
            return ""
        with path.open("rb") as file:
            found = _matching(path, file.read(_HEAD_BYTES))
    except OSError:
        return ""
    return found.kind if found else ""


def visible_files(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(folder / each.name for each in entries if each.name[0] != "." and each.is_file())


def version_files(folder: Path) -> list[Path]:
    """The files to watch for a change in a folder's images. Zarr's chunks are too many to check."""
    if is_zarr(folder):
        return [path for name in ZARR_FILES if (path := folder / name).exists()]
    return list(filter(is_image_file, visible_files(folder)))
