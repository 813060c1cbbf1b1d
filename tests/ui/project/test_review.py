"""The review of a project, and exporting all its images."""

import shutil
import threading
from pathlib import Path

import pytest
from fcm_seg.ui.project import results
from fcm_seg.ui.project.names import short_names
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox

from fcm_seg import run_study
from fcm_seg.batch import running
from fcm_seg.batch.outcome import summary_table
from fcm_seg.objects.counting import Counting
from fcm_seg.segmentation.edits import restyle
from tests.batch.test_study import leaf, lesions
from tests.files.helpers import contents, save, table, visible
from tests.ui.driving import LEFT, when_a_dialog_opens
from tests.ui.project.driving import column, drop, shares, shown, stroke


@pytest.fixture
def measured(monkeypatch):
    """The stems of the images that get measured."""
    seen, measure = [], results.measure
    monkeypatch.setattr(
        results,
        "measure",
        lambda result, *rest: seen.append(result.image.info.path.stem) or measure(result, *rest),
    )
    return seen


def export(app, answers, *replies):
    answers += replies
    app.press("Ctrl+E")
    return app.settle()


def test_the_worst_come_first_and_enter_opens_one(app, leaves):
    (leaves / "z.png").write_text("no picture")
    drop(app, save(leaves / "odd.png", leaf(10, colour=(40, 60, 220))), leaves / "z.png").press("Ctrl+R")
    assert column(app)[:2] == ["z.png", "odd.png"] and column(app, 1)[:3] == ["Failed", "Check", "Done"]
    assert app.find("headline").text() == "4 of 5 segmented"
    assert app.find("detail").text().startswith("1 failed  ·  1 worth a second look")
    app.press("Right", "Return")
    assert shown(app) == "odd" and app.board.isVisible()


def test_the_table_sorts_by_a_class_and_the_chart_follows(app):
    app.press("Ctrl+R")
    review = app.window.review
    app.find("review_tabs").setCurrentIndex(1)
    header = review.table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(2) + 30, 8))
    assert column(app, 2) == ["0.0%", "20.0%", "50.0%"]
    app.find("review_tabs").setCurrentIndex(2)
    assert not review.chart.grab().isNull()
    QTest.mouseDClick(review.chart, LEFT, pos=QPoint(round(review.chart.column_middle(2)), 100))
    assert shown(app) == "c"


def test_thumbnails_show_the_classes(app, qtbot):
    app.press("Ctrl+R")
    gallery = app.settle().window.review.gallery
    middle = gallery.visualRect(gallery.listing.index(column(app).index("c.png"), 0)).center()

    def blue_at(offset):
        picture = gallery.viewport().grab().toImage()
        return picture.pixelColor((middle + QPoint(offset, -40)) * picture.devicePixelRatio()).blue()

    qtbot.waitUntil(lambda: blue_at(-40) > 80 > blue_at(40))  # the lesion's class is blue, the leaf's orange


@pytest.mark.parametrize("preset", ["Alt+1", "Alt+2"])
def test_the_sidebar_the_review_and_the_exported_table_agree(app, answers, tmp_path, preset):
    app.press(preset)
    stroke(stroke(stroke(app.settle(), "1", 8), "2", 70), "V", 10)
    export(app, answers, tmp_path / "out")
    review = app.window.results
    header, rows = summary_table(
        (name, name[0], review.outcome(place), "") for place, name in enumerate(review.names)
    )
    for expected, row in zip(rows, table(tmp_path / "out" / "summary.csv"), strict=True):
        for name in ("pixels", "fraction", "misfit", "undecided"):
            value = expected[header.index(name)]
            assert (float(row[name]) if row[name] else None) == pytest.approx(value, abs=1e-6)
    for place in (1, 2, 0):
        app.window.images.show(place)
        pixels = [row.pixels for row in app.settle().window.fractions.rows]
        assert pixels == [row.pixels for row in review.outcome(place).classes]


def test_only_what_an_edit_reaches_is_measured_again(app, measured):
    stroke(app, "V", 70)
    app.session.edit("name", lambda result: restyle(result, 1, name="Rust"))
    assert app.settle().window.results.outcome(2).classes[0].name == "Rust" and measured == ["a"]


def test_reopening_shows_the_finished_review(app, answers, new_driver, measured, leaves, tmp_path):
    answers.append(tmp_path / "work.fcmseg")
    app.press("Ctrl+R", "Ctrl+S")
    app.settle()
    save(leaves / "b.png", leaf(30))
    again = new_driver().open(tmp_path / "work.fcmseg")
    assert again.window.review.isVisible() and shares(again) == [0.2, 0.3, 0.5] and measured == ["b"]


