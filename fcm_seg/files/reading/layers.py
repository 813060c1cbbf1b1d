"""Marks and areas that were drawn in a paint program and saved as a picture."""

import os
from pathlib import Path

import numpy as np
from PIL import Image as Canvas
from PIL import ImageOps
from PIL.PngImagePlugin import PngImageFile

from fcm_seg.errors import InputError
from fcm_seg.files.reading.faults import Refusal, check_size
from fcm_seg.settings import MAX_CLASSES

_ROUNDING = 8  # how far, in any channel, saving may move a colour
_FAINT = 48  # thin strokes whose colours are closer than this are one class
_FEW_COLOURS, _COLOURS_TRIED = 8, 4096
_MOST_BLURRED = 0.75
_LUMA = (299, 587, 114)


def read_marks(path: str | os.PathLike[str]) -> np.ndarray:
    """(H, W) uint8 class numbers, 0 where unmarked.

    Grey values or palette indices up to 64 are the numbers themselves, as in our own `labels.png` and
    `segmentation.png`. Otherwise each colour on the background is a class, numbered from dark to light.
    """
    picture = _open(Path(path))
    rgb, opaque = _colours(picture)
    if _holds_indices(picture):
        marks = np.array(picture)
    elif _is_grey(rgb, opaque) and 0 < (greys := rgb[0] * opaque).max() <= MAX_CLASSES:
        marks = greys
    else:
        marks = _classes_by_colour(rgb, opaque, Path(path).name)
    if not marks.any():
        raise InputError(f"{Path(path).name} holds no marks.")
    return marks


def read_area(path: str | os.PathLike[str]) -> np.ndarray:
    """(H, W) bool: the white of a black and white mask, or else whatever is painted on the background."""
    rgb, opaque = _colours(_open(Path(path)))
    strength = rgb.max(axis=0)
    if not opaque.all() and not (strength * opaque).any():  # black paint on a clear layer
        return opaque
    is_grey, paper = _is_grey(rgb, opaque), _paper(rgb, opaque)
    if not is_grey and paper == 255:
        strength = 255 - rgb.min(axis=0)
    top = int((strength * opaque).max())
    area = opaque & (strength > (0 if top <= MAX_CLASSES else top // 2 if is_grey else _FAINT))
    if opaque.all() and top > MAX_CLASSES:
        is_photograph = paper is None and np.mean(strength >= top - _FAINT) < _MOST_BLURRED
        if is_photograph or (area.all() and np.ptp(rgb, axis=(1, 2)).max() > _FAINT):
            raise InputError(f"The area in {Path(path).name} must be drawn on black, white or a clear layer.")
    return area


def _open(path: Path) -> Canvas.Image:
    try:
        with path.open("rb") as file:
            # `Canvas.open` has a size limit below that of the images which these layers go with.
            picture = PngImageFile(file) if file.peek(4).startswith(b"\x89PNG") else Canvas.open(file)
            check_size(picture.height, picture.width, 4, np.uint8)
            picture.load()
            return ImageOps.exif_transpose(picture)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}.") from error
    except Refusal as error:
        raise InputError(f"{path.name} {error}.") from error
    except (OSError, ValueError, SyntaxError, Canvas.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture.") from error


def _colours(picture: Canvas.Image) -> tuple[np.ndarray, np.ndarray]:
    """(3, H, W) uint8, and where alpha is over half its maximum, since paint may be translucent."""
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these
        values = np.asarray(picture)
        top = values.max()
        picture = Canvas.fromarray((values * (255 / top) if top > 255 else values).astype(np.uint8))
    *rgb, alpha = map(np.asarray, picture.convert("RGBA").split())
    return np.stack(rgb), alpha > alpha.max() // 2


def _is_grey(rgb: np.ndarray, opaque: np.ndarray) -> bool:
    return not ((rgb[1:] != rgb[0]) & opaque).any()


def _holds_indices(picture: Canvas.Image) -> bool:
    """Whether palette indices are class numbers. Label tools keep index 0 black or clear for unmarked."""
    if picture.mode != "P":
        return False
    swatch = picture.crop((0, 0, 1, 1))
    swatch.putpixel((0, 0), 0)
    *rgb, alpha = np.asarray(swatch.convert("RGBA")).ravel()
    indices = np.asarray(picture)
    if (alpha and any(rgb)) or indices.max() > MAX_CLASSES:
        return False
    used = sum(map(bool, picture.histogram()))  # a soft brush leaves many shades, and none fills an area
    return used <= _FEW_COLOURS or 2 * len(np.unique(indices[_inside_strokes(indices)])) > used


def _inside_strokes(codes: np.ndarray) -> np.ndarray:
    """Where a pixel equals its four neighbours."""
    around = np.pad(codes, 1, mode="edge")
    sides = (around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:])
    return np.logical_and.reduce([codes == side for side in sides])


def _paper(rgb: np.ndarray, opaque: np.ndarray) -> int | None:
    """0 for a black background, 255 for a white one, and None for a clear one or none."""
    black = np.count_nonzero(rgb.max(axis=0) <= _ROUNDING)
    white = np.count_nonzero(rgb.min(axis=0) >= 255 - _ROUNDING)
    if not opaque.all() or max(black, white) < opaque.size / 10:
        return None
    return 0 if black >= white else 255


def _classes_by_colour(rgb: np.ndarray, opaque: np.ndarray, name: str) -> np.ndarray:
    paper = _paper(rgb, opaque)
    if paper is None and opaque.all():
        raise InputError(f"The marks in {name} must be drawn on black, white or a transparent layer.")
    drawn = opaque if paper is None else (rgb ^ np.uint8(paper)).max(axis=0) > _ROUNDING
    codes = np.dstack([*rgb, drawn]).view("<u4")[..., 0]
    values, places, counts = np.unique(codes[drawn], return_inverse=True, return_counts=True)
    colours = values.view(np.uint8).reshape(-1, 4)[:, :3].astype(int)
    is_solid = np.bincount(places, _inside_strokes(codes)[drawn], len(values)) > 0

    # The rims of smooth strokes are blends. They are left unmarked, since they name no class.
    known = [] if paper is None else [np.full(3, paper)]
    for index in np.argsort(-counts, kind="stable")[:_COLOURS_TRIED]:
        colour, apart = colours[index], _ROUNDING if is_solid[index] else _FAINT
        is_ink = is_solid[index] or (len(values) <= _FEW_COLOURS and not _is_blend(colour, known))
        if is_ink and all(np.abs(colour - other).max() > apart for other in known):
            known.append(colour)
    inks = sorted(known[paper is not None :], key=lambda ink: ink @ _LUMA)
    numbers = np.zeros(len(values), np.uint8)
    for number, ink in enumerate(inks[:MAX_CLASSES], 1):
        numbers[np.abs(colours - ink).max(axis=1) <= _ROUNDING] = number
    if len(inks) > MAX_CLASSES or counts[numbers == 0].sum() > _MOST_BLURRED * counts.sum():
        raise InputError(f"The marks in {name} have too many colours; draw each class in one solid colour.")
    marks = np.zeros(codes.shape, np.uint8)
    marks[drawn] = numbers[places]
    return marks


def _is_blend(colour: np.ndarray, inks: list[np.ndarray]) -> bool:
    return any(
        np.linalg.norm(colour - first) + np.linalg.norm(colour - second) < np.linalg.norm(first - second) + 1
        for index, first in enumerate(inks)
        for second in inks[:index]
    )
