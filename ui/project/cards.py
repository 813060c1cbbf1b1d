"""Cards, each an image under its classes: the gallery, and what it shares with the strip."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QResizeEvent
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from fcm_seg.batch.outcome import Outcome

from .. import theme
from ..fractions import percentage
from .listing import Index, Listing, badges

_NARROWEST, _GAP, _PADDING = 210, 6, 10
_PICTURE_HEIGHT = 150
_BAR, _LEADING = 6, 2
_LISTED = 5  # classes named under the bar; the tooltip has them all
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_BADGE_SHADES = {"Marked": "accent", "Fixed": "muted", "Check": "danger", "Failed": "danger"}


class CardView(QListView):
    """Thumbnails are made only for the cards that are painted."""

    def __init__(self, listing: Listing, name: str) -> None:
        super().__init__()
        self.listing = listing
        self.setObjectName(name)
        self.setModel(listing)
        self.setItemDelegate(_Delegate(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setSelectionBehavior(QListView.SelectionBehavior.SelectRows)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setStyleSheet(f"#{name} {{ background: transparent; }}")
        self.setMouseTracking(True)

    def paint_card(self, painter: QPainter, box: QRect, place: int) -> None:
        raise NotImplementedError

    def paint_picture(self, painter: QPainter, box: QRect, place: int, fills: bool) -> None:
        """Paint a thumbnail, faintly if it is out of date. With `fills` it is cropped to the box."""
        painter.fillRect(box, theme.colour("canvas"))
        picture, is_current = self.listing.results.picture(place)
        if picture is not None and not picture.isNull():
            modes = Qt.AspectRatioMode
            mode = modes.KeepAspectRatioByExpanding if fills else modes.KeepAspectRatio
            target = QRect(box.topLeft(), picture.size().scaled(box.size(), mode))
            target.moveCenter(box.center())
            painter.save()
            painter.setClipRect(box, Qt.ClipOperation.IntersectClip)
            painter.setOpacity(1 if is_current else 0.35)
            painter.drawImage(target, picture)
            painter.restore()

    def paint_badges(self, painter: QPainter, box: QRect, place: int) -> None:
        status = self.listing.status(place)[0]
        words = [status] * (status in _BADGE_SHADES) + badges(self.listing.results.entries[place])
        painter.save()
        font = painter.font()
        font.setPixelSize(10)
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        left, top = box.x() + 4, box.y() + 4
        for word in words:
            width = painter.fontMetrics().horizontalAdvance(word) + 10
            if left + width > box.right():
                left, top = box.x() + 4, top + 18
            pill = QRect(left, top, width, 15)
            painter.setPen(QPen(theme.colour("surface"), 1))
            painter.setBrush(theme.colour(_BADGE_SHADES[word]))
            painter.drawRoundedRect(pill, 7, 7)
            painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, word)
            left += width + 3
        painter.restore()

    def scrollContentsBy(self, across: int, down: int) -> None:
        self.listing.results.forget_wishes()
        self.viewport().update()


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: CardView) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._view.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        gap = _GAP if self._view.isWrapping() else 3
        box, state = option.rect.adjusted(gap, gap, -gap, -gap), option.state
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillPath(outline, theme.colour("surface"))
        painter.save()
        painter.setClipPath(outline, Qt.ClipOperation.IntersectClip)
        self._view.paint_card(painter, box, self._view.listing.order[index.row()])
        painter.restore()
        is_selected = bool(state & QStyle.StateFlag.State_Selected)
        shade = "accent" if is_selected else "faint" if state & QStyle.StateFlag.State_MouseOver else "line"
        painter.strokePath(outline, QPen(theme.colour(shade), 1 + 1.5 * is_selected))
        painter.restore()


class Gallery(CardView):
    def __init__(self, listing: Listing) -> None:
        super().__init__(listing, "gallery")
        self.setAccessibleName("Gallery")
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(24)
        listing.modelReset.connect(self._fit_cards)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_cards()
        super().resizeEvent(event)

    def _fit_cards(self) -> None:
        room, line = self.viewport().width() - 1, self.fontMetrics().height() + _LEADING
        model = self.listing.results.model
        listed = min(_LISTED, len(model.classes) if model else 0)
        height = _PICTURE_HEIGHT + 2 * (_GAP + _PADDING) + _BAR + (1 + listed) * line + 6
        size = QSize(room // max(1, room // _NARROWEST), height)
        if size != self.gridSize():
            self.setGridSize(size)

    def paint_card(self, painter: QPainter, box: QRect, place: int) -> None:
        outcome, picture = self.listing.results.outcome(place), QRect(box)
        picture.setHeight(_PICTURE_HEIGHT)
        self.paint_picture(painter, picture, place, fills=False)
        if outcome and outcome.status != "ok":
            painter.fillRect(picture, theme.colour("canvas"))
            painter.setPen(theme.colour("danger"))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(picture.adjusted(12, 20, -12, -6), flags, outcome.message.partition(": ")[0])
        elif notes := self.listing.notes(place):
            _notice(painter, picture, notes)
        self.paint_badges(painter, picture, place)

        line = box.adjusted(_PADDING, _PICTURE_HEIGHT + _PADDING - 2, -_PADDING, 0)
        line.setHeight(painter.fontMetrics().height())
        plain, bold = painter.font(), painter.font()
        bold.setWeight(QFont.Weight.DemiBold)
        painter.setFont(bold)
        painter.setPen(theme.colour("text"))
        painter.drawText(line, _LEFT, self.listing.names[place].fitted(painter.fontMetrics(), line.width()))
        painter.setFont(plain)
        below = line.translated(0, line.height() + _BAR + 13)
        if outcome is None:
            painter.setPen(theme.colour("muted"))
            painter.drawText(below, _LEFT, self.listing.status(place)[0])
        elif outcome.classes:
            paint_bar(painter, QRectF(line.x(), line.bottom() + 7, line.width(), _BAR), outcome, _BAR / 2)
            _shares(painter, below, outcome)


def paint_bar(painter: QPainter, box: QRectF, outcome: Outcome, radius: float = 0) -> None:
    rounded = QPainterPath()
    rounded.addRoundedRect(box, radius, radius)
    painter.save()
    painter.setClipPath(rounded, Qt.ClipOperation.IntersectClip)
    left = box.left()
    for each, colour in zip(outcome.classes, outcome.colours, strict=True):
        width = box.width() * (each.fraction or 0)
        painter.fillRect(QRectF(left, box.top(), width, box.height()), QColor(colour))
        left += width
    painter.restore()


def _notice(painter: QPainter, picture: QRect, text: str) -> None:
    """Paint a notice's first two lines across the foot of the picture. The tooltip has the rest."""
    metrics, width = painter.fontMetrics(), picture.width() - 2 * _PADDING
    first, *words = text.split()
    while words and metrics.horizontalAdvance(f"{first} {words[0]}") <= width:
        first += f" {words.pop(0)}"
    lines = [
        metrics.elidedText(line, Qt.TextElideMode.ElideRight, width)
        for line in (first, " ".join(words))
        if line
    ]
    band = picture.adjusted(0, picture.height() - len(lines) * metrics.height() - _GAP, 0, 0)
    painter.fillRect(band, theme.colour("surface"))
    band.adjust(_PADDING, 0, -_PADDING, 0)
    painter.setPen(theme.colour("danger"))
    painter.drawText(band, _LEFT, "\n".join(lines))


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
