"""Uncertain pixels and membership contours, drawn over the image."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from ..commands import Commands
from ..panes.board import Board
from ..session import Session
from ..widgets import action_button, column, pop_up_below
from .level import Level


class OverlayControls(QFrame):
    """A pop-up under the image pane, and a menu entry for each of its switches."""

    def __init__(self, session: Session, commands: Commands, board: Board) -> None:
        super().__init__(board, Qt.WindowType.Popup)
        self.setObjectName("overlay_levels")
        self.setProperty("role", "card")
        self._session, self._board = session, board
        self._highlight = Level(
            "highlight", "Highlight entropy above", "Tint the pixels whose entropy is above this."
        )
        self._contours = Level(
            "contours", "Contours at membership", "Outline each class where its membership reaches this."
        )
        self.setLayout(column(self._highlight, self._contours, spacing=12, margins=(14, 12, 14, 12)))
        self.setMinimumWidth(280)
        self._highlight.edited.connect(lambda level: self._session.change_view(highlight=level))
        self._contours.edited.connect(
            lambda level: self._session.change_view(contours=(level,) if level else ())
        )

        menu = commands.submenu("O&verlays", "view/panes")
        add = partial(commands.add, place=menu, when=session.has_result)
        self._actions = [
            add(name, text, triggered=level.switch.toggle, keys=key, checked=False)
            for name, text, key, level in (
                ("show_highlight", "&Highlight uncertain pixels", "U", self._highlight),
                ("show_contours", "Membership &contours", "C", self._contours),
            )
            if level.switch
        ]
        levels = add(
            "overlays",
            "Overlay &levels…",
            triggered=self._pop_up,
            keys="Shift+U",
            tip="Highlight uncertain pixels, or draw membership contours, over the image",
        )
        levels.setIconText("Overlays")
        self._button = action_button(levels)
        self._board.image.footer.insertWidget(1, self._button)
        self._session.viewChanged.connect(self._show_view)

    def _pop_up(self) -> None:
        if not self._button.isVisible():
            self._board.toggle_enlarged(None)
        pop_up_below(self, self._button)
        self._highlight.slider.setFocus()

    def _show_view(self) -> None:
        view = self._session.view
        values = (view.highlight, next(iter(view.contours), None))
        for level, action, value in zip(
            (self._highlight, self._contours), self._actions, values, strict=True
        ):
            level.show_value(value)
            action.setChecked(value is not None)
