"""Work in the background: failing, cancelling and compiling."""

import threading

from fcm_seg.ui import compiling, session
from fcm_seg.ui.status import COMPILING

from fcm_seg import compiled
from tests.ui.driving import PATIENCE, bands, endless


def test_an_exclusion_that_cannot_be_segmented_stays_until_it_is_undone(app):
    app.press("X")
    app.drag((0.5, 0.5), (179.5, 119.5))
    assert "Nothing can be segmented" in app.settle().error
    assert app.session.document.excluded and not app.labels.any()
    app.press("Ctrl+Z")
    assert app.settle().labels.all()


def test_cancel_stops_the_fit_and_puts_the_control_back(app, monkeypatch, qtbot):
    monkeypatch.setattr(session, "solve", endless)
    app.type_into("clusters", "9")
    qtbot.waitUntil(app.window.status.cancel_button.isVisible)
    app.click(app.window.status.cancel_button)
    assert app.settle().find("clusters").value() == 3 and not app.error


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
