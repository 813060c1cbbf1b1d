"""TIFF in all its kinds. tifffile reads the structure; the pixels are fetched when they are wanted."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from fcm_seg.files.reading import ome
from fcm_seg.files.reading.arrange import TURNS, look_up
from fcm_seg.files.reading.arrays import plane_decoder
from fcm_seg.files.reading.faults import MAX_TILE_PIXELS, CutShort, Refusal, check_size, fits_in_memory
from fcm_seg.files.reading.format_1 import is_for_format_1
from fcm_seg.files.reading.imagej import as_measured
from fcm_seg.files.reading.members import Member
from fcm_seg.files.reading.palettes import as_grey, is_annotated_grey, reserves_colours
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.stored import Decode, Level, Stored
from fcm_seg.files.reading.tiff_channels import channel_facts
from fcm_seg.files.reading.tiff_facts import GEO_TAGS, is_georeferenced, tiff_facts, unknown_map_unit
from fcm_seg.files.reading.tiff_images import separate_images, series_name, series_summary
from fcm_seg.files.reading.tiff_pages import Page, read_pages
from fcm_seg.files.reading.tiff_photometric import check_supported, no_data_of, palette_of, photometric_of
from fcm_seg.files.reading.tiff_stack import Stack, has_its_pages, is_picture, main_series, stack_of
from fcm_seg.imaging.source import Block, NotSample
from fcm_seg.imaging.window import Window, merged_cells

_ORIENTATION = 274
_PEEKED = 2048  # pixels a side, which tell a grey picture from a mask with the same palette
_PAGES_COMPARED = 1000
# Depth, description, resolution, palette, extra samples, sample format, JPEG tables, profile, no-data value.
_NEEDED_TAGS = (258, 270, 282, 283, 320, 338, 339, 347, 34675, 42113, *GEO_TAGS)
_RAW = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)


def open_tiff(path: Path, chosen: int | None = None) -> Stored:
    """The main image with all that are like it, or the `chosen` one of `tiff_members`."""
    with _structure(path) as (tiff, description):
        traits = partial(_traits, tiff, description)
        if chosen is None:
            wanted = traits(main := main_series(tiff))
            alike = [
                each for each in tiff.series if each is main or (is_picture(each) and traits(each) == wanted)
            ]
            return _open(path, tiff, description, main, alike, ())
        images = separate_images(tiff, traits)
        return _open(path, tiff, description, images[chosen][0], images[chosen], list(chain(*images)))


def tiff_members(path: Path) -> list[Member]:
    """Empty for a file of one image, as most are."""
    with _structure(path) as (tiff, description):
        images = separate_images(tiff, partial(_traits, tiff, description))
        return [
            Member(series_name(alike[0]), partial(open_tiff, path, index), series_summary(alike))
            for index, alike in enumerate(images if len(images) > 1 else ())
        ]


@contextmanager
def _structure(path: Path) -> Iterator[tuple[Any, ome.Description | None]]:
    options: dict[str, Any] = {"is_mmstack": False, "is_ndtiff": False}  # these would open other files
    description = None
    tiff: Any
    with tifffile.TiffFile(path, **options) as tiff:
        _check_whole(tiff)
        is_imagej = tiff.is_imagej
        if tiff.is_ome:
            options["is_ome"] = False
            with suppress(ElementTree.ParseError):
                description = ome.Description(tiff.ome_metadata or "", path.name)
                options.update(is_ome=True, omexml=description.xml)
        elif all(map(has_its_pages, _series(tiff))):
            yield tiff, None
            return
        else:
            options.update(is_imagej=False, is_shaped=False)
    with tifffile.TiffFile(path, **options) as tiff:
        _series(tiff)
        tiff.is_imagej = is_imagej  # its scale holds even where its count of planes does not
        yield tiff, description


def _series(tiff: Any) -> Any:
    """tifffile takes all pages to be alike if three are, which is safe only in long recordings."""
    if 1 < len(tiff.pages) <= _PAGES_COMPARED:
        tiff.is_uniform = False
    return tiff.series


def _check_whole(tiff: Any) -> None:
    """Refuse what tifffile lets through: pages or tags beyond the end of the file, and camera RAW."""
    if not tiff.pages:
        raise CutShort
    first, file, sizes = tiff.pages.first, tiff.filehandle, tiff.tiff
    if first.is_dng or any(page.photometric in _RAW for page in (first, *(first.pages or ()))):
        raise Refusal("is a camera RAW file, which cannot be opened: export the image as TIFF or PNG")
    last = tiff.pages[-1]  # many writers put the tags last; a TiffFrame has none to check
    for page in {first, last if isinstance(last, tifffile.TiffPage) else first}:
        file.seek(page.offset)
        (count,) = struct.unpack(sizes.tagnoformat, file.read(sizes.tagnosize))
        entries = struct.iter_unpack(
            f"{sizes.byteorder}H{sizes.tagsize - 2}x", file.read(count * sizes.tagsize)
        )
        if any(code in _NEEDED_TAGS and code not in page.tags for (code,) in entries):
            raise CutShort
    check_supported(first)
    check_size(first.imagelength, first.imagewidth, first.samplesperpixel, first.dtype, lazy=True)
    if (link := tiff.pages.next_page_offset) is not None:
        file.seek(link)
        if struct.unpack(sizes.offsetformat, file.read(sizes.offsetsize))[0] >= file.size:
            raise CutShort


def _is_measured(tiff: Any) -> bool:
    """Whether it is a microscopy file, whose values are measurements and whose palette may be a mere tint."""
    return bool(tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk)


def _traits(tiff: Any, description: ome.Description | None, series: Any) -> tuple[Any, ...]:
    """What series must share to be planes of one image."""
    layout = series.keyframe
    palette = palette_of(layout, _is_measured(tiff))
    return (
        (layout.shaped, layout.dtype, layout.bitspersample, layout.photometric, layout.extrasamples),
        None if palette is None else (palette.shape, palette.dtype),
        layout.tags.valueof(_ORIENTATION, 1),
        None if series.kind == "generic" else (series.axes, series.shape),
        description and series.kind == "ome" and description.facts(tiff.series.index(series)),
    )


def _open(
    path: Path,
    tiff: Any,
    description: ome.Description | None,
    main: Any,
    alike: list[Any],
    offered: Sequence[Any],
) -> Stored:
    page, is_measured = main.keyframe, _is_measured(tiff)
    check_supported(page)
    described = description if main.kind == "ome" else None
    stack = stack_of(tiff, main, alike, offered)
    if stack.samples is None:
        planes, height, width = len(stack.pages), page.imagelength, page.imagewidth
        samples = len(stack.pages[0]) * page.samplesperpixel
    else:
        planes, height, width, samples = stack.samples.shape
    decode = _decoder(path, tiff, page, stack, is_measured)

    def peek(sample: int) -> np.ndarray:
        rows = [decode(0, Window(row, 0, row + 1, width)) for row in (0, height // 2, height - 1)]
        return np.array([row.pixels[0, :, sample] for row in rows])

    notices = stack.notices + _missing_images(tiff, main)
    if samples == page.samplesperpixel and palette_of(page, is_measured) is not None:
        photometric = Photometric(profile=page.iccprofile)
    else:
        is_composite = (tiff.imagej_metadata or {}).get("channels", 1) > 1
        is_channels = stack.has_channel_axis or is_composite or samples != page.samplesperpixel
        bits = described.bits(tiff.series.index(main)) if described else 0
        photometric, more = photometric_of(page, samples, is_channels, bits, peek)
        notices += more

    facts = (
        channel_facts(tiff)
        | tiff_facts(tiff, page)
        | (described.facts(tiff.series.index(main)) if described else {})
    )
    if len(stack.pages) == 1 and not is_georeferenced(page) and (unwritten := _unwritten(stack.pages[0][0])):
        facts["not_sample"] = (*facts.get("not_sample", ()), *unwritten)
    if not any(name == "z" for name, _ in stack.axes):
        facts["plane_spacing"] = None
    # GIS programs ignore the orientation, and the georeference describes the pixels as they are stored.
    orientation = 1 if is_georeferenced(page) else page.tags.valueof(_ORIENTATION, 1)
    is_held = fits_in_memory(height, width, samples * page.dtype.itemsize)
    stored = Stored(
        height,
        width,
        decode,
        photometric,
        planes,
        int(orientation) if orientation in TURNS else 1,
        tile=None if is_held else _lazy_tile(stack),
        rereads=stack.samples is None,
        facts=facts | {"plane_axes": stack.axes},
        notices=notices + unknown_map_unit(page, facts),
        levels=() if is_held else _levels(path, tiff, main, alike, is_measured),
    )
    is_imagej = tiff.is_imagej and not is_for_format_1.get()
    return as_measured(stored, tiff.imagej_metadata or {}, page) if is_imagej else stored


def _levels(path: Path, tiff: Any, main: Any, alike: list[Any], is_measured: bool) -> tuple[Level, ...]:
    """A level that is damaged or of another kind is passed over, since the full size can stand in for it."""
    levels, first = [], main.keyframe
    for series in zip(*(each.levels[1:] for each in alike), strict=False):
        page = series[0].keyframe
        if (
            page.dtype == first.dtype
            and series[0].axes == main.axes
            and series[0].size * first.size == main.size * page.size
        ):
            with suppress(Refusal):
                check_supported(page)
                stack = stack_of(tiff, series[0], list(series))
                decode = _decoder(path, tiff, page, stack, is_measured)
                levels.append(Level(page.imagelength, page.imagewidth, decode, _lazy_tile(stack)))
    return tuple(levels)


def _unwritten(page: Page) -> list[NotSample]:
    """The tiles that a slide scanner passed over."""
    layout = page.layout
    if not layout.is_tiled or all(page.lengths) or no_data_of(layout) is not None:
        return []
    tops, lefts = (
        np.append(np.arange(0, side, step), side)
        for side, step in zip((layout.imagelength, layout.imagewidth), page.tile, strict=True)
    )
    lengths = np.resize(page.lengths, (len(tops) - 1, len(lefts) - 1))
    return [NotSample("padding", box) for box in merged_cells(lengths == 0, tops, lefts)]


def _lazy_tile(stack: Stack) -> tuple[int, int]:
    rows, columns = stack.pages[0][0].tile
    if rows * columns > MAX_TILE_PIXELS:
        raise Refusal("is too large to decode in one piece, so save it as a tiled TIFF")
    return rows, columns


def _missing_images(tiff: Any, main: Any) -> tuple[str, ...]:
    stated = (tiff.imagej_metadata or {}).get("images", 1)
    if main.kind in ("imagej", "ome") or stated <= len(tiff.pages):
        return ()
    return (f"The file's description speaks of {stated} images, but it holds only {len(tiff.pages)}.",)


def _decoder(path: Path, tiff: Any, page: Any, stack: Stack, is_measured: bool) -> Decode:
    if (whole := stack.samples) is not None:
        return plane_decoder(lambda: whole)
    no_data = no_data_of(page)
    fill = no_data if no_data is not None and page.dtype.kind == "f" else page.nodata
    layouts = {id(pages[0].layout): pages[0].layout for pages in stack.pages if len(pages) == 1}
    palettes = {key: palette_of(each, is_measured) for key, each in layouts.items()}
    mask = _mask(tiff, page) if len(stack.pages) == 1 else None
    is_grey = all(each is not None and reserves_colours(each) for each in palettes.values() or [None])
    if is_grey and not tiff.is_sem:
        some = Window(0, 0, min(page.imagelength, _PEEKED), min(page.imagewidth, _PEEKED))
        first: Any = palettes[id(stack.pages[0][0].layout)]
        is_grey = is_annotated_grey(read_pages(path, stack.pages[0], some)[..., 0], first)

    def decode(plane: int, window: Window) -> Block:
        samples = read_pages(path, stack.pages[plane], window, fill)
        valid = None if mask is None else read_pages(path, [mask], window)[..., 0] > 0
        palette = palettes.get(id(stack.pages[plane][0].layout))
        if palette is None:
            return Block(samples, valid)
        if no_data is not None:
            valid = (samples[..., 0] != no_data) & (True if valid is None else valid)
        if samples.shape[2] == 2:
            valid = (samples[..., 1] > 0) & (True if valid is None else valid)
        if is_grey:
            return as_grey(samples[..., 0], palette, valid)
        return Block(look_up(samples[..., 0], palette), valid)

    return decode


def _mask(tiff: Any, page: Any) -> Page | None:
    """The page in which GDAL marks the pixels that hold data."""
    for layout in (series.keyframe for series in tiff.series):
        if layout.is_mask and layout is not page and layout.shape == (page.imagelength, page.imagewidth):
            mask = Page.of(layout)
            mask.check(tiff.filehandle.size)
            return mask
    return None
