"""The settings' controls, and the choice of a count."""

import html

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QDialog,
    QWidget,
)

from fcm_seg.settings import DECLARATIONS
from tests.ui.driving import LEFT


def test_every_setting_has_a_control_with_its_name_and_a_tooltip(app):
    for name, declaration in DECLARATIONS.items():
        assert declaration.help[:20] in html.unescape(app.find(name).toolTip())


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


def test_a_value_out_of_range_is_refused(app):
    app.click("Colour and channels")
    for text in ("-4", "bright"):
        app.type_into("white_level", text)
        assert text in app.error and app.find("white_level").text() == ""


def test_picking_channels_and_a_colour_space(app):
    app.click("Colour and channels")
    channels = app.find("channels")
    for place in range(3):
        channels.setCurrentRow(place)
        QTest.keyClick(channels, Qt.Key.Key_Space)
    assert app.settle().session.settings.channels == (2,) and "channel" in app.error
    assert channels.item(2).checkState() == Qt.CheckState.Checked
    app.press("Ctrl+Z", "Ctrl+Z")
    for _ in range(3):
        QTest.keyClick(app.find("colour_space"), Qt.Key.Key_Down)
    assert app.settle().session.result.model.settings.colour_space == "hsv"


def test_clean_up_drops_specks(new_driver, tmp_path):
    pixels = np.zeros((60, 90), np.uint8)
    pixels[:, 50:] = pixels[20:24, 20:24] = 200
    Image.fromarray(pixels).save(tmp_path / "speck.png")
    app = new_driver().open(tmp_path / "speck.png")
    assert app.labels[21, 21] == 2
    app.click("Clean up")
    app.type_into("speck_size", "20")
    assert app.settle().labels[21, 21] == 1


def test_auto_shows_thumbnails_and_a_click_takes_one(app):
    for name, wanted in (("count_4", 4), ("count_automatic", None)):
        app.window.commands["compare_counts"].trigger()
        dialog = next(each for each in app.settle().window.findChildren(QDialog) if each.isVisible())
        assert "Xie-Beni" in dialog.findChild(QWidget, "count_10").toolTip()
        QTest.mouseClick(dialog.findChild(QWidget, name), LEFT)
        assert app.settle().session.settings.clusters == wanted
    assert app.find("clusters").text() == "Auto (3)" and not app.error


def count_window(app):
    app.window.commands["compare_counts"].trigger()
    dialog = next(each for each in app.settle().window.findChildren(QDialog) if each.isVisible())
    reason, chart = (dialog.findChild(QWidget, name) for name in ("count_reason", "count_scores"))
    shown = reason.text(), chart.isVisible() and not chart.pixmap().isNull()
    dialog.reject()
    return shown


def test_the_count_window_gives_the_real_reason_while_the_count_is_fixed(app):
    app.find("clusters").setValue(5)
    reason, has_chart = count_window(app)
    assert "set the count to 5" in reason and "chosen automatically as 3" in reason and has_chart


def test_the_count_window_says_when_the_marks_decide(app):
    app.press("Shift+N")
    for key, x in (("1", 30), ("2", 150)):
        app.press(key)
        app.drag((x, 40), (x, 80))
        app.settle()
    assert count_window(app) == ("Your marks name 2 classes, so that is the automatic count.", False)


def test_a_folded_setting_stays_under_the_pointer_when_the_class_list_grows(app, qtbot):
    app.click("Colour and channels")
    app.click("Advanced")
    field = app.settle().find("Colour and channels")
    QCursor.setPos(field.mapToGlobal(field.rect().center()))
    qtbot.waitUntil(field.underMouse)
    before = field.mapTo(app.window, QPoint())
    app.find("clusters").setValue(7)
    app.settle()
    qtbot.wait(20)
    assert len(app.session.result.numbers) == 7 and field.mapTo(app.window, QPoint()) == before
