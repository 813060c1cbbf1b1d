"""The Cut-out dock: what is kept of the image, large, with the brushes and levels that shape it."""

from functools import partial
from typing import cast

from PySide6.QtCore import QByteArray, QMimeData, Qt
from PySide6.QtGui import QAction, QImage
from PySide6.QtWidgets import QApplication, QComboBox, QMenu, QToolButton

from fcm_seg.display.cutout import cut_out, removed_class
from fcm_seg.progress import Progress
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..commands import Commands
from ..files.as_shown import refuse_beyond_memory
from ..files.exporting import Exporter
from ..jobs import JobRunner
from ..panes.board import Board, MapKey
from ..panes.pane import Pane
from ..panes.pictures import as_byte_array, as_png, as_qimage
from ..panes.renderer import Renderer
from ..panes.viewport import Viewport
from ..session import Session
from ..tools.drawing import Brush, Mark
from ..tools.select import Select
from ..tools.toolbox import Toolbox
from ..widgets import action_button, column, having, list_classes, push_button, row
from .cutout_preview import CutoutPreview
from .cutout_tools import Keep, Remove, SoftEdge
from .drawer import Drawer
from .level import Level
from .two_strokes import OBJECT, TwoStrokes

_BACKDROPS = {"On checks": "", "On white": "white", "On black": "black"}
# The second is the name under which programs on Windows look for a picture with alpha.
_PNG_TYPES = ("image/png", 'application/x-qt-windows-mime;value="PNG"')


