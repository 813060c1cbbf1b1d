"""Open, adjust, look and export."""

import numpy as np
import pytest
from fcm_seg.ui import theme
from fcm_seg.ui.files.samples import samples
from fcm_seg.ui.panes.board import MapKey
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDropEvent, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QMenu,
    QSlider,
    QToolButton,
)

from fcm_seg import read_image, segment
from fcm_seg.display.panes import membership_ramp
from fcm_seg.segmentation.settings import DECLARATIONS
from tests.ui.window.driving import LEFT, PATIENCE, PLAIN, bands, choose, turn_wheel


def test_open_adjust_and_export_give_the_files_of_the_python_call(new_driver, answers, qtbot, tmp_path):
    app, path = new_driver(), bands(tmp_path / "bands.png")
    answers.append(path)
    with qtbot.waitSignal(app.window.resultShown, timeout=PATIENCE):
        app.click_toolbar("open")
    with qtbot.waitSignal(app.window.resultShown, timeout=PATIENCE):
        app.type_into("clusters", "2")
    assert list(app.board.maps) == [MapKey(1), MapKey(2)]

    app.type_into("fuzziness", "1.5")
    answers.append(tmp_path / "out")
    app.click_toolbar("export_masks")  # before the new fit has arrived
    app.settle()
    expected = segment(read_image(path), 2, fuzziness=1.5)
    assert app.session.result.model.settings == expected.model.settings
    assert np.array_equal(Image.open(tmp_path / "out/labels.png"), expected.labels)
    assert np.array_equal(np.array(Image.open(tmp_path / "out/mask_02.png")) > 0, expected.labels == 2)


def test_panes_paint_the_image_the_classes_and_the_memberships(app):
    app.find("opacity").setValue(100)
    app.settle()
    classes = app.session.result.model.classes
    assert app.colour_at(app.board.image, 90, 60) == pytest.approx((60, 160, 70), abs=12)
    for number, x in enumerate((30, 90, 150), 1):
        assert app.colour_at(app.board.segmentation, x, 60) == classes[number - 1].rgb
        wanted = tuple(membership_ramp(classes[1])[-1 if number == 2 else 0, :3].tolist())
        assert app.colour_at(app.board.maps[MapKey(2)], x, 60) == pytest.approx(wanted, abs=8)
    assert app.board.maps[MapKey(1)].note.text().strip() == "33.3%"


def test_every_setting_has_a_control_with_its_name_and_a_tooltip(app):
    for name, declaration in DECLARATIONS.items():
        assert declaration.help[:20] in app.find(name).toolTip()


def test_every_action_has_a_menu_entry_and_its_own_keys(app):
    in_menus = {action for menu in app.window.findChildren(QMenu) for action in menu.actions()}
    buttons = [button.defaultAction() for button in app.window.findChildren(QToolButton)]
    actions = {*app.window.commands.findChildren(QAction), *filter(None, buttons)}
    assert not [action.text() for action in actions - in_menus if action.text()]
    keys = [key.toString() for action in in_menus for key in action.shortcuts()]
    assert sorted(keys) == sorted(set(keys))


def test_only_the_last_of_many_quick_changes_is_shown(app):
    shown = []
    app.window.resultShown.connect(
        lambda: shown.append(len(app.window.renderer.frame.request.result.numbers))
    )
    for count in (4, 7, 5, 6):
        app.find("clusters").setValue(count)
    app.settle()
    assert shown == [6]


def test_a_slider_drag_is_one_undo_step(app):
    slider = app.find("fuzziness").parent().slider
    middle = slider.height() // 2
    handle = round(7 + (slider.width() - 14) * (2 - 1.1) / (4 - 1.1))
    QTest.mousePress(slider, LEFT, pos=QPoint(handle, middle))
    for x in (handle + 30, handle + 60, slider.width()):
        QTest.mouseMove(slider, QPoint(x, middle))
    QTest.mouseRelease(slider, LEFT, pos=QPoint(slider.width(), middle))
    assert app.settle().session.result.model.settings.fuzziness == 4
    app.press("Ctrl+Z")
    assert app.settle().find("fuzziness").value() == 2


