"""What the panes show, and their shared zoom and crosshair."""

import numpy as np
import pytest
from fcm_seg.ui.panes.board import MapKey
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
)

from fcm_seg.display.panes import membership_ramp
from tests.ui.driving import bands, turn_wheel


def test_panes_paint_the_image_the_classes_and_the_memberships(app):
    app.find("opacity").setValue(100)
    app.settle()
    classes = app.session.result.model.classes
    assert app.colour_at(app.board.image, 90, 60) == pytest.approx((60, 160, 70), abs=12)
    for number, x in enumerate((30, 90, 150), 1):
        assert app.colour_at(app.board.segmentation, x, 60) == classes[number - 1].rgb
        wanted = tuple(membership_ramp(classes[1])[-1 if number == 2 else 0, :3].tolist())
        assert app.colour_at(app.board.maps[MapKey(2)], x, 60) == pytest.approx(wanted, abs=8)
    assert app.board.maps[MapKey(1)].note.text().strip() == "33.3%"


def test_panes_share_zoom_and_pan(app):
    image = app.board.image.canvas
    spot = app.position(60, 60)
    turn_wheel(image, spot, 6)
    assert (app.position(60, 60) - spot).manhattanLength() <= 2
    before = image.visible
    app.drag((60, 60), (50, 60))
    app.settle()
    assert image.visible.left == pytest.approx(before.left + 10, abs=1)
    for pane in app.board.panes:
        seen = pane.canvas.visible
        assert seen.width < 90 and seen.left + seen.right == pytest.approx(
            image.visible.left + image.visible.right, abs=2
        )
    app.press("Ctrl+1")
    assert image.density == pytest.approx(1)
    app.press("Ctrl+0")
    assert image.visible == (0, 0, 120, 180)


def test_hovering_reads_out_the_pixel(app):
    QTest.mouseMove(app.board.image.canvas, app.position(150.5, 20.5))
    text = app.settle().window.status.readout.text()
    assert "x 150  y 20" in text and "Class 3: 1.00" in text and "entropy 0.0" in text


def test_any_pane_can_be_enlarged(app):
    for pane in (app.board.uncertainty, app.board.maps[MapKey(2)]):
        app.click(pane.enlarge_button)
        app.settle()
        assert [each for each in app.board.panes if each.isVisible()] == [pane]
        assert pane.width() > 0.9 * app.board.width() and pane.canvas.picture
        app.press("Esc")
        assert all(each.isVisible() and each.canvas.picture for each in app.settle().board.panes)


def test_twenty_classes_scroll_and_each_gets_its_map(app):
    app.type_into("clusters", "20")
    last = app.settle().board.maps[MapKey(20)]
    assert last not in app.board.in_view
    app.session.pick(20)
    assert last in app.settle().board.in_view and last.canvas.picture


def test_a_large_image_shows_a_preview_and_then_settles(new_driver, tmp_path):
    app, previews = new_driver(), []
    app.window.renderer.painted.connect(lambda: previews.append(app.window.renderer.frame.preview))
    app.open(bands(tmp_path / "large.tif", 900, 1200))
    assert previews[0] and not previews[-1]
    assert [row.pixels for row in app.window.fractions.rows] == np.bincount(app.labels.ravel())[1:].tolist()


def test_a_large_pane_previews_a_change_coarsely_and_keeps_its_image_sharp(new_driver, tmp_path):
    app, widths = new_driver().open(bands(tmp_path / "large.tif", 900, 1200)), []
    app.press("Z")
    panes = app.settle().board.image, app.board.segmentation
    app.window.renderer.painted.connect(
        lambda: widths.append([each.canvas.picture.image.width() for each in panes])
    )
    app.find("fuzziness").setValue(1.5)
    assert app.settle() and widths == [[1200, 600], [1200, 1200]]


def test_marks_can_be_hidden_and_return_with_the_brush(app):
    app.press("2")
    app.drag((20, 60), (40, 60))
    marked = app.settle().colour_at(app.board.image, 30, 60)
    app.press("H", "Y")
    assert app.colour_at(app.board.image, 30, 60) != marked
    app.press("M")
    assert app.colour_at(app.board.image, 30, 60) == marked


def test_contrast_changes_the_picture_and_not_the_result(stack):
    result, before = stack.session.result, stack.colour_at(stack.board.image, 5, 10)
    stack.press("Ctrl+L")
    QTest.keyClick(stack.settle().find("contrast_white"), Qt.Key.Key_End)
    QApplication.activePopupWidget().close()
    stack.find("contrast_black").setValue(800)
    assert stack.settle().colour_at(stack.board.image, 5, 10) != before and stack.session.result is result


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
