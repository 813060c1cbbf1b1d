"""Phase fractions, as in docs/jobs/phase-fractions.md: from one micrograph to a table of the folder."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from scipy.ndimage import distance_transform_edt, gaussian_filter

from tests.files.helpers import table

PHASES = {"Pore": 9000, "Ferrite": 27000, "Carbide": 40000}
HEIGHT, WIDTH, BAR, MICRONS_PER_PIXEL = 300, 400, 32, 0.125
# Pores, carbide, exposure and noise. In the tenth, ferrite is as bright as carbide is elsewhere.
STUDY = {
    1: (0.04, 0.25, 1.0, 1500),
    2: (0.02, 0.3, 1.04, 2200),
    3: (0, 0.3, 0.96, 1000),
    4: (0.05, 0, 1.02, 1800),
    10: (0.03, 0.2, 1.5, 1500),
}


def micrograph(folder, number):
    """Saves a 16-bit image with an info bar, and returns its true labels."""
    pores, carbide, exposure, noise = STUDY[number]
    random = np.random.default_rng(number)
    truth = np.full((HEIGHT, WIDTH), 2)
    for phase, share, size in ((3, carbide, 11), (1, pores, 7)):
        relief = gaussian_filter(random.normal(size=truth.shape), size)
        truth[relief < np.quantile(relief, share)] = phase
    levels = np.array([0, *PHASES.values()], float)[truth]
    pixels = random.normal(levels * exposure, noise).clip(0, 65535)
    bar = np.zeros((BAR, WIDTH))
    bar[12:18, 300:380] = 65535
    folder.mkdir(exist_ok=True)
    tifffile.imwrite(
        folder / f"steel {number}.tif",
        np.vstack([pixels, bar]).astype(np.uint16),
        imagej=True,
        resolution=(1 / MICRONS_PER_PIXEL,) * 2,
        metadata={"unit": "um"},
    )
    return truth


def middle_of(area):
    depth = distance_transform_edt(np.pad(area, 1))[1:-1, 1:-1]
    return np.unravel_index(depth.argmax(), depth.shape)[::-1]


def test_from_one_micrograph_to_the_table(new_driver, answers, tmp_path, monkeypatch):
    folder = tmp_path / "steel"
    truths = {number: micrograph(folder, number) for number in STUDY}
    app = new_driver().open(folder / "steel 1.tif")

    app.press("X")
    app.drag((2, HEIGHT - 1), (200, HEIGHT + 10), (WIDTH - 2, HEIGHT + BAR - 2))
    assert not app.settle().labels[HEIGHT:].any()
    for number, name in enumerate(PHASES, 1):
        app.press(str(number))
        app.drag(middle_of(truths[1] == number))
        app.settle().press("F2")
        QTest.keyClicks(QApplication.focusWidget(), name)
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
        app.settle()

    app.press("Ctrl+Shift+R")
    app.settle().press("Ctrl+R")
    assert app.settle().find("headline").text() == "5 of 5 segmented"

    # The overexposed image gets a click on each phase too, which must not spoil the others.
    app.window.images.show(4)
    for number in (1, 2, 3):
        app.settle().press(str(number))
        app.drag(middle_of(truths[10] == number))

    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()) or True)
    answers.append(tmp_path / "results")
    app.press("Ctrl+E")
    app.settle().take_offer("Open table")
    rows = table(tmp_path / opened[0])
    assert [(row["file"], row["name"]) for row in rows] == [
        (f"steel {number}.tif", name) for number in STUDY for name in PHASES
    ]
    shares = [(truth == phase).mean() for truth in truths.values() for phase in (1, 2, 3)]
    assert [float(row["fraction"]) for row in rows] == pytest.approx(shares, abs=0.004)
    area = sum(float(row["area"]) for row in rows[:3])
    assert (area, rows[0]["unit"]) == (pytest.approx(HEIGHT * WIDTH * MICRONS_PER_PIXEL**2, rel=0.01), "µm²")
