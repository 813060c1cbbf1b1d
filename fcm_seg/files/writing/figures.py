"""Writing the figures of a result from any thread. Importing this is quick."""

from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from fcm_seg.progress import Progress, in_turn

if TYPE_CHECKING:
    from fcm_seg.display.panes import View
    from fcm_seg.segmentation.segmented import SegmentedPlane

# matplotlib's settings are global and it is not thread-safe: hold this to import it or to draw.
MATPLOTLIB = RLock()


def write_figure(result: "SegmentedPlane", path: Path, view: "View | None", progress: Progress) -> None:
    """Of the result's own plane only."""
    with MATPLOTLIB:
        from fcm_seg.plots.panes import DPI, panes_figure
        from fcm_seg.plots.style import save_figure

        save_figure(panes_figure(result, view, progress), path, DPI)


def write_sizes(result: "SegmentedPlane", path: Path, view: object, progress: Progress) -> None:
    """The histogram of diameters for each counted class."""
    from fcm_seg.measuring.finding import counted_classes, find_objects
    from fcm_seg.measuring.headings import count_text, measures
    from fcm_seg.measuring.stacks import Voxel

    charts = []
    for number, report in in_turn(counted_classes(result) or [1], progress):
        found = find_objects(result, number, progress=report)
        title = f"{result.model.names[number - 1]}: {count_text(found.runs.count, found.counting.method)}"
        diameters = measures({"diameter": found.diameters}, Voxel.of(result).unit)["diameter"]
        charts.append((title, diameters, result.model.classes[number - 1].colour))
    with MATPLOTLIB:
        from fcm_seg.plots.histogram import histogram_figure
        from fcm_seg.plots.style import save_figure

        save_figure(histogram_figure(charts), path)
