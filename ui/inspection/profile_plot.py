"""A profile's curves, painted by Qt: matplotlib could not keep up with the pointer."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from fcm_seg.measuring.profile import Profile
from fcm_seg.plots.profile import Curves
from fcm_seg.segmentation.result import Model

from .. import theme
from ..number_boxes import localised

_LEFT, _TOP, _LEGEND = 44, 8, 150
_TICK_SPACING = 110
_FEW = 6  # with more classes the legend may be cut short, so the strongest come first
_ALIGN = Qt.AlignmentFlag


class Reading(NamedTuple):
    profile: Profile
    curves: Curves
    model: Model


class ProfilePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.reading: Reading | None = None
        self.setAccessibleName("Memberships and entropy along the line")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(360, 100)

    @property
    def stations(self) -> int:
        """How many points of a curve can be told apart."""
        return self.width() // 2

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(theme.colour("muted"))
            if self.reading is None or len(self.reading.curves.distances) < 2:
                painter.drawText(
                    self.rect(), _ALIGN.AlignCenter, "Drag a line across a boundary in any pane."
                )
                return
            profile, curves, model = self.reading
            area = QRectF(self.rect()).adjusted(_LEFT, _TOP, -_LEGEND, -self.fontMetrics().height() - 10)
            first, last = profile.distances[[0, -1]].tolist()
            across = area.width() / (last - first)
            placing = QTransform(across, 0, 0, -area.height(), area.left() - first * across, area.bottom())
            self._paint_axes(painter, area, placing, profile)
            if profile.boundary:
                low, high = profile.boundary.span
                band = placing.mapRect(QRectF(low, 0, high - low, 1)).adjusted(-0.5, 0, 0.5, 0) & area
                shade = theme.colour("text")
                shade.setAlpha(30)
                painter.fillRect(band, shade)

            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            dashed = QPen(theme.colour("text"), 0)
            dashed.setDashPattern([length * self.devicePixelRatioF() for length in (4, 3)])
            keys = [("Entropy", dashed, curves.entropy)]
            strongest = sorted(curves.memberships, key=lambda number: -np.nanmax(curves.memberships[number]))
            for number in strongest if len(strongest) > _FEW else curves.memberships:
                values = curves.memberships[number]
                keys.append((model.names[number - 1], _pen(model.classes[number - 1].colour), values))
            for _, pen, values in keys:
                for stretch in _stretches(curves.distances, values):
                    self._stroke(painter, pen, placing.map(stretch))
            self._paint_legend(painter, area, [(name, pen) for name, pen, _ in (*keys[1:], keys[0])])

    def _stroke(self, painter: QPainter, pen: QPen, line: QPolygonF) -> None:
        """Draw a curve as adjacent hairlines, which Qt paints far faster than one wide line."""
        painter.setPen(pen)
        ratio = self.devicePixelRatioF()
        pixels = 3 if pen.style() == Qt.PenStyle.SolidLine else 1
        count = max(1, round(ratio * pixels))
        for index in range(count):
            turn, reach = 2 * math.pi * index / count, 0.18 * pixels * (count > 1)
            painter.drawPolyline(line.translated(reach * math.cos(turn), reach * math.sin(turn)))

    def _paint_axes(self, painter: QPainter, area: QRectF, placing: QTransform, profile: Profile) -> None:
        first, last = profile.distances[[0, -1]].tolist()
        height = self.fontMetrics().height()
        rules = []
        for value in (0, 0.5, 1):
            y = placing.map(QPointF(0, value)).y()
            rules.append(QLineF(area.left(), y, area.right(), y))
            painter.drawText(
                QRectF(0, y - height / 2, _LEFT - 7, height), _ALIGN.AlignRight, localised(f"{value:g}")
            )
        for value in _ticks(first, last, area.width() / _TICK_SPACING):
            x = placing.map(QPointF(value, 0)).x()
            rules.append(QLineF(x, area.top(), x, area.bottom() + 3))
            box = QRectF(x - _TICK_SPACING / 2, area.bottom() + 5, _TICK_SPACING, height)
            painter.drawText(box, _ALIGN.AlignHCenter, localised(f"{value:g} ") + profile.unit)
        painter.setPen(theme.colour("line"))
        painter.drawLines(rules)

    def _paint_legend(self, painter: QPainter, area: QRectF, keys: list[tuple[str, QPen]]) -> None:
        pitch = self.fontMetrics().height() + 3
        room = max(3, int((self.height() - _TOP) // pitch))
        if len(keys) > room:
            keys = [*keys[: room - 2], (f"{len(keys) - room + 1} more", QPen(Qt.PenStyle.NoPen)), keys[-1]]
        for place, (name, pen) in enumerate(keys):
            box = QRectF(area.right() + 42, area.top() + place * pitch - 4, _LEGEND - 48, pitch)
            start = QPointF(area.right() + 18, box.center().y())
            self._stroke(painter, pen, QPolygonF([start, start + QPointF(17, 0)]))
            painter.setPen(theme.colour("text"))
            text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(box.width()))
            painter.drawText(box, _ALIGN.AlignVCenter, text)


def _pen(shade: str) -> QPen:
    """A pen in a class's colour, adjusted to stand out from the background."""
    colour = QColor(shade)
    hue, saturation, lightness = colour.hslHueF(), colour.hslSaturationF(), colour.lightnessF()
    return QPen(
        QColor.fromHslF(hue, saturation, max(lightness, 0.42) if theme.is_dark() else min(lightness, 0.58)), 0
    )


def _stretches(distances: np.ndarray, values: np.ndarray) -> list[QPolygonF]:
    """The parts of a curve between its gaps."""
    points = zip(distances.tolist(), values.tolist(), strict=True)
    return [
        QPolygonF([QPointF(x, y) for x, y in stretch])
        for is_gap, stretch in groupby(points, lambda point: math.isnan(point[1]))
        if not is_gap
    ]


def _ticks(first: float, last: float, most: float) -> list[float]:
    least = (last - first) / max(most, 1)
    decade = 10 ** math.floor(math.log10(least))
    pitch = next(digit * decade for digit in (1, 2, 5, 10) if digit * decade >= least)
    return [index * pitch for index in range(math.ceil(first / pitch), math.floor(last / pitch) + 1)]
