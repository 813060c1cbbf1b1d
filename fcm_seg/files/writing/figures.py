"""Writing the figure of a result from any thread. Importing this is quick."""

from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from fcm_seg.progress import Progress

if TYPE_CHECKING:
    from fcm_seg.display.panes import View
    from fcm_seg.segmentation.segmented import SegmentedPlane

# matplotlib's settings are global and it is not thread-safe: hold this to import it or to draw.
MATPLOTLIB = RLock()


def write_figure(
    result: "SegmentedPlane", path: Path, planes: object, view: "View | None", progress: Progress
) -> None:
    """Of the result's own plane only."""
    with MATPLOTLIB:
        from fcm_seg.plots.panes import DPI, panes_figure
        from fcm_seg.plots.style import save_figure

        save_figure(panes_figure(result, view, progress), path, DPI)
