"""The stained share of an outlined region, as in docs/jobs/stained-share.md."""

import numpy as np
import pytest

from tests.files.helpers import save, table
from tests.pictures import blend, disc
from tests.ui.inspection.driving import click_button, click_dock_button

TISSUE, STAIN = (215, 212, 225), (140, 95, 55)


def test_two_strokes_and_an_outline_give_the_stained_share(new_driver, answers, tmp_path):
    stained = disc((200, 300), (100, 80), 40) + disc((200, 300), (100, 220), 55)
    pixels = blend(stained, TISSUE, STAIN) + np.random.default_rng(0).normal(0, 5, (200, 300, 3))
    app = new_driver().open(save(tmp_path / "tissue.png", pixels.clip(0, 255).astype(np.uint8)))

    app.click("own_classes")
    app.settle().drag((200, 90), (240, 110))
    app.press("2")
    app.drag((150, 20), (150, 180))
    click_dock_button(app, "regions")
    app.settle().drag((20, 40), (140, 40), (140, 160), (20, 160))
    app.settle()
    answers.append(tmp_path / "regions.csv")
    click_button(app, "save_regions")
    app.settle()

    share = stained[40:160, 20:140].mean()
    fractions = [float(row["fraction"]) for row in table(tmp_path / "regions.csv")]
    assert fractions == pytest.approx([share, 1 - share], abs=0.015)
