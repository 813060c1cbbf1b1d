"""The review: all of a project's images at once, as a gallery, a table or a chart."""

from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QProgressBar,
    QStackedWidget,
    QTabBar,
    QTableView,
    QWidget,
)

from fcm_seg.files.writing.tables import clipboard_text

from ..commands import Commands
from ..messages import Messages
from ..number_boxes import decimal_mark
from ..session import Session
from ..widgets import ElidedLabel, column, having, row, rule
from .cards import Gallery
from .chart import FractionChart
from .images import ProjectImages
from .listing import FIRST_CLASS, NAME, STATUS, Listing
from .results import Results

_UP, _DOWN = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
_WIDEST_NAME = 420


class Review(QWidget):
    def __init__(
        self,
        session: Session,
        commands: Commands,
        messages: Messages,
        results: Results,
        images: ProjectImages,
    ) -> None:
        super().__init__()
        self._session, self._messages, self._results, self._images = session, messages, results, images
        self.action = commands.add(
            "review",
            "&Review all",
            "images/review",
            keys="Ctrl+R",
            icon="review",
            tip="See all the images and their fractions, the worst first",
            when=lambda: session.has_several,
            checked=False,
        )
        self._offered: list[int] = []
        self.listing = Listing(results, self)
        self.gallery, self.chart = Gallery(self.listing), FractionChart(self.listing)
        self.table = self._table()
        self._headline = having(ElidedLabel(role="title"), objectName="headline")
        self._detail = having(ElidedLabel(role="muted"), objectName="detail")
        self._progress = having(
            QProgressBar(), textVisible=False, accessibleName="Progress", maximumWidth=160
        )
        self._order = having(
            QComboBox(), objectName="order", accessibleName="Order", toolTip="The order of the images"
        )
        self._order.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._order.setMaximumWidth(220)
        self._tabs = having(QTabBar(), objectName="review_tabs", toolTip="Ways to see all the images")
        self._pages, grid = QStackedWidget(), having(QWidget(), objectName="board")
        grid.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        grid.setLayout(column(self.gallery, margins=(8, 8, 0, 0)))
        for title, page in (("Gallery", grid), ("Table", self.table), ("Chart", self.chart)):
            self._tabs.addTab(title)
            self._pages.addWidget(page)
        titles = column(self._headline, self._detail, spacing=2)
        self.header = row(titles, self._progress, self._tabs, self._order, spacing=12, margins=(14, 8, 14, 8))
        self.header.setStretch(0, 1)
        layout = column(self.header, rule(), self._pages, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.gallery)
        self._connect()
        self.table.sortByColumn(STATUS, _UP)

    def saved(self) -> dict[str, Any]:
        return {"review": self.action.isChecked()} if self._results.entries else {}

    def restore(self, saved: dict[str, Any]) -> None:
        self.action.setChecked(bool(saved.get("review") and self._results.entries))

    def _table(self) -> QTableView:
        table = having(QTableView(), objectName="review_table", accessibleName="Table", showGrid=False)
        having(table, alternatingRowColors=True, wordWrap=False, tabKeyNavigation=False, sortingEnabled=True)
        table.setToolTip("Click a heading to sort, and double-click a row to open its image")
        table.setModel(self.listing)
        table.setSelectionModel(self.gallery.selectionModel())
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.verticalHeader().hide()
        table.horizontalHeader().setStretchLastSection(True)
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setResizeContentsPrecision(40)
        return table

    def _connect(self) -> None:
        self._tabs.currentChanged.connect(self._show_tab)
        self._order.activated.connect(
            lambda: self.table.sortByColumn(*self._sortings[self._order.currentIndex()])
        )
        self.listing.modelReset.connect(self._suit_classes)
        self.listing.layoutChanged.connect(self._show_order)
        self._results.finished.connect(self._follow_first)
        self._results.changed.connect(self._show_state)
        self._results.listChanged.connect(lambda: self.restore(self.saved()))
        self._session.imageAsked.connect(lambda: self.action.setChecked(False))
        self.chart.chosen.connect(self._images.show)
        for view in (self.gallery, self.table):
            view.installEventFilter(self)
            view.doubleClicked.connect(self._open)
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            view.customContextMenuRequested.connect(lambda point, view=view: self._pop_up(view, point))

    @property
    def _sortings(self) -> list[tuple[int, Qt.SortOrder]]:
        count = len(self._results.model.classes) if self._results.model else 0
        return [(STATUS, _UP), (NAME, _UP), *((FIRST_CLASS + index, _DOWN) for index in range(count))]

    @property
    def _chosen(self) -> list[int]:
        return sorted(
            {self.listing.order[each.row()] for each in self.gallery.selectionModel().selectedIndexes()}
        )

    def _open(self, index: QModelIndex) -> None:
        if index.isValid():
            self._images.show(self.listing.order[index.row()])

    def _pop_up(self, view: QAbstractItemView, point: QPoint) -> None:
        self._images.pop_up(view.viewport().mapToGlobal(point), self._chosen)

    def _show_tab(self, tab: int) -> None:
        self._pages.setCurrentIndex(tab)
        self.setFocusProxy((self.gallery, self.table, self._tabs)[tab])
        if not self._tabs.hasFocus():
            self.setFocus()

    def _suit_classes(self) -> None:
        names = self._results.model.names if self._results.model else ()
        self._order.clear()
        self._order.addItems(["Worst first", "Project's order", *(f"Most {name} first" for name in names)])
        metrics = self.table.fontMetrics()
        longest = max(self._results.names, key=len, default="")
        for place in range(self.listing.columnCount() - 1):
            title = self.listing.headerData(place, Qt.Orientation.Horizontal)
            text = (
                longest
                if place == NAME
                else max(title, "Marked, fixed" if title == "Your work" else "100.0%", key=len)
            )
            self.table.setColumnWidth(place, min(metrics.horizontalAdvance(text) + 44, _WIDEST_NAME))
        self._show_order()

    def _show_order(self) -> None:
        sortings, sorting = self._sortings, self.listing.sorting
        self._order.setPlaceholderText("As in the table")
        self._order.setCurrentIndex(sortings.index(sorting) if sorting in sortings else -1)
        with QSignalBlocker(self.table.horizontalHeader()):
            self.table.horizontalHeader().setSortIndicator(*sorting)

    def _show_state(self) -> None:
        results = self._results
        outcomes, total = results.outcomes(), len(results.entries)
        failed = sum(each.status != "ok" for each in outcomes.values())
        self._headline.setText(f"{len(outcomes) - failed:,} of {total:,} segmented")
        self._progress.setVisible(len(outcomes) < total)
        self._progress.setMaximum(total)
        self._progress.setValue(len(outcomes))
        counts = {
            "failed": failed,
            "worth a second look": len(results.flagged),
            "with a notice": sum(each.status == "ok" and bool(each.message) for each in outcomes.values()),
            "marked": sum(bool(each.marks) for each in results.entries),
            "fixed": sum(each.is_fixed for each in results.entries),
        }
        remarks = "  ·  ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        self._detail.setText(remarks or "Double-click an image to open it.")

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._results.recheck()
            self.listing.sort(*self.listing.sorting)
            self._offer_first()

    def _offer_first(self) -> None:
        """Select the first image, so that Enter opens the worst."""
        self.gallery.setCurrentIndex(self.listing.index(0, 0))
        self._offered = self._chosen

    def _follow_first(self) -> None:
        if self._chosen in ([], self._offered):  # the user has chosen no other
            self._offer_first()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Here the keys for copying and paging are the list's, and not the hidden panes'."""
        if isinstance(event, QKeyEvent):
            is_copy = event.matches(QKeySequence.StandardKey.Copy)
            is_paging = event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
            if event.type() == QEvent.Type.ShortcutOverride and (is_copy or is_paging):
                event.accept()
                return True
            if event.type() == QEvent.Type.KeyPress and is_copy:
                QApplication.clipboard().setText(clipboard_text(*self.listing.sheet(), decimal_mark()))
                self._messages.done("Copied the table.")
                return True
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open(self.gallery.currentIndex())
        elif event.key() == Qt.Key.Key_Delete:
            self._images.remove(self._chosen)
        else:
            super().keyPressEvent(event)
