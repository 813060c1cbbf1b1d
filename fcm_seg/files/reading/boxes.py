"""The boxes of which HEIC and AVIF files are made (ISO/IEC 14496-12)."""

import struct
from collections.abc import Iterator

from fcm_seg.files.reading.faults import CutShort


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The name and content of each box. Raises `CutShort` if the pixels' box is not whole."""
    while len(data) >= 8:
        size, name = struct.unpack_from(">I4s", data)
        start, end = (16, int.from_bytes(data[8:16])) if size == 1 else (8, size or len(data))
        if name == b"mdat" and end > len(data):
            raise CutShort
        yield name, data[start:end]
        data = data[max(start, end) :]
