"""A cut-out, as in docs/jobs/cut-out.md: paste a photograph, make two strokes, copy the object."""

import numpy as np
import pytest
from fcm_seg.ui.panes.pictures import as_qimage
from PySide6.QtWidgets import QApplication
from scipy.ndimage import gaussian_filter

from tests.pictures import disc
from tests.ui.inspection.driving import click_dock_button, copied_png

SHAPE = (240, 320)


def ball_on_a_lawn():
    """A ball of two colours, on grass under a sky, and how much of each pixel it covers."""
    rows, columns = np.indices(SHAPE)[..., np.newaxis]
    grain = gaussian_filter(np.random.default_rng(0).normal(0, 25, SHAPE), 1.2)[..., np.newaxis]
    scene = np.where(rows < 100, np.add((120, 170, 230), rows / 5), np.add((60, 130, 50), grain))
    ball = np.where(columns < 160, (215, 50, 40), (245, 200, 60))
    cover = disc(SHAPE, (125, 160), 62, 1.2)
    rgb = (scene + (ball - scene) * cover[..., np.newaxis]).clip(0, 255)
    return np.dstack([rgb, np.full(SHAPE, 255)]).astype(np.uint8), cover


@pytest.mark.parametrize("with_keys", [False, True])
def test_paste_two_strokes_copy(new_driver, with_keys):
    photograph, cover = ball_on_a_lawn()
    QApplication.clipboard().setImage(as_qimage(photograph))
    app = new_driver()
    app.press("Ctrl+V")
    app.settle()

    if with_keys:
        app.press("Ctrl+J")
    else:
        click_dock_button(app, "cutout")
        app.click("two_strokes_button")
    QApplication.processEvents()
    app.drag((120, 125), (160, 115), (200, 125))
    app.drag((40, 210), (40, 30), (280, 30), (280, 210))
    if with_keys:
        app.press("Ctrl+Shift+C")
    else:
        app.click("copy_cutout_button")

    assert not app.settle().error
    rgba = copied_png()
    alpha = rgba[..., 3]
    assert ((alpha > 127) & (cover > 0.5)).sum() / ((alpha > 127) | (cover > 0.5)).sum() > 0.96
    assert (alpha[cover < 0.001] == 0).mean() > 0.98 and (alpha[cover > 0.999] == 255).mean() > 0.98
    rim = (alpha > 20) & (alpha < 235)
    assert rim.sum() > 100
    assert (rgba[rim, 0] > 190).mean() > 0.95  # the ball's red, with none of the grass or the sky


def test_select_cuts_out_with_a_box_on_the_bare_image(new_driver):
    photograph, cover = ball_on_a_lawn()
    QApplication.clipboard().setImage(as_qimage(photograph))
    app = new_driver()
    app.press("Ctrl+V")
    click_dock_button(app.settle(), "cutout")
    app.click("select_button")
    assert app.settle().board.enlarged is app.board.image and not app.board.shows_large
    app.drag((90, 55), (230, 195))
    app.settle().click("copy_cutout_button")
    assert not app.settle().error
    kept = copied_png()[..., 3] > 127
    assert (kept & (cover > 0.5)).sum() / (kept | (cover > 0.5)).sum() > 0.95
