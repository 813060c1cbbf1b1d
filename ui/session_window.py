"""The base of the main window, which is all that the Batch window knows of it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMainWindow, QWidget

from .jobs import JobRunner
from .session import Session


class SessionWindow(QMainWindow):
    """A window that owns a session and its jobs."""

    closed = Signal()

    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.jobs = JobRunner(self)
        self.session = Session(self.jobs, self)
