"""Every tool and dock, in a random order and without waiting, on images of awkward shapes and kinds."""

import random

import numpy as np
import pytest
import tifffile
from PySide6.QtWidgets import QApplication

KEYS = (
    *("P", "T", "K", "D", "R", "U", "C", "J", "Shift+J", "Shift+M", "Shift+E", "Alt+Right", "Ctrl+J", "Esc"),
    *("Ctrl+Shift+C", "Ctrl+Shift+T", "Ctrl+Up", "Ctrl+Down", "Ctrl+Z", "Ctrl+]", "PgDown"),
)
SHAPES = {
    "one pixel": ((1, 1), "YX"),
    "icon": ((16, 16, 3), "YXS"),
    "panorama": ((6, 1500), "YX"),
    "eight channels": ((8, 40, 50), "CYX"),
    "stack": ((3, 40, 50), "ZYX"),
}


@pytest.mark.parametrize("kind", SHAPES)
def test_nothing_fails_or_goes_stale(kind, new_driver, tmp_path, caplog):
    (shape, axes), chance = SHAPES[kind], random.Random(kind)
    values = np.random.default_rng(0).uniform(0, 255, shape).astype(np.uint8 if "S" in axes else np.float32)
    if kind == "eight channels":
        values[:, :10] = np.nan
    tifffile.imwrite(tmp_path / "odd.tif", values, imagej=True, metadata={"axes": axes})
    app = new_driver().open(tmp_path / "odd.tif")
    height, width = app.labels.shape
    for _ in range(40):
        app.press(chance.choice(KEYS))
        if chance.random() < 0.3 and app.board.image.isVisible():
            app.drag(*((chance.uniform(0, width), chance.uniform(0, height)) for _ in range(2)))
        app.settle() if chance.random() < 0.4 else QApplication.processEvents()

    app.find("table_drawer").show()
    table = app.settle().find("measurements")
    assert not caplog.records
    assert app.session.shown is app.session.result
    counts = [int(table.item(row, 1).text().replace(",", "")) for row in range(table.rowCount())]
    assert counts == [(app.labels == number).sum() for number in app.session.result.numbers]
