"""Thumbnails of 2 to 10 classes over the scores that choose the automatic count. A click takes one."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QPushButton, QWidget

from fcm_seg.clustering.counting import CountEstimate
from fcm_seg.progress import Progress
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..session import Session
from ..widgets import column, having, label
from .chooser import ACROSS, Chooser, fitted

_COUNTS = range(2, 11)


class CountChooser(Chooser):
    name, setting, edit = "count", "clusters", "classes"

    def __init__(self, parent: QWidget, session: Session, jobs: JobRunner) -> None:
        super().__init__(parent, session, jobs, {count: f"{count} classes" for count in _COUNTS})
        self.setWindowTitle("How many classes?")
        automatic = having(QPushButton("Leave it automatic"), objectName="count_automatic", autoDefault=False)
        automatic.setToolTip("Let the image, or your marks, decide the number")
        automatic.clicked.connect(partial(self._take, None))
        advice = label("Click the one that shows what you are after.", "muted", wrap=True)
        self._grid.addLayout(
            column(None, advice, automatic, None, spacing=10, margins=(10, 0, 6, 0)), 1, ACROSS - 1
        )
        self._reason.setText("Counting…")
        self._chart.setAccessibleName("The score of each count")
        automatic.setFocus()  # unless a thumbnail shows the current count
        session.with_result(self._begin)

    def _suits(self, result: Segmentation, value: Any) -> bool:
        return bool(len(result.numbers) == value)

    def _begin(self, result: Segmentation) -> None:
        if self._is_open:
            self._mark_current(len(result.numbers))
            self._jobs.submit("count chart", partial(_automatic, result), partial(self._show_reason, result))

    def _show_reason(self, current: Segmentation, automatic: Segmentation) -> None:
        training = fitted(automatic).training
        estimate = training.count if training else None
        marked = f"Your marks name {len(automatic.numbers)} classes, so that is the automatic count."
        reason = automatic.methods().get("clusters", marked)
        if fixed := current.document.settings.clusters:
            reason = f"You have set the count to {fixed}. If you leave it automatic:\n\n{reason}"
        self._reason.setText(reason)
        self._draw_chart(partial(_draw_scores, estimate) if estimate else None)
        self._try(current.document, list(_COUNTS))


def _automatic(result: Segmentation, progress: Progress) -> Segmentation:
    """The result with the count left automatic, and with the record of its fit."""
    if result.document.settings.clusters is None and fitted(result).training:
        return result
    return solve(result.document.with_settings(clusters=None), progress)


def _draw_scores(estimate: CountEstimate, figure: Any) -> None:
    from fcm_seg.plots.diagnostics import count_scores

    count_scores(estimate, figure)
