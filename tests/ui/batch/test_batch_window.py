import threading

import numpy as np
import pytest
from fcm_seg.ui.batch import gallery
from fcm_seg.ui.batch.window import BatchWindow
from fcm_seg.ui.preferences import recovery_folder
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from fcm_seg import load_project, segment
from fcm_seg.batch import running
from tests.batch.test_study import leaf, lesions
from tests.files.helpers import contents, pixels_of, save, table, visible
from tests.ui.driving import LEFT, PATIENCE, PLAIN, Driver


class Batch:
    def __init__(self, main):
        main.click_toolbar("batch")
        self.main, self.window = main, main.window.findChild(BatchWindow)
        assert QTest.qWaitForWindowExposed(self.window)
        self.settle()

    @property
    def names(self):
        return [card.job.folder.name for card in self.window.gallery.cards]

    def find(self, name):
        return self.window.findChild(QWidget, name)

    def click(self, name):
        widget = self.find(name)
        QTest.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))
        return self

    def choose(self, name, index):
        box = self.find(name)
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(index, 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)

    def wait(self, until):
        self.main.qtbot.waitUntil(lambda: bool(until()), timeout=PATIENCE)

    def settle(self):
        self.wait(lambda: not self.window.is_running and not self.window.jobs.is_busy())
        return self

    def place_of(self, name):
        return self.window.cards.visualRect(self.window.gallery.index(self.names.index(name))).center()

    def correct(self, name):
        for press in (QTest.mouseClick, QTest.mouseDClick):
            press(self.window.cards.viewport(), LEFT, pos=self.place_of(name))
        self.wait(lambda: self.window.corrections.editor)
        return Driver(self.main.qtbot, self.window.corrections.editor).settle()


@pytest.fixture
def leaves(tmp_path):
    for name, share in (("a", 20), ("b", 0), ("c", 50)):
        save(tmp_path / "leaves" / f"{name}.png", leaf(share, seed=share))
    return tmp_path / "leaves"


@pytest.fixture
def out(leaves):
    return leaves / "fcm-seg results"


@pytest.fixture
def batch(new_driver, leaves):
    main = new_driver()
    main.find("clusters").setValue(2)
    return Batch(main.open(leaves / "a.png"))


def test_one_click_runs_the_folder_and_puts_the_worst_first(batch, leaves, out, monkeypatch):
    save(leaves / "odd.png", leaf(10, colour=(40, 60, 220)))
    (leaves / "z.png").write_text("no picture")
    batch.click("run").settle()
    assert lesions(out)[:3] == [0.2, 0, 0.5] and batch.names[:2] == ["z", "odd"]
    assert batch.find("headline").text() == "4 of 5 segmented"
    assert batch.find("detail").text() == "1 failed  ·  1 worth a second look"
    batch.choose("order", 1)
    assert batch.names == ["a", "b", "c", "odd", "z"]

    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    batch.click("open_table")
    assert opened == [QUrl.fromLocalFile(out / "summary.csv")]


