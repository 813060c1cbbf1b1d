"""The base class of the docks. One is open at a time, and a closed one does no work."""

from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QDockWidget, QMainWindow, QWidget

from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..commands import Commands
from ..jobs import JobRunner
from ..panes.renderer import Renderer
from ..session import Session
from ..widgets import icon_button, label, row, tooltip


class Drawer(QDockWidget):
    name, title, icon, key, tip = "", "", "", "", ""
    area = Qt.DockWidgetArea.BottomDockWidgetArea
    share, least = 0.25, 190  # of the window and in pixels, until the user drags its edge
    lanes: tuple[str, ...] = ()  # the jobs that a newer result, or closing, makes pointless
    waits_for_panes = True

    def __init__(self, session: Session, jobs: JobRunner, commands: Commands, renderer: Renderer) -> None:
        super().__init__(self.title)
        self.setObjectName(f"{self.name}_drawer")
        self._session, self._jobs, self._renderer = session, jobs, renderer
        self._followed: Segmentation | None = None
        self._extent = 0
        self.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
        self.action = commands.add_dock(self, self.area, self.key)
        self.action.setObjectName(f"show_{self.name}")
        self.action.setToolTip(tooltip(f"{self.tip}  ({self.key})" if self.key else self.tip))
        self.action.setIconVisibleInMenu(False)
        commands.enable_while(self.action, session.has_result)
        theme.set_icon(self.action, self.icon)
        self.hide()
        self.visibilityChanged.connect(lambda: self._catch_up() if self.isVisible() else self._let_go())
        self._session.documentChanged.connect(self._let_go)
        self._session.shownChanged.connect(self._catch_up)
        renderer.settled.connect(self._catch_up)

    def fill(self, controls: list[QWidget | None], body: QBoxLayout) -> None:
        """Lay out the dock. `controls` go beside the title, where None is a gap."""
        close = icon_button("close", f"Close {self.title}", self.close)
        head, sheet = QWidget(), QWidget()
        head.setLayout(row(label(self.title, "title"), *controls, close, spacing=8, margins=(12, 5, 8, 3)))
        sheet.setLayout(body)
        self.setTitleBarWidget(head)
        self.setWidget(sheet)

    def follow(self, result: Segmentation) -> None:
        """Start showing the newest result, which is never a step of the replay."""
        raise NotImplementedError

    def let_go(self) -> None:
        """Called when the shown result is out of date, or the dock is hidden."""

    def setVisible(self, visible: bool) -> None:
        host = cast(QMainWindow, self.parentWidget())
        is_below, was_visible = self.area == Qt.DockWidgetArea.BottomDockWidgetArea, self.isVisible()
        extent = QWidget.height if is_below else QWidget.width
        if was_visible and not visible:
            self._extent = extent(self)
        # The others go first: two side by side, even for a moment, would widen the window.
        for other in host.findChildren(Drawer):
            if visible and other is not self:
                other.hide()
        centre = cast(QWidget, host.centralWidget())
        spare = centre.width() - centre.minimumSizeHint().width() - 1  # any more would narrow the sidebar
        super().setVisible(visible)
        if self.isVisible() and not was_visible:
            wanted = self._extent or max(self.least, round(self.share * extent(host)))
            way = Qt.Orientation.Vertical if is_below else Qt.Orientation.Horizontal
            host.resizeDocks([self], [wanted if is_below else min(wanted, spare)], way)

    def _let_go(self) -> None:
        self._jobs.drop(*self.lanes)
        self._followed = None
        self.let_go()

    def _catch_up(self) -> None:
        result, frame = self._session.result, self._renderer.frame
        is_settled = frame and frame.request.result is result and not frame.preview
        is_due = not self.waits_for_panes or (is_settled and self._session.is_current)
        if self.isVisible() and is_due and result and result is not self._followed:
            self._followed = result
            self.follow(result)
