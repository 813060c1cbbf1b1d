"""The strip of a project's images under the panes."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QWheelEvent
from PySide6.QtWidgets import QWidget

from .. import theme
from ..commands import Commands
from ..session import Session
from ..widgets import action_button, column, having, label, row
from .cards import CardView, paint_bar
from .images import ProjectImages
from .listing import Listing
from .results import Results

_CARD = QSize(132, 84)
_SCROLL_BAR, _CAPTION, _BAR = 10, 19, 4


class _SmallCards(CardView):
    def __init__(self, listing: Listing) -> None:
        super().__init__(listing, "image_strip")
        self.setAccessibleName("The project's images")
        self.setGridSize(_CARD)
        self.setFixedHeight(_CARD.height() + _SCROLL_BAR)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys for stepping work from anywhere
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAutoScroll(False)

    def paint_card(self, painter: QPainter, box: QRect, place: int) -> None:
        picture = box.adjusted(0, 0, 0, -_CAPTION - _BAR)
        self.paint_picture(painter, picture, place, fills=True)
        self.paint_badges(painter, picture, place)
        if outcome := self.listing.results.outcome(place):
            paint_bar(painter, QRectF(box.x(), picture.bottom() + 1, box.width(), _BAR), outcome)
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        painter.setPen(theme.colour("text"))
        caption = box.adjusted(5, box.height() - _CAPTION - 1, -5, -1)
        name = self.listing.names[place].fitted(painter.fontMetrics(), caption.width())
        painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, name)

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar, turn = self.horizontalScrollBar(), event.angleDelta()
        bar.setValue(bar.value() - (turn.x() or turn.y()))


class ImageStrip(QWidget):
    def __init__(self, session: Session, commands: Commands, results: Results, images: ProjectImages) -> None:
        super().__init__()
        self.setObjectName("strip")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._session, self._results, self._review = session, results, commands["review"]
        self.cards = _SmallCards(Listing(results, self))
        self.cards.clicked.connect(lambda index: images.show(index.row()))
        self.cards.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.cards.customContextMenuRequested.connect(
            lambda point: images.pop_up(self.cards.mapToGlobal(point), [self.cards.indexAt(point).row()])
        )
        self._place = having(label(role="title"), objectName="image_place")
        self._progress = having(label(role="muted"), objectName="image_progress")
        for text in (self._place, self._progress):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        steps = row(
            None, action_button(commands["previous_image"]), action_button(commands["next_image"]), None
        )
        side = QWidget()
        side.setFixedWidth(108)
        side.setLayout(
            column(None, self._place, steps, self._progress, None, spacing=2, margins=(0, 0, 0, 8))
        )
        self.setLayout(row(side, self.cards, spacing=2, margins=(6, 0, 6, 0)))
        results.listChanged.connect(self._show_place)
        results.changed.connect(self._show_progress)
        session.resultChanged.connect(self._show_place)
        session.imageAsked.connect(self._show_place)
        session.imageRefused.connect(self._show_place)
        self._wanted = commands.add(
            "show_strip",
            "Strip of ima&ges",
            "view/docks",
            self._show_place,
            when=lambda: session.has_several,
            checked=True,
        )
        self._review.toggled.connect(self._show_place)
        self.setFixedHeight(self.cards.height())
        self.hide()

    def _show_place(self) -> None:
        session, count = self._session, len(self._results.entries)
        was_visible = self.isVisible()
        self.setVisible(count > 1 and self._wanted.isChecked() and not self._review.isChecked())
        if count > 1 and session.result:
            place = session.result.document.index if session.wanted_image is None else session.wanted_image
            self._place.setText(f"{place + 1:,} of {count:,}")
            index = self.cards.listing.index(place, 0)
            if index != self.cards.currentIndex() or not was_visible:
                self.cards.setCurrentIndex(index)
                self.cards.scrollTo(index, CardView.ScrollHint.PositionAtCenter)

    def _show_progress(self) -> None:
        outcomes = self._results.outcomes()
        waiting = len(self._results.entries) - len(outcomes)
        to_check = len(self._results.flagged) + sum(each.status != "ok" for each in outcomes.values())
        self._progress.setText(
            f"Updating {waiting:,}" if waiting else f"{to_check:,} to check" if to_check else "Up to date"
        )
