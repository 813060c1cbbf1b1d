"""Zeiss CZI: each scene is an image, and a mosaic's tiles are put in their places."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fcm_seg.files.reading.czi_subblocks import Subblock, read_directory, read_subblock
from fcm_seg.files.reading.faults import MAX_BYTES, Refusal, check_size
from fcm_seg.files.reading.members import Member, summary
from fcm_seg.files.reading.planes import (
    hex_colour,
    indices,
    interleaved,
    microscopic_scale,
    paste,
    stored_planes,
    touching,
)
from fcm_seg.files.reading.scale import interval, length
from fcm_seg.files.reading.stored import Decode, Level, Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel, thread_count

_AXES = {"B": "block", "V": "view", "I": "side", "R": "rotation", "H": "phase", "T": "time", "Z": "z"}
_TILE = (512, 512)
_KEPT_BYTES = 128_000_000  # of decoded subblocks, which neighbouring windows share
_SECTION = re.compile("<(DisplaySetting|Information|Scaling)>")
_IMAGE = "Metadata/Information/Image"


def czi_members(path: Path) -> list[Member]:
    subblocks, xml, notices = read_directory(path)
    try:
        root = ElementTree.fromstring(_wanted_sections(xml))
    except ElementTree.ParseError:
        root = ElementTree.Element("")
        notices += ("The file's metadata is damaged, so its scale and its channels' names are unknown.",)
    by_scene = defaultdict(list)
    for subblock in subblocks:
        by_scene[subblock.start("S")].append(subblock)
    names = {each.get("Index"): each.get("Name") for each in root.iterfind(f"{_IMAGE}/Dimensions/S/*/Scene")}
    scenes = {index: _Scene(path, by_scene[index], root, notices) for index in sorted(by_scene)}
    return [
        Member(names.get(str(index)) or f"Scene {index + 1}", scene.open, summary(*scene.shape, scene.axes))
        for index, scene in scenes.items()
    ]


def _wanted_sections(xml: str) -> str:
    """The XML without the microscope's settings, which take longer to parse than the pixels to read."""
    starts = list(_SECTION.finditer(xml))
    if sorted(each[1] for each in starts) != ["DisplaySetting", "Information", "Scaling"]:
        return xml  # only a parser can tell which are the outermost
    sections = [
        xml[each.start() : xml.find(f"</{each[1]}>", each.end())] + f"</{each[1]}>" for each in starts
    ]
    return f"<ImageDocument><Metadata>{''.join(sections)}</Metadata></ImageDocument>"


