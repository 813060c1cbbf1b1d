"""The scale and the data bar from the text that JEOL, Hitachi and Tescan write beside an image."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fcm_seg.errors import InputError
from fcm_seg.files.reading.addresses import Address
from fcm_seg.files.reading.scale import Length, length, readable, scale_facts
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import NotSample
from fcm_seg.imaging.units import split_unit
from fcm_seg.imaging.window import Window
from fcm_seg.typed_numbers import parse_length

_MOST_BYTES = 2**18


class Sidecar(NamedTuple):
    name: str
    text: str
    read: Callable[[str, int, int], dict[str, Any]]  # fields of `ImageInfo`, for a height and a width


def sidecar_of(image: Path) -> Sidecar | None:
    """None if no maker's text lies beside it; a user's own notes may have the same name."""
    image = Address.of(image).place
    for name in (f"{image.stem}.txt", f"{image.stem}.TXT", f"{image.stem}-{image.suffix[1:].lower()}.hdr"):
        with suppress(OSError):
            if not (path := image.with_name(name)).is_file():
                continue
            with path.open("rb") as file:
                text = file.read(_MOST_BYTES).replace(b"\0", b"").decode("latin-1")  # UTF-16 too
            if re.search(r"\$(CM_FORMAT|SM_MICRON_BAR)", text, re.IGNORECASE):
                return Sidecar(name, text, _jeol_facts)
            if "[semimagefile]" in text.lower():
                return Sidecar(name, text, hitachi_facts)
            if _value(text, "PixelSizeX"):
                return Sidecar(name, text, tescan_facts)
    return None


def with_sidecar(stored: Stored, image: Path) -> Stored:
    """What the image's own file states comes first. A sidecar that cannot be used gets a notice."""
    if stored.facts.get("pixel_size") or not (sidecar := sidecar_of(image)):
        return stored
    try:
        return replace(stored, facts=stored.facts | sidecar.read(sidecar.text, stored.height, stored.width))
    except InputError as error:
        return replace(stored, notices=(*stored.notices, f"{sidecar.name} gives no pixel size: {error}"))


def hitachi_facts(text: str, height: int, width: int) -> dict[str, Any]:
    """Most models draw their bar over the scan, where it has to be found."""
    scanned = _scanned_rows(_value(text, "DataSize"), height, width)
    size = _length(text, "PixelSize", "nm")
    return scale_facts(None, readable(size)) | bar_below(scanned, height, width)


def tescan_facts(text: str, height: int, width: int) -> dict[str, Any]:
    across = _length(text, "PixelSizeX", "m") if _value(text, "PixelSizeX") else None
    down = _length(text, "PixelSizeY", "m") if _value(text, "PixelSizeY") else None
    bar = _value(text, "ImageStripSize")
    return scale_facts(down, readable(across)) | bar_below(
        height - int(bar) if bar.isdecimal() else height, height, width
    )


def _jeol_facts(text: str, height: int, width: int) -> dict[str, Any]:
    scanned = _scanned_rows(_value(text, "CM_FULL_SIZE") or _value(text, "CM_IMAGE_RES"), height, width)
    marker, pixels = _length(text, "SM_MICRON_MARKER", ""), _length(text, "SM_MICRON_BAR", "m").value
    size = Length(float(f"{marker.value / pixels:.6g}"), marker.unit)
    return scale_facts(None, readable(size)) | bar_below(scanned, height, width)


def bar_below(scanned: int, height: int, width: int) -> dict[str, Any]:
    """The data bar that follows so many rows of the scan."""
    if not height / 2 <= scanned < height:
        return {}
    return {"not_sample": (NotSample("data bar", Window(int(scanned), 0, height, width)),)}


def _value(text: str, key: str) -> str:
    """Of the line `key=value` or `$key value`; empty if there is none."""
    found = re.search(rf"(?<![A-Za-z_]){key}(?:[ \t]*=|[ \t])([^\r\n]*)", text, re.IGNORECASE)
    return found[1].strip(' \t"') if found else ""


def _length(text: str, key: str, usual_unit: str) -> Length:
    if not (stated := _value(text, key)):
        raise InputError(f"it states no {key}.")
    number, unit = split_unit(stated)
    size = length(parse_length(number), unit or usual_unit)
    if size is None:
        raise InputError(f"its {key}, “{stated}”, has no known unit of length.")
    return size


def _scanned_rows(stated: str, height: int, width: int) -> int:
    """From a width and a height. Another width could be that of a crop or of a resized copy."""
    size = [int(each) for each in re.findall(r"\d{1,9}", stated)]
    if len(size) != 2:
        return height
    if size[0] != width:
        raise InputError(f"it describes an image {size[0]:,} pixels wide, and this one is {width:,}.")
    return size[1]
