"""OME-Zarr folders: an image, a plate, a well or a converted file's series. zarr reads the arrays."""

import json
import os
from contextlib import suppress
from functools import lru_cache, partial
from math import prod
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fcm_seg.files.reading.faults import Refusal, fits_in_memory
from fcm_seg.files.reading.members import Member
from fcm_seg.files.reading.planes import hex_colour, indices, missing_extra, stored_planes
from fcm_seg.files.reading.scale import interval, length, scale_facts
from fcm_seg.files.reading.stored import Decode, Level, Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_SLAB_BYTES = 256_000_000
_NAMES = {"t": "time", "c": "channel", "x": "x", "y": "y", "z": "z"}
_SECONDS = {"second": "s", "millisecond": "ms", "microsecond": "µs", "minute": "min"}


def zarr_members(folder: Path) -> list[Member]:
    attributes = _attributes(folder)
    if "multiscales" in attributes:
        found = [("", folder)]
    elif "plate" in attributes:
        wells = [each["path"] for each in attributes["plate"]["wells"]]
        found = [field for well in wells for field in _fields(_inside(folder, well), well.replace("/", ""))]
    else:
        found = _fields(folder, "") if "well" in attributes else _images_within(folder)
    if not found:
        raise Refusal("is a Zarr folder that holds no OME-Zarr image, so its axes are unknown")
    return [Member(name, partial(_open, place), files=partial(_files, place)) for name, place in found]


def _attributes(folder: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, NotADirectoryError):
        stated = json.loads((folder / "zarr.json").read_bytes()).get("attributes", {})
        return dict(stated.get("ome", stated))
    with suppress(FileNotFoundError, NotADirectoryError):
        return dict(json.loads((folder / ".zattrs").read_bytes()))
    return {}


def _inside(folder: Path, path: object) -> Path:
    parts = PurePosixPath(str(path).replace("\\", "/").lstrip("/")).parts
    if any(part == ".." or ":" in part for part in parts):
        raise Refusal("is damaged: it points to a place outside its folder")
    return folder.joinpath(*parts)


def _fields(well: Path, name: str) -> list[tuple[str, Path]]:
    places = [_inside(well, each["path"]) for each in _attributes(well).get("well", {}).get("images", ())]
    places = places or [place for _, place in _images_within(well)] or [well]
    return [(f"{name} field {at}" if len(places) > 1 else name, place) for at, place in enumerate(places, 1)]


def _images_within(folder: Path) -> list[tuple[str, Path]]:
    places = sorted(folder.glob("*/"), key=lambda place: (len(place.name), place.name))
    return [
        ("" if place.name.isdecimal() else place.name, place)
        for place in places
        if "multiscales" in _attributes(place)
    ]


def _multiscale(folder: Path) -> dict[str, Any]:
    if "multiscales" not in (attributes := _attributes(folder)):
        raise Refusal("is damaged: the folder of this image is missing or has no description")
    return dict(attributes["multiscales"][0])


def _files(folder: Path) -> list[Path]:
    """Its description and its finest level."""
    finest = _inside(folder, _multiscale(folder)["datasets"][0]["path"])
    chunks = (Path(root, name) for root, _, names in os.walk(finest) for name in names)
    return sorted([*chunks, *filter(Path.exists, (folder / "zarr.json", folder / ".zattrs"))])


def _array(folder: Path, dataset: dict[str, Any]) -> Any:
    try:
        import zarr
    except ImportError as error:
        raise missing_extra("an OME-Zarr image", "zarr") from error
    place = _inside(folder, dataset["path"])
    version = next((at for at, name in ((3, "zarr.json"), (2, ".zarray")) if (place / name).exists()), None)
    if version is None:
        raise Refusal(f"is damaged: its array {dataset['path']} is missing")
    return zarr.open_array(zarr.storage.LocalStore(place, read_only=True), mode="r", zarr_format=version)


