"""Saving a dock's plot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fcm_seg.files.figures import MATPLOTLIB
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from ..files.exporting import FIGURE_FORMATS, Exporter


def save_plot(exporter: Exporter, name: str, make: Callable[[Segmentation], Any]) -> None:
    """Save the figure that `make` returns. It is on white whatever the theme, since it is for a report."""

    def write(result: Segmentation, path: Path, progress: Progress) -> None:
        with MATPLOTLIB:
            from fcm_seg.plots.style import save_figure

            figure = make(result)
            progress(0.5)
            save_figure(figure, path)

    exporter.save_file(f"_{name}.png", FIGURE_FORMATS, write)
