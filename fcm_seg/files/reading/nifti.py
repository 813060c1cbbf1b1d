"""NIfTI-1 and NIfTI-2 volumes, plain or gzipped, as planes along their third axis."""

import gzip
import os
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.files.reading.arrange import TURNS, undoing, upright
from fcm_seg.files.reading.arrays import mapped, plane_decoder
from fcm_seg.files.reading.faults import CutShort, Refusal, check_bytes, check_size
from fcm_seg.files.reading.photometric import Photometric, rescaled
from fcm_seg.files.reading.scale import interval, length, scale_facts
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.window import Window

_LONGEST_HEADER = 540
_PIECE = 1 << 22
_GEOMETRY = (
    *("sizeof_hdr", "dim", "pixdim", "xyzt_units", "toffset", "qform_code", "sform_code"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("srow_x", "srow_y", "srow_z"),
)
_TIME_UNITS = {8: "sec", 16: "ms", 24: "µs"}


def open_nifti(path: Path) -> Stored:
    with path.open("rb") as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
    with gzip.open(path) if is_gzipped else path.open("rb") as stream:
        header = _header(stream.read(_LONGEST_HEADER))
    width, height, depth, times, *rest = [*map(int, header.get_data_shape()), 1, 1, 1, 1]
    dtype, vector = header.get_data_dtype(), prod(rest)
    colours = len(dtype.names or "")  # RGB and RGBA voxels are records of bytes
    if colours:
        dtype, vector = np.dtype(np.uint8), 1
    check_size(height, width, colours or vector, dtype, depth * times)

    shape = (vector, times * depth, height, width, colours or 1)
    offset = max(header.get_data_offset(), header.single_vox_offset)
    volume = _unzipped(path, offset, shape, dtype) if is_gzipped else mapped(path, offset, shape, dtype, "C")
    decode_stored = plane_decoder(lambda: volume()[0] if colours else np.moveaxis(volume()[..., 0], 0, -1))
    slope, intercept = (None, None) if colours else header.get_slope_inter()

    def decode(plane: int, window: Window) -> Block:
        return Block(rescaled(decode_stored(plane, window).pixels, slope or 1, intercept or 0), None)

    affine, time_unit = header.get_best_affine(), _TIME_UNITS.get(int(header["xyzt_units"]) & 56)
    axes = tuple((name, size) for name, size in (("time", times), ("z", depth)) if size > 1)
    return Stored(
        height,
        width,
        decode,
        Photometric("picture" if colours else "bands"),
        depth * times,
        _orientation(affine),
        rereads=not is_gzipped,
        facts={
            "affine": affine,
            "nifti_geometry": {name: header[name].tolist() for name in _GEOMETRY},
            "plane_axes": axes,
            "frame_interval": interval(header["pixdim"][4], time_unit) if times > 1 else None,
            **_scale(header, depth),
        },
    )


def to_voxel_order(planes: np.ndarray, info: ImageInfo) -> np.ndarray:
    """Turn (planes, H, W) values back into the voxel order of their file, to go with `info.affine`.

    The answer is (i, j, k) or (i, j, k, time), with any channels last, and a view where possible.
    """
    stored = upright(np.moveaxis(planes, 0, 2), undoing(info.orientation)).swapaxes(0, 1)
    sizes = dict(info.plane_axes) if info.nifti_geometry else {"z": info.planes}  # ITK stacks DICOM frames
    shape = (*stored.shape[:2], sizes.get("time", 1), sizes.get("z", 1), *stored.shape[3:])
    voxels = stored.reshape(shape).swapaxes(2, 3)
    return voxels if "time" in sizes or planes.ndim > 3 else voxels[..., 0]


def _header(head: bytes) -> Any:
    import nibabel

    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if kind.may_contain_header(head):
            return kind(head[: kind.sizeof_hdr], check=False)
    raise Refusal("is a gzip archive that holds no NIfTI volume, so unpack it first")


def _unzipped(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> Callable[[], np.ndarray]:
    """All of the volume, since a gzip stream cannot be entered in the middle."""
    check_bytes(prod(shape) * dtype.itemsize)
    volume = np.empty(shape, dtype)
    target = volume.reshape(-1).view(np.uint8)
    with gzip.open(path) as file:
        file.seek(offset)
        for start in range(0, len(target), _PIECE):
            piece = target[start : start + _PIECE]
            if file.readinto(piece.data) < len(piece):
                raise CutShort
        file.seek(0, os.SEEK_END)  # reaching the end verifies the checksum
    return lambda: volume


def _orientation(affine: np.ndarray) -> int:
    """As radiologists look at a slice: head or face up, and the subject's right, or face, to the left."""
    from nibabel import io_orientation

    if not np.isfinite(affine).all():
        return 1
    across, down = io_orientation(affine)[:2]  # the nearest world axis of i and of j, and their sense
    swap = bool(across[0] > down[0])
    if swap:
        across, down = down, across
    return next(code for code, turn in TURNS.items() if turn == (swap, down[1] > 0, across[1] > 0))


def _scale(header: Any, depth: int) -> dict[str, Any]:
    sizes = np.abs(header["pixdim"][1:4])
    unit = {1: "m", 2: "mm", 3: "µm"}.get(int(header["xyzt_units"]) & 7)
    if unit is None and (sizes == 1).all() and not (header["qform_code"] or header["sform_code"]):
        return {}
    width, height, spacing = (length(str(size), unit or "mm") for size in sizes)
    return scale_facts(height, width, spacing if depth > 1 else None)
