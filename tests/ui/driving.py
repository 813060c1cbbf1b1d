"""Driving a window as a user would. The fixtures here serve every folder of window tests."""

import gc
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from fcm_seg.ui import MainWindow, dialogs
from PIL import Image
from PySide6.QtCore import QEvent, QPoint, QPointF, QSettings, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

PATIENCE = 120_000  # milliseconds; the first test may have to compile
LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


def bands(path, height=120, width=180):
    """Three upright bands, dark to light, with a little noise. Saved as a picture."""
    colours = np.array([(30, 40, 90), (60, 160, 70), (240, 220, 190)])
    pixels = colours[np.arange(width) * 3 // width] + np.random.default_rng(0).normal(
        0, 3, (height, width, 3)
    )
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return path


def turn_wheel(canvas, position, notches, modifiers=PLAIN):
    event = QWheelEvent(
        QPointF(position),
        QPointF(),
        QPoint(),
        QPoint(0, round(120 * notches)),
        Qt.NoButton,
        modifiers,
        Qt.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(canvas, event)


def choose(menu, text):
    (action,) = (each for each in menu.actions() if text in each.text().replace("&", ""))
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())


def when_a_dialog_opens(act):
    QTimer.singleShot(0, lambda: act(QApplication.activeModalWidget()))


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.session, self.board = window.session, window.board

    @property
    def labels(self):
        return self.session.result.labels

    @property
    def error(self):
        return self.window.messages.text("error")

    def settle(self):
        """Wait until no job runs and the panes show the newest result in full."""
        window = self.window

        def is_idle():
            return not window.jobs.is_busy() and (
                not window.session.has_result() or window.renderer.is_settled
            )

        QApplication.processEvents()
        deadline = time.monotonic() + PATIENCE / 1000
        while not is_idle():
            assert time.monotonic() < deadline
            self.qtbot.wait(1)  # waitUntil looks only every 10 ms
        return self

    def open(self, path):
        self.window.open(path)
        return self.settle()

    def find(self, name):
        widget = self.window.findChild(QWidget, name)
        assert widget is not None, name
        return widget

    def press(self, *keys):
        """Shortcuts, such as "Ctrl+Z"."""
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, key)

    def type_into(self, name, text):
        field = self.find(name)
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.board.leading.setFocus()

    def click(self, widget):
        QTest.mouseClick(self.find(widget) if isinstance(widget, str) else widget, LEFT)

    def take_offer(self, text):
        """Click a button of a message."""
        buttons = self.window.findChildren(QPushButton)
        (button,) = (each for each in buttons if each.isVisible() and each.text().replace("&", "") == text)
        self.click(button)
        return self.settle()

    def click_toolbar(self, name):
        self.click(self.window.commands.toolbar.widgetForAction(self.window.commands[name]))

    def position(self, x, y, canvas=None):
        return (canvas or self.board.image.canvas).transform.map(QPointF(x, y)).toPoint()

    def drag(self, *places, canvas=None, button=LEFT, modifiers=PLAIN):
        """Through (x, y) places of the image. One place is a click."""
        canvas = canvas or self.board.image.canvas
        first, *rest = positions = [self.position(*place, canvas) for place in places]
        QTest.mousePress(canvas, button, modifiers, first)
        for position in rest:
            QTest.mouseMove(canvas, position)
        QTest.mouseRelease(canvas, button, modifiers, positions[-1])

    def colour_at(self, pane, x, y):
        """The RGB that a pane really paints at a place of the image."""
        picture = pane.canvas.grab().toImage()
        return picture.pixelColor(self.position(x, y, pane.canvas) * picture.devicePixelRatio()).getRgb()[:3]


class Answers(list):
    """What the user will answer to the next dialogs. `asked` holds the questions and titles so far."""

    def __init__(self):
        super().__init__()
        self.asked = []

    def __call__(self, parent, question, *details):
        self.asked.append(question)
        assert self, f"An unexpected dialog: {question}"
        return self.pop(0)


@pytest.fixture
def answers(monkeypatch):
    answers = Answers()
    for name in ("ask", "file_to_open", "files_to_open", "file_to_save", "choose_folder", "choose_colour"):
        monkeypatch.setattr(dialogs, name, answers)
    return answers


def delete_pending():
    for _ in range(2):
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()


def _widget_count():
    """Without the one that older versions of Qt make for the screen, when the first pop-up opens."""
    return sum(each.windowType() != Qt.WindowType.Desktop for each in QApplication.allWidgets())


@pytest.fixture
def tidy(qapp, tmp_path_factory):
    """Keeps preferences in a temporary folder, and fails a test that leaks a widget or a thread."""
    folder = Path(tmp_path_factory.mktemp("preferences"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    widgets, threads = _widget_count(), set(threading.enumerate())
    gc.freeze()  # collections then walk only what this test makes
    yield
    qapp.clipboard().clear()
    delete_pending()
    gc.unfreeze()
    assert _widget_count() <= widgets, qapp.topLevelWidgets()
    # The engine's own pool lasts as long as the process, and so do zarr's threads.
    lasting = ("fcm-seg_", "zarr_", "asyncio_")
    assert not [each for each in set(threading.enumerate()) - threads if not each.name.startswith(lasting)]


@pytest.fixture
def new_driver(qtbot, tidy, answers):
    """Makes windows, and closes them afterwards."""
    windows = []

    def close(window):
        answers[:] = ["Discard"]
        window.close()
        qtbot.waitUntil(lambda: not window.saver.is_saving, timeout=PATIENCE)  # that delays closing
        QApplication.processEvents()  # PySide never lets go of a single shot that did not fire
        window.deleteLater()

    def make(replacing=None):
        if replacing:
            windows.remove(replacing.window)
            close(replacing.window)
        windows.append(window := MainWindow())
        window.resize(1280, 760)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        QTest.keyRelease(window, Qt.Key.Key_Control)  # Qt still holds the last test's modifiers
        return Driver(qtbot, window)

    yield make
    for window in windows:
        close(window)


@pytest.fixture
def app(new_driver, tmp_path):
    """A window on tmp_path/bands.png, split into its three bands."""
    driver = new_driver()
    driver.find("clusters").setValue(3)
    return driver.open(bands(tmp_path / "bands.png"))


def endless(*arguments, progress=None, **options):
    while True:
        (progress or arguments[-1])(0.5)
        time.sleep(0.002)


def band_labels(app):
    return app.settle().labels[10, [30, 90, 150]].tolist()
