"""Which of a TIFF's series are images in their own right, to choose among."""

import re
from collections.abc import Callable
from math import isclose, prod
from pathlib import PureWindowsPath
from typing import Any

from fcm_seg.files.reading.members import summary
from fcm_seg.files.reading.tiff_stack import is_picture, main_series

_SLIDE_AID = re.compile(r"\b(label|macro|overview|thumbnail) image$", re.IGNORECASE)  # in Bio-Formats' words


def separate_images(tiff: Any, traits: Callable[[Any], object]) -> list[list[Any]]:
    """Each series of an OME-TIFF. Elsewhere, series with the same `traits` are planes of one image."""
    main = main_series(tiff)
    pictures = list(filter(is_picture, tiff.series))
    if main.kind == "ome":
        return [[each] for each in pictures if each.kind == "ome" and not _SLIDE_AID.search(each.name or "")]
    if main.kind not in ("generic", "shaped"):  # a maker's other pages are previews and labels
        return [[main]]
    groups: dict[str, list[Any]] = {}
    for each in pictures:
        if each.kind == "shaped" or not _is_preview(each.keyframe, main.keyframe):
            groups.setdefault(repr(traits(each)), []).append(each)
    return list(groups.values())


def _is_preview(page: Any, main: Any) -> bool:
    """A much smaller picture, or a smaller or shallower one of the same shape."""
    down, across = page.imagelength / main.imagelength, page.imagewidth / main.imagewidth
    is_lesser = across < 1 or (across == 1 and page.bitspersample < main.bitspersample)
    return bool(16 * down * across < 1 or (is_lesser and isclose(down, across, rel_tol=0.02)))


def series_name(series: Any) -> str:
    """Converters name a series after its source's whole path, which may hold a person's name."""
    return PureWindowsPath(series.name or "").name


def series_summary(alike: list[Any]) -> str:
    sizes, page = dict(zip(alike[0].axes, alike[0].shape, strict=True)), alike[0].keyframe
    channels = prod(sizes.get(axis, 1) for axis in "CES")
    planes = sum(each.size for each in alike) // (page.imagelength * page.imagewidth * channels)
    axes = [("time", sizes.get("T", 1)), ("z", sizes.get("Z", 1))]
    others = planes // prod(size for _, size in axes)
    return summary(page.imagelength, page.imagewidth, channels, [*axes, ("plane", others)])
