import json

import numpy as np
import pytest
import roifile
import tifffile
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from scipy.ndimage import gaussian_filter

from fcm_seg import load_project
from tests.files.helpers import table
from tests.objects.pictures import balls, photographed, stack
from tests.ui.driving import LEFT
from tests.ui.inspection.driving import click_button, click_dock_button, copied_rows, slide


def counting(app):
    click_dock_button(app, "count")
    app.settle()
    return app.find("count_drawer")


def pick(app, name, place):
    app.find(name).setCurrentIndex(place)
    app.find(name).activated.emit(place)
    app.settle()


def test_one_click_counts_and_outlines_the_objects(particles):
    ground = particles.colour_at(particles.board.image, 30, 30)
    dock = counting(particles)
    assert dock.headline.text() == "6 separated objects" and dock.table.model().rowCount() == 6
    assert dock.chart.image and not dock.chart.image.isNull()
    across = [particles.colour_at(particles.board.image, x / 4, 30) for x in range(150, 180)]
    assert (255, 235, 0) in across and particles.colour_at(particles.board.image, 30, 30) == pytest.approx(
        ground, abs=15
    )
    pick(particles, "count_method", 1)
    assert dock.headline.text() == "3 connected areas"
    particles.press("Ctrl+Z", "Ctrl+Z")
    assert particles.settle().session.result.model.classes[1].counting is None and not dock.headline.text()
    particles.click("start_counting")
    particles.settle()
    assert dock.headline.text() == "6 separated objects"
    click_dock_button(particles, "count")
    assert particles.board.enlarged is None


def heaps(path):
    """Their greys form no groups."""
    relief = gaussian_filter(np.random.default_rng(0).normal(size=(200, 240)), 8)
    Image.fromarray((128 + 30 * relief / relief.std()).clip(0, 255).astype(np.uint8)).save(path)
    return path


def test_bands_of_grey_give_way_to_objects_and_their_ground(new_driver, tmp_path):
    app = new_driver().open(heaps(tmp_path / "heaps.png"))
    bands = len(app.session.result.numbers)
    assert counting(app).table.model().rowCount() > 10
    assert bands > len(app.session.result.numbers) == 2
    app.press("Ctrl+Z")
    assert len(app.settle().session.result.numbers) == bands


def test_a_chosen_number_of_bands_stays(new_driver, tmp_path):
    app = new_driver().open(heaps(tmp_path / "heaps.png"))
    app.type_into("clusters", "4")
    counting(app.settle())
    assert len(app.session.result.numbers) == 4


def test_choosing_another_class_takes_back_our_guess(particles):
    counting(particles)
    pick(particles, "count_class", 0)
    assert [bool(each.counting) for each in particles.session.result.model.classes] == [True, False]


def test_the_slider_and_the_filters_change_the_count_and_survive_a_refit(particles):
    dock = counting(particles)
    slide(particles.find("splitting"), 0.3, 0)
    assert particles.settle().session.result.objects(2, split=True).max() < 6
    particles.press("Ctrl+Z")
    particles.settle().type_into("smallest", "30")
    particles.settle()
    assert (dock.headline.text(), dock.details.text()) == ("0 separated objects", "6 filtered out")
    particles.type_into("largest", "5")
    assert "above the largest" in particles.settle().error
    particles.session.refit()
    assert particles.settle().session.result.model.classes[1].counting.smallest == 30


def test_cuts_and_joins_are_undone_and_saved_without_a_refit(particles, answers, tmp_path):
    dock, centres = counting(particles), particles.session.result.model.prototypes
    click_button(particles, "cut_objects")
    particles.drag((110, 20), (110, 40), (111, 60))
    particles.settle()
    assert dock.headline.text() == "7 separated objects"
    click_button(particles, "join_objects")
    particles.drag((30, 80), (52, 80), (70, 92))
    assert particles.settle().session.result.objects(2, split=True).max() == 5
    particles.press("Ctrl+Z")
    assert particles.settle().session.result.model.prototypes is centres
    answers.append(tmp_path / "work.fcmseg")
    particles.press("Ctrl+S")
    particles.settle()
    assert load_project(tmp_path / "work.fcmseg").objects(2, split=True).max() == 7


