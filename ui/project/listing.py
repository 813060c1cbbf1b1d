"""A project's images as a table model, which the strip, the gallery, the table and the chart all show."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.review import concern
from fcm_seg.measuring.headings import count_text
from fcm_seg.measuring.table import ClassRow
from fcm_seg.segmentation.entries import Entry

from .. import theme
from ..fractions import percentage
from ..widgets import tooltip
from .names import short_names
from .results import Results

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
NAME, STATUS, FIRST_CLASS = 0, 1, 2
_LAST = ("Misfit", "Your work", "Notes")
_HELP = {
    "Status": "Sorts the worst first",
    "Misfit": "How far an image lies from the classes; 1 is typical",
    "Your work": "Marks teach every image. Fixes and excluded areas change only their own.",
}


class Listing(QAbstractTableModel):
    """A row for each image. `order` holds their places in the project."""

    def __init__(self, results: Results, parent: QObject) -> None:
        super().__init__(parent)
        self.results = results
        self.order: list[int] = []
        self.names = short_names([])
        self.sorting = NAME, Qt.SortOrder.AscendingOrder
        self._classes: tuple[str, ...] = ()
        results.listChanged.connect(self._relist)
        results.changed.connect(self._refresh)
        results.finished.connect(lambda: self.sort(*self.sorting))

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Index | None = None) -> int:
        return FIRST_CLASS + len(self._classes) + len(_LAST)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        titles = "Image", "Status", *self._classes, *_LAST
        if orientation == Qt.Orientation.Vertical or section >= len(titles):
            return None
        if role == Role.TextAlignmentRole:
            return self._alignment(section)
        texts: dict[int, Any] = {
            Role.DisplayRole: titles[section],
            Role.ToolTipRole: _HELP.get(titles[section]),
        }
        return texts.get(role)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        place, column = self.order[index.row()], index.column()
        if role == Role.DisplayRole:
            return self._cells(place)[column]
        if role == Role.TextAlignmentRole:
            return self._alignment(column)
        if role == Role.ForegroundRole and column == STATUS:
            return theme.colour(self.status(place)[1])
        if role in (Role.ToolTipRole, Role.AccessibleDescriptionRole):
            return tooltip(self.description(place)) if role == Role.ToolTipRole else self.description(place)
        return None

    def status(self, place: int) -> tuple[str, str]:
        """A word or two, and the theme's colour for them."""
        outcome = self.results.outcome(place)
        if outcome is None:
            return "Updating…", "muted"
        if outcome.status != "ok":
            return "Failed", "danger"
        return ("Check", "danger") if place in self.results.flagged else ("Done", "muted")

    def description(self, place: int) -> str:
        outcome = self.results.outcome(place)
        shares = [f"{each.name}: {_share(each)}" for each in (outcome.classes if outcome else ())]
        lines = self.results.names[place], *shares, own_work(self.results.entries[place]), self.notes(place)
        return "\n".join(filter(None, lines))

    def notes(self, place: int) -> str:
        outcome = self.results.outcome(place)
        reason = "It fits the classes far worse than the others do." * (place in self.results.flagged)
        return " ".join(filter(None, (reason, outcome.message if outcome else "")))

    def sheet(self) -> tuple[list[str], list[list[Any]]]:
        """The header and the rows as they stand, with numbers as numbers."""
        outcomes, rows = self.results.outcomes(), []
        for place in self.order:
            cells: list[Any] = self._cells(place)
            for column in range(FIRST_CLASS, FIRST_CLASS + len(self._classes) + 1):
                cells[column] = self._value(place, column, outcomes.get(place), {})
            rows.append(cells)
        return ["Image", "Status", *self._classes, *_LAST], rows

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Images without a value come last. The status sorts the worst first."""
        self.sorting = column, order
        outcomes = self.results.outcomes()
        ranks = {place: rank for rank, place in enumerate(self.results.flagged)}
        values = {
            place: self._value(place, column, outcomes.get(place), ranks) for place in sorted(self.order)
        }
        known = [place for place, value in values.items() if value is not None]
        known.sort(key=values.__getitem__, reverse=order == Qt.SortOrder.DescendingOrder)
        self.layoutAboutToBeChanged.emit()
        before, self.order = self.order, known + [place for place, value in values.items() if value is None]
        rows = {place: row for row, place in enumerate(self.order)}
        for index in self.persistentIndexList():
            self.changePersistentIndex(index, self.index(rows[before[index.row()]], index.column()))
        self.layoutChanged.emit()

    def _value(self, place: int, column: int, outcome: Outcome | None, ranks: dict[int, int]) -> Any:
        number = column - FIRST_CLASS
        if column == NAME:
            return place
        if number > len(self._classes):
            return self._cells(place)[column] or None
        if outcome is None:
            return None
        if column == STATUS:
            return outcome.status == "ok", ranks.get(place, len(ranks)), -concern(outcome)
        if number == len(self._classes):
            return outcome.misfit
        return outcome.classes[number].fraction if number < len(outcome.classes) else None

    def _cells(self, place: int) -> list[str]:
        outcome = self.results.outcome(place)
        shares = list(map(_share, outcome.classes if outcome else ()))
        shares = (shares + [""] * len(self._classes))[: len(self._classes)]
        misfit = "" if outcome is None or outcome.misfit is None else f"{outcome.misfit:.2f}"
        work = own_work(self.results.entries[place])
        return [self.results.names[place], self.status(place)[0], *shares, misfit, work, self.notes(place)]

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        is_number = 0 <= column - FIRST_CLASS <= len(self._classes)
        side = Qt.AlignmentFlag.AlignRight if is_number else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def _relist(self) -> None:
        self.beginResetModel()
        self.order, self.names = list(range(len(self.results.entries))), short_names(self.results.names)
        self._classes = self.results.model.names if self.results.model else ()
        self.endResetModel()
        self.sort(*self.sorting if self.sorting[0] < self.columnCount() else (STATUS, self.sorting[1]))

    def _refresh(self) -> None:
        if self._classes != (self.results.model.names if self.results.model else ()):
            self._relist()
        elif self.order:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.order) - 1, self.columnCount() - 1))
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, self.columnCount() - 1)


def badges(entry: Entry) -> list[str]:
    return ["Marked"] * bool(entry.marks) + ["Fixed"] * entry.is_fixed


def own_work(entry: Entry) -> str:
    return ", ".join(badges(entry)).capitalize()


def _share(row: ClassRow) -> str:
    """With the count of a class that is chosen for counting."""
    return percentage(row.fraction) + (f", {count_text(row.sizes.count, row.counted)}" if row.sizes else "")
