"""A cut-out at the panes' zoom. The tools work on it as on any pane, and the image shows its outline."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QHideEvent, QImage, QPainter, QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from fcm_seg.display.cutout import cut_out
from fcm_seg.display.outlines import CutoutOutline
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..panes.canvas import Canvas
from ..panes.pictures import PlacedImage, as_picture, as_qimage
from ..panes.viewport import Viewport
from ..session import Session
from ..tools.toolbox import Toolbox


class CutoutPreview(Canvas):
    def __init__(
        self, session: Session, jobs: JobRunner, tools: Toolbox, viewport: Viewport, image: Canvas
    ) -> None:
        super().__init__(viewport, tools)
        self._session, self._jobs, self._image = session, jobs, image
        self._outline: CutoutOutline | None = None
        self._drawn: tuple[object, QImage] | None = None  # the outline, and the view that it is for
        self._subject: tuple[Segmentation, int, float] | None = None
        self._backdrop = ""
        self.setAccessibleName("Cut-out")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 100)
        self.overlays.append(self._paint_on_backdrop)
        image.overlays.append(self._paint_outline)
        for signal in (viewport.moved, session.viewChanged):
            signal.connect(self.refresh)
        session.imageOpened.connect(self.clear)

    def show_class(self, result: Segmentation, number: int, softness: float) -> None:
        self._subject = (result, number, softness)
        self.refresh()

    def clear(self) -> None:
        self._jobs.drop("cut-out")
        self._subject = None
        self._show((None, None))

    def show_backdrop(self, colour: str) -> None:
        """Set the colour behind the cut-out. An empty string is the checkerboard."""
        self._backdrop = colour
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._image.update()

    def refresh(self) -> None:
        if self._subject is None or not self.isVisible():
            return
        (result, number, softness), looks, density = self._subject, self._session.view.channels, self.density
        step = max(1, int(0.5 / density))  # twice the screen's detail, which smooths the skipped pixels
        own, beside = self.visible, self._image.visible
        (top, left), (bottom, right) = map(min, own[:2], beside[:2]), map(max, own[2:], beside[2:])
        # With a margin, or the outline would run along the rim of the view.
        window = Window(top // step * step, left // step * step, bottom, right).grown(4 * step)
        window = window.clipped(result.image.info.window)

        def work(progress: Progress) -> tuple[PlacedImage, CutoutOutline]:
            rgba = cut_out(result, number, softness, window, step, progress, looks)
            return as_picture(rgba, window, step, density * step), CutoutOutline.of(rgba, window, step)

        if not window.is_empty:
            self._jobs.submit("cut-out", work, self._show, patient=True)

    def _show(self, answer: tuple[PlacedImage | None, CutoutOutline | None]) -> None:
        (self.picture, self._outline), self._drawn = answer, None
        self.update()
        self._image.update()

    def _paint_outline(self, painter: QPainter, canvas: Canvas) -> None:
        frame, view = canvas.frame, (canvas.frame, canvas.transform)
        if self._outline and self.isVisible() and not frame.isEmpty():
            if self._drawn is None or self._drawn[0] != view:
                corner, shape = canvas.place_of(QPointF(frame.topLeft())), (frame.height(), frame.width())
                rgba = self._outline.picture((corner.x(), corner.y()), 1 / canvas.scale, shape)
                self._drawn = view, as_qimage(rgba)
            painter.drawImage(frame.topLeft(), self._drawn[1])

    def _paint_on_backdrop(self, painter: QPainter, canvas: Canvas) -> None:
        if self._backdrop and self.picture:
            painter.setClipRect(self.frame)
            painter.fillRect(self.frame, QColor(self._backdrop))
            self.draw(painter, self.picture)
