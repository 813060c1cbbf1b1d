"""DICOM whole-slide images, whose frames are the tiles of one picture."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, uid
from pydicom.pixels import as_pixel_options

from fcm_seg.files.reading.dicom_codecs import decoder_for
from fcm_seg.files.reading.faults import CutShort, Refusal, check_size
from fcm_seg.files.reading.planes import microscopic_scale, paste, stored_planes, touching
from fcm_seg.files.reading.recognition import is_dicom_file, visible_files
from fcm_seg.files.reading.scale import length
from fcm_seg.files.reading.stored import Decode, Level, Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

_SIBLING_TAGS = [
    *("SeriesInstanceUID", "ImageType", "TotalPixelMatrixRows", "TotalPixelMatrixColumns", "Rows", "Columns"),
    *("ConcatenationUID", "ConcatenationFrameOffsetNumber", "OpticalPathSequence", "SamplesPerPixel"),
    "TotalPixelMatrixFocalPlanes",
]
_ITEM_HEAD = 8
Frame = Callable[[], np.ndarray]


class _Tiling(NamedTuple):
    planes: int  # focal
    channels: int
    decode: Decode


def is_slide_level(data: Any) -> bool:
    """Whether a file is a level of a slide's pyramid, not its label, overview or thumbnail."""
    return not {"LABEL", "OVERVIEW", "THUMBNAIL"} & set(data.get("ImageType") or ())


def open_slide(path: Path, data: Any) -> Stored:
    height, width, dtype = data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns, _sample_type(data)
    check_size(height, width, data.SamplesPerPixel, dtype, lazy=True)
    check_size(data.Rows, data.Columns, data.SamplesPerPixel, dtype)
    siblings = cache(lambda: _siblings(path, data))
    tiling = _tiling(path, data, siblings)
    facts: dict[str, Any] = {"channel_names": tuple(map(_channel_name, _optical_paths(data)))}
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        measures = data.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
        sizes = *measures.PixelSpacing, measures.get("SpacingBetweenSlices")
        facts |= microscopic_scale(*(length(size, "mm") for size in sizes))
    stored = stored_planes(
        (height, width, tiling.channels),
        dtype,
        [("z", tiling.planes)],
        tiling.decode,
        facts,
        tile=(data.Rows, data.Columns),
        is_rgb=tiling.channels == data.SamplesPerPixel == 3,
        bits=data.BitsStored,
    )
    profile = next((each.get("ICCProfile") for each in _optical_paths(data)), None) or data.get("ICCProfile")
    if stored.photometric.space == "rgb":
        stored = replace(stored, photometric=replace(stored.photometric, profile=profile))
    return replace(stored, levels=_levels(data, siblings)) if stored.tile else stored


def _sample_type(data: Any) -> np.dtype:
    return np.dtype(f"{'i' if data.get('PixelRepresentation') else 'u'}{max(data.BitsAllocated // 8, 1)}")


def _optical_paths(data: Any) -> list[Any]:
    return list(data.get("OpticalPathSequence") or ())


def _channel_name(path: Any) -> str:
    return str(path.get("OpticalPathDescription") or path.get("OpticalPathIdentifier") or "")


def _siblings(path: Path, data: Any) -> dict[Path, Any]:
    """The tags of the files in its folder that hold levels or parts of the slide, itself included."""
    found = {}
    for other in filter(is_dicom_file, visible_files(path.parent)):
        with suppress(Exception):  # a damaged neighbour is no reason to refuse this file
            tags = pydicom.dcmread(other, force=True, stop_before_pixels=True, specific_tags=_SIBLING_TAGS)
            if tags.SeriesInstanceUID == data.SeriesInstanceUID and is_slide_level(tags):
                found[other] = tags
    return found


def _levels(full: Any, siblings: Callable[[], dict[Path, Any]]) -> tuple[Level, ...]:
    def content(tags: Any) -> tuple[Any, ...]:
        paths = [each.get("OpticalPathIdentifier") for each in _optical_paths(tags)]
        return paths, tags.get("SamplesPerPixel"), tags.get("TotalPixelMatrixFocalPlanes") or 1

    def level(path: Path, tags: Any) -> Level:
        tiling = cache(
            lambda: _tiling(path, pydicom.dcmread(path, force=True, stop_before_pixels=True), siblings)
        )
        height, width = tags.TotalPixelMatrixRows, tags.TotalPixelMatrixColumns
        tile = tags.Rows, tags.Columns
        return Level(height, width, lambda plane, window: tiling().decode(plane, window), tile)

    by_width = {
        tags.TotalPixelMatrixColumns: level(path, tags)
        for path, tags in siblings().items()
        if 0 < tags.get("TotalPixelMatrixColumns", 0) < full.TotalPixelMatrixColumns
        and content(tags) == content(full)
    }
    return tuple(by_width.values())


