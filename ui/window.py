"""The main window, which creates the parts and connects them."""

import gc
import os
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QMargins, QMimeData, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from . import theme
from .commands import Commands
from .files.exporting import Exporter
from .files.opening import Opener
from .files.recovery import Recovery
from .files.saving import Saver
from .fractions import Fractions
from .help import add_help_commands
from .inspection.cutout import CutoutDrawer
from .inspection.diagnostics import DiagnosticsDrawer
from .inspection.overlays import OverlayControls
from .inspection.profile import ProfileDrawer
from .inspection.reference import ReferenceDrawer
from .inspection.report import add_report_command
from .inspection.table import TableDrawer
from .inspection.uncertainty import UncertaintyTour, add_uncertainty_switch
from .jobs import JobRunner
from .messages import Messages, Notices
from .navigation import PlaneStrip, add_view_commands
from .networks import Networks
from .notice_offers import NoticeOffers
from .objects.count import CountDrawer
from .objects.regions import RegionsDrawer
from .panes.board import Board
from .panes.controls import PaneControls
from .panes.large_view import LargeView
from .panes.renderer import Renderer
from .panes.viewport import Viewport
from .pixel_size import correct_pixel_size
from .preferences import preferences
from .project.images import ProjectImages
from .project.results import Results
from .project.review import Review
from .project.sharing import Sharing
from .project.strip import ImageStrip
from .session import Session
from .sidebar.agreement import AgreementLine
from .sidebar.class_list import ClassList
from .sidebar.dock import sidebar
from .sidebar.network import NetworkSwitch
from .sidebar.settings import SettingsControls
from .sidebar.steps import StepList
from .start import StartPanel
from .status import StatusBar
from .tools.bar import ToolStrip
from .tools.scale import ScaleTool
from .tools.select import Select
from .tools.select_guide import SelectGuide
from .tools.toolbox import Toolbox
from .welcome import Welcome
from .widgets import column

_LARGEST_AT_FIRST = QSize(1680, 1000)
_FRAME = QMargins(8, 40, 8, 8)  # room for the title bar and borders, whose size is unknown until shown


def first_geometry(screen: QRect) -> QRect:
    room = screen - _FRAME
    geometry = QRect(room.topLeft(), room.size().boundedTo(_LARGEST_AT_FIRST))
    geometry.moveCenter(room.center())
    return geometry


