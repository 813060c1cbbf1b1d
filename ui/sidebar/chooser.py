"""The base class of the dialogs that show a thumbnail for each value of a setting. A click takes one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QGridLayout, QToolButton, QWidget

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
from ..number_boxes import localised
from ..session import Session
from ..widgets import column, having, label, row
from .thumbnails import thumbnail

ACROSS = 5
_THUMBNAIL = QSize(176, 132)
_REASON_WIDTH = 280


def fitted(result: Segmentation) -> FittedModel:
    """The model before any marks corrected it."""
    return result.document.uncorrected or result.model


class Chooser(QDialog):
    name = ""  # starts the names of its widgets and lanes
    setting = edit = ""  # the setting's name, and its label in the Undo command
    style_shown, opacity = "fill", 0.85

    def __init__(self, parent: QWidget, session: Session, jobs: JobRunner, texts: Mapping[Any, str]) -> None:
        super().__init__(parent, modal=True)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._jobs = session, jobs
        self._is_open = True
        blank = QPixmap(_THUMBNAIL)
        blank.fill(theme.colour("canvas"))
        self._buttons = {value: self._thumbnail(value, text, QIcon(blank)) for value, text in texts.items()}
        self._grid = QGridLayout()
        for place, button in enumerate(self._buttons.values()):
            self._grid.addWidget(button, *divmod(place, ACROSS))
        self._reason = having(label(wrap=True), objectName=f"{self.name}_reason")
        self._reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._reason.setFixedWidth(_REASON_WIDTH)
        self._chart = having(label(), objectName=f"{self.name}_scores")
        self._chart.setFixedSize(ACROSS * (_THUMBNAIL.width() + 18) - _REASON_WIDTH, 180)
        layout = column(row(self._reason, self._chart, spacing=12), spacing=14, margins=(14, 14, 14, 10))
        layout.insertLayout(0, self._grid)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)

    def done(self, code: int) -> None:
        self._is_open = False
        self._jobs.drop(f"{self.name} thumbnails", f"{self.name} chart")
        super().done(code)

    def _suits(self, result: Segmentation, value: Any) -> bool:
        """Whether the result really has this value. Marks can overrule a count."""
        return True

    def _thumbnail(self, value: Any, text: str, icon: QIcon) -> QToolButton:
        button = having(QToolButton(), text=text, icon=icon, iconSize=_THUMBNAIL, checkable=True)
        button.setObjectName(f"{self.name}_{value:g}")
        button.setProperty("role", "thumbnail")
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        button.clicked.connect(partial(self._take, value))
        return button

    def _mark_current(self, value: Any) -> None:
        if button := self._buttons.get(value):
            button.setChecked(True)
            button.setFocus()

    def _draw_chart(self, draw: Callable[[Any], object] | None) -> None:
        if draw:
            self._jobs.submit(f"{self.name} chart", chart_job(self._chart, draw), self._show_chart)
        else:
            self._chart.hide()
            self._reason.setFixedWidth(ACROSS * _THUMBNAIL.width())

    def _show_chart(self, image: QImage) -> None:
        self._chart.setPixmap(QPixmap.fromImage(image))

    def _try(self, document: Document, values: list[Any]) -> None:
        """Fill in the thumbnails, one after another."""
        if not values:
            return
        shown = self._session.view
        view = View(self.style_shown, self.opacity, contrast=shown.contrast, channels=shown.channels)
        work = partial(self._candidate, document, values[0], view, _THUMBNAIL * self.devicePixelRatioF())
        self._jobs.submit(f"{self.name} thumbnails", work, partial(self._show_candidate, document, values))

    def _candidate(
        self, document: Document, value: Any, view: View, size: QSize, progress: Progress
    ) -> tuple[QImage, Validity] | None:
        result = solve(document.with_settings(**{self.setting: value}), progress)
        model = fitted(result)
        if model.training is None or not self._suits(result, value):
            return None
        scores = validity(model.training.points, model.prototypes, model.training.weights)
        return thumbnail(result, view, size), scores

    def _show_candidate(
        self, document: Document, values: list[Any], answer: tuple[QImage, Validity] | None
    ) -> None:
        button = self._buttons[values[0]]
        if answer is None:
            button.setEnabled(False)
            button.setToolTip("The marks or the image do not allow this.")
        else:
            picture, score = answer
            picture.setDevicePixelRatio(self.devicePixelRatioF())
            button.setIcon(QIcon(QPixmap.fromImage(picture)))
            button.setToolTip(
                "Textbook indices of these centres, which choose nothing:\n"
                + localised(
                    f"Xie-Beni index {score.xie_beni:.3g}\n"
                    f"Partition coefficient {score.partition_coefficient:.3f}\n"
                    f"Partition entropy {score.partition_entropy:.3f}"
                )
            )
        self._try(document, values[1:])

    def _take(self, value: Any, *_: object) -> None:
        self._session.change_settings(self.edit, **{self.setting: value})
        self.accept()
