"""How the planes of a stack make up volumes, and the size of a voxel."""

from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.source import ImageInfo
from fcm_seg.measuring.units import conversion
from fcm_seg.segmentation.segmented import SegmentedPlane

_MOST_CORRECTION = 3  # a pixel size corrected by a larger factor means that the file's unit is wrong


class Layout(NamedTuple):
    volumes: np.ndarray  # (frames, depth): the planes of each volume. A time series of pictures has depth 1.
    axes: dict[str, np.ndarray]  # each plane's index along every other named axis, such as time

    @classmethod
    def of(cls, info: ImageInfo) -> "Layout":
        """An unnamed axis of planes is taken as depth, unless the file also has a z axis."""
        names, sizes = zip(*info.plane_axes or [("plane", info.planes)], strict=True)
        planes, places = np.arange(info.planes).reshape(sizes), np.indices(sizes).reshape(len(sizes), -1)
        axes = {name: own for name, own in zip(names, places, strict=True) if name not in ("z", "plane")}
        depth = next((names.index(name) for name in ("z", "plane") if name in names), None)
        if depth is None:
            return cls(planes.reshape(-1, 1), axes)
        return cls(np.moveaxis(planes, depth, -1).reshape(-1, sizes[depth]), axes)

    @property
    def is_volume(self) -> bool:
        return self.volumes.shape[1] > 1

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each plane's frame, and its index along z."""
        return np.divmod(np.argsort(self.volumes, axis=None), self.volumes.shape[1])


def middle_plane(info: ImageInfo) -> int:
    """Of the first volume along z, whose ends are often empty or out of focus. 0 for any other image."""
    volume = Layout.of(info).volumes[0]
    return int(volume[len(volume) // 2]) if "z" in dict(info.plane_axes) else 0


class Voxel(NamedTuple):
    depth: float  # 1 where objects lie in one plane
    height: float
    width: float
    unit: str  # of length

    @classmethod
    def of(cls, result: SegmentedPlane) -> "Voxel":
        """A volume whose planes' spacing is unknown is measured in pixels, as if its voxels were cubes."""
        depth = plane_spacing(result) if Layout.of(result.image.info).is_volume else 1
        return cls(depth, *result.pixel_size) if depth and result.pixel_size else cls(1, 1, 1, "px")

    @property
    def spacing(self) -> tuple[float, float, float]:
        return self.depth, self.height, self.width

    @property
    def size(self) -> float:
        return self.depth * self.height * self.width


def plane_spacing(result: SegmentedPlane) -> float | None:
    """The distance between planes in the result's unit; unknown if the user found the file's unit wrong."""
    stated, used, spacing = result.image.pixel_size, result.pixel_size, result.image.info.plane_spacing
    if given := result.image.info.given_spacing:
        factor = conversion(given[1], used.unit) if used else None
        return factor and given[0] * factor
    if not (stated and used and spacing and (factor := conversion(stated.unit, used.unit))):
        return None
    is_restated = 1 / _MOST_CORRECTION < stated.width * factor / used.width < _MOST_CORRECTION
    return spacing * factor if factor == 1 or is_restated else None
