"""PNG of every colour type and depth."""

import struct
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np

from fcm_seg.files.reading.exif import exif_orientation
from fcm_seg.files.reading.faults import CutShort, check_size
from fcm_seg.files.reading.palettes import grey_of, reserves_colours
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.scale import resolution
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_MAX_PROFILE_BYTES = 1 << 26


def open_png(path: Path) -> Stored:
    data = path.read_bytes()
    width, height, bits = struct.unpack_from(">IIB", data, 16)
    check_size(height, width, 4, np.uint16 if bits == 16 else np.uint8)
    chunks = _chunks(data)
    profile = None
    if b"iCCP" in chunks:
        with suppress(zlib.error):
            packed = chunks[b"iCCP"].partition(b"\0")[2][1:]
            profile = zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES)
    orientation = exif_orientation(chunks.get(b"eXIf"))
    if int.from_bytes(chunks.get(b"acTL", b"")[:4]) > 1:
        from PIL.PngImagePlugin import PngImageFile

        from fcm_seg.files.reading.pictures import animation

        return animation(lambda: PngImageFile(BytesIO(data)), profile, orientation)

    def decode(plane: int, window: Window) -> Block:
        if len(chunks.get(b"PLTE", b"")) == 3 * 256 and reserves_colours(
            np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(256, 3)
        ):
            from PIL.PngImagePlugin import PngImageFile

            if grey := grey_of(PngImageFile(BytesIO(data))):
                return grey
        return Block(imagecodecs.png_decode(data), None)

    across, down, is_per_metre = struct.unpack_from(">IIB", chunks.get(b"pHYs", b"").ljust(9, b"\0"))
    return Stored(
        height,
        width,
        decode,
        Photometric(profile=profile),
        orientation=orientation,
        facts={"resolution": resolution(down / 100, across / 100, "cm" if is_per_metre else None)},
    )


def _chunks(data: bytes) -> dict[bytes, bytes]:
    """The chunks that say how to show the pixels. Pillow finds those that follow them only by decoding."""
    chunks = {}
    position, name = 8, b""
    while name != b"IEND" and position + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        if name in (b"iCCP", b"eXIf", b"acTL", b"pHYs", b"PLTE"):
            chunks[name] = data[position + 8 : position + 8 + length]
        position += length + 12
        if position > len(data) and name in (b"IDAT", b"fdAT"):
            raise CutShort
    return chunks
