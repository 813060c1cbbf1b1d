"""Telling formats apart by content, and opening each with its own reader, imported on first use."""

import logging
import re
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from fcm_seg.files.reading.faults import Refusal, explained
from fcm_seg.files.reading.file_source import FileSource, Version, file_version
from fcm_seg.imaging.source import ArraySource, PixelSource

# Decoders remark on harmless quirks, and logging prints that on the terminal unless there is a handler.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_HEAD_BYTES = 4096
# Name, how the file starts, and the module and function that open it. The first match counts.
_FORMATS = (
    ("DICOM", rb".{128}DICM", "dicom.open_dicom"),  # its first 128 bytes often imitate a TIFF
    ("JPEG", rb"\xff\xd8\xff", "jpeg.open_jpeg"),
    ("PNG", rb"\x89PNG", "png.open_png"),
    ("TIFF", rb"II[*+]\0(?!....CR\x02)|MM\0[*+]", "tiff.open_tiff"),
    ("WebP", rb"RIFF....WEBP", "pictures.open_webp"),
    ("GIF", rb"GIF8[79]a", "pictures.open_gif"),
    ("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "pictures.open_bmp"),
    ("AVIF", rb"....ftyp(....){0,8}avi[fs]", "avif.open_avif"),
    ("HEIC", rb"....ftyp(he[iv][cxms]|m[is]f1)", "heif.open_heic"),
    ("NumPy", rb"\x93NUMPY", "arrays.open_npy"),
    ("NIfTI", rb".{344}n\+1\0|....n\+2\0|\x1f\x8b", "nifti.open_nifti"),
    ("DICOM", rb"[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)", "dicom.open_dicom"),  # without the preamble
)
# What people may bring, for a message that says more than "unknown".
_UNREAD = (
    ("a PDF document", rb"%PDF"),
    ("a Photoshop document", rb"8BPS"),
    ("a camera RAW file", rb"II\*\0....CR|IIR[OS]|IIU\0|FUJIFILMCCD|....ftypcrx"),
    ("a Zeiss CZI file", rb"ZISRAWFILE"),
    ("a Nikon ND2 file", rb"\xda\xce\xbe\x0a"),
    ("a JPEG 2000 or JPEG XL file", rb"\0\0\0\x0c(jP  |JXL )|\xff\x4f\xff\x51|\xff\x0a"),
    ("a video", rb"....ftyp|RIFF....AVI "),
)


def open_source(path: Path) -> PixelSource:
    """A single picture is decoded now and lets go of its file; stacks and huge planes go back to it."""
    with explained(path):
        if path.is_dir():
            raise Refusal("is a folder, not an image file")
        version = file_version(path)
        if version[0] == 0:
            raise Refusal("is empty")
        with path.open("rb") as file:
            kind, reader = _recognise(file.read(_HEAD_BYTES))
    module, function = reader.split(".")
    open_file = getattr(import_module(f"{__package__}.{module}"), function)
    with explained(path, kind):
        source = FileSource(path, kind, version, open_file(path), reopen)
    info = source.info
    if info.planes > 1 or source.block_shape:
        return source
    pixels, valid = source.read(0, info.window)
    picture = ArraySource(pixels[None], None if valid is None else valid[None])
    picture.info = info
    return picture


@lru_cache(maxsize=1)
def reopen(path: Path, version: Version) -> PixelSource:
    """Unpickle a source. All the tasks of one worker process share it, and so its cache."""
    with explained(path):
        if file_version(path)[0] != version[0]:  # copies on other machines differ in their times
            raise Refusal("is not the same file here as where the work was started")
    return open_source(path)


def _recognise(head: bytes) -> tuple[str, str]:
    for kind, start, reader in _FORMATS:
        if re.match(start, head, re.DOTALL):
            return kind, reader
    for description, start in _UNREAD:
        if re.match(start, head, re.DOTALL):
            raise Refusal(f"is {description}, which cannot be opened: export the image as TIFF or PNG")
    known = ", ".join(sorted({kind for kind, _, _ in _FORMATS}, key=str.lower))
    raise Refusal(f"is not an image in a format that can be opened ({known})")
