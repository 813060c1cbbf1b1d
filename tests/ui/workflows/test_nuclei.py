"""Counting nuclei with their intensities, as in docs/jobs/nuclei.md."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.files.helpers import table
from tests.pictures import disc
from tests.ui.inspection.driving import click_dock_button

SHAPE = 160, 240
# The middle of each, from the top, and its marker's level. The last two touch.
NUCLEI = {(30, 40): 400, (45, 190): 900, (80, 110): 1500, (120, 50): 2200, (130, 76): 700}


def test_nuclei_are_found_in_one_channel_and_measured_in_another(new_driver, answers, tmp_path):
    discs = np.array([disc(SHAPE, middle, 15) for middle in NUCLEI])
    levels = np.array(list(NUCLEI.values()))
    channels = 200 + np.stack([1000 * discs.max(axis=0), (levels[:, None, None] * discs).max(axis=0)])
    channels = np.random.default_rng(0).normal(channels, 20).astype(np.uint16)
    names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "nuclei.ome.tif", channels, metadata=names)
    app = new_driver().open(tmp_path / "nuclei.ome.tif")

    app.find("channels").setValue((0,))
    click_dock_button(app.settle(), "count")
    dock = app.settle().find("count_drawer")
    assert dock.headline.text() == "5 separated objects"
    headings = [each.heading for each in dock.table.model().columns]
    assert headings[3:5] == ["Mean DAPI", "Mean GFP"]

    plotted = app.find("histogram_of")
    plotted.setCurrentIndex(plotted.findText("SD GFP") - 1)
    QTest.keyClick(plotted, Qt.Key.Key_Down)
    assert 0 <= dock.table.columnViewportPosition(headings.index("SD GFP")) < dock.table.viewport().width()

    answers.append(tmp_path / "nuclei.csv")
    app.window.commands["save_counted_objects"].trigger()
    app.settle()
    means = [float(row["mean_GFP"]) for row in table(tmp_path / "nuclei.csv")]
    assert means == pytest.approx(200 + levels, rel=0.05)
