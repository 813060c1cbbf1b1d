"""Thumbnails of the result at ten values of the fuzziness, over what it does to the fit."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from fcm_seg.clustering.validity import COMPARED_FUZZINESS
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..number_boxes import localised
from ..session import Session
from .chooser import Chooser

_EXPLANATION = (
    "Colours are mixed by membership. With m near 1, each pixel belongs to one class, as in k\u2011means. "
    "As m grows, all classes share every pixel. Most work uses 2.\n\nClick one to use it."
)
_WALKED = "Here the memberships spread from your marks, so m changes little."


class FuzzinessChooser(Chooser):
    name = setting = edit = "fuzziness"
    style_shown, opacity = "blend", 1.0

    def __init__(self, parent: QWidget, session: Session, jobs: JobRunner) -> None:
        super().__init__(
            parent, session, jobs, {value: localised(f"m = {value:g}") for value in COMPARED_FUZZINESS}
        )
        self.setWindowTitle("How fuzzy?")
        self._reason.setText(_EXPLANATION)
        self._chart.setAccessibleName("Crispness and centres against the fuzziness")
        session.with_result(self._begin)

    def _begin(self, result: Segmentation) -> None:
        if not self._is_open:
            return
        self._mark_current(result.document.settings.fuzziness)
        self._try(result.document, list(COMPARED_FUZZINESS))
        if result.predictor.uses_walker:
            self._reason.setText(_WALKED)
        self._draw_chart(None if result.predictor.uses_walker else partial(_draw, result))


def _draw(result: Segmentation, figure: Any) -> None:
    from fcm_seg.plots.fuzziness import fuzziness_values

    fuzziness_values(result, figure)
