"""The planes of a stack, and its scale."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from tests.ui.driving import when_a_dialog_opens


def test_scrubbing_keeps_one_model(stack):
    model = stack.session.result.model
    assert stack.find("plane").value() == 2
    stack.press("PgUp", "PgDown", "PgDown")
    assert stack.settle().find("plane").value() == 3
    assert stack.session.result.model is model and np.count_nonzero(stack.labels[0] == 2) == 40


def test_a_mark_belongs_to_its_plane_and_undo_goes_there(stack):
    stack.press("PgUp", "2")
    stack.drag((5, 30))
    stack.press("PgDown")
    assert stack.settle().session.result.annotated.marks is None
    assert stack.session.document.marks.planes == {1}
    stack.press("Ctrl+Z")
    assert stack.settle().find("plane").value() == 1


def test_the_pixel_size_shows_and_can_be_corrected(stack):
    stack.window.viewport.point_at(None)
    assert "0.5 µm per pixel" in stack.window.status.readout.text()

    def fill_in(dialog):
        QTest.keyClicks(dialog.findChild(QWidget, "pixel_width"), "3")
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    when_a_dialog_opens(fill_in)
    stack.window.commands["pixel_size"].trigger()
    assert stack.settle().session.result.pixel_size == (3, 3, "µm")
    assert stack.window.fractions.rows[1].area == 30 * 60 * 9
