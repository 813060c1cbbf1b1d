"""The panes' titles, overlays and small controls."""

from functools import partial

from PySide6.QtCore import QObject, QSignalBlocker
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSizePolicy, QWidget

from fcm_seg.display.channels import has_channel_looks
from fcm_seg.display.panes import STYLES, UNCERTAINTY_TOPS

from ..commands import Commands
from ..fractions import Fractions
from ..jobs import JobRunner
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import Slider, action_button, having, row, tooltip
from .board import Board
from .canvas import Canvas
from .channels import ChannelsPopup
from .contrast import ContrastPopup
from .overlays import ColourBar, paint_badge, paint_scale_bar
from .renderer import Renderer

_STYLE_TIPS = {
    "fill": "Each pixel in the colour of its class",
    "outlines": "Only the boundaries between classes",
    "blend": "Class colours mixed by membership, so that soft boundaries show",
}
_UNCERTAINTY_TIPS = {
    "entropy": "Entropy: 0 where one class is certain, 1 where all are equally likely.",
    "misfit": "Misfit: the distance to the nearest class, where 1 is typical.",
}


class PaneControls(QObject):
    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        tools: Toolbox,
        board: Board,
        renderer: Renderer,
        fractions: Fractions,
    ) -> None:
        super().__init__(board)
        self._session, self._jobs, self._commands = session, jobs, commands
        self._tools, self._board, self._renderer = tools, board, renderer
        self._fractions = fractions
        self._add_image_controls()
        self._add_segmentation_controls()
        self._bar = ColourBar()
        self._board.uncertainty.footer.addWidget(self._bar)
        self._session.viewChanged.connect(self._show_view)
        renderer.painted.connect(self._show_frame)
        fractions.changed.connect(self._show_fractions)
        self._show_view()

    def _add_image_controls(self) -> None:
        add, pane = self._commands.add, self._board.image
        self._contrast = add(
            "contrast",
            "&Contrast…",
            "view/panes",
            keys="Ctrl+L",
            icon="contrast",
            when=self._session.has_result,
        )
        self._lighting = add(
            "show_lighting",
            "&Lighting field",
            "view/panes",
            pane.canvas.update,
            keys="L",
            tip="Show the uneven lighting that was divided out; mid-grey is even",
            checked=False,
        )
        self._lighting.setIconText("Lighting")
        self._marks = add(
            "show_marks", "&Marks", "view/panes", self._tools.redrawn.emit, keys="Y", checked=True
        )
        self._surveys = add(
            "refine",
            "&Refine in the background",
            "view/panes",
            self._switch_survey,
            tip="Go on segmenting an image beyond memory at full size, until its fractions are exact",
            when=lambda: self._session.result and self._session.result.image.is_lazy,
            checked=True,
        )
        self._tools.changed.connect(self._reveal_marks)
        contrast = action_button(self._contrast, "Contrast")
        self._popups = [kind(self._session, self._jobs, contrast) for kind in (ContrastPopup, ChannelsPopup)]
        self._contrast.triggered.connect(lambda: self._popups[self._has_channels].pop_up())
        self._session.imageOpened.connect(self._suit_channels)
        self._lighting_button = action_button(self._lighting)
        self._lighting_button.hide()
        self._lighting.setEnabled(False)
        pane.footer.addWidget(contrast)
        pane.footer.addWidget(self._lighting_button)
        pane.footer.addStretch(1)
        pane.canvas.overlays += [self._paint_lighting, self._paint_marks, self._paint_scale]
        self._board.segmentation.canvas.overlays += [self._paint_marks, self._paint_roughness]

    def _add_segmentation_controls(self) -> None:
        menu, footer = self._commands.submenu("&Segmentation", "view/panes"), row(spacing=1)
        self._looks = QWidget()
        self._looks.setLayout(footer)
        self._place_looks()
        self._board.exposed.connect(self._place_looks)
        self._styles = {}
        for style in STYLES:
            choose = partial(self._session.change_view, style=style)
            self._styles[style] = self._commands.add(
                style,
                f"&{style.title()}",
                menu,
                choose,
                keys=f"Shift+{style[0]}",
                tip=_STYLE_TIPS[style],
                checked=False,
            )
            footer.addWidget(action_button(self._styles[style]))
        self._commands.group(list(self._styles.values()))
        self._opacity = having(Slider(), maximum=100, singleStep=5, objectName="opacity")
        self._opacity.setAccessibleName("Opacity")
        self._opacity.setToolTip("Opacity of the classes over the image")
        self._opacity.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._opacity.setMinimumWidth(40)
        self._opacity.setMaximumWidth(180)
        self._opacity.valueChanged.connect(lambda percent: self._session.change_view(opacity=percent / 100))
        footer.addSpacing(8)
        footer.addStretch(1)
        footer.addWidget(self._opacity, 100)
        menu.addSeparator()
        for name, text, key, change in (
            ("stronger", "&Stronger", ".", 10),
            ("fainter", "F&ainter", ",", -10),
        ):
            self._commands.add(name, text, menu, partial(self._change_opacity, change), keys=key)

    def _place_looks(self) -> None:
        """The controls of the segmentation's look go to the large view, where it lies over the image."""
        footer = (self._board.image if self._board.shows_large else self._board.segmentation).footer
        if footer.indexOf(self._looks) < 0:
            footer.addWidget(self._looks, 100)

    def _change_opacity(self, change: int) -> None:
        self._opacity.setValue(self._opacity.value() + change)

    @property
    def _has_channels(self) -> bool:
        return bool(self._session.result and has_channel_looks(self._session.result.image.info))

    def _suit_channels(self) -> None:
        name = "Channels" if self._has_channels else "Contrast"
        self._contrast.setText(f"&{name}…")
        self._contrast.setIconText(name)
        self._contrast.setToolTip(tooltip(f"{name}  (Ctrl+L)"))
        for popup in self._popups:
            popup.hide()

    def _switch_survey(self) -> None:
        self._fractions.surveys = self._surveys.isChecked()
        self._fractions.go_on()

    def _reveal_marks(self) -> None:
        if not self._tools.current.pans:
            self._marks.setChecked(True)

    def _show_view(self) -> None:
        view = self._session.view
        self._styles[view.style].setChecked(True)
        with QSignalBlocker(self._opacity):
            self._opacity.setValue(round(view.opacity * 100))
        top = UNCERTAINTY_TOPS[view.uncertainty]
        self._bar.ends = ("0", f"{top:g}" if top == 1 else f"{top:g}+")
        self._bar.setToolTip(tooltip(_UNCERTAINTY_TIPS[view.uncertainty]))
        self._bar.update()

    def _show_frame(self) -> None:
        frame = self._renderer.frame
        assert frame
        has_lighting = "lighting" in frame.pictures
        self._lighting.setEnabled(has_lighting)
        self._lighting_button.setVisible(has_lighting)
        model = frame.request.result.model
        for (number, centre), pane in self._board.maps.items():
            if number <= len(model.classes):
                style = model.classes[number - 1]
                name = f"{number}  {style.name}" if style.name else model.names[number - 1]
                pane.set_title(name if centre is None else f"{number}.{centre + 1}  Part", style.colour)
        self._show_fractions()

    def _show_fractions(self) -> None:
        for (number, centre), pane in self._board.maps.items():
            pane.note.setText(self._fractions.text(number) + " " if centre is None else "")

    def _paint_layer(self, painter: QPainter, canvas: Canvas, key: str) -> None:
        frame = self._renderer.frame
        if frame and key in frame.pictures:
            painter.setClipRect(canvas.frame)
            canvas.draw(painter, frame.pictures[key], smooth=key == "lighting")

    def _paint_lighting(self, painter: QPainter, canvas: Canvas) -> None:
        if self._lighting.isChecked():
            self._paint_layer(painter, canvas, "lighting")

    def _paint_marks(self, painter: QPainter, canvas: Canvas) -> None:
        if self._marks.isChecked():
            self._paint_layer(painter, canvas, "marks")

    def _paint_roughness(self, painter: QPainter, canvas: Canvas) -> None:
        """Label the preview of a slide, which lasts long enough to be taken for the result."""
        frame = self._renderer.frame
        if frame and frame.request.result.image.is_lazy and frame.refined < 1:
            done = f", {int(100 * frame.refined)}% refined" * frame.request.is_surveyed
            paint_badge(painter, canvas, f"Preview{done}")

    def _paint_scale(self, painter: QPainter, canvas: Canvas) -> None:
        if (result := self._session.result) and result.pixel_size:
            paint_scale_bar(painter, canvas, result.pixel_size, result.found or result.image.info.not_sample)
