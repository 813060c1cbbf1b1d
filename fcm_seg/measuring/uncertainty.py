"""The places where a result has the highest entropy or misfit."""

from typing import Any, NamedTuple

from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.segmented import SegmentedPlane

_CELLS_ACROSS = 64
_CELLS_APART = 5


class Place(NamedTuple):
    row: int
    column: int
    value: float  # the mean around it


def uncertain_places(
    result: SegmentedPlane, count: int = 20, kind: str = "entropy", progress: Progress = no_progress
) -> list[Place]:
    """The neighbourhoods of highest mean `entropy` or `misfit`, worst first and well apart.

    Each is given by its own worst pixel.
    """
    whole = result.image.info.window
    step = max(1, max(whole.shape()) // _CELLS_ACROSS)
    asked: dict[str, Any] = {"labels": False, "entropy": kind == "entropy", "misfit": kind == "misfit"}
    means = getattr(result.window(step=step, progress=progress, **asked), kind)
    places: list[Place] = []
    while len(places) < count and means.max() > 0:
        row, column = divmod(int(means.argmax()), means.shape[1])
        cell = Window(row * step, column * step, (row + 1) * step, (column + 1) * step).clipped(whole)
        down, across = divmod(int(getattr(result.window(cell, **asked), kind).argmax()), cell.width)
        places.append(Place(cell.top + down, cell.left + across, float(means[row, column])))
        around = Window(row, column, row + 1, column + 1).grown(_CELLS_APART)
        means[around.clipped(Window(0, 0, *means.shape)).slices()] = 0
    return places
