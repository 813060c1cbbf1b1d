import base64
import io
import re
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import Qt

from tests.ui.driving import bands
from tests.ui.inspection.driving import copied_png


@pytest.fixture
def stained(new_driver, tmp_path):
    """Three upright bands, each bright in one channel. The file shows them cyan, red and yellow."""
    pixels = np.where(np.arange(180) // 60 == np.arange(3)[:, None, None], 2100, 100) * np.ones((120, 1))
    luts = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in [(0, 1, 1), (1, 0, 0), (1, 1, 0)]]
    metadata = {"axes": "CYX", "LUTs": luts, "Ranges": (100, 2100, 100, 4100, 100, 2100)}
    tifffile.imwrite(tmp_path / "cells.tif", pixels.astype(np.uint16), imagej=True, metadata=metadata)
    app = new_driver()
    app.find("clusters").setValue(3)
    return app.open(tmp_path / "cells.tif")


def colours(app):
    return [app.settle().colour_at(app.board.image, x, 20) for x in (30, 90, 150)]


def test_each_channel_is_changed_alone_and_the_result_never(stained, answers, new_driver, tmp_path):
    app, result = stained, stained.session.result
    assert colours(app) == [(0, 255, 255), (128, 0, 0), (255, 255, 0)]
    app.press("Ctrl+L")
    listed = app.settle().find("channel_list")
    listed.item(0).setCheckState(Qt.CheckState.Unchecked)
    listed.setCurrentRow(1)
    app.find("channel_full").setValue(300)
    answers.append("#ff00ff")
    app.click("channel_colour")
    changed = [(0, 0, 0), (255, 0, 255), (255, 255, 0)]
    assert colours(app) == changed
    app.click("channel_alone")
    assert colours(app) == [(0, 0, 0), (255, 0, 255), (0, 0, 0)]
    app.click("channel_alone")
    assert colours(app) == changed and app.session.result is result
    listed.window().hide()

    answers += [tmp_path / "cells.fcmseg", tmp_path / "report.html"]
    app.window.saver.action.trigger()
    app.settle().window.commands["save_report"].trigger()
    again = new_driver(app.settle()).open(tmp_path / "cells.fcmseg")
    assert colours(again) == changed
    plain = re.search('jpeg;base64,([^"]*)', (tmp_path / "report.html").read_text())[1]
    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(plain))))
    np.testing.assert_allclose(picture[20, [30, 90, 150]], changed, atol=6)
    again.press("Ctrl+L")
    again.settle().click("channel_reset")
    assert colours(again)[0] == (0, 255, 255)


def test_an_ordinary_picture_has_only_contrast(stained, tmp_path):
    assert stained.window.commands["contrast"].iconText() == "Channels"
    stained.open(bands(tmp_path / "bands.png")).press("Ctrl+L")
    assert stained.window.commands["contrast"].iconText() == "Contrast"
    assert (
        stained.settle().find("contrast_white").isVisible() and not stained.find("channel_list").isVisible()
    )


def test_a_cut_out_is_shown_copied_and_saved_in_the_channels_colours(stained, answers, tmp_path):
    app = stained
    app.session.pick(int(app.labels[60, 30]))
    app.press("K", "Ctrl+L")
    answers.append("#ff00ff")
    app.settle().click("channel_colour")
    app.settle().find("channel_list").window().hide()
    assert app.colour_at(SimpleNamespace(canvas=app.find("cutout_drawer").preview), 30, 60) == (255, 0, 255)
    answers.append(tmp_path / "cut.png")
    app.click("save_cutout_button")
    app.click("copy_cutout_button")
    app.settle()
    for rgba in (copied_png(), np.array(Image.open(tmp_path / "cut.png"))):
        assert rgba[60, 30].tolist() == [255, 0, 255, 255]
