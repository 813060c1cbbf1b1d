"""Bad input, cancelling, and closing in the middle of work."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from fcm_seg.ui import compiling, launch, session, warm_up
from fcm_seg.ui.status import COMPILING

from fcm_seg import compiled
from fcm_seg.errors import InputError
from fcm_seg.imaging.arrays import as_image
from fcm_seg.segmentation.document import Document
from tests.ui.window.driving import PATIENCE, bands

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="about X displays")


def endless(*arguments, progress=None, **options):
    while True:
        (progress or arguments[-1])(0.5)
        time.sleep(0.002)


@pytest.mark.parametrize("name", ["notes.png", "absent.png", "notes.fcmseg"])
def test_an_unreadable_file_gets_a_sentence_and_leaves_the_work(app, tmp_path, name):
    if name.startswith("notes"):
        (tmp_path / name).write_text("not a picture")
    result = app.session.result
    app.open(tmp_path / name)
    assert name in app.error and "fault" not in app.error
    assert app.session.result is result and "bands.png" in app.window.windowTitle()


def test_an_empty_window_opens_no_dock_that_would_wait_for_ever(new_driver):
    app = new_driver()
    app.press("D")
    assert not app.find("diagnostics_drawer").isVisible()


def test_a_change_that_cannot_be_segmented_is_taken_back(app):
    app.press("X")
    app.drag((0.5, 0.5), (179.5, 119.5))
    assert "Nothing can be segmented" in app.settle().error
    assert not app.session.document.excluded and app.labels.all()


def test_a_value_out_of_range_is_refused(app):
    app.click("Colour and channels")
    for text in ("-4", "bright"):
        app.type_into("white_level", text)
        assert text in app.error and app.find("white_level").text() == ""


def test_a_folder_that_cannot_be_written(app, answers, tmp_path):
    answers.append(tmp_path / "bands.png" / "out")
    app.press("Ctrl+E")
    assert app.settle().error and "fault" not in app.error


def test_an_image_too_large_for_the_window_says_how_to_run_it(app):
    image = as_image(np.zeros((8, 8)))
    image.source.block_shape = (4, 4)
    app.window.opener.open_document(Document(image))
    assert "too large" in app.settle().error and "fcm-seg segment" in app.error


def test_cancel_stops_the_fit_and_puts_the_control_back(app, monkeypatch, qtbot):
    monkeypatch.setattr(session, "solve", endless)
    app.type_into("clusters", "9")
    qtbot.waitUntil(app.window.status.cancel_button.isVisible)
    app.click(app.window.status.cancel_button)
    assert app.settle().find("clusters").value() == 3 and not app.error


def test_of_files_opened_in_quick_succession_the_last_stays(app, tmp_path):
    for height in (30, 40, 50):
        app.window.open(bands(tmp_path / f"{height}.png", height))
    assert app.settle().labels.shape == (50, 180)


def test_closing_during_an_export_leaves_no_partial_file(new_driver, answers, qtbot, monkeypatch, tmp_path):
    app, started = new_driver().open(bands(tmp_path / "bands.png")), threading.Event()

    def write(self, folder, progress):
        (folder / "mask_01.png").write_text("half")
        started.set()
        endless(progress)

    monkeypatch.setattr("fcm_seg.files.export.Export.write", write)
    answers.append(tmp_path / "out")
    app.press("Ctrl+E")
    qtbot.waitUntil(started.is_set)
    assert app.window.close()
    assert not list(tmp_path.glob("out/**/*.png"))


def test_no_kernel_runs_on_the_ui_thread(new_driver, monkeypatch, tmp_path):
    threads, call = set(), compiled._Kernel.__call__
    monkeypatch.setattr(
        compiled._Kernel, "__call__", lambda *given: threads.add(threading.current_thread()) or call(*given)
    )
    app = new_driver().open(bands(tmp_path / "bands.png"))
    app.press("1")
    app.drag((150, 60), (160, 60))
    for name in ("split_class", "hide_class", "blend", "zoom_in", "copy_pane", "undo", "contrast"):
        app.settle().window.commands[name].trigger()
    app.settle()
    assert threads and threading.main_thread() not in threads


def test_the_window_says_when_it_waits_on_the_compiler(app, qtbot):
    import numba

    def work(progress):
        numba.njit(lambda: 1)()
        endless(progress)

    assert compiling.watch.cache_info().currsize
    app.window.jobs.submit("test", work)
    qtbot.waitUntil(lambda: app.window.status.activity.text() == COMPILING, timeout=PATIENCE)


def test_the_warm_up_runs():
    fractions = []
    warm_up.warm_presets(fractions.append)
    assert fractions


@on_linux
def test_without_a_display_the_message_points_to_the_command_line(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match=r"no display.*fcm-seg segment"):
        launch.run(None)


@on_linux
def test_a_missing_system_library_is_named(monkeypatch):
    def load(path):
        raise OSError("libxcb-icccm.so.4: cannot open shared object file: No such file or directory")

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr(launch.ctypes, "CDLL", load)
    with pytest.raises(InputError, match=r"libxcb-icccm\.so\.4 is missing.*fcm-seg segment"):
        launch.run(None)


_CLOSE_WHILE_OPENING = """
import sys
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication
from fcm_seg.ui import MainWindow, launch
QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, sys.argv[1])
application = QApplication([])
MainWindow().close()
assert not {"numba", "matplotlib", "scipy", "skimage", "sklearn"} & sys.modules.keys()
QTimer.singleShot(700, application.closeAllWindows)
sys.exit(launch.run(None))
"""


def test_the_window_comes_before_the_slow_imports_and_closes_cleanly_mid_job(tmp_path):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, "-c", _CLOSE_WHILE_OPENING, str(tmp_path)]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE / 1000)
    assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr


def test_nothing_is_saved_over_the_image(app, answers, tmp_path):
    image = tmp_path / "bands.png"
    before = image.read_bytes()
    for name in ("save_model", "save_figure"):
        answers.append(image)
        app.window.commands[name].trigger()
        assert "bands.png" in app.settle().error and image.read_bytes() == before
        app.press("Esc")
