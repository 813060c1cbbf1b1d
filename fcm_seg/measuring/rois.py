"""Fractions and counts within regions of interest. The model is not fitted again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.measuring.finding import counted_classes, find_objects
from fcm_seg.measuring.objects import centroid_pixels
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.measuring.table import class_rows, count_labels
from fcm_seg.measuring.units import raised
from fcm_seg.objects.drawn import Roi
from fcm_seg.objects.rois import roi_holds, roi_mask, roi_window
from fcm_seg.objects.shapes import moments
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel

ROI_COLUMNS = ("region", "class", "name", "pixels", "fraction", "area", "unit", "objects", "counted")


def roi_table(
    result: SegmentedPlane, rois: Sequence[Roi] | None = None, progress: Progress = no_progress
) -> list[dict[str, Any]]:
    """A row for each region and class, and for each frame of a time series.

    The regions are the document's own unless some are given. An object counts where its centroid lies.

    >>> roi_table(result, [Roi("gland", "ellipse", ((20, 40), (180, 160)))])[1]["fraction"]
    """
    rois = result.document.rois if rois is None else rois
    if not rois:
        return []
    layout, voxel = Layout.of(result.image.info), Voxel.of(result)
    frames, places = layout.places()
    pixels = np.zeros((len(rois), len(layout.volumes), len(result.numbers) + 1), np.int64)
    for plane, report in in_turn(range(result.image.planes), portion(progress, 0, 0.5)):
        report(0.0)
        own = result.at(plane)
        pixels[:, frames[plane]] += [_count_pixels(own, roi, report) for roi in rois]

    counts = {}
    for number, report in in_turn(
        [] if result.image.is_lazy else counted_classes(result), portion(progress, 0.5, 1)
    ):
        found = find_objects(result, number, progress=report)
        place = centroid_pixels(moments(found.runs, places, voxel.spacing, False))
        own_frames = frames[found.runs.first_planes()]
        inside = [
            np.bincount(own_frames[roi_holds(roi, *place)], minlength=len(layout.volumes)) for roi in rois
        ]
        counts[number] = np.array(inside), found.counting.method

    rows = []
    for index, frame in np.ndindex(pixels.shape[:2]):
        when = {name: int(axis[layout.volumes[frame, 0]]) for name, axis in layout.axes.items()}
        for row in class_rows(result, pixels[index, frame, :, np.newaxis]):
            cells = {"region": rois[index].name} | row.cells(())
            if row.number in counts:
                cells |= {
                    "objects": int(counts[row.number][0][index, frame]),
                    "counted": counts[row.number][1],
                }
            cells = {name: cells[name] for name in ROI_COLUMNS} | when
            if layout.is_volume:
                cells |= {"volume": row.pixels * voxel.size, "volume_unit": raised(voxel.unit, 3)}
            rows.append(cells)
    return rows


def _count_pixels(result: SegmentedPlane, roi: Roi, progress: Progress) -> np.ndarray:
    window, classes = roi_window(roi, result.image.info.window), len(result.numbers)
    if window.is_empty:
        return np.zeros(classes + 1, np.int64)
    if result.cleans_up:
        result.whole_labels()  # before the threads ask for it

    def count(part: Window) -> np.ndarray:
        return count_labels(result.window(part).labels * roi_mask(roi, part), classes)

    return np.sum(run_parallel(count, window.split(512, 2048), lambda _: progress(0.0)), axis=0)
