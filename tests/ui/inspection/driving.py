"""What the tests of the docks add to the window's driver."""

import csv
import io

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton

from fcm_seg.segmentation.edits import restyle
from tests.files.helpers import pixels_of
from tests.ui.driving import LEFT, PLAIN

AWKWARD_NAMES = ("=A1", "<b>$x^$</b>", "_细胞核")


def copied_rows():
    return list(csv.DictReader(io.StringIO(QApplication.clipboard().text()), delimiter="\t"))


def copied_png():
    return pixels_of(io.BytesIO(QApplication.clipboard().mimeData().data("image/png").data()))


def click_button(app, name):
    """Click the visible button of an action, wherever it is."""
    action = app.window.commands[name]
    buttons = app.window.findChildren(QToolButton)
    (button,) = (each for each in buttons if each.defaultAction() is action and each.isVisible())
    app.click(button)


def click_dock_button(app, name):
    app.click(app.window.commands.toolbar.widgetForAction(app.find(f"{name}_drawer").action))


def hold(slider, *shares):
    """Press a slider's handle and move it through shares of its length. Returns how to let go."""

    def place(share):
        return QPoint(round(7 + share * (slider.width() - 14)), slider.height() // 2)

    start = (slider.value() - slider.minimum()) / (slider.maximum() - slider.minimum())
    QTest.mousePress(slider, LEFT, PLAIN, place(start))
    for share in shares:
        QTest.mouseMove(slider, place(share))
    return lambda: QTest.mouseRelease(slider, LEFT, PLAIN, place(shares[-1]))


def slide(slider, *shares):
    hold(slider, *shares)()


def rename(app, names):
    for number, name in enumerate(names, 1):
        app.session.edit("renaming", lambda result, k=number, name=name: restyle(result, k, name=name))
    app.settle()
