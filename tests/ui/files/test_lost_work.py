"""Nothing that was drawn is lost, whatever happens to the files and the fits."""

import os
import shutil
import threading

import numpy as np
import pytest
import tifffile
from fcm_seg.ui import session
from fcm_seg.ui.files import opening
from fcm_seg.ui.preferences import recovery_folder
from PIL import Image

from fcm_seg import load_project
from fcm_seg.errors import InputError
from fcm_seg.files.project import read_project
from fcm_seg.files.reading import file_source
from tests.ui.driving import bands

MISHAPS = {
    "touched": lambda path: os.utime(path, (1, 1)),
    "renamed": lambda path: path.rename(path.with_stem("renamed")),
    "replaced": lambda path: tifffile.imwrite(path, np.eye(9, dtype=np.uint8)),
    "deleted": lambda path: path.unlink(),
    "unreadable": lambda path: path.write_text("no picture"),
}


def write_planes(path, count):
    pixels = np.where(np.arange(80) < 40, 1000, 3000) + np.random.default_rng(0).normal(
        0, 20, (count, 60, 80)
    )
    metadata = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite(path, pixels.astype(np.uint16), imagej=True, resolution=(2, 2), metadata=metadata)
    return path


def stroke(app, x=20, key="1"):
    app.press(key)
    app.drag((x, 20), (x, 30))


def strokes(document):
    return len(document.marks.strokes)


def save(app, answers, *replies):
    answers += replies
    app.press("Ctrl+S")
    return app.settle()


def focus(app):
    with app.qtbot.waitActive(app.window):
        app.window.activateWindow()
    return app


@pytest.fixture
def hold(monkeypatch):
    """Call it to make a module's fits wait, until the event that it returns is set."""

    def hold(module=session):
        gate, solve = threading.Event(), module.solve

        def held(document, progress):
            while not document.model and not gate.wait(0.002):
                progress(0.5)
            return solve(document, progress)

        monkeypatch.setattr(module, "solve", held)
        return gate

    return hold


@pytest.mark.parametrize("planes", [1, 60])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_marks_are_saved_whatever_happens_to_the_image(new_driver, answers, qtbot, tmp_path, planes, mishap):
    app = new_driver().open(image := write_planes(tmp_path / "z.tif", planes))
    spare = shutil.copy(image, tmp_path / "spare.tif")
    MISHAPS[mishap](image)
    stroke(app)
    qtbot.waitUntil(lambda: any(recovery_folder().glob("[!.]*.fcmseg")))
    copy = next(recovery_folder().glob("[!.]*.fcmseg"))
    must_be_found = planes > 1 and mishap != "touched"
    assert strokes(read_project(copy, spare if must_be_found else None).document) == 1
    assert not save(app, answers, tmp_path / "work.fcmseg").window.isWindowModified()

    again = new_driver().open(tmp_path / "work.fcmseg")
    if must_be_found:
        answers.append(spare)
        again.take_offer("Find the image…")
    assert strokes(again.session.document) == 1 and np.array_equal(again.labels, app.labels)
    assert again.session.document.pixel_size == (0.5, 0.5, "µm")


@pytest.mark.parametrize("way", ["Open it again", "Find the image…", "open"])
def test_marks_come_along_when_a_stack_is_opened_again(new_driver, answers, tmp_path, way):
    app = new_driver().open(image := write_planes(tmp_path / "z.tif", 60))
    MISHAPS["renamed" if way == "Find the image…" else "touched"](image)
    stroke(app)
    app.press("X")
    app.drag((60, 40), (70, 50))
    app.settle()
    app.session.show_plane(1)  # which the fit did not read
    assert "z.tif" in app.settle().error
    answers += [tmp_path / "renamed.tif"] if way == "Find the image…" else []
    app.open(image) if way == "open" else app.take_offer(way)
    app.session.show_plane(1)
    document = app.settle().session.document
    assert app.session.result.image.plane == 1 and not app.error
    assert strokes(document) == 1 and document.excluded and app.window.isWindowModified()


