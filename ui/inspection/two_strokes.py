"""The guided way to a cut-out: one stroke on what to keep and one on what to remove."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from fcm_seg.segmentation.document import Document

from ..commands import Commands
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import column, label, push_button
from .cutout_tools import Keep, Remove

OBJECT = 1
_PROMPTS = {
    Keep.name: "drag over what to keep, through each of its colours.",
    Remove.name: "drag over what to remove, around the object.",
}


def _for_two_strokes(document: Document) -> Document:
    return replace(document, marks_use="own").with_settings(preset="regions", clusters=None)


class TwoStrokes(QWidget):
    """The button and prompts for the two strokes, offered while the image has no marks."""

    begun = Signal()

    def __init__(
        self, session: Session, commands: Commands, tools: Toolbox, brushes: tuple[Keep, Remove]
    ) -> None:
        super().__init__()
        self._session, self._tools = session, tools
        self.awaited = ""  # the name of the brush whose stroke comes next
        self._drawn: set[str] = set()
        self.action = commands.add(
            "two_strokes",
            "Cut out with &two strokes",
            "tools/inspect",
            lambda: tools.choose(Keep.name),
            keys="Ctrl+J",
            tip="Mark what to keep and then what to remove. This changes the preset to Parts of a photo.",
            when=self._is_possible,
        )
        self._button = push_button(self.action, "Pick an object with two strokes")
        self.prompt = label(role="title", wrap=True)
        self.setLayout(column(self._button, self.prompt))
        for brush in brushes:
            brush.drawn.connect(self._stroke_made)
        self._session.documentChanged.connect(self._show)
        self._session.imageOpened.connect(lambda: self._await(""))
        self._tools.changed.connect(self._tool_changed)
        self._show()

    def _is_possible(self) -> bool:
        document = self._session.document
        return bool(document and not document.marks)

    def _tool_changed(self) -> None:
        """Taking up Keep or Remove before anything has been taught begins the two strokes."""
        name = self._tools.current.name
        if name not in _PROMPTS:
            self._await("")
        elif self.awaited:
            self._await(name)
        elif self._is_possible() and not self._session.is_editing:
            self._drawn.clear()
            self._session.change("preset", _for_two_strokes)
            self._await(name)
            self.begun.emit()

    def _stroke_made(self) -> None:
        if self.awaited:
            self._drawn.add(self.awaited)
            if missing := {Keep.name, Remove.name} - self._drawn:
                self._tools.choose(missing.pop())
            else:
                self._await("")

    def _await(self, name: str) -> None:
        self.awaited = name
        self._show()

    def _show(self) -> None:
        self.prompt.setText(f"{len(self._drawn) + 1} of 2: {_PROMPTS[self.awaited]}" if self.awaited else "")
        self.prompt.setVisible(bool(self.awaited))
        self._button.setVisible(not self.awaited)
        self.setVisible(bool(self.awaited) or self._is_possible())
