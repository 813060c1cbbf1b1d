"""Data bars, labels and padding in many styles, drawn over real pictures, and decoys that are sample."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Drawn = tuple[np.ndarray, np.ndarray]  # RGB pixels, and where they are not sample
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral", "cmss10")
_WORDS = (
    *("HV 15.00 kV", "WD = 10.2 mm", "Mag = 2.50 K X", "SEI", "x5,000", "Det: BSE", "Signal A = InLens"),
    *("12 Mar 2019", "View field: 138 um", "5.0kV 8.1mm x20.0k SE(U)", "spot 3.0", "Sample 14b"),
)
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)


def _font(rng: np.random.Generator, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{rng.choice(_FONTS)}.ttf"), size)


def _panel(
    rng: np.random.Generator, width: int, size: int, framed: bool = False, words: int = 6
) -> np.ndarray:
    """The ink of a scale bar and some lines of text, from 0 to 1."""
    lines, gap = int(rng.integers(1, 4)) if words else 1, int(rng.integers(2, size // 2 + 3))
    height = max(lines, 2) * (size + gap) + gap
    canvas = Image.new("L", (width, height))
    pen, font = ImageDraw.Draw(canvas), _font(rng, size)
    pen.fontmode = rng.choice(["1", "L"])
    scale = int(width * 0.72) if words else size // 2
    for line in range(lines if words else 0):
        left = gap
        for word in rng.choice(_WORDS, int(rng.integers(2, words + 1))):
            if left + (length := font.getlength(word)) < scale:
                pen.text((left, height - (line + 1) * (size + gap)), word, 255, font)
                left += int(length) + int(rng.integers(size, 3 * size))
                if framed and line == 0:
                    pen.line((left - size // 2, 0, left - size // 2, height), 255)
    pen.rectangle((scale, gap + size // 3, width - size // 2, gap + size // 3 + rng.integers(1, 5)), 255)
    pen.text(((scale + width) // 2, gap + size), f"{rng.choice([5, 20, 100, 500])} um", 255, font, "mt")
    if framed:
        pen.rectangle((0, 0, width - 1, height - 1), None, 255, int(rng.integers(1, 3)))
    return np.asarray(canvas)[..., np.newaxis] / 255


def _letter_size(rng: np.random.Generator, picture: np.ndarray) -> int:
    return max(9, round(min(picture.shape[1], picture.shape[0] * 4 / 3) / rng.uniform(40, 75)))


def _laid(picture: np.ndarray, ink: np.ndarray, ground: object, pen: object, top: int, left: int) -> Drawn:
    pixels, truth = picture.copy(), np.zeros(picture.shape[:2], bool)
    place = np.s_[top : top + ink.shape[0], left : left + ink.shape[1]]
    under = ground(pixels[place]) if callable(ground) else np.array(ground)
    pixels[place], truth[place] = (under * (1 - ink) + np.array(pen) * ink).round(), True
    return pixels, truth


def _bar(ground: object, pen: object, framed: bool = False, at_top: bool = False, inset: int = 0) -> Callable:
    def draw(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
        ink = _panel(rng, picture.shape[1] - 2 * inset, _letter_size(rng, picture), framed)
        top = 0 if at_top else len(picture) - len(ink) - inset
        return _laid(picture, ink, ground(rng) if ground is _any_colour else ground, pen, top, inset)

    return draw


def _side_bar(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    pixels, truth = _bar(_BLACK, _WHITE)(picture, rng)
    turns = rng.choice([1, 3])
    return np.rot90(pixels, turns).copy(), np.rot90(truth, turns)


def _any_colour(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(0, (150, 130, 256))


def _box(ground: object, pen: object, wide: bool, framed: bool = False) -> Callable:
    def draw(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
        size, (height, width, _) = _letter_size(rng, picture), picture.shape
        across = int(width * rng.uniform(0.5, 0.8)) if wide else int(size * rng.uniform(5, 9))
        ink, margin = _panel(rng, across, size, framed, 4 * wide), int(rng.choice([0, size]))
        left = rng.choice([margin, width - across - margin])
        return _laid(picture, ink, ground, pen, height - len(ink) - margin, left)

    return draw


def _bare(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    pixels, _ = _bar(lambda under: under, _WHITE)(picture, rng)
    return pixels, (pixels.astype(int) - picture).max(axis=2) > 40


def _noisy_bar(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    """As in a print that was scanned."""
    pixels, truth = _bar((25, 25, 25), (215, 215, 215))(picture, rng)
    return (pixels + rng.normal(0, 4, (*truth.shape, 1))).clip(0, 255).astype(np.uint8), truth


def _filled(picture: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> Drawn:
    return np.where(truth[..., np.newaxis], np.uint8(rng.choice([0, 0, 255])), picture), truth


def _empty_tiles(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    count, (rows, columns) = int(rng.integers(3, 6)), np.indices(picture.shape[:2])
    tiles = rows * count // rows.shape[0] * count + columns * count // rows.shape[1]
    return _filled(picture, np.isin(tiles, rng.choice(count**2, rng.integers(1, 4))), rng)


def _seams(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    count, seam, (rows, columns) = rng.integers(2, 5), rng.integers(1, 7), np.indices(picture.shape[:2])
    down, across = (side // count + seam for side in rows.shape)
    return _filled(picture, (rows % down >= down - seam) | (columns % across >= across - seam), rng)


def _stitched(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    """Tiles that drift, as a stage's do, which leaves steps around them."""
    truth, (height, width, _) = np.ones(picture.shape[:2], bool), picture.shape
    for row, column in np.ndindex(3, 4):
        top = int(height * (0.29 * row + 0.02 * column + rng.uniform(0, 0.01)))
        left = int(width * (0.22 * column + 0.025 * row + rng.uniform(0, 0.01)))
        truth[top : top + int(height * 0.32), left : left + int(width * 0.25)] = False
    return _filled(picture, truth, rng)


