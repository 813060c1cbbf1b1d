"""NIfTI volumes that lie over the one they were made from. Its header's text fields are not carried over."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import nibabel
import numpy as np
from isal import igzip, isal_zlib

from fcm_seg.files.kinds import Raster
from fcm_seg.files.reading.nifti import to_voxel_order
from fcm_seg.segmentation.segmented import SegmentedPlane

_LONGEST_NIFTI1_SIDE = 32767


def write(path: Path, raster: Raster, result: SegmentedPlane, layers: Sequence[Iterable[bytes]]) -> None:
    """Each layer is a volume's deflated strips. Several make a last axis; one is held at a time."""
    info = result.image.info
    assert info.affine is not None
    planes = np.empty((info.planes, info.height, info.width), raster.dtype)
    voxels = to_voxel_order(planes, info)
    shape = (*voxels.shape, len(layers)) if len(layers) > 1 else voxels.shape
    header = nibabel.Nifti1Header() if max(shape) <= _LONGEST_NIFTI1_SIDE else nibabel.Nifti2Header()
    header.set_data_dtype(raster.dtype)
    header.set_data_shape(shape)
    header.set_sform(info.affine, "aligned")
    if np.isfinite(info.affine).all() and np.linalg.det(info.affine):
        header.set_qform(info.affine, "aligned")
    stated = result.image.pixel_size
    header.set_xyzt_units({"m": "meter", "mm": "mm", "µm": "micron"}.get(stated.unit) if stated else None)
    header.set_slope_inter(1 / (raster.levels or 1), 0)
    if raster.shows == "labels":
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