def test_a_stack_that_has_gone_and_is_not_in_memory_still_takes_marks(
    new_driver, answers, monkeypatch, tmp_path
):
    monkeypatch.setattr(file_source, "CACHE_BYTES", 0)
    app = new_driver().open(image := write_planes(tmp_path / "z.tif", 60))
    app.press("Shift+N")
    app.settle()
    MISHAPS["renamed"](image)
    stroke(app, 20)
    stroke(app, 60, "2")
    assert "Your marks are kept" in app.settle().error
    save(app, answers, tmp_path / "work.fcmseg")
    assert strokes(load_project(tmp_path / "work.fcmseg", tmp_path / "renamed.tif").document) == 2
    app.type_into("fuzziness", "25")
    assert app.error == "Fuzziness must be from 1.001 to 10, not 25."


def test_a_project_saved_by_another_window_is_not_replaced_unasked(app, new_driver, answers, tmp_path):
    project = tmp_path / "work.fcmseg"
    save(app, answers, project)
    other = new_driver().open(project)
    stroke(other, 20)
    stroke(other, 30)
    save(other, answers)
    stroke(focus(app))
    assert save(app, answers, None).window.isWindowModified()
    assert "changed by another window" in answers.asked[-1]
    save(app, answers, "Save as…", tmp_path / "mine.fcmseg")
    assert [strokes(load_project(each).document) for each in (project, tmp_path / "mine.fcmseg")] == [2, 1]

    shutil.copy(tmp_path / "mine.fcmseg", project)
    save(focus(other), answers, "Replace")
    save(other, answers)
    assert strokes(load_project(project).document) == 2


def test_a_restored_copy_does_not_replace_a_newer_project(app, new_driver, answers, qtbot, tmp_path):
    save(app, answers, tmp_path / "work.fcmseg")
    stroke(app)
    qtbot.waitUntil(lambda: any(recovery_folder().glob("[!.]*.fcmseg")))
    shutil.copy(next(recovery_folder().glob("[!.]*.fcmseg")), recovery_folder() / "left.fcmseg")
    stroke(app, 30)
    save(app, answers)
    later = new_driver()
    later.window.recovery.offer()
    save(later.take_offer("Restore"), answers, None)
    assert strokes(load_project(tmp_path / "work.fcmseg").document) == 2


def test_quitting_waits_for_every_save_that_was_asked_for(app, answers, hold, qtbot, tmp_path):
    gate = hold()
    app.type_into("clusters", "4")
    answers += (paths := [tmp_path / f"{name}.fcmseg" for name in "abc"])
    app.press("Ctrl+S", "Ctrl+Shift+S", "Ctrl+Shift+S", "Ctrl+Q")
    assert app.window.isVisible()
    with qtbot.waitSignal(app.window.closed):
        gate.set()
    assert [len(load_project(path).numbers) for path in paths] == [4, 4, 4]


def test_quitting_stops_if_the_save_that_it_waits_for_fails(app, answers, hold, tmp_path):
    gate = hold()
    app.type_into("clusters", "4")
    answers.append(tmp_path / "nowhere" / "a.fcmseg")
    app.press("Ctrl+S", "Ctrl+Q")
    gate.set()
    assert app.settle().error.startswith("Cannot write") and app.window.isVisible()


def test_strokes_that_wait_behind_a_fit_are_in_the_crash_copy(app, hold, qtbot):
    hold()
    app.type_into("clusters", "4")
    for x in (10, 20, 30):
        stroke(app, x)
    app.press("X")
    app.drag((100, 40), (120, 60))
    qtbot.waitUntil(lambda: any(recovery_folder().glob("[!.]*.fcmseg")))
    copy = next(recovery_folder().glob("[!.]*.fcmseg"))
    qtbot.waitUntil(lambda: bool(read_project(copy).document.excluded))
    assert strokes(read_project(copy).document) == 3 and not app.session.document.marks


@pytest.mark.parametrize("answer", ["Close after it", "Stop it", None])
def test_quitting_asks_about_an_unfinished_export(app, answers, hold, qtbot, tmp_path, answer):
    gate = hold()
    app.type_into("clusters", "4")
    answers += [tmp_path / "out", answer]
    app.press("Ctrl+E", "Ctrl+Q")
    assert not answers and app.window.isVisible() == (answer != "Stop it")
    gate.set()
    qtbot.waitUntil(lambda: not app.window.jobs.is_busy())
    assert (tmp_path / "out" / "mask_04.png").exists() == (answer != "Stop it")
    assert app.window.isVisible() == (answer is None)