def test_panes_share_zoom_and_pan(app):
    image = app.board.image.canvas
    spot = app.position(60, 60)
    turn_wheel(image, spot, 6)
    assert (app.position(60, 60) - spot).manhattanLength() <= 2
    before = image.visible
    app.drag((60, 60), (50, 60))
    app.settle()
    assert image.visible.left == pytest.approx(before.left + 10, abs=1)
    for pane in app.board.panes:
        seen = pane.canvas.visible
        assert seen.width < 90 and seen.left + seen.right == pytest.approx(
            image.visible.left + image.visible.right, abs=2
        )
    app.press("Ctrl+1")
    assert image.density == pytest.approx(1)
    app.press("Ctrl+0")
    assert image.visible == (0, 0, 120, 180)


def test_hovering_reads_out_the_pixel(app):
    QTest.mouseMove(app.board.image.canvas, app.position(150.5, 20.5))
    text = app.settle().window.status.readout.text()
    assert "x 150  y 20" in text and "Class 3: 1.00" in text and "entropy 0.0" in text


def test_any_pane_can_be_enlarged(app):
    for pane in (app.board.uncertainty, app.board.maps[MapKey(2)]):
        app.click(pane.enlarge_button)
        app.settle()
        assert [each for each in app.board.panes if each.isVisible()] == [pane]
        assert pane.width() > 0.9 * app.board.width() and pane.canvas.picture
        app.press("Esc")
        assert all(each.isVisible() and each.canvas.picture for each in app.settle().board.panes)


def test_twenty_classes_scroll_and_each_gets_its_map(app):
    app.type_into("clusters", "20")
    last = app.settle().board.maps[MapKey(20)]
    assert last not in app.board.in_view
    app.session.pick(20)
    assert last in app.settle().board.in_view and last.canvas.picture


def test_a_large_image_shows_a_preview_and_then_settles(new_driver, tmp_path):
    app, previews = new_driver(), []
    app.window.renderer.painted.connect(lambda: previews.append(app.window.renderer.frame.preview))
    app.open(bands(tmp_path / "large.tif", 900, 1200))
    assert previews[0] and not previews[-1]
    assert [row.pixels for row in app.window.fractions.rows] == np.bincount(app.labels.ravel())[1:].tolist()


def test_saving_a_pane_gives_what_the_screen_shows_at_actual_size(app, answers, tmp_path):
    app.press("Shift+O", "Ctrl+1")
    pane = app.settle().board.segmentation
    answers.append(tmp_path / "shown.png")
    app.click(pane.save_button)
    choose(app.window.exporter.pane_menu, "Save as shown")
    app.settle()
    on_screen = pane.canvas.grab(pane.canvas.frame).toImage().convertToFormat(QImage.Format_RGB888)
    assert QImage(str(tmp_path / "shown.png")).convertToFormat(QImage.Format_RGB888) == on_screen

    answers.append(tmp_path / "mask.png")
    app.click(app.board.maps[MapKey(3)].save_button)
    choose(app.window.exporter.pane_menu, "mask")
    assert np.array_equal(app.settle().labels == 3, np.array(Image.open(tmp_path / "mask.png")) > 0)


def test_export_asks_before_replacing(app, answers, tmp_path):
    (tmp_path / "mask_01.png").write_text("mine")
    for answer, kept in ((None, True), ("Replace", False)):
        answers += [tmp_path, answer]
        app.press("Ctrl+E")
        app.settle()
        assert "mask_01.png" in answers.asked[-1]
        assert ((tmp_path / "mask_01.png").read_bytes() == b"mine") == kept


