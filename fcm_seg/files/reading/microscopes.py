"""The scale and the data bar, as microscope makers state them in a TIFF's tags."""

import re
from contextlib import suppress
from typing import Any

from tifffile import RESUNIT

from fcm_seg.files.reading.scale import Length, length, readable, scale_facts
from fcm_seg.files.reading.sidecars import bar_below, hitachi_facts, tescan_facts

_ZEISS, _PHENOM, _HITACHI, _TESCAN = 34118, 34683, 40092, 50431
_OLYMPUS = (33560, 33471)
_GATAN_UNITS, _GATAN_SCALES = (65003, 65004, 65005), (65009, 65010, 65011)  # across, down, deep
_ZEISS_WIDTH = 1024  # pixels, for which its header states their size


def is_olympus_data(page: Any) -> bool:
    return any(code in page.tags for code in _OLYMPUS)


def microscope_facts(tiff: Any, page: Any) -> dict[str, Any]:
    """Fields of `ImageInfo`, from the first maker whose tags give any. `page` is that of the main image."""
    for read in _MAKERS:
        with suppress(ArithmeticError, LookupError, TypeError, ValueError):
            if facts := read(tiff, page):
                return facts
    return {}


def tag_bytes(tiff: Any, tag: Any) -> bytes:
    """A tag's value as it is in the file, before tifffile has made text of it."""
    tiff.filehandle.seek(tag.valueoffset)
    return bytes(tiff.filehandle.read(tag.valuebytecount))


def _text(tiff: Any, page: Any, code: int) -> str:
    return tag_bytes(tiff, page.tags[code]).replace(b"\0", b"").decode("latin-1")


def _in_metres(height: Any, width: Any) -> dict[str, Any]:
    return scale_facts(length(height, "m"), readable(length(width, "m")))


def _fei(tiff: Any, page: Any) -> dict[str, Any]:
    stated = tiff.fei_metadata
    scan: dict[str, Any] = next((stated[name] for name in ("Scan", "EScan", "IScan") if name in stated), {})
    facts = _in_metres(scan.get("PixelHeight"), scan.get("PixelWidth"))
    size, bar = stated.get("Image", {}), stated.get("PrivateFei", {}).get("DatabarHeight")
    scanned = size.get("ResolutionY") or page.imagelength - (bar or 0)
    # A picture that was cropped or resized can still have its tags.
    if size.get("ResolutionX") in (None, page.imagewidth) and (not bar or scanned + bar == page.imagelength):
        facts |= bar_below(scanned, page.imagelength, page.imagewidth)
    return facts


def _philips_xl(tiff: Any, page: Any) -> dict[str, Any]:
    """The magnification is that on a screen of a stated height. Its pixels need not be square."""
    screen = tiff.fei_metadata["ImageDevice"]
    field = screen["SizeY"] / 1000 / tiff.fei_metadata["Vector"]["Magnification"]
    return _in_metres(field / page.imagelength, field * screen["RatioXY"] / page.imagewidth)


def _phenom(tiff: Any, page: Any) -> dict[str, Any]:
    text = _text(tiff, page, _PHENOM)
    unit, size = re.findall(r'<pixelWidth unit="(\w+)">([^<]+)', text)[0]
    bar = sum(map(int, re.findall(r"<databarHeight>(\d+)", text)))
    return scale_facts(None, readable(length(size, unit))) | bar_below(
        page.imagelength - bar, page.imagelength, page.imagewidth
    )


def _zeiss(tiff: Any, page: Any) -> dict[str, Any]:
    """Older files lack the image's own pixel size, and their "Pixel Size" is that of the screen."""
    text = _text(tiff, page, _ZEISS)  # tifffile takes longer over its 700 entries than over the pixels

    def entry(name: str) -> Length | None:
        found = re.search(rf"\n{name}\s[^=]*= *(\S+) *(\S+)", text)
        return length(*found.groups()) if found else None

    if size := entry("AP_IMAGE_PIXEL_SIZE"):
        return scale_facts(None, size)
    header = re.match(r"(?:[-+.\deE]+\s+){3}([-+.\deE]+)\s", text)
    on_screen = length(header[1], "m") if header else None
    field = Length(on_screen.value * _ZEISS_WIDTH, "m") if on_screen else entry("AP_WIDTH")
    return scale_facts(None, field and readable(Length(field.value / page.imagewidth, field.unit)))


def _tescan(tiff: Any, page: Any) -> dict[str, Any]:
    return tescan_facts(_text(tiff, page, _TESCAN), page.imagelength, page.imagewidth)


def _hitachi(tiff: Any, page: Any) -> dict[str, Any]:
    return hitachi_facts(_text(tiff, page, _HITACHI), page.imagelength, page.imagewidth)


def _olympus(tiff: Any, page: Any) -> dict[str, Any]:
    stated = page.tags[_OLYMPUS[0]].value
    return _in_metres(stated["pixelsizey"], stated["pixelsizex"])


def _tvips(tiff: Any, page: Any) -> dict[str, Any]:
    stated = tiff.tvips_metadata
    if "PixelSizeX" not in stated:  # the first version of its header
        return _in_metres(0.01 / page.resolution[1], 0.01 / page.resolution[0])
    return scale_facts(length(stated["PixelSizeY"], "nm"), readable(length(stated["PixelSizeX"], "nm")))


def _jeol(tiff: Any, page: Any) -> dict[str, Any]:
    """SightX states the resolution at which its magnification holds. Diffraction patterns have no scale."""
    text = page.description
    if "<ModeString>MAG<" not in text or "<TemReporter" not in text:
        return {}
    magnification = float(re.findall(r"<ImageFormingSystem>.*?<SelectorValue>([^<]+)", text, re.DOTALL)[0])
    per_metre = page.get_resolution(unit=RESUNIT.CENTIMETER)[0] * 100
    exact = map(float, re.findall(r"<PixelsPerMeter>\s*<Horizontal>([^<]+)", text))
    per_metre = next((each for each in exact if abs(each - per_metre) * 0.0254 < 1), per_metre)
    return _in_metres(None, 1 / per_metre / magnification)


def _gatan(tiff: Any, page: Any) -> dict[str, Any]:
    width, height, spacing = (
        length(page.tags.valueof(scale), page.tags.valueof(unit))
        for scale, unit in zip(_GATAN_SCALES, _GATAN_UNITS, strict=True)
    )
    return scale_facts(height, width, spacing) if height else {}  # one axis of a spectrum is energy


def _zeiss_lsm(tiff: Any, page: Any) -> dict[str, Any]:
    height, width, spacing = (length(tiff.lsm_metadata[f"VoxelSize{axis}"], "m") for axis in "YXZ")
    return scale_facts(height, width and width.to("µm"), spacing)


def _metamorph(tiff: Any, page: Any) -> dict[str, Any]:
    if not (stated := tiff.stk_metadata)["SpatialCalibration"]:
        return {}
    sizes = stated["YCalibration"], stated["XCalibration"], stated["ZDistance"][0]
    return scale_facts(*(length(size, stated["CalibrationUnits"]) for size in sizes))


def _aperio(tiff: Any, page: Any) -> dict[str, Any]:
    size = page.description.partition("|MPP = ")[2].partition("|")[0]
    return scale_facts(None, length(size, "µm")) if tiff.is_svs else {}


_MAKERS = (
    *(_fei, _philips_xl, _phenom, _zeiss, _tescan, _hitachi, _olympus, _tvips, _jeol, _gatan),
    *(_zeiss_lsm, _metamorph, _aperio),
)
