"""Starting the application, and its warm-up."""

import os
import subprocess
import sys

import pytest
from fcm_seg.ui import launch, warm_up

from fcm_seg.errors import InputError
from tests.ui.driving import PATIENCE

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="about X displays")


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
