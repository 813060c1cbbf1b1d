"""The large view for painting: when it comes and goes, and the result laid over its image."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QPainter

from ..commands import Commands
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import action_button
from .board import Board
from .canvas import Canvas

_FILL_STRENGTH = 0.4  # of the segmentation pane's, so that the image and the marks show through


class LargeView(QObject):
    """Choosing a brush turns the large view on, unless the user has switched it off."""

    def __init__(self, session: Session, commands: Commands, tools: Toolbox, board: Board) -> None:
        super().__init__(board)
        self._session, self._tools, self._board = session, tools, board
        self._is_declined = False
        self.action = commands.add(
            "large_view",
            "Lar&ge view",
            "view/zoom",
            self._switch,
            keys="Z",
            icon="large-view",
            tip="One large image with the result laid over it, or the panes side by side",
            when=session.has_result,
            checked=False,
        )
        self._overlay = commands.add(
            "show_result",
            "Res&ult over the large view",
            "view/panes",
            board.image.canvas.update,
            keys="Shift+Z",
            tip="Lay the result over the image, or show the image alone",
            checked=True,
        )
        self._overlay.setIconText("Result")
        self._button = action_button(self._overlay)
        board.image.footer.addWidget(self._button)
        board.image.canvas.overlays.insert(0, self._paint_result)
        tools.changed.connect(self._follow_tool)
        session.projectOpened.connect(self.leave)
        board.exposed.connect(self._show)
        self._show()

    def leave(self) -> None:
        self._board.set_large(False)

    def _switch(self) -> None:
        self._is_declined = not self.action.isChecked() and self._tools.current.needs_room
        self._board.set_large(self.action.isChecked())
        self._board.toggle_enlarged(None)

    def _follow_tool(self) -> None:
        if self._tools.current.needs_room and self._session.has_result() and not self._is_declined:
            self._board.set_large(True)

    def _show(self) -> None:
        self.action.setChecked(self._board.shows_large)
        self._overlay.setEnabled(self._board.shows_large)
        self._button.setVisible(self._board.shows_large)

    def _paint_result(self, painter: QPainter, canvas: Canvas) -> None:
        if self._board.shows_large and self._overlay.isChecked():
            painter.setOpacity(1 if self._session.view.style == "outlines" else _FILL_STRENGTH)
            canvas.paint_pictures(painter, self._board.segmentation.canvas, see_through=True)
