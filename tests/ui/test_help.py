"""The manual in its window."""

import re

import pytest
from fcm_seg.ui import theme
from fcm_seg.ui.manual.pages import DOCS, pages, search, sections
from fcm_seg.ui.manual.window import ManualWindow
from PySide6.QtCore import QRegularExpression, Qt, QUrl
from PySide6.QtGui import QTextDocument, QTextTable
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from tests.ui.driving import LEFT, PLAIN


@pytest.fixture
def manual(new_driver, qtbot):
    driver = new_driver()
    driver.press("Shift+F1")
    (window,) = driver.window.findChildren(ManualWindow)
    window.resize(900, 300)  # so that any heading can be scrolled to the top
    qtbot.waitUntil(lambda: window.page.height() == 300)
    driver.page, driver.list = window.page, driver.find("manual_list")
    return driver


def show(page, path, fragment=""):
    place = QUrl.fromLocalFile(path)
    place.setFragment(fragment)
    page.setSource(place)


def click_link(page, text):
    cursor = page.document().find(text, 0, QTextDocument.FindFlag.FindCaseSensitively)
    cursor.setPosition(cursor.selectionEnd() - 2)
    page.setTextCursor(cursor)
    QTest.mouseClick(page.viewport(), LEFT, PLAIN, page.cursorRect(cursor).center())


def height_on_screen(page, heading):
    return page.cursorRect(page.document().find(QRegularExpression(f"^{heading}$"))).top()


def test_links_lead_between_folders_to_a_heading_and_back(manual):
    page = manual.page
    assert manual.list.count() == len(list(DOCS.rglob("*.md")))
    click_link(page, "a figure on FCM")
    assert manual.list.currentItem().text() == "A figure for a class on FCM"
    click_link(page, "More on diagnostics")
    assert page.source().fileName() == "inspecting.md" and 0 <= height_on_screen(page, "Diagnostics") < 30
    page.backward()
    page.backward()
    assert manual.list.currentRow() == 0 and "The fcm-seg manual" in page.toPlainText()


def test_every_page_shows_its_tables_and_pictures_and_every_link_has_its_target(manual):
    page, targets, links = manual.page, set(), set()
    for path in pages():
        show(page, path)
        text, document = path.read_text("utf-8"), page.document()
        looks = [look for _, look in page._runs()]
        targets |= {(path, name) for look in looks for name in ("", *look.anchorNames())}
        places = [page.source().resolved(QUrl(look.anchorHref())) for look in looks if look.anchorHref()]
        links |= {(DOCS / each.toLocalFile(), each.fragment()) for each in places if each.isLocalFile()}
        tables = [each for each in document.rootFrame().childFrames() if isinstance(each, QTextTable)]
        assert len(tables) == len(re.findall(r"^ *\|[:| ]*-[-:| ]+$", text, re.MULTILINE)), path
        names = [look.toImageFormat().name() for look in looks if look.isImageFormat()]
        assert len(names) == text.count("!["), path
        for name in names:
            picture = document.resource(QTextDocument.ResourceType.ImageResource, QUrl(name))
            assert 100 < picture.width() / page.devicePixelRatioF() < page.viewport().width(), name
    assert len(links) > len(pages()) and not links - targets


def test_a_search_opens_the_section_with_its_words_marked(manual):
    query = manual.find("manual_search")
    QTest.keyClicks(query, "EXISTING file")
    QTest.keyClick(query, Qt.Key.Key_Return)
    assert manual.list.currentItem().text() == "Exports › What happens to existing files"
    assert {each.cursor.selectedText().lower() for each in manual.page.extraSelections()} == {
        "existing",
        "file",
    }
    assert manual.page.verticalScrollBar().value() > 0
    QTest.keyClicks(query, " (*[\\")
    QTest.keyClick(query, Qt.Key.Key_Return)
    assert manual.find("manual_caption").text() == "Nothing found" and query.isVisible()
    query.clear()
    assert manual.list.currentItem().text() == "Exports" and not manual.page.extraSelections()


def test_headings_rank_first_and_neither_comments_nor_addresses_count(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("# Top\n[a](pores.md) spores\n## Code\n```sh\n# pore pore\n```\n## `Pores`\nnone\n")
    assert [each.heading for each in search(list(sections(path)), ["pore"])] == ["Pores", "Code"]


def test_there_is_one_manual_which_keeps_its_page_and_follows_the_theme(manual):
    show(manual.page, DOCS / "python.md")
    manual.page.window().close()
    manual.window.commands["manual"].trigger()
    (window,) = manual.window.findChildren(ManualWindow)
    assert window.isVisible() and window.page.source().fileName() == "python.md"
    try:
        theme.choose_theme("dark")
        manual.settle()
        code = window.page.document().find("from fcm_seg import").blockFormat()
        assert code.background().color() == theme.colour("hover")
    finally:
        theme.choose_theme("system")


def test_the_shortcuts_fit_a_small_window(app):
    app.window.resize(1280, 680)
    app.window.commands["shortcuts"].trigger()
    (dialog,) = (each for each in app.window.findChildren(QDialog) if "shortcuts" in each.windowTitle())
    assert dialog.width() <= 1280 and dialog.height() <= 680
    dialog.close()
