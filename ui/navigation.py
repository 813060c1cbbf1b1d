"""Navigation: zoom, enlarged panes and the planes of a stack."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget

from fcm_seg.imaging.source import ImageInfo

from .commands import Commands
from .panes.board import Board, MapKey
from .panes.viewport import Viewport
from .session import Session
from .widgets import Slider, having, label, row


def add_view_commands(session: Session, commands: Commands, board: Board, viewport: Viewport) -> None:
    add = partial(commands.add, when=session.has_result)
    add(
        "zoom_in",
        "Zoom &in",
        "view/zoom",
        lambda: board.leading.zoom_by(1.5),
        keys=("Ctrl++", "Ctrl+=", "+", "="),
    )
    add("zoom_out", "Zoom &out", "view/zoom", lambda: board.leading.zoom_by(1 / 1.5), keys=("Ctrl+-", "-"))
    add("fit", "&Fit to pane", "view/zoom", viewport.fit, keys="Ctrl+0", icon="fit")
    add(
        "actual_size",
        "&Actual size",
        "view/zoom",
        lambda: board.leading.zoom_by(1 / board.leading.density),
        keys="Ctrl+1",
        tip="Zoom to 100%",
    )
    menu = commands.submenu("&Enlarge", "view/zoom")
    add("enlarge", "This &pane", menu, lambda: board.toggle_enlarged(board.pointed), keys="F", icon="enlarge")
    for pane in board.main:
        add(f"enlarge_{pane.key}", f"&{pane.title.text()}", menu, partial(board.toggle_enlarged, pane))
    add(
        "enlarge_map",
        "&Map of the chosen class",
        menu,
        lambda: board.toggle_enlarged(board.maps.get(MapKey(session.picked))),
    )
    session.classPicked.connect(lambda: board.reveal(MapKey(session.picked)))


class PlaneStrip(QWidget):
    """The slider of a stack. Every plane shares one model, so scrubbing never fits."""

    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__()
        self.setObjectName("strip")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._session = session
        self._slider = having(Slider(), objectName="plane", maximum=0)
        self._slider.setAccessibleName("Plane")
        self._slider.setToolTip("Page Up and Page Down step through the planes")
        self._slider.valueChanged.connect(self._session.show_plane)
        self._place = label(role="muted")
        self.setLayout(
            row(label("Plane", "title"), self._slider, self._place, spacing=10, margins=(14, 0, 14, 8))
        )
        for name, text, key, step in (("next", "&Next", "PgDown", 1), ("previous", "&Previous", "PgUp", -1)):
            commands.add(
                f"{name}_plane",
                f"{text} plane",
                "view/planes",
                partial(self._step, step),
                keys=key,
                when=self._slider.maximum,
            )
        self._session.documentChanged.connect(self._show_plane)
        self.hide()

    def _step(self, step: int) -> None:
        self._slider.setValue(self._slider.value() + step)

    def _show_plane(self) -> None:
        if self._session.document is None:
            return
        info = self._session.document.image.info
        self.setVisible(info.planes > 1)
        with QSignalBlocker(self._slider):
            self._slider.setMaximum(info.planes - 1)
            if not self._slider.isSliderDown():
                self._slider.setValue(self._session.plane)
        widest = _plane_text(info, info.planes - 1)
        self._place.setFixedWidth(self._place.fontMetrics().horizontalAdvance(widest) + 4)
        self._place.setText(_plane_text(info, self._session.plane))


def _plane_text(info: ImageInfo, plane: int) -> str:
    text, parts, rest = f"{plane} (0–{info.planes - 1})", [], plane
    for name, length in reversed(info.plane_axes):
        rest, place = divmod(rest, length)
        parts.append(f"{name} {place}")
    return f"{text}  {', '.join(reversed(parts))}" if len(parts) > 1 else text
