"""The choice of what marks do: correct the classes on show, or start the user's own."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QRadioButton, QWidget

from fcm_seg.segmentation.marks_use import correct_classes, start_own_classes, use_of_marks

from ..commands import Commands
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import column, having, label

_CHOICES = {
    "correct": (
        "Correct &these classes",
        "Shift+C",
        "The classes stay as they are named. Mark a mistake, and the boundary moves to take in its colour.",
    ),
    "own": (
        "Start my &own classes",
        "Shift+N",
        "There are just the classes that you mark, told apart by colour and texture.",
    ),
}
# By the number of classes that are marked.
_FIRST_STEPS = {0: "Drag over an example of the first.", 1: "Press another number and mark that."}


class MarksChoice(QWidget):
    def __init__(self, session: Session, commands: Commands, tools: Toolbox) -> None:
        super().__init__()
        self._session, self._commands, self._tools = session, commands, tools
        self._buttons: dict[str, QRadioButton] = {}
        actions = []
        for use, (text, keys, tip) in _CHOICES.items():
            action = commands.add(
                f"marks_{use}",
                text,
                "class/use",
                lambda use=use: self._choose(use),  # type: ignore[misc]
                keys=keys,
                tip=tip,
                checked=False,
                when=session.has_result,
            )
            button = having(
                QRadioButton(action.iconText()), objectName=f"{use}_classes", toolTip=action.toolTip()
            )
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(action.trigger)
            self._buttons[use] = button
            actions.append(action)
        commands.group(actions)
        self._next_step = having(label(role="muted", wrap=True), objectName="marks_next_step")
        self.setLayout(column(*self._buttons.values(), self._next_step, spacing=3))
        session.documentChanged.connect(self._show)
        tools.changed.connect(self._show)
        self._show()

    def _choose(self, use: str) -> None:
        """Either choice also takes up the brush, which saves a click."""
        session = self._session
        if use == "own":
            if session.document and use_of_marks(session.document) != use:
                session.pick(1)
            session.edit("starting your own classes", start_own_classes)
        else:
            session.edit("correcting the classes", correct_classes)
        if not self._tools.current.takes_class:
            self._tools.choose("mark")

    def _show(self) -> None:
        document = self._session.document
        use = use_of_marks(document, self._tools.current.name == "select") if document else "correct"
        self._buttons[use].setChecked(True)
        self._commands[f"marks_{use}"].setChecked(True)
        is_starting = document and document.marks_use == "own" and self._tools.current.name == "mark"
        step = _FIRST_STEPS.get(len(document.painted_classes), "") if document and is_starting else ""
        self._next_step.setText(step)
        self._next_step.setVisible(bool(step))
