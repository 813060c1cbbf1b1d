"""JPEG, with its multi-picture variant. Only the markers are read here; libjpeg-turbo does the rest."""

import re
import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np

from fcm_seg.files.reading.exif import exif_orientation, exif_resolution
from fcm_seg.files.reading.faults import CutShort, check_size
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.scale import resolution
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block, Resolution
from fcm_seg.imaging.window import Window

_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL = {0xC0, 0xC1}
_SCAN, _APP0, _APP1, _APP2 = 0xDA, 0xE0, 0xE1, 0xE2
_END, _FIRST_RESTART = b"\xff\xd9", 0xD0
_NOISE = bytes(range(0x9B, 0xFF)) * 2


def open_jpeg(path: Path) -> Stored:
    data = path.read_bytes()
    *segments, (_, scan, scan_start) = _segments(data)

    def bodies(marker: int, label: bytes) -> list[bytes]:
        return [body[len(label) :] for code, body, _ in segments if code == marker and body.startswith(label)]

    coding, frame = next((code, body) for code, body, _ in segments if code in _FRAMES)
    bits, height, width, channels = struct.unpack_from(">BHHB", frame)
    check_size(height, width, channels, np.uint8 if bits <= 8 else np.uint16)
    has_end = data.rfind(_END, scan_start) >= 0
    is_one_scan = coding in _SEQUENTIAL and scan[:1] == bytes([channels])
    if not has_end and not is_one_scan:
        raise CutShort

    def decode(plane: int, window: Window) -> Block:
        # Some cameras leave out the end marker, and recovery tools add one to a file that is cut short.
        whole = data if has_end else _without_filling(data) + _END
        pixels = imagecodecs.jpeg8_decode(whole)
        ends_in_grey = (pixels[-1, -1] == 2 ** (bits - 1)).all()  # as libjpeg paints what is missing
        if is_one_scan and (ends_in_grey or not has_end) and _runs_out(whole, scan_start, pixels):
            raise CutShort
        return Block(pixels, None)

    is_cmyk = channels == 4
    photometric = Photometric(
        "cmyk" if is_cmyk else "picture",
        profile=b"".join(part[2:] for part in sorted(bodies(_APP2, b"ICC_PROFILE\0"))),
        inverted=is_cmyk,  # as Photoshop writes it, and so everyone else
        white=None if bits in (8, 16) else 2**bits - 1,
    )
    exif, jfif = (next(iter(bodies(*each)), b"") for each in ((_APP1, b"Exif\0\0"), (_APP0, b"JFIF\0")))
    return Stored(
        height,
        width,
        decode,
        photometric,
        orientation=exif_orientation(exif),
        facts={"resolution": _density(jfif) or exif_resolution(exif)},
        notices=_other_views(data) if bodies(_APP2, b"MPF\0") else (),
    )


def _without_filling(data: bytes) -> bytes:
    """The data without a last half marker, or the run of zeros that an interrupted copy leaves."""
    if data.endswith(b"\0\0"):
        data = data.rstrip(b"\0")
        return data + b"\0" if data.endswith(b"\xff") else data  # in a scan, FF 00 stands for FF
    return data.rstrip(b"\xff")


def _runs_out(data: bytes, scan_start: int, pixels: np.ndarray) -> bool:
    """Whether the scan ends before its pixels do, which libjpeg only warns of.

    It is decoded again with noise appended, which changes the pixels only if the scan was incomplete.
    """
    end = data.index(_END, scan_start)
    restarts = len(re.findall(rb"\xff[\xd0-\xd7]", data[scan_start:end]))
    next_restart = bytes([0xFF, _FIRST_RESTART + restarts % 8])
    continued = data[:end].rstrip(b"\xff") + _NOISE + next_restart + _NOISE + _END
    return not np.array_equal(imagecodecs.jpeg8_decode(continued), pixels)


def _density(jfif: bytes) -> Resolution | None:
    unit, across, down = struct.unpack_from(">2xBHH", jfif.ljust(7, b"\0"))
    return resolution(down, across, {1: "in", 2: "cm"}.get(unit))


def _segments(data: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Marker, content and end of each segment, up to the first scan's header.

    Pillow's parser costs a third of decoding a small photograph, and refuses 12-bit files.
    """
    position, marker = 2, 0
    while marker != _SCAN:
        position = data.find(b"\xff", position)
        if position < 0 or position + 4 > len(data):
            raise CutShort
        marker, length = struct.unpack_from(">BH", data, position + 1)
        if marker in (0x00, 0xFF):  # filling between segments
            position += 1
            continue
        end = position + 2 + length
        yield marker, data[position + 4 : end], end
        position = end


def _other_views(data: bytes) -> tuple[str, ...]:
    """A notice if further pictures are views, as in a stereo pair, and not previews or a gain map."""
    from PIL.JpegImagePlugin import jpeg_factory

    views = 0
    try:
        picture = jpeg_factory(BytesIO(data))
        looks = picture.size, picture.mode
        for index, entry in enumerate(getattr(picture, "mpinfo", {}).get(0xB002, ())[1:], start=1):
            kind = entry["Attribute"]["MPType"]
            picture.seek(index)
            xmp = picture.info.get("xmp", b"").lower().replace(b"-", b"")
            is_aid = "Thumbnail" in kind or b"gainmap" in xmp
            views += "Multi-Frame" in kind or (not is_aid and (picture.size, picture.mode) == looks)
    except Exception:  # editors keep the index of pictures that they have dropped
        return ()
    return (f"The file holds {views + 1} views, and only the first was opened.",) if views else ()
