"""Scale, channel names and georeference, as ImageJ, GeoTIFF and some microscopes write them in a TIFF."""

from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fcm_seg.files.reading.scale import length, readable, scale_facts

# Pixel scale, tie points, transformation, keys with their numbers and texts, and polynomial camera model.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_GEOGRAPHIC = 2
_METRE, _US_FOOT = 9001, 9003
_GEO_UNITS: dict[int | None, tuple[float, str]] = {
    _METRE: (1, "m"),
    9002: (1, "ft"),
    _US_FOOT: (1.000002000004, "ft"),
    9036: (1, "km"),
}
# The runs of EPSG projection codes that hold all those not in metres, which are mostly US state planes.
_CODES_WITH_FEET = """
    2066 2136 2155-2160 2194-2289 2314 2867-2930 2964-2968 2992-2994 3080-3102 3139-3140 3167 3359-3365 3404
    3407 3417-3459 3479-3700 3728-3760 3991-3992 4217 4399-4457 5472 5588-5589 5623-5625 5646-5655 6128-6141
    6200-6202 6391 6405-6633 6785-6887 6923-6925 6966 6997 7057-7132 7258-7370 7587-7645 8035-8036 8065-8226
    8312-8348 8380-8387 8518-8540 9748-9749 20050 22300 24100 24370-24382 24571 26729-26870 27291-27292
    29371-29385 29871-29872 30200 32001-32099 32164-32167 32664-32667
"""
_GDAL_METADATA = 42112
_CENTIMETRE = 3
_SCREEN_RESOLUTIONS = (72, 96)


def is_georeferenced(page: Any) -> bool:
    return any(code in page.tags for code in GEO_TAGS)


def tiff_facts(tiff: Any) -> dict[str, Any]:
    """Fields of `ImageInfo`. Garbled metadata gives none, and never keeps the pixels from opening."""
    page = tiff.pages.first
    facts: dict[str, Any] = {}
    for read in (_microscope_scale, _imagej, _geo_tags, _geo_scale, _band_names):
        with suppress(ArithmeticError, LookupError, TypeError, ValueError, ElementTree.ParseError):
            facts.update(read(tiff, page))
    return facts


def _imagej(tiff: Any, page: Any) -> dict[str, Any]:
    metadata = tiff.imagej_metadata
    if not metadata:
        return {}
    labels = metadata.get("Labels")
    names = tuple(label.partition("\n")[0] for label in labels) if isinstance(labels, list) else ()
    facts = {"channel_names": names} if len(names) == metadata.get("channels") else {}
    across, down = page.resolution
    unit = metadata.get("unit", "cm" if page.resolutionunit == _CENTIMETRE else None)
    width = length(1 / across, unit) if across else None
    if width is None or (width.unit == "in" and round(across) in _SCREEN_RESOLUTIONS):
        return facts
    if "unit" not in metadata:
        width = None if across == 1 else readable(width)
    height = length(1 / (down or across), metadata.get("yunit", unit))
    # ImageJ leaves out a spacing of 1, but also gives 1 to stacks whose spacing nobody has set.
    return facts | scale_facts(height, width, length(metadata.get("spacing"), metadata.get("zunit", unit)))


def _microscope_scale(tiff: Any, page: Any) -> dict[str, Any]:
    if tiff.is_fei:
        scan = tiff.fei_metadata["Scan"]
        return scale_facts(length(scan["PixelHeight"], "m"), readable(length(scan["PixelWidth"], "m")))
    if tiff.is_sem:  # Zeiss
        _, size, unit = tiff.sem_metadata["ap_image_pixel_size"]
        return scale_facts(None, length(size, unit))
    if tiff.is_lsm:
        height, width, spacing = (length(tiff.lsm_metadata[f"VoxelSize{axis}"], "m") for axis in "YXZ")
        return scale_facts(height, width and width.to("µm"), spacing)
    if tiff.is_stk and (stated := tiff.stk_metadata)["SpatialCalibration"]:
        sizes = stated["YCalibration"], stated["XCalibration"], stated["ZDistance"][0]
        return scale_facts(*(length(size, stated["CalibrationUnits"]) for size in sizes))
    if tiff.is_svs:
        return scale_facts(None, length(page.description.partition("|MPP = ")[2].partition("|")[0], "µm"))
    return {}


def _geo_tags(tiff: Any, page: Any) -> dict[str, Any]:
    tags = []
    for tag in filter(None, map(page.tags.get, GEO_TAGS)):
        if isinstance(tag.value, str | bytes):  # byte for byte, since the keys point into it
            tiff.filehandle.seek(tag.valueoffset)
            value = tiff.filehandle.read(tag.count)
        else:
            value = tuple(np.ravel(tag.value).tolist())
        tags.append((tag.code, int(tag.dtype), len(value), value, True))
    return {"geo_tags": tuple(tags)}


def _geo_scale(tiff: Any, page: Any) -> dict[str, Any]:
    """Only maps in a unit of length have one: a degree's length changes across the image."""
    keys = page.geotiff_tags
    if not keys or keys["GTModelTypeGeoKey"] == _GEOGRAPHIC:
        return {}
    factor, unit = _GEO_UNITS[keys.get("ProjLinearUnitsGeoKey") or _implied_unit(keys)]
    if "ModelPixelScale" in keys:
        width, height = keys["ModelPixelScale"][:2]
    else:
        width, height = np.linalg.norm(np.array(keys["ModelTransformation"])[:2, :2], axis=0)
    return scale_facts(length(height * factor, unit), length(width * factor, unit))


def _implied_unit(keys: dict[str, Any]) -> int | None:
    """GeoTIFF 1.1 leaves the unit to the projection's EPSG code. None where that may mean feet."""
    if "(ftUS)" in keys.get("PCSCitationGeoKey", keys.get("GTCitationGeoKey", "")).partition("+")[0]:
        return _US_FOOT
    code = keys.get("ProjectedCSTypeGeoKey", 0)
    spans = (span.split("-") for span in _CODES_WITH_FEET.split())
    return None if any(int(span[0]) <= code <= int(span[-1]) for span in spans) else _METRE


def _band_names(tiff: Any, page: Any) -> dict[str, Any]:
    if _GDAL_METADATA not in page.tags:
        return {}
    items = ElementTree.fromstring(page.tags[_GDAL_METADATA].value).iterfind("Item[@role='description']")
    names = {int(item.attrib["sample"]): item.text or "" for item in items}
    return {"channel_names": tuple(names[band] for band in sorted(names))}
