"""The review's chart: each class's fraction in every image, about its mean."""

from math import ceil
from statistics import fmean

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from .. import theme
from ..fractions import percentage
from ..number_boxes import localised
from ..widgets import tooltip
from .listing import Listing

_LEFT, _TOP, _NAMES = 58, 22, 130  # room for the axis, above the plot, and for the images' names
_LEGEND = 200
_TICKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


class FractionChart(QWidget):
    """The images run from left to right in the listing's order. Hidden and ignored classes are left out."""

    chosen = Signal(int)  # an image's place in the project

    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self.setObjectName("fraction_chart")
        self.setAccessibleName("Each class's fraction in every image")
        self._listing = listing
        for signal in (listing.dataChanged, listing.layoutChanged, listing.modelReset):
            signal.connect(lambda *_: self.update())

    def column_middle(self, row: int) -> float:
        return self._plot.left() + (row + 0.5) * self._pitch

    @property
    def _plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_LEFT, _TOP, -_LEGEND, -_NAMES if self._has_names else -34)

    @property
    def _has_names(self) -> bool:
        return self._pitch > self.fontMetrics().height()

    @property
    def _pitch(self) -> float:
        return (self.width() - _LEFT - _LEGEND) / max(1, len(self._listing.order))

    def _place_at(self, x: float) -> int | None:
        row = int((x - self._plot.left()) // self._pitch)
        return self._listing.order[row] if 0 <= row < len(self._listing.order) else None

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (place := self._place_at(event.x())) is not None:
            QToolTip.showText(event.globalPos(), tooltip(self._listing.description(place)), self)
            return True
        return super().event(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (place := self._place_at(event.position().x())) is not None:
            self.chosen.emit(place)

    def paintEvent(self, event: QPaintEvent) -> None:
        results, order, plot = self._listing.results, self._listing.order, self._plot
        if results.model is None:
            return
        outcomes = results.outcomes()
        done = [(row, outcomes[place].classes) for row, place in enumerate(order) if place in outcomes]
        series = {
            index: [(row, classes[index].fraction or 0.0) for row, classes in done if classes]
            for index, style in enumerate(results.model.classes)
            if not (style.hidden or style.ignored)
        }
        highest = max((share for points in series.values() for _, share in points), default=1.0)
        tick = next((each for each in _TICKS if highest <= 8 * each), _TICKS[-1])
        top = tick * max(1, ceil(highest / tick))

        def height(share: float) -> float:
            return plot.bottom() - plot.height() * share / top

        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("surface"))
            self._paint_images(
                painter, plot, outcomes.keys() - {order[row] for row, classes in done if classes}
            )
            for step in range(round(top / tick) + 1):
                y = round(height(step * tick))
                painter.setPen(theme.colour("line"))
                painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
                painter.setPen(theme.colour("muted"))
                flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(
                    QRectF(0, y - 10, _LEFT - 8, 20), flags, localised(f"{100 * step * tick:g}%")
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            radius, pitch = min(5.0, max(1.5, self._pitch / 3)), self._pitch
            for place, (index, points) in enumerate(item for item in series.items() if item[1]):
                colour, mean = (
                    QColor(results.model.classes[index].colour),
                    fmean(share for _, share in points),
                )
                painter.setPen(QPen(colour, 1.2, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(plot.left(), height(mean), plot.right(), height(mean)))
                painter.setPen(QPen(colour.darker(130), 0.8))
                painter.setBrush(colour)
                apart = min(0.6 / len(series), 7 / pitch)  # so that no dot hides another
                across = 0.5 + (place - (len(series) - 1) / 2) * apart
                for row, share in points:
                    painter.drawEllipse(
                        QPointF(plot.left() + (row + across) * pitch, height(share)), radius, radius
                    )
                self._paint_key(painter, place, results.model.names[index], mean)

    def _paint_images(self, painter: QPainter, plot: QRectF, failed: set[int]) -> None:
        """A band behind each image that needs a look, and the names if there is room."""
        listing, pitch, metrics = self._listing, self._pitch, self.fontMetrics()
        alarming, band = failed | set(listing.results.flagged), theme.colour("danger")
        band.setAlpha(30)
        has_names = self._has_names
        for row, place in enumerate(listing.order):
            if place in alarming:
                painter.fillRect(
                    QRectF(plot.left() + row * pitch, plot.top(), max(pitch - 2, 1), plot.height()), band
                )
            if has_names:
                painter.save()
                painter.setPen(theme.colour("danger" if place in alarming else "muted"))
                painter.translate(self.column_middle(row), plot.bottom() + 10)
                painter.rotate(-90)
                name = listing.names[place].fitted(metrics, _NAMES - 16)
                flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(QRectF(-_NAMES, -10, _NAMES, 20), flags, name)
                painter.restore()
        if alarming:
            key = QRectF(self.width() - _LEGEND + 16, plot.bottom() - 14, 12, 14)
            painter.fillRect(key, band)
            painter.setPen(theme.colour("muted"))
            painter.drawText(key.bottomRight() + QPointF(6, -2), "To check, or failed")
        if not has_names:
            painter.setPen(theme.colour("muted"))
            below = QRectF(plot.left(), plot.bottom(), plot.width(), 34)
            painter.drawText(below, Qt.AlignmentFlag.AlignCenter, "Images, in the table's order")

    def _paint_key(self, painter: QPainter, place: int, name: str, mean: float) -> None:
        line = self.fontMetrics().height()
        corner = QPointF(self.width() - _LEGEND + 34, _TOP + line + place * 2.5 * line)
        painter.drawEllipse(corner + QPointF(-12, -line / 3), 5, 5)
        painter.setPen(theme.colour("text"))
        painter.drawText(
            corner, self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, _LEGEND - 44)
        )
        painter.setPen(theme.colour("muted"))
        painter.drawText(corner + QPointF(0, line), f"mean {percentage(mean)}")
