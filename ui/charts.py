"""matplotlib figures as pictures, drawn on worker threads."""

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from fcm_seg.files.writing.figures import MATPLOTLIB

from . import theme


def chart_job(widget: QWidget, draw: Callable[[Any], object]) -> Callable[[object], QImage]:
    """Work for the job runner: `draw(figure)` at the widget's size and in the theme's colours."""
    width, height, ratio = widget.width(), widget.height(), widget.devicePixelRatioF()
    paper, ink = theme.colour("surface").name(), theme.colour("text").name()

    def work(progress: object) -> QImage:
        with MATPLOTLIB:
            from matplotlib import rc_context
            from matplotlib.backends.backend_agg import FigureCanvasAgg
            from matplotlib.figure import Figure

            from fcm_seg.plots import style

            with rc_context({**style.theme(paper, ink), "font.size": 8.5}):
                canvas = FigureCanvasAgg(Figure((width / 96, height / 96), dpi=96 * ratio))
                draw(canvas.figure)
                pixels, (across, down) = canvas.print_to_buffer()
        image = QImage(pixels, across, down, QImage.Format.Format_RGBA8888).copy()
        image.setDevicePixelRatio(ratio)
        return image

    return work
