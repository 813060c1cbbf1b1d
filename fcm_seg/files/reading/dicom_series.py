"""The DICOM files of a folder that belong together by their tags: a series of slices, or a slide."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom

from fcm_seg.files.reading.dicom import geometry, open_dicom, open_frames
from fcm_seg.files.reading.dicom_slide import is_slide_level
from fcm_seg.files.reading.members import Member, summary
from fcm_seg.files.reading.recognition import is_dicom_file, visible_files
from fcm_seg.files.reading.slices import stacked
from fcm_seg.files.reading.stored import Stored

# What the slices of one volume share, beside their orientation.
_ALIKE = (
    "SeriesInstanceUID",
    "Rows",
    "Columns",
    "BitsAllocated",
    "SamplesPerPixel",
    "EchoNumbers",
    "ImageType",
)
_IN_TIME = ("TemporalPositionIdentifier", "TriggerTime", "AcquisitionNumber", "InstanceNumber")
_KEYWORDS = [
    *(
        *_ALIKE,
        *_IN_TIME,
        "SOPInstanceUID",
        "Modality",
        "SeriesNumber",
        "SeriesDescription",
        "NumberOfFrames",
    ),
    *("ImagePositionPatient", "ImageOrientationPatient", "SliceLocation", "RescaleSlope", "RescaleIntercept"),
    *("TotalPixelMatrixRows", "TotalPixelMatrixColumns", "ConcatenationUID", "PixelSpacing"),
]
_TAGS: Any = list(map(pydicom.tag.Tag, _KEYWORDS))  # which pydicom would look up anew for each file
_TOMOGRAPHS = ("CT", "MR", "PT")
_UNEVEN = 0.15  # of a step; scanners round their positions


class _Slice(NamedTuple):
    path: Path
    tags: Any
    depth: float  # along the normal
    is_placed: bool  # whether the depth is in millimetres, and no mere number

    @property
    def moment(self) -> list[float]:
        return [float(self.tags.get(name) or 0) for name in _IN_TIME]


def series_members(folder: Path) -> list[Member]:
    """The volumes and slides in a folder. A file that belongs to none is left out."""
    groups = defaultdict(list)
    slides: dict[object, dict[Path, Any]] = defaultdict(dict)
    damaged = []
    for path in filter(is_dicom_file, visible_files(folder)):
        try:
            tags = pydicom.dcmread(path, force=True, stop_before_pixels=True, specific_tags=_TAGS)
        except Exception:
            tags = None
        if tags is None or _has_lost_its_image(tags):
            damaged.append(path)
            continue
        with suppress(Exception):  # a picture that states no place
            if "TotalPixelMatrixRows" in tags:
                slides[tags.get("SeriesInstanceUID") or path][path] = tags
            elif tags.SeriesInstanceUID and tags.Rows and int(tags.get("NumberOfFrames") or 1) == 1:
                cosines = np.array(tags.get("ImageOrientationPatient") or np.eye(2, 3), float).reshape(2, 3)
                key = *(str(tags.get(name)) for name in _ALIKE), *(cosines.round(2) + 0).flat
                groups[key].append(_slice(path, tags, np.cross(*cosines)))
    found = [(slices[0].tags, each) for slices in groups.values() for each in _volumes(slices, damaged)]
    found += [(next(iter(files.values())), each) for files in slides.values() for each in _slides(files)]
    return [member for _, member in sorted(found, key=lambda each: int(each[0].get("SeriesNumber") or 0))]


def _has_lost_its_image(tags: Any) -> bool:
    """Whether it is an image without its size. Reports and plans among the slices never had one."""
    kind = tags.file_meta.get("MediaStorageSOPClassUID")
    return "Rows" not in tags and (not kind or "Image Storage" in pydicom.uid.UID(kind).name)


def _slice(path: Path, tags: Any, normal: np.ndarray) -> _Slice:
    if position := tags.get("ImagePositionPatient"):
        return _Slice(path, tags, round(float(normal @ np.array(position, float)), 6), True)
    if tags.get("SliceLocation") is not None:
        return _Slice(path, tags, float(tags.SliceLocation), True)
    return _Slice(path, tags, float(tags.InstanceNumber) * (tags.get("Modality") in _TOMOGRAPHS), False)


def _named(tags: Any, size: str) -> tuple[str, str]:
    """A series' name and summary. Its description may name a person, so it stays out of the name."""
    words = str(tags.get("Modality") or ""), str(tags.get("SeriesDescription") or ""), size
    return f"Series {tags.get('SeriesNumber') or ''}", ", ".join(filter(None, words))


