"""A shape of any form, kept small, that can be stretched over a rectangle of an image."""

import zlib
from dataclasses import dataclass

import numpy as np

from fcm_seg.errors import InputError

_MOST_CELLS = 2**26


@dataclass(frozen=True)
class Stencil:
    height: int
    width: int
    deflated: bytes  # its cells row by row, a bit each

    def __post_init__(self) -> None:
        is_sized = min(self.height, self.width) > 0 and self.height * self.width <= _MOST_CELLS
        if not is_sized or len(self._bytes()) != -(-self.height * self.width // 8):
            raise InputError("The shape of a picked mark is damaged.")

    @staticmethod
    def of(cells: np.ndarray) -> "Stencil":
        return Stencil(cells.shape[0], cells.shape[1], zlib.compress(np.packbits(cells).tobytes()))

    @property
    def cells(self) -> np.ndarray:
        """(height, width) bool."""
        bits = np.unpackbits(np.frombuffer(self._bytes(), np.uint8), count=self.height * self.width)
        return bits.view(bool).reshape(self.height, self.width)

    def at(self, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        """(len(down), len(across)) bool, at places that run from 0 to 1 over the stencil."""
        rows, columns = (
            np.floor(places * length).clip(-1, length).astype(np.intp) + 1
            for places, length in ((down, self.height), (across, self.width))
        )
        return np.pad(self.cells, 1).take(rows, axis=0).take(columns, axis=1)

    def _bytes(self) -> bytes:
        try:
            return zlib.decompressobj().decompress(self.deflated, self.height * self.width // 8 + 2)
        except zlib.error:
            return b""
