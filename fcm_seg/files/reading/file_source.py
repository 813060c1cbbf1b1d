"""The pixel source of a file: planes, or parts of a huge plane, decoded on demand and kept for a while."""

import weakref
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import count
from math import lcm
from pathlib import Path
from stat import S_ISDIR
from threading import Lock
from typing import Any

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.files.reading.addresses import Address
from fcm_seg.files.reading.arrange import packed, swaps_axes, turned_window, undoing, upright
from fcm_seg.files.reading.faults import MAX_BYTES, Refusal, explained
from fcm_seg.files.reading.recognition import version_files
from fcm_seg.files.reading.sidecars import with_sidecar
from fcm_seg.files.reading.stored import Level, Stored
from fcm_seg.imaging.source import Block, ImageInfo, PixelSource
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

CACHE_BYTES = 320_000_000
_BLOCK_SIDE = 2048
_CELL_SIDE, _SQUARE = 256, 512
_CONVERTED_CELL_SIDE = 1024  # a colour conversion is set up anew for each cell
_TABULATED_PIXELS = 2**26  # from which a table of all 2**24 colours pays
_TURNED = (
    "The image was turned upright, as its orientation tag asks. ImageJ and some other programs ignore that "
    "tag: to lay masks over the image there, export the upright image with them."
)

Key = tuple[Hashable, ...]
Version = tuple[int, int]
Reopen = Callable[[Path, Version], PixelSource]  # how a pickled source comes back


def file_version(path: Path) -> Version:
    """Of the file that holds an image, or of all the images in its folder."""
    place = Address.of(path).place
    status = place.stat()
    if not S_ISDIR(status.st_mode):
        return status.st_size, status.st_mtime_ns
    files = [each.stat() for each in version_files(place)]
    return sum(each.st_size for each in files), sum(each.st_mtime_ns + each.st_ctime_ns for each in files)


