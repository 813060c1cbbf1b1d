"""The list of what was done, and its switches."""

import numpy as np
from PySide6.QtWidgets import QApplication

from fcm_seg.settings import CORRECTIONS
from tests.files.helpers import save


def outcome(app, name):
    return app.settle().find(f"{name}_outcome").text()


def test_it_shows_every_sentence_once_and_copies_them(app):
    app.find("denoise").setValue("on")
    names = [f"{name}_outcome" for name in CORRECTIONS] + ["other_steps"]
    shown = " ".join(app.settle().find(name).text() for name in names)
    assert {shown.count(sentence) for sentence in app.session.result.methods().values()} == {1}
    app.window.commands["copy_methods"].trigger()
    assert QApplication.clipboard().text() == app.session.result.describe()


def test_a_switch_changes_its_step_and_can_be_undone(new_driver, tmp_path):
    pixels = np.random.default_rng(0).normal(90, 18, (120, 180)) + 70 * (np.arange(180) > 90)
    app = new_driver().open(save(tmp_path / "noisy.png", pixels.clip(0, 255).astype(np.uint8)))
    assert "Noise was reduced" in outcome(app, "denoise")
    assert outcome(app, "lighting") == "Not needed here."
    app.find("denoise").setValue("off")
    assert outcome(app, "denoise") == "Off."
    app.press("Ctrl+Z")
    assert "Noise was reduced" in outcome(app, "denoise") and app.find("denoise").currentText() == "Auto"


def test_only_lighting_and_exposure_apply_to_regions(app):
    app.press("Alt+2")
    assert [name for name in CORRECTIONS if "not apply" not in outcome(app, name)] == ["lighting", "exposure"]
    assert [name for name in CORRECTIONS if app.find(name).isEnabled()] == ["lighting", "exposure"]


def test_it_takes_no_room_from_the_panes(app):
    size = app.board.size()
    app.press("W")
    assert app.settle().find("denoise").isVisible() and app.board.size() == size
    app.press("W")
    assert app.find("clusters").isVisible()
