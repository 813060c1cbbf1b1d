"""The places where a result has the highest entropy or misfit."""

from typing import Any, NamedTuple

import numpy as np

from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.segmented import SegmentedPlane

_CELLS_ACROSS = 64
_CELLS_APART, _NEAR_MARKS = 5, 2


class Place(NamedTuple):
    row: int
    column: int
    value: float  # the mean around it


def uncertain_places(
    result: SegmentedPlane, count: int = 20, kind: str = "entropy", progress: Progress = no_progress
) -> list[Place]:
    """The neighbourhoods of highest mean `entropy` or `misfit`, worst first and well apart.

    Each is given by its own worst pixel. A stroke helps most where the entropy is highest, unless there is
    one already, so entropy counts for less near marks.
    """
    whole = result.image.info.window
    step = max(1, max(whole.shape()) // _CELLS_ACROSS)
    asked: dict[str, Any] = {"labels": False, "entropy": kind == "entropy", "misfit": kind == "misfit"}
    means = getattr(result.window(step=step, progress=progress, **asked), kind)
    worth = (
        means * _far_from_marks(result, step)
        if kind == "entropy" and result.annotated.marked
        else means.copy()
    )
    places: list[Place] = []
    while len(places) < count and worth.max() > 0:
        row, column = divmod(int(worth.argmax()), means.shape[1])
        cell = Window(row * step, column * step, (row + 1) * step, (column + 1) * step).clipped(whole)
        down, across = divmod(int(getattr(result.window(cell, **asked), kind).argmax()), cell.width)
        places.append(Place(cell.top + down, cell.left + across, float(means[row, column])))
        around = Window(row, column, row + 1, column + 1).grown(_CELLS_APART)
        worth[around.clipped(Window(0, 0, *means.shape)).slices()] = 0
    return places


def _far_from_marks(result: SegmentedPlane, step: int) -> np.ndarray:
    """For each cell: 0 where it holds marks, rising to 1 a few cells away."""
    from scipy.ndimage import distance_transform_edt

    is_free = np.ones(result.image.info.window.shape(step), bool)
    for rows, columns, _ in draw_marks(result.annotated, 4096).values():
        is_free[rows // step, columns // step] = False
    return np.asarray(1 - np.exp(-np.square(distance_transform_edt(is_free) / _NEAR_MARKS)))
