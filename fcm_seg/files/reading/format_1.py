"""Pixels as they were read for projects and models of format 1, whose results depend on them.

Three things differ: a grey palette with annotation colours becomes RGB, Olympus's 8-bit preview is taken for
the image, and ImageJ's look-up tables are applied while its calibration is not.
"""

from contextvars import ContextVar
from pathlib import Path
from typing import Any

from fcm_seg.files.reading import read_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import Block, PixelSource
from fcm_seg.imaging.window import Window

is_for_format_1 = ContextVar("is_for_format_1", default=False)


class Format1Source(PixelSource):
    def __init__(self, path: Path) -> None:
        token = is_for_format_1.set(True)
        try:
            self._source = read_image(path).source
        finally:
            is_for_format_1.reset(token)
        self.info, self.block_shape = self._source.info, self._source.block_shape

    def __reduce__(self) -> tuple[Any, ...]:
        return Format1Source, (self.info.path,)

    def read(self, plane: int, window: Window) -> Block:
        return self._source.read(plane, window)

    def pyramid(self) -> tuple[PixelSource, ...]:
        return self._source.pyramid()


def read_as_format_1(path: Path) -> Image:
    return Image(Format1Source(path))