def _open(folder: Path) -> Stored:
    multiscale = _multiscale(folder)
    finest, *coarser = multiscale["datasets"]
    array = _array(folder, finest)
    stated = multiscale.get("axes") or multiscale.get("coordinateSystems", [{}])[0].get("axes")
    axes = [each if isinstance(each, dict) else {"name": each} for each in stated or "tczyx"[-array.ndim :]]
    names = _axis_names(axes)
    if len(names) != array.ndim or not {"x", "y"} <= set(names):
        raise Refusal("is damaged: its axes do not match its array")
    sizes = dict(zip(names, array.shape, strict=True))
    shape = sizes["y"], sizes["x"], sizes.get("channel", 1)
    planes = [(name, size) for name, size in sizes.items() if name not in ("channel", "y", "x")]

    def level(array: Any) -> Level:
        height, width, tall, wide = (s[names.index(a)] for s in (array.shape, array.chunks) for a in "yx")
        return Level(height, width, _decoder(array, names, planes), (min(tall, height), min(wide, width)))

    levels, facts = [], dict[str, Any]()
    if not fits_in_memory(*shape[:2], shape[2] * array.dtype.itemsize):
        others = [axis for axis, name in enumerate(names) if name not in "yx"]
        for dataset in coarser:
            with suppress(Refusal):
                small = _array(folder, dataset)
                if all(small.shape[at] == array.shape[at] for at in others):
                    levels.append(level(small))
    with suppress(LookupError, TypeError, ValueError):  # garbled metadata never keeps the pixels from opening
        facts |= _scale(multiscale, axes, names)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        facts |= _channels(_attributes(folder)["omero"]["channels"])
    full = level(array)
    return stored_planes(shape, array.dtype, planes, full.decode, facts, tile=full.tile, levels=levels)


def _axis_names(axes: list[dict[str, Any]]) -> list[str]:
    names = [_NAMES.get(str(each["name"]).lower(), "frame") for each in axes]
    spatial = [at for at, each in enumerate(axes) if each.get("type") == "space"]
    if not {"x", "y"} <= set(names):
        for at, name in zip(reversed(spatial), "xyz", strict=False):
            names[at] = name
    kinds = [each.get("type") for each in axes]
    return [
        str(kind) if kind in ("time", "channel") else name for kind, name in zip(kinds, names, strict=True)
    ]


def _decoder(array: Any, names: list[str], planes: list[tuple[str, int]]) -> Decode:
    """A chunk may hold many planes, so all those of a chunk are decoded together and kept."""
    chunks, sizes = dict(zip(names, array.chunks, strict=True)), dict(zip(names, array.shape, strict=True))
    order = [name for name, _ in planes] + ["y", "x"] + ["channel"] * ("channel" in names)

    def read(spans: tuple[tuple[int, int], ...]) -> np.ndarray:
        wanted = dict(zip(order, spans, strict=False))
        values = array[tuple(slice(*wanted.get(name, (None,))) for name in names)]
        return np.asarray(values).transpose([names.index(name) for name in order])

    read_and_keep = lru_cache(1)(read)

    def decode(plane: int, window: Window) -> Block:
        depths = [min(chunks[name], size) for name, size in planes]
        plane_bytes = prod(window.shape()) * sizes.get("channel", 1) * array.dtype.itemsize
        while prod(depths) > 1 and prod(depths) * plane_bytes > _SLAB_BYTES:
            depths[depths.index(max(depths))] = max(depths) // 2
        at = list(zip(indices(plane, planes), depths, strict=True))
        spans = [(index - index % depth, index - index % depth + depth) for index, depth in at]
        area = (window.top, window.bottom), (window.left, window.right)
        is_shared = prod(depths) > 1
        slab = (read_and_keep if is_shared else read)((*spans, *area))
        samples = slab[tuple(index % depth for index, depth in at)]
        return Block(samples.copy() if is_shared else samples, None)

    return decode


def _scale(multiscale: dict[str, Any], axes: list[dict[str, Any]], names: list[str]) -> dict[str, Any]:
    factors = np.ones(len(axes))
    found = [
        each["scale"]
        for owner in (multiscale["datasets"][0], multiscale)
        for each in owner.get("coordinateTransformations") or ()
        if each["type"] == "scale"
    ]
    for scale in found:
        factors *= np.array(scale, float)
    steps = {name: (factors[at] * bool(found), axes[at].get("unit")) for at, name in enumerate(names)}
    time, unit = steps.get("time", (0, None))
    scale = scale_facts(*(length(*steps.get(name, (0, None))) for name in "yxz"))
    return scale | {"frame_interval": interval(time, _SECONDS.get(str(unit), unit))}


def _channels(channels: list[dict[str, Any]]) -> dict[str, Any]:
    ends = [[float(each.get("window", {}).get(end, 0)) for end in ("start", "end")] for each in channels]
    return {
        "channel_names": tuple(str(each.get("label") or "") for each in channels),
        "channel_colours": tuple(hex_colour(each.get("color")) for each in channels),
        "channel_ranges": tuple((low, high) if low < high else None for low, high in ends),
    }
