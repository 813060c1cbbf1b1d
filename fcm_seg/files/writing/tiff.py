"""TIFF files from strips or tiles that were deflated apart, with the image's scale and georeference."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from fcm_seg.files.kinds import Raster
from fcm_seg.files.reading.scale import length, readable, scale_facts
from fcm_seg.files.writing.rasters import palette
from fcm_seg.imaging.source import PixelSize
from fcm_seg.segmentation.segmented import SegmentedPlane

_CLASSIC_LIMIT = 2**32 - 2**26  # bytes of pixels that leave room for the tags


def encode(block: np.ndarray, tile: tuple[int, int] | None = None) -> bytes:
    """A strip, or a tile, which is padded to its full size."""
    if tile and block.shape[:2] != tile:
        padded = np.zeros((*tile, *block.shape[2:]), block.dtype)
        padded[: block.shape[0], : block.shape[1]] = block
        block = padded
    return isal_zlib.compress(np.ascontiguousarray(block).data, 1)


def write(
    path: Path,
    raster: Raster,
    result: SegmentedPlane,
    pieces: Iterable[bytes],
    planes: int,
    block_shape: tuple[int, int],
    tiled: bool,
    size: int,
) -> None:
    """`pieces` come by plane, then layer, then block, and hold `size` bytes in all."""
    import tifffile

    info, layers = result.image.info, raster.layers(result)
    shape = [planes, layers, info.height, info.width]
    options: dict[str, Any] = {"photometric": "minisblack"}
    if raster.shows == "palette":
        colours = np.zeros((3, 256), np.uint16)
        colours[:, : len(result.numbers) + 1] = palette(result).T * np.uint16(257)
        options = {"photometric": "palette", "colormap": colours}
    elif raster.shows == "cutout":
        shape.append(4)
        options = {"photometric": "rgb", "extrasamples": ["unassalpha"]}
    if info.geo_tags:
        options["extratags"] = info.geo_tags
        if layers > 1:  # map software wants bands in one page
            options["planarconfig"] = "separate"
    else:
        options["description"] = _imagej_description(result, planes, layers)
    if pixel := _storable(result.pixel_size):
        options["resolution"] = (1 / pixel.width, 1 / pixel.height)
    options |= {"tile": block_shape} if tiled else {"rowsperstrip": block_shape[0]}
    tifffile.imwrite(
        path,
        iter(pieces),
        shape=[side for side in shape[:2] if side > 1] + shape[2:],
        dtype=raster.dtype,
        compression="zlib",
        bigtiff=size > _CLASSIC_LIMIT,
        resolutionunit="none",
        metadata=None,
        software="fcm-seg",
        **options,
    )


def _imagej_description(result: SegmentedPlane, planes: int, layers: int) -> str:
    """Tells Fiji, napari and tifffile the axes, the unit and the spacing of planes."""
    import tifffile

    info = result.image.info
    axes = info.plane_axes if planes > 1 else ()
    names = [name for name, _ in axes]
    # ImageJ has only frames of slices. Planes in any other order are a plain run, with no spacing.
    is_volume = names[-1:] == ["z"]
    frames = planes // axes[-1][1] if is_volume else axes[0][1] if names[:1] == ["time"] else 1
    scale: dict[str, Any] = {}
    if pixel := _storable(result.pixel_size):
        escaped = "".join(each if " " <= each <= "~" else f"\\u{ord(each):04X}" for each in pixel.unit)
        scale["unit"] = "micron" if pixel.unit == "µm" else escaped
        if is_volume and pixel == result.pixel_size and (spacing := plane_spacing(result)):
            scale["spacing"] = spacing
    shape = (frames, planes // frames, layers, info.height, info.width)
    return tifffile.imagej_description(shape, "TZCYX", **scale)


def _storable(pixel: PixelSize | None) -> PixelSize | None:
    """A resolution is a ratio of 32-bit numbers, so an atomic size in metres needs a smaller unit."""
    if pixel is None or min(pixel.height, pixel.width) * 2**32 > 1:
        return pixel
    facts = scale_facts(length(pixel.height, pixel.unit), readable(length(pixel.width, pixel.unit)))
    return facts.get("pixel_size")


def plane_spacing(result: SegmentedPlane) -> float | None:
    """The distance between planes in the result's unit; unknown once the user has changed the unit."""
    stated, used = result.image.pixel_size, result.pixel_size
    return result.image.info.plane_spacing if stated and used and stated.unit == used.unit else None
