"""Each class's share of the image, counted at full size once the panes have settled.

Beyond memory that takes a survey, which runs while nothing else does and gives estimates meanwhile.
"""

import time
from functools import partial
from math import ceil

from PySide6.QtCore import QObject, QTimer, Signal

from fcm_seg.measuring.survey import Survey
from fcm_seg.measuring.table import ClassRow, class_rows, class_table
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .jobs import JobRunner
from .number_boxes import localised
from .panes.renderer import Renderer
from .session import Session

ESTIMATE = "An estimate with its 95% interval, until every pixel is segmented. Tables and exports are exact."
_SHOWN_EVERY = 0.7  # seconds


class Fractions(QObject):
    changed = Signal()

    def __init__(self, session: Session, jobs: JobRunner, renderer: Renderer) -> None:
        super().__init__(session)
        self.rows: list[ClassRow] = []  # empty until the newest result has been counted
        self._session, self._jobs, self._renderer = session, jobs, renderer
        self.surveys = True  # whether a survey goes on after its first estimate
        self._surveying: Segmentation | None = None
        self._has_estimate, self._shown_at = False, 0.0
        self._asked: Segmentation | None = None
        self._texts: list[str] = []
        # A quick count replaces the old figures without a blink.
        self._blank = QTimer(self, singleShot=True, interval=150)
        self._blank.timeout.connect(lambda: self._keep([]))
        session.documentChanged.connect(self._make_way)
        session.resultChanged.connect(self._forget)
        session.shownChanged.connect(self.changed)
        renderer.settled.connect(self._count)
        renderer.resultShown.connect(self._begin_survey)
        jobs.changed.connect(self.go_on)

    @property
    def is_estimate(self) -> bool:
        return bool(self._texts and not self.rows and self._renderer.survey)

    def text(self, number: int) -> str:
        if self._session.shown is not self._session.result:
            return ""
        return self._texts[number - 1] if number <= len(self._texts) else "…"

    def _make_way(self) -> None:
        if self._session.is_solving:
            self._jobs.drop("fractions")
            self._asked = self._surveying = None

    def _forget(self) -> None:
        self._jobs.drop("fractions")
        self._asked, self._surveying, self.rows = None, None, []
        if not self._blank.isActive():
            self._blank.start()

    def _count(self) -> None:
        result = self._session.result
        if result is not None and result is not self._asked and not result.image.is_lazy:
            self._asked = result
            self._jobs.submit("fractions", lambda progress: class_table(result, False, progress), self._keep)

    def _begin_survey(self) -> None:
        result = self._session.result
        if result and result.image.is_lazy and result is not self._asked:
            self._asked, self._surveying, self._has_estimate = result, result, False
            self.go_on()

    def go_on(self) -> None:
        """Survey further, unless the user is waiting for something."""
        is_waiting = self._jobs.is_user_waiting or self._jobs.is_busy("fractions", "overview", "agreement")
        is_wanted = self.surveys or not self._has_estimate
        if self._surveying and self._renderer.survey and is_wanted and not is_waiting:
            self._survey(self._renderer.survey, self._surveying)

    def _survey(self, survey: Survey, result: Segmentation) -> None:
        def done(answer: tuple[list[ClassRow], list[str]]) -> None:
            rows, texts = answer
            if survey.is_complete:
                self._surveying = None
                self._keep(rows)
            elif texts:
                self._blank.stop()
                self._texts, self._has_estimate = texts, True
                self.changed.emit()
            if survey.is_complete or not self.surveys or time.monotonic() > self._shown_at + _SHOWN_EVERY:
                self._shown_at = time.monotonic()
                self._renderer.show_survey()

        def failed(error: Exception) -> None:
            self._surveying = None
            self._jobs.report(error)

        self._jobs.submit("fractions", partial(_advanced, survey, result), done, failed)

    def _keep(self, rows: list[ClassRow]) -> None:
        self._blank.stop()
        self.rows, self._texts = rows, [percentage(row.fraction) for row in rows]
        self.changed.emit()


def _advanced(survey: Survey, result: Segmentation, progress: Progress) -> tuple[list[ClassRow], list[str]]:
    """The rows as far as they are known, and each fraction as an estimate."""
    survey.advance(progress)
    if not (estimate := survey.estimate()):
        return [], []
    rows = class_rows(result, estimate.pixels[:, None])
    counted = max(1, sum(row.pixels for row in rows if row.fraction is not None))
    margins = [max(1, ceil(100 * margin / counted)) for margin in estimate.margins[1:]]
    return rows, [
        "ignored" if row.fraction is None else f"{100 * row.fraction:.0f} ± {margin}%"
        for row, margin in zip(rows, margins, strict=True)
    ]


def percentage(fraction: float | None) -> str:
    if fraction is None:
        return "ignored"
    return localised(f"{fraction:.2%}" if 0 < fraction < 0.01 else f"{fraction:.1%}")
