"""Exporting a folder of files, or one pane's picture."""

import threading

import numpy as np
import tifffile
from fcm_seg.ui.panes.board import MapKey
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QWidget,
)

from tests.ui.driving import bands, choose, endless, when_a_dialog_opens


def test_saving_a_pane_gives_what_the_screen_shows_at_actual_size(app, answers, tmp_path):
    app.press("Shift+O", "Ctrl+1")
    pane = app.settle().board.segmentation
    answers.append(tmp_path / "shown.png")
    app.click(pane.save_button)
    choose(app.window.exporter.pane_menu, "Save as shown")
    app.settle()
    on_screen = pane.canvas.grab(pane.canvas.frame).toImage().convertToFormat(QImage.Format_RGB888)
    assert QImage(str(tmp_path / "shown.png")).convertToFormat(QImage.Format_RGB888) == on_screen

    answers.append(tmp_path / "mask.png")
    app.click(app.board.maps[MapKey(3)].save_button)
    choose(app.window.exporter.pane_menu, "mask")
    assert np.array_equal(app.settle().labels == 3, np.array(Image.open(tmp_path / "mask.png")) > 0)


def test_export_asks_before_replacing(app, answers, tmp_path):
    (tmp_path / "mask_01.png").write_text("mine")
    for answer, kept in ((None, True), ("Replace", False)):
        answers += [tmp_path, answer]
        app.press("Ctrl+E")
        app.settle()
        assert "mask_01.png" in answers.asked[-1]
        assert ((tmp_path / "mask_01.png").read_bytes() == b"mine") == kept


def test_a_folder_that_cannot_be_written(app, answers, tmp_path):
    answers.append(tmp_path / "bands.png" / "out")
    app.press("Ctrl+E")
    assert app.settle().error and "fault" not in app.error


def test_closing_during_an_export_leaves_no_partial_file(new_driver, answers, qtbot, monkeypatch, tmp_path):
    app, started = new_driver().open(bands(tmp_path / "bands.png")), threading.Event()

    def write(self, folder, progress):
        (folder / "mask_01.png").write_text("half")
        started.set()
        endless(progress)

    monkeypatch.setattr("fcm_seg.files.export.Export.write", write)
    answers.append(tmp_path / "out")
    app.press("Ctrl+E")
    qtbot.waitUntil(started.is_set)
    assert app.window.close()
    assert not list(tmp_path.glob("out/**/*.png"))


def test_nothing_is_saved_over_the_image(app, answers, tmp_path):
    image = tmp_path / "bands.png"
    before = image.read_bytes()
    for name in ("save_model", "save_figure"):
        answers.append(image)
        app.window.commands[name].trigger()
        assert "bands.png" in app.settle().error and image.read_bytes() == before
        app.press("Esc")


def test_the_export_dialog_writes_the_kinds_that_are_ticked(stack, answers, tmp_path):
    def tick(dialog):
        for name in ("kind_masks", "kind_entropy", "kind_objects", "xlsx"):
            QTest.keyClick(dialog.findChild(QWidget, name), Qt.Key.Key_Space)
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    answers.append(tmp_path / "out")
    when_a_dialog_opens(tick)
    stack.click_toolbar("export")
    stack.settle()
    assert tifffile.imread(tmp_path / "out/entropy.tif").shape == (5, 60, 80)
    assert not list((tmp_path / "out").glob("mask*")) and (tmp_path / "out/objects.xlsx").exists()


def test_a_second_image_can_join_the_first_in_its_folder(app, answers, tmp_path):
    out = tmp_path / "out"
    for name, answer in (("one", []), ("two", ["Keep both"]), ("three", [])):
        app.open(bands(tmp_path / f"{name}.png", height=100 + len(answer) + len(name)))
        answers += [out, *answer]
        app.press("Ctrl+E")
        assert not app.settle().error and not answers
    assert {path.name for path in out.glob("*labels*")} == {
        "labels.png",
        "two_labels.png",
        "three_labels.png",
    }


def test_the_export_dialog_offers_names_for_a_pasted_image_too(app, answers, qapp, tmp_path):
    def tick(dialog):
        QTest.keyClick(dialog.findChild(QWidget, "named"), Qt.Key.Key_Space)
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    qapp.clipboard().setImage(QImage(str(tmp_path / "bands.png")))
    app.press("Ctrl+V")
    answers.append(tmp_path / "out")
    app.settle()
    when_a_dialog_opens(tick)
    app.click_toolbar("export")
    assert not app.settle().error and (tmp_path / "out/Pasted-image_mask_03.png").exists()
