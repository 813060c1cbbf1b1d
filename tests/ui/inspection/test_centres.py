import pytest
from numpy.testing import assert_allclose

from tests.files.helpers import table
from tests.ui.inspection.driving import AWKWARD_NAMES, click_button, copied_rows, rename, slide

BANDS = [(30, 40, 90), (60, 160, 70), (240, 220, 190)]


@pytest.fixture
def shown(app):
    app.window.commands["figure_centres"].trigger()
    return app.settle().find("centres")


def cells(shown):
    return [[shown.item(down, across).text() for across in range(4)] for down in range(shown.rowCount())]


def colours(rows):
    return [[float(row[name]) for name in ("red", "green", "blue")] for row in rows]


def test_the_centres_are_shown_copied_and_saved_in_the_values_of_the_image(app, shown, answers, tmp_path):
    rename(app, AWKWARD_NAMES)
    assert tuple(row[0] for row in cells(shown)) == AWKWARD_NAMES
    assert_allclose([list(map(float, row[1:])) for row in cells(shown)], BANDS, atol=1)
    click_button(app, "copy_centres")
    answers.append(tmp_path / "centres.csv")
    click_button(app, "save_centres")
    app.settle()
    assert_allclose(colours(copied_rows()), BANDS, atol=1)
    assert table(tmp_path / "centres.csv") == copied_rows()


def test_the_table_follows_the_result_and_the_replay(app, shown):
    app.press("Ctrl+Down")
    app.settle()
    final = cells(shown)
    assert len(final) == 2
    slide(app.find("diagnostics_drawer").replay.slider, 0.5, 0)
    app.settle()
    assert cells(shown) != final
    click_button(app, "copy_centres")
    app.settle()
    assert_allclose(colours(copied_rows()), [list(map(float, row[1:])) for row in cells(shown)], atol=0.06)
