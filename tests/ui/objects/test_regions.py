import numpy as np
import pytest

from fcm_seg import load_project
from tests.files.helpers import table
from tests.ui.inspection.driving import click_button, click_dock_button

AROUND_THE_PAIR = ((10, 10), (70, 10), (70, 50), (10, 50))


def cells(app):
    shown = app.settle().find("regions")
    return [
        [shown.item(row, at).text() for at in range(shown.columnCount())] for row in range(shown.rowCount())
    ]


def test_regions_of_every_shape_get_fractions_and_counts_without_a_refit(particles, answers, tmp_path):
    click_dock_button(particles, "count")
    labels, centres = particles.settle().labels, particles.session.result.model.prototypes
    click_dock_button(particles, "regions")
    particles.settle().drag(*AROUND_THE_PAIR)
    for shape in ("rectangle", "ellipse"):
        click_button(particles.settle(), f"{shape}_region")
        particles.drag((10, 60), (100, 110))
    click_button(particles.settle(), "polygon_region")
    for corner in ((90, 20), (130, 20), (110, 75), (90, 20)):
        particles.drag(corner)
    rows = cells(particles)
    assert [row[0] for row in rows] == [f"Region {number}" for number in range(1, 5)]
    assert [row[-1] for row in rows] == ["2", "3", "3", "1"]
    assert float(rows[0][3][:-1]) == pytest.approx(100 * (labels[10:50, 10:70] == 2).mean(), rel=0.03)
    assert int(rows[2][1].replace(",", "")) == pytest.approx(np.pi * 45 * 25, rel=0.03)
    assert particles.session.result.model.prototypes is centres

    click_button(particles, "delete_region")
    particles.settle().find("regions").item(0, 0).setText("=gland")
    particles.settle().find("regions").item(1, 0).setText("=gland")
    assert [row[0] for row in cells(particles)] == ["=gland", "Region 2", "Region 3"]
    assert "Another region" in particles.error
    answers += [tmp_path / "regions.csv", tmp_path / "work.fcmseg"]
    click_button(particles, "save_regions")
    particles.press("Ctrl+S")
    particles.settle()
    assert [row["region"] for row in table(tmp_path / "regions.csv")][:3] == [
        "'=gland",
        "'=gland",
        "Region 2",
    ]
    assert load_project(tmp_path / "work.fcmseg").document.rois == particles.session.document.rois


def test_a_region_inside_another_is_moved_whole_and_that_is_undone(particles):
    click_dock_button(particles, "count")
    click_dock_button(particles.settle(), "regions")
    click_button(particles.settle(), "rectangle_region")
    for corners in (((10, 10), (70, 50)), ((5, 5), (135, 115))):
        particles.settle().drag(*corners)
    before = cells(particles)
    click_button(particles, "move_region")
    particles.drag((40, 30), (70, 35), (105, 40))
    inner, outer = cells(particles)
    assert (before[0][-1], inner[-1]) == ("2", "1") and inner[:2] == before[0][:2] and outer == before[1]
    assert particles.find("regions").currentRow() == 0
    particles.drag((105, 40))  # a click moves nothing, and is no step to undo
    particles.settle().press("Ctrl+Z")
    assert cells(particles) == before


def test_keeping_one_area_is_one_stroke_and_leaves_earlier_exclusions(particles):
    particles.press("X")
    particles.drag((20, 40), (30, 45))
    particles.settle().press("Shift+X")
    particles.drag(*AROUND_THE_PAIR)
    kept = particles.settle().labels > 0
    assert kept[12:38, 12:68].all() and not kept[42, 25]
    assert not (kept[:9].any() or kept[52:].any() or kept[:, :9].any() or kept[:, 72:].any())
    particles.press("Ctrl+Z")
    assert (particles.settle().labels > 0).mean() > 0.99
