"""Position as a feature."""

import numpy as np

from fcm_seg.imaging.source import ImageInfo

POSITION_NAMES = ("y", "x")
Extent = tuple[float, float]


def position_spread(info: ImageInfo) -> float:
    """The RMS distance of an image's pixels from its middle."""
    return float(np.sqrt((info.height**2 + info.width**2 - 2) / 12))


def position_extent(info: ImageInfo, colours: np.ndarray, weight: float) -> Extent | None:
    """The image's height and width in feature units, or None where position plays no part.

    They make the RMS spread of (y, x) `weight` times that of the (features, n) `colours`.
    """
    if not weight:
        return None
    few = colours[:, :: max(1, colours.shape[1] // 16381)]
    colour_spread = np.sqrt((few - few[:, :1]).var(axis=1).sum())
    pixel_spread = position_spread(info)
    if not (colour_spread and pixel_spread):
        return None
    per_pixel = float(weight * colour_spread / pixel_spread)
    return info.height * per_pixel, info.width * per_pixel


def coordinate(indices: np.ndarray, length: int, extent: float) -> np.ndarray:
    """Rows or columns as a float32 feature: relative to the image's size, and 0 at its middle."""
    return (indices.astype(np.float32) + np.float32(0.5 - length / 2)) * np.float32(extent / length)
