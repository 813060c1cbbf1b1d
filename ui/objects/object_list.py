"""The table of one class's objects, which may have millions of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QObject, Qt, Signal
from PySide6.QtWidgets import QTableView

from fcm_seg.measuring.headings import Measure
from fcm_seg.measuring.units import rounded

from ..number_boxes import localised
from ..tables import style_table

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
        self.doItemsLayout()  # now, or the table is painted once more when Qt gets round to it
        self.choose(chosen)

    def choose(self, number: int) -> None:
        """Select an object's row and scroll to it; 0 selects none."""
        self._id, self._is_following = number, True
        self.clearSelection()
        for row in np.flatnonzero(self._rows.order == number - 1).tolist():
            self.setCurrentIndex(self._rows.index(row, max(self.columnAt(0), 0)))
        self._is_following = False

    def scroll_to_column(self, heading: str) -> None:
        column = [each.heading for each in self._rows.columns].index(heading)
        self.scrollTo(self._rows.index(max(self.rowAt(0), 0), column))

    def _announce(self) -> None:
        if not self._is_following and (rows := self.selectionModel().selectedRows()):
            self._id = int(self._rows.order[rows[0].row()]) + 1
            self.chosen.emit(self._id)
