"""A project's images as a table model, which the strip, the gallery, the table and the chart all show."""

from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.review import concern
from fcm_seg.measuring.headings import count_text
from fcm_seg.measuring.table import ClassRow
from fcm_seg.segmentation.entries import Entry
from fcm_seg.segmentation.result import Model

from .. import theme
from ..fractions import percentage
from ..number_boxes import localised
from ..widgets import tooltip
from .names import short_names
from .results import Results

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
NAME, STATUS, FIRST_CLASS = 0, 1, 2
_WORK_HELP = "Marks teach every image. Fixes and excluded areas change only their own."


class _Figure(NamedTuple):
    """A column of numbers: a field of one class's row, or with no class, of the outcome."""

    title: str
    help: str
    field: str
    place: int | None = None

    def value(self, outcome: Outcome | None) -> float | None:
        if outcome is None or len(outcome.classes) <= (self.place or 0):
            return None
        value: float | None = getattr(
            outcome if self.place is None else outcome.classes[self.place], self.field
        )
        return value

    def text(self, outcome: Outcome | None) -> str:
        value = self.value(outcome)
        if self.field == "fraction" and outcome and outcome.classes:
            return percentage(value)
        return "" if value is None else localised(f"{value:,}" if isinstance(value, int) else f"{value:.2f}")


def _figures(model: Model | None) -> list[_Figure]:
    """Each class's fraction, the count of those that are counted, and the misfit."""
    classes = list(enumerate(zip(model.names, model.classes, strict=True))) if model else []
    return [
        *(_Figure(name, "Its fraction of the image", "fraction", place) for place, (name, _) in classes),
        *(
            _Figure(f"{name}, count", "Its objects, as set under Count", "objects", place)
            for place, (name, style) in classes
            if style.counting
        ),
        _Figure("Misfit", "How far an image lies from the classes; 1 is typical", "misfit"),
    ]


class Listing(QAbstractTableModel):
    """A row for each image. `order` holds their places in the project."""

    def __init__(self, results: Results, parent: QObject) -> None:
        super().__init__(parent)
        self.results = results
        self.order: list[int] = []
        self.names = short_names([])
        self.sorting = NAME, Qt.SortOrder.AscendingOrder
        self._set_columns()
        results.listChanged.connect(self._relist)
        results.changed.connect(self._refresh)
        results.finished.connect(lambda: self.sort(*self.sorting))

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= len(self._headings):
            return None
        if role == Role.TextAlignmentRole:
            return self._alignment(section)
        title, tip = self._headings[section]
        texts: dict[int, str] = {Role.DisplayRole: title, Role.ToolTipRole: tip}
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
        reason = self.results.flagged.get(place, "")
        return " ".join(filter(None, (reason, outcome.message if outcome else "")))

    def sheet(self) -> tuple[list[str], list[list[Any]]]:
        """The header and the rows as they stand, with numbers as numbers."""
        outcomes, rows = self.results.outcomes(), []
        for place in self.order:
            cells: list[Any] = self._cells(place)
            cells[FIRST_CLASS:-2] = [each.value(outcomes.get(place)) for each in self._figures]
            rows.append(cells)
        return [title for title, _ in self._headings], rows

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
        if column == NAME:
            return place
        if column == STATUS:
            return outcome and (outcome.status == "ok", ranks.get(place, len(ranks)), -concern(outcome))
        if column - FIRST_CLASS < len(self._figures):
            return self._figures[column - FIRST_CLASS].value(outcome)
        return self._cells(place)[column] or None

    def _cells(self, place: int) -> list[str]:
        outcome = self.results.outcome(place)
        figures, work = [each.text(outcome) for each in self._figures], own_work(self.results.entries[place])
        return [self.results.names[place], self.status(place)[0], *figures, work, self.notes(place)]

    def _set_columns(self) -> None:
        self._figures = _figures(self.results.model)
        self._headings = [
            ("Image", "Sorts in the project's order"),
            ("Status", "Sorts the worst first"),
            *((each.title, each.help) for each in self._figures),
            ("Your work", _WORK_HELP),
            ("Notes", "Why an image failed or needs a look"),
        ]

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        is_number = 0 <= column - FIRST_CLASS < len(self._figures)
        side = Qt.AlignmentFlag.AlignRight if is_number else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def _relist(self) -> None:
        self.beginResetModel()
        self.order, self.names = list(range(len(self.results.entries))), short_names(self.results.names)
        self._set_columns()
        self.endResetModel()
        self.sort(*self.sorting if self.sorting[0] < self.columnCount() else (STATUS, self.sorting[1]))

    def _refresh(self) -> None:
        if self._figures != _figures(self.results.model):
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
