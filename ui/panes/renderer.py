"""Keeps the panes' pictures up to date: a preview at once, then the settled picture."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from fcm_seg.imaging.window import Window
from fcm_seg.measuring.survey import Survey
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.threads import thread_count

from ..jobs import JobRunner
from ..session import Session
from ..widgets import paint_now
from .board import Board, MapKey
from .frames import Frame, Request, render_frame, whole_step
from .viewport import Viewport

_SLIDE_GRID = 64  # screen pixels that are rendered ahead, where reading costs more
_SHARPENED_AT_ONCE = 16  # parts of an overview for each thread, between two pictures of it


class Renderer(QObject):
    painted = Signal()  # the panes have new pictures
    resultShown = Signal()  # they show everything that has been asked for, perhaps as a preview
    settled = Signal()  # they show a reduction of the full-size result

    def __init__(self, session: Session, jobs: JobRunner, viewport: Viewport, board: Board) -> None:
        super().__init__(board)
        self.frame: Frame | None = None
        self._session, self._jobs, self._viewport, self._board = session, jobs, viewport, board
        self.survey: Survey | None = None  # of the newest result, if its plane is beyond memory
        self._wanted: Request | None = None
        self._overview: Request | None = None
        self._announce = False
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._request)
        session.projectOpened.connect(self._start_afresh)
        session.imageOpened.connect(self._clear)
        session.documentChanged.connect(self._make_way)
        session.resultChanged.connect(self._renew_survey)
        for signal in (session.shownChanged, session.viewChanged):
            signal.connect(self._refresh)
        for signal in (viewport.moved, board.exposed):
            signal.connect(self._soon.start)

    @property
    def is_settled(self) -> bool:
        frame = self.frame
        return bool(
            frame and frame.request is self._wanted and not frame.preview and not self._soon.isActive()
        )

    def show_survey(self) -> None:
        """Render again if the panes are far out, since the survey or the overview has come further."""
        if self._wanted and self._wanted.is_surveyed:
            self._wanted = None
            self._soon.start()

    def _renew_survey(self) -> None:
        result = self._session.result
        if result and not (self.survey and self.survey.suits(result)):
            self.survey = Survey(result) if result.image.is_lazy else None

    def _clear(self) -> None:
        assert self._session.result
        self._jobs.drop("preview", "settle", "overview", "sharpen")
        self.frame = self._overview = None
        for pane in self._board.panes:
            pane.canvas.picture = pane.canvas.overview = None
        info, bounds = self._session.result.image.info, self._viewport.bounds
        if (info.width, info.height) != (bounds.width(), bounds.height()):  # like images keep the zoom
            self._viewport.reset(info.width, info.height)

    def _start_afresh(self) -> None:
        assert self._session.result
        info = self._session.result.image.info
        self._viewport.reset(info.width, info.height)
        self._board.toggle_enlarged(None)

    def _make_way(self) -> None:
        """Stop rendering while a fit runs, which frees the cores for it."""
        if self._session.is_solving:
            self._jobs.drop("settle")

    def _refresh(self) -> None:
        self._wanted, self._announce = None, True
        self._soon.start()

    def _request(self) -> None:
        result = self._session.shown
        if result is None:
            return
        if not self._board.set_maps(_map_keys(result, self._session.expanded)):
            return self._soon.start()
        self._soon.stop()
        request = self._for_panes(result)
        if self._wanted and self._wanted.covers(request):
            return
        self._wanted = request
        self._jobs.drop("settle")
        work = partial(render_frame, request, not request.is_quick)
        self._jobs.submit("preview", work, self._show, patient=True)

    def _for_panes(self, result: Segmentation) -> Request:
        panes, whole = self._board.in_view, result.image.info.window
        step = whole_step(result, max(1, int(1 / max(pane.canvas.density for pane in panes))))
        tops, lefts, bottoms, rights = zip(*(pane.canvas.visible for pane in panes), strict=True)
        # On the grid of the whole image's blocks, so that panning does not shimmer.
        grid = step * (_SLIDE_GRID if result.image.is_lazy else 1)
        top, left = min(tops) // grid * grid, min(lefts) // grid * grid
        window = Window(top, left, -(-max(bottoms) // grid) * grid, -(-max(rights) // grid) * grid)
        maps = {pane.key: pane.canvas.density for pane in panes if isinstance(pane.key, MapKey)}
        density = max(maps.values(), default=1.0)
        survey = self.survey if result is self._session.result else None
        view, window = self._session.view, window.clipped(whole)
        return Request(result, view, window, step, tuple(maps), density, survey, self._announce)

    def _show(self, frame: Frame) -> None:
        request = frame.request
        is_whole = request.window == request.result.image.info.window
        keeps_overview = self._overview is not None and self._overview.shows_as(request)
        same_content = self.frame is not None and self.frame.request.shows_as(request)
        if frame.preview and self.frame and self.frame.request.shows_image_as(request):
            frame.pictures["image"] = self.frame.pictures["image"]  # sharper than a preview's
        self.frame = frame
        for pane in self._board.panes:
            canvas = pane.canvas
            canvas.picture = frame.pictures.get(pane.key, canvas.picture if same_content else None)
            if is_whole or not keeps_overview:
                canvas.overview = canvas.picture if is_whole else None
            canvas.update()
        if is_whole or not keeps_overview:
            self._overview = request if is_whole else None
        self.painted.emit()
        if request is self._wanted:
            self._follow_up(frame)

    def _follow_up(self, frame: Frame) -> None:
        request = frame.request
        if self._overview is None or not set(request.maps) <= set(self._overview.maps):
            self._overview = request.overview(self._viewport.zoom)
            self._jobs.submit("overview", partial(render_frame, self._overview, True), self._show_overview)
        if frame.preview and not self._session.is_solving:
            paint_now(self._board)
            self._jobs.submit("settle", partial(render_frame, request, False), self._show)
        if request.is_surveyed and not (
            self._jobs.is_busy("sharpen") or request.result.image.reductions.is_sharp
        ):
            sharpen = partial(
                request.result.image.reductions.sharpen, most=_SHARPENED_AT_ONCE * thread_count()
            )
            self._jobs.submit("sharpen", sharpen, lambda _: self.show_survey())
        if self._announce and self._session.is_current:
            self._announce = False
            self.resultShown.emit()
        if not frame.preview:
            self.settled.emit()

    def _show_overview(self, frame: Frame) -> None:
        if frame.request is self._overview:
            for pane in self._board.panes:
                pane.canvas.overview = frame.pictures.get(pane.key)
                pane.canvas.update()


def _map_keys(result: Segmentation, expanded: frozenset[int]) -> list[MapKey]:
    keys = []
    for number, style in enumerate(result.model.classes, 1):
        centres = len(result.model.centres_of(number))
        if not style.hidden:
            keys.append(MapKey(number))
            keys += [
                MapKey(number, centre) for centre in range(centres) if centres > 1 and number in expanded
            ]
    return keys