class CutoutDrawer(Drawer):
    name, title, icon, key = "cutout", "Cut-out", "cutout", "K"
    tip = "Keep an object and remove its background, with a true soft edge"
    area = Qt.DockWidgetArea.RightDockWidgetArea
    share, least = 0.4, 380
    waits_for_panes = False

    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        renderer: Renderer,
        exporter: Exporter,
        tools: Toolbox,
        board: Board,
        viewport: Viewport,
    ) -> None:
        super().__init__(session, jobs, commands, renderer)
        self._exporter, self._tools, self._board = exporter, tools, board
        self.preview = CutoutPreview(session, jobs, tools, viewport, board.image.canvas)
        brush = session, viewport, cast(Brush, tools.all[Mark.name]).radius
        keep, remove = Keep(*brush, lambda: self.number), Remove(*brush, self._removed_class)
        brushes = [
            self._add_brush(*each)
            for each in ((keep, "Keep"), (remove, "Remove"), (SoftEdge(*brush), "Soft edge"))
        ]
        select = action_button(commands["select"], "Select")
        brushes.insert(0, having(select, objectName="select_button"))
        self.strokes = TwoStrokes(session, commands, tools, (keep, remove))
        self._classes = having(
            QComboBox(), objectName="cutout_class", accessibleName="Kept class", minimumContentsLength=8
        )
        self._classes.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._backdrop = having(QComboBox(), objectName="backdrop", accessibleName="Backdrop of the preview")
        self._backdrop.addItems(list(_BACKDROPS))
        self._backdrop.setToolTip("What the preview lies on; the cut-out's own background is clear")
        self._classes.setToolTip("The class that is kept")
        self._cutoff = Level(
            "cutoff",
            "Membership cut-off",
            "The mask is where membership reaches this: higher is tighter. Labels and measurements stay.",
        )
        self._softness = Level(
            "softness",
            "Edge softness",
            "At 0.5 the edge is the image's own. Lower is harder, down to the mask; higher feathers it.",
            switch=False,
        )
        self._softness.show_value(exporter.softness)
        self._number = 1
        self._sent: float | None = None
        commands.show_in_toolbar(self.action, "docks", "Cut out")
        copy, save, save_mask = map(
            push_button, self._add_commands(commands), ("Copy cut-out", "Save cut-out…", "Save mask…")
        )
        copy.setProperty("role", "primary")
        levels = row(self._cutoff, self._softness, spacing=16)
        for place in (0, 1):
            levels.setStretch(place, 1)
        parts = (
            self.strokes,
            row(*brushes, None),
            self.preview,
            levels,
            row(save_mask, save, copy),
        )
        self.fill([None, self._classes, self._backdrop], column(*parts, spacing=9, margins=(12, 4, 12, 12)))
        self._connect()

    @property
    def number(self) -> int:
        """The class on show while the dock is open, and otherwise the chosen one."""
        count = len(self._session.result.numbers) if self._session.result else 1
        return min(self._number if self.isVisible() else self._session.picked, count)

    def follow(self, result: Segmentation) -> None:
        model, number = result.model, self.number
        list_classes(self._classes, model, number)
        if self._cutoff.slider.isSliderDown():
            self._send_cutoff()
        elif self._session.is_current:
            self._sent = model.classes[number - 1].cutoff
            self._cutoff.show_value(self._sent)
        if self.strokes.awaited and not result.document.marks:
            self.preview.clear()  # no class is the object yet
        else:
            self.preview.show_class(result, number, self._softness.position)

    def _add_brush(self, brush: Mark, text: str) -> QToolButton:
        self._renderer.resultShown.connect(brush.forget_strokes)
        action = self._tools.add(brush, in_toolbar=False, place="tools/inspect")
        return having(action_button(action, text), objectName=f"{brush.name}_button")

    def _removed_class(self) -> int:
        result = self._session.result
        if self.strokes.awaited or result is None:
            return OBJECT + 1
        return removed_class(result, self.number)

    def _tool_changed(self) -> None:
        """The cut-out's own brushes open it, and choose their class for the other tools too."""
        tool = self._tools.current
        if isinstance(tool, Keep | SoftEdge) and not self.isVisible():
            self._open_on(self.number)
        if isinstance(tool, Keep):
            self._session.pick(tool.number())
        self._choose(self._number)  # the two strokes may have ended

    def _make_room(self) -> None:
        """To pick or draw on the bare image, beside what comes of it."""
        is_wanted = self.strokes.awaited or isinstance(self._tools.current, Select)
        if is_wanted and self.isVisible() and self._board.enlarged is not self._board.image:
            self._board.toggle_enlarged(self._board.image)

    def _add_commands(self, commands: Commands) -> list[QAction]:
        add = partial(commands.add, place="class/use", when=self._session.has_result)
        add("adjust_mask", "Cut-o&ff and softness…", triggered=lambda: self._open_on(self._session.picked))
        return [
            add(
                "copy_cutout",
                "Cop&y the cut-out",
                triggered=lambda: self._copy(self.number),
                keys="Ctrl+Shift+C",
                icon="copy",
                tip="Copy this class at full size, with a clear background",
            ),
            add(
                "save_cutout",
                "Save the c&ut-out…",
                triggered=lambda: self._exporter.save_one("cutout", self.number),
            ),
            add(
                "save_mask", "Save the m&ask…", triggered=lambda: self._exporter.save_one("mask", self.number)
            ),
        ]

    def _connect(self) -> None:
        self._classes.currentIndexChanged.connect(lambda place: self._open_on(place + 1))
        self._backdrop.currentTextChanged.connect(lambda text: self.preview.show_backdrop(_BACKDROPS[text]))
        self._cutoff.edited.connect(self._send_cutoff)
        self._cutoff.slider.sliderReleased.connect(self._send_cutoff)
        for signal in (self._softness.edited, self._exporter.softnessRestored):
            signal.connect(self._soften)
        self._renderer.painted.connect(self._follow_overview)
        self._tools.changed.connect(self._tool_changed)
        self.strokes.begun.connect(lambda: self._open_on(OBJECT))
        for cause in (self.strokes.begun, self._tools.changed, self.action.triggered):
            cause.connect(self._make_room)
        # A moment later, since a number key picks its class first and takes up the brush after.
        self._session.classPicked.connect(self._follow_pick, Qt.ConnectionType.QueuedConnection)
        self._session.projectOpened.connect(lambda: self._choose(1))
        self.visibilityChanged.connect(self._rejoin_pick)
        self._exporter.paneMenuFilled.connect(self._extend_menu)

    def _open_on(self, number: int) -> None:
        self.show()
        self._choose(number)

    def _follow_pick(self) -> None:
        """Preview the chosen class, except while marking, when it may be the background."""
        if not (self.isVisible() and isinstance(self._tools.current, Mark)):
            self._choose(self._session.picked)

    def _follow_overview(self) -> None:
        """Zoomed out on a slide, the picture may have sharpened since the preview was made from it."""
        frame = self._renderer.frame
        if frame and frame.request.step > 1 and frame.request.result.image.has_reductions:
            self.preview.refresh()

    def _rejoin_pick(self) -> None:
        if not self.isVisible():
            self._number = self._session.picked

    def _choose(self, number: int) -> None:
        self._number = number
        if self.isVisible() and self._session.result:
            self.follow(self._session.result)

    def _soften(self, softness: float) -> None:
        self._exporter.softness = softness
        self._softness.show_value(softness)
        self._choose(self._number)

    def _send_cutoff(self) -> None:
        """Apply the slider's cut-off. During a drag, only one result is asked for at a time."""
        cutoff = self._cutoff.value
        is_behind = self._cutoff.slider.isSliderDown() and not self._session.is_current
        if cutoff != self._sent and not is_behind:
            self._sent = cutoff
            self._session.edit(
                "cut-off", partial(edits.restyle, number=self.number, cutoff=cutoff), gesture=True
            )

    def _extend_menu(self, pane: Pane, menu: QMenu) -> None:
        if isinstance(pane.key, MapKey) and pane.key.centre is None:
            menu.addSeparator()
            menu.addAction(theme.icon("cutout"), "Copy the cut-&out", partial(self._copy, pane.key.number))
            menu.addAction("Cut-o&ff and softness…", partial(self._open_on, pane.key.number))

    def _copy(self, number: int) -> None:
        softness, looks = self._softness.position, self._session.view.channels

        def work(result: Segmentation, progress: Progress) -> tuple[str, QImage, QByteArray]:
            refuse_beyond_memory(result)
            rgba = cut_out(result, number, softness, progress=progress, looks=looks)
            progress(1.0)
            png = as_byte_array(as_png(rgba))
            return result.model.names[number - 1], as_qimage(rgba, keep_straight=True), png

        def put(answer: tuple[str, QImage, QByteArray]) -> str:
            name, picture, png = answer
            data = QMimeData()
            data.setImageData(picture)
            for kind in _PNG_TYPES:
                data.setData(kind, png)
            QApplication.clipboard().setMimeData(data)
            return f"Copied {name} with a clear background."

        self._exporter.copy(work, put, "Cutting out")