class FileSource(PixelSource):
    """Holds no file open. It decodes by cells: a plane, or a few tiles of one that is too large."""

    def __init__(self, path: Path, kind: str, version: Version, stored: Stored, reopen: Reopen) -> None:
        stored = with_sidecar(stored, path)
        self._reopen = reopen
        self._path, self._kind, self.version, self._stored = path, kind, version, stored
        # Planes beyond memory share one budget, since a project may be reading several slides at once.
        self._cache, self._id = _TILES if stored.tile else _Cache(), _CacheId(bool(stored.tile))
        self._whole = Window(0, 0, stored.height, stored.width)
        self._cell_shape = _cell_shape(stored.tile, _CELL_SIDE) if stored.tile else self._whole.shape()
        first_cell = Window(0, 0, *self._cell_shape).clipped(self._whole)
        first = self._samples(0, first_cell)

        photometric = stored.photometric
        if photometric.white and first.pixels[::16].max() > photometric.white:  # the tag is wrong
            photometric = replace(photometric, white=None)
        self._interpret = photometric.interpreter(first.pixels.shape[2], first.pixels.dtype)
        self.info = self._describe()
        if stored.tile:
            self.block_shape = self._upright_pair(_block_shape(stored.tile, stored.width))
            if stored.height * stored.width > _TABULATED_PIXELS:
                self._interpret.tabulate()
            if self._interpret.is_slow_to_start:
                self._cell_shape = _cell_shape(stored.tile, _CONVERTED_CELL_SIDE)
        else:
            self._cache.get((self._id.number, self._whole, 0, first_cell), partial(self._shown, first))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, (self._path, self.version)

    def read(self, plane: int, window: Window) -> Block:
        if self.block_shape is None:
            return self._cell(plane, self._whole).part(window.slices())
        with explained(self._path, self._kind):
            return self._assemble(plane, window)

    def gather(self, plane: int, rows: np.ndarray, columns: np.ndarray) -> Block:
        is_coarse = self.block_shape and self._cell_shape[1] > _SQUARE
        return PixelSource.gather(_Squares(self) if is_coarse else self, plane, rows, columns)

    def pyramid(self) -> tuple[PixelSource, ...]:
        return self._pyramid

    @cached_property
    def _pyramid(self) -> tuple[PixelSource, ...]:
        levels = sorted(self._stored.levels if self._stored.tile else (), key=lambda level: -level.width)
        return tuple(_LevelSource(self, level) for level in levels)

    def _upright_pair(self, pair: Any) -> Any:
        return (pair[1], pair[0]) if swaps_axes(self._stored.orientation) else (pair[0], pair[1])

    def _describe(self) -> ImageInfo:
        stored, interpret = self._stored, self._interpret
        facts = dict(stored.facts)
        for name in ("pixel_size", "resolution"):
            if pair := facts.get(name):
                facts[name] = pair._make((*self._upright_pair(pair), pair.unit))
        is_tagged_as_turned = stored.orientation != 1 and "affine" not in facts
        names = facts.pop("channel_names", ())
        if len(set(names) - {""}) == len(names) == interpret.channels and not interpret.is_srgb:
            facts["channel_names"] = names
        for name in ("channel_colours", "channel_ranges"):
            if len(facts.get(name, ())) != interpret.channels or interpret.is_srgb:
                facts.pop(name, None)
        if stored.planes > 1:
            facts.setdefault("plane_axes", (("plane", stored.planes),))
        height, width = self._upright_pair(self._whole.shape())
        facts["not_sample"] = tuple(
            each._replace(box=turned_window(each.box, stored.orientation, height, width))
            for each in facts.get("not_sample", ())
        )
        return ImageInfo(
            height,
            width,
            interpret.channels,
            interpret.dtype,
            stored.planes,
            is_srgb=interpret.is_srgb,
            white_level=None if interpret.white_level is None else float(interpret.white_level),
            path=self._path,
            orientation=stored.orientation,
            notices=stored.notices + interpret.notices + (_TURNED,) * is_tagged_as_turned,
            **facts,
        )

    def _samples(self, plane: int, cell: Window) -> Block:
        if self._stored.rereads and file_version(self._path) != self.version:
            raise Refusal("has changed since it was opened, so open it again")
        samples, valid = self._stored.decode(plane, cell)
        samples = np.atleast_3d(samples.view(np.uint8) if samples.dtype == bool else samples)
        if samples.shape[:2] != cell.shape():
            raise Refusal("is damaged: its pixels are not the size that its header declares")
        return Block(packed(samples), None if valid is None or valid.all() else valid)

    def _shown(self, samples: Block) -> Block:
        pixels, valid = self._interpret(samples)
        orientation = self._stored.orientation
        if valid is not None:
            valid = packed(upright(valid[..., None], orientation))[..., 0]
        return Block(packed(upright(pixels, orientation)), valid)

    def _cell(self, plane: int, cell: Window) -> Block:
        def decode() -> Block:
            with explained(self._path, self._kind):
                return self._shown(self._samples(plane, cell))

        return self._cache.get((self._id.number, self._whole, plane, cell), decode)

    def _assemble(self, plane: int, window: Window) -> Block:
        info, orientation = self.info, self._stored.orientation
        if window.height * window.width * info.channels * info.dtype.itemsize > MAX_BYTES:
            raise Refusal("is too large to hold in memory at once, so read it window by window")
        wanted = turned_window(window, undoing(orientation), *self._whole.shape())
        pixels = np.empty((*window.shape(), info.channels), info.dtype)
        valid = np.ones(window.shape(), bool)

        def paste(cell: Window) -> bool:
            cell = cell.clipped(self._whole)
            block, place = self._cell(plane, cell), turned_window(cell, orientation, info.height, info.width)
            shared = place.clipped(window)
            pixels[shared.slices_in(window)] = block.pixels[shared.slices_in(place)]
            if block.valid is not None:
                valid[shared.slices_in(window)] = block.valid[shared.slices_in(place)]
            return block.valid is not None

        has_gaps = run_parallel(paste, wanted.grid_cells(*self._cell_shape))
        return Block(pixels, valid if any(has_gaps) and not valid.all() else None)