def _padded(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
    truth = np.ones(picture.shape[:2], bool)
    truth[tuple(slice(int(side * rng.uniform(0.7, 0.95))) for side in truth.shape)] = False
    return _filled(picture, truth, rng)


def _layer(shade: int, noise: float, wave: float, specks: int = 0) -> Callable:
    def draw(picture: np.ndarray, rng: np.random.Generator) -> Drawn:
        rows, columns = np.indices(picture.shape[:2])
        edge = len(picture) * rng.uniform(0.7, 0.93) + wave * np.sin(columns / rng.uniform(10, 60))
        layer = rng.normal(shade, noise, rows.shape)
        for y, x, radius in rng.uniform((len(picture) * 0.7, 0, 1), (*rows.shape, 6), (specks, 3)):
            layer[np.hypot(rows - y, columns - x) < radius] = 250
        pixels = np.where((rows > edge)[..., np.newaxis], layer.clip(0, 255)[..., np.newaxis], picture)
        return pixels.astype(np.uint8)[:: rng.choice([1, -1])], np.zeros(rows.shape, bool)

    return draw


STYLES: dict[str, Callable[[np.ndarray, np.random.Generator], Drawn]] = {
    "black bar": _bar(_BLACK, _WHITE),
    "black bar, framed cells": _bar(_BLACK, _WHITE, framed=True),
    "white bar": _bar(_WHITE, _BLACK),
    "white bar, framed and inset": _bar(_WHITE, _BLACK, framed=True, inset=3),
    "grey bar": _bar((128, 128, 128), _WHITE),
    "light grey bar, framed": _bar((200, 200, 200), _BLACK, framed=True),
    "coloured bar": _bar(_any_colour, (255, 255, 120)),
    "bar at the top": _bar(_BLACK, _WHITE, at_top=True),
    "bar at a side": _side_bar,
    "see-through bar": _bar(lambda under: under * 0.4, _WHITE),
    "bar with noise": _noisy_bar,
    "text without a ground": _bare,
    "wide black box": _box(_BLACK, _WHITE, wide=True),
    "wide grey box, framed": _box((190, 190, 190), _BLACK, wide=True, framed=True),
    "scale bar in a white box": _box(_WHITE, _BLACK, wide=False),
    "empty tiles": _empty_tiles,
    "seams": _seams,
    "stitched outline": _stitched,
    "padding": _padded,
}
DECOYS: dict[str, Callable[[np.ndarray, np.random.Generator], Drawn]] = {
    "flat layer, straight": _layer(180, 3, 0),
    "flat layer without noise, straight": _layer(180, 0, 0),
    "dark layer with specks, straight": _layer(20, 2, 0, 40),
    "black background with specks": _layer(0, 0, 4, 40),
    "blown-out layer": _layer(255, 0, 3),
}


def as_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    Image.fromarray(pixels.squeeze()).save(file := BytesIO(), "JPEG", quality=quality)
    return np.atleast_3d(np.array(Image.open(file)))
