"""The table of classes, for the window and for studies.

Its rows come from totals, which add up over tiles and planes: an array with a row for each label from 0, and
columns for the pixels, the undecided pixels, the sum of each channel, the objects that a plane adds to its
stack, and the objects that it shows. The last two are NaN if they were not counted.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from threading import Lock
from typing import Any

import numpy as np

from fcm_seg.clustering.prototypes import leaders
from fcm_seg.compiled import kernel, read_only, summing_kernel
from fcm_seg.imaging.colour import channel_names
from fcm_seg.imaging.source import ImageInfo, PixelSize
from fcm_seg.measuring.distribution import Distribution
from fcm_seg.measuring.finding import Objects, find_objects
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.objects.components import Components, PlaneJoiner, find_components
from fcm_seg.objects.counting import Counting
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.tile import Tile
from fcm_seg.threads import run_parallel

UNDECIDED_MARGIN = 0.2
ADDED, OBJECTS = -2, -1  # columns of the totals
_COLUMNS = ("name", "pixels", "fraction", "area", "unit", "objects", "undecided", "counted")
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
    objects: int | None = None  # None also for an image too large to hold
    undecided: float | None = None  # the share whose two largest memberships are within 0.2
    counted: str | None = None  # how the objects were counted: "connected" or "split"
    sizes: Distribution | None = None  # of the objects' diameters, if the class is chosen for counting

    def cells(self, channels: Sequence[str]) -> dict[str, Any]:
        """By the column names of every CSV file that holds classes. `channels` are the `mean_names`."""
        means = zip_longest((f"mean_{name}" for name in channels), self.means or ())
        cells = {"class": self.number, **{name: getattr(self, name) for name in _COLUMNS}, **dict(means)}
        if self.sizes:
            cells |= {"d10": self.sizes.d10, "d50": self.sizes.d50, "d90": self.sizes.d90}
            cells["diameter_unit"] = self.sizes.unit
        return cells


def class_table(
    result: SegmentedPlane, detailed: bool = True, progress: Progress = no_progress
) -> list[ClassRow]:
    """A row for each class, from the full-size labels. Without `detailed` it may only count pixels.

    >>> {row.name: row.fraction for row in class_table(segment(image, 3))}
    """
    classes = len(result.numbers)
    labels = None if result.image.is_lazy else result.whole_labels(portion(progress, 0, 0.3))
    if labels is not None and not detailed:
        parts = run_parallel(partial(count_labels, classes=classes), np.array_split(labels, 8))
        return class_rows(result, np.sum(parts, axis=0)[:, np.newaxis])
    totals = _plane_totals(result, labels, portion(progress, 0.3, 0.7))
    if labels is None:
        return class_rows(result, totals)
    totals[:, OBJECTS] = count_labels(find_components(labels).labels, classes)
    rows = class_rows(result, totals)
    for number, found in chosen_objects(result, portion(progress, 0.7, 1)).items():
        rows[number - 1] = _recounted(
            rows[number - 1], result, found, found.runs.ids_on(result.image.plane) - 1
        )
    return rows


def stack_table(result: SegmentedPlane, progress: Progress = no_progress) -> list[ClassRow]:
    """As `class_table`, over all the planes of a stack."""
    counter = AreaCounter(result)

    def measure(plane: int) -> np.ndarray:
        own = result.at(plane)
        labels = None if own.image.is_lazy else own.whole_labels()
        totals = _plane_totals(own, labels)
        if labels is not None:
            counter.add(plane, labels, totals)
        return totals

    totals = run_parallel(measure, range(result.image.planes), portion(progress, 0, 0.6))
    return stack_rows(result, np.array(totals), portion(progress, 0.6, 1))


def stack_rows(
    result: SegmentedPlane, totals: np.ndarray, progress: Progress = no_progress
) -> list[ClassRow]:
    """The rows of a whole image or stack, from the totals of each plane."""
    summed = totals.sum(axis=0)
    summed[:, OBJECTS] = summed[:, ADDED]
    rows = class_rows(result, summed)
    for number, found in chosen_objects(result, progress).items():
        rows[number - 1] = _recounted(rows[number - 1], result, found, slice(None))
    return rows


def chosen_objects(result: SegmentedPlane, progress: Progress = no_progress) -> dict[int, Objects]:
    """Of each class that is chosen for counting. An image too large to hold has none."""
    numbers = [number for number in result.numbers if result.model.classes[number - 1].counting]
    turns = in_turn([] if result.image.is_lazy else numbers, progress)
    return {number: find_objects(result, number, progress=report) for number, report in turns}


def _recounted(row: ClassRow, result: SegmentedPlane, found: Objects, chosen: Any) -> ClassRow:
    diameters = found.diameters[chosen]
    return replace(row, objects=len(diameters), sizes=Distribution.of(diameters, Voxel.of(result).unit))


def _plane_totals(
    result: SegmentedPlane, labels: np.ndarray | None, progress: Progress = no_progress
) -> np.ndarray:
    return np.sum(result.map_tiles(lambda tile: measure_tile(result, labels, tile)[1], progress=progress), 0)


class AreaCounter:
    """Counts the connected areas of a stack whose planes come from any thread, in about their order."""

    def __init__(self, result: SegmentedPlane) -> None:
        layout, self._lock = Layout.of(result.image.info), Lock()
        self._volumes, self._frames = layout.volumes.tolist(), layout.places()[0].tolist()
        self._joiners: dict[int, PlaneJoiner] = defaultdict(PlaneJoiner)
        self._waiting: dict[int, tuple[Components, np.ndarray]] = {}

    def add(self, plane: int, labels: np.ndarray, totals: np.ndarray) -> None:
        """Fills in the objects of a plane's totals, at the latest when the planes before it have come."""
        found, frame = find_components(labels), self._frames[plane]
        totals[:, OBJECTS] = totals[:, ADDED] = count_labels(found.labels, len(totals) - 1)
        due = self._volumes[frame]
        with self._lock:
            self._waiting[plane] = found, totals
            while due and due[0] in self._waiting:
                found, totals = self._waiting.pop(due.pop(0))
                if due or frame in self._joiners:
                    totals[:, ADDED] = self._joiners[frame].add(found)[: len(totals)]
            if not due:
                self._joiners.pop(frame, None)