class MainWindow(QMainWindow):
    """A project, at one of its images. Each setting's control has the setting's name as its objectName."""

    resultShown = Signal()  # every pane shows the newest result, perhaps as a preview
    themeChanged = Signal()
    closed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        theme.apply_theme()
        super().__init__(parent)
        self._may_close = False
        self._pages = QStackedWidget(self)
        self.jobs = jobs = JobRunner(self)
        self.session = session = Session(jobs, self)
        self.commands = commands = Commands(self)
        self.messages = messages = Messages(self._pages)
        self._notices = Notices(messages)
        self.networks = Networks(self, jobs, messages)
        self.tools = Toolbox(commands, session.has_result, self)
        self.viewport = Viewport(self)
        self.board = Board(self.viewport, self.tools)
        self.renderer = Renderer(session, jobs, self.viewport, self.board)
        self.fractions = Fractions(session, jobs, self.renderer)
        self.saver = Saver(self, session, jobs, commands, messages)
        self.opener = Opener(self, session, jobs, commands, messages, self.saver, self.networks)
        self.recovery = Recovery(session, jobs, messages, self.saver, self.opener)
        self.exporter = Exporter(self, session, jobs, commands, messages, self.board, self.saver)
        self.images = ProjectImages(self, session, jobs, commands, messages, self.opener)
        self.results = Results(session, jobs)
        self.review = Review(session, commands, messages, self.results, self.images)
        Sharing(session, commands, messages)
        self.welcome = Welcome()
        self.start = StartPanel(self, jobs, commands, self.opener)
        self.status = StatusBar(session, jobs, self.viewport, self.renderer.resultShown)
        self._add_commands()
        self._lay_out()
        self._add_inspection()
        self._offers = NoticeOffers(session, commands)
        self.tools.add(ScaleTool(self, session, self.tools), in_toolbar=False)
        self._fill_toolbar()
        self._connect()
        self._restore_layout()

    def open(self, path: str | os.PathLike[str]) -> None:
        """Open an image, a folder or a project in the background. `resultShown` follows, or an error."""
        self.saver.overlook_settings()
        self.opener.open(path)

    def close(self) -> bool:
        """Stop every job and close. Like `open`, it asks only about work that was done by hand."""
        self.saver.overlook_settings()
        return super().close()

    def _add_commands(self) -> None:
        add, session = self.commands.add, self.session
        add("quit", "&Quit", "file/quit", super().close, keys=("Ctrl+Q", "Ctrl+W"))
        add(
            "undo",
            "&Undo",
            "edit/undo",
            session.undo,
            keys="Ctrl+Z",
            icon="undo",
            when=lambda: session.can_undo,
        )
        add(
            "redo",
            "&Redo",
            "edit/undo",
            session.redo,
            keys=("Ctrl+Shift+Z", "Ctrl+Y"),
            icon="redo",
            when=lambda: session.history and session.history.redo_label,
        )
        add(
            "pixel_size",
            "Pixel &size…",
            "edit/image",
            partial(correct_pixel_size, self, session),
            when=session.has_result,
        )
        add(
            "refit",
            "Fit a&gain",
            "segment/job",
            session.refit,
            tip="Find the classes afresh, from the marks or else from all the images",
            when=session.has_result,
        )
        add("cancel", "Ca&ncel\tEsc", "segment/job", self.jobs.cancel)
        menu = self.commands.submenu("&Theme", "view/theme")
        chosen = theme.chosen_theme()
        self.commands.group(
            [
                add(
                    f"theme_{name}",
                    f"&{name.title()}",
                    menu,
                    partial(theme.choose_theme, name),
                    checked=name == chosen,
                )
                for name in theme.THEMES
            ]
        )
        add_view_commands(session, self.commands, self.board, self.viewport)
        add_help_commands(self, self.commands, self.messages)

    def _lay_out(self) -> None:
        session, commands, tools, board = self.session, self.commands, self.tools, self.board
        self._workspace = workspace = QWidget()
        self.strip = ImageStrip(session, commands, self.results, self.images)
        select = Select(session, self.jobs, self.viewport, board)
        SelectGuide(select, session, commands, self.messages, tools, self.networks)
        PaneControls(session, self.jobs, commands, tools, board, self.renderer, self.fractions)
        self._large_view = LargeView(session, commands, tools, board)
        strip = ToolStrip(session, commands, tools, board, self.viewport, self.renderer.resultShown)
        self.opener.opened.connect(lambda: self._advise(strip))
        layout = column(strip, board, PlaneStrip(session, commands), spacing=0)
        layout.setStretch(1, 1)
        workspace.setLayout(layout)
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(workspace)
        self._pages.addWidget(self.review)
        centre = QWidget()  # messages float over the pages, and so stay clear of the strip
        centre.setLayout(column(self.start.beside(self._pages), self.strip, spacing=0))
        self.setCentralWidget(centre)
        self.setStatusBar(self.status)
        self.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        network = NetworkSwitch(session, self.jobs, self.networks)
        settings = SettingsControls(session, self.jobs, commands, network)
        classes = ClassList(session, commands, tools, self.fractions)
        self.themeChanged.connect(classes.refresh)
        steps = StepList(session, commands, self.messages, settings.switches)
        agreement = AgreementLine(session, self.jobs, self.renderer.settled, network)
        dock = sidebar(settings, classes, agreement, steps, commands)
        commands.add_dock(dock, Qt.DockWidgetArea.LeftDockWidgetArea, "Ctrl+B")
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

    def _advise(self, strip: ToolStrip) -> None:
        sample = self.opener.sample
        strip.advise(sample.advice if sample else "")
        if sample:
            self.tools.choose("pan")  # any other tool shows its own hint instead

    def _add_inspection(self) -> None:
        session, jobs, commands, board = self.session, self.jobs, self.commands, self.board
        add_uncertainty_switch(session, commands, board)
        UncertaintyTour(session, jobs, commands, self.messages, board, self.viewport)
        OverlayControls(session, commands, board)
        common = session, jobs, commands, self.renderer, self.exporter
        ProfileDrawer(*common, self.tools)
        TableDrawer(*common)
        CountDrawer(*common, self.tools, board, self.viewport)
        RegionsDrawer(*common, self.tools, board, self.viewport)
        CutoutDrawer(*common, self.tools, board, self.viewport)
        DiagnosticsDrawer(*common, board.segmentation.note, self.themeChanged)
        add_report_command(session, commands, self.exporter, self.results, ReferenceDrawer(*common, board))

    def _fill_toolbar(self) -> None:
        show = self.commands.show_in_toolbar
        show(self.opener.action, "file", "Open")
        show(self.saver.action, "file", "Save")
        show(self.commands["undo"], "undo")
        show(self.commands["redo"], "undo")
        self.images.show_in_toolbar()
        show(self.review.action, "export", "Review")
        show(self.commands["save_report"], "export", "Report…")
        show(self.exporter.action, "export", "Export…")
        show(self.exporter.masks_action, "export", "Export masks").setProperty("role", "primary")
        theme.set_icon(self.exporter.masks_action, "masks", "white")
        self.exporter.masks_action.setIconVisibleInMenu(False)

    def _connect(self) -> None:
        session = self.session
        self.jobs.errorRaised.connect(self.opener.show_error)
        session.leftUnfitted.connect(self._offer_refit)
        self.renderer.resultShown.connect(self._announce_result)
        self.welcome.open_button.clicked.connect(self.opener.choose)
        self.status.busyWith.connect(self.welcome.show_activity)
        self.saver.changed.connect(self._show_title)
        session.fitted.connect(lambda: self.messages.dismiss("unfitted"))
        session.projectOpened.connect(self._show_page)
        session.projectOpened.connect(lambda: self.messages.dismiss("unfitted", "hint"))
        session.projectOpened.connect(self._notices.start_afresh)
        self.review.action.toggled.connect(self._show_page)
        self.tools.changed.connect(lambda: self.review.action.setChecked(False))
        self.results.finished.connect(self.saver.complete)
        self.opener.opened.connect(lambda _, saved: self.results.restore(saved))
        self.opener.opened.connect(lambda _, saved: self.review.restore(saved))
        self.opener.opened.connect(lambda _, saved: self.exporter.restore(saved))
        self.saver.extras = lambda: self.results.saved() | self.review.saved() | self.exporter.saved()
        session.resultChanged.connect(self._show_notices)
        for signal in (
            session.documentChanged,
            session.editAsked,
            session.resultChanged,
            session.classPicked,
            self.opener.opened,
        ):
            signal.connect(self._show_commands)
        self._show_commands()
        # The parts refer to one another, and would hold the image until some later collection.
        self.destroyed.connect(lambda: QTimer.singleShot(0, gc.collect))
        self._show_title()

    def _restore_layout(self) -> None:
        if not self.restoreGeometry(QByteArray(preferences().value("geometry", QByteArray()))):  # type: ignore[call-overload]
            self.setGeometry(first_geometry(self.screen().availableGeometry()))
        self.restoreState(QByteArray(preferences().value("docks", QByteArray())))  # type: ignore[call-overload]

    def _announce_result(self) -> None:
        if not self.jobs.is_busy("open"):  # whoever has called `open` is waiting for the next image
            self.resultShown.emit()

    def _show_page(self) -> None:
        is_review = self.review.action.isChecked()
        self._pages.setCurrentWidget(self.review if is_review else self._workspace)
        (self.review if is_review else self.board.leading).setFocus()

    def _show_title(self) -> None:
        document = self.session.document
        image = f" — {document.entries[document.index].name}" if document and document.entries else ""
        sample = None if self.saver.path else self.opener.sample
        name = f"Sample: {sample.job}" if sample else self.saver.name
        name, image = (text.replace("[*]", "[*][*]") for text in (name, image))
        self.setWindowTitle(f"{name}[*]{image} — fcm-seg" if name else "fcm-seg[*]")
        self.setWindowModified(self.saver.has_unsaved_work)

    def _show_commands(self) -> None:
        self.commands.refresh(self.session.has_result())
        if history := self.session.history:
            self.commands["undo"].setText(f"&Undo {history.undo_label}".strip())
            self.commands["redo"].setText(f"&Redo {history.redo_label}".strip())

    def _offer_refit(self) -> None:
        text = "The fit did not finish. What you drew is kept, and counts from the next fit on."
        self.messages.show("unfitted", text, [("&Fit again", self.session.refit)])

    def _show_notices(self) -> None:
        if result := self.session.result:
            self._notices.show(result.notices, self._offers.of(result))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape cancels a job, or else a shape, a message, the review, an enlarged pane or painting."""
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.jobs.labelled:
            self.jobs.cancel()
        elif not (
            self.tools.current.abandon()
            or self.messages.dismiss(
                "error", "notice", "done", "hint", "unfitted", "reach", "network", "pick"
            )
        ):
            if self.review.isVisible():
                self.review.action.setChecked(False)
            elif self.board.enlarged:
                self.board.toggle_enlarged(None)
            else:
                self.tools.choose("pan")
                self._large_view.leave()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.commands.fit_toolbar()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.themeChanged.emit()
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.results.recheck()  # another program may have changed some images
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self.opener.can_receive(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        # A question asked during the drop would hang the program that it came from.
        data = QMimeData()
        data.setUrls(event.mimeData().urls())
        if event.mimeData().hasImage():
            data.setImageData(event.mimeData().imageData())
        QTimer.singleShot(0, self, lambda: self.opener.receive(data))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.jobs.is_closed:
            return
        if not self._may_close:
            self.saver.before_leaving(self._allow_closing)
        if not self._may_close:
            event.ignore()
            return
        self.start.close_drawer()
        preferences().setValue("geometry", self.saveGeometry())
        preferences().setValue("docks", self.saveState())
        self.hide()
        self.closed.emit()
        self.jobs.close()
        self.recovery.close()

    def _allow_closing(self) -> None:
        """Called at once, or when the save that delayed closing has ended."""
        self._may_close = True
        QTimer.singleShot(0, self, lambda: self.isVisible() and self.close())
