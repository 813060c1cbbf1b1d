"""The Batch window, which runs a study and shows its results as they come."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, Qt, QTimer, QUrl
from PySide6.QtGui import QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent, QKeyEvent, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QWidget,
)

from fcm_seg.batch.planning import plan_study
from fcm_seg.batch.review import worth_a_look
from fcm_seg.batch.study import EarlierResults, Status, Study
from fcm_seg.batch.summary import SUMMARY_NAME, WORKBOOK_NAME
from fcm_seg.errors import Cancelled
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs, theme
from ..jobs import JobRunner
from ..messages import Messages
from ..preferences import preferences
from ..session import Session
from ..widgets import ElidedLabel, column, having, label, row, rule, tooltip
from .cards import Cards
from .corrections import Corrections, OpenEditor
from .form import Form
from .gallery import Gallery

_FORM_WIDTH = 318
_REFRESH = 150  # milliseconds
_STEPS = 1000


class BatchWindow(QWidget):
    """`session` offers the model on show, and `softness` gives the edge softness of cut-outs."""

    def __init__(
        self, parent: QWidget, session: Session, softness: Callable[[], float], open_editor: OpenEditor
    ) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Batch — fcm-seg")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAcceptDrops(True)
        self.study: Study | None = None
        self.is_running = False
        self._session, self._softness = session, softness
        # The run's latest status. The timer reads it, so that a fast run cannot flood the window.
        self._latest: tuple[Study, Status] | None = None
        self._timer = QTimer(self, interval=_REFRESH)
        self.jobs = JobRunner(self)
        self.form = Form(self.jobs)
        self.gallery = Gallery(self.jobs, self)
        self.cards = Cards(self.gallery)
        self.corrections = Corrections(self.jobs, open_editor, self)
        self._pages = having(QStackedWidget(), objectName="board")
        self.messages = Messages(self._pages)
        self.setLayout(row(self._sidebar(), rule(vertical=True), self._review(), spacing=0))
        self._connect()
        self._offer()
        self._show_state()
        self._run.setFocus()
        if not self.restoreGeometry(QByteArray(preferences().value("batch/geometry", QByteArray()))):  # type: ignore[call-overload]
            self.resize(self.screen().availableSize().boundedTo(parent.size()) * 0.96)

    def run(self) -> None:
        """Start, once corrections are saved and the main window's result is up to date."""
        if self.is_running or not self.form.is_complete:
            return

        def start(shown: Segmentation | None) -> None:
            if not self.jobs.is_closed:
                self._start(self.form.request(shown) | {"softness": self._softness()}, False)

        self.corrections.after_saving(
            lambda: self._session.with_result(start) if self.form.source == "shown" else start(None)
        )

    def _sidebar(self) -> QWidget:
        scroller = QScrollArea(widgetResizable=True)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(self.form)
        self._run = having(
            QPushButton("&Run"), objectName="run", toolTip="Images that are already done are skipped (Ctrl+R)"
        )
        self._run.setProperty("role", "primary")
        self._cancel = having(
            QPushButton("Cancel"), objectName="cancel", toolTip="Finished images are kept (Esc)"
        )
        for button in (self._run, self._cancel):
            button.setMinimumHeight(32)
        sidebar = QWidget()
        sidebar.setFixedWidth(_FORM_WIDTH)
        sidebar.setLayout(column(scroller, row(self._run, self._cancel, margins=(14, 8, 14, 14)), spacing=0))
        return sidebar

    def _review(self) -> QBoxLayout:
        self._headline, self._detail = ElidedLabel(role="title"), ElidedLabel(role="muted")
        self._headline.setObjectName("headline")
        self._detail.setObjectName("detail")
        self._progress = having(QProgressBar(), maximum=_STEPS, textVisible=False, accessibleName="Progress")
        self._order = having(QComboBox(), objectName="order", accessibleName="Order")
        self._order.addItems(["Worst fit first", "By name"])
        self._order.setToolTip(tooltip("Misfit is how far an image lies from the classes; 1 is typical."))
        self._correct = _button(
            "C&orrect…", "correct", "mark", "Open the selected image and correct it with marks"
        )
        self._table = _button("Open &table", "open_table", "table", "Open the summary in your spreadsheet")
        self._folder = _button("Show fol&der", "show_folder", "open", "Show the folder of results")
        titles = column(self._headline, self._detail, self._progress, spacing=3)
        header = row(
            titles, self._order, self._correct, self._table, self._folder, spacing=8, margins=(14, 10, 14, 10)
        )
        header.setStretch(0, 1)
        self._header = QWidget()
        self._header.setLayout(header)

        empty, grid = QWidget(), QWidget()
        self._greeting = label(role="headline")
        self._advice = label(role="muted", wrap=True)
        for words in (self._greeting, self._advice):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        empty.setLayout(column(None, self._greeting, self._advice, None, spacing=8, margins=(60, 0, 60, 40)))
        grid.setLayout(column(self.cards, margins=(8, 8, 0, 0)))
        self._pages.addWidget(empty)
        self._pages.addWidget(grid)
        layout = column(self._header, self._pages, spacing=0)
        layout.setStretch(1, 1)
        return layout

    def _connect(self) -> None:
        self._run.clicked.connect(self.run)
        QShortcut("Ctrl+R", self, self.run)
        QShortcut("Ctrl+W", self, self.close)
        self._cancel.clicked.connect(self.jobs.cancel)
        self._order.currentIndexChanged.connect(self._arrange)
        self._correct.clicked.connect(self._open_chosen)
        self.cards.doubleClicked.connect(self._open_chosen)
        self.cards.selectionModel().selectionChanged.connect(self._show_state)
        self._table.clicked.connect(self._show_table)
        self._folder.clicked.connect(lambda: self._show_file(""))
        self._timer.timeout.connect(self._follow)
        self.form.changed.connect(self._show_state)
        self.corrections.saved.connect(self._follow)
        self.jobs.errorRaised.connect(self.messages.error)
        self._session.resultChanged.connect(self._offer)

    def _offer(self) -> None:
        self.form.offer(self._session.result)

    def _start(self, request: dict[str, Any], overwrite: bool) -> None:
        def work(progress: Progress) -> Study:
            study = plan_study(**request, progress=progress)

            def watch(status: Status) -> None:
                self._latest = study, status
                progress(status.fraction)

            study.run(overwrite, watch)
            return study

        self.is_running, self._latest = True, None
        self.messages.dismiss("error", "notice", "done")
        self.jobs.submit("run", work, self._finish, partial(self._fail, request), label="Running")
        self._timer.start()
        self._show_state()

    def _finish(self, study: Study | None) -> None:
        self.is_running = False
        self._timer.stop()
        self.study = study or self.study
        self._follow()
        self._arrange()
        if study:  # so that Enter opens the worst
            self.cards.setCurrentIndex(self.gallery.index(0))
            self.cards.setFocus()
        if study and study.notices:
            self.messages.show("notice", "\n".join(study.notices))

    def _fail(self, request: dict[str, Any], error: Exception) -> None:
        self._finish(None)
        if isinstance(error, EarlierResults):
            if dialogs.ask(self, f"{request['folder'].name} already holds {error.cause}.", ("Replace",)):
                self._start(request, True)
        elif isinstance(error, Cancelled):
            self.messages.done("Stopped. Run goes on from here.")
        else:
            self.jobs.report(error)

    def _follow(self) -> None:
        if self._latest and self._latest[0].outcomes:
            self.study = self._latest[0]
        if self.study:
            self.gallery.follow(self.study.outcomes)
            self.cards.fit_cards()
        self._show_state()

    def _arrange(self) -> None:
        self.gallery.arrange(worst_first=self._order.currentIndex() == 0)
        self.cards.scrollToTop()

    def _show_state(self) -> None:
        running, chosen = self.is_running, self.cards.chosen
        self.form.setEnabled(not running)
        self._run.setEnabled(self.form.is_complete)
        self._run.setVisible(not running)
        self._cancel.setVisible(running)
        self._header.setVisible(running or self.study is not None)
        self._progress.setVisible(running)
        self._detail.setVisible(not running)
        self._correct.setEnabled(chosen is not None and chosen.outcome.status == "ok")
        for control in (self._order, self._table, self._folder):
            control.setEnabled(self.study is not None and (control is self._folder or not running))
        self._pages.setCurrentIndex(self.study is not None)
        self._greeting.setText("Getting ready" if running else "Many images, one table")
        self._advice.setText(
            "The images appear here as they are done." if running else _ADVICE[bool(self.form.paths)]
        )
        if running:
            status = self._latest[1] if self._latest else None
            self._headline.setText(str(status or "Looking for images"))
            self._progress.setValue(round(_STEPS * status.fraction) if status else 0)
        elif self.study:
            self._headline.setText(f"{self.study.count('ok'):,} of {len(self.study.outcomes):,} segmented")
            self._detail.setText(_remarks(self.study))

    def _open_chosen(self) -> None:
        if self.study and (card := self.cards.chosen) and card.outcome.status == "ok":
            self.corrections.open(self.study, card.job)

    def _show_table(self) -> None:
        self._show_file(
            WORKBOOK_NAME if self.study and self.study.configuration.options.xlsx else SUMMARY_NAME
        )

    def _show_file(self, name: str) -> None:
        if self.study and not QDesktopServices.openUrl(QUrl.fromLocalFile(self.study.folder / name)):
            self.messages.error(f"No program on this computer offers to open {self.study.folder / name}.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.jobs.cancel()
            self.messages.dismiss("error", "notice", "done")
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self.cards.hasFocus():
                self._open_chosen()
            elif isinstance(button := self.focusWidget(), QPushButton):
                button.click()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if not self.is_running and any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.form.add([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.jobs.is_closed:
            preferences().setValue("batch/geometry", self.saveGeometry())
            self.hide()
            self._timer.stop()
            self.corrections.close()


_ADVICE = (
    "Drop a folder of images here, or add one on the left.",
    "Press Run. Each image gets its masks and a row in one table, and those that fit worst are shown first.",
)


def _remarks(study: Study) -> str:
    outcomes = list(study.outcomes.values())
    counts = {
        "failed": study.count("failed"),
        "not done yet": study.count("unfinished"),
        "worth a second look": len(worth_a_look(study.outcomes)),
        "with a notice": sum(each.status == "ok" and bool(each.message) for each in outcomes),
        "corrected": sum(each.corrected for each in outcomes),
    }
    remarks = [f"{count:,} {what}" for what, count in counts.items() if count]
    return "  ·  ".join(remarks) or "None stands out. Double-click an image to correct it."


def _button(text: str, name: str, icon: str, tip: str) -> QPushButton:
    button = having(QPushButton(text), objectName=name, toolTip=tip)
    theme.set_icon(button, icon)
    return button
