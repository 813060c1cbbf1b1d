"""A cut-out at the panes' zoom. The tools work on it as on any pane."""

from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from fcm_seg.display.cutout import cut_out
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..panes.canvas import Canvas
from ..panes.pictures import PlacedImage, as_picture
from ..panes.viewport import Viewport
from ..session import Session
from ..tools.toolbox import Toolbox


class CutoutPreview(Canvas):
    def __init__(self, session: Session, jobs: JobRunner, tools: Toolbox, viewport: Viewport) -> None:
        super().__init__(viewport, tools)
        self._jobs = jobs
        self._subject: tuple[Segmentation, int, float] | None = None
        self._backdrop = ""
        self.setAccessibleName("Cut-out")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 100)
        self.overlays.append(self._paint_on_backdrop)
        viewport.moved.connect(self._render)
        session.imageOpened.connect(self._clear)

    def show_class(self, result: Segmentation, number: int, softness: float) -> None:
        self._subject = (result, number, softness)
        self._render()

    def show_backdrop(self, colour: str) -> None:
        """Set the colour behind the cut-out. An empty string is the checkerboard."""
        self._backdrop = colour
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._render()

    def _clear(self) -> None:
        self._jobs.drop("cut-out")
        self._subject = None
        self._show(None)

    def _render(self) -> None:
        if self._subject is None or not self.isVisible():
            return
        (result, number, softness), density = self._subject, self.density
        step = max(1, int(0.5 / density))  # twice the screen's detail, which smooths the skipped pixels
        top, left, bottom, right = self.visible
        window = Window(top // step * step, left // step * step, bottom, right).clipped(
            result.image.info.window
        )

        def work(progress: Progress) -> PlacedImage:
            return as_picture(
                cut_out(result, number, softness, window, step, progress), window, step, density * step
            )

        if not window.is_empty:
            self._jobs.submit("cut-out", work, self._show, patient=True)

    def _show(self, picture: PlacedImage | None) -> None:
        self.picture = picture
        self.update()

    def _paint_on_backdrop(self, painter: QPainter, canvas: Canvas) -> None:
        if self._backdrop and self.picture:
            painter.setClipRect(self.frame)
            painter.fillRect(self.frame, QColor(self._backdrop))
            self.draw(painter, self.picture)
