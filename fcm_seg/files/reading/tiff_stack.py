"""Which pages of a TIFF make up the image, and which of them are its channels and its planes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from fcm_seg.files.reading.faults import CutShort, check_bytes, check_size
from fcm_seg.files.reading.format_1 import is_for_format_1
from fcm_seg.files.reading.microscopes import is_olympus_data
from fcm_seg.files.reading.stored import left_out
from fcm_seg.files.reading.tiff_pages import Page

_CHANNEL_AXES = "CES"  # channel, wavelength, sample
_AXIS_NAMES = {"Z": "z", "T": "time", "R": "position"}

Axes = tuple[tuple[str, int], ...]


@dataclass(frozen=True, eq=False)
class Stack:
    """Either `pages`, a list of channel pages for each plane, or (plane axes..., h, w, C) `samples`."""

    axes: Axes
    has_channel_axis: bool
    pages: list[list[Page]]
    samples: np.ndarray | None = None
    notices: tuple[str, ...] = ()


def is_picture(series: Any) -> bool:
    """Not a thumbnail, a level of a pyramid, a mask or a slide's label."""
    is_slide_aid = series.kind == "svs" and series.name in ("Thumbnail", "Label", "Macro")
    return not (
        series.keyframe.is_reduced or series.keyframe.is_mask or is_slide_aid or _is_olympus_preview(series)
    )


def _is_olympus_preview(series: Any) -> bool:
    """Olympus puts an 8-bit copy with its scale bar before the data, at the same size and unmarked."""
    page, everything = series.keyframe, series.parent.series
    if page.index or len(everything) < 2 or is_for_format_1.get():
        return False
    data = everything[1].keyframe
    return bool(is_olympus_data(data) and page.bitspersample < data.bitspersample)


def main_series(tiff: Any) -> Any:
    """The first image, passing over previews that are not marked as such."""
    pictures = [series for series in tiff.series if is_picture(series)] or tiff.series
    areas = [series.keyframe.imagelength * series.keyframe.imagewidth for series in pictures]
    return next(series for series, area in zip(pictures, areas, strict=True) if area * 16 >= max(areas))


def has_its_pages(series: Any) -> bool:
    """False if the metadata describes more pages than the file has, as in one plane saved from a stack."""
    is_described = series.kind in ("imagej", "shaped") and not series.is_truncated
    return bool(not is_described or series.keyframe.size * len(series.parent.pages) >= series.size)


def stack_of(tiff: Any, main: Any, alike: list[Any], offered: Sequence[Any] = ()) -> Stack:
    """One stack of all the series that are `alike`. A notice tells of others that were not `offered`."""
    opened = set(map(id, (*alike, *offered)))
    others = sum(
        len(level) if series.kind == "generic" else 1
        for series in tiff.series
        # A page that happens to be half the size of another is taken by tifffile for a level of it.
        for level in (series.levels if series.kind == "generic" else [series])
        if is_picture(level) and id(level) not in opened
    )
    if not _is_paged(main):
        return replace(_whole(main), notices=left_out(others + len(alike) - 1))
    stacks = [_paged(series) for series in alike]
    stack = stacks[0]
    if len(stacks) > 1:
        pages = [plane for each in stacks for plane in each.pages]
        axes: Axes = (("plane", len(pages)),)
        if main.kind == "generic":  # pages that differ only in compression: back into the file's order
            order = np.argsort([page.index for series in alike for page in series])
            pages = [pages[index] for index in order]
        elif all(each.axes == stack.axes for each in stacks):
            axes = (("position" if main.kind == "ome" else "plane", len(stacks)), *stack.axes)
        stack = replace(stack, axes=axes, pages=pages)
    size = tiff.filehandle.size
    for plane in stack.pages:
        for page in plane:
            page.check(size)
    return replace(stack, notices=stack.notices + left_out(others))


def _axes(series: Any) -> str:
    """An (H, W, C) array saved without naming its axes becomes H pages that are C pixels wide."""
    is_unnamed = series.kind == "shaped" and series.axes == "QYX"
    is_thin = is_unnamed and 4 * series.shape[2] <= min(*series.shape[:2], 128)
    return "YXC" if is_thin else str(series.axes)


