"""Stacks, depth, channels, scale, lighting, clean-up and the choice of a count."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from tests.ui.window.driving import LEFT, when_a_dialog_opens


@pytest.fixture
def stack(new_driver, tmp_path):
    """Five planes, in which the bright part grows by ten columns each."""
    planes = np.where(np.arange(80) < 10 * np.arange(1, 6)[:, None, None], 3000, 1000)
    planes = planes + np.random.default_rng(0).normal(0, 20, (5, 60, 80))
    metadata = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite(
        tmp_path / "z.tif", planes.astype(np.uint16), imagej=True, resolution=(2, 2), metadata=metadata
    )
    return new_driver().open(tmp_path / "z.tif")


def test_scrubbing_keeps_one_model(stack):
    model = stack.session.result.model
    stack.press("PgDown", "PgDown", "PgDown")
    assert stack.settle().find("plane").value() == 3
    assert stack.session.result.model is model and np.count_nonzero(stack.labels[0] == 2) == 40


def test_a_mark_belongs_to_its_plane_and_undo_goes_there(stack):
    stack.press("PgDown", "2")
    stack.drag((5, 30))
    stack.press("PgDown")
    assert stack.settle().session.result.annotated.marks is None
    assert stack.session.document.marks.planes == {1}
    stack.press("Ctrl+Z")
    assert stack.settle().find("plane").value() == 1


def test_contrast_changes_the_picture_and_not_the_result(stack):
    result, before = stack.session.result, stack.colour_at(stack.board.image, 5, 10)
    stack.press("Ctrl+L")
    QTest.keyClick(stack.settle().find("contrast_white"), Qt.Key.Key_End)
    QApplication.activePopupWidget().close()
    stack.find("contrast_black").setValue(800)
    assert stack.settle().colour_at(stack.board.image, 5, 10) != before and stack.session.result is result


def test_the_pixel_size_shows_and_can_be_corrected(stack):
    stack.window.viewport.point_at(None)
    assert "0.5 µm per pixel" in stack.window.status.readout.text()

    def fill_in(dialog):
        QTest.keyClicks(dialog.findChild(QWidget, "pixel_width"), "3")
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    when_a_dialog_opens(fill_in)
    stack.window.commands["pixel_size"].trigger()
    assert stack.settle().session.result.pixel_size == (3, 3, "µm")
    assert stack.window.fractions.rows[1].area == 600 * 9


def test_the_export_dialog_writes_the_kinds_that_are_ticked(stack, answers, tmp_path):
    def tick(dialog):
        for name in ("kind_masks", "kind_entropy"):
            QTest.keyClick(dialog.findChild(QWidget, name), Qt.Key.Key_Space)
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    answers.append(tmp_path / "out")
    when_a_dialog_opens(tick)
    stack.click_toolbar("export")
    stack.settle()
    assert tifffile.imread(tmp_path / "out/entropy.tif").shape == (5, 60, 80)
    assert not list((tmp_path / "out").glob("mask*"))


def test_picking_channels_and_a_colour_space(app):
    app.click("Colour and channels")
    channels = app.find("channels")
    for place in range(3):
        channels.setCurrentRow(place)
        QTest.keyClick(channels, Qt.Key.Key_Space)
    assert app.settle().session.settings.channels == (2,) and "channel" in app.error
    assert channels.item(2).checkState() == Qt.CheckState.Checked
    app.press("Ctrl+Z", "Ctrl+Z")
    for _ in range(3):
        QTest.keyClick(app.find("colour_space"), Qt.Key.Key_Down)
    assert app.settle().session.result.model.settings.colour_space == "hsv"


def test_no_data_shows_as_a_checkerboard(new_driver, tmp_path):
    pixels = np.tile(np.linspace(0, 1, 90, dtype=np.float32), (60, 1))
    pixels[:30] = np.nan
    np.save(tmp_path / "holes.npy", pixels)
    app = new_driver().open(tmp_path / "holes.npy")
    for pane in app.board.panes:
        colours = {app.colour_at(pane, x, 10) for x in range(10, 30)}
        assert len(colours) == 2 and min(map(min, colours)) > 200


def test_the_lighting_field_can_be_seen(new_driver, tmp_path):
    squares = np.where(np.add.outer(np.arange(120) // 12, np.arange(180) // 12) % 2, 170, 90)
    Image.fromarray((squares * np.linspace(0.6, 1.3, 180)).astype(np.uint8)).save(tmp_path / "shaded.png")
    app = new_driver()
    app.find("lighting").setCurrentText("On")
    app.find("clusters").setValue(2)
    app.open(tmp_path / "shaded.png").press("L")
    greys = [app.colour_at(app.board.image, x, 65)[0] for x in range(6, 180, 12)]
    assert greys == sorted(greys) and greys[-1] - greys[0] > 100


def test_clean_up_drops_specks(new_driver, tmp_path):
    pixels = np.zeros((60, 90), np.uint8)
    pixels[:, 50:] = pixels[20:24, 20:24] = 200
    Image.fromarray(pixels).save(tmp_path / "speck.png")
    app = new_driver().open(tmp_path / "speck.png")
    assert app.labels[21, 21] == 2
    app.click("Clean up")
    app.type_into("speck_size", "20")
    assert app.settle().labels[21, 21] == 1


def test_a_notice_is_shown_until_it_no_longer_holds(new_driver, tmp_path):
    Image.fromarray(np.repeat(np.uint8([[0, 255]]), 8, axis=1).repeat(16, axis=0)).save(tmp_path / "two.png")
    app = new_driver().open(tmp_path / "two.png")
    app.type_into("clusters", "3")
    assert app.settle().window.messages.text("notice")
    app.type_into("clusters", "2")
    assert not app.settle().window.messages.text("notice")


def test_auto_shows_thumbnails_and_a_click_takes_one(app):
    for name, wanted in (("count_4", 4), ("count_automatic", None)):
        app.window.commands["compare_counts"].trigger()
        dialog = next(each for each in app.settle().window.findChildren(QDialog) if each.isVisible())
        assert "Xie-Beni" in dialog.findChild(QWidget, "count_10").toolTip()
        QTest.mouseClick(dialog.findChild(QWidget, name), LEFT)
        assert app.settle().session.settings.clusters == wanted
    assert app.find("clusters").text() == "Auto (3)" and not app.error
