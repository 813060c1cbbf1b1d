"""The table of one class's objects, which may have millions of rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QTableView, QTableWidgetItem

from fcm_seg.measuring.headings import Measure
from fcm_seg.measuring.units import rounded

from ..number_boxes import localised
from ..widgets import tooltip

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: Sequence[Measure] = ()
        self.order = np.arange(0)  # the objects' indices, as sorted

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole:
            return self.columns[section].heading
        return None

    def data(self, index: Any, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return _RIGHT if role == Qt.ItemDataRole.TextAlignmentRole else None
        value = self.columns[index.column()].values[self.order[index.row()]]
        if isinstance(value, np.bool):
            return "yes" if value else "no"
        if isinstance(value, np.integer):
            return localised(f"{value:,}")
        return value if isinstance(value, str) else localised(rounded(float(value)))


class ObjectList(QTableView):
    chosen = Signal(int)  # by the user, an object's id

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("objects")
        self.setAccessibleName("Objects")
        self._rows, self._id, self._is_following = _Rows(self), 0, False
        self.setModel(self._rows)
        style_table(self)
        self.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setSortIndicatorShown(True)
        self.horizontalHeader().sortIndicatorChanged.connect(lambda: self.fill(self._rows.columns, self._id))
        self.selectionModel().selectionChanged.connect(self._announce)

    def fill(self, columns: Sequence[Measure], chosen: int = 0) -> None:
        header, rows = self.horizontalHeader(), self._rows
        key = columns[min(header.sortIndicatorSection(), len(columns) - 1)].values if columns else np.empty(0)
        order = np.argsort(key, kind="stable")
        rows.beginResetModel()
        rows.columns = columns
        rows.order = order if header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else order[::-1]
        rows.endResetModel()
        self.resizeColumnsToContents()
        self.choose(chosen)

    def choose(self, number: int) -> None:
        """Select an object's row and scroll to it; 0 selects none."""
        self._id, self._is_following = number, True
        self.clearSelection()
        for row in np.flatnonzero(self._rows.order == number - 1).tolist():
            self.setCurrentIndex(self._rows.index(row, max(self.columnAt(0), 0)))
        self._is_following = False

    def _announce(self) -> None:
        if not self._is_following and (rows := self.selectionModel().selectedRows()):
            self._id = int(self._rows.order[rows[0].row()]) + 1
            self.chosen.emit(self._id)


def style_table(table: QTableView) -> None:
    """Quiet rows, of which one is selected at a time."""
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setAlternatingRowColors(True)
    table.setTabKeyNavigation(False)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 10)
    table.horizontalHeader().setHighlightSections(False)
    table.horizontalHeader().setResizeContentsPrecision(0)


def table_item(text: str, place: int, tip: str = "") -> QTableWidgetItem:
    """The first column is of names, and the others of numbers."""
    item = QTableWidgetItem(text)
    side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
    item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
    item.setToolTip(tooltip(tip) if tip else "")
    return item


def number_item(text: str) -> QTableWidgetItem:
    item = table_item(localised(text), 1)
    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
    return item


class CopyKey(QObject):
    """In a table, Ctrl+C copies it and not a pane."""

    def __init__(self, table: QTableView, copy: Callable[[], object]) -> None:
        super().__init__(table)
        self._copy = copy
        table.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Copy)):
            return False
        if event.type() == QEvent.Type.KeyPress:
            self._copy()
        event.accept()
        return True