def _long_axes(axes: str, shape: tuple[int, ...]) -> list[tuple[str, int]]:
    return [(axis, size) for axis, size in zip(axes, shape, strict=True) if size > 1]


def _is_paged(series: Any) -> bool:
    """Whether each page is rows and columns of the image, as it is in all but some saved arrays."""
    layout = series.keyframe
    inner = _long_axes(layout.axes, layout.shape)
    axes = _long_axes(_axes(series), series.shape)
    last = [("S" if axis in _CHANNEL_AXES else axis, size) for axis, size in axes[len(axes) - len(inner) :]]
    return layout.imagedepth == 1 and last == inner


def _named(axes: list[tuple[str, int]]) -> Axes:
    return tuple((_AXIS_NAMES.get(axis, "plane"), size) for axis, size in axes if size > 1)


def _paged(series: Any) -> Stack:
    layout = series.keyframe
    axes = _long_axes(_axes(series), series.shape)
    outer = axes[: len(axes) - len(_long_axes(layout.axes, layout.shape))]
    count = prod(size for _, size in outer)
    channel_axes = [index for index, (axis, _) in enumerate(outer) if axis in _CHANNEL_AXES]
    channels = prod(outer[index][1] for index in channel_axes)
    height, width, samples = layout.imagelength, layout.imagewidth, channels * layout.samplesperpixel
    check_size(height, width, samples, layout.dtype, count // channels, lazy=True)

    pages: list[Page | None]
    if count > 1 and series.dataoffset is not None:  # one run of samples, perhaps with only the first header
        pages = [Page(layout, [series.dataoffset + index * layout.nbytes], []) for index in range(count)]
    else:
        pages = [None if page is None else Page.of(page) for page in series[:count]]
    grid = np.arange(count).reshape([size for _, size in outer])
    if None in pages:  # keep the part of the data set that this file holds
        is_here = np.array([page is not None for page in pages])[grid]
        grid = grid[np.ix_(*[np.unique(places) for places in is_here.nonzero()])]
    plane_axes = [(axis, size) for (axis, _), size in zip(outer, grid.shape, strict=True)]
    plane_axes = [each for each in plane_axes if each[0] not in _CHANNEL_AXES]
    table = np.moveaxis(grid, channel_axes, range(-len(channel_axes), 0))
    table = table.reshape(prod(size for _, size in plane_axes), -1)
    found = [[page for index in row if (page := pages[index])] for row in table.tolist()]
    whole = [plane for plane in found if len(plane) == table.shape[1]]
    if not whole:
        raise CutShort
    notices: tuple[str, ...] = ()
    if (held := len(whole) * table.shape[1]) < count:
        notices = (
            f"Only {held} of the {count} images of this data set were opened: "
            "the others are in other files, or belong to planes that were never finished.",
        )
    named = _named(plane_axes if len(whole) == len(found) else [("I", len(whole))])
    return Stack(named, any(axis in "CE" for axis, _ in axes), whole, notices=notices)


def _whole(series: Any) -> Stack:
    """Volumes in three-dimensional tiles, and arrays whose pages cut across their axes."""
    sizes = list(zip(_axes(series), series.shape, strict=True))
    outer = [index for index, (axis, _) in enumerate(sizes) if axis not in "YX" + _CHANNEL_AXES]
    channel_axes = [index for index, (axis, _) in enumerate(sizes) if axis in _CHANNEL_AXES]
    rows, columns = _axes(series).index("Y"), _axes(series).index("X")
    shape = (series.shape[rows], series.shape[columns], prod(sizes[index][1] for index in channel_axes))
    planes = prod(sizes[index][1] for index in outer)
    check_size(*shape, series.dtype, planes)
    check_bytes(series.nbytes)
    samples = series.asarray().transpose(*outer, rows, columns, *channel_axes).reshape(planes, *shape)
    has_channel_axis = any(axis in "CE" for axis in _axes(series))
    return Stack(_named([sizes[index] for index in outer]), has_channel_axis, [], samples)
