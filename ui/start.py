"""The panel beside a sample, from which recent work and a sample for each job are one click away."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PIL import Image, ImageOps
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QImage, QPixmap, QShowEvent
from PySide6.QtWidgets import QLabel, QMainWindow, QPushButton, QScrollArea, QSizePolicy, QToolButton, QWidget

from .commands import Commands
from .files.opening import Opener
from .files.recent import recent_files
from .files.samples import SampleImage
from .inspection.drawer import Drawer
from .jobs import JobRunner
from .widgets import ElidedLabel, column, having, icon_button, label, row, tooltip

_WIDTH = 226
_LEAST_BESIDE = 700  # with less than this left for the panes, the panel gives way
_THUMBNAIL = 36
_MOST_RECENT = 3


class StartPanel(QScrollArea):
    """It stays until the user's own work is open. It also opens and closes the dock of each sample's job."""

    def __init__(self, window: QMainWindow, jobs: JobRunner, commands: Commands, opener: Opener) -> None:
        super().__init__(widgetResizable=True)
        self._window, self._jobs, self._opener = window, jobs, opener
        self._drawer: Drawer | None = None  # that the sample on show has opened
        self.action = commands.add("show_start", "St&art panel", "view/docks", self._suit_room, checked=True)
        self._recent, self._recent_heading = column(spacing=0), label("Recent", "heading")
        self._cards = {sample: _Card(sample, self.fontMetrics().height()) for sample in opener.samples}
        for sample, card in self._cards.items():
            card.clicked.connect(lambda _=False, sample=sample: self._choose(sample))
        open_button = having(QPushButton("Open an image…"), role="primary", toolTip=opener.action.toolTip())
        open_button.clicked.connect(opener.choose)
        top = row(open_button, icon_button("close", "Close the start panel", self.action.trigger))
        parts = (
            top,
            self._recent_heading,
            self._recent,
            label("Samples", "heading"),
            column(*self._cards.values(), spacing=0),
        )
        sheet = QWidget()
        sheet.setLayout(column(*parts, None, margins=(8, 8, 6, 6)))
        self.setWidget(sheet)
        having(self, objectName="start_panel", maximumWidth=_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # never widens the window
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        opener.opened.connect(self._follow_opening)
        opener.recentCleared.connect(self._list_recent)

    def beside(self, pages: QWidget) -> QWidget:
        """A widget with `pages`, and this panel to their right while there is room."""
        both, layout = QWidget(), row(pages, self, spacing=0)
        layout.setStretch(1, 1)
        pages.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        both.setLayout(layout)
        both.installEventFilter(self)
        return both

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self.parent() and event.type() == QEvent.Type.Resize:
            self._suit_room()
        return super().eventFilter(watched, event)

    def showEvent(self, event: QShowEvent) -> None:
        self._list_recent()
        pictures = [tuple(sample.paths) for sample in self._cards]
        if any(card.picture.pixmap().isNull() for card in self._cards.values()):
            self._jobs.submit("samples", lambda _: [*map(_thumbnail, pictures)], self._show_thumbnails)

    def close_drawer(self) -> None:
        """Close the dock that a sample has opened, since the user did not ask for it."""
        if self._drawer:
            self._drawer.hide()
        self._drawer = None

    def _choose(self, sample: SampleImage) -> None:
        self._mark_sample()  # a card is lit once its sample is on show, which may never be
        self._opener.open_sample(sample)

    def _follow_opening(self) -> None:
        sample = self._opener.sample
        self.close_drawer()
        self.action.setChecked(sample is not None)
        self._suit_room()
        self._mark_sample()
        if (
            sample
            and (drawer := self._window.findChild(Drawer, f"{sample.drawer}_drawer"))
            and drawer.isHidden()
        ):
            self._drawer = drawer
            drawer.action.trigger()

    def _mark_sample(self) -> None:
        for sample, card in self._cards.items():
            card.setChecked(sample is self._opener.sample)

    def _suit_room(self) -> None:
        both = self.parentWidget()
        assert both
        self.setVisible(self.action.isChecked() and both.width() >= _WIDTH + _LEAST_BESIDE)

    def _list_recent(self) -> None:
        while item := self._recent.takeAt(0):
            item.widget().deleteLater()  # type: ignore[union-attr]
        paths = [Path(name) for name in recent_files()[:_MOST_RECENT]]
        self._recent_heading.setVisible(bool(paths))
        for path in paths:
            button = _Entry(path.name, str(path), self.fontMetrics().height())
            button.setLayout(row(ElidedLabel(path.name), margins=(5, 0, 2, 0)))
            button.clicked.connect(lambda _=False, path=path: self._opener.open(path))
            self._recent.addWidget(button)

    def _show_thumbnails(self, pictures: Sequence[QImage]) -> None:
        for card, picture in zip(self._cards.values(), pictures, strict=True):
            card.picture.setPixmap(QPixmap.fromImage(picture))


class _Entry(QToolButton):
    """A button across the panel, to be filled with labels."""

    def __init__(self, name: str, tip: str, inner_height: int) -> None:
        super().__init__()
        having(self, accessibleName=name, toolTip=tooltip(tip))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedHeight(inner_height + 8)


class _Card(_Entry):
    def __init__(self, sample: SampleImage, line_height: int) -> None:
        super().__init__(sample.job, sample.advice, max(_THUMBNAIL, 2 * line_height))
        having(self, objectName=f"sample_{sample.name}_card", checkable=True)
        self.picture = having(QLabel(), scaledContents=True)
        self.picture.setFixedSize(_THUMBNAIL, _THUMBNAIL)
        words = column(ElidedLabel(sample.job, "title"), ElidedLabel(sample.subject, "muted"), spacing=0)
        self.setLayout(layout := row(self.picture, words, spacing=8, margins=(4, 4, 2, 4)))
        layout.setStretch(1, 1)


@cache
def _thumbnail(paths: tuple[Path, ...]) -> QImage:
    side = 3 * _THUMBNAIL  # sharp on any screen
    whole, width = Image.new("RGB", (side, side)), side // len(paths)
    for place, path in enumerate(paths):
        with Image.open(path) as picture:
            whole.paste(ImageOps.fit(picture, (width, side)), (place * width, 0))
    return QImage(whole.tobytes(), side, side, 3 * side, QImage.Format.Format_RGB888).copy()
