"""Adding, stepping, teaching and fixing in a project of several images, and never losing that work."""

import shutil
import threading

import numpy as np
import pytest
from fcm_seg.ui import session
from fcm_seg.ui.preferences import recovery_folder
from PySide6.QtCore import QEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fcm_seg import segment
from fcm_seg.files.project import read_project
from fcm_seg.segmentation.edits import restyle
from tests.batch.test_study import leaf
from tests.files.helpers import save
from tests.pictures import BLUE
from tests.ui.driving import LEFT
from tests.ui.project.driving import drop, shares, shown, stroke


def marks_by_image(document):
    return [len(each.marks.strokes) for each in document.listed]


def test_a_folder_opens_as_one_project_and_keys_and_clicks_step_through_it(app):
    assert shown(app) == "a" and shares(app) == [0.2, 0, 0.5] and "leaves" in app.window.windowTitle()
    model = app.session.result.model
    app.press("PgDown", "Ctrl+Right", "PgDown")
    assert shown(app) == "c" and app.find("image_place").text() == "3 of 3"
    cards = app.window.strip.cards
    QTest.mouseClick(cards.viewport(), LEFT, pos=cards.visualRect(cards.listing.index(1, 0)).center())
    assert shown(app) == "b" and app.session.result.model is model
    assert not app.session.can_undo and not app.window.isWindowModified()


def test_one_picture_grows_into_a_project_with_its_model_and_its_area(new_driver, leaves):
    app = new_driver().open(leaves / "a.png")
    assert not app.window.strip.isVisible() and not app.window.commands["review"].isEnabled()
    app.press("X")
    app.drag((50.4, 0), (100, 60))
    model = app.settle().session.result.model
    app.press("Ctrl+Shift+R")
    assert shares(app) == [0.4, 0, 1] and app.session.result.model is model
    app.press("Ctrl+Right")
    assert shown(app) == "b"
    app.press("Ctrl+Z")
    assert shown(app) == "a" and not app.window.strip.isVisible()


def test_dropped_files_make_a_project_and_then_join_it(new_driver, leaves, tmp_path):
    app = drop(new_driver(), leaves / "a.png", leaves / "c.png")
    save(leaves / "later" / "a.png", leaf(70))
    assert drop(app, leaves).window.results.names == ["a.png", "c.png", "b.png"]
    assert shares(app.take_offer("Add them")) == [0.2, 0.5, 0, 0.7]
    assert "already in the project" in drop(app, leaves / "a.png").error


def test_a_mark_on_one_image_teaches_the_others_and_undo_goes_back_to_it(app, leaves):
    drop(
        app,
        *(save(leaves / f"{name}.png", leaf(share, colour=BLUE)) for name, share in (("d", 30), ("e", 60))),
    )
    stroke(stroke(app, "1", 8), "2", 70).window.images.show(3)
    assert shares(stroke(app.settle(), "N", 8), 3) == [0, 0, 0, 0.3, 0.6]
    app.press("PgDown")
    assert shown(app) == "e" and marks_by_image(app.session.document) == [2, 0, 0, 1, 0]
    app.press("Ctrl+Z")
    assert shown(app) == "d" and len(app.session.result.numbers) == 2
    app.press("Ctrl+Z")
    assert shown(app) == "a" and marks_by_image(app.session.document) == [1, 0, 0, 0, 0]


def test_a_fix_changes_one_image_and_the_eraser_takes_it_back(app):
    model = app.session.result.model
    app.press("PgDown")
    app.settle().find("brush_radius").setValue(6)
    fixed = shares(stroke(app, "V", 50))
    assert fixed[::2] == [0.2, 0.5] and fixed[1] > 0.04 and app.session.result.model is model
    assert app.window.results.outcome(1).corrected and app.window.isWindowModified()
    app.find("brush_radius").setValue(9)
    assert shares(stroke(app, "E", 50)) == [0.2, 0, 0.5] and not app.window.results.outcome(1).corrected


def test_an_exclusion_is_for_one_image_until_it_is_shared(app):
    app.press("X")
    app.drag((50, 0), (100, 60))
    assert shares(app) == [0.4, 0, 0.5] and "this image only" in app.window.messages.text("reach")
    assert shares(app.take_offer("On every image of this size")) == [0.4, 0, 1]


def test_a_stroke_drawn_while_the_next_image_loads_stays_on_its_own(app, monkeypatch, qtbot):
    gate, opened_at = threading.Event(), session.edits.opened_at
    monkeypatch.setattr(session.edits, "opened_at", lambda *given: gate.wait() and opened_at(*given))
    app.press("PgDown", "1")
    app.drag((8, 20), (8, 40))
    gate.set()
    assert shown(app) == "b" and marks_by_image(app.session.document) == [1, 0, 0]


