import numpy as np
from fcm_seg.ui.panes.board import MapKey
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fcm_seg.display.cutout import cut_out
from tests.files.helpers import pixels_of, save
from tests.pictures import BLUE, CREAM, blend, disc
from tests.ui.driving import bands, choose
from tests.ui.inspection.driving import copied_png, hold, slide


def previewed(app, x, y):
    canvas = app.settle().find("cutout_drawer").preview
    return canvas.grab().toImage().pixelColor(app.position(x, y, canvas)).getRgb()[:3]


def test_the_preview_shows_the_chosen_class_over_its_backdrop(soft):
    soft.press("K")
    assert previewed(soft, 20, 60) == BLUE
    assert len({previewed(soft, x, 60) for x in range(150, 170, 3)}) == 2  # checks
    soft.find("backdrop").setCurrentText("On black")
    soft.press("Ctrl+]")
    assert (previewed(soft, 20, 60), previewed(soft, 180, 60)) == ((0, 0, 0), CREAM)


def test_a_stroke_leaves_the_preview_once_the_panes_show_it(soft):
    soft.press("K", "2")
    canvas = soft.settle().find("cutout_drawer").preview
    soft.find("backdrop").setCurrentText("On black")
    redrawn = []
    soft.drag((170, 60), (190, 60))
    soft.window.tools.redrawn.connect(lambda: redrawn.append(canvas.grab().toImage()))
    soft.settle()
    assert redrawn[-1].pixelColor(soft.position(180, 60, canvas)).getRgb()[:3] == (0, 0, 0)


def test_a_cutoff_is_live_and_moves_the_mask_but_not_the_labels(soft, answers, tmp_path):
    labels = soft.labels.copy()
    soft.press("K")
    soft.settle()
    let_go = hold(soft.find("cutoff"), 0.6, 0.7, 0.8, 0.95)
    cutoff = soft.settle().session.result.model.classes[0].cutoff
    assert cutoff == soft.find("cutoff").value() / 100 > 0.9
    let_go()
    answers.extend([tmp_path / "mask.png", tmp_path / "all"])
    soft.click("save_mask_button")
    soft.press("Ctrl+E")
    soft.settle()
    for path in (tmp_path / "mask.png", tmp_path / "all/mask_01.png"):
        assert ((pixels_of(path) > 0) == (soft.session.result.membership(1) >= cutoff)).all()
    assert (pixels_of(tmp_path / "mask.png") > 0).sum() < (labels == 1).sum()
    assert (soft.labels == labels).all()
    while soft.session.can_undo:
        soft.press("Ctrl+Z")
    assert not soft.settle().find("cutoff_on").isChecked()


def test_each_class_has_its_own_cutoff(soft):
    soft.press("K")
    soft.settle()
    QTest.keyClick(soft.find("cutoff"), Qt.Key.Key_PageUp)
    QTest.keyClick(soft.find("cutout_class"), Qt.Key.Key_Down)
    assert not soft.settle().find("cutoff_on").isChecked()
    QTest.keyClick(soft.find("cutoff"), Qt.Key.Key_Home)
    assert [style.cutoff for style in soft.settle().session.result.model.classes] == [0.6, 0.01]


def test_softness_reaches_the_clipboard_and_the_file(soft, answers, tmp_path):
    soft.press("K")
    slide(soft.settle().find("softness"), 0)
    soft.click("copy_cutout_button")
    soft.settle()
    assert set(np.unique(copied_png()[..., 3])) == {0, 255}
    slide(soft.find("softness"), 1)
    answers.append(tmp_path / "cut.png")
    soft.click("save_cutout_button")
    soft.click("copy_cutout_button")
    expected = cut_out(soft.settle().session.result, 1, 1.0)
    assert (copied_png() == expected).all() and (pixels_of(tmp_path / "cut.png") == expected).all()


def test_a_white_disc_copied_from_black_has_no_dark_rim(new_driver, tmp_path):
    app = new_driver()
    app.find("clusters").setValue(2)
    app.open(save(tmp_path / "disc.png", blend(disc((120, 120), (60, 60), 35, 2), (0,) * 3, (255,) * 3)))
    app.click(app.board.maps[MapKey(2)].save_button)
    choose(app.window.exporter.pane_menu, "Copy the cut-out")
    app.settle()
    rgba = copied_png()
    assert ((rgba[..., 3] > 0) & (rgba[..., 3] < 255)).sum() > 100
    assert ((255 - rgba[..., :3]) * (rgba[..., 3:] / 255)).max() < 6
    picture = QApplication.clipboard().image().convertToFormat(QImage.Format.Format_RGBA8888)
    assert bytes(picture.constBits()) == rgba.tobytes()


