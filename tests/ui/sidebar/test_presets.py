"""The presets, by their jobs and their previews, and the room that the sidebar takes."""

import re

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QAction, QHelpEvent, QMoveEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QToolTip

from fcm_seg.settings import PRESETS
from tests.ui.driving import PATIENCE


def colours(button):
    picture = button.icon().pixmap(button.iconSize()).toImage()
    return {picture.pixel(x, picture.height() // 2) for x in range(picture.width())}


def test_each_preset_gets_a_preview_after_the_result_and_a_click_takes_it(app, qtbot):
    buttons, result = [app.find(f"preview_{preset}") for preset in PRESETS], app.session.result
    qtbot.waitUntil(lambda: all(len(colours(each)) > 1 for each in buttons), timeout=PATIENCE)
    assert app.session.result is result and not app.session.can_undo
    app.click("preview_regions")
    assert app.settle().session.settings.preset == "regions"
    app.press("Ctrl+Z")
    assert [each.isChecked() for each in buttons] == [preset == "classes" for preset in PRESETS]


def test_settings_that_cannot_act_are_hidden(app):
    app.click("Advanced")
    assert app.find("exact").isVisible() and not app.find("texture").isVisible()
    app.click("preview_regions")
    assert app.settle().find("texture").isVisible() and not app.find("exact").isVisible()


def test_a_command_that_cannot_act_says_why(app):
    def reasons():
        actions = (
            each for each in app.window.findChildren(QAction) if each.objectName() and not each.isEnabled()
        )
        return {each.objectName(): each.toolTip().partition("<i>")[2] for each in actions}

    assert all(reasons().values()) and "merge_class" not in reasons()
    app.find("clusters").setValue(2)
    app.settle().press("N")
    assert all(reasons().values()) and "three classes" in reasons()["merge_class"]
    assert "<i>" not in app.window.commands["undo"].toolTip()


def test_a_menu_shows_a_tooltip_only_for_such_a_command(app, qtbot):
    menu = app.window.commands.menus["edit"]
    menu.adjustSize()
    place = menu.actionGeometry(app.window.commands["clear_marks"]).center()
    QApplication.sendEvent(menu, QHelpEvent(QEvent.Type.ToolTip, place, place))
    assert "This image has none." in QToolTip.text()
    app.press("1")
    app.drag((30, 60))
    app.settle()
    QApplication.sendEvent(menu, QHelpEvent(QEvent.Type.ToolTip, place, place))
    qtbot.waitUntil(lambda: not QToolTip.isVisible())


def test_a_class_has_one_name(app):
    named = (each for kind in (QAction, QAbstractButton, QLabel) for each in app.window.findChildren(kind))
    texts = [each.text().replace("&", "") for each in named]
    assert not [text for text in texts if re.search(r"(?i:\bclusters?\b)|Group|Patches|Auto…", text)]


def test_six_classes_show_without_scrolling_in_a_short_window(app):
    app.window.resize(1280, 680)
    app.find("clusters").setValue(6)
    tree = app.settle().find("classes")
    assert app.window.height() == 680 and tree.topLevelItemCount() == 6
    assert tree.visibleRegion().contains(QPoint(20, tree.height() - 3))


def test_the_controls_stay_put_while_the_class_list_grows(app):
    class Watcher(QObject):
        def eventFilter(self, watched, event):
            if isinstance(event, QMoveEvent):
                moves.append(event.pos().y() - event.oldPos().y())
            return False

    app.window.resize(1280, 680)
    app.qtbot.wait(50)
    moves, watcher = [], Watcher()
    app.find("classes").parent().installEventFilter(watcher)
    app.find("clusters").setValue(6)
    app.settle().qtbot.wait(50)
    assert app.find("classes").topLevelItemCount() == 6 and not any(moves)