def test_strokes_are_shown_and_erase_takes_back_just_the_one_it_touches(particles):
    dock, centres = counting(particles), particles.session.result.model.prototypes
    click_button(particles, "cut_objects")
    particles.drag((110, 20), (110, 60))
    click_button(particles.settle(), "join_objects")
    particles.drag((30, 80), (52, 80), (70, 92))
    across = [particles.settle().colour_at(particles.board.image, x / 4, 22) for x in range(430, 450)]
    assert any(red > green + 100 for red, green, _ in across)
    particles.press("E")
    particles.drag((100, 24), (120, 24))
    assert [edit.action for edit in particles.settle().session.document.object_edits] == ["join"]
    assert dock.headline.text() == "4 separated objects"
    assert particles.session.result.model.prototypes is centres


def test_the_table_and_the_picture_follow_each_other(particles):
    dock, ids = counting(particles), particles.session.result.objects(2, split=True)
    rows = dock.table.model()
    dock.table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    diameters = [float(rows.index(row, 1).data()) for row in range(6)]
    assert diameters == sorted(diameters, reverse=True)
    particles.drag((52, 80))
    assert dock.table.selectionModel().selectedRows()[0].data() == str(ids[80, 52])
    QTest.mouseClick(dock.table.viewport(), LEFT, pos=dock.table.visualRect(rows.index(0, 0)).center())
    row, column = particles.window.viewport.pixel
    assert str(ids[row, column]) == rows.index(0, 0).data() != str(ids[80, 52])
    red, _, blue = particles.colour_at(particles.board.image, column + 5, row + 5)
    assert blue > red + 50


def test_everything_can_be_saved_or_copied(particles, answers, tmp_path):
    counting(particles)
    names = {"objects": "o.csv", "ids": "i.tif", "imagej_rois": "r.zip", "outlines": "q.geojson"}
    for command, name in (
        {f"save_counted_{what}": name for what, name in names.items()} | {"save_histogram": "h.png"}
    ).items():
        answers.append(tmp_path / name)
        particles.window.commands[command].trigger()
        particles.settle()
    click_button(particles, "copy_objects")
    particles.settle()
    assert table(tmp_path / "o.csv") == copied_rows() and len(copied_rows()) == 6
    assert tifffile.imread(tmp_path / "i.tif").max() == len(roifile.roiread(tmp_path / "r.zip")) == 6
    assert len(json.loads((tmp_path / "q.geojson").read_bytes())["features"]) == 6
    assert Image.open(tmp_path / "h.png").width > 1000


def test_a_stack_shows_its_totals_and_a_row_leads_to_its_plane(new_driver, tmp_path):
    truth = balls((40, 30, 60), [(11, 15, 15), (28, 15, 15), (20, 15, 45)], 10)
    app = new_driver()
    app.find("clusters").setValue(2)
    app.open(stack(tmp_path, photographed(truth), spacing=0.5).image.info.path).session.show_plane(5)
    dock = counting(app.settle())
    assert (dock.headline.text(), dock.details.text()) == (
        "3 separated objects",
        "in the volume, 1 on this plane",
    )
    dock.table.selectRow(2)
    assert app.settle().session.plane == 28
    click_dock_button(app, "table")
    pick(app.settle(), "measured_planes", 1)
    totals = app.find("measurements")
    cells = {
        totals.horizontalHeaderItem(at).text(): totals.item(1, at).text()
        for at in range(totals.columnCount())
    }
    assert (cells["Objects"], cells["Counted as"]) == ("3", "separated")
    assert float(cells["Volume (µm³)"].replace(",", "")) == pytest.approx((truth > 0).sum() / 8, rel=0.03)


def test_the_class_is_guessed_among_those_that_it_is_counted_in(particles):
    clusters = particles.find("clusters")
    clusters.setValue(7)
    click_dock_button(particles, "count")
    clusters.setValue(2)
    assert not particles.settle().error
    assert len(particles.session.result.numbers) == 2
