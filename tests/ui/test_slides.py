"""Planes beyond memory in the window. The limits are lowered, so that a small file stands for a slide."""

import re
import shutil
import threading

import numpy as np
import pytest
import tifffile
from fcm_seg.ui.files.export_dialog import ExportDialog
from fcm_seg.ui.preferences import preferences
from PIL import Image
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QPushButton

from fcm_seg import read_image
from fcm_seg.files.reading import faults
from fcm_seg.imaging import overview
from fcm_seg.measuring import survey
from fcm_seg.segmentation import drawing, edits
from fcm_seg.segmentation.drawing import Stroke
from tests.networks import hide_extra
from tests.ui.driving import PATIENCE, bands


@pytest.fixture(params=["pyramid", "flat"])
def slide(request, new_driver, tmp_path, monkeypatch):
    pixels = read_image(bands(tmp_path / "bands.png", 1200, 1800)).pixels
    with tifffile.TiffWriter(tmp_path / "slide.tif") as tiff:
        has_pyramid = request.param == "pyramid"
        tiff.write(pixels, tile=(256, 256), subifds=int(has_pyramid) or None)
        if has_pyramid:
            tiff.write(pixels[::4, ::4], tile=(256, 256), subfiletype=1)
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    monkeypatch.setattr(overview, "_MOST_CELLS", 2**18)
    monkeypatch.setattr(survey, "_BLOCK", 128)
    monkeypatch.setattr(survey, "_PIXELS_AT_ONCE", 2**17)
    monkeypatch.setattr(survey, "thread_count", lambda: 2)
    monkeypatch.setattr(drawing, "_KEPT_PIXELS", 1000)
    monkeypatch.setattr(drawing, "_painted", None)  # nothing may paint a full-size raster
    app = new_driver()
    app.find("clusters").setValue(3)
    return app


def texts(app):
    return [app.window.fractions.text(number) for number in app.session.result.numbers]


def test_fractions_are_estimates_until_every_pixel_is_counted(slide, tmp_path):
    slide.window.resize(1000, 600)  # so far out that the panes show the survey
    slide.window.commands["refine"].setChecked(False)
    slide.window.fractions.surveys = False
    slide.open(tmp_path / "slide.tif")
    assert not slide.error and slide.session.result.image.is_lazy
    for text in texts(slide):
        estimate, margin = map(int, re.fullmatch(r"(\d+) ± (\d+)%", text).groups())
        assert abs(estimate - 33.3) <= margin + 0.5 < 20
    assert not slide.window.fractions.rows
    assert 0 < slide.window.renderer.frame.refined < 1 and slide.session.result.image.reductions.is_sharp
    slide.window.commands["refine"].trigger()
    assert texts(slide.settle()) == ["33.3%"] * 3
    assert [row.pixels for row in slide.window.fractions.rows] == [720_000] * 3
    assert slide.window.renderer.frame.refined == 1 and slide.session.result.known_labels is None


def test_it_is_marked_saved_opened_again_and_exported(slide, tmp_path, answers, new_driver):
    slide.open(tmp_path / "slide.tif")
    np.testing.assert_allclose(slide.colour_at(slide.board.image, 900, 600), (60, 160, 70), atol=12)
    slide.click("own_classes")
    slide.settle().find("clusters").setValue(3)
    slide.drag((1500, 200), (1500, 900))
    slide.settle().session.pick(2)
    slide.drag((300, 200), (300, 900))
    slide.window.tools.choose("exclude_rectangle")
    slide.drag((-20, 1000), (1820, 1220))
    slide.settle().window.tools.choose("erase")
    slide.drag((300, 850), (300, 900))
    labels = slide.settle().session.result.window().labels
    assert labels[[100, 100, 100, 1100], [1700, 100, 900, 900]].tolist() == [1, 2, 3, 0]
    assert [row.pixels for row in slide.window.fractions.rows] == np.bincount(labels.ravel())[1:].tolist()
    slide.board.centre_on(600, 600, 4)
    frame = slide.settle().window.renderer.frame
    assert frame.request.step == 1 and frame.request.window.width < 400

    answers.append(tmp_path / "slide.fcmseg")
    slide.press("Ctrl+S")
    slide.settle()
    again = new_driver().open(tmp_path / "slide.fcmseg")
    answers.append(tmp_path / "out")
    again.press("Ctrl+E")
    assert not again.settle().error
    np.testing.assert_array_equal(tifffile.imread(next((tmp_path / "out").glob("*labels.tif"))), labels)