def test_a_dropped_file_opens_and_joins_the_recent_files(app, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(bands(tmp_path / "R&D <b>.png", 50, 60))])
    assert app.window.acceptDrops() and app.window.opener.can_receive(data)
    app.window.dropEvent(QDropEvent(QPointF(600, 300), Qt.CopyAction, data, LEFT, PLAIN))
    assert app.settle().labels.shape == (50, 60)
    assert "R&D <b>.png" in app.window.windowTitle()

    recent = next(menu for menu in app.window.findChildren(QMenu) if "recent" in menu.title())
    recent.popup(QPoint())
    assert recent.actions()[0].text().startswith("R&&D <b>.png")
    choose(recent, "bands.png")
    assert app.settle().labels.shape == (120, 180)


def test_a_pasted_image_keeps_its_pixels_and_its_transparency(app):
    rgba = np.random.default_rng(0).integers(1, 256, (21, 33, 4), np.uint8)
    rgba[:5, :, 3] = 0
    QApplication.clipboard().setImage(QImage(rgba.data, 33, 21, QImage.Format_RGBA8888).copy())
    app.press("Ctrl+V")
    assert np.array_equal(app.settle().session.result.image.pixels[5:], rgba[5:, :, :3])
    assert np.array_equal(app.labels == 0, rgba[..., 3] == 0)


def test_samples_open_and_leave_no_settings_behind(new_driver, tmp_path):
    app = new_driver()
    app.click(app.window.welcome.sample_button)
    assert app.settle().session.result.image.info.is_srgb and app.session.settings.position_weight > 0
    for sample in samples():
        app.window.commands[f"sample_{sample.path.stem}"].trigger()
        assert len(app.settle().session.result.numbers) == sample.settings.clusters
    app.window.opener.open_sample()
    app.settle().open(bands(tmp_path / "mine.png"))
    assert app.session.settings == type(app.session.settings)()


def test_theme_and_layout_are_remembered(new_driver):
    first = new_driver()
    first.window.commands["theme_dark"].trigger()
    assert first.window.grab().toImage().pixelColor(640, 200).lightness() < 60
    first.press("Ctrl+B")
    first.window.close()
    second = new_driver()
    assert theme.is_dark() and not second.find("sidebar").isVisible()
    second.window.commands["theme_light"].trigger()


def test_undo_works_while_a_box_has_the_focus(app):
    box = app.find("clusters")
    box.setFocus()
    QTest.keyClick(box, Qt.Key.Key_Up)
    assert len(app.settle().session.result.numbers) == 4
    app.press("Ctrl+Z")
    assert len(app.settle().session.result.numbers) == 3


def test_letters_choose_tools_while_a_number_box_has_the_focus(app):
    app.find("clusters").setFocus()
    app.press("X")
    assert app.window.tools.current.name == "exclude_rectangle"
    assert app.find("clusters").hasFocus()


def test_every_control_has_a_tooltip(app):
    def has_tip(widget):
        return widget is not None and (widget.toolTip() or has_tip(widget.parentWidget()))

    kinds = (QAbstractButton, QAbstractSpinBox, QComboBox, QSlider)
    controls = [each for kind in kinds for each in app.window.findChildren(kind)]
    ours = [each for each in controls if not each.objectName().startswith("qt_")]
    assert not [each for each in ours if not has_tip(each)]


def test_a_control_moved_while_the_first_image_loads_applies_to_it(new_driver, tmp_path):
    app = new_driver()
    app.window.open(bands(tmp_path / "bands.png"))
    app.find("clusters").setValue(5)
    assert len(app.settle().session.result.numbers) == 5


def test_a_saved_model_applies_to_the_next_image(app, answers, tmp_path):
    answers.append(tmp_path / "model.json")
    app.window.commands["save_model"].trigger()
    app.settle()
    Image.open(tmp_path / "bands.png").crop((70, 0, 180, 120)).save(tmp_path / "two.png")
    app.open(tmp_path / "two.png").open(tmp_path / "model.json")
    assert np.unique(app.labels).tolist() == [2, 3]
