"""PNG files from strips that were deflated apart.

Image libraries encode a PNG in one piece on one thread, which would hold every map of every class in memory.
"""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from fcm_seg.files.kinds import Raster
from fcm_seg.files.writing.rasters import palette
from fcm_seg.imaging.units import METRES
from fcm_seg.segmentation.segmented import SegmentedPlane

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB, _PALETTE, _RGBA = 0, 2, 3, 6
_NO_FILTER, _MINUS_ROW_ABOVE = 0, 2
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"
_BUFFER_BYTES = 2**16  # a mask of a megapixel goes out in one piece
_ADLER_BASE = 65521
_TALLY = struct.Struct(">IQ")  # a strip's checksum and length before deflating


def encode(strip: np.ndarray) -> bytes:
    """Whole rows, (h, W) or (h, W, C), as a piece that `write` can join to the others."""
    rows = np.ascontiguousarray(strip, strip.dtype.newbyteorder(">")).reshape(len(strip), -1).view(np.uint8)
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[0, 0], lines[0, 1:] = _NO_FILTER, rows[0]
    lines[1:, 0] = _MINUS_ROW_ABOVE
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    deflater = isal_zlib.compressobj(1, wbits=-15)
    deflated = deflater.compress(lines.data), deflater.flush(isal_zlib.Z_SYNC_FLUSH)
    return b"".join((_TALLY.pack(isal_zlib.adler32(lines.data), lines.size), *deflated))


def write(path: Path, raster: Raster, result: SegmentedPlane, pieces: Iterable[bytes]) -> None:
    info = result.image.info
    colour_type = _PALETTE if raster.shows == "palette" else {1: _GREY, 3: _RGB, 4: _RGBA}[raster.samples]
    bits = 8 * np.dtype(raster.dtype).itemsize
    header = struct.pack(">II5B", info.width, info.height, bits, colour_type, 0, 0, 0)
    with path.open("wb", buffering=_BUFFER_BYTES) as file:
        file.write(_SIGNATURE)
        _chunk(file, b"IHDR", header)
        if colour_type == _PALETTE:
            _chunk(file, b"PLTE", palette(result).tobytes())
        if stated := info.resolution:
            per_metre = 1 / METRES[stated.unit]
            across, down = round(stated.across * per_metre), round(stated.down * per_metre)
            if 0 < across < 2**31 and 0 < down < 2**31:
                _chunk(file, b"pHYs", struct.pack(">IIB", across, down, 1))
        checksum, opening = 1, _ZLIB_HEADER
        for piece in pieces:
            checksum = _joined_adler(checksum, *_TALLY.unpack_from(piece))
            _chunk(file, b"IDAT", opening + piece[_TALLY.size :])
            opening = b""
        _chunk(file, b"IDAT", _LAST_BLOCK + struct.pack(">I", checksum))
        _chunk(file, b"IEND", b"")


def _chunk(file: BinaryIO, name: bytes, data: bytes) -> None:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(name))
    file.writelines((struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)))


def _joined_adler(first: int, second: int, second_length: int) -> int:
    """The Adler-32 of two runs of bytes, from that of each."""
    carried = (first & 0xFFFF) - 1
    low = (carried + (second & 0xFFFF)) % _ADLER_BASE
    high = ((first >> 16) + (second >> 16) + carried * second_length) % _ADLER_BASE
    return high << 16 | low
