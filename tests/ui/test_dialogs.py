"""The real dialogs, which the other tests answer without opening, and the Help menu."""

import sys

import pytest
from fcm_seg.ui import dialogs
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QDialog, QLabel, QLineEdit

from tests.ui.driving import when_a_dialog_opens


@pytest.mark.parametrize(("key", "wanted"), [(Qt.Key.Key_Return, "R&D"), (Qt.Key.Key_Escape, None)])
def test_a_question_stays_plain_text(tidy, key, wanted):
    formats = []
    when_a_dialog_opens(lambda box: (formats.append(box.textFormat()), QTest.keyClick(box, key)))
    assert dialogs.ask(None, "Save <b>a</b>?", ("R&D", "Discard")) == wanted
    assert formats == [Qt.TextFormat.PlainText]


def test_a_name_without_a_suffix_gets_that_of_the_chosen_format(tidy, tmp_path):
    def fill_in(dialog):
        QTest.keyClick(dialog.findChild(QComboBox, "fileTypeCombo"), Qt.Key.Key_Down)
        dialog.findChild(QLineEdit, "fileNameEdit").setText("mine")
        dialog.accept()

    dialogs.remember_folder(tmp_path / "image.png")
    when_a_dialog_opens(fill_in)
    assert dialogs.file_to_save(None, "Save", "a.png", "PNG (*.png);;TIFF (*.tif)") == tmp_path / "mine.tif"


def test_the_shortcuts_are_listed(app):
    app.press("F1")
    (dialog,) = (each for each in app.window.findChildren(QDialog) if each.isVisible())
    assert {"Export masks", "Ctrl+E"} <= {label.text() for label in dialog.findChildren(QLabel)}


@pytest.mark.skipif(sys.platform != "linux", reason="about desktop entries")
def test_the_desktop_entry_starts_this_installation(app, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    app.window.commands["desktop_entry"].trigger()
    assert (
        f'Exec="{sys.executable}" -m fcm_seg.ui.launch %f'
        in (tmp_path / "applications/fcm-seg.desktop").read_text()
    )
    assert (tmp_path / "icons/hicolor/scalable/apps/fcm-seg.svg").exists()
