"""Numbers that are typed and copied, in English and German."""

import pytest
from fcm_seg.ui.pixel_size import PixelSizeDialog
from PySide6.QtCore import QLocale
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLabel, QWidget

from fcm_seg.segmentation.edits import restyle


@pytest.fixture(params=["en_US", "de_DE"])
def mark(request):
    before = QLocale()
    QLocale.setDefault(QLocale(request.param))
    yield QLocale().decimalPoint()
    QLocale.setDefault(before)


def grouped(mark):
    return "1,000" if mark == "." else "1.000"


def test_a_pixel_size_is_taken_as_meant_or_refused(mark, app):
    dialog = PixelSizeDialog(app.window, None)
    width = dialog.findChild(QWidget, "pixel_width")
    accept = dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok)
    meant = {"0,0174": 0.0174, "0.0174": 0.0174, "2/115": 2 / 115}
    for text in (*meant, grouped(mark), "5 nm", "-1", "0"):
        width.clear()
        QTest.keyClicks(width, text)
        assert width.text() == text and accept.isEnabled() == (text in meant)
        if text in meant:
            assert dialog.pixel_size == (meant[text], meant[text], "µm")
        else:
            assert text in dialog.findChild(QWidget, "lengths_reading").text()


def test_settings_are_taken_as_meant(mark, app):
    for name, text, value in (
        ("fuzziness", "1,5", 1.5),
        ("fuzziness", "2.5", 2.5),
        ("position_weight", "0,004", 0.004),
        ("smoothing", "3/8", 0.375),
        ("tolerance", "0,001", 0.001),
        ("speck_size", "12", 12),
        ("speck_size", "0", 0),
        ("clusters", "Auto", None),
    ):
        app.type_into(name, text)
        assert getattr(app.settle().session.settings, name) == value and not app.error
    assert app.find("position_weight").text() == f"0{mark}004"


def test_other_text_is_refused_and_changes_nothing(mark, app):
    app.press("M")
    before = app.session.settings
    for name, text in (
        ("fuzziness", "25"),
        ("fuzziness", "0,5"),
        ("position_weight", grouped(mark)),
        ("white_level", grouped(mark)),
        ("smoothing", "-1"),
        ("clusters", "100"),
        ("clusters", "1"),
        ("clusters", "2,5"),
        ("speck_size", "1.5"),
        ("seed", "99999999999"),
        ("brush_radius", "2,5"),
        ("most_clusters", "40"),
    ):
        shown = app.find(name).text()
        app.type_into(name, text)
        assert text in app.error and app.find(name).text() == shown
        assert app.session.settings == before
        app.window.messages.dismiss("error")


def test_a_copied_table_has_the_locales_decimal_mark_and_names_stay_text(mark, app):
    for number, name in enumerate(("1.5", "Fe2.5, hard", "3/4"), 1):
        app.session.edit("name", lambda result, number=number, name=name: restyle(result, number, name=name))
    app.settle().window.commands["copy_table"].trigger()
    app.settle()
    header, *rows = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert [row[header.index("name")] for row in rows] == ["'1.5", "Fe2.5, hard", "'3/4"]
    assert {row[header.index("fraction")] for row in rows} == {f"0{mark}333333333"}


def test_tables_and_the_status_bar_show_the_locales_decimal_mark_and_names_as_typed(mark, app):
    app.session.edit("name", lambda result: restyle(result, 1, name="Fe2.5, hard"))
    app.press("T")
    table = app.settle().find("table_drawer").table
    pixels = "7,200" if mark == "." else "7\u202f200"
    assert [table.item(0, at).text() for at in range(3)] == ["Fe2.5, hard", pixels, f"33{mark}33%"]
    for place in (40, 20):
        QTest.mouseMove(app.board.image.canvas, app.position(place, place))
    readout = app.settle().window.statusBar().readout.text()
    assert f"Fe2.5, hard: 1{mark}00" in readout and f"entropy 0{mark}0" in readout


def test_a_level_shows_the_locales_decimal_mark(mark, app):
    level = app.find("softness").parentWidget()
    assert f"0{mark}50" in [each.text() for each in level.findChildren(QLabel)]
