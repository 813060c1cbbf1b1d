"""Scale, channel names and georeference, as ImageJ and GeoTIFF write them in a TIFF."""

from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fcm_seg.files.reading.microscopes import microscope_facts, tag_bytes
from fcm_seg.files.reading.scale import (
    RESOLUTION_UNITS,
    Length,
    interval,
    length,
    readable,
    resolution,
    scale_facts,
)

# Pixel scale, tie points, transformation, keys with their numbers and texts, and polynomial camera model.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_PROJECTED, _GEOGRAPHIC = 1, 2
_METRE = 9001
_GDAL_METADATA = 42112
_CENTIMETRE = 3
_SCREEN_RESOLUTIONS = (72, 96)


def is_georeferenced(page: Any) -> bool:
    return any(code in page.tags for code in GEO_TAGS)


def tiff_facts(tiff: Any, main: Any) -> dict[str, Any]:
    """Fields of `ImageInfo`. Garbled metadata gives none, and never keeps the pixels from opening."""
    page = tiff.pages.first
    facts = microscope_facts(tiff, main)
    for read in (
        _resolution,
        _imagej,
        _imagej_time_and_origin,
        _geo_tags,
        _geo_scale,
        _band_names,
    ):
        with suppress(ArithmeticError, LookupError, TypeError, ValueError, ElementTree.ParseError):
            facts.update(read(tiff, page))
    return facts


def unknown_map_unit(page: Any, facts: dict[str, Any]) -> tuple[str, ...]:
    """The notice for a projected map that has no pixel size."""
    with suppress(LookupError, TypeError, ValueError):
        if page.geotiff_tags["GTModelTypeGeoKey"] == _PROJECTED and not facts.get("pixel_size"):
            return (
                "The unit of the map's projection is unknown, so sizes are in pixels until you give one.",
            )
    return ()


def _resolution(tiff: Any, page: Any) -> dict[str, Any]:
    if "XResolution" not in page.tags:
        return {}
    across, down = page.resolution
    return {"resolution": resolution(down, across, RESOLUTION_UNITS.get(page.resolutionunit))}


def _imagej_time_and_origin(tiff: Any, page: Any) -> dict[str, Any]:
    metadata = tiff.imagej_metadata or {}
    unit = str(metadata.get("tunit", "sec")).replace("\\u00B5", "µ")
    return {
        "frame_interval": interval(metadata.get("finterval"), unit),
        "origin": tuple((axis, float(at)) for axis in "xyz" if (at := metadata.get(f"{axis}origin"))),
    }


def _imagej(tiff: Any, page: Any) -> dict[str, Any]:
    metadata = tiff.imagej_metadata
    if not metadata:
        return {}
    labels = metadata.get("Labels")
    names = tuple(label.partition("\n")[0] for label in labels) if isinstance(labels, list) else ()
    facts: dict[str, Any] = {"channel_names": names} if len(names) == metadata.get("channels") else {}
    # Every signed 16-bit image gets a calibration in "Gray Value".
    facts["is_calibrated"] = str(metadata.get("vunit", "gray value")).lower() != "gray value"
    across, down = page.resolution
    unit = metadata.get("unit", "cm" if page.resolutionunit == _CENTIMETRE else None)
    # Micro-Manager counts pixels to the centimetre under this unit, and ImageJ knows it.
    counted_in = "cm" if unit == "um" and page.resolutionunit == _CENTIMETRE else unit
    width = length(1 / across, counted_in) if across else None
    if width is None or (width.unit == "in" and round(across) in _SCREEN_RESOLUTIONS):
        return facts
    if counted_in == "cm":
        width = None if across == 1 and "unit" not in metadata else readable(width)
    height = length(1 / (down or across), metadata.get("yunit", counted_in))
    # ImageJ leaves out a spacing of 1, but also gives 1 to stacks whose spacing nobody has set.
    return facts | scale_facts(height, width, length(metadata.get("spacing"), metadata.get("zunit", unit)))


def _geo_tags(tiff: Any, page: Any) -> dict[str, Any]:
    tags = []
    for tag in filter(None, map(page.tags.get, GEO_TAGS)):
        if isinstance(tag.value, str | bytes):  # byte for byte, since the keys point into it
            value: Any = tag_bytes(tiff, tag)
        else:
            value = tuple(np.ravel(tag.value).tolist())
        tags.append((tag.code, int(tag.dtype), len(value), value, True))
    return {"geo_tags": tuple(tags)}


def _geo_scale(tiff: Any, page: Any) -> dict[str, Any]:
    """Only maps in a unit of length have one: a degree's length changes across the image."""
    keys = page.geotiff_tags
    if not keys or keys["GTModelTypeGeoKey"] == _GEOGRAPHIC:
        return {}
    factor, unit = _map_unit(keys)
    if "ModelPixelScale" in keys:
        width, height = keys["ModelPixelScale"][:2]
    else:
        width, height = np.linalg.norm(np.array(keys["ModelTransformation"])[:2, :2], axis=0)
    return scale_facts(length(height * factor, unit), length(width * factor, unit))


def _map_unit(keys: dict[str, Any]) -> Length:
    """From PROJ's copy of the EPSG tables. GeoTIFF 1.1 may leave the unit to the projection's code."""
    stated = keys.get("ProjLinearUnitsGeoKey")
    if stated == _METRE:  # as most do, which spares the import
        return Length(1, "m")
    import pyproj

    if stated:
        units = pyproj.get_units_map("EPSG", "linear").values()
        metres = {int(unit.code): unit.conv_factor for unit in units}[stated]
    else:
        code = int(keys["ProjectedCSTypeGeoKey"])
        if str(code) not in pyproj.get_codes("EPSG", "PROJECTED_CRS", allow_deprecated=True):
            raise LookupError(code)
        metres = pyproj.CRS.from_epsg(code).axis_info[0].unit_conversion_factor
    # Surveyors' feet differ a little from country to country.
    named = (Length(metres, "m").to(unit) for unit in ("ft", "km"))
    return next((each for each in named if round(each.value, 3) == 1), Length(metres, "m"))


def _band_names(tiff: Any, page: Any) -> dict[str, Any]:
    if _GDAL_METADATA not in page.tags:
        return {}
    items = ElementTree.fromstring(page.tags[_GDAL_METADATA].value).iterfind("Item[@role='description']")
    names = {int(item.attrib["sample"]): item.text or "" for item in items}
    return {"channel_names": tuple(names[band] for band in sorted(names))}
