"""Pixel sources: arrays, stacks and lazy files, all read by plane and window."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.errors import InputError
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

MAX_ARRAY_CHANNELS = 1024
_GATHERED_SIDE = 512
_PICKED_AT_ONCE = 200_000  # pixels to a thread; scattered reads wait for memory, so threads help


class PixelSize(NamedTuple):
    height: float
    width: float
    unit: str


class Resolution(NamedTuple):
    """Pixels to the inch or centimetre, for printing. It says nothing of the scene."""

    down: float
    across: float
    unit: str  # "in" or "cm"


class NotSample(NamedTuple):
    """A rectangle that the instrument drew or never scanned."""

    kind: Literal["data bar", "label", "padding"]  # a mosaic's empty tiles and seams are padding too
    box: Window


class Block(NamedTuple):
    """Pixels, channels last, and which of them count (None when all do). Never written to."""

    pixels: np.ndarray
    valid: np.ndarray | None

    def part(self, where: Any) -> "Block":
        """Both arrays under one index of their leading axes."""
        return Block(self.pixels[where], None if self.valid is None else self.valid[where])


@dataclass(frozen=True, eq=False)
class ImageInfo:
    """What is known of an image apart from its pixels."""

    height: int
    width: int
    channels: int
    dtype: np.dtype
    planes: int = 1
    is_srgb: bool = False  # three channels of display colour, as against stains or bands
    white_level: float | None = None  # only where the file states it
    channel_names: tuple[str, ...] = ()
    # How the file asks for each channel to be shown: sRGB from 0 to 255, and the values of black and of full
    # colour. Each is empty, or has an entry for every channel, which is None where the file does not say.
    channel_colours: tuple[tuple[int, int, int] | None, ...] = ()
    channel_ranges: tuple[tuple[float, float] | None, ...] = ()
    is_calibrated: bool = False  # the file gives its values a unit, as CT numbers have
    plane_axes: tuple[tuple[str, int], ...] = ()  # slowest first, such as (("time", 2), ("z", 24))
    pixel_size: PixelSize | None = None
    plane_spacing: float | None = None  # along z, in the unit of `pixel_size`
    given_spacing: tuple[float, str] | None = None  # by the user, with its unit; it holds for any pixel size
    geo_tags: tuple[tuple[Any, ...], ...] = ()  # the georeference, as tifffile's `extratags`
    frame_interval: tuple[float, str] | None = None  # a time and its unit
    origin: tuple[tuple[str, float], ...] = ()  # ImageJ's, in pixels, such as (("x", 12.5),)
    resolution: Resolution | None = None
    orientation: int = 1  # the EXIF code of the turn from the stored pixels to these
    affine: np.ndarray | None = None  # from the stored voxels of NIfTI or DICOM to RAS coordinates
    nifti_geometry: dict[str, Any] | None = None  # the numbers in a NIfTI header that place it
    not_sample: tuple[NotSample, ...] = ()  # as far as the file's tags say
    is_shown_inverted: bool = False  # larger values are darker, as under ImageJ's inverting look-up table
    path: Path | None = None
    notices: tuple[str, ...] = ()

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)


class PixelSource(ABC):
    """Answers `read(plane, window)` from any thread."""

    info: ImageInfo
    # The size of the blocks that a source too large for memory is best read in; None for any other.
    block_shape: tuple[int, int] | None = None

    @abstractmethod
    def read(self, plane: int, window: Window) -> Block:
        """(h, w, C) pixels, upright and in native byte order. The window lies inside the image."""

    def pyramid(self) -> tuple["PixelSource", ...]:
        """The file's own reduced copies of planes too large for memory, largest first."""
        return ()

    def gather(self, plane: int, rows: np.ndarray, columns: np.ndarray) -> Block:
        """(n, C) pixels at n places inside the image."""
        height, width = self.block_shape or self.info.window.shape()
        if height >= self.info.height and width >= self.info.width:
            return _pick(self.read(plane, self.info.window), rows, columns)
        if width < self.info.width:  # small reads, so that few tiles are decoded for each place
            height, width = min(height, _GATHERED_SIDE), min(width, _GATHERED_SIDE)
        blocks = rows // height * -(-self.info.width // width) + columns // width
        order = np.argsort(blocks, kind="stable")
        pixels = np.empty((len(rows), self.info.channels), self.info.dtype)
        valid = np.ones(len(rows), bool)

        def gather_block(members: np.ndarray) -> None:
            y, x = rows[members], columns[members]
            box = Window.around(y, x)
            picked = _pick(self.read(plane, box), y - box.top, x - box.left)
            pixels[members] = picked.pixels
            if picked.valid is not None:
                valid[members] = picked.valid

        if len(order):
            run_parallel(gather_block, np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1))
        return Block(pixels, None if valid.all() else valid)


