"""What the window shows while it has no image."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QProgressBar, QPushButton, QWidget

from .theme import RESOURCES
from .widgets import column, having, label, row

_INVITATION = (
    "Drop an image or a folder here",
    "PNG, JPEG, TIFF, HEIC, DICOM, NIfTI and more, or paste one with Ctrl+V.",
)


class Welcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        logo = QLabel()
        logo.setPixmap(QIcon(str(RESOURCES / "fcm-seg.svg")).pixmap(QSize(84, 84), self.devicePixelRatioF()))
        self._headline, self._detail = label(role="headline"), label(role="muted")
        for text in (logo, self._headline, self._detail):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.open_button = QPushButton("Open an image…")
        having(self.open_button, role="primary", toolTip="Open an image or a project")
        self._progress = having(QProgressBar(), maximum=0, minimumWidth=240)
        actions = row(None, self.open_button, self._progress, None, spacing=10)
        actions.addStrut(36)
        self.setLayout(column(None, logo, self._headline, self._detail, actions, None, spacing=12))
        self.show_activity("")

    def show_activity(self, text: str) -> None:
        headline, detail = ("Getting ready", text) if text else _INVITATION
        self._headline.setText(headline)
        self._detail.setText(detail)
        self._progress.setVisible(bool(text))
        self.open_button.setVisible(not text)
