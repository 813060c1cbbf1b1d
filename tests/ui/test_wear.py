"""Seeded random use. FCM_SEG_WEAR=500 makes the long run."""

import gc
import os
import random
import threading
import weakref
from collections import Counter

import numpy as np
import psutil
import tifffile
from fcm_seg.ui import dialogs
from fcm_seg.ui.panes.frames import render_frame
from fcm_seg.ui.process import tune_process
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fcm_seg.segmentation.fitting import solve
from tests.ui.driving import bands, delete_pending

ACTIONS = int(os.environ.get("FCM_SEG_WEAR", 60))
COMMANDS = (
    *(
        "undo",
        "undo",
        "redo",
        "more_clusters",
        "fewer_clusters",
        "preset_classes",
        "preset_regions",
        "preset_plain",
    ),
    *(
        "split_class",
        "hide_class",
        "ignore_class",
        "expand_class",
        "next_class",
        "clear_marks",
        "clear_excluded",
    ),
    *("zoom_in", "zoom_out", "fit", "enlarge", "enlarge_map", "fill", "outlines", "blend", "next_plane"),
    *("export_masks", "save", "cancel", "copy_pane"),
)
INSPECTIONS = (
    *("show_table", "show_cutout", "show_diagnostics", "copy_table", "copy_cutout", "two_strokes"),
    *("entropy", "misfit", "next_place", "show_highlight", "show_contours", "replay", "next_step", "refit"),
    *("figure_convergence", "figure_feature_space", "figure_dendrogram"),
)
TOOLS = (
    *("class_1", "class_2", "class_3", "new_class", "erase"),
    *("exclude_brush", "exclude_rectangle", "pan", "profile"),
)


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
    chance = random.Random(int(os.environ.get("FCM_SEG_WEAR_SEED", 0)))
    tifffile.imwrite(tmp_path / "z.tif", np.random.default_rng(0).integers(0, 4000, (5, 50, 70), np.uint16))
    (tmp_path / "bad.png").write_text("no")
    files = [
        bands(tmp_path / "a.png"),
        bands(tmp_path / "b.tif", 700, 1000),
        bands(tmp_path / "c.png", 16, 16),
    ]
    files += [tmp_path / name for name in ("z.tif", "bad.png", "work.fcmseg")]
    monkeypatch.setattr(dialogs, "ask", lambda parent, question, answers: answers[-1])
    monkeypatch.setattr(dialogs, "choose_folder", lambda *_: tmp_path / "out")
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "work.fcmseg")

    if ACTIONS >= 200:  # memory is measured with the heap that the launcher sets up
        tune_process()
    app, sizes = new_driver().open(files[0]), []
    for step in range(1, ACTIONS + 1):
        roll, bounds = chance.random(), app.window.viewport.bounds
        if roll < 0.02:
            app = new_driver(replacing=app).open(files[0])
        elif roll < 0.1:
            app.window.open(chance.choice(files))
        elif roll < 0.25:
            app.find(chance.choice(("clusters", "fuzziness", "position_weight", "smoothing"))).stepBy(
                chance.randint(-3, 4)
            )
        elif roll < 0.5:
            app.window.commands[chance.choice(TOOLS)].trigger()
            places = [(chance.random() * bounds.width(), chance.random() * bounds.height()) for _ in range(3)]
            app.drag(*places, canvas=app.board.leading)
        else:
            app.window.findChild(QAction, chance.choice(INSPECTIONS if roll < 0.7 else COMMANDS)).trigger()
        QTest.qWait(chance.choice((0, 0, 3, 20)))
        assert "fault" not in app.error
        if step % 10 == 0:
            assert_nothing_is_stale(app)
            delete_pending()
            sizes.append((psutil.Process().memory_info().rss / 2**20, threading.active_count()))
            assert len(QApplication.allWidgets()) < 1500
            alive = Counter(type(each).__name__ for each in gc.get_objects())
            assert alive["MainWindow"] == 1 and alive["Segmentation"] < 5, "Old work is still held."

    memory, threads = np.array(sizes).T
    print(f"MB {memory.round().tolist()}, threads {threads.tolist()}")
    half = len(sizes) // 2
    assert threads.max() <= threads.min() + 8 + os.cpu_count()
    if ACTIONS >= 200:  # a short run is still loading kernels
        assert np.median(memory[half:]) < 1.1 * memory[:half].max()
