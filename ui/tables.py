"""The look, the cells and the copy key that the docks' tables share."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QTableView, QTableWidgetItem

from .number_boxes import localised
from .widgets import tooltip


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
