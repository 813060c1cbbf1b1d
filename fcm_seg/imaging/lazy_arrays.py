"""Dask and Zarr arrays as images that are never held whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.extras import extra_command
from fcm_seg.imaging.source import Block, ImageInfo, PixelSource, check_layout, is_alpha, valid_pixels
from fcm_seg.imaging.window import Window

_BLOCK_SIDE = 1024
_CACHE_BYTES = 2**28
_handed: ContextVar[tuple[Window, Block] | None] = ContextVar("handed", default=None)


class DaskSource(PixelSource):
    """Computes the blocks that are read, and keeps the last few."""

    def __init__(self, data: Any) -> None:
        try:
            import dask.array
        except ImportError as error:
            raise InputError(f"A Zarr array needs Dask; install it with: {extra_command('dask')}") from error
        if not hasattr(data, "shape"):
            raise InputError('A Zarr group is no image; pass one of its arrays, such as group["0"].')
        array = data if isinstance(data, dask.array.Array) else dask.array.from_zarr(data)
        if np.isnan(array.shape).any():
            raise InputError("The array's size is unknown; call its compute_chunk_sizes() first.")
        check_layout(array.shape, array.dtype)
        self.array = dask.array.atleast_3d(array).rechunk({2: -1})
        height, width, channels = map(int, self.array.shape)
        tall, wide = (side * max(1, _BLOCK_SIDE // side) for side in self.array.chunksize[:2])
        self.block_shape = (tall, wide)
        middle = Window(height // 2, width // 2, height // 2, width // 2).grown(_BLOCK_SIDE // 2)
        self._has_alpha = channels == 4 and bool(is_alpha(self._computed(middle)[..., 3]))
        channels -= self._has_alpha
        self.info = ImageInfo(height, width, channels, array.dtype.newbyteorder("="), is_srgb=channels == 3)
        size = min(tall, height) * min(wide, width) * channels * array.dtype.itemsize
        self._block = lru_cache(max(2, _CACHE_BYTES // size))(
            lambda window: self._interpreted(self._computed(window))
        )

    def __getstate__(self) -> dict[str, Any]:
        """A worker's copy has no pixels of its own: each task hands it some."""
        return {"info": self.info, "block_shape": self.block_shape, "_has_alpha": self._has_alpha}

    @contextmanager
    def handed(self, window: Window, pixels: np.ndarray) -> Iterator[None]:
        """Inside a task of Dask's, read from the pixels that it has computed already."""
        token = _handed.set((window, self._interpreted(pixels)))
        try:
            yield
        finally:
            _handed.reset(token)

    def read(self, plane: int, window: Window) -> Block:
        if handed := _handed.get():
            if not handed[0].contains(window):
                raise RuntimeError("A field read beyond its halo.")
            return handed[1].part(window.slices_in(handed[0]))
        assert self.block_shape
        places = window.grid_cells(*self.block_shape)
        if len(places) == 1:
            return self._block(places[0]).part(window.slices_in(places[0]))
        pixels = np.empty((*window.shape(), self.info.channels), self.info.dtype)
        valid = np.ones(window.shape(), bool)
        for place in places:
            shared = place.clipped(window)
            part = self._block(place).part(shared.slices_in(place))
            pixels[shared.slices_in(window)] = part.pixels
            if part.valid is not None:
                valid[shared.slices_in(window)] = part.valid
        return Block(pixels, None if valid.all() else valid)

    def _computed(self, window: Window) -> np.ndarray:
        return self.array[window.clipped(Window(0, 0, *self.array.shape[:2])).slices()].compute()

    def _interpreted(self, stored: np.ndarray) -> Block:
        pixels = np.ascontiguousarray(stored[..., : self.info.channels], self.info.dtype)
        return Block(pixels, valid_pixels(stored, self._has_alpha))