def test_the_preview_keeps_its_class_while_another_is_marked(soft):
    soft.press("K", "2")
    drawer = soft.settle().find("cutout_drawer")
    soft.drag((20, 20), (40, 20), canvas=drawer.preview)
    assert soft.settle().labels[20, 30] == 2 and drawer.number == 1


def test_another_tool_ends_the_two_strokes(soft):
    soft.press("Ctrl+J")
    strokes = soft.settle().find("cutout_drawer").strokes
    assert strokes.prompt.text().startswith("1 of 2")
    soft.press("H")
    assert not strokes.prompt.isVisible() and soft.find("two_strokes_button").isVisible()


def test_keep_and_remove_mark_the_shown_class_and_its_background(soft):
    soft.press("K")
    soft.settle().click("remove_button")
    drawer = soft.settle().find("cutout_drawer")
    assert drawer.strokes.prompt.text().startswith("1 of 2: drag over what to remove")
    soft.drag((10, 20), (10, 100))
    assert drawer.strokes.prompt.text().startswith("2 of 2: drag over what to keep")
    soft.drag((180, 20), (180, 100))
    assert not drawer.strokes.prompt.isVisible()
    soft.find("backdrop").setCurrentText("On black")
    assert (previewed(soft, 30, 60), previewed(soft, 170, 60)) == ((0, 0, 0), CREAM)
    soft.click("remove_button")
    soft.drag((150, 20), (160, 20))
    assert [stroke.value for stroke in soft.settle().session.document.marks.strokes] == [2, 1, 2]
    assert drawer.number == 1


def outlined(app):
    picture = app.settle().board.image.canvas.grab().toImage()
    row = picture.height() // 2
    return any(picture.pixelColor(x, row).getRgb()[:3] == (255, 235, 0) for x in range(picture.width()))


def test_the_image_shows_the_outline_while_the_dock_is_open(soft):
    soft.press("K")
    assert outlined(soft)
    soft.press("K")
    assert not outlined(soft)


def test_the_rim_of_the_view_is_no_outline(new_driver, tmp_path):
    app = new_driver()
    app.find("clusters").setValue(3)
    app.open(bands(tmp_path / "bands.png", 600, 2400)).press("K")
    for x in range(400, 404):
        app.settle().window.viewport.look_at(QPointF(x, 300), 4)
        assert not outlined(app)


def test_nothing_is_outlined_or_cut_out_while_the_first_stroke_is_awaited(soft):
    soft.press("Ctrl+J")
    assert not outlined(soft) and soft.find("cutout_drawer").preview.picture is None
    soft.press("H")
    assert outlined(soft)


def test_softness_is_saved_with_the_project(soft, answers, new_driver, tmp_path):
    soft.press("K")
    slide(soft.settle().find("softness"), 0)
    answers.append(tmp_path / "edge.fcmseg")
    soft.press("Ctrl+S")
    app = new_driver(soft.settle()).open(tmp_path / "edge.fcmseg")
    assert app.find("softness").value() == 0
    answers[:] = [tmp_path / "cut.png"]
    app.window.commands["save_cutout"].trigger()
    app.settle()
    assert set(np.unique(np.array(Image.open(tmp_path / "cut.png"))[..., 3])) == {0, 255}


def test_a_soft_edge_keeps_the_model_and_is_undone(soft):
    model = soft.session.result.model
    soft.press("Shift+H")
    soft.settle().drag((100, 20), (100, 100))
    assert soft.settle().session.document.soft_edges and soft.find("cutout_drawer").isVisible()
    assert soft.session.result.model.prototypes is model.prototypes
    soft.press("Ctrl+Z")
    assert not soft.settle().session.document.soft_edges


def test_a_remove_stroke_that_is_undone_and_drawn_again_adds_no_empty_classes(new_driver, tmp_path):
    colours = np.array([(200, 40, 30), (20, 20, 60), (40, 170, 60), (240, 240, 200)], np.uint8)
    app = new_driver().open(
        save(tmp_path / "four.png", colours[[[0, 1, 2, 3, 3]]].repeat(120, 0).repeat(40, 1))
    )
    app.press("Ctrl+J")
    app.settle().drag((20, 20), (20, 100))
    app.drag((60, 60), (180, 60))
    app.settle().press("Ctrl+Z")
    assert len(app.settle().session.result.numbers) == 2
    app.drag((60, 30), (180, 30))
    assert len(app.settle().session.result.numbers) == 2
