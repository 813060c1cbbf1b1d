"""Leica LIF. liffile finds the images and their memory blocks, from which planes are read one by one."""

from contextlib import suppress
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import liffile
import numpy as np

from fcm_seg.files.reading.faults import CutShort, Refusal, check_planes, check_size
from fcm_seg.files.reading.members import Member, summary
from fcm_seg.files.reading.planes import hex_colour, indices, microscopic_scale, read_strided, stored_planes
from fcm_seg.files.reading.scale import Length, interval, length
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_X, _Y, _Z, _TIME, _TILE = 1, 2, 3, 4, 10
_WAVELENGTHS = (5, 9)  # of emission and of excitation
_AXES = {_Z: "z", _TIME: "time", 6: "rotation", 11: "loop"}
_LUTS = {
    **{"red": "ff0000", "green": "00ff00", "blue": "0000ff", "gray": "ffffff"},
    **{"cyan": "00ffff", "magenta": "ff00ff", "yellow": "ffff00"},
}
_DESCRIPTION = "Data/Image/ImageDescription"


class _Dimension(NamedTuple):
    size: int = 1
    stride: int = 0
    origin: float = 0
    extent: float = 0  # from the first element to the last
    unit: str = ""

    @property
    def step(self) -> float:
        return self.extent / max(self.size - 1, 1)

    @property
    def distance(self) -> Length | None:
        return length(self.step, self.unit)


def lif_members(path: Path) -> list[Member]:
    members = []
    with liffile.LifFile(path) as lif:
        for image in lif.images:
            if image.is_flim:
                members.append(Member(image.path, _refuse_photons, "FLIM photon counts"))
                continue
            memory = image.xml_element.find("Memory")
            if memory is None or memory.get("Size") == "0":  # a preview that was never kept
                continue
            block = lif.memory_blocks.get(memory.get("MemoryBlockID", ""))
            series = _Series(path, image.xml_element, block.offset if block else None)
            check_planes(series.tiles.size)
            for tile in range(series.tiles.size):
                name = f"{image.path} tile {tile + 1}" if series.tiles.size > 1 else image.path
                members.append(Member(name, partial(series.open, tile), summary(*series.shape, series.axes)))
    return members


def _refuse_photons() -> Stored:
    raise Refusal("holds FLIM photon counts, not an image: open its intensity image instead")


