"""The small grey picture in which bars and labels are looked for."""

import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.imaging.source import Block


def shades_of(block: Block, step: int, limits: tuple[float, float] | None) -> np.ndarray:
    """(h, w) uint8 from every `step`-th pixel. `limits` are black and white, unless the values are 8-bit."""
    pixels = block.pixels
    if limits is None and pixels.shape[2] == 3:
        shades = np.empty(pixels[::step, ::step].shape[:2], np.uint8)
        _luma(read_only(pixels), step, shades)
        return read_only(shades)
    values = pixels[::step, ::step, :3]
    values = values[..., 0] if values.shape[2] == 1 else values.max(axis=2)
    if limits is not None:
        if block.valid is not None:
            values = np.where(block.valid[::step, ::step], values, limits[0])
        scaled = np.subtract(values, limits[0], dtype=np.float32 if values.itemsize < 4 else np.float64)
        scaled *= 255.5 / (limits[1] - limits[0])
        values = scaled.clip(0, 255, out=scaled)
    return read_only(values, np.uint8)


@kernel
def _luma(pixels: np.ndarray, step: int, shades: np.ndarray) -> None:
    """BT.601 luma, which JPEG keeps sharper than the colours."""
    for y in range(shades.shape[0]):
        row, out = pixels[y * step].reshape(-1), shades[y]
        for x in range(out.size):
            at = np.uint64(3 * step * x)
            out[x] = (77 * row[at] + 150 * row[at + np.uint64(1)] + 29 * row[at + np.uint64(2)]) >> 8