def test_the_table_that_opens_is_the_workbook_if_one_was_asked_for(batch, out, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    batch.find("xlsx").setChecked(True)
    batch.click("run").settle().click("open_table")
    assert opened == [QUrl.fromLocalFile(out / "summary.xlsx")] and (out / "summary.xlsx").exists()


def test_thumbnails_show_the_classes(batch):
    def blue_at(offset):
        picture = batch.window.cards.viewport().grab().toImage()
        return picture.pixelColor(
            (batch.place_of("c") + QPoint(offset, -40)) * picture.devicePixelRatio()
        ).blue()

    batch.click("run").settle()
    batch.wait(lambda: blue_at(-40) > 80 > blue_at(40))  # the lesion's class is blue, the leaf's orange


def test_a_correction_updates_its_files_and_row_and_can_be_undone(batch, out):
    batch.click("run").settle()
    before, others = contents(out), contents(out / "c")
    editor = batch.correct("b")
    editor.drag((30, 30), (70, 30))
    batch.wait(lambda: "1 corrected" in batch.find("detail").text())
    assert pixels_of(out / "b" / "mask_01.png")[30, 35:65].all() and contents(out / "c") == others
    assert [row["corrected"] for row in table(out / "summary.csv")[::2]] == ["no", "yes", "no"]
    editor.click_toolbar("undo")
    editor.window.close()
    batch.wait(lambda: "corrected" not in batch.find("detail").text())
    assert contents(out) == before


def test_closing_everything_at_once_keeps_a_correction(batch, out):
    batch.click("run").settle()
    batch.correct("b").drag((30, 30), (70, 30))
    batch.main.window.close()
    assert pixels_of(out / "b" / "mask_01.png")[30, 35:65].all()


@pytest.mark.parametrize("closed", ["editor", "everything"])
@pytest.mark.parametrize("answer", ["Save elsewhere…", None, "Replace"])
def test_a_correction_that_cannot_be_written_is_asked_about(batch, answers, tmp_path, closed, answer):
    batch.click("run").settle()
    theirs = next(job for job in batch.window.study.outcomes if job.folder.name == "b").correction_path
    editor = batch.correct("b")
    theirs.write_text("from another window")
    editor.drag((30, 30), (70, 30))
    answers += [answer, tmp_path / "mine.fcmseg"] if answer == "Save elsewhere…" else [answer]
    (editor if closed == "editor" else batch.main).window.close()
    batch.wait(lambda: not answers)
    if closed == "editor":
        batch.settle()
    (kept,) = {None: recovery_folder().glob("*.fcmseg"), "Replace": [theirs]}.get(
        answer, [tmp_path / "mine.fcmseg"]
    )
    assert len(load_project(kept).document.marks.strokes) == 1
    assert (theirs.read_text() == "from another window") == (answer != "Replace")


def test_a_correction_waits_for_an_open_table(batch, out, answers):
    batch.click("run").settle()
    editor = batch.correct("b")
    with (out / "summary.csv").open("rb"):
        editor.drag((30, 30), (70, 30))
        answers.append(None)
        editor.window.close()
        batch.wait(lambda: not answers)
    assert "summary.csv is open in another program" in answers.asked[0]
    batch.settle().click("run").settle()
    assert [row["corrected"] for row in table(out / "summary.csv")[::2]] == ["no", "yes", "no"]


def test_other_settings_ask_before_replacing(batch, out, answers):
    batch.click("run").settle()
    before = contents(out)
    batch.main.find("clusters").setValue(3)
    answers.append(None)
    batch.click("run").wait(lambda: not answers)
    assert contents(out) == before and "results of other settings" in answers.asked[0]
    answers.append("Replace")
    batch.click("run").wait(lambda: not answers)
    batch.settle()
    assert "mask_03.png" in visible(out / "b")


@pytest.mark.parametrize("ending", ["cancel", "close"])
def test_a_stopped_run_keeps_what_is_done_and_goes_on(batch, out, monkeypatch, ending):
    def held_at_the_last(job, progress, run=running.run_job):
        while job.folder.name == "c":
            progress(0.5)
            threading.Event().wait(0.01)
        return run(job, progress)

    with monkeypatch.context() as patch:
        patch.setattr(running, "run_job", held_at_the_last)
        batch.click("run").wait(lambda: batch.find("headline").text().startswith("2 of 3 done"))
        if ending == "cancel":
            batch.click("cancel").settle()
        else:
            batch.window.close()
            batch.wait(lambda: not batch.main.window.findChild(BatchWindow))
            batch = Batch(batch.main)
    assert (
        visible(out) == ["a", "b", "summary.csv"] and table(out / "summary.csv")[-1]["status"] == "unfinished"
    )
    batch.click("run").settle()
    assert (batch.window.study.resumed, batch.window.study.count("ok")) == (2, 3)


def test_choosing_everything_by_hand(new_driver, leaves, tmp_path, answers):
    batch = Batch(new_driver())
    assert not batch.find("run").isEnabled()
    save(leaves / "deeper" / "d.png", leaf(70))
    answers += [leaves, tmp_path / "elsewhere"]
    batch.click("add_folder").click("recursive").click("choose_output").click("kind_labels").click(
        "as_tiff"
    ).settle()
    assert batch.find("found").text() == "4 found"
    batch.find("batch_clusters").setValue(2)
    batch.click("run").settle()
    assert visible(tmp_path / "elsewhere" / "d") == [
        "mask_01.tif",
        "mask_02.tif",
        "methods.txt",
        "model.json",
    ]
    assert lesions(tmp_path / "elsewhere") == [0.2, 0, 0.5, 0.7]


def test_a_model_file_and_a_dropped_image(batch, leaves, out, tmp_path, answers):
    segment(leaf(30), 3).model.save(tmp_path / "three.json")
    answers.append(tmp_path / "three.json")
    batch.choose("source", 1)
    batch.click("remove")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(leaves / "c.png")])
    for event in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(
            batch.window, event(QPoint(400, 200), Qt.DropAction.CopyAction, data, LEFT, PLAIN)
        )
    batch.click("run").settle()
    assert batch.names == ["c"] and np.max(pixels_of(out / "c" / "labels.png")) == 3


def test_a_folder_that_cannot_be_written_is_named(batch, leaves):
    batch.find("output").setText(str(leaves / "a.png"))
    batch.click("run").settle()
    assert "is a file, not a folder" in batch.window.messages.text("error") and batch.find("run").isVisible()


def test_only_the_cards_on_show_get_thumbnails(batch, leaves, monkeypatch):
    made = []
    monkeypatch.setattr(gallery, "thumbnail", lambda job, side: made.append(job))
    for index in range(150):
        (leaves / f"{index}.png").write_bytes((leaves / "a.png").read_bytes())
    batch.click("run").settle()
    batch.window.cards.scrollToBottom()
    batch.wait(lambda: batch.window.gallery.cards[-1].job in made)
    assert len(made) < 60
