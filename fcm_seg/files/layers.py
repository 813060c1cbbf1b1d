"""Marks and areas that were drawn in a paint program and saved as a picture."""

import os
from pathlib import Path

import numpy as np
from PIL import Image as Canvas
from PIL import ImageOps

from fcm_seg.errors import InputError
from fcm_seg.segmentation.settings import MAX_CLASSES

_SAME_COLOUR = 48  # how far, in any channel, a program's rounding may move a colour
_MOST_BLURRED = 0.75


def read_marks(path: str | os.PathLike[str]) -> np.ndarray:
    """(H, W) uint8 class numbers, 0 where unmarked.

    Grey values or palette indices up to 64 are the numbers themselves, as in our own `labels.png` and
    `segmentation.png`. Otherwise each colour on the background is a class, numbered from dark to light.
    """
    picture = _open(Path(path))
    numbers = _class_numbers(picture)
    return _classes_by_colour(_rgba(picture), Path(path).name) if numbers is None else numbers


def read_area(path: str | os.PathLike[str]) -> np.ndarray:
    """(H, W) bool: True where the picture is drawn on, which is where it is neither black nor transparent."""
    rgba = _rgba(_open(Path(path)))
    opaque, strength = rgba[..., 3] > 127, rgba[..., :3].max(axis=2)
    if not opaque.all() and not strength[opaque].any():  # black paint on a clear layer
        return opaque
    top = int(strength[opaque].max(initial=0))
    return opaque & (strength > (top // 2 if top > MAX_CLASSES else 0))


def _open(path: Path) -> Canvas.Image:
    try:
        with path.open("rb") as file:
            picture = Canvas.open(file)
            picture.load()
            return ImageOps.exif_transpose(picture)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}.") from error
    except (OSError, ValueError, SyntaxError, Canvas.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture.") from error


def _rgba(picture: Canvas.Image) -> np.ndarray:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these
        values = np.asarray(picture)
        top = values.max()
        picture = Canvas.fromarray((values * (255 / top) if top > 255 else values).astype(np.uint8))
    return np.asarray(picture.convert("RGBA"))


def _class_numbers(picture: Canvas.Image) -> np.ndarray | None:
    if picture.mode == "P":
        indices = np.asarray(picture)
        # Paint programs order a palette as they please; label tools keep index 0 for "nothing".
        first = _rgba(picture).reshape(-1, 4)[np.argmin(indices)]
        is_blank = indices.min() == 0 and (first[3] == 0 or not first[:3].any())
        if is_blank and indices.max() <= MAX_CLASSES and _is_solid(indices):
            return indices.copy()
    rgba = _rgba(picture)
    grey = rgba[..., 0] * (rgba[..., 3] > 127)
    is_grey = (rgba[..., 0] == rgba[..., 1]).all() and (rgba[..., 0] == rgba[..., 2]).all()
    return grey if is_grey and 0 < grey.max() <= MAX_CLASSES else None


def _is_solid(indices: np.ndarray) -> bool:
    """Whether the values are a few inks, and not the many shades of a soft brush."""
    used = np.unique(indices[indices > 0])
    return len(used) <= 8 or set(used) <= set(np.unique(indices[_inside_strokes(indices)]))


def _inside_strokes(codes: np.ndarray) -> np.ndarray:
    """Where a pixel equals its four neighbours."""
    around = np.pad(codes, 1, mode="edge")
    sides = (around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:])
    return np.logical_and.reduce([codes == side for side in sides])


def _classes_by_colour(rgba: np.ndarray, name: str) -> np.ndarray:
    clear = rgba[..., 3] <= 127
    codes = np.ascontiguousarray(rgba).view("<u4")[..., 0] | np.uint32(0xFF000000)
    codes[clear] = 0
    background = np.uint32(0) if clear.any() else _paper(codes, name)
    drawn = codes != background
    values, places, counts = np.unique(codes[drawn], return_inverse=True, return_counts=True)
    colours = values.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].astype(int)
    paper = None if clear.any() else np.array([background & 255] * 3, int)
    # The rims of smooth strokes are blends. They are left unmarked, since they name no class.
    solid = np.bincount(places, _inside_strokes(codes)[drawn], len(values)) > 0
    inks: list[np.ndarray] = []
    for index in np.argsort(-counts, kind="stable")[:4096]:
        known = inks if paper is None else [paper, *inks]
        is_new = all(
            np.abs(colours[index] - ink).max() > (8 if solid[index] else _SAME_COLOUR) for ink in known
        )
        if is_new and (solid[index] or (len(values) <= 8 and not _is_blend(colours[index], known))):
            inks.append(colours[index])
    numbers = np.zeros(len(values), np.uint8)
    for number, ink in enumerate(sorted(inks, key=lambda ink: ink @ (299, 587, 114))[:MAX_CLASSES], 1):
        numbers[np.abs(colours - ink).max(axis=1) <= 4] = number
    if not len(values):
        raise InputError(f"{name} holds no marks.")
    if len(inks) > MAX_CLASSES or counts[numbers == 0].sum() > _MOST_BLURRED * counts.sum():
        raise InputError(f"The marks in {name} have too many colours; draw each class in one solid colour.")
    marks = np.zeros(codes.shape, np.uint8)
    marks[drawn] = numbers[places]
    return marks


def _paper(codes: np.ndarray, name: str) -> np.uint32:
    """Black or white, whichever there is more of."""
    black, white = np.uint32(0xFF000000), np.uint32(0xFFFFFFFF)
    count, colour = max((np.count_nonzero(codes == colour), colour) for colour in (black, white))
    if count < codes.size / 10:
        raise InputError(f"The marks in {name} must be drawn on black, white or a transparent layer.")
    return colour


def _is_blend(colour: np.ndarray, inks: list[np.ndarray]) -> bool:
    return any(
        np.linalg.norm(colour - first) + np.linalg.norm(colour - second) < np.linalg.norm(first - second) + 1
        for index, first in enumerate(inks)
        for second in inks[:index]
    )
