import numpy as np
from fcm_seg.ui.panes.overlays import ColourBar

from tests.files.helpers import save
from tests.pictures import BLUE, CREAM, blend, edge
from tests.ui.inspection.driving import click_button, slide


def test_the_switch_changes_the_map_and_its_colour_bar(new_driver, tmp_path):
    pixels = blend(edge(4), BLUE, CREAM)
    pixels[20:24, 170:174] = (255, 255, 120)  # clearly on cream's side, and yet unlike it
    app = new_driver()
    app.find("clusters").setValue(2)
    app.open(save(tmp_path / "spot.png", pixels))
    pane = app.board.uncertainty
    bar, as_entropy = pane.findChild(ColourBar), sum(app.colour_at(pane, 172, 22))
    assert bar.ends[1] == "1"
    click_button(app, "misfit")
    assert sum(app.settle().colour_at(pane, 172, 22)) > as_entropy + 100
    assert bar.ends[1] == "4+"
    app.press("Shift+E")
    assert sum(app.settle().colour_at(pane, 172, 22)) == as_entropy
    assert app.window.commands["entropy"].isChecked()


def test_the_highlight_follows_its_threshold(soft):
    def tinted():
        now = [soft.settle().colour_at(soft.board.image, x + 0.5, 60) for x in columns]
        return np.abs(np.subtract(now, plain)).sum(axis=1) > 60

    columns = range(80, 120, 2)
    plain = [soft.colour_at(soft.board.image, x + 0.5, 60) for x in columns]
    entropy = soft.session.result.entropy()[60, columns]
    soft.press("U")
    loose = tinted()
    assert loose[entropy > 0.65].all() and not loose[entropy < 0.35].any()
    click_button(soft, "overlays")
    slide(soft.find("highlight"), 0.7, 0.9)
    soft.find("overlay_levels").close()
    assert 0 < tinted().sum() < loose.sum()
    soft.window.commands["show_highlight"].trigger()
    assert not tinted().any()


def test_contours_lie_where_the_membership_reaches_their_level(soft):
    soft.press("C")
    assert soft.session.view.contours == (0.5,)
    click_button(soft, "overlays")
    slide(soft.find("contours"), 0.9)
    soft.find("overlay_levels").close()
    (level,) = soft.settle().session.view.contours
    picture, result = soft.window.renderer.frame.pictures["image"].image, soft.session.result
    drawn = [x for x in range(200) if picture.pixelColor(x, 60).name() == result.model.classes[0].colour]
    assert level > 0.85 and drawn == [np.flatnonzero(result.membership(1)[60] >= level)[-1]]


def test_a_project_keeps_the_overlays_and_their_controls_follow(soft, answers, new_driver, tmp_path):
    soft.press("U", "Shift+M")
    answers.append(tmp_path / "work.fcmseg")
    soft.press("Ctrl+S")
    soft.settle()
    again = new_driver(replacing=soft).open(tmp_path / "work.fcmseg")
    checked = [
        again.window.commands[name].isChecked() for name in ("show_highlight", "show_contours", "misfit")
    ]
    assert checked == [True, False, True] and again.find("highlight_on").isChecked()


def test_the_tour_visits_uncertain_places_in_both_directions(soft):
    viewport, entropy = soft.window.viewport, soft.session.result.entropy()
    click_button(soft, "next_place")
    soft.settle()
    first = viewport.pixel
    assert entropy[first] > 0.9 and viewport.zoom > 4
    soft.press("J")
    assert viewport.pixel != first and entropy[viewport.pixel] > 0.9
    assert soft.window.commands["next_place"].iconText().startswith("2 of ")
    soft.press("Shift+J")
    assert viewport.pixel == first
    soft.type_into("fuzziness", "1.5")
    assert soft.settle().window.commands["next_place"].iconText() == "Worst"


def test_the_tour_of_a_certain_result_says_so(new_driver, tmp_path):
    app = new_driver().open(save(tmp_path / "flat.png", np.zeros((40, 40), np.uint8)))
    app.press("J")
    assert "0 everywhere" in app.settle().window.messages.text("done")
