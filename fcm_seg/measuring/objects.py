"""The table of objects."""

from collections.abc import Iterator

import numpy as np

from fcm_seg.measuring.finding import Objects, counted_classes, find_objects
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.measuring.table import mean_names
from fcm_seg.measuring.units import raised
from fcm_seg.objects.intensities import Intensities
from fcm_seg.objects.rois import roi_holds
from fcm_seg.objects.runs import Runs
from fcm_seg.objects.shapes import Columns, moments, outline_measures
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane

_OBJECTS_AT_ONCE = 2**16
_ELLIPSE = ("major_axis", "minor_axis", "eccentricity", "angle")


def object_table(result: SegmentedPlane, progress: Progress = no_progress) -> Columns:
    """Columns with a row for each object, by class and then by its id in `result.objects`.

    The classes are those chosen for counting, or else all that are not ignored. A stack's table covers all
    its planes. `centroid_x` and `centroid_y` are in pixels; `area` is in `unit`, and the lengths in its root.
    docs/objects.md describes every column.

    >>> pandas.DataFrame(object_table(result)).groupby("name")["area"].median()
    """
    return _joined(list(object_table_parts(result, progress)))


def class_objects(result: SegmentedPlane, number: int, progress: Progress = no_progress) -> Columns:
    """`object_table` for one class."""
    return _joined(list(_class_parts(result, number, progress)))


def object_table_parts(result: SegmentedPlane, progress: Progress = no_progress) -> Iterator[Columns]:
    """`object_table` in one or more runs of rows, since a noisy image has millions."""
    numbers = counted_classes(result)
    for number, report in in_turn(numbers, progress):
        yield from _class_parts(result, number, report)
    if not numbers:  # every class is ignored, and the table still has its columns
        yield {name: column[:0] for name, column in next(_class_parts(result, 1, progress)).items()}


def centroid_pixels(columns: Columns) -> tuple[np.ndarray, np.ndarray]:
    """The row and column that decide which region of interest each object belongs to."""
    rows, across = (np.floor(columns[name] + 0.5).astype(np.int64) for name in ("centroid_y", "centroid_x"))
    return rows, across


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _class_parts(result: SegmentedPlane, number: int, progress: Progress) -> Iterator[Columns]:
    found = find_objects(result, number, progress=portion(progress, 0, 0.7))
    every = np.arange(found.runs.count)
    for first, report in in_turn(range(0, max(len(every), 1), _OBJECTS_AT_ONCE), portion(progress, 0.7, 1)):
        own = every[first : first + _OBJECTS_AT_ONCE]
        runs = found.runs if len(own) == len(every) else found.runs.selected(np.isin(every, own))
        yield _columns(result, number, found, own, runs, report)


def _columns(
    result: SegmentedPlane, number: int, found: Objects, own: np.ndarray, runs: Runs, progress: Progress
) -> Columns:
    """For the objects at the indices `own`, whose runs are `runs`."""

    def same(text: str) -> np.ndarray:
        return np.full(len(own), text, object)

    info, voxel = result.image.info, Voxel.of(result)
    layout, pixels = Layout.of(info), runs.sizes()
    frames, places = layout.places()
    shape = moments(runs, places, voxel.spacing, layout.is_volume)
    columns: Columns = {}
    if info.planes > 1:
        middles = layout.volumes[frames[runs.first_planes()], np.floor(shape["centroid_z"] + 0.5).astype(int)]
        columns = {"plane": middles} | {name: axis[middles] for name, axis in layout.axes.items()}
    columns |= {
        "class": np.full(len(own), number, np.uint8),
        "name": same(result.model.names[number - 1]),
        "object": own + 1,
        "pixels": pixels,
        "area": pixels * (voxel.height * voxel.width),
        "unit": same(raised(voxel.unit, 2)),
        "centroid_x": shape["centroid_x"],
        "centroid_y": shape["centroid_y"],
        "diameter": found.diameters[own],
        **{name: shape[name] for name in _ELLIPSE},
        "touches_edge": found.touches_edge[own],
        "counted": same(found.counting.method),
    }
    if layout.is_volume:
        columns |= {"volume": pixels * voxel.size, "volume_unit": same(raised(voxel.unit, 3))}
        columns["centroid_z"] = shape["centroid_z"]
    else:
        columns |= outline_measures(runs, voxel.height, voxel.width)
        columns["circularity"] = np.minimum(4 * np.pi * columns["area"] / columns["perimeter"] ** 2, 1)

    values = Intensities(runs, info.channels)
    for plane in range(info.planes):
        progress(plane / info.planes)
        if len(runs.on_plane(plane)):
            values.add(plane, result.image.at(plane).pixels)
    for statistic, channels in values.statistics().items():
        columns |= {
            f"{statistic}_{name}": each for name, each in zip(mean_names(info), channels, strict=True)
        }

    if rois := result.document.rois:
        names, place = same(""), centroid_pixels(columns)
        for roi in rois:
            is_inside = roi_holds(roi, *place)
            names[is_inside] = [f"{each}; {roi.name}" if each else roi.name for each in names[is_inside]]
        columns["region"] = names
    return columns
