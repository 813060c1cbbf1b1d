"""Opening by drop, paste and sample, and files that cannot be opened."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import (
    QApplication,
    QMenu,
)

from tests.ui.driving import LEFT, PLAIN, bands, choose


def test_a_dropped_file_opens_and_joins_the_recent_files(app, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(bands(tmp_path / "R&D <b>.png", 50, 60))])
    assert app.window.acceptDrops() and app.window.opener.can_receive(data)
    app.window.dropEvent(QDropEvent(QPointF(600, 300), Qt.CopyAction, data, LEFT, PLAIN))
    assert app.settle().labels.shape == (50, 60)
    assert "R&D <b>.png" in app.window.windowTitle()

    recent = next(menu for menu in app.window.findChildren(QMenu) if "recent" in menu.title())
    recent.popup(QPoint())
    assert recent.actions()[0].text().startswith("R&&D <b>.png")
    choose(recent, "bands.png")
    assert app.settle().labels.shape == (120, 180)


def test_a_pasted_image_keeps_its_pixels_and_its_transparency(app):
    rgba = np.random.default_rng(0).integers(1, 256, (21, 33, 4), np.uint8)
    rgba[:5, :, 3] = 0
    QApplication.clipboard().setImage(QImage(rgba.data, 33, 21, QImage.Format_RGBA8888).copy())
    app.press("Ctrl+V")
    assert np.array_equal(app.settle().session.result.image.pixels[5:], rgba[5:, :, :3])
    assert np.array_equal(app.labels == 0, rgba[..., 3] == 0)


def test_a_control_moved_while_the_first_image_loads_applies_to_it(new_driver, tmp_path):
    app = new_driver()
    app.window.open(bands(tmp_path / "bands.png"))
    app.find("clusters").setValue(5)
    assert len(app.settle().session.result.numbers) == 5


def test_a_saved_model_applies_to_the_next_image(app, answers, tmp_path):
    answers.append(tmp_path / "model.json")
    app.window.commands["save_model"].trigger()
    app.settle()
    Image.open(tmp_path / "bands.png").crop((70, 0, 180, 120)).save(tmp_path / "two.png")
    app.open(tmp_path / "two.png").open(tmp_path / "model.json")
    assert np.unique(app.labels).tolist() == [2, 3]


@pytest.mark.parametrize("name", ["notes.png", "absent.png", "notes.fcmseg"])
def test_an_unreadable_file_gets_a_sentence_and_leaves_the_work(app, tmp_path, name):
    if name.startswith("notes"):
        (tmp_path / name).write_text("not a picture")
    result = app.session.result
    app.open(tmp_path / name)
    assert name in app.error and "fault" not in app.error
    assert app.session.result is result and "bands.png" in app.window.windowTitle()


def test_of_files_opened_in_quick_succession_the_last_stays(app, tmp_path):
    for height in (30, 40, 50):
        app.window.open(bands(tmp_path / f"{height}.png", height))
    assert app.settle().labels.shape == (50, 180)


def test_a_name_that_starts_with_a_tilde_opens(app, tmp_path, monkeypatch):
    bands(tmp_path / "~draft.png", 50, 60)
    monkeypatch.chdir(tmp_path)
    assert app.open("~draft.png").labels.shape == (50, 60)
