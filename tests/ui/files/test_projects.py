"""Saving work, finding it again, and never losing it."""

import shutil

import numpy as np
import pytest
from fcm_seg.ui.preferences import recovery_folder
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from fcm_seg import load_project
from tests.ui.driving import bands


@pytest.fixture
def marked(app):
    app.press("Shift+N")
    app.drag((140, 50), (160, 70))
    return app.settle()


@pytest.fixture
def project(marked, answers, tmp_path):
    answers.append(tmp_path / "work.fcmseg")
    marked.press("Shift+B", "Ctrl+S")
    marked.settle()
    return tmp_path / "work.fcmseg"


def test_a_saved_project_reopens_with_its_labels_marks_and_view(project, marked, new_driver):
    assert not marked.window.isWindowModified()
    again = new_driver().open(project)
    assert np.array_equal(again.labels, marked.labels)
    assert again.session.document.marks.strokes == marked.session.document.marks.strokes
    assert again.session.view.style == "blend" and not again.window.isWindowModified()
    again.type_into("clusters", "4")
    assert again.window.isWindowModified()
    again.press("Ctrl+S")
    again.settle()
    assert len(load_project(project).numbers) == 4


def test_closing_asks_and_saves_the_stroke_just_drawn(app, answers, qtbot, tmp_path):
    app.press("Shift+N")
    app.drag((150, 60))
    answers.append(None)
    assert not app.window.close()
    answers += ["Save", None]
    assert not app.window.close()
    answers += ["Save", tmp_path / "late"]
    with qtbot.waitSignal(app.window.closed):
        app.window.close()
    assert load_project(tmp_path / "late.fcmseg").labels[10, 150] == 1


def test_a_failed_save_keeps_the_window_open(marked, answers, tmp_path):
    answers += ["Save", tmp_path / "nowhere" / "work.fcmseg"]
    marked.window.close()
    assert marked.settle().error.startswith("Cannot write") and marked.window.isVisible()


def test_settings_alone_close_without_a_question(app):
    app.type_into("clusters", "2")
    assert app.window.close()


def test_a_projects_settings_hold_up_the_user_but_not_a_script(project, marked, answers):
    marked.type_into("clusters", "4")
    answers.append(None)
    marked.settle().press("Ctrl+Q")
    assert marked.window.isVisible() and not answers
    assert marked.window.close()


def test_opening_something_else_asks(marked, answers, tmp_path):
    other = bands(tmp_path / "other.png", 40, 50)
    answers.append(None)
    assert marked.open(other).session.document.marks
    answers.append("Discard")
    assert marked.open(other).labels.shape == (40, 50)


def test_a_missing_image_is_asked_for(project, new_driver, answers, tmp_path):
    moved = (tmp_path / "bands.png").rename(tmp_path / "moved.png")
    again = new_driver().open(project)
    assert "missing" in again.error
    answers.append(moved)
    assert again.take_offer("Find the image…").labels[10, 150] == 1
    assert again.window.isWindowModified()


def test_a_changed_image_is_opened_only_on_request(project, new_driver, tmp_path):
    picture = QImage(str(tmp_path / "bands.png"))
    picture.setPixel(0, 0, 0xFFFFFFFF)
    picture.save(str(tmp_path / "bands.png"))
    again = new_driver()
    assert not again.open(project).window.session.has_result()
    assert again.take_offer("Open anyway").labels[10, 150] == 1


def test_a_pasted_image_lives_in_its_project(app, answers, tmp_path):
    QApplication.clipboard().setImage(QImage(str(tmp_path / "bands.png")))
    app.press("Ctrl+V")
    answers.append(tmp_path / "pasted.fcmseg")
    app.settle().press("Ctrl+S")
    app.settle()
    (tmp_path / "bands.png").unlink()
    assert np.array_equal(load_project(tmp_path / "pasted.fcmseg").labels, app.labels)


def test_marks_are_offered_back_after_a_crash_only(marked, new_driver, answers, qtbot, tmp_path):
    qtbot.waitUntil(lambda: any(recovery_folder().glob("[!.]*.fcmseg")))
    (copy,) = recovery_folder().glob("[!.]*.fcmseg")
    later = new_driver()
    later.window.recovery.offer()
    assert not later.window.messages.text("offer")  # its window is still running

    shutil.copy(copy, tmp_path / "left")
    answers.append("Discard")
    marked.window.close()
    assert not list(recovery_folder().iterdir())
    shutil.copy(tmp_path / "left", copy)  # as a crash leaves it
    later.window.recovery.offer()
    third = new_driver()
    third.window.recovery.offer()
    assert not third.window.messages.text("offer")  # where it could be discarded under the other's hands
    assert np.array_equal(later.take_offer("Restore").labels, marked.labels)
    assert later.window.isWindowModified() and later.window.saver.name == "bands.png"