def _tiling(path: Path, data: Any, siblings: Callable[[], dict[Path, Any]]) -> _Tiling:
    parts = {path: data}
    if whole := data.get("ConcatenationUID"):  # a level that is spread over several files
        others = [other for other, tags in siblings().items() if tags.get("ConcatenationUID") == whole]
        others.sort(key=lambda other: siblings()[other].get("ConcatenationFrameOffsetNumber") or 0)
        parts = {other: pydicom.dcmread(other, force=True, stop_before_pixels=True) for other in others}
    frames = [frame for part in parts for frame in _frames(part, parts[part])]
    places = _listed_places(list(parts.values())) or _full_places(data, len(frames))
    depths, channels = sorted({place[0] for place in places}), sorted({place[1] for place in places})
    members = defaultdict(list)
    for index, (depth, channel, _, _) in enumerate(places):
        members[depth, channel].append(index)
    corners = np.array([place[2:] for place in places])
    boxes = np.hstack([corners, corners + np.array([data.Rows, data.Columns])])
    tiles = {key: (own, boxes[own]) for key, own in members.items()}
    samples, dtype = data.SamplesPerPixel, _sample_type(data)

    def decode(plane: int, window: Window) -> Block:
        pixels = np.zeros((*window.shape(), samples * len(channels)), dtype)
        covered = np.zeros(window.shape(), bool)
        for at, channel in enumerate(channels):
            own, own_boxes = tiles.get((depths[plane], channel), ([], boxes[:0]))
            target = pixels[..., at * samples : (at + 1) * samples]

            def fill(index: int, target: np.ndarray = target) -> None:
                tile = frames[index]().reshape(data.Rows, data.Columns, samples)
                paste(tile, Window(*boxes[index].tolist()), window, target, covered)

            run_parallel(fill, [own[index] for index in touching(own_boxes, window)])
        return Block(pixels, covered)

    return _Tiling(len(depths), samples * len(channels), decode)


def _listed_places(parts: list[Any]) -> list[tuple[float, int, int, int]]:
    """Each frame's depth, optical path, row and column, where the file lists them."""
    if parts[0].get("DimensionOrganizationType") == "TILED_FULL":
        return []
    names = [each.get("OpticalPathIdentifier") for each in _optical_paths(parts[0])]
    places = []
    for frame in (frame for part in parts for frame in part.get("PerFrameFunctionalGroupsSequence") or ()):
        if "PlanePositionSlideSequence" not in frame:
            return []
        place = frame.PlanePositionSlideSequence[0]
        name = (frame.get("OpticalPathIdentificationSequence") or [{}])[0].get("OpticalPathIdentifier")
        has_depths = (parts[0].get("TotalPixelMatrixFocalPlanes") or 2) > 1  # else z only follows the focus
        depth = float(place.get("ZOffsetInSlideCoordinateSystem") or 0) * has_depths
        row, column = place.RowPositionInTotalImagePixelMatrix, place.ColumnPositionInTotalImagePixelMatrix
        places.append((depth, names.index(name) if name in names else 0, row - 1, column - 1))
    if len({place[1:] for place in places}) == len(places):
        return [(0, *place[1:]) for place in places]
    return places


def _full_places(data: Any, frames: int) -> list[tuple[float, int, int, int]]:
    """Tiles come row by row, then by focal plane, and then by optical path."""
    rows = range(0, data.TotalPixelMatrixRows, data.Rows)
    columns = range(0, data.TotalPixelMatrixColumns, data.Columns)
    depths = range(int(data.get("TotalPixelMatrixFocalPlanes") or 1))
    paths = range(int(data.get("NumberOfOpticalPaths") or len(_optical_paths(data)) or 1))
    if frames < (wanted := len(rows) * len(columns) * len(depths) * len(paths)):
        raise Refusal(f"holds only {frames:,} of its slide's {wanted:,} tiles")
    return [
        (depth, at, row, column) for at in paths for depth in depths for row in rows for column in columns
    ]


def _frames(path: Path, data: Any) -> list[Frame]:
    """A function for each frame, which reads and decodes it."""
    syntax, count = data.file_meta.TransferSyntaxUID, int(data.get("NumberOfFrames") or 1)
    decoder, plugin = decoder_for(syntax)
    with path.open("rb") as file:
        pydicom.dcmread(file, force=True, stop_before_pixels=True, specific_tags=["Rows"])
        start = file.seek(8 if syntax.is_implicit_VR else 12, 1)  # past the head of the pixel data
        size = data.Rows * data.Columns * data.SamplesPerPixel * data.BitsAllocated // 8
        if path.stat().st_size < start + (_ITEM_HEAD if syntax.is_encapsulated else count * size):
            raise CutShort
        ends = (
            _frame_ends(file, count)
            if syntax.is_encapsulated
            else range(start, start + count * size + 1, size)
        )
    options = as_pixel_options(data, pixel_keyword="PixelData", number_of_frames=1, pixel_vr="OW")
    options.pop("extended_offsets", None)
    options["decoding_plugin"] = plugin
    stated = data.PhotometricInterpretation
    colours: dict[str, Any] = {"colorspace": "RGB" if stated == "RGB" else "YCbCr", "outcolorspace": "RGB"}

    def frame(first: int, last: int) -> Frame:
        def decode() -> np.ndarray:
            with path.open("rb", buffering=0) as file:
                file.seek(first)
                stored = file.read(last - first)
            if not syntax.is_encapsulated:
                return decoder.as_array(stored, **options)[0]
            encoded = b"".join(encaps.generate_fragments(stored))
            if syntax == uid.JPEGBaseline8Bit:  # as most slides are; pydicom takes several times as long
                return imagecodecs.jpeg8_decode(encoded, **(colours if data.SamplesPerPixel == 3 else {}))
            return decoder.as_array(encaps.encapsulate([encoded]), **options)[0]

        return decode

    return [frame(first, last) for first, last in pairwise(ends)]


def _frame_ends(file: BinaryIO, count: int) -> list[int]:
    """Where each frame's first fragment starts, and where the last one ends."""
    table = encaps.parse_basic_offsets(file)
    _, starts = encaps.parse_fragments(file)
    if len(starts) < count:
        raise CutShort
    file.seek(starts[-1] + 4)
    end = starts[-1] + _ITEM_HEAD + int.from_bytes(file.read(4), "little")
    if end > file.seek(0, 2):
        raise CutShort
    if len(starts) > count > 1 and len(table) != count:
        raise NotImplementedError
    return [*(starts if len(starts) == count else [starts[0] + offset for offset in table or [0]]), end]
