"""NIfTI volumes that lie over the one they were made from. No text of its header is carried over."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip, isal_zlib

from fcm_seg.files.kinds import Raster
from fcm_seg.files.reading.nifti import to_voxel_order
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.segmentation.segmented import SegmentedPlane

_LONGEST_NIFTI1_SIDE = 32767
_SPACE_UNIT_BITS = 7


def write(path: Path, raster: Raster, result: SegmentedPlane, layers: Sequence[Iterable[bytes]]) -> None:
    """Each layer is a volume's deflated strips. Several make a last axis; one is held at a time."""
    info = result.image.info
    planes = np.empty((info.planes, info.height, info.width), raster.dtype)
    header = _placed_header(info, to_voxel_order(planes, info).shape, len(layers))
    header.set_data_dtype(raster.dtype)
    header.set_slope_inter(1 / (raster.levels or 1), 0)
    if raster.shows in ("labels", "ids"):
        header.set_intent("label")
    header.set_data_offset(header.single_vox_offset)
    with path.open("wb") as raw, igzip.IGzipFile("", "wb", 1, raw, mtime=0) as file:
        header.write_to(file)
        for strips in layers:
            values, filled = planes.reshape(-1), 0
            for strip in strips:
                part = np.frombuffer(isal_zlib.decompress(strip), raster.dtype)
                values[filled : filled + len(part)] = part
                filled += len(part)
            for slab in to_voxel_order(planes, info).T:  # the first axis varies fastest
                file.write(slab.tobytes())


def _placed_header(info: ImageInfo, shape: tuple[int, ...], layers: int) -> Any:
    """Programs differ in which of sform, qform and pixdim they trust, so a NIfTI source's are all copied."""
    geometry = dict(info.nifti_geometry or {})
    is_nifti2 = geometry.pop("sizeof_hdr", 0) == nibabel.Nifti2Header.sizeof_hdr
    header = (
        nibabel.Nifti2Header() if is_nifti2 or max(shape) > _LONGEST_NIFTI1_SIDE else nibabel.Nifti1Header()
    )
    axes = geometry.pop("dim", [3])[0]
    if layers > 1:
        header.set_data_shape((*shape, layers))
    else:
        header.set_data_shape((*shape, 1)[:axes] if axes <= 4 else shape)
    for name, value in geometry.items():
        header[name] = value
    if not geometry:
        header.set_sform(info.affine, "scanner")
        header.set_qform(info.affine, "scanner")
        header.set_xyzt_units("mm")
    if layers > 1:  # classes are no time, and have no step
        header["pixdim"][len(shape) + 1] = 1
        if len(shape) == 3:
            header["xyzt_units"] &= _SPACE_UNIT_BITS
    return header
