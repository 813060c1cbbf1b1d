"""The table of classes."""

from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.clustering.prototypes import leaders
from fcm_seg.compiled import kernel, read_only, summing_kernel
from fcm_seg.imaging.source import PixelSize
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.components import find_components
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.tile import Tile
from fcm_seg.threads import run_parallel

UNDECIDED_MARGIN = 0.2
_BLOCK = 256


@dataclass(frozen=True)
class ClassRow:
    number: int
    name: str
    pixels: int
    fraction: float | None  # of the pixels of all classes that are not ignored; None for an ignored class
    area: float  # in `unit`
    unit: str  # such as "µm²", or "px" where the pixel size is unknown
    # Only in a detailed table, and None for a class without pixels:
    means: tuple[float, ...] | None = None  # of each channel, as stored
    objects: int | None = None  # areas joined by sides or corners; None also for an image too large to hold
    undecided: float | None = None  # the share whose two largest memberships are within 0.2


def class_table(
    result: SegmentedPlane, detailed: bool = True, progress: Progress = no_progress
) -> list[ClassRow]:
    """A row for each class, from the full-size labels. Without `detailed` it only counts pixels."""
    if not detailed:
        return rows_from_counts(result, pixel_counts(result, progress))
    labels = None if result.image.is_lazy else result.whole_labels(portion(progress, 0, 0.3))
    channels = result.image.info.channels

    def measure(tile: Tile) -> np.ndarray:
        own, leads = leaders(tile.memberships())
        np.copyto(own, tile.labels() if labels is None else labels[tile.window.slices()])
        pixels = result.image.read(tile.window).pixels
        is_narrow = pixels.dtype in (np.uint8, np.uint16)  # float32 holds a block's sum of these exactly
        values = np.array(pixels, None if is_narrow else float, order="C")
        planes = np.zeros((2 + channels, _BLOCK), np.float32 if is_narrow else float)
        sums = np.zeros((len(result.numbers) + 1, 2 + channels))
        _add_up(own.ravel(), leads.ravel(), values.ravel(), planes, sums)
        return sums

    totals = np.sum(result.map_tiles(measure, progress=portion(progress, 0.3, 0.9)), axis=0)
    objects = None if labels is None else count_labels(find_components(labels).labels, len(result.numbers))
    rows = rows_from_counts(result, totals[:, 0].astype(np.int64))
    for index, row in enumerate(rows):
        if objects is not None:
            rows[index] = row = replace(row, objects=int(objects[row.number]))
        if row.pixels:
            share, *means = (totals[row.number, 1:] / row.pixels).tolist()
            rows[index] = replace(row, undecided=share, means=tuple(means))
    return rows


def rows_from_counts(result: SegmentedPlane, counts: np.ndarray) -> list[ClassRow]:
    """Rows from the number of pixels with each label, 0 included."""
    classes, (pixel_area, unit) = result.model.classes, area_of_pixel(result.pixel_size)
    pixels = counts[1 : len(classes) + 1].tolist()
    total = sum(count for count, style in zip(pixels, classes, strict=True) if not style.ignored)
    return [
        ClassRow(
            number, name, count, None if style.ignored else count / max(total, 1), count * pixel_area, unit
        )
        for number, name, style, count in zip(
            result.numbers, result.model.names, classes, pixels, strict=True
        )
    ]


def area_of_pixel(size: PixelSize | None) -> tuple[float, str]:
    return (size.height * size.width, f"{size.unit}²") if size else (1, "px")


def pixel_counts(result: SegmentedPlane, progress: Progress = no_progress) -> np.ndarray:
    """(classes + 1,) int64: how many pixels have each label, 0 included."""
    classes = len(result.numbers)
    if result.image.is_lazy:
        parts = result.map_tiles(lambda tile: count_labels(tile.labels(), classes), progress=progress)
    else:
        flat = result.whole_labels(progress).ravel()
        parts = run_parallel(
            lambda start: count_labels(flat[start : start + 2**21], classes), range(0, flat.size, 2**21)
        )
    return np.asarray(np.sum(parts, axis=0))


def count_labels(labels: np.ndarray, classes: int) -> np.ndarray:
    """As `np.bincount`, which would first widen every label to 8 bytes."""
    counts = np.zeros(classes + 1, np.int64)
    _count(read_only(labels).ravel(), counts)
    return counts


@kernel
def _count(labels: np.ndarray, counts: np.ndarray) -> None:
    for start in range(0, labels.size, 16384):
        part = labels[start : start + 16384]
        for label in range(counts.size):
            found = np.uint16(0)
            for index in range(part.size):
                found = np.uint16(found + (part[index] == np.uint8(label)))
            counts[label] += found


@summing_kernel
def _add_up(
    labels: np.ndarray, leads: np.ndarray, values: np.ndarray, planes: np.ndarray, sums: np.ndarray
) -> None:
    """For each label above 0: its pixels, those undecided, and the sum of each channel of flat `values`.

    A block holds few labels, and a masked sum for each vectorises, where adding pixel by pixel does not.
    """
    channels, nothing = sums.shape[1] - 2, planes[0, 0]
    for start in range(0, labels.size, _BLOCK):
        own, lead, stored = labels[start : start + _BLOCK], leads[start:], values[start * channels :]
        lowest, highest = own[0], own[0]
        for index in range(own.size):
            lowest, highest = min(lowest, own[index]), max(highest, own[index])
            planes[0, index], planes[1, index] = 1, lead[index] < np.float32(UNDECIDED_MARGIN)
        for channel in range(channels):
            plane, samples = planes[2 + channel], stored[channel:]
            if channels == 3:  # a stride that is known when compiling vectorises too
                for index in range(own.size):
                    plane[index] = samples[3 * index]
            else:
                for index in range(own.size):
                    plane[index] = samples[np.uint64(channels * index)]
        for label in range(max(lowest, 1), highest + 1):
            for row in range(channels + 2):
                plane, total = planes[row], nothing
                for index in range(own.size):
                    value = plane[index]
                    total += value if own[index] == np.uint8(label) else nothing
                sums[label, row] += total
