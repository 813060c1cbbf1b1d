"""Marking classes and excluding areas."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui.driving import LEFT, band_labels, turn_wheel

SHIFT = Qt.KeyboardModifier.ShiftModifier


def test_a_mark_teaches_its_colour_and_can_be_undone_and_redone(app):
    app.press("Shift+N")
    app.drag((140, 50), (160, 70))
    assert band_labels(app)[2] == 1
    app.press("Ctrl+Z")
    assert band_labels(app) == [1, 2, 3]
    app.press("Ctrl+Shift+Z")
    assert band_labels(app)[2] == 1


def test_a_stroke_shows_before_the_button_comes_up_and_stays(app):
    app.press("2", "]", "]")
    canvas, colour = app.board.image.canvas, app.session.result.model.classes[1].rgb
    QTest.mousePress(canvas, LEFT, pos=app.position(10, 60))
    QTest.mouseMove(canvas, app.position(50, 60))
    assert app.colour_at(app.board.image, 30, 60) == colour
    QTest.mouseRelease(canvas, LEFT, pos=app.position(50, 60))
    assert app.colour_at(app.board.image, 30, 60) == colour
    assert app.settle().colour_at(app.board.image, 30, 60) == colour


def test_paste_regions_and_two_strokes_give_those_two_classes(app):
    rows, columns = np.indices((120, 160))
    disc = np.hypot(rows - 60, columns - 80) < 35
    pixels = np.where(
        disc[..., None], (200, 40, 40), np.where(rows[..., None] < 60, (90, 140, 230), (50, 130, 50))
    )
    pixels = (pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)).astype(np.uint8)
    QApplication.clipboard().setImage(QImage(pixels.data, 160, 120, QImage.Format_RGB888).copy())
    app.window.commands["preset_regions"].trigger()
    app.press("Ctrl+V")
    app.settle().press("Shift+N")
    app.drag((65, 60), (95, 60))
    app.press("2")  # without waiting for the first stroke's result
    app.drag((12, 15), (12, 105))
    assert len(app.settle().session.result.numbers) == 2
    assert np.mean((app.labels == 1) == disc) > 0.98


def test_marking_a_new_class(app):
    app.press("N")
    assert app.find("classes").topLevelItemCount() == 4
    app.drag((90, 60))
    assert app.settle().labels[60, 90] == 4 and app.find("clusters").value() == 4


def test_quick_strokes_and_undo_keep_their_order(app):
    app.press("Shift+N")
    app.settle().find("clusters").setValue(3)
    for key, x in (("3", 30), ("1", 150), ("2", 90)):
        app.press(key)
        app.drag((x, 60))
    app.press("Ctrl+Z")
    assert [stroke.value for stroke in app.settle().session.document.marks.strokes] == [3, 1]
    assert band_labels(app) == [3, 2, 1]


def test_the_eraser_takes_back_marks_and_exclusions(app):
    app.press("1")
    app.drag((150, 60))
    app.press("B")
    app.drag((140, 60))
    assert app.settle().labels[60, 140] == 0
    app.press("E", *"]]]")
    app.drag((135, 60), (155, 60))
    assert band_labels(app) == [1, 2, 3] and app.labels.all()


def test_keys_and_wheel_size_the_brush(app):
    app.press("M")
    radius = app.find("brush_radius")
    start = radius.value()
    app.press("]", "]", "[")
    turn_wheel(app.board.image.canvas, QPoint(50, 50), 1, Qt.KeyboardModifier.ControlModifier)
    assert radius.value() == start + 2 and app.window.viewport.zoom == 1
    app.drag((90.5, 60.5))
    assert np.count_nonzero(app.settle().session.result.annotated.marks[60]) == 2 * radius.value() + 1


def test_marking_from_the_keyboard(app):
    app.window.viewport.point_at(None)
    app.press("Shift+N", *["Right"] * 20, "Return")
    assert band_labels(app)[2] == 1


def test_a_rectangle_excludes_an_info_bar_to_the_edges(app):
    app.click_toolbar("exclude_rectangle")
    app.drag((1.2, 100.5), (90, 110), (178.6, 118.6))
    assert not app.settle().labels[100:].any() and app.labels[:100].all()
    app.drag((20, 105), (40, 115), modifiers=SHIFT)
    assert app.settle().labels[110, 30] == 1


def test_a_polygon_excludes_and_escape_abandons_one(app):
    app.press("G")
    app.drag((170, 110))
    app.press("Esc")
    for corner in ((20, 20), (100, 20), (20, 100), (20, 20)):
        app.drag(corner)
    assert np.count_nonzero(app.settle().labels == 0) == pytest.approx(80 * 80 / 2, rel=0.06)


def test_right_drag_pans_and_marks_nothing(app):
    app.press("M", "+", "+")
    app.drag((90, 60), (80, 60), button=Qt.MouseButton.RightButton)
    assert app.window.viewport.centre.x() == pytest.approx(100, abs=1)
    assert not app.settle().session.document.marks
