from dataclasses import replace

import numpy as np
import pytest
from fcm_seg.ui.inspection import table as table_module

from fcm_seg.imaging.source import PixelSize
from tests.files.helpers import save, sheets
from tests.files.helpers import table as rows_of
from tests.pictures import BLUE, CREAM, blend, disc
from tests.ui.inspection.driving import AWKWARD_NAMES, click_button, click_dock_button, copied_rows, rename

CENTRES = ((300, 300), (300, 900), (700, 600))


def column(app, heading):
    table = app.find("measurements")
    headings = [table.horizontalHeaderItem(place).text() for place in range(table.columnCount())]
    return [table.item(row, headings.index(heading)).text() for row in range(table.rowCount())]


@pytest.fixture
def measured(monkeypatch):
    """The results that a detailed table was computed for."""
    results, class_table = [], table_module.class_table

    def spy(result, progress):
        results.append(result)
        return class_table(result, progress=progress)

    monkeypatch.setattr(table_module, "class_table", spy)
    return results


def test_discs_are_counted_at_full_size_in_real_units(new_driver, answers, tmp_path):
    cover = sum(disc((1000, 1300), centre, 80) for centre in CENTRES)
    app = new_driver()
    app.find("clusters").setValue(2)
    app.open(save(tmp_path / "discs.png", blend(cover, CREAM, BLUE)))
    size = PixelSize(0.5, 0.25, "µm")
    app.session.change("size", lambda document: replace(document, corrected_pixel_size=size))
    click_dock_button(app, "table")
    app.settle()
    assert app.window.renderer.frame.request.step > 1
    assert column(app, "Pixels")[0] == f"{int(cover.sum()):,}"
    assert column(app, "Area (µm²)")[0] == f"{cover.sum() / 8:,.0f}"
    assert column(app, "Objects") == ["3", "1"]
    assert column(app, "Mean blue") == ["110.0", "200.0"]

    answers.append(tmp_path / "objects.csv")
    click_button(app, "save_objects")
    app.settle()
    discs = [row for row in rows_of(tmp_path / "objects.csv") if row["class"] == "1"]
    assert [(float(row["centroid_y"]), float(row["centroid_x"])) for row in discs] == list(CENTRES)


def test_it_is_computed_only_while_open_and_only_after_the_panes(app, measured):
    app.press("Ctrl+Down")
    assert not app.settle().error and not measured
    app.press("T")
    assert len(column(app.settle(), "Class")) == 2
    early = []
    app.window.resultShown.connect(lambda: early.append(app.session.result in measured))
    app.press("Ctrl+Up")
    assert not app.find("measurements").isEnabled()  # old numbers look old
    assert column(app.settle(), "Fraction") == ["33.33%"] * 3 and app.find("measurements").isEnabled()
    assert early == [False]
    app.press("T", "Ctrl+Down")
    app.settle()
    assert len(measured) == 2


def test_names_stay_text_in_the_table_the_clipboard_and_the_file(app, answers, tmp_path):
    rename(app, AWKWARD_NAMES)
    app.press("T")
    assert column(app.settle(), "Class") == list(AWKWARD_NAMES)
    assert "<b>" not in app.find("measurements").item(1, 0).toolTip()
    answers.append(tmp_path / "classes.csv")
    click_button(app, "save_table")
    app.find("measurements").setFocus()
    app.press("Ctrl+C")
    app.settle()
    rows = rows_of(tmp_path / "classes.csv")
    assert rows == copied_rows()
    assert [row["name"] for row in rows] == ["'=A1", *AWKWARD_NAMES[1:]]
    assert [int(row["pixels"]) for row in rows] == np.bincount(app.labels.ravel())[1:].tolist()
    assert float(rows[2]["mean_red"]) == pytest.approx(240, abs=1)


@pytest.mark.parametrize("button", ["save_table", "save_objects"])
def test_tables_can_be_saved_for_excel(app, answers, tmp_path, button):
    rename(app, AWKWARD_NAMES)
    app.press("T")
    answers.append(tmp_path / "table.xlsx")
    click_button(app.settle(), button)
    app.settle()
    header, *rows = sheets(tmp_path / "table.xlsx")[0]
    assert {row[header.index("name")] for row in rows} == set(AWKWARD_NAMES)
    assert sum(row[header.index("pixels")] for row in rows) == app.labels.size


def test_a_copy_waits_for_the_newest_result_even_with_the_dock_closed(app):
    app.press("Ctrl+Down", "Ctrl+Shift+T")
    app.settle()
    assert [row["class"] for row in copied_rows()] == ["1", "2"]


def test_an_ignored_class_has_no_fraction(app):
    app.press("T")
    app.window.commands["ignore_class"].trigger()
    assert column(app.settle(), "Fraction") == ["ignored", "50.00%", "50.00%"]


def test_the_dock_that_was_open_comes_back_in_the_next_window(app, new_driver, tmp_path):
    app.press("D", "T")
    again = new_driver(replacing=app).open(tmp_path / "bands.png")
    assert not again.find("diagnostics_drawer").isVisible()
    assert sum(int(text.replace(",", "")) for text in column(again, "Pixels")) == again.labels.size
