"""The uncertainty pane's switch, and a tour of the places that it shows to be worst."""

from functools import partial

from PySide6.QtCore import QObject, QPointF, Qt
from PySide6.QtGui import QPainter

from fcm_seg.measuring.uncertainty import Place, uncertain_places
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..commands import Commands
from ..jobs import JobRunner
from ..messages import Messages
from ..panes.board import Board
from ..panes.canvas import Canvas
from ..panes.viewport import Viewport
from ..session import Session
from ..widgets import action_button

_KINDS = {
    "entropy": "Bright where a pixel lies between classes",
    "misfit": "Bright where a pixel is like no class",
}
_CLOSE_UP = 6  # the zoom at which a place and its surroundings fill a pane
_RING = 17


def add_uncertainty_switch(session: Session, commands: Commands, board: Board) -> None:
    footer = board.uncertainty.footer
    menu = commands.submenu("&Uncertainty", "view/panes")
    footer.setSpacing(1)
    for place, (kind, tip) in enumerate(_KINDS.items()):
        choose = partial(session.change_view, uncertainty=kind)
        action = commands.add(
            kind, f"&{kind.title()}", menu, choose, keys=f"Shift+{kind[0]}", tip=tip, checked=not place
        )
        footer.insertWidget(place, action_button(action))
    commands.group([commands[kind] for kind in _KINDS])
    session.viewChanged.connect(lambda: commands[session.view.uncertainty].setChecked(True))


class UncertaintyTour(QObject):
    """Steps through the most uncertain places, worst first. It restarts with each new result."""

    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        messages: Messages,
        board: Board,
        viewport: Viewport,
    ) -> None:
        super().__init__(board)
        self._session, self._jobs, self._messages = session, jobs, messages
        self._board, self._viewport = board, viewport
        self._kind = self._session.view.uncertainty
        self._places: list[Place] = []
        self._index = 0
        add = partial(commands.add, place="tools/inspect", when=session.has_result)
        self._next = add(
            "next_place",
            "&Next uncertain place",
            triggered=partial(self._step, 1),
            keys="J",
            icon="right",
            tip="Zoom to the most uncertain places in turn: a stroke helps most there",
        )
        self._next.setIconVisibleInMenu(False)
        add("previous_place", "Pre&vious uncertain place", triggered=partial(self._step, -1), keys="Shift+J")
        button = action_button(self._next, "Worst")
        button.setLayoutDirection(Qt.LayoutDirection.RightToLeft)  # the arrow follows the text
        self._board.uncertainty.add_to_header(button)
        for pane in self._board.main:
            pane.canvas.overlays.append(self._paint)
        self._session.resultChanged.connect(self._forget)
        self._session.viewChanged.connect(self._follow_view)

    @property
    def current(self) -> Place | None:
        return self._places[self._index] if self._places else None

    def _forget(self) -> None:
        self._jobs.drop("places")
        self._kind, self._places = self._session.view.uncertainty, []
        self._next.setIconText("Worst")

    def _follow_view(self) -> None:
        if self._kind != self._session.view.uncertainty:
            self._forget()

    def _step(self, by: int) -> None:
        if self._places:
            self._visit(self._index + by)
        else:
            self._session.with_result(self._search)

    def _search(self, result: Segmentation) -> None:
        def begin(places: list[Place]) -> None:
            self._places = places
            if places:
                self._visit(0)
            else:
                self._messages.done(f"The {kind} is 0 everywhere.")

        kind, jobs = self._kind, self._jobs
        if not jobs.is_busy("places") or not jobs.labelled:  # an impatient second press must not restart it
            jobs.submit(
                "places",
                lambda progress: uncertain_places(result, kind=kind, progress=progress),
                begin,
                label="Finding uncertain places",
            )

    def _visit(self, index: int) -> None:
        self._index = index % len(self._places)
        place, closer = self._places[self._index], max(1, _CLOSE_UP / self._viewport.zoom)
        self._board.centre_on(place.column + 0.5, place.row + 0.5, self._board.leading.density * closer)
        self._next.setIconText(f"{self._index + 1} of {len(self._places)}")

    def _paint(self, painter: QPainter, canvas: Canvas) -> None:
        if place := self.current:
            spot = canvas.transform.map(QPointF(place.column + 0.5, place.row + 0.5))
            for pen in theme.outlined_pens(1.5):
                painter.setPen(pen)
                painter.drawEllipse(spot, _RING, _RING)