class _LevelSource(FileSource):
    """A level of a file's pyramid. It shares the full size's cache, and is interpreted in the same way."""

    def __init__(self, full: FileSource, level: Level) -> None:
        vars(self).update(vars(full))
        self._stored = replace(full._stored, **level._asdict(), levels=())
        self._whole = Window(0, 0, level.height, level.width)
        tile = level.tile or self._whole.shape()
        side = _CONVERTED_CELL_SIDE if self._interpret.is_slow_to_start else _CELL_SIDE
        self._cell_shape = _cell_shape(tile, side)
        self.block_shape = self._upright_pair(_block_shape(tile, level.width))
        height, width = self._upright_pair(self._whole.shape())
        self.info = replace(full.info, height=height, width=width, pixel_size=None, resolution=None)


class _Squares(PixelSource):
    """A file of large tiles or strips, read in small cached squares. Each window must lie in one square.

    A fit samples the same squares many times, and the whole tiles around them would not stay in the cache.
    """

    def __init__(self, full: FileSource) -> None:
        self._full, self.info, self.block_shape = full, full.info, (_SQUARE, _SQUARE)

    def read(self, plane: int, window: Window) -> Block:
        square = window.grid_cells(_SQUARE, _SQUARE)[0].clipped(self.info.window)
        key = self._full._id.number, plane, square
        return _SQUARES.get(key, partial(self._full.read, plane, square)).part(window.slices_in(square))


class _CacheId:
    """The number under which a file and its levels are cached. Their blocks go when it is collected."""

    _numbers = count()

    def __init__(self, is_shared: bool) -> None:
        self.number = next(self._numbers)
        for cache in (_TILES, _SQUARES) * is_shared:
            weakref.finalize(self, cache.forget, self.number).atexit = False


def _cell_shape(tile: tuple[int, int], side: int) -> tuple[int, int]:
    """Whole tiles, or strips, that make up about `side` squared pixels."""
    columns = tile[1] * max(side // tile[1], 1)
    return tile[0] * max(side**2 // (columns * tile[0]), 1), columns


def _block_shape(tile: tuple[int, int], width: int) -> tuple[int, int]:
    if tile[1] < width:
        return _cell_shape(tile, _BLOCK_SIDE)
    # Strips are as wide as the image. Blocks of them stay tall beside their halo, and fit tiles when written.
    unit = min(lcm(tile[0], 16), 256)
    return -(-max(_BLOCK_SIDE**2 // width, 128) // unit) * unit // 16 * 16, width


class _Cache:
    """The most recently used blocks. Threads that want the same block wait for one decoding of it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._blocks: dict[Key, Future[Block]] = {}
        self._sizes: dict[Key, int] = {}
        self._bytes = 0
        self._forgotten: list[int] = []

    def forget(self, name: int) -> None:
        """Drop a file's blocks. The garbage collector may call this while the lock is held."""
        self._forgotten.append(name)
        if self._lock.acquire(blocking=False):
            try:
                names, self._forgotten = self._forgotten, []
                for key in [key for key in self._sizes if key[0] in names]:
                    del self._blocks[key]
                    self._bytes -= self._sizes.pop(key)
            finally:
                self._lock.release()

    def get(self, key: Key, decode: Callable[[], Block]) -> Block:
        with self._lock:
            known = self._blocks.pop(key, None)
            future = self._blocks[key] = known or Future()
        if known is None:
            try:
                block = decode()
            except BaseException as error:
                with self._lock:
                    del self._blocks[key]
                future.set_exception(error)
                raise
            future.set_result(block)
            self._account(key, sum(array.nbytes for array in block if array is not None))
        return future.result()

    def _account(self, key: Key, size: int) -> None:
        with self._lock:
            self._sizes[key] = size
            self._bytes += size
            # Two always stay: the plane on screen and the one that a background job is reading.
            while self._bytes > CACHE_BYTES and len(self._sizes) > 2:
                oldest = next(key for key in self._blocks if key in self._sizes)
                del self._blocks[oldest]
                self._bytes -= self._sizes.pop(oldest)


_TILES, _SQUARES = _Cache(), _Cache()
