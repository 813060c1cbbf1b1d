"""The XML description in an OME-TIFF."""

import re
from math import prod
from typing import Any
from xml.etree import ElementTree

from fcm_seg.files.reading.faults import MAX_PLANES, Refusal
from fcm_seg.files.reading.scale import interval, length, scale_facts


class Description:
    """The description, cut down to the planes that this file holds.

    Each file of a set describes the whole set. Opening the others would count every plane many times over
    in a folder, and would fail for a file that was copied or renamed.
    """

    def __init__(self, xml: str, file_name: str) -> None:
        self._root = ElementTree.fromstring(xml)
        files = {each.text: each.get("FileName") for each in self._root.iterfind(".//{*}TiffData/{*}UUID")}
        own = self._root.get("UUID")
        if own not in files:
            own = next((key for key, name in files.items() if name == file_name or len(files) == 1), None)
        self._images = []
        for pixels in self._root.iterfind("{*}Image/{*}Pixels"):
            if (count := prod(int(pixels.get(f"Size{axis}", 1)) for axis in "CZT")) > 8 * MAX_PLANES:
                raise Refusal(f"is too large: it declares {count:,} images, and the limit is {MAX_PLANES:,}")
            pixels[:] = [child for child in pixels if child.findtext("{*}UUID") in (None, own)]
            for planes in pixels.findall("{*}TiffData"):
                planes[:] = []
            if pixels.find("{*}TiffData") is not None:
                self._images.append(pixels)

    @property
    def xml(self) -> str:
        return ElementTree.tostring(self._root, encoding="unicode")

    def facts(self, series: int) -> dict[str, Any]:
        """Fields of `ImageInfo` for one of tifffile's series."""
        pixels = self._images[series]
        sizes = (
            length(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
            for axis in "YXZ"
        )
        names = tuple(each.get("Name") or each.get("Fluor", "") for each in pixels.iterfind("{*}Channel"))
        step = interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
        colours = tuple(_colour(each.get("Color", "")) for each in pixels.iterfind("{*}Channel"))
        channels = {"channel_names": names, "channel_colours": colours}
        return scale_facts(*sizes) | channels | ({"frame_interval": step} if step else {})

    def bits(self, series: int) -> int:
        """How many bits of each sample the camera filled; 0 if that is not stated."""
        return int(self._images[series].get("SignificantBits", 0))


def _colour(text: str) -> tuple[int, ...] | None:
    """From RGBA packed into a signed 32-bit number."""
    return tuple((int(text) % 2**32).to_bytes(4)[:3]) if re.fullmatch("-?[0-9]{1,10}", text) else None
