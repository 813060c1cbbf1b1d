"""Each class's share of the image, counted at full size once the panes have settled."""

from PySide6.QtCore import QObject, QTimer, Signal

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
        self._texts: list[str] = []
        # A quick count replaces the old figures without a blink.
        self._blank = QTimer(self, singleShot=True, interval=150)
        self._blank.timeout.connect(lambda: self._keep([]))
        session.documentChanged.connect(self._make_way)
        session.resultChanged.connect(self._forget)
        session.shownChanged.connect(self.changed)
        renderer.settled.connect(self._count)

    def text(self, number: int) -> str:
        if self._session.shown is not self._session.result:
            return ""
        return self._texts[number - 1] if number <= len(self._texts) else "…"

    def _make_way(self) -> None:
        if self._session.is_solving:
            self._jobs.drop("fractions")
            self._asked = None

    def _forget(self) -> None:
        self._jobs.drop("fractions")
        self._asked, self.rows = None, []
        if not self._blank.isActive():
            self._blank.start()

    def _count(self) -> None:
        result = self._session.result
        if result is not None and result is not self._asked:
            self._asked = result
            self._jobs.submit("fractions", lambda progress: class_table(result, False, progress), self._keep)

    def _keep(self, rows: list[ClassRow]) -> None:
        self._blank.stop()
        self.rows, self._texts = rows, [percentage(row.fraction) for row in rows]
        self.changed.emit()


def percentage(fraction: float | None) -> str:
    if fraction is None:
        return "ignored"
    return f"{fraction:.2%}" if 0 < fraction < 0.01 else f"{fraction:.1%}"
