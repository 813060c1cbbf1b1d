"""A result's objects: connected or split, then cut and joined by hand, then filtered.

What took long is kept for as long as the labels stay the same, so that the slider and strokes answer at once.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.masks import rim_counts
from fcm_seg.measuring.memory import Memory, memory_of
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.measuring.units import conversion
from fcm_seg.objects.components import Components, find_components, join_planes
from fcm_seg.objects.counting import Counting
from fcm_seg.objects.editing import edited
from fcm_seg.objects.intensities import Intensities
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs
from fcm_seg.objects.shapes import equivalent_diameters
from fcm_seg.objects.splitting import Splitter, splitter
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel

MOST_VOXELS = 2**30  # that are split at once, at about 9 bytes each


class Objects(NamedTuple):
    """The objects of one class, in every plane of the image."""

    runs: Runs
    counting: Counting
    diameters: np.ndarray  # equivalent, in the voxel's unit
    touches_edge: np.ndarray
    specks: int  # how many were left out as far below the typical size
    filtered: int  # and how many by the limits in `counting`


def counted_classes(result: SegmentedPlane) -> list[int]:
    """The classes that were chosen for counting. With none, all that are not ignored."""
    classes = dict(enumerate(result.model.classes, 1))
    chosen = [number for number, each in classes.items() if each.counting]
    return chosen or [number for number, each in classes.items() if not each.ignored]


def likeliest_class(result: SegmentedPlane) -> int:
    """The most compact class, leaving out the one with most of the image's border as the background."""
    labels, count = result.footprint, len(result.numbers) + 1
    inner = labels[1:, 1:][(labels[1:, 1:] == labels[:-1, 1:]) & (labels[1:, 1:] == labels[1:, :-1])]
    compactness = np.bincount(inner, minlength=count)[1:] / (
        np.bincount(labels.ravel(), minlength=count)[1:] + 1
    )
    compactness[rim_counts(result)[1:].argmax()] = -1
    compactness[[each.ignored for each in result.model.classes]] = -2
    return int(compactness.argmax()) + 1


def describe_counting(result: SegmentedPlane) -> dict[str, str]:
    """For `result.methods`: how the chosen classes are counted, if there are any."""
    sentences = [
        each.counting.describe(name)
        for each, name in zip(result.model.classes, result.model.names, strict=True)
        if each.counting
    ]
    methods = {"objects": " ".join(sentences)} if sentences else {}
    if methods and result.document.object_edits:
        methods["object_edits"] = "Some objects of this image were cut or joined by hand."
    return methods


def object_ids(
    result: SegmentedPlane, number: int, split: bool = False, progress: Progress = no_progress
) -> np.ndarray:
    """The int32 ids of class `number`'s objects, 0 elsewhere: (H, W), or (planes, H, W) for a stack.

    With `split=True`, touching objects are separated and specks far below the typical size are left out.
    Otherwise an object is a connected area. If the class is counted by the same method, its settings, cuts
    and joins apply, and the ids are those of the table. Objects join across a z-stack, but not across time.

    >>> segment(image, 2).objects(2, split=True).max()  # the count
    """
    ids = find_objects(result, number, bool(split), progress).runs.array()
    return ids if result.image.planes > 1 else ids[0]


def find_objects(
    result: SegmentedPlane, number: int, split: bool | None = None, progress: Progress = no_progress
) -> Objects:
    """The objects of a class, found by its own counting method unless `split` is given."""
    result.check_class(number)
    if result.image.is_lazy:
        raise InputError("Measuring objects needs the whole image, and this one is too large.")
    chosen = result.model.classes[number - 1].counting
    if chosen and split not in (None, chosen.split):  # its limits and strokes were made for other objects
        chosen = None
    counting = chosen or Counting(split=bool(split))
    edits, memory = result.document.object_edits if chosen else (), memory_of(result)

    # Classes that are not counted share one cache slot, to save memory.
    slot = number if chosen or counting.split or result.image.planes > 1 else 0

    def find() -> Objects:
        keeps_specks = counting.smallest is not None  # the user's own limit replaces ours
        runs, specks = memory.recall(
            ("unedited", slot),
            (number, counting.split, counting.splitting, keeps_specks),
            lambda: _unedited(result, number, counting, keeps_specks, memory, progress),
        )
        return _filtered(result, edited(runs, edits), counting, specks)

    with memory.lock:
        return memory.recall(("objects", slot), (number, counting, edits), find)


