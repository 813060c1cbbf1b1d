import numpy as np
import pytest
import tifffile
from fcm_seg.ui import networks
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fcm_seg.network import sam, weights
from fcm_seg.network.catalogue import SAM, NetworkMissing
from fcm_seg.threads import watched
from tests.networks import hide_extra, needs
from tests.picking.pictures import BALL, BALLS, SPOT, TWIN, iou
from tests.ui.driving import endless

SHIFT = Qt.KeyboardModifier.ShiftModifier


def selecting(new_driver, path):
    app = new_driver().open(path)
    app.press("A")
    return app.settle()


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(BALLS).save(tmp_path / "balls.png")
    return tmp_path / "balls.png"


@pytest.fixture
def app(new_driver, photo, monkeypatch):
    hide_extra(monkeypatch)
    return selecting(new_driver, photo)


def hover(app, x, y):
    """The outlined object."""
    app.window.messages.dismiss("network", "pick")
    for nudge in (1, 0):
        QTest.mouseMove(app.board.image.canvas, app.position(x + nudge, y))
    return outlined(app)


def outlined(app):
    selection = app.settle().window.tools.current.preview.plan.pick.selection
    return selection.mask(selection.extent)


def test_hovering_outlines_and_a_click_is_one_step_to_undo(app):
    before, colour = app.labels, app.colour_at(app.board.image, 195, 45)
    assert iou(hover(app, 185, 60), TWIN) > 0.93 and not app.session.document.marks
    assert app.colour_at(app.board.image, 195, 45) != colour
    app.drag((185, 60))
    assert iou(app.settle().labels == 1, TWIN) > 0.95
    app.press("Ctrl+Z")
    assert np.array_equal(app.settle().labels, before) and app.session.settings.preset == "classes"
    app.press("Ctrl+Shift+Z")
    assert iou(app.settle().labels == 1, TWIN) > 0.95


def test_quick_gestures_all_count_and_number_keys_keep_the_tool(app):
    app.drag((185, 60))
    app.settle().press("3")
    assert app.window.tools.current.name == "select" and app.find("brush_class").isVisible()
    app.drag((20, 40), (70, 90), (120, 140))
    app.drag((85, 80), modifiers=SHIFT)
    labels = app.settle().labels
    assert iou(labels == 1, TWIN) > 0.95 and iou(labels == 3, BALL & ~SPOT) > 0.93


def test_a_key_steps_the_outline_and_then_the_pick_from_part_to_whole(app):
    def step_until(shown, wanted):
        for _ in range(4):
            if iou(shown(), wanted) > 0.85:
                return True
            app.press("Q")

    hover(app, 85, 80)
    assert step_until(lambda: outlined(app), BALL)
    app.drag((85, 80))
    assert iou(app.settle().labels == 1, BALL) > 0.9
    assert step_until(lambda: app.settle().labels == 1, SPOT)
    assert len(app.session.document.marks.strokes) == 2


def test_a_first_pick_offers_the_other_meaning(app):
    app.drag((185, 60))
    assert app.settle().take_offer("Find all like it").labels[100, 60] == 1
    assert app.take_offer("Only this object").labels[100, 60] == 2


def test_zoomed_in_it_looks_at_what_is_visible(new_driver, tmp_path, monkeypatch):
    hide_extra(monkeypatch)
    pixels = np.full((1500, 2100), 900, np.uint16)
    pixels[700:709, 1000:1012] = 3000
    tifffile.imwrite(tmp_path / "large.tif", pixels)
    app = selecting(new_driver, tmp_path / "large.tif")
    app.window.viewport.look_at(QPointF(1005, 705), 30)
    app.drag((1005, 705))
    assert iou(app.settle().session.result.annotated.marks == 1, pixels > 900) > 0.6


def test_a_pick_belongs_to_its_plane(stack, monkeypatch):
    hide_extra(monkeypatch)
    stack.press("A")
    stack.session.show_plane(2)
    stack.settle().drag((15, 30))
    result = stack.settle().session.result
    assert result.document.marks.planes == {2}
    assert (result.annotated.marks[:, :28] == 1).all() and not (result.annotated.marks[:, 30:] == 1).any()


def test_without_the_extra_the_window_gives_the_command(app, answers):
    text = app.window.messages.text("network")
    app.take_offer(networks.COPY)
    assert SAM.adds in text and text.endswith(QApplication.clipboard().text()) and "[network]" in text
    answers.append(None)
    app.window.commands["select_network"].trigger()
    assert "[network]" in answers.asked[0] and not app.window.commands["select_network"].isChecked()


@pytest.fixture
def undownloaded(new_driver, photo, monkeypatch):
    for module in ("fcm_seg.ui.networks", "fcm_seg.ui.tools.select_guide"):
        monkeypatch.setattr(f"{module}.has_extra", lambda: True)
    monkeypatch.setattr(weights, "has_extra", lambda: False)
    monkeypatch.setattr(weights, "download", lambda *_: pytest.fail("Nobody agreed to a download."))
    return selecting(new_driver, photo)


def test_a_download_is_stated_first_and_can_be_declined_or_cancelled(undownloaded, answers, monkeypatch):
    app = undownloaded
    answers.append(None)
    app.take_offer("Get SAM 2.1…")
    assert "156 MB" in answers.asked[0]
    monkeypatch.setattr(weights, "download", endless)
    answers.append(networks.DOWNLOAD)
    app.window.commands["select_network"].trigger()
    assert "156 MB" in app.window.jobs.labelled[0].label
    app.press("Esc")
    assert not app.settle().error and not app.window.commands["select_network"].isChecked()


def test_a_failed_download_gives_its_sentence_and_loses_nothing(undownloaded, answers, monkeypatch):
    def offline(network, progress):
        raise NetworkMissing("The hub could not be reached.", network)

    app = undownloaded
    app.drag((185, 60))
    monkeypatch.setattr(weights, "download", offline)
    answers.append(networks.DOWNLOAD)
    app.settle().take_offer("Get SAM 2.1…")
    assert app.window.messages.text("network") == "The hub could not be reached."
    app.drag((60, 100))
    assert iou((app.settle().labels == 1) | SPOT, BALL | TWIN) > 0.95


def test_cancelling_its_look_puts_the_tool_down_until_it_is_taken_again(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sam, "encode", endless)
        app.window.tools.current.take(True, True)
        app.press("Esc")
        assert app.settle().window.tools.current.name == "pan"
    app.press("A")
    assert iou(hover(app.settle(), 185, 60), TWIN) > 0.93


def test_closing_stops_a_pick_that_waits_for_the_network(app, new_driver, monkeypatch, qtbot):
    encodings = []

    def encode(picture, progress):
        encodings.append(picture)
        endless(watched(progress))

    monkeypatch.setattr(sam, "encode", encode)
    app.window.tools.current.take(True, True)
    app.drag((185, 60))
    qtbot.waitUntil(lambda: bool(encodings))
    new_driver(replacing=app)
    assert not app.window.jobs.is_busy()


@needs(SAM)
def test_with_its_weights_the_network_is_used_unasked(new_driver, photo):
    app = selecting(new_driver, photo)
    assert app.window.commands["select_network"].isChecked() and not app.window.messages.text("network")
    assert iou(hover(app, 185, 60), TWIN) > 0.95
    assert app.window.tools.current.preview.plan.pick.selection.field.shape == (256, 256)
    app.drag((185, 60))
    assert iou(app.settle().labels == 1, TWIN) > 0.95