class _Scene:
    def __init__(
        self, path: Path, subblocks: list[Subblock], root: ElementTree.Element, notices: tuple[str, ...]
    ) -> None:
        self._path, self._root, self._notices = path, root, notices
        self._levels: dict[float, list[Subblock]] = defaultdict(list)
        for subblock in sorted(subblocks, key=lambda each: each.start("M")):  # later tiles lie on top
            self._levels[_reduction(subblock)].append(subblock)
        self._finest = min(self._levels)
        full = self._levels[self._finest]
        self._origin = min(each.start("Y") for each in full), min(each.start("X") for each in full)
        self._places = {axis: _places(full, axis) for axis in (*_AXES, "C")}
        self.axes = [(name, len(self._places[axis])) for axis, name in _AXES.items()]
        samples = {each.start("C"): each.samples for each in full}
        self._samples = [samples.get(place, 1) for place in self._places["C"]]
        boxes = [self._box(each, self._finest) for each in full]
        self.shape = max(box.bottom for box in boxes), max(box.right for box in boxes), sum(self._samples)
        self._dtype = np.result_type(*{each.dtype for each in full})

    def open(self) -> Stored:
        height, width, _ = self.shape
        check_size(*self.shape, self._dtype, math.prod(size for _, size in self.axes), lazy=True)
        largest = max(each.stored_bytes for each in self._levels[self._finest])
        if largest > MAX_BYTES:
            raise Refusal("is too large to decode in one piece, so save it in smaller tiles")
        read = partial(read_subblock, self._path)
        cached = lru_cache(max(_KEPT_BYTES // largest, 2))(read)
        facts: dict[str, Any] = {}
        with suppress(ValueError):  # garbled metadata never keeps the pixels from opening
            facts |= self._scale()
            facts |= self._channels()
        bits = self._root.findtext(f"{_IMAGE}/ComponentBitCount", "")
        tiles = self._tiles(self._finest)
        levels = [
            Level(
                math.ceil(height * self._finest / reduction),
                math.ceil(width * self._finest / reduction),
                self._decoder(coarse, cached, cached),
                _TILE,
            )
            for reduction in sorted(self._levels)[1:]
            if (coarse := self._tiles(reduction)).keys() == tiles.keys()
        ]
        notices = self._notices
        if len(tiles) < math.prod(map(len, self._places.values())):
            notices += ("Some planes were not recorded in every channel, and what they lack reads as 0.",)
        return stored_planes(
            self.shape,
            self._dtype,
            self.axes,
            self._decoder(tiles, partial(read, is_copied=len(self._samples) > 1), cached),
            facts,
            tile=_TILE,
            is_rgb=self._samples == [3],
            bits=int(bits) if bits.isdecimal() else 0,
            notices=notices,
            levels=levels,
        )

    def _box(self, subblock: Subblock, reduction: float) -> Window:
        top = round((subblock.start("Y") - self._origin[0]) / reduction)
        left = round((subblock.start("X") - self._origin[1]) / reduction)
        return Window(top, left, top + subblock.stored("Y"), left + subblock.stored("X"))

    def _tiles(self, reduction: float) -> dict[tuple[int, ...], tuple[list[Subblock], np.ndarray]]:
        """The subblocks of each plane and channel, and where they lie."""
        found = defaultdict(list)
        for subblock in self._levels[reduction]:
            for key in product(*map(subblock.span, self._places)):
                found[key].append(subblock)
        return {
            key: (subblocks, np.array([self._box(each, reduction) for each in subblocks]))
            for key, subblocks in found.items()
        }

    def _decoder(
        self,
        tiles: dict[tuple[int, ...], tuple[list[Subblock], np.ndarray]],
        read_whole: Callable[[Subblock], np.ndarray],
        read_part: Callable[[Subblock], np.ndarray],
    ) -> Decode:
        ends = np.cumsum([0, *self._samples]).tolist()

        def decode(plane: int, window: Window) -> Block:
            at = [self._places[axis][i] for axis, i in zip(_AXES, indices(plane, self.axes), strict=True)]
            is_whole = window.shape() == self.shape[:2]
            read, wanted = read_whole if is_whole else read_part, []
            for channel, place in enumerate(self._places["C"]):
                subblocks, boxes = tiles.get(key := (*at, place), ([], np.empty((0, 4))))
                near = touching(boxes, window) if is_whole else _showing(boxes, window)
                wanted += [(subblocks[i], Window(*boxes[i].tolist()), channel, key) for i in near]

            def tile(item: tuple[Subblock, Window, int, tuple[int, ...]]) -> np.ndarray:
                return item[0].plane(read(item[0]), dict(zip(self._places, item[3], strict=True)))

            if is_whole and [each[1:3] for each in wanted] == [(window, at) for at in range(len(ends) - 1)]:
                if len(wanted) == 1:
                    return Block(tile(wanted[0]), None)
                if all(each[0].samples == 1 and each[0].dtype == self._dtype for each in wanted):
                    return Block(interleaved([each[..., 0] for each in run_parallel(tile, wanted)]), None)
            pixels = np.zeros((*window.shape(), ends[-1]), self._dtype)
            covered = np.zeros(window.shape(), bool)
            for start in range(0, len(wanted), 4 * thread_count()):
                batch = wanted[start : start + 4 * thread_count()]
                pieces = list(zip(run_parallel(tile, batch), batch, strict=True))

                def fill(strip: Window, pieces: list[Any] = pieces) -> None:
                    part = strip.slices_in(window)
                    for samples, (_, place, channel, _) in pieces:
                        if place.overlaps(strip):
                            target = pixels[part][..., ends[channel] : ends[channel + 1]]
                            paste(samples, place, strip, target, covered[part])

                run_parallel(fill, window.split(128 if is_whole else window.height, window.width))
            return Block(pixels, covered)

        return decode

    def _scale(self) -> dict[str, Any]:
        def size(axis: str, factor: float) -> Any:
            stated = self._root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value")
            return length(float(stated or 0) * factor, "m")

        step = self._root.findtext(f"{_IMAGE}/Dimensions/T/Positions/Interval/Increment")
        scale = microscopic_scale(size("Y", self._finest), size("X", self._finest), size("Z", 1))
        return scale | {"frame_interval": interval(step, "s")}

    def _channels(self) -> dict[str, Any]:
        shown = self._root.findall("Metadata/DisplaySetting/Channels/Channel")
        recorded = self._root.findall(f"{_IMAGE}/Dimensions/Channels/Channel")
        names, colours, ranges = [], [], []
        for place in self._places["C"]:
            elements = shown[place : place + 1] + recorded[place : place + 1]
            names.append(next(filter(None, (each.get("Name") for each in elements)), ""))
            colours.append(
                next(filter(None, (hex_colour(each.findtext("Color")) for each in elements)), None)
            )
            low, high = (elements[0].findtext(end) if elements else None for end in ("Low", "High"))
            top = 256**self._dtype.itemsize - 1
            is_stated = high and self._dtype.kind == "u" and float(low or 0) < float(high)
            ranges.append((float(low or 0) * top, float(high or 1) * top) if is_stated else None)
        return {
            "channel_names": tuple(names),
            "channel_colours": tuple(colours),
            "channel_ranges": tuple(ranges),
        }


def _showing(boxes: np.ndarray, window: Window) -> list[int]:
    """The tiles that reach into a window, without those that a later one hides there."""
    shown: dict[int, Window] = {}
    for index in reversed(touching(boxes, window)):
        part = Window(*boxes[index].tolist()).clipped(window)
        if not any(later.contains(part) for later in shown.values()):
            shown[index] = part
    return sorted(shown)


def _places(subblocks: Sequence[Subblock], axis: str) -> Sequence[int]:
    spans = {each.span(axis) for each in subblocks}
    return spans.pop() if len(spans) == 1 else sorted(set().union(*spans))


def _reduction(subblock: Subblock) -> float:
    """The factor of its pyramid level, a power of 2 or 3. It is below 1 for super-resolution images."""
    axis = max("XY", key=subblock.stored)
    ratio = subblock.size(axis) / subblock.stored(axis)
    if ratio <= 1:
        return ratio
    return min((base ** round(math.log(ratio, base)) for base in (2, 3)), key=lambda near: abs(near - ratio))
