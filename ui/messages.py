"""Errors, notices and confirmations. They float over the panes and never block the work."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from . import theme
from .widgets import icon_button, label, row

_WIDEST = 960
_DONE_MILLISECONDS = 7000

Offer = tuple[str, Callable[[], object]]


class Messages(QObject):
    """Shows at most one message of each kind: "error", "done", "notice" or any other."""

    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over = over
        self._cards: dict[str, QFrame] = {}
        over.installEventFilter(self)

    def text(self, kind: str) -> str:
        return self._cards[kind].accessibleName() if kind in self._cards else ""

    def error(self, text: str) -> None:
        self.show("error", text)

    def done(self, text: str, offers: Sequence[Offer] = ()) -> None:
        self.dismiss("error")
        card = self.show("done", text, offers)
        timer = QTimer(card, singleShot=True, interval=_DONE_MILLISECONDS)
        timer.timeout.connect(lambda: self.dismiss("done"))
        timer.start()

    def show(self, kind: str, text: str, offers: Sequence[Offer] = ()) -> QFrame:
        """Show a message in place of any other of its kind. An offer is a button's text and its callback."""
        self.dismiss(kind)
        self._cards[kind] = card = QFrame(self._over)
        card.setProperty("role", "message")
        card.setProperty("kind", kind)
        card.setAccessibleName(text)
        sign = QLabel()
        drawn = theme.icon(
            kind if kind in ("error", "done") else "notice", "danger" if kind == "error" else "accent"
        )
        sign.setPixmap(drawn.pixmap(QSize(20, 20), card.devicePixelRatioF()))
        words = label(text, wrap=True)
        words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = [self._button(kind, *offer) for offer in offers]
        close = icon_button("close", "Dismiss", lambda: self.dismiss(kind))
        layout = row(sign, words, *buttons, close, spacing=10, margins=(12, 8, 8, 8))
        layout.setStretch(1, 1)
        card.setLayout(layout)
        card.ensurePolished()
        text_width = max(map(words.fontMetrics().horizontalAdvance, text.splitlines() or [""]))
        card.setProperty(
            "wantedWidth", text_width + sum(each.sizeHint().width() + 10 for each in buttons) + 100
        )
        card.show()
        self._arrange()
        return card

    def dismiss(self, *kinds: str) -> bool:
        """Remove the messages of these kinds. True if there was one."""
        cards = [self._cards.pop(kind) for kind in kinds if kind in self._cards]
        for card in cards:
            card.hide()
            card.deleteLater()
        self._arrange()
        return bool(cards)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        return False

    def _button(self, kind: str, text: str, act: Callable[[], object]) -> QPushButton:
        button = QPushButton(text)
        button.clicked.connect(lambda: (self.dismiss(kind), act()))
        return button

    def _arrange(self) -> None:
        bottom = self._over.height() - 44  # clear of a slider or buttons along the bottom
        for card in self._cards.values():
            width = min(card.property("wantedWidth"), _WIDEST, self._over.width() - 40)
            height = card.heightForWidth(width)
            card.setGeometry((self._over.width() - width) // 2, bottom - height, width, height)
            card.raise_()
            bottom -= height + 8


class Notices:
    """The notices of the result on show, while they hold. One that was dismissed stays away."""

    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._shown: list[str] = []
        self._dismissed: set[str] = set()

    def start_afresh(self) -> None:
        self._messages.dismiss("notice")
        self._shown, self._dismissed = [], set()

    def show(self, notices: Sequence[str], offers: Mapping[str, Sequence[Offer]]) -> None:
        """`offers` are the buttons of those notices that have any."""
        if not self._messages.text("notice"):
            self._dismissed.update(map(_gist, self._shown))
        self._shown = [notice for notice in notices if _gist(notice) not in self._dismissed]
        text = "\n".join(self._shown)
        if not text:
            self._messages.dismiss("notice")
        elif text != self._messages.text("notice"):
            buttons = [offer for notice in self._shown for offer in offers.get(notice, ())]
            self._messages.show("notice", text, [(name, partial(self._answer, act)) for name, act in buttons])

    def _answer(self, act: Callable[[], object]) -> None:
        self._shown = []  # not counted as dismissed, so the notice returns if the answer is undone
        act()


def _gist(notice: str) -> str:
    """The notice without its percentages, which drift with the settings."""
    return re.sub(r"[\d.]+%", "", notice)
