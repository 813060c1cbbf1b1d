"""Showing a Markdown page. Qt parses it, but gives it no anchors, spacing or pictures that fit."""

from collections.abc import Iterator, Sequence
from itertools import product

from PySide6.QtCore import QEvent, Qt, QTimer, QUrl
from PySide6.QtGui import (
    QFontDatabase,
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from .. import theme
from .pages import anchor

_MARGIN = 22


class PageView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("manual_page")
        self.setAccessibleName("Page")
        self.setFrameShape(QTextBrowser.Shape.NoFrame)
        self.setOpenExternalLinks(True)  # never here, but in the user's browser
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # so pictures keep their room
        self._words: Sequence[str] = ()
        self._resized = QTimer(self, interval=80, singleShot=True)
        self._resized.timeout.connect(self._fit_pictures)
        self.sourceChanged.connect(self._arrive)

    def highlight(self, words: Sequence[str]) -> None:
        """On this page and those that follow."""
        self._words, selections = words, []
        look = QTextCharFormat()
        look.setBackground(theme.colour("accent"))
        look.setForeground(Qt.GlobalColor.white)
        for word in (each for each in words if len(each) > 1):
            found = QTextCursor(self.document())
            while not (found := self.document().find(word, found)).isNull():
                selections.append(selection := QTextEdit.ExtraSelection())
                selection.cursor, selection.format = found, look
        self.setExtraSelections(selections)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resized.start()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.source().isValid():
            self._style()

    def _arrive(self, source: QUrl) -> None:
        self._style()
        self._fit_pictures()
        self.highlight(self._words)
        self.scrollToAnchor(source.fragment())

    def _blocks(self) -> Iterator[QTextBlock]:
        return map(self.document().findBlockByNumber, range(self.document().blockCount()))

    def _runs(self) -> list[tuple[QTextCursor, QTextCharFormat]]:
        """Each stretch of text in one format."""
        runs = []
        for block in self._blocks():
            for run in block.textFormats():
                cursor = QTextCursor(block)
                cursor.setPosition(block.position() + run.start)
                cursor.setPosition(cursor.position() + run.length, QTextCursor.MoveMode.KeepAnchor)
                runs.append((cursor, QTextCharFormat(run.format)))
        return runs

    def _style(self) -> None:
        document = self.document()
        batch = QTextCursor(document)
        batch.beginEditBlock()  # lays the page out once
        document.setDocumentMargin(_MARGIN)
        for block in self._blocks():
            _style_block(block)
        for cursor, look in self._runs():
            if look.anchorHref():
                look.setForeground(theme.colour("accent"))
            if look.fontFixedPitch() or cursor.blockFormat().hasProperty(QTextFormat.Property.BlockCodeFence):
                look.setFontFamilies([QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()])
            cursor.setCharFormat(look)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                _style_table(table)
        batch.endEditBlock()

    def _fit_pictures(self) -> None:
        """Qt would scale them coarsely, so it is handed them at the size that they are shown at."""
        document, ratio = self.document(), self.devicePixelRatioF()
        for cursor, look in self._runs():
            if not look.isImageFormat():
                continue
            picture = look.toImageFormat()
            place = document.baseUrl().resolved(QUrl(picture.name()))
            image = QImage(place.toLocalFile())
            picture.setWidth(width := min(image.width(), self.viewport().width() - 2 * _MARGIN - 2))
            image = image.scaledToWidth(round(width * ratio), Qt.TransformationMode.SmoothTransformation)
            document.addResource(QTextDocument.ResourceType.ImageResource, place, image)
            cursor.setCharFormat(picture)


def _style_block(block: QTextBlock) -> None:
    cursor, shape = QTextCursor(block), block.blockFormat()
    if shape.headingLevel():
        shape.setTopMargin(22)
        shape.setBottomMargin(8)
        target = QTextCharFormat()
        target.setAnchor(True)
        target.setAnchorNames([anchor(block.text())])
        cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        cursor.mergeCharFormat(target)
    elif shape.hasProperty(QTextFormat.Property.BlockCodeFence):
        shape.setBackground(theme.colour("hover"))
        shape.setNonBreakableLines(False)
        shape.setTopMargin(0)
        shape.setBottomMargin(0)
    elif not cursor.currentTable():
        for set_margin in (shape.setTopMargin, shape.setBottomMargin):
            set_margin(4 if block.textList() else 10)
    cursor.setBlockFormat(shape)


def _style_table(table: QTextTable) -> None:
    shape = table.format()
    shape.setBorder(0)
    shape.setBorderCollapse(True)
    shape.setCellSpacing(0)
    shape.setCellPadding(5)
    shape.setTopMargin(6)
    shape.setBottomMargin(10)
    table.setFormat(shape)
    for down, across in product(range(table.rows()), range(table.columns())):
        cell = table.cellAt(down, across)
        lined = cell.format().toTableCellFormat()
        lined.setBottomBorder(1)
        lined.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        lined.setBottomBorderBrush(theme.colour("edge"))
        cell.setFormat(lined)
