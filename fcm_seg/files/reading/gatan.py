"""Gatan's DM3 and DM4. RosettaSciIO reads the tags, and planes are fetched when they are wanted."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.files.reading.faults import CutShort, Refusal, check_size
from fcm_seg.files.reading.members import Member, summary
from fcm_seg.files.reading.planes import microscopic_scale, missing_extra, read_strided, stored_planes
from fcm_seg.files.reading.scale import interval, length
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_TYPES = {
    1: "i2",
    2: "f4",
    6: "u1",
    7: "i4",
    9: "i1",
    10: "u2",
    11: "u4",
    12: "f8",
    14: "u1",
    39: "i8",
    40: "u8",
}
_COMPLEX, _COLOUR = (3, 5, 13, 27, 28), (8, 23)
_ENERGIES = ("eV", "keV", "meV")


def dm_members(path: Path) -> list[Member]:
    try:
        # Its public reader loads whole stacks, or else builds a Dask graph and refuses colour.
        from rsciio.digitalmicrograph._api import DigitalMicrographReader
    except ImportError as error:
        raise missing_extra("a Gatan DigitalMicrograph file", "gatan") from error
    with path.open("rb") as file:
        reader = DigitalMicrographReader(file)
        reader.parse_file()
    members = []
    for tags in reader.get_image_dictionaries() or ():
        width, height, *others = (*_sizes(tags), 1)
        text = summary(height, width, 1, [("plane", prod(others))])
        members.append(Member(tags.get("Name") or "", partial(_open, path, tags), text))
    return members


def _sizes(tags: dict[str, Any]) -> list[int]:
    """Fastest first."""
    return list(tags["ImageData"]["Dimensions"].values())


def _open(path: Path, tags: dict[str, Any]) -> Stored:
    data, sizes = tags["ImageData"], _sizes(tags)
    calibrations = data.get("Calibrations", {}).get("Dimension", {}).values()
    steps = [(float(f"{each.get('Scale', 0):.7g}"), each.get("Units") or "") for each in calibrations]
    _refuse_other_data(tags, sizes, [unit for _, unit in steps])
    (width, height, planes), code = [*sizes, 1][:3], data["DataType"]
    if code not in (*_TYPES, *_COLOUR):
        raise NotImplementedError
    dtype = np.dtype(_TYPES.get(code, "u1")).newbyteorder("<" if data["Data"]["endian"] == "little" else ">")
    offsets, pixel = ((2, 1, 0), 4) if code in _COLOUR else ((0,), dtype.itemsize)
    check_size(height, width, len(offsets), dtype, planes, lazy=True)
    if data["Data"]["size_bytes"] < planes * height * width * pixel:
        raise CutShort

    def decode(plane: int, window: Window) -> Block:
        starts = [data["Data"]["offset"] + plane * height * width * pixel + offset for offset in offsets]
        return Block(read_strided(path, dtype, starts, (width * pixel, pixel), window), None)

    across, down, along = [*steps, *[(0, "")] * 3][:3]
    facts = microscopic_scale(length(*down), length(*across), length(*along))
    axis = "z" if length(*along) else "time" if along[1] in ("s", "ms") else "frame"
    return stored_planes(
        (height, width, len(offsets)),
        dtype,
        [(axis, planes)],
        decode,
        facts | {"frame_interval": interval(*along)},
        tile=(512, 512),
        is_rgb=code in _COLOUR,
    )


def _refuse_other_data(tags: dict[str, Any], sizes: list[int], units: list[str]) -> None:
    details = tags.get("ImageTags", {})
    stated = details.get("Meta Data", {}).get("Format")
    if tags["ImageData"]["DataType"] in _COMPLEX:
        raise Refusal("holds complex numbers, such as a Fourier transform, not pixel values")
    if len(sizes) > 3:
        raise Refusal("holds 4D-STEM data, not an image: export a virtual image of it")
    is_spectral = stated in ("Spectrum", "Spectrum image") or set(units) & set(_ENERGIES)
    if (is_spectral or "spim" in details) and len(sizes) == 3:
        raise Refusal("holds a spectrum image, which cannot be opened: export a map from it")
    if len(sizes) < 2 or is_spectral:
        raise Refusal("holds a spectrum or a profile, not an image")
