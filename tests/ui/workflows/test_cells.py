"""Stained cells: two masks, and the width of the boundary between them."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.files.helpers import pixels_of
from tests.pictures import SIGMAS_FROM_10_TO_90, disc

SLIDE, CYTOPLASM, NUCLEUS = (243, 238, 242), (226, 150, 190), (84, 52, 140)
CELLS = ((70, 80, 50), (90, 230, 62), (80, 390, 48), (220, 110, 60), (240, 270, 52), (215, 405, 56))
MICRONS_PER_PIXEL, NUCLEAR_EDGE_PIXELS = 0.25, 8


def stained_cells(path, shape=(320, 480)):
    """Saved as ImageJ would save it. Returns where the nuclei and the cytoplasm are."""
    sigma = NUCLEAR_EDGE_PIXELS / SIGMAS_FROM_10_TO_90
    cells = sum(disc(shape, (y, x), radius, 1.2) for y, x, radius in CELLS)
    nuclei = sum(disc(shape, (y + 4, x - 6), radius * 0.42, sigma) for y, x, radius in CELLS)
    colours = np.stack([1 - cells, cells - nuclei, nuclei], axis=-1) @ (SLIDE, CYTOPLASM, NUCLEUS)
    colours += np.random.default_rng(0).normal(0, 4, colours.shape)
    tifffile.imwrite(
        path,
        colours.clip(0, 255).astype(np.uint8),
        imagej=True,
        resolution=(1 / MICRONS_PER_PIXEL,) * 2,
        metadata={"unit": "um"},
    )
    return nuclei > 0.5, (cells > 0.5) & (nuclei <= 0.5)


def test_from_the_first_result_to_masks_and_a_width(new_driver, answers, tmp_path):
    truths = stained_cells(tmp_path / "cells.tif")
    app = new_driver().open(tmp_path / "cells.tif")
    assert len(app.session.result.numbers) == 3

    for name in ("Nucleus", "Cytoplasm"):
        app.press("F2")
        QTest.keyClicks(QApplication.focusWidget(), name)
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
        app.settle().press("Down")

    answers.append(tmp_path / "masks")
    app.click_toolbar("export_masks")
    app.settle()
    for number, truth in enumerate(truths, 1):
        mask = pixels_of(tmp_path / f"masks/mask_{number:02}.png") > 0
        assert (mask & truth).sum() / (mask | truth).sum() > 0.93

    app.click_toolbar("profile")
    app.settle().drag((224, 94), (245, 94), (270, 94))
    drawer = app.settle().find("profile_drawer")
    width, unit, *_ = drawer.width_label.text().split()
    assert (float(width), unit) == (pytest.approx(NUCLEAR_EDGE_PIXELS * MICRONS_PER_PIXEL, rel=0.1), "µm")
    assert drawer.crossed_label.text().endswith("from Nucleus to Cytoplasm")
