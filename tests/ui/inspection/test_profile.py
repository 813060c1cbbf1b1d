import threading
from dataclasses import replace

import numpy as np
import pytest
from fcm_seg.ui.inspection import profile as profile_module
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from fcm_seg.imaging.source import PixelSize
from tests.files.helpers import pixels_of, save, sheets
from tests.pictures import BLUE, CREAM, blend, edge
from tests.ui.driving import LEFT, PATIENCE, PLAIN
from tests.ui.inspection.driving import AWKWARD_NAMES, click_button, copied_rows, rename


def draw(app, *places, **how):
    app.press("P")
    app.settle().drag(*places, **how)
    return app.settle().find("profile_drawer")


def shown_width(drawer):
    return float(drawer.width_label.text().split()[0])


def test_a_dragged_line_reads_the_width_at_any_fuzziness(soft):
    drawer = draw(soft, (50, 40), (90, 50), (150, 80))
    assert shown_width(drawer) == pytest.approx(16, rel=0.1)
    before = drawer.plot.reading.curves.entropy.sum()
    soft.type_into("fuzziness", "1.2")
    soft.settle()
    assert drawer.plot.reading.curves.entropy.sum() < before / 2
    assert shown_width(drawer) == pytest.approx(16, rel=0.1)


def test_the_width_is_in_real_units_once_the_pixel_size_is_known(soft):
    drawer = draw(soft, (50, 60), (150, 60))
    size = PixelSize(0.25, 0.25, "µm")
    soft.session.change("size", lambda document: replace(document, corrected_pixel_size=size))
    soft.settle()
    assert " µm (" in drawer.width_label.text()
    assert shown_width(drawer) == pytest.approx(4, rel=0.1)


def test_the_curves_are_painted_in_the_colours_of_their_classes(soft):
    plot = draw(soft, (20, 60), (180, 60)).plot
    picture = plot.grab().toImage()

    def highest(x, number):
        colour = soft.session.result.model.classes[number - 1].rgb
        column = np.array([picture.pixelColor(x, y).getRgb()[:3] for y in range(picture.height())])
        return np.abs(column - colour).sum(axis=1).argmin()

    left, right = plot.width() // 5, plot.width() * 7 // 10
    assert highest(left, 1) < 15 < highest(left, 2)
    assert highest(right, 2) < 15 < highest(right, 1)


def test_a_moving_pointer_gets_every_running_answer_and_then_only_the_newest(soft, qtbot, monkeypatch):
    drawer, canvas = draw(soft, (50, 10), (150, 10)), soft.board.image.canvas
    measure, started, gate, ends, shown = (
        profile_module.line_profile,
        threading.Event(),
        threading.Event(),
        [],
        [],
    )

    def held_up(result, start, end):
        assert threading.current_thread() is not threading.main_thread()
        ends.append(round(end[0], -1))
        started.set()
        gate.wait(60)
        return measure(result, start, end)

    monkeypatch.setattr(profile_module, "line_profile", held_up)
    drawer.plotted.connect(lambda: shown.append(round(drawer.plot.reading.profile.distances[-1], -1)))
    QTest.mousePress(canvas, LEFT, PLAIN, soft.position(150, 10))
    for x in (160, 170, 180, 190):
        QTest.mouseMove(canvas, soft.position(x, 10))
        qtbot.waitUntil(started.is_set, timeout=PATIENCE)
    QTest.mouseRelease(canvas, LEFT, PLAIN, soft.position(190, 10))
    gate.set()
    soft.settle()
    assert (ends, shown) == ([160, 190], [110, 140])


def test_shift_keeps_the_line_level_and_escape_takes_back_an_unfinished_one(soft):
    drawer = draw(soft, (50, 40), (150, 70), modifiers=Qt.KeyboardModifier.ShiftModifier)
    line = drawer.tool.line
    assert line.dy() == 0
    soft.drag((20, 100))
    assert drawer.tool.line != line
    soft.press("Esc")
    assert drawer.tool.line == line


def test_the_keyboard_draws_a_line(soft):
    soft.press("P")
    soft.settle().press(*["Left"] * 6, "Return", *["Right"] * 12, "Return", "Down")
    drawer = soft.settle().find("profile_drawer")
    assert drawer.tool.line.dy() == 0
    assert shown_width(drawer) == pytest.approx(16, rel=0.1)


def test_a_line_without_a_boundary_or_outside_the_image_has_no_width(soft):
    drawer = draw(soft, (10, 20), (40, 100))
    assert drawer.plot.reading and not drawer.width_label.text()
    soft.drag((-6, 50), (-9, 110))
    soft.settle()
    assert drawer.plot.reading is None and not soft.window.commands["save_profile"].isEnabled()
    assert not soft.error


def test_closing_the_dock_puts_the_tool_away_and_another_image_clears_the_line(soft, tmp_path):
    drawer = draw(soft, (50, 60), (150, 60))
    soft.press("T")
    assert not drawer.isVisible() and soft.window.tools.current.name == "pan"
    soft.press("P")
    soft.open(save(tmp_path / "other.png", blend(edge(4), BLUE, CREAM)))
    assert drawer.tool.line is None and drawer.plot.reading is None


def test_the_figure_and_the_values_keep_names_as_text(soft, answers, tmp_path):
    rename(soft, AWKWARD_NAMES[:2])
    draw(soft, (50, 60), (150, 60))
    answers.append(tmp_path / "profile.png")
    click_button(soft, "save_profile")
    click_button(soft, "copy_profile")
    soft.settle()
    assert not soft.error and pixels_of(tmp_path / "profile.png").std() > 10
    rows = copied_rows()
    assert list(rows[0]) == ["distance (px)", "'=A1", AWKWARD_NAMES[1], "entropy"]
    assert float(rows[0]["'=A1"]) > 0.95 > 0.05 > float(rows[-1]["'=A1"])


def test_the_values_can_be_saved_for_excel(soft, answers, tmp_path):
    rename(soft, AWKWARD_NAMES[:2])
    draw(soft, (50, 60), (150, 60))
    answers.append(tmp_path / "profile.xlsx")
    click_button(soft, "save_profile_values")
    soft.settle()
    header, first, *_, last = sheets(tmp_path / "profile.xlsx")[0]
    assert header == ("distance (px)", *AWKWARD_NAMES[:2], "entropy") and first[1] > 0.95 > 0.05 > last[1]


def test_the_figure_never_replaces_the_image(soft, answers, tmp_path):
    before = (tmp_path / "edge.png").read_bytes()
    draw(soft, (50, 60), (150, 60))
    answers.append(tmp_path / "edge.png")
    click_button(soft, "save_profile")
    assert "never overwritten" in soft.settle().error
    assert (tmp_path / "edge.png").read_bytes() == before
