"""Taking back what was left out, and setting the scale from the picture's own bar."""

import numpy as np
import pytest
import tifffile
from fcm_seg.ui import dialogs
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from fcm_seg import load_project, save_project
from tests.not_sample.pictures import BAR, micrograph, saved, with_bar


@pytest.fixture
def sem(new_driver, tmp_path):
    return new_driver().open(saved(with_bar(micrograph()), tmp_path / "sem.png"))


def typing(monkeypatch, text):
    def run(dialog):
        QTest.keyClicks(dialog.findChild(QLineEdit, "bar_length"), text)
        dialog.deleteLater()
        return True

    monkeypatch.setattr(dialogs, "run", run)


def test_one_click_counts_the_bar_which_is_saved_and_can_be_undone(sem, tmp_path):
    assert not sem.labels[-BAR:].any() and "data bar" in sem.window.messages.text("notice")
    sem.take_offer("Include it")
    assert sem.labels.all() and "data bar" not in sem.window.messages.text("notice")
    save_project(sem.session.result, tmp_path / "sem.fcmseg")
    assert load_project(tmp_path / "sem.fcmseg").labels.all()
    sem.press("Ctrl+Z")
    assert not sem.settle().labels[-BAR:].any() and "data bar" in sem.window.messages.text("notice")


def test_one_click_excludes_a_band_that_is_in_doubt(new_driver, tmp_path):
    app = new_driver().open(saved(np.pad(micrograph(), ((0, 100), (0, 0))), tmp_path / "a.png"))
    assert app.labels.all() and "(25.0% of the image) was counted" in app.window.messages.text("notice")
    app.take_offer("Exclude it")
    assert app.labels[:300].all() and not app.labels[300:].any()
    assert "was counted" not in app.window.messages.text("notice")
    app.press("Ctrl+Z")
    assert app.settle().labels.all()


def test_the_eraser_takes_back_a_part(sem):
    sem.press("E")
    sem.drag((100, 320), (200, 320))
    assert sem.settle().labels[320, 150] and not sem.labels[320, 300]


@pytest.mark.parametrize(("text", "width", "unit"), [("20", 0.2, "µm"), ("0,5 mm", 0.005, "mm")])
def test_a_drag_along_the_bar_sets_the_scale(sem, monkeypatch, text, width, unit):
    typing(monkeypatch, text)
    sem.take_offer("Set scale")
    sem.drag((280, 310), (330, 312), (380, 314))
    size = sem.settle().settle().session.result.pixel_size
    assert size.width == size.height == pytest.approx(width, rel=0.015) and size.unit == unit
    assert sem.window.tools.current.name == "pan"


def test_our_scale_bar_stands_above_the_instruments(sem, monkeypatch):
    canvas, edge = sem.board.image.canvas, sem.position(0, 301).y()

    def parts():
        picture = canvas.grab().toImage()
        rows = np.array(picture.constBits()).reshape(picture.height(), -1)
        return rows[edge - 30 : edge], rows[edge : sem.position(0, 339).y(), : 4 * sem.position(200, 0).x()]

    before = parts()
    typing(monkeypatch, "20")
    sem.press("Shift+P")
    sem.drag((280, 310), (380, 310))
    sem.settle().settle()
    after = parts()
    assert not np.array_equal(before[0], after[0]) and np.array_equal(before[1], after[1])


def test_a_microscopes_resolution_is_offered(new_driver, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", micrograph(), resolution=(30769, 30769), resolutionunit="centimeter")
    app = new_driver().open(tmp_path / "a.tif")
    assert app.session.result.pixel_size is None
    assert app.take_offer("Use 0.325 µm").session.result.pixel_size == (0.325, 0.325, "µm")
    assert "resolution" not in app.window.messages.text("notice")