def _pick(block: Block, rows: np.ndarray, columns: np.ndarray) -> Block:
    if block.pixels.flags.c_contiguous:
        pixels = np.empty((len(rows), block.pixels.shape[2]), block.pixels.dtype)
        source, target = read_only(block.pixels).view(np.uint8), pixels.view(np.uint8)
        places = read_only(rows, np.intp), read_only(columns, np.intp)
        parts = [slice(start, start + _PICKED_AT_ONCE) for start in range(0, len(rows), _PICKED_AT_ONCE)]
        run_parallel(lambda part: _copy_pixels(source, places[0][part], places[1][part], target[part]), parts)
    else:
        pixels = block.pixels[rows, columns]
    return Block(pixels, None if block.valid is None else block.valid[rows, columns])


@kernel
def _copy_pixels(source: np.ndarray, rows: np.ndarray, columns: np.ndarray, target: np.ndarray) -> None:
    """Copies bytes, so that it compiles once for all types. NumPy's indexing is several times slower."""
    (_, width, size), flat, out = source.shape, source.reshape(-1), target.reshape(-1)
    for index in range(len(rows)):
        start, to = np.uint64((rows[index] * width + columns[index]) * size), np.uint64(index * size)
        out[to] = flat[start]
        if size == 3:
            out[to + np.uint64(1)], out[to + np.uint64(2)] = (
                flat[start + np.uint64(1)],
                flat[start + np.uint64(2)],
            )
        else:
            for byte in range(np.uint64(1), np.uint64(size)):
                out[to + byte] = flat[start + byte]


class ArraySource(PixelSource):
    """Planes held in memory: `pixels` is (planes, H, W, C) and `valid` is (planes, H, W) or None."""

    def __init__(self, pixels: np.ndarray, valid: np.ndarray | None = None, **facts: Any) -> None:
        planes, height, width, channels = pixels.shape
        self.info = ImageInfo(height, width, channels, pixels.dtype, planes, **facts)
        self._planes = Block(pixels, valid)

    def read(self, plane: int, window: Window) -> Block:
        return self._planes.part((plane, *window.slices()))


def check_layout(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "buif":
        raise InputError(
            f"An image must be an array of real numbers, not of {dtype}; read_image opens files."
        )
    if len(shape) not in (2, 3) or 0 in shape or (len(shape) == 3 and shape[2] > MAX_ARRAY_CHANNELS):
        raise InputError(
            f"An image must have the shape (height, width) or (height, width, channels), not {shape}."
        )


def is_alpha(channel: np.ndarray) -> bool:
    """Whether a fourth channel looks like alpha: most of what is not clear is fully opaque."""
    opaque = np.iinfo(channel.dtype).max if channel.dtype.kind in "ui" else 1
    return bool(2 * np.count_nonzero(channel == opaque) > np.count_nonzero(channel))


def valid_in_all(masks: Iterable[np.ndarray | None]) -> np.ndarray | None:
    """The intersection of some masks of valid pixels; None if every pixel is valid."""
    partial = [mask for mask in masks if mask is not None and not mask.all()]
    return reduce(np.logical_and, partial) if partial else None


def valid_pixels(array: np.ndarray, has_alpha: bool) -> np.ndarray | None:
    """Of an (H, W, C) array, which may be a masked one: those that are finite, unmasked and not clear."""
    pixels = np.asarray(array)
    unmasked = np.asarray(~np.ma.getmaskarray(array).any(axis=2)) if np.ma.is_masked(array) else None
    return valid_in_all([finite_pixels(pixels), unmasked, pixels[..., 3] > 0 if has_alpha else None])


def finite_pixels(pixels: np.ndarray) -> np.ndarray | None:
    """Where no channel holds NaN, an infinity or the -3.4e38 that marks no data; None if everywhere."""
    limit = np.float32(3e38)
    if pixels.dtype.kind != "f" or (-limit < pixels.min() and pixels.max() < limit):
        return None
    return np.asarray((np.abs(pixels) < limit).all(axis=-1))
