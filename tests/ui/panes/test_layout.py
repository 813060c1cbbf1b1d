"""The panes' places, the large view, the wheel, and what must fit a small screen."""

from itertools import combinations

import pytest
from fcm_seg.ui.inspection.drawer import Drawer
from fcm_seg.ui.panes.layout import lay_out
from fcm_seg.ui.window import first_geometry
from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QAction, QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton, QToolTip

from tests.ui.driving import LEFT, bands, turn_wheel

ROOMS = [
    QRect(8, 8, 544, 144),
    QRect(8, 8, 983, 190),
    QRect(8, 8, 544, 284),
    QRect(8, 8, 1069, 549),
    QRect(8, 8, 1623, 860),
]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("room", ROOMS)
def test_every_pane_has_a_place_of_its_own(room, is_large):
    for aspect in (0.001, 0.2, 2 / 3, 1, 1.5, 4, 1000):
        for maps in (0, 2, 3, 5, 8, 20, 64):
            leads, opening, rest = lay_out(room, aspect, maps, is_large)
            assert len(leads) + len(rest) >= 3 + maps
            assert all(room.contains(each) for each in (*leads, opening))
            assert all(
                each.right() <= opening.width() and each.width() >= 130 and each.height() >= 40
                for each in rest
            ), (aspect, maps)
            for places in ((*leads, opening), rest):
                assert not any(one.intersects(other) for one, other in combinations(places, 2))


@pytest.mark.parametrize("room", [QRect(8, 8, 940, 144), QRect(8, 8, 995, 260), *ROOMS[3:]])
def test_the_leading_panes_are_wide_enough_for_their_controls(room):
    for aspect in (2 / 3, 1, 1.5, 3):
        for maps in (2, 6, 20):
            assert lay_out(room, aspect, maps, False).leads[0].width() >= 270, (aspect, maps)


@pytest.mark.parametrize("shape", [(120, 180), (180, 120), (150, 150)], ids=["wide", "tall", "square"])
def test_the_layout_follows_the_shape_and_the_large_view_is_larger_still(new_driver, tmp_path, shape):
    app = new_driver()
    app.find("clusters").setValue(3)
    board = app.open(bands(tmp_path / "bands.png", *shape)).board

    def share(pane):
        return pane.canvas.frame.width() * pane.canvas.frame.height() / (board.width() * board.height())

    assert board.in_view == board.panes and sum(map(share, board.panes)) > 0.5
    before = share(board.image)
    app.press("M")
    assert share(board.image) > max(0.3, 1.2 * before) and board.segmentation.isVisible()


def test_a_brush_brings_the_large_view_and_one_key_leaves_it(app):
    bare = app.colour_at(app.board.image, 30, 60)
    app.press("2")
    assert app.settle().board.shows_large and app.colour_at(app.board.image, 30, 60) != bare
    assert app.board.image.isAncestorOf(app.find("opacity"))
    app.press("Shift+Z")
    assert app.colour_at(app.board.image, 30, 60) == pytest.approx(bare, abs=10)
    app.press("H")
    assert app.board.shows_large
    app.press("Esc")
    assert not app.board.shows_large and app.board.segmentation.isAncestorOf(app.find("opacity"))
    app.press("M", "Z", "3", "E")  # whoever paints side by side is left there
    assert not app.board.shows_large
    app.press("Z")
    assert app.board.shows_large


def test_no_pane_moves_under_a_stroke(app):
    app.press("M", "Z")
    canvas, before = app.board.image.canvas, [pane.geometry() for pane in app.board.main]
    QTest.mousePress(canvas, LEFT, pos=app.position(20, 60))
    app.find("clusters").setValue(9)
    app.press("Z")
    assert [pane.geometry() for pane in app.settle().board.main] == before
    QTest.mouseRelease(canvas, LEFT, pos=app.position(40, 60))
    (stroke,) = app.settle().session.document.marks.strokes
    assert app.board.shows_large and stroke.points[-1] == pytest.approx((40, 60), abs=1)


