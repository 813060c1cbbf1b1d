"""Each class's share of the image, counted at full size once the panes have settled."""

from PySide6.QtCore import QObject, Signal

from fcm_seg.measuring.table import ClassRow, class_table
from fcm_seg.segmentation.result import Segmentation

from .jobs import JobRunner
from .panes.renderer import Renderer
from .session import Session


class Fractions(QObject):
    changed = Signal()

    def __init__(self, session: Session, jobs: JobRunner, renderer: Renderer) -> None:
        super().__init__(session)
        self.rows: list[ClassRow] = []  # empty until the newest result has been counted
        self._session, self._jobs = session, jobs
        self._asked: Segmentation | None = None
        session.resultChanged.connect(self._forget)
        renderer.settled.connect(self._count)

    def text(self, number: int) -> str:
        if number > len(self.rows):
            return "…"
        fraction = self.rows[number - 1].fraction
        if fraction is None:
            return "ignored"
        return f"{fraction:.2%}" if 0 < fraction < 0.01 else f"{fraction:.1%}"

    def _forget(self) -> None:
        self._jobs.drop("fractions")
        self._asked = None
        self._keep([])

    def _count(self) -> None:
        result = self._session.result
        if result is not None and result is not self._asked:
            self._asked = result
            self._jobs.submit("fractions", lambda progress: class_table(result, False, progress), self._keep)

    def _keep(self, rows: list[ClassRow]) -> None:
        self.rows = rows
        self.changed.emit()
