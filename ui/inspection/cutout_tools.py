"""The brushes of a cut-out: what to keep, what to remove, and where its edge is soft."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSpinBox

from fcm_seg.display.marks import SOFT_EDGE_TINT
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.result import Segmentation

from ..panes.viewport import Viewport
from ..session import Session
from ..tools.drawing import Mark


class Keep(Mark):
    """Marks the class that `number` gives, which it makes the chosen one."""

    name, text, icon, key = "keep", "Mark what to k&eep", "add", "Shift+K"
    tip = "Drag over what the cut-out should keep. Shift erases."
    drawn = Signal()

    def __init__(
        self, session: Session, viewport: Viewport, radius: QSpinBox, number: Callable[[], int]
    ) -> None:
        super().__init__(session, viewport, radius)
        self.number = number

    def _paint_in_use(self) -> tuple[int, QColor]:
        self._session.pick(self.number())
        return super()._paint_in_use()

    def _apply(self, stroke: Stroke) -> None:
        super()._apply(stroke)
        if stroke.value:
            self.drawn.emit()


class Remove(Keep):
    name, text, icon, key = "remove", "Mark what to remo&ve", "remove", "Shift+D"
    tip = "Drag over what the cut-out should remove. Shift erases."


class SoftEdge(Mark):
    name, text, icon, key = "soft_edge", "Brush a soft ed&ge", "soft-edge", "Shift+H"
    tip = "Brush over hair, fur or blur, to have it solved from its colours. Shift takes it back."
    undo_label = "soft edge"

    def _paint_in_use(self) -> tuple[int, QColor]:
        return 1, QColor(*SOFT_EDGE_TINT)

    def _drawn(self, stroke: Stroke, document: Document, shown: Segmentation | None = None) -> Document:
        return edits.soften(replace(document, model=shown.model) if shown else document, stroke)
