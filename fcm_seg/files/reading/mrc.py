"""MRC and CCP4 files: tomograms, tilt series and micrographs. mrcfile lays out the header."""

from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import mrcfile
import numpy as np

from fcm_seg.files.reading.faults import CutShort, Refusal, check_size
from fcm_seg.files.reading.planes import microscopic_scale, read_strided, stored_planes
from fcm_seg.files.reading.scale import length
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_HEADER_BYTES = 1024
_LAYOUTS = [mrcfile.dtypes.HEADER_DTYPE.newbyteorder(order) for order in "<>"]
_SMALL_NUMBERS = ("nx", "ny", "nz", "mode", "mapc", "mapr", "maps")
_FIELDS = (*_SMALL_NUMBERS, "mx", "my", "mz", "cella", "dmin", "dmax", "ispg", "nsymbt", "extra2")
_BYTES, _COMPLEX_SHORTS, _RGB = 0, 3, 16
_STACK_OF_VOLUMES = 401  # the first of their space groups
_IMOD_FLAGS = slice(40, 48)  # in the header's second spare field
_IMOD_STAMP = 1146047817


def open_mrc(path: Path) -> Stored:
    header = _header(path)
    width, height, planes = int(header.nx), int(header.ny), int(header.nz)
    dtype, samples = _sample_type(header), 3 if header.mode == _RGB else 1
    check_size(height, width, samples, dtype, planes, lazy=True)
    start, pixel = _HEADER_BYTES + int(header.nsymbt), samples * dtype.itemsize
    if start < _HEADER_BYTES:
        raise Refusal("is damaged: its extended header has a negative length")
    if path.stat().st_size < start + planes * height * width * pixel:
        raise CutShort

    def decode(plane: int, window: Window) -> Block:
        first = start + plane * height * width * pixel
        starts = range(first, first + pixel, dtype.itemsize)
        return Block(read_strided(path, dtype, starts, (width * pixel, pixel), window), None)

    shape, axes = (height, width, samples), _axes(header, path)
    return stored_planes(shape, dtype, axes, decode, _scale(header), tile=(512, 512), is_rgb=samples == 3)


def _header(path: Path) -> Any:
    """`mrcfile.open` also reads an extended header of any declared length, and warns of old files."""
    with path.open("rb", buffering=0) as file:
        head = file.read(_HEADER_BYTES)
    if len(head) < _HEADER_BYTES:
        raise CutShort
    # Many programs get the machine stamp wrong. In the wrong byte order, small numbers are huge.
    readings = [np.frombuffer(head, layout)[0] for layout in _LAYOUTS]
    fields = min(readings, key=lambda each: sum(int(each[name]) % 2**32 for name in _SMALL_NUMBERS))
    return SimpleNamespace(order=fields.dtype["mode"].byteorder, **{name: fields[name] for name in _FIELDS})


def _sample_type(header: Any) -> np.dtype:
    if header.mode == _COMPLEX_SHORTS:
        return np.dtype(np.complex64)
    if header.mode == _RGB or (header.mode == _BYTES and _has_unsigned_bytes(header)):
        return np.dtype(np.uint8)
    with suppress(ValueError):
        return np.dtype(mrcfile.utils.dtype_from_mode(header.mode)).newbyteorder(header.order)
    raise Refusal(f"holds a variant of MRC that cannot be read (mode {header.mode})")


def _has_unsigned_bytes(header: Any) -> bool:
    """The standard's are signed. IMOD says which it wrote, and other programs' maximum gives them away."""
    stamp, flags = np.frombuffer(header.extra2.tobytes()[_IMOD_FLAGS], f"{header.order}i4")
    return bool(not flags & 1 if stamp == _IMOD_STAMP else header.dmin >= 0 and header.dmax > 127)


def _axes(header: Any, path: Path) -> list[tuple[str, int]]:
    """A tilt series, a film or a stack of particles is no volume. IMOD's tomograms have no space group."""
    planes, depth = int(header.nz), int(header.mz)
    if header.ispg >= _STACK_OF_VOLUMES and depth > 0 and planes % depth == 0:
        return [("frame", planes // depth), ("z", depth)]
    is_named_as_stack = path.suffix.lower() in (".mrcs", ".st", ".ali")
    is_volume = header.ispg or (depth == planes and not header.nsymbt)
    return [("z" if is_volume and not is_named_as_stack else "frame", planes)]


def _scale(header: Any) -> dict[str, Any]:
    """Programs that know no scale write exactly 1 Å."""
    cell = zip(header.cella.tolist(), (header.mx, header.my, header.mz), strict=True)
    sizes = [float(f"{side / int(count):.7g}") if count else 0 for side, count in cell]
    order = [int(axis) - 1 for axis in (header.mapc, header.mapr, header.maps)]
    width, height, depth = (sizes[axis] for axis in (order if sorted(order) == [0, 1, 2] else range(3)))
    return (
        {}
        if width == height == 1
        else microscopic_scale(*(length(size, "Å") for size in (height, width, depth)))
    )
