"""Every modal question. Call these as `dialogs.ask(...)`, so that tests can answer them."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QDialog, QFileDialog, QMessageBox, QWidget

from .preferences import preferences
from .widgets import menu_text

_SHORT_FILTERS = QFileDialog.Option.HideNameFilterDetails


def ask(parent: QWidget, question: str, answers: Sequence[str]) -> str | None:
    """The answer chosen, or None for Cancel. The first answer is the default."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "fcm-seg", question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(menu_text(answer), QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setDefaultButton(buttons[0])
    run(box)
    return dict(zip(buttons, answers, strict=True)).get(box.clickedButton())  # type: ignore[call-overload]


def run(dialog: QDialog) -> bool:
    """Whether the dialog was accepted. It is deleted once control returns to the event loop."""
    accepted = dialog.exec() == QDialog.DialogCode.Accepted
    dialog.deleteLater()
    return accepted


def file_to_open(parent: QWidget, title: str, filters: str) -> Path | None:
    return _remembered(
        QFileDialog.getOpenFileName(parent, title, str(last_folder()), filters, options=_SHORT_FILTERS)[0]
    )


def files_to_open(parent: QWidget, title: str, filters: str) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(
        parent, title, str(last_folder()), filters, options=_SHORT_FILTERS
    )
    return [path for path in map(_remembered, names) if path]


def file_to_save(parent: QWidget, title: str, suggestion: Path | str, filters: str) -> Path | None:
    """A name that the user has agreed to overwrite. Without a suffix, it gets the chosen filter's."""
    dialog = QFileDialog(parent, title, str(last_folder() / suggestion), filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(suggestion).suffix)
    dialog.filterSelected.connect(
        lambda chosen: dialog.setDefaultSuffix(chosen.rpartition("*")[2].strip(")"))
    )
    return _remembered(dialog.selectedFiles()[0]) if run(dialog) else None


def choose_folder(parent: QWidget, title: str, start: Path | None = None) -> Path | None:
    return _remembered(QFileDialog.getExistingDirectory(parent, title, str(start or last_folder())))


def choose_colour(parent: QWidget, current: str, title: str = "Class colour") -> str | None:
    chosen = QColorDialog.getColor(QColor(current), parent, title)
    return chosen.name() if chosen.isValid() else None


def last_folder() -> Path:
    return Path(str(preferences().value("folder", str(Path.home()))))


def remember_folder(file: Path) -> None:
    """Start the next dialog beside this file."""
    preferences().setValue("folder", str(file.parent))


def _remembered(name: str) -> Path | None:
    if not name:
        return None
    remember_folder(Path(name))
    return Path(name)
