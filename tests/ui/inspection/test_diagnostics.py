import subprocess
import sys
import threading

import numpy as np
import pytest
from fcm_seg.ui import theme
from fcm_seg.ui.inspection import diagnostics as diagnostics_module
from fcm_seg.ui.inspection.diagnostics import FIGURE_TITLES
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from fcm_seg.plots.diagnostics import FIGURES
from tests.files.helpers import pixels_of, save
from tests.ui.driving import PATIENCE
from tests.ui.inspection.driving import AWKWARD_NAMES, click_button, copied_rows, rename, slide


@pytest.fixture
def drawn(monkeypatch):
    """The name and options of each figure that is drawn."""
    calls, draw = [], diagnostics_module._draw

    def spy(name, diagnosis, figure, **options):
        assert threading.current_thread() is not threading.main_thread()
        calls.append((name, options))
        return draw(name, diagnosis, figure, **options)

    monkeypatch.setattr(diagnostics_module, "_draw", spy)
    return calls


def opened(app):
    app.press("D")
    return app.settle().find("diagnostics_drawer")


def test_the_dock_offers_every_figure():
    assert {name: figure.title for name, figure in FIGURES.items()} == FIGURE_TITLES


def test_the_docks_load_nothing_slow():
    slow = {"matplotlib", "sklearn", "scipy.optimize"}
    code = f"import sys, fcm_seg.ui.window; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_it_is_closed_at_first_and_draws_only_while_open(app, drawn):
    app.press("Ctrl+Down")
    assert not app.settle().find("diagnostics_drawer").isVisible() and not drawn
    drawer = opened(app)
    assert drawer.chart.image and not drawer.chart.is_stale
    app.press("D", "Ctrl+Up")
    drawn.clear()
    app.settle()
    assert not drawn


def test_every_figure_is_drawn_with_awkward_names_at_the_size_of_its_room(app):
    rename(app, AWKWARD_NAMES)
    chart, pictures = opened(app).chart, set()
    for name in FIGURE_TITLES:
        click_button(app, f"figure_{name}")
        assert not app.settle().error
        room = chart.size() * chart.devicePixelRatioF()
        assert abs(chart.image.width() - room.width()) <= 1 >= abs(chart.image.height() - room.height())
        pictures.add(bytes(chart.image.constBits()))
    assert len(pictures) == len(FIGURE_TITLES)


def test_the_figure_follows_the_theme_and_is_saved_on_white(app, answers, tmp_path):
    chart = opened(app).chart
    try:
        theme.choose_theme("dark")
        app.settle()
        assert chart.image.pixelColor(0, 0) == theme.colour("surface")
        for kind in ("png", "svg", "pdf"):
            answers.append(tmp_path / f"figure.{kind}")
            click_button(app, "save_diagnostic")
        app.settle()
    finally:
        theme.choose_theme("light")
    assert tuple(pixels_of(tmp_path / "figure.png")[0, 0, :3]) == (255, 255, 255)
    assert b"<svg" in (tmp_path / "figure.svg").read_bytes()
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_options_reach_the_figure(app, drawn):
    opened(app)
    click_button(app, "figure_feature_space")
    QTest.keyClick(app.find("feature_view"), Qt.Key.Key_Down)
    QTest.keyClick(app.find("feature_y"), Qt.Key.Key_Down)
    QTest.keyClick(app.find("feature_blend"), Qt.Key.Key_Space)
    app.settle()
    assert drawn[-1] == ("feature_space", {"step": None, "view": (0, 2), "blend": True})
    click_button(app, "figure_cluster_counts")
    app.type_into("most_clusters", "4")
    assert not app.settle().error and drawn[-1][1]["counts"] == range(2, 5)


def test_advice_and_indices_follow_the_fit(soft):
    findings = opened(soft).findings
    assert "no sign of trouble" in findings.advice.text()
    crisp = float(findings.values["partition_coefficient"].text())
    soft.session.change_settings("cap", fuzziness=4.0, max_iterations=1, tolerance=1e-9)
    soft.settle()
    assert "not converged" in findings.advice.text()
    assert 0.5 < float(findings.values["partition_coefficient"].text()) < crisp <= 1


