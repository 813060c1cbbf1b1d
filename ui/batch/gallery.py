"""A study's images as a list model. Thumbnails are made only for the cards on show."""

from collections import OrderedDict
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QImage

from fcm_seg.batch.job import Job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.review import concern, thumbnail, worth_a_look

from ..fractions import percentage
from ..jobs import JobRunner
from ..panes.pictures import as_qimage
from ..widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
_LANES = ("thumbnail 1", "thumbnail 2")
_KEPT = 400


class Card(NamedTuple):
    job: Job
    outcome: Outcome


class Gallery(QAbstractListModel):
    def __init__(self, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self.cards: list[Card] = []
        self.unusual: set[Job] = set()
        self._jobs = jobs
        self._outcomes: dict[Job, Outcome] = {}
        # Each with the outcome that it shows. A null picture stands for one that cannot be made.
        self._pictures: OrderedDict[Job, tuple[Outcome, QImage]] = OrderedDict()
        self._wanted: OrderedDict[Job, tuple[Outcome, QSize]] = OrderedDict()
        self._making: dict[str, Job] = {}
        jobs.changed.connect(self._make_next)

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.cards)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        job, outcome = self.cards[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return job.input.path.name
        if role in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleDescriptionRole):
            shares = [f"{each.name}: {percentage(each.fraction)}" for each in outcome.classes]
            text = "\n".join(filter(None, (job.input.name, *shares, outcome.message)))
            return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text
        return None

    def follow(self, outcomes: dict[Job, Outcome]) -> None:
        """Show a study's outcomes as they now stand. Cards stay where they are."""
        if outcomes is not self._outcomes:
            self.beginResetModel()
            self._jobs.drop(*_LANES)
            self._outcomes, self.cards = outcomes, list(map(Card._make, outcomes.items()))
            for held in (self._pictures, self._wanted, self._making):
                held.clear()
            self.endResetModel()
        self.unusual = set(worth_a_look(outcomes))
        for place, (job, outcome) in enumerate(self.cards):
            if outcomes[job] is not outcome:
                self.cards[place] = Card(job, outcomes[job])
                self.dataChanged.emit(self.index(place), self.index(place))

    def arrange(self, worst_first: bool) -> None:
        self.layoutAboutToBeChanged.emit()
        before = self.cards
        self.cards = list(map(Card._make, self._outcomes.items()))
        if worst_first:
            self.cards.sort(key=lambda card: -concern(card.outcome))
        places = {card.job: place for place, card in enumerate(self.cards)}
        for index in self.persistentIndexList():
            self.changePersistentIndex(index, self.index(places[before[index.row()].job]))
        self.layoutChanged.emit()

    def picture(self, card: Card, size: QSize) -> QImage | None:
        """The card's thumbnail, or its earlier one, or None. A missing or stale one is queued."""
        shown, picture = self._pictures.get(card.job, (None, None))
        if picture is not None:
            self._pictures.move_to_end(card.job)
        if shown is not card.outcome and card.job not in self._making.values():
            self._wanted[card.job] = card.outcome, size
            self._make_next()
        return picture

    def forget_wishes(self) -> None:
        """Clear the queue of thumbnails, before a repaint queues those on show again."""
        self._wanted.clear()

    def _make_next(self) -> None:
        for lane in _LANES:
            if self._wanted and not self._jobs.is_busy(lane):
                job, (outcome, size) = self._wanted.popitem(last=False)
                self._making[lane] = job
                keep = partial(self._keep, lane, job, outcome)
                self._jobs.submit(lane, partial(_draw, job, size), keep, partial(_give_up, keep))

    def _keep(self, lane: str, job: Job, outcome: Outcome, picture: QImage) -> None:
        del self._making[lane]
        self._pictures[job] = outcome, picture
        if len(self._pictures) > _KEPT:
            self._pictures.popitem(last=False)
        index = self.index(next(place for place, card in enumerate(self.cards) if card.job is job))
        self.dataChanged.emit(index, index)


def _draw(job: Job, size: QSize, progress: object) -> QImage:
    rgba = thumbnail(job, size.width() * 3 // 2)
    if rgba is None:
        return QImage()
    return as_qimage(rgba).scaled(
        size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    )


def _give_up(keep: Any, error: Exception) -> None:
    """Handle a thumbnail that failed, as when its file is gone. Opening the card says why."""
    keep(QImage())
