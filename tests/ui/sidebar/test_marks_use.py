"""The choice between correcting the classes and starting one's own."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from fcm_seg.cli import main
from tests.ui.driving import band_labels


@pytest.fixture
def automatic(app):
    app.find("clusters").setValue(1)
    return app.settle()


def mark(app, key, x):
    app.press(key)
    app.drag((x, 40), (x, 80))


def choice(app):
    return [use for use in ("correct", "own") if app.settle().find(f"{use}_classes").isChecked()]


def test_marks_correct_unless_asked_otherwise(automatic):
    classes = automatic.session.result.model.classes
    mark(automatic, "3", 150)
    mark(automatic, "1", 30)
    assert band_labels(automatic) == [1, 2, 3] and choice(automatic) == ["correct"]
    assert automatic.session.result.model.classes == classes
    assert not automatic.find("marks_agreement").isVisible()


def test_own_classes_take_up_the_brush_say_what_is_next_and_are_undone(app):
    step = app.find("marks_next_step")
    app.click("own_classes")
    assert band_labels(app) == [1, 2, 3] and "first" in step.text()
    app.drag((150, 40), (150, 80))
    assert band_labels(app) == [2, 2, 1] and "another number" in step.text()
    mark(app, "2", 90)
    assert choice(app) == ["own"] and not step.isVisible()
    app.press(*["Ctrl+Z"] * 3)
    assert choice(app) == ["correct"] and app.find("clusters").value() == 3


def test_a_mark_that_cannot_correct_offers_own_classes(automatic):
    mark(automatic, "1", 150)
    assert band_labels(automatic) == [1, 2, 3]
    automatic.take_offer("Start my own classes")
    assert band_labels(automatic) == [2, 2, 1] and choice(automatic) == ["own"]


def test_the_choice_shows_what_a_first_pick_will_do(app):
    app.press("A")
    assert choice(app) == ["own"]
    app.click("correct_classes")
    app.settle().drag((150, 60))
    assert choice(app) == ["correct"] and band_labels(app)[:2] == [1, 2]


@pytest.mark.parametrize("use", ["correct", "own"])
def test_the_project_keeps_the_choice_and_the_command_gives_the_same(app, answers, new_driver, tmp_path, use):
    app.click(f"{use}_classes")
    mark(app, "2", 150)
    answers.append(project := tmp_path / "work.fcmseg")
    app.settle().press("Ctrl+S")
    labels = app.settle().labels
    assert (
        main(["segment", str(tmp_path / "bands.png"), "--model", str(project), "-o", str(tmp_path / "out")])
        == 0
    )
    assert np.array_equal(Image.open(tmp_path / "out" / "bands" / "labels.png"), labels)
    again = new_driver(replacing=app).open(project)
    assert choice(again) == [use] and np.array_equal(again.labels, labels)


@pytest.mark.parametrize("name", ["clusters", "smoothing"])
def test_a_number_after_enter_picks_a_class(app, name):
    field = app.find(name)
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, "3")
    QTest.keyClick(field, Qt.Key.Key_Return)
    app.settle().press("2")
    assert (app.settle().session.picked, field.value(), field.text()[0]) == (2, 3, "3")


@pytest.mark.parametrize("waits", [True, False])
def test_a_new_class_takes_the_place_of_the_unmarked_rest(app, waits):
    app.click("own_classes")
    app.settle().drag((150, 40), (150, 80))
    for x in (90, 30):
        if waits:
            app.settle()
        mark(app, "N", x)
    assert band_labels(app) == [3, 2, 1] and len(app.session.result.numbers) == 3
