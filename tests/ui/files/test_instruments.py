"""Files of several images, OME-Zarr folders and folders of slices in the window."""

import pytest
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtWidgets import QDialog

from fcm_seg import PixelSize
from fcm_seg.measuring.stacks import plane_spacing
from tests.batch.test_instruments import bright, cells
from tests.files.reading import makers
from tests.files.reading.test_slices import numbered
from tests.ui.driving import when_a_dialog_opens


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    app.window.opener.receive(data)
    return app.settle()


def names(app):
    return [each.name for each in app.session.document.listed]


def test_one_image_is_chosen_and_the_project_keeps_it(new_driver, answers, tmp_path):
    app = new_driver().open(cells(tmp_path / "a.lif"))
    choices = app.find("image_choices")
    assert app.session.document is None and choices.topLevelItem(2).text(1) == "40 × 20"
    choices.clearSelection()
    choices.setCurrentItem(choices.topLevelItem(2))
    app.find("image_chooser").accept()
    assert names(app.settle()) == ["a.lif#Series2"]
    assert app.window.saver.suggestion(".fcmseg").name == "a_Series2.fcmseg"
    answers.append(tmp_path / "p.fcmseg")
    app.window.commands["save"].trigger()
    app.settle()
    assert names(new_driver().open(tmp_path / "p.fcmseg")) == ["a.lif#Series2"]


def test_cancelling_the_choice_leaves_the_image(app, tmp_path):
    before = app.session.document
    app.open(cells(tmp_path / "a.lif")).find("image_chooser").reject()
    assert app.settle().session.document is before and not app.error


def test_all_series_of_a_folder_become_one_project(new_driver, tmp_path):
    for series in (1, 2):
        makers.write_series(tmp_path / "ct", bright(9, [3]), series)
    app = new_driver().open(tmp_path / "ct")
    app.click("open_all_images")
    assert names(app.settle()) == ["ct#Series 1", "ct#Series 2"] and app.session.result.image.planes == 3


@pytest.mark.parametrize("inside", ["", "zarr.json"])
def test_dropping_an_ome_zarr(app, tmp_path, inside):
    folder = makers.write_zarr(tmp_path / "a.zarr", bright(9, [2]), "cyx", "0.5")
    assert names(drop(app, folder / inside)) == ["a.zarr"] and not app.error


def test_unread_files_are_named(new_driver, tmp_path):
    folder = numbered(tmp_path / "in", bright(9, [2]))
    for name in ("t.oib", "notes.pdf"):
        (folder / name).write_bytes(bytes(99))
    app = new_driver().open(folder)
    assert "Olympus" in app.window.results.outcome(names(app).index("t.oib")).message
    assert "notes.pdf, a PDF" in app.window.messages.text("hint")


def test_numbered_slices_become_a_volume_with_a_spacing(new_driver, tmp_path):
    def answer(dialog):
        app.find("slice_spacing").setText("2")
        app.find("slice_pixel").setText("1/2")
        QDialog.accept(dialog)

    app = new_driver().open(numbered(tmp_path / "bone", bright(9, [12])))
    assert len(names(app)) == 12
    assert app.take_offer("Open as a volume").session.result.image.planes == 12
    app.press("M")
    app.drag((2, 2), (5, 9))
    marks = app.settle().session.document.marks
    when_a_dialog_opens(answer)
    app.window.commands["slice_spacing"].trigger()
    result = app.settle().session.result
    assert (plane_spacing(result), result.pixel_size) == (2, PixelSize(0.5, 0.5, "µm"))
    assert marks and result.document.marks is marks and names(app) == ["bone#slices@2um"]
    app.window.commands["undo"].trigger()
    assert plane_spacing(app.settle().session.result) is None


def test_specimens_numbers_are_not_taken_for_slices(new_driver, tmp_path):
    folder = numbered(tmp_path / "steel", bright(9, [12]))
    for number in range(12):
        (folder / f"s{number}.tif").rename(folder / f"steel{number**2}.tif")
    app = new_driver().open(folder)
    assert len(names(app)) == 12 and not app.window.messages.text("hint")