def test_removing_the_image_on_show_can_be_undone(app):
    stroke(app, "1", 8).window.commands["remove_image"].trigger()
    assert shown(app) == "b" and app.window.results.names == ["b.png", "c.png"]
    app.press("Ctrl+Z")
    assert shown(app) == "a" and marks_by_image(app.session.document) == [1, 0, 0]


def test_a_damaged_file_is_named_and_stepped_over(app, leaves):
    (leaves / "b.png").write_text("no picture")
    app.press("PgDown")
    assert shown(app) == "a" and "b.png" in app.error
    app.press("PgDown")
    assert shown(app) == "c" and not app.error


def test_marks_on_other_images_are_asked_about_and_are_in_the_crash_copy(app, answers, qtbot):
    stroke(app, "1", 8).press("PgDown", "PgDown")
    assert shown(app) == "c"
    answers.append(None)
    assert not app.window.close()
    qtbot.waitUntil(lambda: any(recovery_folder().glob("[!.]*.fcmseg")))
    assert marks_by_image(read_project(next(recovery_folder().glob("[!.]*.fcmseg"))).document) == [1, 0, 0]


@pytest.fixture
def project(app, answers, tmp_path):
    app.press("PgDown", "PgDown")
    stroke(stroke(app.settle(), "1", 8), "2", 70).press("PgUp")
    answers.append(tmp_path / "work.fcmseg")
    app.settle().press("Ctrl+S")
    assert not app.settle().window.isWindowModified()
    return tmp_path / "work.fcmseg"


def test_a_moved_folder_is_found_from_one_image(project, new_driver, answers, leaves, tmp_path):
    moved = leaves.rename(tmp_path / "moved")
    again = new_driver().open(project)
    answers.append(moved / "b.png")
    assert shares(again.take_offer("Find the image…")) == [0.2, 0, 0.5]
    assert marks_by_image(again.session.document) == [0, 0, 2] and again.window.isWindowModified()


@pytest.mark.parametrize("offer", ["Find the image…", "Open anyway", "Remove it"])
def test_a_marked_image_that_has_changed_is_asked_about(
    project, new_driver, answers, leaves, tmp_path, offer
):
    answers += [shutil.copy(leaves / "c.png", tmp_path / "spare.png")] * (offer == "Find the image…")
    save(leaves / "c.png", leaf(40))
    again = new_driver().open(project)
    assert shares(again) == [0.2, 0, None]
    again.press("PgDown")
    assert "c.png has changed" in again.settle().error
    expected = {"Find the image…": [0.5], "Open anyway": [0.4], "Remove it": []}[offer]
    assert shares(again.take_offer(offer)) == [0.2, 0, *expected] and again.window.isWindowModified()


def test_one_stroke_after_applying_a_model_keeps_its_three_classes(app, tmp_path):
    segment(np.hstack([leaf(50), leaf(50, colour=BLUE)])).model.save(tmp_path / "three.json")
    model = app.open(tmp_path / "three.json").session.result.model
    assert len(stroke(app, "2", 8).session.result.numbers) == 3 and app.session.result.model is model
    assert "until you also mark Class 1, Class 3" in app.window.messages.text("reach")


def test_a_folder_opens_although_its_first_image_suits_no_model(new_driver, leaves):
    save(leaves / "0 overview.png", leaf(30)[..., 0])
    app = new_driver().open(leaves)
    assert shown(app) == "a" and shares(app) == [None, 0.2, 0, 0.5]
    app.press("PgUp")
    assert app.settle().error.startswith("0 overview.png: ")
    assert shares(app.take_offer("Remove it")) == [0.2, 0, 0.5]


def test_a_number_key_picks_the_class_of_a_fix_and_does_not_turn_it_into_a_mark(app):
    app.press("V")
    document = stroke(app, "1", 70).session.document
    assert document.fixes.values == {1} and not document.marks


@pytest.mark.parametrize("notices", ["coming back", "an edit"])
def test_images_that_another_program_changes_are_shown_as_they_now_are(app, leaves, notices):
    save(leaves / "a.png", leaf(40))
    if notices == "an edit":
        app.session.edit("name", lambda result: restyle(result, 1, name="Rust"))
        app.settle()
    else:
        save(leaves / "c.png", leaf(10))
        QApplication.sendEvent(app.window, QEvent(QEvent.Type.ActivationChange))
    assert shares(app) == [0.4, 0, 0.5 if notices == "an edit" else 0.1]
    assert shown(app) == "a" and (app.labels == 1).mean() == pytest.approx(0.4, abs=0.01)
