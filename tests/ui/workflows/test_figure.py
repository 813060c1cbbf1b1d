"""A figure for a class on FCM, as in docs/jobs/figure.md."""

import numpy as np
from PIL import Image

from tests.files.helpers import pixels_of, save
from tests.pictures import BLUE, CREAM, GREEN, RED, bands
from tests.ui.inspection.driving import click_button, click_dock_button


def test_choose_the_count_check_the_fit_and_save_both(new_driver, answers, tmp_path):
    pixels, truth = bands((BLUE, RED, GREEN, CREAM), (120, 200), noise=8)
    app = new_driver()
    app.find("clusters").setValue(2)
    app.open(save(tmp_path / "bands.png", pixels))

    app.click("preview_plain")
    app.settle().type_into("position_weight", "0")
    click_button(app.settle(), "compare_counts")
    app.settle().click("count_4")
    assert (app.settle().labels == truth).mean() > 0.99

    click_dock_button(app, "diagnostics")
    drawer = app.settle().find("diagnostics_drawer")
    assert drawer.figure == "convergence" and drawer.chart.image
    assert drawer.findings.advice.text().startswith("Converged")

    answers.extend([tmp_path / "figure.png", tmp_path / "replay.gif"])
    click_button(app, "save_figure")
    click_button(app, "save_replay")
    assert not app.settle().error

    figure = pixels_of(tmp_path / "figure.png")[..., :3].astype(int)
    for colour in (BLUE, RED, GREEN, CREAM):
        assert (np.abs(figure - colour).max(axis=2) < 16).sum() > 10_000
    with Image.open(tmp_path / "replay.gif") as film:
        assert film.n_frames == drawer.replay.slider.maximum() > 1
