"""matplotlib figures as pictures, drawn on worker threads."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from fcm_seg.files.writing.figures import MATPLOTLIB

from . import theme


class Chart(QWidget):
    """Shows the picture from a `chart_job`, dimmed while it is out of date."""

    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.is_stale = False

    def show_image(self, image: QImage | None, is_stale: bool = False) -> None:
        self.image, self.is_stale = image, is_stale
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image is None:
                painter.setPen(theme.colour("muted"))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…" * self.is_stale)
            else:
                painter.setOpacity(0.35 if self.is_stale else 1)
                painter.drawImage(0, 0, self.image)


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
