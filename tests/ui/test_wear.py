"""Seeded random use, and kills in its midst. FCM_SEG_WEAR=2000 and FCM_SEG_KILLS=30 make the long runs."""

import gc
import os
import random
import subprocess
import sys
import threading
import time
import weakref
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest
from fcm_seg.ui.panes.frames import render_frame
from fcm_seg.ui.process import tune_process
from PIL import Image
from PySide6.QtWidgets import QApplication

from fcm_seg.files.project import read_project
from fcm_seg.segmentation.fitting import solve
from tests.ui.driving import bands, delete_pending
from tests.ui.random_user import RandomUser

ACTIONS = int(os.environ.get("FCM_SEG_WEAR", 60))
SEED = int(os.environ.get("FCM_SEG_WEAR_SEED", 0))
KILLS = int(os.environ.get("FCM_SEG_KILLS", 1))


def assert_nothing_is_stale(app):
    if app.session.has_result():
        app.window.commands["replay"].setChecked(False)
        app.settle().find("replay_step").setValue(app.find("replay_step").maximum())
    session, frame = app.settle().session, app.window.renderer.frame
    assert "fault" not in app.error
    if session.result is None:
        return
    assert frame.request.result is session.result and frame.request.view == session.view
    assert np.array_equal(solve(session.document.at(session.plane)).labels, app.labels)
    assert app.find("clusters").value() == (session.settings.clusters or 1)
    assert [row.pixels for row in app.window.fractions.rows] == [
        np.count_nonzero(app.labels == number) for number in session.result.numbers
    ]
    fresh = render_frame(frame.request, False, lambda _: None)
    for pane in app.board.in_view:
        assert pane.canvas.picture == fresh.pictures[pane.key]
        assert pane.canvas.visible.clipped(frame.request.window) == pane.canvas.visible


def test_an_image_is_let_go_as_soon_as_another_opens(app, tmp_path):
    gc.disable()
    try:
        app.press("1")
        app.settle().drag((150, 60))
        app.settle().press("Ctrl+Z")
        source = weakref.ref(app.settle().session.result.image.source)
        app.open(bands(tmp_path / "next.png"))
        assert source() is None
    finally:
        gc.enable()


def test_random_use_leaves_no_stale_picture_and_no_growth(new_driver, monkeypatch, tmp_path):
    user = RandomUser(SEED, tmp_path, monkeypatch)
    if ACTIONS >= 200:  # memory is measured with the heap that the launcher sets up
        tune_process()
    app, sizes = new_driver().open(user.first), []
    for step in range(1, ACTIONS + 1):
        user.act(app)
        assert "fault" not in app.error, user.log[-20:]
        if step % 50 == 0:
            user.discards = True
            app, user.discards = new_driver(replacing=app).open(user.first), False
        if step % 10 == 0:
            assert_nothing_is_stale(app)
            delete_pending()
            sizes.append((psutil.Process().memory_info().rss / 2**20, threading.active_count()))
            assert len(QApplication.allWidgets()) < 1500
            alive = Counter(type(each).__name__ for each in gc.get_objects())
            assert alive["MainWindow"] == 1 and alive["Segmentation"] < 5, "Old work is still held."

    user.discards = True
    memory, threads = np.array(sizes).T
    print(f"MB {memory.round().tolist()}, threads {threads.tolist()}")
    half = len(sizes) // 2
    assert threads.max() <= threads.min() + 8 + os.cpu_count()
    if ACTIONS >= 200:  # a short run is still loading kernels
        assert np.median(memory[half:]) < 1.1 * memory[:half].max()


@pytest.mark.parametrize("seed", range(SEED, SEED + KILLS))
def test_a_kill_leaves_every_project_and_export_whole(seed, tmp_path):
    command = [sys.executable, "-m", "tests.ui.random_user", str(seed), tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as window:
        chance = random.Random(seed)
        actions = chance.randrange(30, 90)
        done = list(islice(window.stdout, actions))
        time.sleep(chance.random() * 0.05)
        window.kill()
    assert len(done) == actions
    shown = [
        path for path in tmp_path.rglob("*.*") if "/." not in path.relative_to(tmp_path.parent).as_posix()
    ]
    projects = [path for path in shown if path.suffix == ".fcmseg"]
    assert projects
    for path in projects:
        assert solve(read_project(path).document).labels.any() or read_project(path).document.excluded
    for path in shown:
        if path.suffix == ".png" and path.parent.name != "inputs":
            with Image.open(path) as picture:
                picture.load()
