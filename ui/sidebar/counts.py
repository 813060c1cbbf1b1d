"""Thumbnails of 2 to 10 classes over the scores that choose the automatic count. A click takes one."""

from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QGridLayout, QPushButton, QToolButton, QWidget

from fcm_seg.clustering.counting import CountEstimate
from fcm_seg.clustering.validity import Validity, validity
from fcm_seg.display.panes import View
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..charts import chart_job
from ..jobs import JobRunner
from ..session import Session
from ..widgets import column, having, label, row
from .thumbnails import thumbnail

_COUNTS = range(2, 11)
_ACROSS = 5
_REASON_WIDTH = 280
_THUMBNAIL = QSize(176, 132)


class CountChooser(QDialog):
    def __init__(self, parent: QWidget, session: Session, jobs: JobRunner) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("How many classes?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._jobs = session, jobs
        self._is_open = True
        blank = QPixmap(_THUMBNAIL)
        blank.fill(theme.colour("canvas"))
        self._buttons = {count: self._thumbnail(count, f"{count} classes", QIcon(blank)) for count in _COUNTS}
        grid = QGridLayout()
        for place, button in enumerate(self._buttons.values()):
            grid.addWidget(button, *divmod(place, _ACROSS))
        automatic = having(QPushButton("Leave it automatic"), objectName="count_automatic", autoDefault=False)
        automatic.setToolTip("Let the image, or your marks, decide the number")
        automatic.clicked.connect(partial(self._take, None))
        advice = label("Click the one that shows what you are after.", "muted", wrap=True)
        grid.addLayout(
            column(None, advice, automatic, None, spacing=10, margins=(10, 0, 6, 0)), 1, _ACROSS - 1
        )
        self._reason = having(label("Counting…", wrap=True), objectName="count_reason")
        self._reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._reason.setFixedWidth(_REASON_WIDTH)
        self._chart = having(label(), objectName="count_scores", accessibleName="The score of each count")
        self._chart.setFixedSize(_ACROSS * (_THUMBNAIL.width() + 18) - _REASON_WIDTH, 180)
        layout = column(row(self._reason, self._chart, spacing=12), spacing=14, margins=(14, 14, 14, 10))
        layout.insertLayout(0, grid)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        automatic.setFocus()  # unless a thumbnail shows the current count
        self._session.with_result(self._begin)

    def done(self, code: int) -> None:
        self._is_open = False
        self._jobs.drop("counts", "count scores")
        super().done(code)

    def _thumbnail(self, count: int, text: str, icon: QIcon) -> QToolButton:
        button = having(
            QToolButton(),
            text=text,
            icon=icon,
            iconSize=_THUMBNAIL,
            checkable=True,
            objectName=f"count_{count}",
        )
        button.setProperty("role", "thumbnail")
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        button.clicked.connect(partial(self._take, count))
        return button

    def _begin(self, result: Segmentation) -> None:
        if self._is_open:
            if button := self._buttons.get(len(result.numbers)):
                button.setChecked(True)
                button.setFocus()
            self._jobs.submit("counts", partial(_automatic, result), partial(self._show_reason, result))

    def _show_reason(self, current: Segmentation, automatic: Segmentation) -> None:
        training = _fitted(automatic).training
        estimate = training.count if training else None
        marked = f"Your marks name {len(automatic.numbers)} classes, so that is the automatic count."
        reason = automatic.methods().get("clusters", marked)
        if fixed := current.document.settings.clusters:
            reason = f"You have set the count to {fixed}. If you leave it automatic:\n\n{reason}"
        self._reason.setText(reason)
        if estimate:
            draw = chart_job(self._chart, partial(_draw_scores, estimate))
            self._jobs.submit("count scores", draw, self._show_chart)
        else:
            self._chart.hide()
            self._reason.setFixedWidth(_ACROSS * _THUMBNAIL.width())
        self._try(current.document, _COUNTS[0])

    def _try(self, document: Document, count: int) -> None:
        if count not in _COUNTS:
            return
        view = View(opacity=0.85, contrast=self._session.view.contrast, channels=self._session.view.channels)
        work = partial(_candidate, document, count, view, _THUMBNAIL * self.devicePixelRatioF())
        self._jobs.submit("counts", work, partial(self._show_candidate, document, count))

    def _show_candidate(self, document: Document, count: int, answer: tuple[QImage, Validity] | None) -> None:
        button = self._buttons[count]
        if answer is None:
            button.setEnabled(False)
            button.setToolTip("The marks or the image do not allow this many.")
        else:
            picture, score = answer
            picture.setDevicePixelRatio(self.devicePixelRatioF())
            button.setIcon(QIcon(QPixmap.fromImage(picture)))
            button.setToolTip(
                "Textbook indices of these centres, which do not choose the count:\n"
                f"Xie-Beni index {score.xie_beni:.3g}\n"
                f"Partition coefficient {score.partition_coefficient:.3f}\n"
                f"Partition entropy {score.partition_entropy:.3f}"
            )
        self._try(document, count + 1)

    def _show_chart(self, image: QImage) -> None:
        self._chart.setPixmap(QPixmap.fromImage(image))

    def _take(self, count: int | None, *_: object) -> None:
        self._session.change_settings("classes", clusters=count)
        self.accept()


def _fitted(result: Segmentation) -> FittedModel:
    """The model before any marks corrected it."""
    return result.document.uncorrected or result.model


def _automatic(result: Segmentation, progress: Progress) -> Segmentation:
    """The result with the count left automatic, and with the record of its fit."""
    if result.document.settings.clusters is None and _fitted(result).training:
        return result
    return solve(result.document.with_settings(clusters=None), progress)


def _draw_scores(estimate: CountEstimate, figure: Any) -> None:
    from fcm_seg.plots.diagnostics import count_scores

    count_scores(estimate, figure)


def _candidate(
    document: Document, count: int, view: View, size: QSize, progress: Progress
) -> tuple[QImage, Validity] | None:
    result = solve(document.with_settings(clusters=count), progress)
    model = _fitted(result)
    if len(result.numbers) != count or model.training is None:
        return None
    scores = validity(model.training.points, model.prototypes, model.training.weights)
    return thumbnail(result, view, size), scores
