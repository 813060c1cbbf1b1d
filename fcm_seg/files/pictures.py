"""The rasters that can be exported, each computed one window at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fcm_seg.display.cutout import DEFAULT_SOFTNESS, cut_outs
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.masks import class_mask
from fcm_seg.segmentation.segmented import Maps, SegmentedPlane

_DTYPES = {"membership": "uint16", "entropy": "uint16", "memberships": "float32", "misfit": "uint16"}
_CUTOUTS_AT_ONCE = 8  # they share a pass, and each holds a byte a pixel meanwhile
_MISFIT_STEPS = 1000  # grey levels for a misfit of 1


@dataclass(frozen=True)
class Picture:
    """One file's pixels: `what` is mask, membership or cutout with a class number, or else segmentation,
    labels, entropy, misfit or memberships (all classes as floats)."""

    what: str
    number: int = 0
    softness: float | None = None

    @property
    def stem(self) -> str:
        return f"{self.what}_{self.number:02}" if self.number else self.what

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(_DTYPES.get(self.what, "uint8"))

    @property
    def samples(self) -> int:
        return 4 if self.what == "cutout" else 1

    def layers(self, result: SegmentedPlane) -> int:
        return len(result.numbers) if self.what == "memberships" else 1

    def memberships_needed(self, result: SegmentedPlane) -> Sequence[int]:
        if self.what == "memberships":
            return result.numbers
        return [self.number] if self.what == "membership" else []


def pictures_of(kind: str, result: SegmentedPlane, softness: float | None) -> list[Picture]:
    """The rasters that an export kind stands for; none for the table and the figure."""
    if kind in ("masks", "memberships", "cutouts"):
        return [Picture(kind.removesuffix("s"), number, softness) for number in result.numbers]
    whats = {"labels": ("segmentation", "labels"), "entropy": ("entropy",), "float": ("memberships",)}
    return [Picture(what) for what in whats.get(kind, ())]


def soft_classes(result: SegmentedPlane, pictures: Sequence[Picture]) -> list[int]:
    return sorted({number for picture in pictures for number in picture.memberships_needed(result)})


class Patch:
    """Several pictures' pixels in one window, from one pass of the model over it."""

    def __init__(self, result: SegmentedPlane, pictures: Sequence[Picture], window: Window) -> None:
        whats = {picture.what for picture in pictures}
        self._result = result
        self._soft = soft_classes(result, pictures)
        self._maps: Maps = result.window(
            window, memberships=self._soft, entropy="entropy" in whats, misfit="misfit" in whats
        )
        self.labels: np.ndarray = self._maps.labels
        self._cutouts = _cutouts(result, [each for each in pictures if each.what == "cutout"], window)

    def pixels(self, picture: Picture) -> np.ndarray:
        """(layers, h, w), or (1, h, w, 4) for a cut-out. Ask for each picture once, in their order."""
        maps = self._maps
        match picture.what:
            case "memberships":
                return maps.memberships
            case "membership":
                values = _levels(maps.memberships[self._soft.index(picture.number)], 65535)
            case "entropy":
                values = _levels(maps.entropy, 65535)
            case "misfit":
                values = _levels(maps.misfit, _MISFIT_STEPS)
            case "mask":
                values = np.negative(self._mask(picture.number).view(np.uint8))  # True becomes 255
            case "cutout":
                values = next(self._cutouts)
            case _:
                values = self.labels
        return values[np.newaxis]

    def _mask(self, number: int) -> np.ndarray:
        if self._result.model.classes[number - 1].cutoff is None:
            return self.labels == number
        return class_mask(self._result, number, self._maps.window)


def _cutouts(result: SegmentedPlane, pictures: list[Picture], window: Window) -> Iterator[np.ndarray]:
    for start in range(0, len(pictures), _CUTOUTS_AT_ONCE):
        some = pictures[start : start + _CUTOUTS_AT_ONCE]
        softness = DEFAULT_SOFTNESS if some[0].softness is None else some[0].softness
        yield from cut_outs(result, [each.number for each in some], softness, window)


def _levels(values: np.ndarray, scale: float) -> np.ndarray:
    levels = values * np.float32(scale)
    levels += np.float32(0.5)
    return np.minimum(levels, np.float32(65535), out=levels).astype(np.uint16)


def palette(result: SegmentedPlane) -> np.ndarray:
    """(classes + 1, 3) uint8, indexed by label."""
    return np.array([(0, 0, 0), *(each.rgb for each in result.model.classes)], np.uint8)
