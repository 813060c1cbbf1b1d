"""The window in someone else's script."""

import gc
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from fcm_seg.ui import MainWindow
from PySide6.QtWidgets import QWidget

from tests.ui.driving import PATIENCE, bands, delete_pending, endless

PAGE = Path(__file__).parents[2] / "docs/python.md"
_QUIT_AT_THE_RESULT = """
import sys
from PySide6.QtCore import QSettings
from fcm_seg.ui import MainWindow
QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, ".")
show = MainWindow.show
MainWindow.show = lambda window: (window.resultShown.connect(window.close), show(window))
"""


@pytest.mark.parametrize(
    ("name", "value"),
    [("preset", "plain"), ("standardise", True), ("white_level", 300.0), ("channels", (0, 2)), ("seed", 7)],
)
def test_every_kind_of_control_takes_set_value(app, qtbot, name, value):
    with qtbot.waitSignal(app.window.resultShown, timeout=PATIENCE):
        app.find(name).setValue(value)
    assert getattr(app.session.result.model.settings, name) == value


def test_the_result_that_follows_open_is_the_new_image_with_the_controls_since_set(app, qtbot, tmp_path):
    with qtbot.waitSignal(app.window.resultShown, timeout=PATIENCE):
        app.window.open(bands(tmp_path / "next.png", 900, 1200))
        app.find("clusters").setValue(2)
    assert app.labels.shape == (900, 1200) and app.labels.max() == 2


def test_a_window_leaves_the_interpreter_as_it_was(new_driver, monkeypatch, tmp_path):
    calls = []
    for module, name in ((sys, "setswitchinterval"), (gc, "set_threshold"), (gc, "freeze")):
        monkeypatch.setattr(module, name, lambda *_, name=name: calls.append(name))
    new_driver().open(bands(tmp_path / "bands.png")).window.close()
    assert not calls


def test_a_window_deleted_with_its_parent_stops_its_jobs(tidy):
    host, started, threads = QWidget(), threading.Event(), threading.active_count()
    MainWindow(host).jobs.submit("test", lambda progress: (started.set(), endless(progress)))
    assert started.wait(PATIENCE / 1000)
    host.deleteLater()
    delete_pending()
    assert threading.active_count() == threads


def test_the_manuals_script_runs(tmp_path):
    (snippet,) = re.findall(r"```python\n(from PySide6.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    bands(tmp_path / "photo.jpg")
    ended = subprocess.run(
        [sys.executable, "-c", _QUIT_AT_THE_RESULT + snippet],
        cwd=tmp_path,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        timeout=PATIENCE / 1000,
    )
    assert ended.returncode == 0 and "Class 4" in ended.stdout, ended.stderr
