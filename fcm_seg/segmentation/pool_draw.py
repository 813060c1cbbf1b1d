"""Which unmarked images and planes a fit learns from. The window and a study draw alike, to get one model."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fcm_seg.imaging.sampling import evenly_spaced
from fcm_seg.imaging.source import ImageInfo

MOST_PLANES, FEWEST_PLANES = 32, 3
FEWEST_IMAGES, MOST_IMAGES = 8, 64
POOLED_PIXELS = 120_000_000  # as many as the window keeps in memory, or each change would decode them again
_LOT_BYTES = 2**16


def lot(path: Path) -> tuple[int, Path]:
    """A file's sort key in the draw: a checksum of its middle, so that neither order nor names matter."""
    with suppress(OSError), path.open("rb") as file:
        size = file.seek(0, 2)
        file.seek(max(0, size - _LOT_BYTES) // 2)
        return zlib.crc32(file.read(_LOT_BYTES), size % 2**32), path
    return zlib.crc32(os.fsencode(path.name)), path  # one of a file's images, or a folder of slices


class Draw(NamedTuple):
    images: int
    slots: int  # planes from each, so that all count alike

    @classmethod
    def of(cls, first: ImageInfo, among: int) -> "Draw":
        """As many as fit in memory, going by the size of the first image that is drawn."""
        room = POOLED_PIXELS // (first.height * first.width * min(first.planes, FEWEST_PLANES))
        images = min(max(room, FEWEST_IMAGES), MOST_IMAGES, among)
        return cls(images, min(first.planes, max(FEWEST_PLANES, MOST_PLANES // images)))

    def planes(self, count: int) -> list[int]:
        """Evenly spaced among an image's `count`."""
        return evenly_spaced(count, self.slots)
