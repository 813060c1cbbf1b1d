"""Comparing with a reference mask, and the report."""

import numpy as np
from fcm_seg.ui import dialogs
from PySide6.QtGui import QColor

from fcm_seg.display.differences import EXTRA_COLOUR
from tests.files.helpers import save
from tests.pictures import bands


def orange_share(app):
    picture = app.board.image.canvas.grab().toImage()
    row = [picture.pixelColor(x, picture.height() // 2) for x in range(picture.width())]
    return row.count(QColor(EXTRA_COLOUR)) / len(row)


def test_a_mask_is_scored_and_its_differences_are_shown(new_driver, answers, tmp_path):
    pixels, truth = bands()
    app = new_driver().open(save(tmp_path / "bands.png", pixels))
    answers.append(save(tmp_path / "mask.png", np.roll(truth, 10, axis=1).astype(np.uint8)))
    app.window.commands["compare"].trigger()
    scores = app.settle().find("agreement")
    assert [scores.item(row, 1).text() for row in range(3)] == ["0.600"] * 3
    assert 0.1 < orange_share(app) < 0.26

    for command, name in ("save_differences", "map.png"), ("save_report", "report.html"):
        answers.append(tmp_path / name)
        app.window.commands[command].trigger()
        app.settle()
    assert (tmp_path / "map.png").exists() and "mean IoU 0.600" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
    app.find("reference_drawer").close()
    assert orange_share(app.settle()) == 0


def test_a_project_is_reported_whole(new_driver, monkeypatch, tmp_path):
    for seed in range(3):
        save(tmp_path / "in" / f"{seed}.png", bands(seed=seed)[0])
    app = new_driver().open(tmp_path / "in")
    monkeypatch.setattr(dialogs, "file_to_save", lambda parent, title, name, filters: tmp_path / name)
    app.press("Ctrl+Shift+P")
    app.settle()
    assert "Each of 3 images" in (tmp_path / "in_report.html").read_text("utf-8")
