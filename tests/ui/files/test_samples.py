"""The samples: finding scikit-image's pictures, the job that each does, and the start panel."""

import sys

import numpy as np
import pytest
from fcm_seg.ui.files.samples import samples
from fcm_seg.ui.inspection.drawer import Drawer
from PySide6.QtWidgets import QMenu, QToolButton

from fcm_seg.segmentation.fitting import solve
from fcm_seg.settings import Settings
from tests.ui.driving import bands, delete_pending

# The name of the class that lies at some (x, y) places, none of which is marked.
TRUTHS = {
    "parts": {
        "Table": [(30, 300), (570, 60)],
        "Red china": [(215, 280), (465, 240)],
        "White china": [(395, 120), (280, 197)],
        "Coffee": [(280, 115)],
        "Spoon": [(340, 290)],
    },
    "phases": {"Brick": [(315, 310), (355, 300)], "Mortar": [(240, 262), (275, 295)]},
    "objects": {"Background": [(10, 160), (190, 295)], "Coins": [(45, 125), (345, 188)]},
    "stain": {"Unstained": [(20, 340), (490, 200)], "Stained": [(100, 350), (330, 450)]},
    "cutout": {"Astronaut": [(190, 130), (275, 60), (320, 300)], "Background": [(130, 100), (480, 150)]},
}


def solved(name):
    return solve(next(each for each in samples() if each.name == name).document())


def open_docks(app):
    return [each.name for each in app.window.findChildren(Drawer) if each.isVisible()]


@pytest.fixture
def started(new_driver):
    """As after a launch."""
    app = new_driver()
    app.window.opener.open_sample()
    return app.settle()


@pytest.mark.parametrize("holder", ["skimage", "_skimage2"], ids=["to 0.26", "0.27"])
def test_all_samples_are_found_in_either_layout(tmp_path, monkeypatch, holder):
    names = [path.name for sample in samples() for path in sample.paths]
    assert len(samples()) == 7
    for package in ("skimage", "_skimage2"):
        (tmp_path / package / "data").mkdir(parents=True)
        (tmp_path / package / "__init__.py").touch()
        monkeypatch.delitem(sys.modules, package, raising=False)
    paths = [tmp_path / holder / "data" / name for name in names]
    for path in paths:
        path.touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert [path for sample in samples() for path in sample.paths] == paths


@pytest.mark.parametrize("name", TRUTHS)
def test_a_marked_sample_finds_what_its_classes_are_named_after(name):
    result = solved(name)
    assert list(result.model.names) == list(TRUTHS[name]) and not result.notices
    for number, places in enumerate(TRUTHS[name].values(), 1):
        assert [(result.labels[y, x], result.annotated.marks[y, x]) for x, y in places] == [
            (number, 0)
        ] * len(places)


def test_each_texture_is_a_class():
    strips = [np.bincount(strip.ravel()) / strip.size for strip in np.hsplit(solved("textures").labels, 3)]
    assert {strip.argmax() for strip in strips} == {1, 2, 3} and min(map(max, strips)) > 0.95


def test_each_sample_is_one_click_away_and_ends_in_its_dock(started):
    for sample in started.window.opener.samples:
        card = started.find(f"sample_{sample.name}_card")
        assert card.isVisible() and not card.picture.pixmap().isNull()
        started.click(card)
        assert open_docks(started.settle()) == [sample.drawer] * bool(sample.drawer) and not started.error
        assert card.isChecked() and sample.job in started.window.windowTitle()
        assert started.find("hint").text() == sample.advice and started.window.width() == 1280
        if sample.counted:
            assert started.find("count_drawer").headline.text().startswith("24 ")
    assert not started.window.start.isVisible()  # it gives way to the cut-out
    started.press("K")
    assert started.settle().window.start.isVisible()


@pytest.mark.parametrize("name", ["parts", "objects", "stain", "fcm"])
def test_a_sample_leaves_nothing_behind_and_asks_nothing(started, tmp_path, name):
    started.window.commands[f"sample_{name}"].trigger()
    started.settle().find("fuzziness").setValue(2.5)
    assert not started.settle().window.isWindowModified()
    started.window.opener.open(bands(tmp_path / "mine.png"))
    document = started.settle().session.document
    assert document.settings == Settings() and not (document.has_own_work or document.classes)
    assert not (open_docks(started) or started.board.enlarged or started.window.start.isVisible())
    assert started.find("hint").text() == started.window.tools.all["pan"].tip


def test_a_samples_dock_does_not_return_at_the_next_launch(started, new_driver):
    started.click("sample_phases_card")
    assert open_docks(started.settle()) and not open_docks(new_driver(replacing=started))


def test_a_stroke_on_a_sample_is_the_users_own_work(started, answers):
    started.press("N")
    started.drag((20, 15), (60, 25))
    assert started.settle().labels[50, 15] == 6 and started.labels[300, 30] == 1
    answers.append(None)
    started.click("sample_phases_card")
    assert len(answers.asked) == 1 and started.settle().find("sample_parts_card").isChecked()
    assert not started.find("sample_phases_card").isChecked()


def test_recent_work_is_one_click_away(new_driver, tmp_path):
    path = bands(tmp_path / "R&D.png")
    app = new_driver(replacing=new_driver().open(path))
    (button,) = (
        each for each in app.window.start.findChildren(QToolButton) if each.accessibleName() == path.name
    )
    app.click(button)
    assert app.settle().session.result.image.info.path == path


def test_clearing_the_recent_files_clears_the_panel_too(new_driver, tmp_path):
    app = new_driver(replacing=new_driver().open(bands(tmp_path / "private.png")))
    (menu,) = (each for each in app.window.findChildren(QMenu) if each.title() == "Open &recent")
    menu.aboutToShow.emit()
    menu.actions()[-1].trigger()
    delete_pending()
    assert "private.png" not in [each.accessibleName() for each in app.window.start.findChildren(QToolButton)]
