"""A small picture of what each preset makes of the image on show. A click takes that preset."""

import textwrap
from functools import partial

from PySide6.QtCore import QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from fcm_seg.display.panes import View
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.trials import trial_document
from fcm_seg.settings import PRESET_NAMES, PRESETS

from .. import compiling, theme
from ..jobs import JobRunner
from ..session import Session
from ..widgets import having, row, tooltip
from ..words import PRESET_HELP
from .thumbnails import thumbnail

_SIZE = QSize(52, 40)
_CAPTION_WIDTH = 9  # characters
_QUIET_MILLISECONDS = 700
_LANE = "preset previews"
_SET_BY_PRESETS = {"preset", *(name for values in PRESETS.values() for name in values)}


class PresetPreviews(QWidget):
    """The pictures are made one at a time while the window is idle, and any other work stops that."""

    chosen = Signal(str)

    def __init__(self, session: Session, jobs: JobRunner) -> None:
        super().__init__()
        self._session, self._jobs = session, jobs
        self._subject: object = None
        self._missing: list[str] = []
        self._buttons = {preset: self._button(preset) for preset in PRESETS}
        self.setLayout(row(*self._buttons.values(), spacing=0))
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._quiet.timeout.connect(self._make_next)
        jobs.changed.connect(self._follow_jobs)
        for signal in (session.documentChanged, session.editAsked, session.imageAsked):
            signal.connect(self._make_way)
        session.resultChanged.connect(self._follow_result)
        session.documentChanged.connect(self._show_choice)
        self._show_choice()

    def showEvent(self, event: QShowEvent) -> None:
        self._quiet.start()

    def _button(self, preset: str) -> QToolButton:
        name = PRESET_NAMES[preset]
        button = having(QToolButton(), objectName=f"preview_{preset}", checkable=True, iconSize=_SIZE)
        having(button, text=textwrap.fill(name, _CAPTION_WIDTH), role="preset", accessibleName=name)
        button.setToolTip(tooltip(f'{name}: {PRESET_HELP[preset]}\nIn Python and commands it is "{preset}".'))
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.clicked.connect(partial(self._choose, preset))
        return button

    def _choose(self, preset: str, *_: object) -> None:
        if preset != self._session.settings.preset:
            self.chosen.emit(preset)
        self._show_choice()

    def _show_choice(self) -> None:
        for preset, button in self._buttons.items():
            button.setChecked(preset == self._session.settings.preset)

    def _make_way(self) -> None:
        self._jobs.drop(_LANE)
        self._quiet.start()

    def _follow_jobs(self) -> None:
        if self._jobs.is_busy_besides(_LANE):
            self._make_way()

    def _follow_result(self) -> None:
        assert self._session.result
        document = self._session.result.document
        image, settings = document.image, document.settings
        own = {name: value for name, value in vars(settings).items() if name not in _SET_BY_PRESETS}
        subject = image.source, image.plane, document.excluded, document.shared.excluded, own
        if subject == self._subject:
            return
        self._make_way()
        is_another = not isinstance(self._subject, tuple) or self._subject[0] is not image.source
        self._subject, self._missing = subject, [] if image.is_lazy else list(self._buttons)
        if is_another:
            blank = QPixmap(_SIZE)
            blank.fill(theme.colour("canvas"))
            style = Qt.ToolButtonStyle
            for button in self._buttons.values():
                button.setIcon(QIcon() if image.is_lazy else QIcon(blank))
                button.setToolButtonStyle(
                    style.ToolButtonTextOnly if image.is_lazy else style.ToolButtonTextUnderIcon
                )

    def _make_next(self) -> None:
        session = self._session
        if not (self._missing and session.result and self.isVisible()):
            return
        if self._jobs.is_busy() or not session.is_current or compiling.is_warming():
            return self._quiet.start()
        view = View(opacity=0.85, contrast=session.view.contrast, channels=session.view.channels)
        work = partial(
            _preview, session.result.document, self._missing[0], view, _SIZE * self.devicePixelRatioF()
        )
        self._jobs.submit(_LANE, work, self._show_preview, lambda _: self._show_preview(None))

    def _show_preview(self, picture: QImage | None) -> None:
        """A preset that fails gets no picture, and says why when it is chosen."""
        button = self._buttons[self._missing.pop(0)]
        if picture is not None:
            picture.setDevicePixelRatio(self.devicePixelRatioF())
            button.setIcon(QIcon(QPixmap.fromImage(picture)))
        QTimer.singleShot(0, self, self._make_next)


def _preview(document: Document, preset: str, view: View, size: QSize, progress: Progress) -> QImage:
    result = solve(trial_document(document, preset), progress)
    picture = thumbnail(result, view, size, Qt.AspectRatioMode.KeepAspectRatioByExpanding)
    middle = QRect(picture.rect().topLeft(), size)
    middle.moveCenter(picture.rect().center())
    return picture.copy(middle)
