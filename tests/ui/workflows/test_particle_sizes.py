"""A size distribution in real units, as in docs/jobs/particle-sizes.md."""

import numpy as np
import pytest
import tifffile
from PySide6.QtWidgets import QCheckBox

from tests.files.helpers import table
from tests.objects.pictures import balls, photographed

NANOMETRES_PER_PIXEL = 20


def test_from_an_instruments_file_to_the_diameters(new_driver, answers, tmp_path):
    centres, radii = [(40, 40), (40, 65), (100, 120), (45, 150), (100, 2)], [14, 13, 16, 11, 14]
    pixels = np.vstack([photographed(balls((140, 200), centres, radii)), np.full((20, 200), 255, np.uint8)])
    metres = NANOMETRES_PER_PIXEL * 1e-9
    fei = f"[Scan]\r\nPixelWidth={metres}\r\nPixelHeight={metres}\r\n"
    fei += "[Image]\r\nResolutionX=200\r\nResolutionY=140\r\n"
    tifffile.imwrite(tmp_path / "silica.tif", pixels, extratags=[(34682, "s", 0, fei, True)])
    app = new_driver().open(tmp_path / "silica.tif")

    app.press("O")
    dock = app.settle().find("count_drawer")
    assert dock.headline.text() == "5 separated objects"
    dock.findChild(QCheckBox).click()  # leaves out those at the edge
    answers.append(tmp_path / "sizes.csv")
    app.settle().window.commands["save_counted_objects"].trigger()
    app.settle()
    rows = table(tmp_path / "sizes.csv")
    assert {row["unit"] for row in rows} == {"nm²"}
    expected = sorted(2 * radius * NANOMETRES_PER_PIXEL for radius in radii[:4])
    assert sorted(float(row["diameter"]) for row in rows) == pytest.approx(expected, rel=0.04)
