"""Saving what the docks show."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fcm_seg.files.folders import identities, refuse_unwritable
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from ..charts import MATPLOTLIB

if TYPE_CHECKING:
    from ..window import MainWindow

CSV = "CSV (*.csv)"


def save_file(
    window: "MainWindow", ending: str, filters: str, write: Callable[[Segmentation, Path, Progress], object]
) -> None:
    def guarded(result: Segmentation, path: Path, progress: Progress) -> None:
        refuse_unwritable(path, identities([result.image.info.path]))
        write(result, path, progress)

    window.exporter.save_file(ending, filters, guarded)


def save_chart(window: "MainWindow", name: str, make: Callable[[Segmentation], Any]) -> None:
    """Save the figure that `make` returns. It is on white whatever the theme, since it is for a report."""

    def write(result: Segmentation, path: Path, progress: Progress) -> None:
        with MATPLOTLIB:
            from fcm_seg.plots.style import save_figure

            figure = make(result)
            progress(0.5)
            save_figure(figure, path)

    save_file(window, f"_{name}.png", "PNG (*.png);;SVG (*.svg);;PDF (*.pdf)", write)
