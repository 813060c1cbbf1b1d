"""The strip above the panes: the options and hint of the tool in hand, and the zoom."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, SignalInstance
from PySide6.QtWidgets import QComboBox, QMenu, QToolButton, QWidget

from fcm_seg.segmentation import edits
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.settings import MAX_CLASSES

from .. import theme
from ..commands import Commands
from ..number_boxes import WholeNumberBox
from ..panes.board import Board
from ..panes.viewport import Viewport
from ..session import Session
from ..widgets import ElidedLabel, action_button, having, label, row, tooltip
from .drawing import Brush, Erase, ExcludeBrush, ExcludePolygon, ExcludeRectangle, Fix, KeepOnly, Mark
from .toolbox import Toolbox

_BRUSHES_ACROSS = 160


class ToolStrip(QWidget):
    def __init__(
        self,
        session: Session,
        commands: Commands,
        tools: Toolbox,
        board: Board,
        viewport: Viewport,
        result_shown: SignalInstance,
    ) -> None:
        super().__init__()
        self.setObjectName("strip")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._session, self._commands, self._tools = session, commands, tools
        self._board, self._viewport = board, viewport
        self._classes = having(QComboBox(), objectName="brush_class", minimumWidth=150, maximumWidth=200)
        self._classes.setToolTip("The class that the brush marks")
        self._classes.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._classes.activated.connect(lambda place: self._session.pick(place + 1))
        self._radius = having(WholeNumberBox(), objectName="brush_radius", accessibleName="Radius")
        having(self._radius, maximum=2000, suffix=" px", value=3)
        self._radius.setToolTip("The brush's radius in image pixels: [ and ], or Ctrl and the wheel")
        self._radius.valueChanged.connect(self._tools.redrawn)
        self._zoomed_radius = 1.0, 3.0  # the zoom, and the radius at it before rounding
        self._radius_label = label("Radius")
        self._hint, self._advice = having(ElidedLabel(role="muted"), objectName="hint"), ""
        self._add_tools(result_shown)
        self._add_commands()
        self._zoom = action_button(commands["actual_size"])
        self._zoom.setMinimumWidth(56)
        fit = action_button(commands["fit"])
        self.setLayout(
            row(
                self._classes,
                self._radius_label,
                self._radius,
                self._hint,
                action_button(commands["large_view"], "Large view"),
                self._zoom,
                fit,
                spacing=8,
                margins=(10, 6, 8, 0),
            )
        )
        self.setFixedHeight(34)

        self._tools.changed.connect(self._show_tool)
        self._session.projectOpened.connect(self._suit_image)
        self._session.resultChanged.connect(self._show_classes)
        self._session.classPicked.connect(self._show_classes)
        viewport.moved.connect(self._show_zoom)
        viewport.moved.connect(self._follow_zoom)
        board.exposed.connect(self._show_zoom)
        self._show_tool()

    def advise(self, advice: str) -> None:
        """Say this, if anything, in place of the hint for Pan."""
        self._advice = advice
        self._show_tool()

    def _add_tools(self, result_shown: SignalInstance) -> None:
        shared = self._session, self._viewport
        tools = [
            *(kind(*shared, self._radius) for kind in (Mark, Fix, Erase)),
            ExcludeRectangle(*shared),
            ExcludePolygon(*shared),
            ExcludeBrush(*shared, self._radius),
            KeepOnly(*shared),
        ]
        actions = [self._tools.add(tool, in_toolbar=isinstance(tool, Mark)) for tool in tools]
        for tool in tools:
            result_shown.connect(tool.forget_strokes)
        # The ways to exclude share one button, which keeps the last one used.
        button = self._commands.show_in_toolbar(actions[3], "tools", "Exclude")
        menu = QMenu(button)
        for action in actions[3:]:
            action.setIconText("Keep" if action.objectName() == KeepOnly.name else "Exclude")
            action.setIconVisibleInMenu(True)
            menu.addAction(action)
            action.triggered.connect(lambda _=False, action=action: button.setDefaultAction(action))
            action.triggered.connect(lambda: self._commands.fit_toolbar())
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)

    def _add_commands(self) -> None:
        add, session = self._commands.add, self._session
        brush = self._tools.all["mark"]
        add("larger_brush", "&Larger brush", "tools/brush", partial(brush.scroll, 1), keys="]")
        add("smaller_brush", "&Smaller brush", "tools/brush", partial(brush.scroll, -1), keys="[")
        for layer, text, clear, drawn in (
            ("marks", "Clear &marks", edits.clear_marks, "marks"),
            ("fixes", "Clear &fixes", partial(replace, fixes=Drawing()), "fixes"),
            ("soft_edges", "Clear soft ed&ges", partial(replace, soft_edges=Drawing()), "soft_edges"),
            ("excluded", "Clear e&xcluded areas", edits.clear_excluded, "all_excluded"),
        ):
            add(
                f"clear_{layer}",
                text,
                "edit/clear",
                partial(session.change, "clearing", clear),
                when=lambda drawn=drawn: getattr(session.document, drawn, None),  # type: ignore[misc]
            )

    def _suit_image(self) -> None:
        bounds = self._viewport.bounds
        self._radius.setValue(round((bounds.width() * bounds.height()) ** 0.5 / _BRUSHES_ACROSS))
        self._zoomed_radius = self._viewport.zoom, float(self._radius.value())

    def _follow_zoom(self) -> None:
        """On a slide the brush keeps its size on the screen, since no radius suits both tissue and cells."""
        result, (zoom, radius) = self._session.result, self._zoomed_radius
        if self._radius.value() != min(round(radius), self._radius.maximum()):  # the user has changed it
            radius = self._radius.value()
        if result and result.image.is_lazy:
            radius *= zoom / self._viewport.zoom
            self._radius.setValue(min(round(radius), self._radius.maximum()))
        self._zoomed_radius = self._viewport.zoom, radius

    def _show_tool(self) -> None:
        tool = self._tools.current
        hint = self._advice if self._advice and tool.pans else tool.tip
        self._hint.setText(hint)
        self._hint.setToolTip(tooltip(hint))  # for when it is cut short
        self._classes.setVisible(tool.takes_class or type(tool) in (Mark, Fix))
        for widget in (self._radius, self._radius_label):
            widget.setVisible(isinstance(tool, Brush))

    def _show_classes(self) -> None:
        if self._session.result is None:
            return
        model = self._session.result.model
        count = min(max(len(model.classes) + 1, self._session.picked), MAX_CLASSES)
        with QSignalBlocker(self._classes):
            self._classes.clear()
            for number, style in enumerate(completed(model.classes, count), 1):
                name = model.names[number - 1] if number <= len(model.classes) else "New class"
                self._classes.addItem(theme.swatch(style.colour), f"{number}  {name}" if style.name else name)
            self._classes.setCurrentIndex(self._session.picked - 1)

    def _show_zoom(self) -> None:
        density = self._board.leading.density
        self._commands["actual_size"].setIconText(f"{density:.{int(density < 0.02)}%}")