@pytest.mark.parametrize("way", [1, -1])
def test_small_turns_of_a_trackpad_add_up_to_a_notch_of_a_wheel(app, way):
    app.press("M")
    radius, canvas, after = app.find("brush_radius"), app.board.image.canvas, []
    for parts in (1, 30):
        radius.setValue(20)
        app.window.viewport.fit()
        for _ in range(parts):
            turn_wheel(canvas, QPoint(50, 50), way / parts, Qt.KeyboardModifier.ControlModifier)
            turn_wheel(canvas, QPoint(50, 50), 1 / parts)
        after.append((radius.value(), round(app.window.viewport.zoom, 6)))
    assert after[0] == after[1] == (round(20 * 1.2**way), 1.25)


@pytest.mark.parametrize(
    "screen", [QRect(0, 0, 1280, 672), QRect(1920, 25, 1366, 703), QRect(0, 0, 3840, 2100)]
)
def test_the_first_window_fits_the_screen_with_its_title_bar(app, screen):
    geometry = first_geometry(screen)
    assert screen.contains(geometry.adjusted(-8, -32, 8, 8))
    assert app.window.minimumSizeHint().boundedTo(geometry.size()) == app.window.minimumSizeHint()


def test_no_dock_pushes_the_window_off_a_small_screen(new_driver, tmp_path):
    for name in "ab":
        bands(tmp_path / f"{name}.png")
    app, size = new_driver().open(tmp_path), first_geometry(QRect(0, 0, 1280, 672)).size()
    app.window.resize(size)
    for drawer in app.window.findChildren(Drawer):
        drawer.show()
        assert app.settle().window.size() == size and app.window.strip.isVisible(), drawer.name


def test_no_shortcut_is_the_systems_own_or_used_twice(app):
    """Qt's Ctrl is Command on macOS, and its Meta is Control there and the Windows key elsewhere."""
    macos = "Ctrl+M Ctrl+H Ctrl+, Ctrl+. Ctrl+` Ctrl+Space Ctrl+Tab Ctrl+? Ctrl+Shift+/ Ctrl+Shift+Q F11"
    screenshots = "Ctrl+Shift+3 Ctrl+Shift+4 Ctrl+Shift+5 Print"
    windows = "Alt+F4 Alt+Tab Alt+Space Alt+Esc Ctrl+Esc Ctrl+Shift+Esc Ctrl+Shift+0 F10 Shift+F10 F12"
    keys = [key.toString() for action in app.window.findChildren(QAction) for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 80
    assert not set(keys) & set(f"{macos} {screenshots} {windows}".split())
    assert not [key for key in keys if "Meta" in key or "Ctrl+Alt" in key]  # the second is AltGr


@pytest.mark.parametrize("width", [1024, 1264, 1366])
def test_the_toolbar_has_room_for_every_button_with_any_tool(new_driver, answers, tmp_path, width):
    app = new_driver()
    toolbar = app.window.commands.toolbar
    arrow = toolbar.findChild(QToolButton, "qt_toolbar_ext_button")
    app.window.resize(width, 700)
    for name in "ab":
        bands(tmp_path / f"{name}.png")
    for path in (tmp_path / "a.png", tmp_path):
        answers[:] = ["Discard"]
        app.open(path)
        for name in app.window.tools.all:
            app.window.commands[name].trigger()
            assert app.settle().window.width() >= toolbar.sizeHint().width() and not arrow.isVisible(), name


def test_a_button_that_cannot_act_says_why(new_driver, tmp_path):
    app = new_driver()
    toolbar = app.window.commands.toolbar

    def reasons():
        found = {}
        for button in toolbar.findChildren(QToolButton):
            if button.defaultAction() and not button.isEnabled():
                QApplication.sendEvent(button, QHelpEvent(QEvent.Type.ToolTip, QPoint(), QPoint()))
                found[button.defaultAction().objectName()] = QToolTip.text()
        return found

    assert all("Open an image first" in reasons()[name] for name in ("mark", "select", "show_count"))
    app.open(bands(tmp_path / "bands.png"))
    assert reasons().keys() == {"undo", "redo", "review"} and "several images" in reasons()["review"]
    app.qtbot.waitUntil(lambda: QToolTip.hideText() or not QToolTip.isVisible())