def test_results_that_come_after_a_save_still_reach_the_file(
    app, answers, new_driver, monkeypatch, qtbot, tmp_path
):
    gate, measure = threading.Event(), results.measure
    monkeypatch.setattr(results, "measure", lambda *given: gate.wait() and measure(*given))
    answers.append(tmp_path / "work.fcmseg")
    app.type_into("fuzziness", "3")
    app.press("Ctrl+S")
    qtbot.waitUntil((tmp_path / "work.fcmseg").exists)
    gate.set()
    app.settle()
    monkeypatch.setattr(results, "measure", None)
    assert shares(new_driver().open(tmp_path / "work.fcmseg")) == [0.2, 0, 0.5]


def test_only_the_cards_on_show_get_thumbnails(app, leaves, monkeypatch):
    made = []
    monkeypatch.setattr(results, "thumbnail", lambda result, side: made.append(result.document.index))
    monkeypatch.setattr(results, "_KEPT_PICTURES", 40)
    drop(app, *(shutil.copy(leaves / "a.png", leaves / f"{index}.png") for index in range(80)))
    assert len(shares(app)) == 83 and len(made) < 20


def test_an_export_writes_every_image_and_one_table(app, answers, monkeypatch, tmp_path):
    opened, out = [], tmp_path / "out"
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    export(app, answers, out).take_offer("Open table")
    assert opened == [QUrl.fromLocalFile(out / "summary.csv")] and lesions(out) == [0.2, 0, 0.5]
    before = contents(out)
    app.type_into("clusters", "3")
    export(app, answers, out, None)
    assert contents(out) == before and "results of other settings" in answers.asked[-1]
    export(app, answers, out, "Replace")
    assert "mask_03.png" in visible(out / "b")


def test_the_image_on_show_can_be_exported_alone(app, answers, tmp_path):
    def choose(dialog):
        QTest.keyClick(dialog.findChild(QComboBox, "export_images"), Qt.Key.Key_Down)
        dialog.accept()

    answers.append(tmp_path / "out")
    when_a_dialog_opens(choose)
    app.press("Ctrl+Shift+E")
    app.settle()
    assert "mask_01.png" in visible(tmp_path / "out")


def test_a_stopped_export_keeps_what_is_done(app, answers, monkeypatch, qtbot, tmp_path):
    def held_at_the_last(job, progress, run=running.run_job):
        while job.folder.name == "c":
            progress(0.5)
            threading.Event().wait(0.01)
        return run(job, progress)

    monkeypatch.setattr(running, "run_job", held_at_the_last)
    answers.append(out := tmp_path / "out")
    app.press("Ctrl+E")
    qtbot.waitUntil(lambda: all((out / name / "mask_01.png").exists() for name in "ab"))
    app.press("Esc")
    assert "goes on from here" in app.settle().window.messages.text("done")
    assert [row["status"] for row in table(out / "summary.csv")[::2]] == ["ok", "ok", "unfinished"]


def test_a_study_of_the_first_release_opens_in_the_review(new_driver, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "saved" / "1" / "studies.zip", tmp_path)
    app = new_driver().open(tmp_path / "half")
    assert app.window.review.isVisible() and shares(app) == [0.4, 0.6] and app.window.saver.has_work


@pytest.mark.parametrize(
    "names",
    [
        [f"2026-03-04 steel, heat {heat}, as quenched, 5000x, BSE.tif" for heat in (1, 2, 12)],
        [f"{start}-a-long-middle-{spot}-and-a-long-end-{start}.png" for start in "ab" for spot in (1, 2)],
        ["a.png", "a.jpg", "b/a.png"],
    ],
)
def test_short_names_can_be_told_apart(app, names):
    metrics = app.window.fontMetrics()
    fitted = [each.fitted(metrics, 110) for each in short_names(names)]
    assert len(set(fitted)) == len(names) and max(map(metrics.horizontalAdvance, fitted)) <= 110


def test_copying_in_the_review_gives_its_table_with_names_as_text(app):
    app.session.edit("name", lambda result: restyle(result, 1, name="=Rust"))
    app.settle().press("Ctrl+R")
    app.window.review.table.sortByColumn(2, Qt.SortOrder.DescendingOrder)
    app.press("PgDown", "Ctrl+C")
    rows = [line.split("\t")[:3] for line in QApplication.clipboard().text().splitlines()]
    assert rows[:2] == [["Image", "Status", "'=Rust"], ["c.png", "Done", "0.5"]] and shown(app) == "a"


def test_a_counted_class_gets_a_column_of_its_own(app):
    app.session.edit("counting", lambda result: restyle(result, 1, counting=Counting()))
    header, rows = app.settle().window.review.listing.sheet()
    assert {row[0]: row[header.index("Class 1, count")] for row in rows} == {
        "a.png": 1,
        "b.png": 0,
        "c.png": 1,
    }


def test_a_study_with_a_model_for_each_image_opens_and_says_that_its_figures_differ(new_driver, leaves):
    run_study(leaves, leaves / "out", clusters=2, each=True)
    app = new_driver().open(leaves / "out")
    assert shares(app) == [0.2, 0, 0.5] and "figures differ" in app.window.messages.text("hint")
