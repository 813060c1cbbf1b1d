"""Decoding any window of a TIFF's pages, from any thread, with the file opened only meanwhile."""

from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PLANARCONFIG

from fcm_seg.files.reading.arrange import copy_pixels
from fcm_seg.files.reading.faults import CutShort, Refusal
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

_TASK_BYTES = 1 << 20
_PLAIN_TASK_BYTES = 1 << 23  # for uncompressed rows, where opening the file is much of the cost


class Page(NamedTuple):
    """Where the samples of one page lie."""

    layout: Any  # the tifffile.TiffPage whose size, type and compression it shares
    offsets: Sequence[int]
    lengths: Sequence[int]
    jpeg_tables: bytes | None = None

    @classmethod
    def of(cls, page: Any) -> "Page":
        """From one of tifffile's pages or frames, while its file is open."""
        layout = page.keyframe
        layout.init_decode()
        return cls(layout, page.dataoffsets, page.databytecounts, page.jpegtables)

    @property
    def tile(self) -> tuple[int, int]:
        """The smallest piece that can be read."""
        layout = self.layout
        if layout.is_final:
            return 1, layout.imagewidth
        if layout.is_tiled:
            return layout.tilelength, layout.tilewidth
        return min(layout.rowsperstrip, layout.imagelength), layout.imagewidth

    def check(self, file_size: int) -> None:
        layout = self.layout
        if layout.is_final:
            end = self.offsets[0] + layout.nbytes
        else:
            rows, columns = layout.imagelength, layout.imagewidth
            pieces = layout.shaped[0] * -(-rows // self.tile[0]) * -(-columns // self.tile[1])
            if min(len(self.offsets), len(self.lengths)) < pieces:
                raise Refusal(f"is damaged: it declares {columns:,} × {rows:,} pixels but holds fewer")
            end = max(map(sum, zip(self.offsets, self.lengths, strict=False)))
        if end > file_size:
            raise CutShort


def read_pages(path: Path, pages: Sequence[Page], window: Window, fill: float = 0) -> np.ndarray:
    """(h, w, samples): the samples of these pages side by side. `fill` stands in for tiles never written."""
    layout = pages[0].layout
    layers, _, _, _, interleaved = layout.shaped
    result = np.empty((*window.shape(), len(pages) * layers * interleaved), layout.dtype)
    parts = [(page, layer) for page in pages for layer in range(layers)]

    def read_piece(piece: Window) -> None:
        piece = piece.clipped(window)

        def read_part(index: int) -> None:
            page, layer = parts[index]
            target = result[piece.slices_in(window)][..., index * interleaved : (index + 1) * interleaved]
            with path.open("rb") as file:
                if page.layout.is_final:
                    _read_rows(file, page, layer, piece, target)
                else:
                    _read_tiles(file, page, layer, piece, target, fill)

        run_parallel(read_part, range(len(parts)))

    rows, columns = pages[0].tile
    task_bytes = _PLAIN_TASK_BYTES if layout.is_final and len(parts) == 1 else _TASK_BYTES
    tiles = max(task_bytes // (rows * columns * interleaved * result.itemsize), 1)
    across = min(tiles, -(-window.width // columns))
    aligned = window._replace(top=window.top // rows * rows, left=window.left // columns * columns)
    run_parallel(read_piece, aligned.split(rows * (tiles // across), columns * across))
    return result


def _read_rows(file: BufferedReader, page: Page, layer: int, piece: Window, target: np.ndarray) -> None:
    """Uncompressed rows go straight to their place if their layout allows."""
    layout = page.layout
    dtype = layout.dtype.newbyteorder(layout.parent.byteorder)
    shape = (piece.height, layout.imagewidth, target.shape[2])
    is_direct = target.flags.c_contiguous and (target.shape, target.dtype) == (shape, dtype)
    rows = target if is_direct else np.empty(shape, dtype)
    file.seek(page.offsets[0] + (layer * layout.imagelength + piece.top) * rows[0].nbytes)
    if file.readinto(rows.reshape(-1).view(np.uint8).data) < rows.nbytes:
        raise CutShort
    if not is_direct:
        copy_pixels(rows[:, piece.left : piece.right], target)


def _read_tiles(
    file: BufferedReader, page: Page, layer: int, piece: Window, target: np.ndarray, fill: float
) -> None:
    layout = page.layout
    rows, columns = page.tile
    down, across = -(-layout.imagelength // rows), -(-layout.imagewidth // columns)
    for tile in piece.grid_cells(rows, columns):
        shared = tile.clipped(piece)
        index = (layer * down + tile.top // rows) * across + tile.left // columns
        if not (page.offsets[index] and page.lengths[index]):
            target[shared.slices_in(piece)] = fill
            continue
        file.seek(page.offsets[index])
        samples = _decode_tile(page, file.read(page.lengths[index]), index)
        copy_pixels(samples[shared.slices_in(tile)], target[shared.slices_in(piece)])


def _decode_tile(page: Page, encoded: bytes, index: int) -> np.ndarray:
    """(h, w, samples). tifffile drops LERC's mask, and fails on RGB whose bands are JPEGs of their own."""
    layout = page.layout
    if layout.compression == COMPRESSION.LERC:
        values, is_stored = imagecodecs.lerc_decode(encoded, masks=True)
        values = np.atleast_3d(values)
        if values.shape[2] < layout.shaped[4]:  # the mask stands in for alpha
            alpha = np.ones(values.shape[:2], bool) if is_stored is None else is_stored
            return np.dstack([values, alpha * np.uint8(255)])
        if is_stored is not None and values.dtype.kind == "f":
            values[~is_stored] = np.nan
        return values
    if layout.compression == COMPRESSION.JPEG and layout.planarconfig == PLANARCONFIG.SEPARATE:
        return np.atleast_3d(imagecodecs.jpeg_decode(encoded, tables=page.jpeg_tables))
    volume = layout.decode(encoded, index, jpegtables=page.jpeg_tables, jpegheader=layout.jpegheader)[0]
    return np.asarray(volume[0])
