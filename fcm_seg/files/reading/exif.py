"""The orientation in EXIF data."""

from fcm_seg.files.reading.arrange import TURNS

_ORIENTATION = 0x0112


def exif_orientation(exif: bytes | None) -> int:
    """The code from 1 to 8. Viewers take a picture with missing or garbled EXIF data as upright."""
    # Read here because Pillow warns or fails on damage elsewhere in the data, which is common and harmless.
    data = (exif or b"").removeprefix(b"Exif\0\0")

    def number(start: int, length: int) -> int:
        return int.from_bytes(data[start : start + length], "little" if data[:2] == b"II" else "big")

    directory = number(4, 4)
    for entry in range(directory + 2, min(directory + 2 + 12 * number(directory, 2), len(data)), 12):
        if number(entry, 2) == _ORIENTATION:
            is_long = number(entry + 2, 2) == 4
            code = number(entry + 8, 4 if is_long else 2)
            return code if code in TURNS else 1
    return 1
