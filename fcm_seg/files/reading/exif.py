"""The orientation and printing resolution in EXIF data.

Read here because Pillow warns or fails on damage elsewhere in the data, which is common and harmless.
"""

from fcm_seg.files.reading.arrange import TURNS
from fcm_seg.files.reading.scale import RESOLUTION_UNITS, resolution
from fcm_seg.imaging.source import Resolution

_ORIENTATION, _ACROSS, _DOWN, _UNIT = 0x0112, 0x011A, 0x011B, 0x0128
_LONG, _RATIONAL = 4, 5


def exif_orientation(exif: bytes | None) -> int:
    """The code from 1 to 8. Viewers take a picture with missing or garbled EXIF data as upright."""
    code = int(_number(exif, _ORIENTATION))
    return code if code in TURNS else 1


def exif_resolution(exif: bytes | None) -> Resolution | None:
    unit = RESOLUTION_UNITS.get(int(_number(exif, _UNIT)) or 2)
    return resolution(_number(exif, _DOWN), _number(exif, _ACROSS), unit)


def _number(exif: bytes | None, tag: int) -> float:
    """A tag of the first directory, or 0."""
    data = (exif or b"").removeprefix(b"Exif\0\0")

    def whole(start: int, length: int) -> int:
        return int.from_bytes(data[start : start + length], "little" if data[:2] == b"II" else "big")

    directory = whole(4, 4)
    for entry in range(directory + 2, min(directory + 2 + 12 * whole(directory, 2), len(data)), 12):
        if whole(entry, 2) == tag:
            kind = whole(entry + 2, 2)
            value = whole(entry + 8, 4 if kind in (_LONG, _RATIONAL) else 2)
            return whole(value, 4) / (whole(value + 4, 4) or 1) if kind == _RATIONAL else value
    return 0