def test_a_reopened_project_draws_without_a_replay_until_it_is_fitted_again(
    app, answers, new_driver, tmp_path
):
    answers.append(tmp_path / "work.fcmseg")
    app.press("Ctrl+S")
    app = new_driver(replacing=app.settle()).open(tmp_path / "work.fcmseg")
    drawer = opened(app)
    click_button(app, "figure_feature_space")
    assert not app.settle().error and drawer.chart.image
    assert "no iterations" in drawer.findings.advice.text()
    assert not drawer.replay.play.isEnabled() and not drawer.replay.slider.isEnabled()
    app.click("refit_button")
    app.settle()
    assert drawer.replay.slider.isEnabled() and not app.find("refit_button").isVisible()


def test_the_slider_steps_the_panes_and_the_figure_but_never_what_is_exported(soft, answers, drawn, tmp_path):
    # Noise has no clusters of its own, so the fit travels far from its start.
    soft.open(
        save(tmp_path / "noise.png", np.random.default_rng(0).integers(0, 256, (120, 200, 3), np.uint8))
    )
    soft.find("preset").setValue("plain")
    soft.type_into("clusters", "4")
    drawer, result = opened(soft), soft.session.result
    slide(drawer.replay.slider, 0.5, 0)
    shown = soft.settle().window.renderer.frame.request.result
    assert (shown.model.prototypes.centres != result.model.prototypes.centres).any()
    assert (shown.labels != result.labels).any()
    assert drawn[-1][1]["step"] == 0 and "step 0" in soft.board.segmentation.note.text()

    answers.append(tmp_path / "out")
    soft.press("Ctrl+E", "Ctrl+Shift+T")
    soft.settle()
    assert (pixels_of(tmp_path / "out/labels.png") == result.labels).all()
    assert [int(row["pixels"]) for row in copied_rows()] == [
        (result.labels == k).sum() for k in result.numbers
    ]
    soft.press("D")
    assert soft.settle().window.renderer.frame.request.result is result
    assert not soft.board.segmentation.note.text()


def test_playing_opens_the_dock_and_runs_from_the_start_to_the_result(soft, drawn, qtbot):
    replay = soft.find("diagnostics_drawer").replay
    soft.press("R")
    qtbot.waitUntil(lambda: not replay.play.isChecked(), timeout=PATIENCE)
    soft.settle()
    steps = list(dict.fromkeys(options["step"] for _, options in drawn))
    assert steps == [*range(replay.slider.maximum()), None]
    assert soft.session.shown is soft.session.result


def test_keys_step_the_replay_and_a_change_ends_it(soft):
    replay = opened(soft).replay
    soft.press("Alt+Right", "Alt+Right", "Alt+Left")
    assert replay.step == 0
    soft.settle().type_into("fuzziness", "1.5")
    assert soft.settle().session.shown is soft.session.result and replay.step is None


def test_the_replay_is_saved_as_a_gif(soft, answers, tmp_path):
    replay = opened(soft).replay
    answers.append(tmp_path / "fit.gif")
    click_button(soft, "save_replay")
    assert not soft.settle().error
    with Image.open(tmp_path / "fit.gif") as film:
        assert film.n_frames == replay.slider.maximum()


@pytest.mark.parametrize("clusters", [2, 20])
def test_no_dock_widens_a_laptop_window_or_crowds_out_the_panes(soft, clusters):
    soft.window.resize(1366, 710)
    soft.type_into("clusters", str(clusters))
    rename(soft, ["a long name " * 20])
    sizes = {}
    for key in "PTDKDP":
        soft.press(key)
        assert soft.settle().window.size().toTuple() == (1366, 710)
        assert min(soft.board.image.canvas.size().toTuple()) > 110
        assert sizes.setdefault(key, soft.board.size()) == soft.board.size()
    assert sizes["P"].height() > sizes["D"].height()


def test_a_random_walker_is_named_and_has_no_replay(app):
    app.press("Alt+2", "Shift+N")
    for key, x in (("1", 30), ("2", 150)):
        app.settle().press(key)
        app.drag((x, 40), (x, 80))
    assert app.settle().session.result.predictor.uses_walker
    drawer = opened(app)
    assert (
        "random walker" in drawer.findings.advice.text() and "Converged" not in drawer.findings.advice.text()
    )
    assert not drawer.replay.play.isEnabled() and not app.find("refit_button").isVisible()
