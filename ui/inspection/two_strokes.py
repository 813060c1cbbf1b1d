"""The guided way to a cut-out: one stroke on the object and one on its background."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ..commands import Commands
from ..panes.board import Board
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import column, label, push_button

OBJECT, BACKGROUND = 1, 2
_PROMPTS = {
    OBJECT: "1 of 2: drag over the object, through each of its colours.",
    BACKGROUND: "2 of 2: now drag over the background, around the object.",
    0: "",
}


class TwoStrokes(QWidget):
    """The button and prompts for the two strokes, offered while the image has no marks."""

    begun = Signal()

    def __init__(self, session: Session, commands: Commands, tools: Toolbox, board: Board) -> None:
        super().__init__()
        self._session, self._tools, self._board = session, tools, board
        self._awaited = 0
        self.action = commands.add(
            "two_strokes",
            "Cut out with &two strokes",
            "tools/inspect",
            self._begin,
            keys="Ctrl+J",
            tip="Mark an object and then its background. This changes the preset to Regions.",
            when=self._is_possible,
        )
        self._button = push_button(self.action, "Pick an object with two strokes")
        self.prompt = label(role="title", wrap=True)
        self.setLayout(column(self._button, self.prompt))
        self._session.editAsked.connect(self._stroke_made)
        self._session.documentChanged.connect(self._show)
        self._session.imageOpened.connect(lambda: self._await(0))
        self._tools.changed.connect(self._tool_changed)
        self._show()

    def _is_possible(self) -> bool:
        document = self._session.document
        return bool(document and not document.marks)

    def _begin(self) -> None:
        self._session.change_settings("preset", preset="regions", clusters=None)
        self.begun.emit()
        if self._board.enlarged is not self._board.image:
            self._board.toggle_enlarged(self._board.image)  # room to draw; the dock shows what comes of it
        self._tools.choose("mark")
        self._await(OBJECT)

    def _stroke_made(self) -> None:
        self._await(BACKGROUND if self._awaited == OBJECT else 0)

    def _tool_changed(self) -> None:
        if self._tools.current.name != "mark":
            self._await(0)

    def _await(self, number: int) -> None:
        self._awaited = number
        if number:
            self._session.pick(number)
        self._show()

    def _show(self) -> None:
        self.prompt.setText(_PROMPTS[self._awaited])
        self.prompt.setVisible(bool(self._awaited))
        self._button.setVisible(not self._awaited)
        self.setVisible(bool(self._awaited) or self._is_possible())
