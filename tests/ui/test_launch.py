"""Starting the application, and its warm-up."""

import os
import subprocess
import sys
from unittest.mock import Mock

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


def test_a_shortcut_opens_its_file_and_gives_libraries_streams_to_write_to(monkeypatch):
    def run(path):
        for stream in (sys.stdout, sys.stderr):
            with stream:
                stream.write("µm \udcff")
        return {"my photo.png": 0}[path]

    monkeypatch.setattr(launch, "run", run)
    for name, value in {"argv": ["fcm-seg-window", "my photo.png"], "stdout": None, "stderr": None}.items():
        monkeypatch.setattr(sys, name, value)
    assert launch.main() == 0


def test_without_a_console_windows_shows_why_the_window_cannot_start(monkeypatch):
    monkeypatch.setattr(launch, "run", Mock(side_effect=InputError("Qt is missing.")))
    monkeypatch.setattr(launch.ctypes, "windll", Mock(), raising=False)
    for name, value in {"platform": "win32", "stderr": None}.items():
        monkeypatch.setattr(sys, name, value)
    assert launch.main() == 1
    sys.stderr.close()
    assert "Qt is missing." in launch.ctypes.windll.user32.MessageBoxW.call_args.args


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
