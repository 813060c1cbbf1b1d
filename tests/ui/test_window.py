"""The main window as a whole: menus, keys, notices and remembered layout."""

import numpy as np
from fcm_seg.ui import theme
from fcm_seg.ui.inspection.diagnostics import FIGURE_TITLES
from fcm_seg.ui.panes.board import MapKey
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QMenu,
    QSlider,
    QToolButton,
)

from fcm_seg import read_image, segment
from fcm_seg.files.kinds import KINDS
from tests.ui.driving import PATIENCE, bands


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


def test_every_action_has_a_menu_entry_and_its_own_keys(app):
    in_menus = {action for menu in app.window.findChildren(QMenu) for action in menu.actions()}
    buttons = [button.defaultAction() for button in app.window.findChildren(QToolButton)]
    actions = {*app.window.commands.findChildren(QAction), *filter(None, buttons)}
    assert not [action.text() for action in actions - in_menus if action.text()]
    keys = [key.toString() for action in in_menus for key in action.shortcuts()]
    assert sorted(keys) == sorted(set(keys))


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
    ours = [each for each in ours if not each.inherits("QTableCornerButton")]  # unnamed in Qt 6.8
    assert not [each for each in ours if not has_tip(each)]


def test_an_empty_window_opens_no_dock_that_would_wait_for_ever(new_driver):
    app = new_driver()
    app.press("D")
    assert not app.find("diagnostics_drawer").isVisible()


def test_a_notice_is_shown_until_it_no_longer_holds(new_driver, tmp_path):
    Image.fromarray(np.repeat(np.uint8([[0, 255]]), 8, axis=1).repeat(16, axis=0)).save(tmp_path / "two.png")
    app = new_driver().open(tmp_path / "two.png")
    app.type_into("clusters", "3")
    assert app.settle().window.messages.text("notice")
    app.type_into("clusters", "2")
    assert not app.settle().window.messages.text("notice")


def test_a_dismissed_notice_stays_away_until_the_next_image(new_driver, tmp_path):
    Image.fromarray(np.tile(np.arange(200, dtype=np.uint8), (80, 1))).save(tmp_path / "ramp.png")
    app = new_driver().open(tmp_path / "ramp.png")
    assert "bands of colour" in app.window.messages.text("notice")
    app.press("Esc")
    for preset in ("plain", "classes"):
        app.find("preset").setValue(preset)
        assert not app.settle().window.messages.text("notice")
    assert "bands of colour" in app.find("step_notices").text()
    assert "bands of colour" in app.open(tmp_path / "ramp.png").window.messages.text("notice")


def test_one_class_works_in_every_dock_and_export(new_driver, tmp_path):
    noise = np.random.default_rng(0).normal(120, 6, (120, 180))
    Image.fromarray(noise.astype(np.uint8)).save(tmp_path / "blank.png")
    app = new_driver().open(tmp_path / "blank.png")
    assert len(app.session.result.numbers) == 1 and "one class" in app.window.messages.text("notice")
    for key in ("Shift+B", "Shift+O", "Shift+M", "Shift+E", "U", "C", "J", "T", "Ctrl+Shift+T", "K", "P"):
        app.press(key)
        assert not app.settle().error, key
    app.drag((20, 60), (160, 60))
    for name in FIGURE_TITLES:
        app.window.commands[f"figure_{name}"].trigger()
        assert not app.settle().error, name
    assert app.find("diagnostics_drawer").findings.values["partition_coefficient"].text() == "1"
    app.session.result.export(tmp_path / "out", kinds=list(KINDS))
    assert (np.asarray(Image.open(tmp_path / "out/mask_01.png")) > 0).all()
    app.press("Ctrl+Up")
    assert len(app.settle().session.result.numbers) == 2


def test_the_tools_keep_their_names_while_there_is_room(app):
    button = app.window.commands.toolbar.widgetForAction(app.window.commands["fix"])
    app.window.resize(850, 700)
    assert button.toolButtonStyle() == Qt.ToolButtonStyle.ToolButtonIconOnly
    app.window.resize(1366, 700)
    assert button.toolButtonStyle() == Qt.ToolButtonStyle.ToolButtonTextBesideIcon


def test_no_two_commands_share_a_name(app):
    names = [action.objectName() for action in app.window.commands.findChildren(QAction)]
    assert sorted(names) == sorted(set(names))