def test_a_renamed_class_keeps_the_survey_and_a_fix_starts_another(slide, tmp_path):
    first = slide.open(tmp_path / "slide.tif").window.renderer.survey
    slide.session.edit("renaming", lambda result: edits.restyle(result, 1, name="Dark"))
    assert slide.settle().window.renderer.survey is first and texts(slide) == ["33.3%"] * 3
    square = Stroke(2, ((0, 0), (99, 0), (99, 99), (0, 99)), filled=True)
    slide.session.edit("fixing", lambda result: edits.fix(edits.pinned(result), square))
    assert [row.pixels for row in slide.settle().window.fractions.rows] == [710_000, 730_000, 720_000]


def test_what_needs_the_whole_plane_is_refused_with_the_reason(slide, tmp_path):
    slide.open(tmp_path / "slide.tif")
    for command in ("copy_pane", "copy_cutout"):
        slide.window.commands[command].trigger()
        assert "too large to copy" in slide.settle().error
        slide.window.messages.dismiss("error")
    slide.session.change_settings("specks", speck_size=20)
    assert "need the whole image" in slide.settle().error and not slide.session.settings.speck_size
    dialog = ExportDialog(slide.window, slide.session.result.image.info, is_lazy=True)
    assert not slide.find("kind_objects").isEnabled() and slide.find("kind_masks").isEnabled()
    assert slide.find("file_format").currentText() == "TIFF"
    dialog.deleteLater()


def test_the_brush_keeps_its_size_on_the_screen(slide, tmp_path):
    radius = slide.open(tmp_path / "slide.tif").find("brush_radius")
    radius.setValue(10)
    for factor, expected in ((4, 2), (1 / 4, 10)):
        slide.board.leading.zoom_by(factor)
        assert radius.value() == expected


def test_select_picks_within_what_is_visible(slide, tmp_path, monkeypatch):
    hide_extra(monkeypatch)
    slide.open(tmp_path / "slide.tif").press("A", "2")
    slide.settle().window.viewport.look_at(QPointF(600, 600), 4)
    slide.drag((650, 550), (700, 600), (750, 650))
    slide.drag((700, 520))
    marks = slide.settle().session.result.annotated.marks[0:1200, 0:1800]
    assert not slide.error and marks[520, 700] == marks[600, 700] == 2
    assert not marks[:, :598].any() and not marks[:, 900:].any()


def test_regions_do_not_carry_over_to_a_slide(slide, tmp_path, answers):
    small = bands(tmp_path / "small.png", 20, 30)
    slide.open(small).session.change_settings("preset", preset="regions")
    for path, preset in (
        (bands(tmp_path / "next.png", 20, 30), "regions"),
        (tmp_path / "slide.tif", "classes"),
    ):
        answers[:] = ["Discard"]
        assert slide.settle().open(path).session.settings.preset == preset


@pytest.mark.parametrize("slide", ["flat"], indirect=True)
def test_the_cut_out_sharpens_with_the_overview(slide, tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "_MOST_CELLS", 2**16)
    pixels = np.array(Image.open(bands(tmp_path / "long.png", 300, 7200)))
    tifffile.imwrite(tmp_path / "slide.tif", pixels, tile=(256, 256))
    slide.window.resize(1000, 600)
    slide.open(tmp_path / "slide.tif").press("K")
    preview = slide.settle().find("cutout_drawer").preview
    sharp = preview.grab().toImage()
    may_read, sharpen = threading.Event(), overview.Reductions.sharpen
    monkeypatch.setattr(
        overview.Reductions,
        "sharpen",
        lambda *given, **options: may_read.is_set() and sharpen(*given, **options),
    )
    first = preview.picture
    slide.window.open(shutil.copy(tmp_path / "slide.tif", tmp_path / "again.tif"))
    slide.qtbot.waitUntil(
        lambda: preview.picture is not None and preview.picture is not first, timeout=PATIENCE
    )
    may_read.set()
    slide.settle()
    assert preview.grab().toImage() == sharp


def test_an_export_cannot_start_while_only_files_that_a_slide_cannot_give_are_remembered(app):
    preferences().setValue("kinds", "objects")
    dialog = ExportDialog(app.window, app.session.result.image.info, is_lazy=True)
    go = next(each for each in dialog.findChildren(QPushButton) if each.isDefault())
    assert not dialog.kinds and not go.isEnabled()
    app.find("kind_masks").setChecked(True)
    assert go.isEnabled()
    dialog.deleteLater()
