"""AVIF. Pillow tells the orientation, the container the depth and colour, and imagecodecs decodes."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from fcm_seg.files.reading.boxes import boxes
from fcm_seg.files.reading.exif import exif_orientation
from fcm_seg.files.reading.heif import container_photometric
from fcm_seg.files.reading.pictures import animation, still
from fcm_seg.files.reading.stored import Stored
from fcm_seg.threads import thread_count

_D65, _C = (0.3127, 0.329), (0.31, 0.316)
_P3, _SMPTE_C = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06), (0.63, 0.34, 0.31, 0.595, 0.155, 0.07)
# The x and y of red, green, blue and white, by their code in ITU-T H.273. Other codes are taken for sRGB's.
_PRIMARIES = {
    4: (0.67, 0.33, 0.21, 0.71, 0.14, 0.08, *_C),
    5: (0.64, 0.33, 0.29, 0.6, 0.15, 0.06, *_D65),
    6: (*_SMPTE_C, *_D65),
    7: (*_SMPTE_C, *_D65),
    8: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *_C),
    9: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, *_D65),
    10: (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3),
    11: (*_P3, 0.314, 0.351),
    12: (*_P3, *_D65),
    22: (0.63, 0.34, 0.295, 0.605, 0.155, 0.077, *_D65),
}
_CORNERS = [f"color_primary_{name}_{axis}" for name in ("red", "green", "blue", "white") for axis in "xy"]


def open_avif(path: Path) -> Stored:
    data = path.read_bytes()
    picture = AvifImageFile(BytesIO(data))
    profile, orientation = picture.info.get("icc_profile"), exif_orientation(picture.info.get("exif"))
    if picture.n_frames > 1:
        return animation(lambda: AvifImageFile(BytesIO(data)), profile, orientation)
    photometric = container_photometric({"icc_profile": profile, **_depth_and_colour(memoryview(data))})
    return still(
        picture, lambda: imagecodecs.avif_decode(data, numthreads=thread_count()), photometric, orientation
    )


def _depth_and_colour(data: memoryview) -> dict[str, Any]:
    """Of the main image, under libheif's names. Its alpha and its gain map state their own."""
    meta = dict(boxes(dict(boxes(data))[b"meta"][4:]))
    groups = list(boxes(meta[b"iprp"]))
    properties = list(boxes(dict(groups)[b"ipco"]))
    main = int.from_bytes(meta[b"pitm"][4:])
    links = (link for name, box in groups if name == b"ipma" for link in _links(box))
    own = [properties[number - 1] for item, number in links if item == main and number]
    # A grid of tiles has no codec settings of its own, and its first tile's come first.
    settings = next(box for name, box in own + properties if name == b"av1C")
    info: dict[str, Any] = {"bit_depth": 12 if settings[2] & 0x20 else 10 if settings[2] & 0x40 else 8}
    for name, box in own:
        if name == b"pixi":
            info["bit_depth"] = box[5]
        elif name == b"colr" and box[:4] == b"nclx":
            primaries, transfer = struct.unpack_from(">HH", box, 4)
            corners = dict(zip(_CORNERS, _PRIMARIES.get(primaries, (0,) * 8), strict=True))
            info["nclx_profile"] = corners | {
                "color_primaries": primaries,
                "transfer_characteristics": transfer,
            }
    return info


def _links(box: memoryview) -> Iterator[tuple[int, int]]:
    """Each item with the number, from 1, of each of its properties."""
    item_bytes, link_bytes = 4 if box[0] else 2, 2 if box[3] & 1 else 1
    read = BytesIO(box[8:]).read
    while item := read(item_bytes):
        for _ in range(int.from_bytes(read(1))):
            yield int.from_bytes(item), int.from_bytes(read(link_bytes)) % (1 << 8 * link_bytes - 1)
