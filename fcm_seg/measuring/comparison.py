"""Comparing a result with a reference mask: Jaccard's index (IoU) for each class, and where they differ."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.arrays import as_image
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.settings import MAX_CLASSES

_OTHER = 255  # the label of reference values that match no class
_MANY_VALUES = 16
_SMUDGE = 0.05  # of white: how far saving as a JPEG moves a mask's flat areas


class ClassAgreement(NamedTuple):
    number: int
    name: str
    value: str  # what stands for it in the reference; empty if nothing does
    iou: float | None  # None where neither holds the class, or the reference says nothing of it
    dice: float | None
    fraction: float  # of the scored pixels
    reference_fraction: float | None


@dataclass(frozen=True, eq=False)
class Comparison:
    classes: tuple[ClassAgreement, ...]
    accuracy: float  # the share of the scored pixels that agree
    scored: int
    is_by_number: bool  # or else values were paired with classes by their overlap
    labels: np.ndarray  # (H, W) uint8, of the result
    expected: np.ndarray  # (H, W) uint8: the reference in class numbers; 0 is not scored

    @property
    def mean_iou(self) -> float:
        return float(np.mean([each.iou for each in self.classes if each.iou is not None]))

    def differences(self, number: int | None = None) -> np.ndarray:
        """(H, W) uint8: 0 not scored, 1 agrees, 2 differs. For one class, 2 is extra and 3 is missed."""
        told = np.array(
            [0, *(each.number if each.reference_fraction is not None else _OTHER for each in self.classes)],
            np.uint8,
        )
        if number is None:
            codes = 1 + (told[self.labels] != self.expected).view(np.uint8)
        else:
            ours, theirs = self.labels == number, self.expected == number
            codes = 1 + (ours & ~theirs).view(np.uint8) + 2 * (theirs & ~ours).view(np.uint8)
        return np.asarray(codes * (self.expected > 0), np.uint8)


class _Values(NamedTuple):
    names: list[str]  # of the reference's values, in rising order
    indices: np.ndarray  # (H, W) uint8, from 1; 0 where it has no data
    has_zero: bool


def compare_labels(result: SegmentedPlane, reference: Any, by_number: bool | None = None) -> Comparison:
    """See `fcm_seg.compare`. The reference is an `Image` or an array."""
    if result.image.is_lazy:
        raise InputError("Comparing with a reference needs the whole image, and this one is too large.")
    labels, count = result.whole_labels(), len(result.numbers)
    names, indices, has_zero = _values(result, reference)
    sizes = len(names) + 1, count + 1
    pairs = (
        np.bincount((a * np.uint16(sizes[1]) + b).ravel(), minlength=sizes[0] * sizes[1])
        for a, b in zip(np.array_split(indices, 16), np.array_split(labels, 16), strict=True)
    )
    overlaps = np.sum(list(pairs), axis=0).reshape(sizes)[1:, 1:]

    named = {str(number): number for number in result.numbers}
    named |= {style.colour.lower(): number for number, style in enumerate(result.model.classes, 1)}
    is_binary = has_zero and len(names) <= 2
    are_numbers = all(name in named for name in names[has_zero:])
    # 0 is a class in masks from other programs. It means unscored where the other values use up the classes.
    zero_counts = has_zero and (is_binary or (len(names) <= count and str(count) not in names))
    if by_number is None:
        by_number = (
            are_numbers and not zero_counts and ("held" in result.model.fit_description or _is_named(result))
        )
    elif by_number and not are_numbers:
        raise InputError(f"The reference holds {', '.join(names)}, and the classes are 1 to {count}.")
    if by_number:
        zero_counts = is_binary and len(names) == 2
        numbers = [named.get(name, _OTHER) for name in names]
    else:
        numbers = [_OTHER] * has_zero + _by_overlap(overlaps, has_zero, zero_counts)
    spare = [number for number in result.numbers if number not in numbers]
    if has_zero:
        numbers[0] = 0 if not zero_counts else spare[0] if len(spare) == 1 else _OTHER
    expected = np.array([0, *numbers], np.uint8)[indices] * (labels > 0)
    overlaps[np.equal(numbers, 0)] = 0
    if not (scored := int(overlaps.sum())):
        raise InputError("The reference says nothing about any pixel that was segmented.")

    rows, agreeing = [], 0
    for number, name in enumerate(result.model.names, 1):
        ours = int(overlaps[:, number - 1].sum())
        if number not in numbers and zero_counts and numbers[0] == _OTHER:  # it is part of the background
            rows.append(ClassAgreement(number, name, "", None, None, ours / scored, None))
            agreeing += int(overlaps[0, number - 1])
            continue
        own = np.equal(numbers, number)
        both, theirs = int(overlaps[own, number - 1].sum()), int(overlaps[own].sum())
        iou, dice = (
            (both / (ours + theirs - both), 2 * both / (ours + theirs)) if ours + theirs else (None, None)
        )
        value = names[numbers.index(number)] if own.any() else ""
        rows.append(ClassAgreement(number, name, value, iou, dice, ours / scored, theirs / scored))
        agreeing += both
    if all(row.iou is None for row in rows):
        raise InputError("The reference is empty, so it is not clear which class it stands for.")
    return Comparison(tuple(rows), agreeing / scored, scored, by_number, labels, expected)


def _is_named(result: SegmentedPlane) -> bool:
    return any(style.name for style in result.model.classes)


def _by_overlap(overlaps: np.ndarray, has_zero: bool, zero_counts: bool) -> list[int]:
    """A class for each value but 0, by the Hungarian method on their IoU."""
    from scipy.optimize import linear_sum_assignment

    counted = overlaps[has_zero and not zero_counts :]
    ious = counted / (counted.sum(axis=0) + counted.sum(axis=1, keepdims=True) - counted).clip(1)
    if zero_counts and len(ious) == 1:  # an empty mask: the commonest class is its background
        return []
    paired = dict(zip(*(each.tolist() for each in linear_sum_assignment(ious, maximize=True)), strict=True))
    return [paired[index] + 1 if index in paired else _OTHER for index in range(zero_counts, len(ious))]


def _values(result: SegmentedPlane, reference: Any) -> _Values:
    image, info = as_image(reference), result.image.info
    if image.info.window != info.window:
        raise InputError(
            f"The reference is {image.info.width} × {image.info.height} pixels, "
            f"and the image is {info.width} × {info.height}."
        )
    if image.planes not in (1, info.planes):
        raise InputError(f"The reference has {image.planes} planes, and the image has {info.planes}.")
    pixels, valid = image.at(result.image.plane if image.planes > 1 else 0).read(info.window)
    is_coloured = bool(
        (pixels != pixels[..., :1]).any(where=True if valid is None else valid[..., np.newaxis])
    )
    if is_coloured and (pixels.shape[2] != 3 or pixels.dtype != np.uint8):
        raise InputError("A reference must hold one value or one colour for each class.")
    codes = (
        pixels.astype(np.int32) @ np.array([65536, 256, 1], np.int32)
        if is_coloured
        else pixels[..., 0] + np.uint8(0)
    )
    counted = codes if valid is None else codes[valid]
    # Masks are long runs of one value, so only the first pixel of each run is sorted.
    values = np.unique(counted.ravel()[np.flatnonzero(np.diff(counted.ravel(), prepend=np.nan))])
    if (
        len(values) > 2
        and (mask := _foreground(pixels, len(values), is_coloured, len(result.numbers))) is not None
    ):
        codes = mask.view(np.uint8)
        values, is_coloured = np.array([0, 1]), False
    indices = (np.searchsorted(values, codes) + 1).astype(np.uint8)
    names = [f"#{value:06x}" if is_coloured else f"{value:g}" for value in values.tolist()]
    return _Values(names, indices if valid is None else indices * valid, bool(len(values) and values[0] == 0))


def _foreground(pixels: np.ndarray, distinct: int, is_coloured: bool, classes: int) -> np.ndarray | None:
    """The foreground of an antialiased binary mask or of an instance mask. None for a mask of classes."""
    values = pixels.max(axis=2).astype(np.float32)
    inner, top = values[1:-1, 1:-1], values.max()
    sides = values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]
    solid = inner[np.logical_and.reduce([inner == side for side in sides])]
    if not is_coloured and len(solid) > inner.size / 10:
        levels, counts = np.unique(solid, return_counts=True)
        is_smudge = np.minimum(levels, top - levels) <= _SMUDGE * top
        if top > MAX_CLASSES and is_smudge.all() and np.sort(counts)[:-2].sum() < 0.01 * len(solid):
            return np.asarray(values > top / 2)
    if distinct <= max(_MANY_VALUES, classes + 1):
        return None
    if not is_coloured and len(solid) > inner.size / 4 and values.min() == 0:
        return np.asarray(values > 0)
    raise InputError(
        f"The reference holds {distinct:,} different values, so it is no mask: "
        "give each class one value or colour."
    )