def measure_tile(
    result: SegmentedPlane, labels: np.ndarray | None, tile: Tile
) -> tuple[np.ndarray, np.ndarray]:
    """One tile's labels, and its totals without the objects. `labels` are the plane's, if they are known."""
    own, leads = leaders(tile.memberships())
    pixels, valid = result.annotated.read(tile.window)
    if labels is not None:
        np.copyto(own, labels[tile.window.slices()])
    elif valid is not None:
        own *= valid
    is_narrow = pixels.dtype in (np.uint8, np.uint16)  # float32 holds a block's sum of these exactly
    values = np.array(pixels, None if is_narrow else float, order="C")
    planes = np.zeros((2 + pixels.shape[2], _BLOCK), np.float32 if is_narrow else float)
    totals = np.zeros((len(result.numbers) + 1, len(planes) + 2))
    totals[:, ADDED:] = np.nan
    _add_up(own.ravel(), leads.ravel(), values.ravel(), planes, totals)
    return own, totals


def class_rows(result: SegmentedPlane, totals: np.ndarray) -> list[ClassRow]:
    """The rows for some totals, which may have only their first column."""
    pixel_area, unit = area_of_pixel(result.pixel_size)
    is_counted = [False, *(not style.ignored for style in result.model.classes)]
    counted = max(int(totals[is_counted, 0].sum()), 1)
    rows = []
    for number, name in enumerate(result.model.names, 1):
        pixels, details = int(totals[number, 0]), totals[number, 1:]
        row = ClassRow(
            number, name, pixels, pixels / counted if is_counted[number] else None, pixels * pixel_area, unit
        )
        if details.size and np.isfinite(details[OBJECTS]):
            counting = result.model.classes[number - 1].counting or Counting(split=False)
            row = replace(row, objects=int(details[OBJECTS]), counted=counting.method)
        if details.size and pixels:
            undecided, *means = (details[:ADDED] / pixels).tolist()
            row = replace(row, undecided=undecided, means=tuple(means))
        rows.append(row)
    return rows


def mean_names(info: ImageInfo) -> tuple[str, ...]:
    """The channels' names, or their numbers where the file's names repeat, since each heads a column."""
    is_distinct = len(set(info.channel_names)) == info.channels
    return channel_names(info if is_distinct else replace(info, channel_names=()))


def area_of_pixel(size: PixelSize | None) -> tuple[float, str]:
    return (size.height * size.width, f"{size.unit}²") if size else (1, "px")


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
    channels, nothing = len(planes) - 2, planes[0, 0]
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