def _volumes(slices: list[_Slice], damaged: list[Path], by_acquisition: bool = True) -> Iterator[Member]:
    """One volume or time series if every depth has as many slices, and else one for each acquisition."""
    at_depth = defaultdict(list)
    without_copies = {(each.tags.get("SOPInstanceUID"), each.depth, *each.moment): each for each in slices}
    for each in without_copies.values():
        at_depth[each.depth].append(each)
    if len(at_depth) < 2:
        return
    columns = [sorted(at_depth[depth], key=lambda each: each.moment) for depth in sorted(at_depth)]
    if len(set(map(len, columns))) == 1:
        frames = [list(frame) for frame in zip(*columns, strict=True)]
        axes = [("time", len(frames)), ("z", len(columns))]
        name, text = _named(slices[0].tags, summary(slices[0].tags.Rows, slices[0].tags.Columns, 1, axes))
        yield Member(
            name, partial(_open, frames, damaged), text, partial(list, [each.path for each in slices])
        )
    elif by_acquisition:
        acquisitions = defaultdict(list)
        for each in slices:
            acquisitions[each.tags.get("AcquisitionNumber")].append(each)
        for own in acquisitions.values():
            yield from _volumes(own, damaged, by_acquisition=False)


def _open(frames: list[list[_Slice]], damaged: list[Path]) -> Stored:
    slices, first = [each for frame in frames for each in frame], frames[0]
    rescales = {
        (each.tags.get("RescaleSlope") or 1, each.tags.get("RescaleIntercept") or 0) for each in slices
    }
    stored = stacked([each.path for each in slices], partial(open_frames, as_float=rescales != {(1, 0)}))
    data = pydicom.dcmread(first[0].path, force=True, stop_before_pixels=True)
    depths = np.array([each.depth for each in first])
    step = np.ptp(depths) / (len(depths) - 1)
    is_even = bool(np.abs(np.diff(depths) - step).max() <= _UNEVEN * step)
    ends: Any = [each.tags.get("ImagePositionPatient") for each in (first[0], first[-1])]
    places = (
        np.linspace(ends[0], ends[1], len(first), dtype=float).tolist() if all(ends) else [None] * len(first)
    )
    facts = stored.facts | geometry(data, places)
    if not first[0].is_placed:
        step = abs(float(data.get("SpacingBetweenSlices") or data.get("SliceThickness") or 0)) * is_even
    facts["plane_spacing"] = round(float(step), 6) if step and is_even and facts.get("pixel_size") else None
    facts["plane_axes"] = (("time", len(frames)),) * (len(frames) > 1) + (("z", len(first)),)
    if len(frames) > 1 or not (is_even and all(ends)):
        facts["affine"] = None
    after = first[int(np.diff(depths).argmax())].path.name
    uneven = (
        f"The slices are unevenly spaced, with the widest gap after {after}, so some may be missing. "
        "Volumes are in voxels unless you give a spacing."
    )
    notices = stored.notices + (uneven,) * (not is_even)
    if damaged:  # one at either end leaves no gap to tell of it
        more = f" and {len(damaged) - 1:,} more" * (len(damaged) > 1)
        notices += (f"Left out as damaged, so slices may be missing: {damaged[0].name}{more}.",)
    return replace(stored, facts=facts, notices=notices)


def _slides(files: dict[Path, Any]) -> Iterator[Member]:
    """Its finest level stands for a slide. The others, and the picture of its label, are no samples."""
    levels = {path: tags for path, tags in files.items() if is_slide_level(tags)}
    width = max((tags.TotalPixelMatrixColumns for tags in levels.values()), default=0)
    finest = {
        tags.get("ConcatenationUID") or path: (path, tags)
        for path, tags in levels.items()
        if tags.TotalPixelMatrixColumns == width
    }
    for path, tags in finest.values() if len(files) > 1 else ():
        name, text = _named(tags, summary(tags.TotalPixelMatrixRows, width))
        yield Member(name, partial(open_dicom, path), text, partial(list, files))
