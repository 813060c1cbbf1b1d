"""One plane of a pixel source."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.overview import Reductions
from fcm_seg.imaging.source import Block, ImageInfo, PixelSize, PixelSource
from fcm_seg.imaging.window import Window

Value = TypeVar("Value")
_REMEMBERED, _REMEMBERED_PLANES = 24, 8
_memory_lock = Lock()


@dataclass(frozen=True, eq=False)
class Image:
    """A picture, or the current plane of a stack."""

    source: PixelSource
    plane: int = 0
    _memory: dict[tuple[int, str, Hashable], Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not 0 <= self.plane < self.planes:
            raise InputError(f"There is no plane {self.plane}: the planes are 0 to {self.planes - 1}.")

    @property
    def info(self) -> ImageInfo:
        return self.source.info

    @property
    def pixels(self) -> np.ndarray:
        """(H, W, C), upright, at the file's own depth, without alpha."""
        return self.read(self.info.window).pixels

    @property
    def valid(self) -> np.ndarray | None:
        """(H, W) bool, or None when every pixel counts."""
        return self.read(self.info.window).valid

    @property
    def planes(self) -> int:
        return self.info.planes

    @property
    def pixel_size(self) -> PixelSize | None:
        return self.info.pixel_size

    @property
    def is_lazy(self) -> bool:
        """Whether a whole plane is too large to hold."""
        return self.source.block_shape is not None

    def at(self, plane: int) -> "Image":
        return self if plane == self.plane else Image(self.source, plane, self._memory)

    @property
    def has_reductions(self) -> bool:
        return self.is_lazy and self.info.path is not None

    @property
    def reductions(self) -> Reductions:
        return self.remember(None, lambda: Reductions(self.source, self.plane), "reductions")

    def read(self, window: Window, step: int = 1, is_hurried: bool = True) -> Block:
        """Every `step`-th pixel of a window, from its top left corner on.

        A file beyond memory answers from its `reductions` instead, so such a read is only for display.
        If it `is_hurried`, it may come from a coarser level or from an unfinished overview.
        """
        if step > 1 and self.has_reductions:
            return self.reductions.read(window, step, is_hurried)
        return self.source.read(self.plane, window).part(np.s_[::step, ::step])

    def forget(self) -> None:
        """Drop all that is remembered, on every plane."""
        with _memory_lock:
            self._memory.clear()

    def remember(self, key: Hashable, compute: Callable[[], Value], large: str = "") -> Value:
        """Keep the last few things derived from this image, so that a changed control redoes little.

        Give a bulky thing a name as `large`. It then has a cache of its own, which holds only the latest
        value for each of a few planes.
        """
        key = (self.plane, large, key)
        with _memory_lock:
            if key in self._memory:
                value: Value = self._memory.pop(key)
                self._memory[key] = value
                return value
            for outdated in [each for each in self._memory if large and each[:2] == key[:2]]:
                del self._memory[outdated]
        value = compute()
        with _memory_lock:
            self._memory[key] = value
            alike = [each for each in self._memory if each[1] == large]
            if len(alike) > (_REMEMBERED_PLANES if large else _REMEMBERED):
                del self._memory[alike[0]]
        return value
