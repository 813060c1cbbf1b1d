"""The main window, which only puts the parts together."""

import gc
import os
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QMimeData, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QWidget

from fcm_seg.segmentation.document import Document

from . import batch, inspection, theme
from .commands import Commands
from .files.exporting import Exporter
from .files.opening import Opener
from .files.recovery import Recovery
from .files.saving import Saver
from .fractions import Fractions
from .help import add_help_commands
from .jobs import JobRunner
from .messages import Messages
from .navigation import PlaneStrip, add_view_commands
from .panes.board import Board
from .panes.renderer import Renderer
from .panes.trimmings import Trimmings
from .panes.viewport import Viewport
from .pixel_size import correct_pixel_size
from .preferences import preferences
from .session import Session
from .sidebar.dock import sidebar
from .status import Status
from .tools.bar import ToolStrip
from .tools.toolbox import Toolbox
from .welcome import Welcome
from .widgets import column


class MainWindow(QMainWindow):
    """One image and its segmentation. Each setting's control has the setting's name as its objectName."""

    resultShown = Signal()  # every pane shows the newest result, perhaps as a preview
    themeChanged = Signal()
    closed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        theme.apply_theme()
        super().__init__(parent)
        self._may_close = False
        self._notices: tuple[str, ...] = ()
        self._pages = QStackedWidget(self)
        self.jobs = JobRunner(self)
        self.session = Session(self.jobs, self)
        self.commands = Commands(self)
        self.messages = Messages(self._pages)
        self.tools = Toolbox(self.commands, self)
        self.viewport = Viewport(self)
        self.board = Board(self.viewport, self.tools)
        self.renderer = Renderer(self.session, self.jobs, self.viewport, self.board)
        self.fractions = Fractions(self.session, self.jobs, self.renderer)
        self.opener = Opener(self)
        self.saver = Saver(self)
        self.recovery = Recovery(self)
        self.exporter = Exporter(self)
        self.welcome = Welcome()
        self.status = Status(self)
        self._add_commands()
        self._lay_out()
        inspection.install(self)
        batch.install(self)
        self._fill_toolbar()
        self._connect()
        self._restore_layout()

    def open(self, path: str | os.PathLike[str]) -> None:
        """Open an image or a project in the background. `resultShown` follows, or an error message."""
        self.saver.overlook_settings()
        self.opener.open(path)

    def close(self) -> bool:
        """Stop every job and close. Like `open`, it asks only about work that was done by hand."""
        self.saver.overlook_settings()
        return super().close()

    def correct(self, document: Document) -> None:
        """Open one image of a study. Marks change this image only, and the document's model stays."""
        self.session.refits = False
        self.setAcceptDrops(False)
        self.commands.refresh()
        self.opener.open_document(document)

    def has_result(self) -> bool:
        return self.session.result is not None

    def add_dock(self, dock: QDockWidget, area: Qt.DockWidgetArea, keys: str = "") -> QAction:
        """Add a dock, whose objectName is how its place is remembered. The action shows and hides it."""
        self.addDockWidget(area, dock)
        action = dock.toggleViewAction()
        action.setShortcut(keys)
        self.commands.place(action, "view/docks")
        return action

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
            when=self.has_result,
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
        add_view_commands(self)
        add_help_commands(self)

    def _lay_out(self) -> None:
        workspace = QWidget()
        layout = column(ToolStrip(self), self.board, PlaneStrip(self), spacing=0)
        layout.setStretch(1, 1)
        workspace.setLayout(layout)
        Trimmings(self)
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(workspace)
        self.setCentralWidget(self._pages)
        self.setStatusBar(self.status)
        self.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        self.add_dock(sidebar(self), Qt.DockWidgetArea.LeftDockWidgetArea, "Ctrl+B")
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

    def _fill_toolbar(self) -> None:
        show = self.commands.show_in_toolbar
        show(self.opener.action, "file", "Open")
        show(self.saver.action, "file", "Save")
        show(self.commands["undo"], "undo")
        show(self.commands["redo"], "undo")
        show(self.exporter.action, "export", "Export…")
        show(self.exporter.masks_action, "export", "Export masks").setProperty("role", "primary")
        theme.set_icon(self.exporter.masks_action, "masks", "white")
        self.exporter.masks_action.setIconVisibleInMenu(False)

    def _connect(self) -> None:
        session = self.session
        self.jobs.errorRaised.connect(self.messages.error)
        self.renderer.resultShown.connect(self._announce_result)
        self.welcome.open_button.clicked.connect(self.opener.choose)
        self.welcome.sample_button.clicked.connect(lambda: self.opener.open_sample())
        self.saver.changed.connect(self._show_title)
        session.imageOpened.connect(self._show_workspace)
        session.resultChanged.connect(self._show_notices)
        for signal in (
            session.documentChanged,
            session.editAsked,
            session.resultChanged,
            session.classPicked,
        ):
            signal.connect(self._show_commands)
        # The parts refer to one another, and would hold the image until some later collection.
        self.destroyed.connect(lambda: QTimer.singleShot(0, gc.collect))
        self._show_title()

    def _restore_layout(self) -> None:
        if not self.restoreGeometry(QByteArray(preferences().value("geometry", QByteArray()))):  # type: ignore[call-overload]
            room = self.screen().availableSize()
            self.resize(min(max(room.width(), 1100), 1500), min(max(room.height() - 40, 680), 920))
        self.restoreState(QByteArray(preferences().value("docks", QByteArray())))  # type: ignore[call-overload]

    def _announce_result(self) -> None:
        if not self.jobs.is_busy("open"):  # whoever has called `open` is waiting for the next image
            self.resultShown.emit()

    def _show_workspace(self) -> None:
        self._pages.setCurrentIndex(1)
        self.messages.dismiss("notice")
        self._notices = ()
        self.board.leading.setFocus()

    def _show_title(self) -> None:
        name = self.saver.name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] — fcm-seg" if name else "fcm-seg[*]")
        self.setWindowModified(self.saver.has_unsaved_work)

    def _show_commands(self) -> None:
        self.commands.refresh()
        if history := self.session.history:
            self.commands["undo"].setText(f"&Undo {history.undo_label}".strip())
            self.commands["redo"].setText(f"&Redo {history.redo_label}".strip())

    def _show_notices(self) -> None:
        """Each is told once, and withdrawn when it no longer holds."""
        notices = self.session.result.notices if self.session.result else ()
        is_new = not set(notices) <= set(self._notices)
        was_open = notices != self._notices and self.messages.dismiss("notice")
        if notices and (is_new or was_open):
            self.messages.show("notice", "\n".join(notices))
        self._notices = notices

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape ends the most immediate thing."""
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.jobs.labelled:
            self.jobs.cancel()
        elif not (self.tools.current.abandon() or self.messages.dismiss("error", "notice", "done", "hint")):
            if self.board.enlarged:
                self.board.toggle_enlarged(None)
            else:
                self.tools.choose("pan")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.commands.fit_toolbar(self.width())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.themeChanged.emit()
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
        if self.session.refits:
            preferences().setValue("geometry", self.saveGeometry())
            preferences().setValue("docks", self.saveState())
        self.hide()
        self.closed.emit()
        self.jobs.close()
        self.recovery.close()

    def _allow_closing(self) -> None:
        """Either at once, or after a save that held the closing up."""
        self._may_close = True
        QTimer.singleShot(0, self, lambda: self.isVisible() and self.close())
