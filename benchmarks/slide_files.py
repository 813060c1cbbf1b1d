"""Gigapixel slides for the benchmarks: real tissue pictures, laid out as sections on glass."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

SIDE = 32_640  # whole tiles of 240, and 1.07 gigapixels
SPOTS = ((28288, 17664), (13184, 21248), (4736, 19776), (19328, 19584))  # (x, y) in glass and in each tissue
_GLASS = (243, 242, 245)
_PLAN = 8  # pixels to a cell of the plan that says which tissue lies where


def _plan(kinds: int) -> np.ndarray:
    """The kind of tissue in each cell, counted from 1; 0 is glass."""
    random = np.random.default_rng(0)
    fields = gaussian_filter(random.standard_normal((kinds + 1, 128, 128)).astype(np.float32), (0, 7, 7))
    fields[0] += fields.std() * (2.5 * np.hypot(*np.mgrid[-1:1:128j, -1:1:128j]) ** 2 - 0.7)
    size = (SIDE // _PLAN, SIDE // _PLAN)
    return np.argmax([Image.fromarray(each).resize(size, Image.Resampling.BICUBIC) for each in fields], 0)


def _bands(data: Path, height: int) -> Iterator[np.ndarray]:
    paths = sorted(each for each in (data / "real/monuseg").glob("*.png") if "_" not in each.name)[:3]
    tissues = [np.asarray(Image.open(each).convert("RGB")) for each in paths]
    mirrored = [
        np.pad(each, [(0, len(each)), (0, SIDE - each.shape[1]), (0, 0)], "symmetric") for each in tissues
    ]
    plan = _plan(len(tissues))
    for top in range(0, SIDE, height):
        rows = np.arange(top, min(top + height, SIDE))
        band = np.tile(np.array(_GLASS, np.uint8), (len(rows), SIDE, 1))
        cells = band.reshape(len(rows), -1, 3 * _PLAN)
        for kind, tissue in enumerate(mirrored, 1):
            inside = plan[rows // _PLAN] == kind
            cells[inside] = tissue[rows % len(tissue)].reshape(cells.shape)[inside]
        yield band


def write_slide(path: Path, data: Path, has_pyramid: bool) -> None:
    """An Aperio SVS with levels 4 and 16 times smaller, or else a plain tiled TIFF."""
    tile, quarters = 240 if has_pyramid else 256, []
    options = {
        "tile": (tile, tile),
        "compression": "jpeg",
        "compressionargs": {"level": 75},
        "metadata": None,
    }

    def tiles() -> Iterator[np.ndarray]:
        for band in _bands(data, tile):
            if has_pyramid:
                quarters.append(np.asarray(Image.fromarray(band).reduce(4)))
            yield from (band[:, left : left + tile] for left in range(0, SIDE, tile))

    description = f"Aperio Image Library v12\r\n{SIDE}x{SIDE} JPEG/RGB Q=75|MPP = 0.25" * has_pyramid
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(tiles(), shape=(SIDE, SIDE, 3), dtype=np.uint8, description=description, **options)
        if has_pyramid:
            level = Image.fromarray(np.concatenate(quarters))
            tiff.write(np.asarray(level.reduce(8)), description=description, metadata=None)  # the thumbnail
            for each in (level, level.reduce(4)):
                tiff.write(np.asarray(each), description=description, **options)


def slides_in(folder: Path, data: Path) -> dict[str, Path]:
    """Made unless they are there."""
    paths = {"pyramid": folder / "slide.svs", "no pyramid": folder / "flat.tif"}
    for name, path in paths.items():
        if not path.exists():
            write_slide(path.with_suffix(".part"), data, name == "pyramid")
            path.with_suffix(".part").rename(path)
    return paths