def test_quitting_stops_if_the_export_that_it_waits_for_fails(app, answers, hold, tmp_path):
    gate = hold()
    app.type_into("clusters", "4")
    answers += [tmp_path / "bands.png", "Close after it"]
    app.press("Ctrl+E", "Ctrl+Q")
    gate.set()
    assert app.settle().error.startswith("Cannot write") and app.window.isVisible()


def test_opening_another_image_does_not_drop_an_export_that_waits(app, answers, hold, qtbot, tmp_path):
    gate = hold()
    app.type_into("clusters", "4")
    answers += [tmp_path / "out", bands(tmp_path / "other.png", 40, 50)]
    app.press("Ctrl+E", "Ctrl+O")
    qtbot.waitUntil(lambda: not app.window.jobs.is_busy("open"))
    gate.set()
    assert app.settle().labels.shape == (40, 50) and (tmp_path / "out" / "mask_04.png").exists()


def test_escape_keeps_five_quick_strokes(app, hold, qtbot):
    gate = hold()
    for x in range(10, 60, 10):
        stroke(app, x)
    qtbot.waitUntil(lambda: bool(app.window.jobs.labelled))
    app.press("Esc")
    qtbot.waitUntil(lambda: bool(app.window.messages.text("unfitted")))
    gate.set()
    assert strokes(app.settle().session.document) == 5 and not app.window.messages.text("unfitted")


@pytest.mark.parametrize("preset", ["Alt+1", "Alt+2"])
def test_a_cancelled_fit_keeps_the_stroke_of_a_new_class(app, answers, hold, qtbot, tmp_path, preset):
    with Image.open(bands(tmp_path / "patch.png")) as picture:
        picture.paste((130, 60, 130), (10, 10, 30, 50))  # too small for one of three classes
        picture.save(tmp_path / "patch.png")
    app.open(tmp_path / "patch.png").press(preset)
    app.type_into("clusters", "3")
    app.settle()
    gate = hold()
    stroke(app, key="N")
    qtbot.waitUntil(lambda: bool(app.window.jobs.labelled))
    app.press("Esc")
    assert app.settle().labels[25, 20] == 4 and not app.error
    save(app, answers, tmp_path / "work.fcmseg")
    assert np.array_equal(load_project(tmp_path / "work.fcmseg").labels, app.labels)
    gate.set()
    assert not app.session.result.model.centres_of(4)
    assert app.take_offer("Fit again").session.result.model.centres_of(4) and app.labels[45, 20] == 4


def test_a_failed_fit_takes_back_the_setting_and_keeps_the_drawing(app, monkeypatch):
    def fail(document, progress, solve=session.solve):
        if document.model is None:
            raise InputError("No fit.")
        return solve(document, progress)

    monkeypatch.setattr(session, "solve", fail)
    app.press("X")
    app.drag((100, 40), (120, 60))
    app.type_into("clusters", "5")
    stroke(app)
    document = app.settle().session.document
    assert app.error == "No fit." and document.settings.clusters == 3
    assert document.excluded and strokes(document) == 1


def test_a_stroke_drawn_while_another_image_opens_is_asked_about(app, answers, hold, qtbot, tmp_path):
    loading, fitting = hold(opening), hold()
    app.type_into("clusters", "4")
    app.window.open(bands(tmp_path / "other.png", 40, 50))
    stroke(app)
    answers.append(None)
    loading.set()
    qtbot.waitUntil(lambda: not answers)
    fitting.set()
    assert strokes(app.settle().session.document) == 1


def test_applying_a_model_asks_before_it_clears_marks(app, answers, tmp_path):
    app.session.result.model.save(tmp_path / "model.json")
    stroke(app)
    answers.append(None)
    assert app.open(tmp_path / "model.json").session.document.marks
    answers.append("Clear the marks")
    assert not app.open(tmp_path / "model.json").session.document.marks
