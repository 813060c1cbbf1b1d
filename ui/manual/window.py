"""The manual's window: the contents or what a search found, beside the page."""

from PySide6.QtCore import QMargins, QSignalBlocker, QSize, Qt, QUrl
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QListWidgetItem, QWidget

from ..widgets import column, having, icon_button, label, row, rule
from .page_view import PageView
from .pages import FRONT_PAGE, Section, anchor, pages, search, sections

_SIZE, _CLEARANCE = QSize(1100, 820), QMargins(20, 40, 20, 40)
_SIDE_WIDTH = 270
_PLACE = Qt.ItemDataRole.UserRole


class ManualWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("fcm-seg manual")
        self._sections = [section for page in pages() for section in sections(page)]
        self.page = PageView()
        self._query = having(QLineEdit(), objectName="manual_search", placeholderText="Search the manual")
        having(self._query, accessibleName="Search the manual", clearButtonEnabled=True)
        self._list = having(QListWidget(), objectName="manual_list", accessibleName="Pages", spacing=2)
        self._list.setFrameShape(QListWidget.Shape.NoFrame)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setWordWrap(True)
        self._caption = having(label(role="muted"), objectName="manual_caption")
        back = icon_button("left", "Back", self.page.backward)
        forward = icon_button("right", "Forward", self.page.forward)
        side = QWidget()
        side.setFixedWidth(_SIDE_WIDTH)
        head = row(back, forward, self._query, spacing=2)
        side.setLayout(column(head, self._caption, self._list, margins=(10, 10, 8, 0)))
        self.setLayout(row(side, rule(vertical=True), self.page, spacing=0))
        self.resize(self.screen().availableSize().shrunkBy(_CLEARANCE).boundedTo(_SIZE))

        self.page.backwardAvailable.connect(back.setEnabled)
        self.page.forwardAvailable.connect(forward.setEnabled)
        self.page.historyChanged.connect(self._follow_page)  # at sourceChanged, `source` is still the old one
        self._query.textChanged.connect(self._fill)
        self._query.returnPressed.connect(self._open_next)
        self._list.currentItemChanged.connect(self._open)
        self._list.itemClicked.connect(self._open)
        QShortcut(QKeySequence.StandardKey.Find, self, self._query.setFocus)
        QShortcut(QKeySequence.StandardKey.Back, self, self.page.backward)
        QShortcut(QKeySequence.StandardKey.Forward, self, self.page.forward)
        self._fill()
        self.page.setSource(QUrl.fromLocalFile(FRONT_PAGE))
        self._query.setFocus()

    def _fill(self) -> None:
        words = self._query.text().split()
        if words:
            listed = search(self._sections, words)
            self._caption.setText(f"Sections found: {len(listed)}" if listed else "Nothing found")
        else:
            listed = [each for each in self._sections if each.heading == each.title]
            self._caption.setText("Contents")
        with QSignalBlocker(self._list):
            self._list.clear()
            for section in listed:
                self._list.addItem(_item(section))
        self.page.highlight(words)
        self._follow_page()

    def _open(self, item: QListWidgetItem | None) -> None:
        if item:
            self.page.setSource(item.data(_PLACE))

    def _open_next(self) -> None:
        if count := self._list.count():
            self._list.setCurrentRow((self._list.currentRow() + 1) % count)

    def _follow_page(self) -> None:
        """Among the contents, mark the page on show."""
        if not self._query.text().split():
            places = [self._list.item(at).data(_PLACE).path() for at in range(self._list.count())]
            shown = self.page.source().path()
            with QSignalBlocker(self._list):
                self._list.setCurrentRow(places.index(shown) if shown in places else -1)


def _item(section: Section) -> QListWidgetItem:
    place, item = QUrl.fromLocalFile(section.page), QListWidgetItem(section.title)
    if section.heading != section.title:
        item.setText(f"{section.title} › {section.heading}")
        place.setFragment(anchor(section.heading))
    item.setData(_PLACE, place)
    return item
