"""The grid of cards: each an image under its classes, with their fractions and its misfit."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QResizeEvent
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from fcm_seg.batch.outcome import Outcome

from .. import theme
from ..fractions import percentage
from .gallery import Card, Gallery, Index

_NARROWEST, _GAP, _PADDING = 196, 6, 10
_PICTURE = QSize(260, 150)
_BAR, _LEADING = 6, 2
_LISTED = 5  # classes named under the bar; the tooltip has them all
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Cards(QListView):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__()
        self.setObjectName("cards")
        self.setAccessibleName("Results")
        self.setModel(gallery)
        self.setItemDelegate(_Painter(gallery, self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setStyleSheet("#cards { background: transparent; }")
        self.setMouseTracking(True)
        self.verticalScrollBar().setSingleStep(24)
        self._gallery = gallery

    @property
    def chosen(self) -> Card | None:
        return next((self._gallery.cards[index.row()] for index in self.selectedIndexes()), None)

    def fit_cards(self) -> None:
        """Size the cards to the width, with room for as many classes as any card lists."""
        room, line = self.viewport().width() - 1, self.fontMetrics().height() + _LEADING
        listed = min(_LISTED, max((len(card.outcome.classes) for card in self._gallery.cards), default=0))
        height = _PICTURE.height() + 2 * (_GAP + _PADDING) + _BAR + (1 + listed) * line + 6
        size = QSize(room // max(1, room // _NARROWEST), height)
        if size != self.gridSize():
            self.setGridSize(size)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit_cards()
        super().resizeEvent(event)

    def scrollContentsBy(self, across: int, down: int) -> None:
        self._gallery.forget_wishes()
        self.viewport().update()


class _Painter(QStyledItemDelegate):
    def __init__(self, gallery: Gallery, view: Cards) -> None:
        super().__init__(view)
        self._gallery, self._view = gallery, view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._view.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        card, state = self._gallery.cards[index.row()], option.state
        box = option.rect.adjusted(_GAP, _GAP, -_GAP, -_GAP)
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillPath(outline, theme.colour("surface"))
        painter.save()
        painter.setClipPath(outline, Qt.ClipOperation.IntersectClip)
        self._picture(painter, QRect(box.x(), box.y(), box.width(), _PICTURE.height()), card)
        painter.restore()
        self._caption(painter, box.adjusted(_PADDING, _PICTURE.height() + _PADDING - 2, -_PADDING, 0), card)
        is_selected = bool(state & QStyle.StateFlag.State_Selected)
        shade = "accent" if is_selected else "faint" if state & QStyle.StateFlag.State_MouseOver else "line"
        painter.strokePath(outline, QPen(theme.colour(shade), 1 + is_selected))
        painter.restore()

    def _picture(self, painter: QPainter, box: QRect, card: Card) -> None:
        painter.fillRect(box, theme.colour("canvas"))
        status = card.outcome.status
        picture = (
            self._gallery.picture(card, _PICTURE * self._view.devicePixelRatioF()) if status == "ok" else None
        )
        if picture is not None and not picture.isNull():
            place = QRect(0, 0, 1, 1)
            place.setSize(picture.size().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(box.center())
            painter.drawImage(place, picture)
            if card.outcome.message:
                _notice(painter, box, card.outcome.message)
            return
        text = {"failed": card.outcome.message, "unfinished": "Not done yet"}.get(status)
        painter.setPen(theme.colour("danger" if status == "failed" else "muted"))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(
            box.adjusted(12, 6, -12, -6), flags, text or ("" if picture is None else "No preview")
        )

    def _caption(self, painter: QPainter, box: QRect, card: Card) -> None:
        line = QRect(box.x(), box.y(), box.width(), painter.fontMetrics().height())
        verdict, shade = _verdict(card.outcome, card.job in self._gallery.unusual)
        painter.setPen(theme.colour(shade))
        painter.drawText(line, _RIGHT, verdict)
        room = line.width() - painter.fontMetrics().horizontalAdvance(verdict) - 8
        plain, bold = painter.font(), painter.font()
        bold.setWeight(QFont.Weight.DemiBold)
        painter.setFont(bold)
        painter.setPen(theme.colour("text"))
        name = painter.fontMetrics().elidedText(card.job.input.path.name, Qt.TextElideMode.ElideMiddle, room)
        painter.drawText(line, _LEFT, name)
        painter.setFont(plain)
        if card.outcome.classes:
            _bar(painter, QRectF(box.x(), line.bottom() + 7, box.width(), _BAR), card.outcome)
            _shares(painter, line.translated(0, line.height() + _BAR + 13), card.outcome)


def _verdict(outcome: Outcome, is_unusual: bool) -> tuple[str, str]:
    if outcome.status == "failed":
        return "Failed", "danger"
    if outcome.corrected:
        return "Corrected", "accent"
    if outcome.misfit is None:
        return "", "muted"
    return f"misfit {outcome.misfit:.1f}", "danger" if is_unusual else "muted"


def _notice(painter: QPainter, picture: QRect, text: str) -> None:
    """Paint a notice's first words across the foot of the picture. The tooltip has the rest."""
    band = picture.adjusted(0, picture.height() - painter.fontMetrics().height() - _GAP, 0, 0)
    painter.fillRect(band, theme.colour("surface"))
    band.adjust(_PADDING, 0, -_PADDING, 0)
    painter.setPen(theme.colour("danger"))
    painter.drawText(
        band, _LEFT, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, band.width())
    )


def _bar(painter: QPainter, box: QRectF, outcome: Outcome) -> None:
    rounded = QPainterPath()
    rounded.addRoundedRect(box, _BAR / 2, _BAR / 2)
    painter.save()
    painter.setClipPath(rounded, Qt.ClipOperation.IntersectClip)
    left = box.left()
    for each, colour in zip(outcome.classes, outcome.colours, strict=True):
        width = box.width() * (each.fraction or 0)
        painter.fillRect(QRectF(left, box.top(), width, box.height()), QColor(colour))
        left += width
    painter.restore()


def _shares(painter: QPainter, line: QRect, outcome: Outcome) -> None:
    """Paint the class fractions, each class in the same place on every card."""
    count = len(outcome.classes)
    listed = count if count <= _LISTED else _LISTED - 1
    for each, colour in zip(outcome.classes[:listed], outcome.colours, strict=False):
        share = percentage(each.fraction)
        room = line.width() - 24 - painter.fontMetrics().horizontalAdvance(share)
        name = painter.fontMetrics().elidedText(each.name, Qt.TextElideMode.ElideRight, room)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QRectF(line.x(), line.center().y() - 3, 8, 8))
        painter.setPen(theme.colour("text"))
        painter.drawText(line, _RIGHT, share)
        painter.setPen(theme.colour("muted"))
        painter.drawText(line.adjusted(14, 0, 0, 0), _LEFT, name)
        line.translate(0, line.height() + _LEADING)
    if listed < count:
        painter.drawText(line.adjusted(14, 0, 0, 0), _LEFT, f"and {count - listed} more")
