"""The subblocks of a CZI file. czifile reads their directory, and imagecodecs decodes them.

Python 3.11 gets a czifile from before Zstandard, which ZEN now writes, and later Pythons get one with another
interface. Taking only the directory from it gives the same pixels with both.
"""

import struct
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import czifile
import imagecodecs
import numpy as np

from fcm_seg.files.reading.faults import CutShort, Refusal, check_planes
from fcm_seg.files.reading.planes import interleaved

_RAW, _JPEG, _LZW, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER = 0, 1, 2, 4, 5, 6
_SEGMENT = struct.Struct("<16s16xiiq")  # its name, and the sizes of its metadata, attachment and data
_LEAST_ENTRY = 240
_COMPLEX = "holds complex numbers, not pixel values"


@dataclass(frozen=True, eq=False)
class Subblock:
    dimensions: dict[str, tuple[int, int, int]]  # start, size and stored size, slowest first
    dtype: np.dtype
    stored_samples: int
    compression: int
    position: int
    entry_bytes: int

    @property
    def samples(self) -> int:
        """A fourth one is padding."""
        return min(self.stored_samples, 3)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return (*(stored for _, _, stored in self.dimensions.values()), self.stored_samples)

    @property
    def stored_bytes(self) -> int:
        return prod(self.stored_shape) * self.dtype.itemsize

    def start(self, axis: str) -> int:
        return self.dimensions.get(axis, (0, 1, 1))[0]

    def size(self, axis: str) -> int:
        return self.dimensions.get(axis, (0, 1, 1))[1]

    def stored(self, axis: str) -> int:
        return self.dimensions.get(axis, (0, 1, 1))[2]

    def span(self, axis: str) -> range:
        start, _, stored = self.dimensions.get(axis, (0, 1, 1))
        return range(start, start + stored)

    def plane(self, samples: np.ndarray, at: dict[str, int]) -> np.ndarray:
        """The (h, w, C) part of its samples at these places along the other axes."""
        index = tuple(
            slice(None) if axis in "YX" else at.get(axis, start) - start
            for axis, (start, _, _) in self.dimensions.items()
        )
        return samples[index].reshape(self.stored("Y"), self.stored("X"), -1)


def read_directory(path: Path) -> tuple[list[Subblock], str, tuple[str, ...]]:
    """The subblocks, the XML description and any notices."""
    with czifile.CziFile(path) as czi:
        header = czi.header
        if max(header.directory_position, header.metadata_position) >= path.stat().st_size:
            raise CutShort
        entries, xml = czi.subblock_directory, czi.metadata() or ""
    own = [_subblock(each) for each in entries if each.file_part in (0, header.file_part)]
    if not own:
        raise Refusal("holds no pixels")
    for each in own:
        if min(*each.stored_shape, each.size("X"), each.size("Y")) < 1:
            raise Refusal("is damaged: one of its tiles has no size")
        check_planes(prod(each.stored_shape[:-1]) // (each.stored("X") * each.stored("Y")))
    _data_of(path, max(own, key=lambda each: each.position))  # raises if the file is cut short
    is_part = len(own) < len(entries) or bool(header.file_part)
    return own, xml, ("The data set goes on in other files, which were not opened.",) * is_part


def _subblock(entry: Any) -> Subblock:
    if hasattr(entry, "dims"):  # the newer czifile
        sizes = zip(entry.start, entry.shape, entry.stored_shape, strict=True)
        dimensions = dict(list(zip(entry.dims, sizes, strict=True))[:-1])
        dimensions = {"S": (max(entry.scene_index, 0), 1, 1), "M": (entry.mosaic_index, 1, 1)} | dimensions
        dtype, samples = entry.dtype, entry.shape[-1]
    elif "F" in entry.dtype:
        raise Refusal(_COMPLEX)
    else:
        dimensions = {
            each.dimension: (each.start, each.size, each.stored_size) for each in entry.dimension_entries
        }
        dtype, samples = np.dtype(entry.dtype).base, prod(np.dtype(entry.dtype).shape)
    return Subblock(
        dimensions, dtype, samples, int(entry.compression), entry.file_position, entry.storage_size
    )


def _data_of(path: Path, subblock: Subblock) -> tuple[int, int]:
    """Where its data starts, and how long that is."""
    with path.open("rb", buffering=0) as file:
        file.seek(subblock.position)
        head, end = file.read(_SEGMENT.size), file.seek(0, 2)
    if len(head) < _SEGMENT.size:
        raise CutShort
    name, metadata, _, size = _SEGMENT.unpack(head)
    if not name.startswith(b"ZISRAWSUBBLOCK") or min(metadata, size) < 0:
        raise Refusal("is damaged: one of its tiles is not where its directory says")
    start = subblock.position + _SEGMENT.size + max(subblock.entry_bytes, _LEAST_ENTRY) + metadata
    if start + size > end:
        raise CutShort
    return start, size


def read_subblock(path: Path, subblock: Subblock, is_copied: bool = False) -> np.ndarray:
    """In its stored shape, with red first. It may be memory-mapped if it `is_copied` at once anyway."""
    start, size = _data_of(path, subblock)
    code = subblock.compression
    data: Any
    if code == _RAW and is_copied:
        data = np.asarray(np.memmap(path, np.uint8, "r", start, (size,)))
    else:
        data = np.fromfile(path, np.uint8, size, offset=start)
    if code in (_JPEG, _JPEG_XR):
        samples = (imagecodecs.jpeg8_decode if code == _JPEG else imagecodecs.jpegxr_decode)(data)
        return samples.reshape(subblock.stored_shape)[..., :3]
    samples = _unpacked(data, code, subblock.stored_bytes).view(subblock.dtype).reshape(subblock.stored_shape)
    return samples if subblock.samples == 1 else samples[..., 2::-1]


def _unpacked(data: Any, code: int, size: int) -> np.ndarray:
    if code == _RAW:
        return data[:size]
    if code not in (_LZW, _ZSTD, _ZSTD_WITH_HEADER):
        raise Refusal(f"is compressed in a way that cannot be read (code {code}): export it as OME-TIFF")
    header = data[: data[0] if code == _ZSTD_WITH_HEADER else 0].tolist()
    decode = imagecodecs.lzw_decode if code == _LZW else imagecodecs.zstd_decode
    unpacked = np.frombuffer(decode(data[len(header) :], out=np.empty(size, np.uint8).data), np.uint8)
    if header[1:2] == [1] and header[2] & 1:  # all the low bytes come first, and then the high ones
        return interleaved(list(unpacked.reshape(2, -1, 1))).reshape(-1)
    return unpacked