def _unedited(
    result: SegmentedPlane,
    number: int,
    counting: Counting,
    keeps_specks: bool,
    memory: Memory,
    progress: Progress,
) -> tuple[Runs, int]:
    volumes, info = Layout.of(result.image.info).volumes.tolist(), result.image.info
    shape = (len(volumes[0]), info.height, info.width)
    if counting.split and np.prod(shape) > MOST_VOXELS:
        raise InputError(
            f"Splitting objects takes volumes of up to {MOST_VOXELS:,} voxels, and this is larger."
        )
    frames = memory.recall("areas", (), lambda: _components(result, volumes, portion(progress, 0, 0.4)))

    def areas(frame: int) -> Runs:
        return Runs(shape, frames[frame].runs_of(number))

    def prepare(frame: int, report: Progress = no_progress) -> Splitter | None:
        def read(plane: int, rows: slice) -> tuple[np.ndarray, np.ndarray | None]:
            top, bottom, _ = rows.indices(info.height)
            return result.image.at(volumes[frame][plane]).read(Window(top, 0, bottom, info.width))

        return splitter(areas(frame), read, Voxel.of(result).spacing, report)

    def prepare_all() -> list[Splitter | None]:
        rest = portion(progress, 0.4, 1)
        if shape[0] == 1 < len(frames):
            return run_parallel(prepare, range(len(frames)), rest)
        return [prepare(frame, report) for frame, report in in_turn(range(len(frames)), rest)]

    splitters = (
        memory.recall(("splitters", number), (), prepare_all) if counting.split else [None] * len(frames)
    )
    parts, specks = zip(
        *(
            each.objects(counting.splitting, keeps_specks) if each else (areas(at), 0)
            for at, each in enumerate(splitters)
        ),
        strict=True,
    )
    return Runs.stacked(parts, volumes), sum(specks)


def _components(result: SegmentedPlane, volumes: list[list[int]], progress: Progress) -> list[Components]:
    """The connected areas of all classes, in each frame."""
    if result.image.planes == 1:
        return [find_components(result.whole_labels(progress))]
    found = run_parallel(
        lambda plane: find_components(result.at(plane).whole_labels()), range(result.image.planes), progress
    )
    return [join_planes([found[plane] for plane in planes]) for planes in volumes]


def _filtered(result: SegmentedPlane, runs: Runs, counting: Counting, specks: int) -> Objects:
    voxel, is_volume = Voxel.of(result), Layout.of(result.image.info).is_volume
    sizes, at_edge = runs.sizes(), _touches_edge(result, runs)
    diameters = equivalent_diameters(sizes * voxel.size, is_volume)
    is_kept = ~at_edge | counting.at_edge
    if counting.smallest or counting.largest:
        if counting.unit == "px":
            compared = equivalent_diameters(sizes * voxel.size / voxel.width ** (2 + is_volume), is_volume)
        elif factor := conversion(voxel.unit, counting.unit):
            compared = diameters * factor
        else:
            raise InputError(
                f"The limits to the objects' size are in {counting.unit}, and this image is measured in "
                f"{voxel.unit}. Give its pixel size, or remove the limits."
            )
        is_kept &= (compared >= (counting.smallest or 0)) & (compared <= (counting.largest or np.inf))
    kept = runs if is_kept.all() else runs.selected(is_kept)
    return Objects(kept, counting, diameters[is_kept], at_edge[is_kept], specks, runs.count - kept.count)


def _touches_edge(result: SegmentedPlane, runs: Runs) -> np.ndarray:
    """Whether each object reaches the side of the image or volume, an excluded area, or one without data."""
    (planes, height, width), table, layout = runs.shape, runs.table, Layout.of(result.image.info)
    is_outer = np.zeros((planes, height), bool)
    is_outer[:, [0, -1]] = True
    is_outer[layout.volumes[:, [0, -1]]] |= layout.is_volume
    at_side = is_outer.reshape(-1)[table[:, LINE]] | (table[:, START] == 0) | (table[:, STOP] == width)
    touches = np.bincount(table[at_side, ID], minlength=runs.count + 1)[1:] > 0
    beside: Intensities | None = None
    for plane in range(planes):
        valid = result.document.at(plane).annotated().read(result.image.info.window).valid
        if valid is not None:
            gaps, beside = np.pad(~valid, 1), beside or Intensities(runs, 1)
            near = gaps[:-2, 1:-1] | gaps[2:, 1:-1] | gaps[1:-1, :-2] | gaps[1:-1, 2:]
            beside.add(plane, near.view(np.uint8)[..., np.newaxis])
    return touches | (beside.totals()[0] > 0) if beside else touches
