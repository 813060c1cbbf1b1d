"""TIFF files from strips or tiles that were deflated apart, with the image's scale and georeference."""

from collections.abc import Iterable
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from fcm_seg.files.kinds import Raster
from fcm_seg.files.reading.scale import RESOLUTION_UNITS, length, readable, scale_facts
from fcm_seg.files.writing.rasters import palette
from fcm_seg.imaging.source import PixelSize, Resolution
from fcm_seg.measuring.stacks import plane_spacing
from fcm_seg.segmentation.segmented import SegmentedPlane

_CLASSIC_LIMIT = 2**32 - 2**26  # bytes of pixels that leave room for the tags
_ZERO_IS_NO_DATA = (42113, "s", 0, "0", True)  # GDAL's tag
_UNIT_CODES = {unit: code for code, unit in RESOLUTION_UNITS.items()}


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
    elif raster.samples > 1:
        shape.append(raster.samples)
        options = {"photometric": "rgb", "extrasamples": ["unassalpha"] * (raster.samples - 3)}
    tags, scale = _calibration(result)
    options |= tags
    if info.geo_tags:
        options["extratags"] = [
            *info.geo_tags,
            *[_ZERO_IS_NO_DATA] * (raster.shows in ("labels", "palette", "ids")),
        ]
        if layers > 1:  # map software wants bands in one page
            options["planarconfig"] = "separate"
    elif planes * layers > 1 or result.pixel_size or info.origin:  # else ImageJ goes by the tags
        options["description"] = _imagej_description(result, planes, layers, scale)
    options |= {"tile": block_shape} if tiled else {"rowsperstrip": block_shape[0]}
    tifffile.imwrite(
        path,
        iter(pieces),
        shape=[side for side in shape[:2] if side > 1] + shape[2:],
        dtype=raster.dtype,
        compression="zlib",
        bigtiff=size > _CLASSIC_LIMIT,
        metadata=None,
        software="fcm-seg",
        **options,
    )


def _imagej_description(result: SegmentedPlane, planes: int, layers: int, scale: dict[str, Any]) -> str:
    """Tells Fiji, napari and tifffile the axes, the scale, the origin and the time between frames."""
    import tifffile

    info = result.image.info
    axes = info.plane_axes if planes > 1 else ()
    names = [name for name, _ in axes]
    # ImageJ has only frames of slices. Planes in any other order are a plain run, with no spacing.
    is_volume = names[-1:] == ["z"]
    frames = planes // axes[-1][1] if is_volume else axes[0][1] if names[:1] == ["time"] else 1
    stated = {name: value for name, value in scale.items() if is_volume or name != "spacing"}
    stated |= {f"{axis}origin": at for axis, at in info.origin}
    if info.frame_interval and planes > 1:
        stated |= {"finterval": info.frame_interval[0], "tunit": _escaped(info.frame_interval[1])}
    shape = (frames, planes // frames, layers, info.height, info.width)
    return tifffile.imagej_description(shape, "TZCYX", **stated)


def _calibration(result: SegmentedPlane) -> tuple[dict[str, Any], dict[str, Any]]:
    """The resolution tags, and the unit and spacing that go with them in ImageJ's description.

    ITK reads the tags alone, so the source's are kept unless they contradict the pixel size.
    """
    info, pixel, spacing = result.image.info, _storable(result.pixel_size), plane_spacing(result)
    tags: dict[str, Any] = {"resolutionunit": "none"}
    if stated := info.resolution:
        tags = {"resolution": (stated.across, stated.down), "resolutionunit": _UNIT_CODES[stated.unit]}
    if pixel is None or info.geo_tags:
        # With no word on it, a printing resolution in centimetres would be read back as a scale.
        return tags, {"unit": "pixel"} if stated and stated.unit == "cm" else {}
    unit = length(1, pixel.unit)
    factor = unit.to("cm").value if unit else 0
    scale: dict[str, Any] = {"unit": "micron" if pixel.unit == "µm" else _escaped(pixel.unit)}
    if spacing and pixel == result.pixel_size:
        scale["spacing"] = spacing
    if stated and _agree(stated, pixel, 1):
        return tags, scale
    if stated and stated.unit == "cm" and _agree(stated, pixel, factor):  # as Bio-Formats writes it
        return tags, {"unit": "cm"} | ({"spacing": scale["spacing"] * factor} if "spacing" in scale else {})
    return {"resolution": (1 / pixel.width, 1 / pixel.height), "resolutionunit": "none"}, scale


def _agree(stated: Resolution, pixel: PixelSize, factor: float) -> bool:
    products = stated.down * pixel.height, stated.across * pixel.width
    return all(isclose(product * factor, 1, rel_tol=1e-4) for product in products)


def _escaped(unit: str) -> str:
    return "".join(each if " " <= each <= "~" else f"\\u{ord(each):04X}" for each in unit)


def _storable(pixel: PixelSize | None) -> PixelSize | None:
    """A resolution is a ratio of 32-bit numbers, so an atomic size in metres needs a smaller unit."""
    if pixel is None or min(pixel.height, pixel.width) * 2**32 > 1:
        return pixel
    facts = scale_facts(length(pixel.height, pixel.unit), readable(length(pixel.width, pixel.unit)))
    return facts.get("pixel_size")