class _Series:
    def __init__(self, path: Path, element: Element, offset: int | None) -> None:
        self._path, self._element, self._offset = path, element, offset
        self._channels = element.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
        self._dimensions = {
            int(each.attrib["DimID"]): _Dimension(
                int(each.attrib["NumberOfElements"]),
                int(each.attrib["BytesInc"]),
                float(each.get("Origin") or 0),
                float(each.get("Length") or 0),
                each.get("Unit", ""),
            )
            for each in element.iterfind(f"{_DESCRIPTION}/Dimensions/DimensionDescription")
        }
        others = dict(self._dimensions)
        self.tiles, self._across = others.pop(_TILE, _Dimension()), others.pop(_X, _Dimension())
        self._spectra = [others.pop(code) for code in _WAVELENGTHS if code in others]
        # A scan along one line has depth or time in the place of its rows.
        rows = _Y if _Y in others else min(others, key=lambda code: others[code].stride, default=_Y)
        self._down = others.pop(rows, _Dimension())
        self._planes = dict(sorted(others.items(), key=lambda item: (item[0] == _Z, -item[1].stride)))
        self.axes = [(_AXES.get(code, "frame"), each.size) for code, each in self._planes.items()]
        channels = len(self._channels) * prod(each.size for each in self._spectra)
        self.shape = self._down.size, self._across.size, channels

    def open(self, tile: int) -> Stored:
        types = [_sample_type(each) for each in self._channels]
        dtype = np.result_type(*types)
        check_size(*self.shape, dtype, prod(size for _, size in self.axes), lazy=True)
        tags = [each.get("ChannelTag") for each in self._channels]
        is_rgb = sorted(map(str, tags)) == ["1", "2", "3"] and self.shape[2] == 3
        order = [tags.index(tag) for tag in "123"] if is_rgb else range(len(tags))
        own = [int(self._channels[index].attrib["BytesInc"]) for index in order]
        spectral = [range(0, each.size * each.stride, each.stride or 1) or [0] for each in self._spectra]
        starts = [sum(parts) for parts in product(own, *spectral)]
        last = max(own) + sum((each.size - 1) * each.stride for each in self._dimensions.values())
        if (offset := self._offset) is None or offset + last + types[-1].itemsize > self._path.stat().st_size:
            raise CutShort
        read = partial(read_strided, self._path, strides=(self._down.stride, self._across.stride))

        def decode(plane: int, window: Window) -> Block:
            at = zip(indices(plane, self.axes), self._planes.values(), strict=True)
            first = offset + tile * self.tiles.stride + sum(index * each.stride for index, each in at)
            places = [first + start for start in starts]
            if len(set(types)) == 1:
                return Block(read(dtype, places, window=window), None)
            each_type = [kind for kind in types for _ in range(len(places) // len(types))]
            parts = [
                read(kind, [place], window=window) for kind, place in zip(each_type, places, strict=True)
            ]
            return Block(np.dstack(parts), None)

        bits = max(int(each.attrib["Resolution"]) for each in self._channels)
        facts = self._scale()
        with suppress(LookupError, ValueError):  # garbled metadata never keeps the pixels from opening
            facts |= self._channel_facts(2**bits - 1 if dtype.kind == "u" else 0)
        return stored_planes(
            self.shape, dtype, self.axes, decode, facts, tile=(512, 512), is_rgb=is_rgb, bits=bits
        )

    def _scale(self) -> dict[str, Any]:
        depth, time = (self._planes.get(code, _Dimension()) for code in (_Z, _TIME))
        height = self._down.distance
        scale = microscopic_scale(height, height and self._across.distance, depth.distance)
        return scale | {"frame_interval": interval(time.step, time.unit)}

    def _channel_facts(self, white: int) -> dict[str, Any]:
        luts = [each.get("LUTName", "") for each in self._channels]
        names = _channel_names(self._element, self._channels) or luts
        if self._spectra:
            lines = [
                [f"{(each.origin + at * each.step) * 1e9:.4g} nm" for at in range(each.size)]
                for each in self._spectra
            ]
            return {"channel_names": tuple(map(" ".join, product(*[names] * (len(names) > 1), *lines)))}
        shown = self._element.findall("Data/Image/Attachment[@Name='ViewerScaling']/ChannelScalingInfo")
        ends = [[float(each.attrib[end]) * white for end in ("BlackValue", "WhiteValue")] for each in shown]
        return {
            "channel_names": () if names is luts and len(luts) == 1 else tuple(names),
            "channel_colours": tuple(hex_colour(_LUTS.get(lut.lower())) for lut in luts),
            "channel_ranges": tuple((low, high) if low < high else None for low, high in ends),
        }


def _sample_type(channel: Element) -> np.dtype:
    size = next(size for size in (1, 2, 4, 8) if int(channel.attrib["Resolution"]) <= 8 * size)
    return np.dtype(f"<{'f' if channel.get('DataType') == '1' else 'u'}{size}")


def _channel_names(image: Element, channels: list[Element]) -> list[str]:
    """The dyes, which each generation of LAS keeps in another place; none unless all differ."""
    stated = [each.findtext("ChannelProperty[Key='DyeName']/Value", "") for each in channels]
    filters = image.findall(".//WideFieldChannelInfo")[: len(channels)]
    widefield = [each.get("UserDefName") or each.get("FluoCubeName", "") for each in filters]
    usual = image.findall("Data/Image/Attachment/ATLConfocalSettingDefinition")
    dyes = {band.get("Channel"): band.get("DyeName") for each in usual for band in each.iter("MultiBand")}
    confocal = []
    for setting in image.findall(".//LDM_Block_Sequential_List/ATLConfocalSettingDefinition") or usual:
        own = {band.get("Channel"): band.get("DyeName") for band in setting.iter("MultiBand")}
        confocal += [
            own.get(each.get("Channel")) or dyes.get(each.get("Channel")) or each.get("Name", "")
            for each in setting.iterfind("DetectorList/Detector[@IsActive='1']")
        ]
    for found in (stated, widefield, confocal):
        names = [name.removeprefix("Leica/") for name in found]
        if len(set(names) - {""}) == len(names) == len(channels):
            return names
    return []
