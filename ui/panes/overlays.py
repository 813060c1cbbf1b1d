"""What is drawn over and beside the pictures: the scale bar, a badge and the colour bar."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from fcm_seg.display.panes import UNCERTAINTY_RAMP
from fcm_seg.display.scale import clear_bottom, scale_bar
from fcm_seg.imaging.source import NotSample, PixelSize

from .. import theme
from .canvas import Canvas
from .pictures import as_qimage


def paint_scale_bar(
    painter: QPainter, canvas: Canvas, pixel_size: PixelSize, avoided: Sequence[NotSample]
) -> None:
    shown = canvas.frame
    pixels, text = scale_bar(pixel_size, min(max(shown.width() / 3, 30), 150) / canvas.scale)
    length = pixels * canvas.scale
    width = max(length, painter.fontMetrics().horizontalAdvance(text)) + 14
    height = painter.fontMetrics().height() + 13
    plate = QRectF(shown.left() + 6, shown.bottom() - height - 5, width, height)
    under = canvas.transform.inverted()[0].mapRect(plate.adjusted(0, 0, 0, 5))
    bottom = clear_bottom(avoided, under.left(), under.right(), under.bottom(), under.height())
    plate.moveTop(max(plate.top() - (under.bottom() - bottom) * canvas.transform.m22(), shown.top()))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 150))
    painter.drawRoundedRect(plate, 4, 4)
    painter.fillRect(QRectF(plate.center().x() - length / 2, plate.bottom() - 8, length, 3), QColor("white"))
    painter.setPen(QColor("white"))
    painter.drawText(plate.adjusted(0, 2, 0, 0), Qt.AlignmentFlag.AlignHCenter, text)


def paint_badge(painter: QPainter, canvas: Canvas, text: str) -> None:
    """A few words in the picture's top left corner."""
    plate = QRectF(painter.fontMetrics().boundingRect(text).adjusted(0, 0, 14, 6))
    plate.moveTo(canvas.frame.left() + 6, canvas.frame.top() + 6)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 150))
    painter.drawRoundedRect(plate, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


class ColourBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.ends = ("0", "1")
        self._ramp = as_qimage(UNCERTAINTY_RAMP[None])
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName("Colour bar")

    def paintEvent(self, event: QPaintEvent) -> None:
        left, right = (self.fontMetrics().horizontalAdvance(end) + 7 for end in self.ends)
        area = QRectF(self.rect()).adjusted(4, 0, 0, 0)
        with QPainter(self) as painter:
            painter.setPen(theme.colour("muted"))
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, self.ends[0])
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, self.ends[1])
            bar = QRectF(area.left() + left, area.center().y() - 5, area.width() - left - right, 10)
            painter.drawImage(bar, self._ramp)
