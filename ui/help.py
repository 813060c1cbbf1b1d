"""The Help menu."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QSize, QStandardPaths, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QMenu, QMessageBox, QScrollArea, QWidget

from fcm_seg.atomic import explained
from fcm_seg.errors import InputError

from . import dialogs
from .commands import Commands
from .manual.window import ManualWindow
from .messages import Messages
from .theme import RESOURCES
from .widgets import column, having, label

_IN_A_PANE = (
    ("Mark as class 1 to 10", "1 … 9, 0"),
    ("Zoom", "Wheel"),
    ("Pan with any tool", "Right-drag, Space"),
    ("Size the brush", "Ctrl+Wheel"),
    ("Move the crosshair", "Arrow keys"),
    ("Move it by one pixel", "Shift+Arrow keys"),
    ("Click at the crosshair", "Enter"),
)
_ROWS = 42


def add_help_commands(parent: QWidget, commands: Commands, messages: Messages) -> None:
    add = commands.add
    add("manual", "Ma&nual", "help/help", lambda: _show_manual(parent), keys="Shift+F1")
    add("shortcuts", "&Keyboard shortcuts", "help/help", lambda: _show_shortcuts(parent, commands), keys="F1")
    if sys.platform == "linux":
        add(
            "desktop_entry",
            "Add to the applications &menu",
            "help/help",
            lambda: _install_desktop_entry(messages),
        )
    add("about", "&About fcm-seg", "help/help", lambda: _show_about(parent))


def _show_manual(parent: QWidget) -> None:
    manual = parent.findChild(ManualWindow) or ManualWindow(parent)
    manual.setWindowState(manual.windowState() & ~Qt.WindowState.WindowMinimized)
    manual.show()
    manual.raise_()
    manual.activateWindow()


def _shortcuts_of(menu: QMenu, prefix: str = "") -> Iterator[tuple[str, str]]:
    for action in menu.actions():
        text = prefix + action.text().replace("&", "").rstrip("…")
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        submenu = QMenu.menuInAction(action)
        if submenu:
            yield from _shortcuts_of(submenu, f"{text}: ")
        elif keys and not keys.isdigit():
            yield text, {".": "Full stop", ",": "Comma"}.get(keys, keys)


def _show_shortcuts(parent: QWidget, commands: Commands) -> None:
    groups = {name.title(): tuple(_shortcuts_of(menu)) for name, menu in commands.menus.items()}
    del groups["Help"]
    groups["In a pane"] = _IN_A_PANE
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keyboard shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sheet = QWidget()
    grid = QGridLayout(sheet)
    grid.setContentsMargins(20, 16, 0, 16)
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(4)
    down = across = 0
    for title, entries in groups.items():
        if down and down + len(entries) > _ROWS:
            down, across = 0, across + 3
        grid.addWidget(label(title, "title"), down, across)
        grid.setColumnMinimumWidth(across + 2, 16)
        for offset, (text, keys) in enumerate(entries, 1):
            grid.addWidget(label(text), down + offset, across)
            grid.addWidget(label(keys, "muted"), down + offset, across + 1)
        down += len(entries) + 2
    scroller = having(QScrollArea(), widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    scroller.setWidget(sheet)
    dialog.setLayout(column(scroller))
    wanted = sheet.sizeHint() + QSize(scroller.verticalScrollBar().sizeHint().width(), 0)
    dialog.resize(wanted.boundedTo(parent.size() * 0.95))
    dialog.show()


def _show_about(parent: QWidget) -> None:
    from importlib.metadata import version

    box = QMessageBox(parent)
    box.setWindowTitle("About fcm-seg")
    box.setIconPixmap(parent.windowIcon().pixmap(64))
    box.setText(f"fcm-seg {version('fcm-seg')}")
    box.setInformativeText("Image segmentation with fuzzy c-means.\nThe samples come with scikit-image.")
    dialogs.run(box)


def _install_desktop_entry(messages: Messages) -> None:
    data = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation))
    entry, icon = data / "applications/fcm-seg.desktop", data / "icons/hicolor/scalable/apps/fcm-seg.svg"
    # A virtual environment's commands are not on the desktop's path.
    text = (
        (RESOURCES / entry.name)
        .read_text("utf-8")
        .replace("Exec=fcm-seg-window", f'Exec="{sys.executable}" -m fcm_seg.ui.launch')
    )
    try:
        with explained("write", entry):
            for path in (entry, icon):
                path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(RESOURCES / icon.name, icon)
            entry.write_text(text, "utf-8")
    except InputError as error:
        messages.error(str(error))
    else:
        messages.done("fcm-seg is now in your applications menu.")
