"""The class list and its commands."""

from fcm_seg.ui.panes.board import MapKey
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMenu

from tests.ui.driving import LEFT, band_labels, choose


def click_cell(app, number, column, double=False):
    tree = app.find("classes")
    spot = tree.visualRect(tree.model().index(number - 1, column)).center()
    QTest.mouseClick(tree.viewport(), LEFT, pos=spot)
    if double:
        QTest.mouseDClick(tree.viewport(), LEFT, pos=spot)


def rename(app, number, name):
    click_cell(app, number, 1, double=True)
    editor = QApplication.focusWidget()
    editor.setText(name)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    app.settle()


def test_names_and_colours_stay_text_and_follow_their_class(app, answers):
    name = "<b>R&D</b> 孔"
    rename(app, 3, name)
    answers.append("#123456")
    click_cell(app, 3, 0, double=True)
    app.type_into("clusters", "5")
    model = app.settle().session.result.model
    number = model.names.index(name) + 1
    assert model.classes[number - 1].colour == "#123456"
    assert not (app.labels[:, :118] == number).any()
    named = [label for label in app.window.findChildren(QLabel) if name in label.text()]
    assert named and all(label.textFormat() == Qt.TextFormat.PlainText for label in named)
    assert "&lt;b&gt;" in app.board.maps[MapKey(number)].title.toolTip()


def test_the_merge_menu_names_the_class_that_goes(app):
    menu = next(each for each in app.window.findChildren(QMenu) if each.title() == "&Merge into")
    menu.aboutToShow.emit()
    assert [each.text() for each in menu.actions()] == ["Merge Class 1 into", "Class 2", "Class 3"]


def test_merge_expand_and_split(app):
    click_cell(app, 3, 1)
    menu = next(each for each in app.window.findChildren(QMenu) if "Merge" in each.title())
    menu.popup(QPoint())
    choose(menu, "Class 1")
    assert band_labels(app) == [1, 2, 1] and app.find("clusters").value() == 2

    click_cell(app, 1, 2)
    assert list(app.settle().board.maps) == [MapKey(1), MapKey(1, 0), MapKey(1, 1), MapKey(2)]
    lit = [
        [sum(app.colour_at(app.board.maps[MapKey(1, part)], x, 60)) > 100 for x in (30, 150)]
        for part in (0, 1)
    ]
    assert sorted(lit) == [[False, True], [True, False]]

    app.window.commands["split_class"].trigger()
    assert band_labels(app) == [1, 2, 3]


def test_hiding_is_on_screen_only_and_ignoring_changes_fractions(app):
    click_cell(app, 2, 4)
    assert band_labels(app) == [1, 2, 3] and MapKey(2) not in app.board.maps
    assert app.colour_at(app.board.segmentation, 90, 60) == app.colour_at(app.board.image, 90, 60)
    app.window.commands["ignore_class"].trigger()
    tree = app.settle().find("classes")
    assert [tree.topLevelItem(place).text(3) for place in range(3)] == ["50.0%", "ignored", "50.0%"]
    app.press("Ctrl+Z", "Ctrl+Z")
    assert MapKey(2) in app.settle().board.maps
