"""The Count dock: one class's objects as outlines, a table and a histogram."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QComboBox, QPushButton, QToolButton, QWidget

from fcm_seg.files.writing.tables import rows_of
from fcm_seg.measuring.finding import Objects, find_objects, likeliest_class
from fcm_seg.measuring.headings import Measure, count_text, measures
from fcm_seg.measuring.objects import class_objects
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.objects.counting import Counting
from fcm_seg.objects.shapes import Columns
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.edits import for_counting, restyle
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..charts import Chart, chart_job
from ..commands import Commands
from ..files.exporting import TABLES, Exporter, Sheet
from ..inspection.drawer import Drawer
from ..jobs import JobRunner
from ..panes.board import Board
from ..panes.renderer import Renderer
from ..panes.viewport import Viewport
from ..session import Session
from ..tables import CopyKey
from ..tools.toolbox import Toolbox
from ..widgets import ElidedLabel, action_button, column, having, label, list_classes, paint_now, row, tooltip
from .controls import CountingControls
from .object_list import ObjectList
from .overlay import OutlineOverlay
from .tools import Cut, Join, change_drawn

_CONTROLS_WIDTH = 250
# What `save_one` calls each file, its entry in the menu, and the ending and filter of its name.
_FILES = (
    ("objects", "&Table…", "_objects.csv", TABLES),
    ("ids", "&Picture of the objects' numbers…", "_ids.tif", "TIFF (*.tif)"),
    ("imagej_rois", "Outlines for &ImageJ…", "_rois.zip", "ImageJ ROIs (*.zip)"),
    ("outlines", "Outlines for &QuPath…", "_outlines.geojson", "GeoJSON (*.geojson)"),
)


class _Counted(NamedTuple):
    found: Objects
    columns: Columns
    measures: dict[str, Measure]


class CountDrawer(Drawer):
    name, title, icon, key = "count", "Count", "count", "O"
    tip = "Separate, count and measure the objects of a class"
    share, least = 0.28, 230
    lanes = ("count", "histogram")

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
        self._exporter, self._tools, self._board, self._viewport = exporter, tools, board, viewport
        self._number = 0  # of the class on show
        self._guess = 0  # the class that was chosen for the user, until they confirm or change it
        self._chosen = 0  # the selected object's id
        self._counted: _Counted | None = None
        self._is_open = self._has_enlarged = False
        self._strokes = Cut(session, viewport), Join(session, viewport)
        self._overlay = OutlineOverlay(session, tools, (board.image.canvas, board.segmentation.canvas), self)
        self._classes = having(QComboBox(), objectName="count_class", accessibleName="Class to count")
        having(self._classes, minimumWidth=150, maximumWidth=200, toolTip="The class to count")
        self.headline, self.details = label(role="title"), ElidedLabel(role="muted")
        buttons = [action_button(tools.add(tool, False), tool.action.title()) for tool in self._strokes]
        self._controls, self.table, self.chart = CountingControls(*buttons), ObjectList(), Chart()
        self.chart.setMinimumSize(170, 110)
        self._controls.setFixedWidth(_CONTROLS_WIDTH)
        self._plotted = having(QComboBox(), objectName="histogram_of", accessibleName="Histogram of")
        self._plotted.setToolTip("What the histogram shows. D10, D50 and D90 are percentiles by number.")
        chart = column(self._plotted, self.chart, spacing=0)
        body = row(self._controls, self.table, chart, spacing=14, margins=(12, 2, 10, 6))
        for layout, place, stretch in ((chart, 1, 1), (body, 1, 2), (body, 2, 1)):
            layout.setStretch(place, stretch)
        # For a dock that was open before the image was, or whose class has gone.
        self._start = having(QPushButton("Count"), objectName="start_counting", toolTip=self.tip)
        self._start.clicked.connect(self._count_likeliest)
        self.fill(
            [self._classes, self._start, self.headline, self.details, *self._add_commands(commands)], body
        )

        CopyKey(self.table, self._copy)
        self._classes.activated.connect(lambda place: self._count_class(place + 1))
        self._controls.changed.connect(self._change)
        self._plotted.activated.connect(self._plot)
        self._plotted.textActivated.connect(self.table.scroll_to_column)
        self.chart.resized.connect(self._plot)
        self._overlay.clicked.connect(self._choose)
        self.table.chosen.connect(self._go_to)
        self.action.triggered.connect(self._begin)
        self.visibilityChanged.connect(self._open_or_close)
        tools.changed.connect(self._open_for_tool)
        session.imageOpened.connect(self._forget)
        session.resultChanged.connect(self._show_controls)

    def _add_commands(self, commands: Commands) -> list[QWidget]:
        commands.show_in_toolbar(self.action, "docks", "Count")
        add = partial(commands.add, when=lambda: self._counting)
        menu = commands.submenu("Save the &counted objects", "file/export")
        for what, text, ending, filters in _FILES:
            add(f"save_counted_{what}", text, menu, partial(self._save, what, ending, filters))
        add("save_histogram", "&Histogram…", menu, self._save_histogram)
        tip = "Copy the table, for a spreadsheet"
        copy = add("copy_objects", "Copy the &objects", "edit/clipboard", self._copy, icon="copy", tip=tip)
        commands.add(
            "clear_object_edits",
            "Clear cuts and &joins",
            "edit/clear",
            partial(change_drawn, self._session, "clearing", partial(replace, object_edits=())),
            when=lambda: self._session.document and self._session.document.object_edits,
        )
        save = action_button(menu.menuAction(), "Save")
        save.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        theme.set_icon(menu.menuAction(), "export")
        return [action_button(copy, "Copy"), save]

    @property
    def _counting(self) -> Counting | None:
        result = self._session.result
        return (
            result.model.classes[self._number - 1].counting
            if result and self._number in result.numbers
            else None
        )

    def follow(self, result: Segmentation) -> None:
        self._show_controls()
        number, earlier = self._number, self._counted
        if not self._counting:
            return self._show(None)

        def work(progress: Progress) -> _Counted:
            found = find_objects(result, number, progress=portion(progress, 0, 0.8))
            if earlier and earlier.found is found:  # as on another plane
                return earlier
            columns = class_objects(result, number, portion(progress, 0.8, 1))
            return _Counted(found, columns, measures(columns, Voxel.of(result).unit))

        def failed(error: Exception) -> None:
            self._show(None)
            self._jobs.report(error)

        self._jobs.submit("count", work, self._show, failed, label="Counting")

    def let_go(self) -> None:
        if self._counted:
            self.headline.setText("Counting…")

    def _begin(self) -> None:
        """The user has opened the dock, and so wants a count without another click."""
        if not self.isVisible():
            return
        self._count_likeliest()
        if not self._board.enlarged:  # outlines need the room
            self._board.toggle_enlarged(self._board.image)
            self._has_enlarged = True

    def _count_likeliest(self) -> None:
        def guess(result: Segmentation) -> Document:
            if any(each.counting for each in result.model.classes):
                return result.document
            result = for_counting(result)
            self._guess = likeliest_class(result)
            return _with_counting(result, self._guess)

        self._session.edit("counting", guess)

    def _count_class(self, number: int) -> None:
        guess, self._guess, self._number = self._guess, 0, number

        def edit(result: Segmentation) -> Document:
            if guess in result.numbers and guess != number:  # it was wrong
                result = solve(restyle(result, guess, counting=None))
            return _with_counting(result, number)

        self._session.edit("counting", edit)

    def _change(self, counting: Counting | None, gesture: bool) -> None:
        self._guess = 0
        self._session.edit("counting", partial(restyle, number=self._number, counting=counting), gesture)

    def _open_for_tool(self) -> None:
        if self._tools.current in self._strokes and not self.isVisible():
            self.action.trigger()

    def _open_or_close(self) -> None:
        was_open, self._is_open = self._is_open, self.isVisible()
        if was_open and not self._is_open:
            self._overlay.show(None)
            if self._tools.current in self._strokes:
                self._tools.choose("pan")
            if self._has_enlarged and self._board.enlarged is self._board.image:
                self._board.toggle_enlarged(None)
            self._has_enlarged = False

    def _forget(self) -> None:
        self._guess = 0
        self._show(None)

    def _show_controls(self) -> None:
        if (result := self._session.result) is None:
            return
        chosen = [number for number in result.numbers if result.model.classes[number - 1].counting]
        if self._session.is_editing:
            return
        if self._number not in result.numbers or (chosen and self._number not in chosen):
            self._number = chosen[0] if chosen else len(result.numbers)
        list_classes(self._classes, result.model, self._number)
        unit = self._counted.measures["diameter"].unit if self._counted else Voxel.of(result).unit
        self._controls.show_counting(self._counting, unit)
        self._start.setVisible(not self._counting)

    def _show(self, counted: _Counted | None) -> None:
        is_new, self._counted = counted is not self._counted, counted
        self._chosen = 0 if is_new else self._chosen
        for tool in self._strokes:
            tool.forget_strokes()
        self._show_controls()
        self._overlay.show(counted.found.runs if counted else None, self._chosen)
        self.headline.setText(
            count_text(counted.found.runs.count, counted.found.counting.method) if counted else ""
        )
        self.details.setText(self._details(counted.found) if counted else "")
        self.details.setToolTip(tooltip(self.details.text()))  # for when it is cut short
        if is_new:
            self.table.fill(_listed(counted) if counted else ())
            plotted = self._plotted.currentData()
            self._plotted.clear()
            for name, measure in counted.measures.items() if counted else ():
                self._plotted.addItem(measure.heading, name)
            self._plotted.setCurrentIndex(max(self._plotted.findData(plotted), 0))
            paint_now(self)
        self._plot()

    def _details(self, found: Objects) -> str:
        assert self._session.result
        image, parts = self._session.result.image, []
        if image.planes > 1:
            layout = Layout.of(image.info)
            frames = f"in {len(layout.volumes):,} frames" if len(layout.volumes) > 1 else "in the volume"
            parts.append(f"{frames}, {len(found.runs.ids_on(image.plane)):,} on this plane")
            if layout.is_volume and Voxel.of(self._session.result).unit == "px":
                parts.append("the planes' spacing is unknown, so sizes are in pixels")
        parts += [f"{found.specks:,} speck{'s' * (found.specks > 1)} left out"] * bool(found.specks)
        parts += [f"{found.filtered:,} filtered out"] * bool(found.filtered)
        return "   ·   ".join(parts)

    def _choose(self, number: int) -> None:
        self._chosen = number
        self.table.choose(number)
        self._overlay.show(self._counted.found.runs if self._counted else None, number)

    def _go_to(self, number: int) -> None:
        assert self._counted
        self._chosen, columns = number, self._counted.columns
        self._overlay.show(self._counted.found.runs, number)
        place = QPointF(columns["centroid_x"][number - 1] + 0.5, columns["centroid_y"][number - 1] + 0.5)
        if not self._board.leading.rect().contains(self._board.leading.transform.map(place).toPoint()):
            self._viewport.look_at(place)
        self._viewport.point_at(place)
        if "plane" in columns and number not in self._counted.found.runs.ids_on(self._session.plane):
            self._session.show_plane(int(columns["plane"][number - 1]))

    def _plot(self) -> None:
        if not (self._counted and self._session.result and self._counting and self.isVisible()):
            self._jobs.drop("histogram")
            return self.chart.show_image(None)
        colour = self._session.result.model.classes[self._number - 1].colour
        chart = "", self._counted.measures[self._plotted.currentData()], colour
        self._jobs.submit(
            "histogram", chart_job(self.chart, partial(_histogram, chart)), self.chart.show_image
        )

    def _copy(self) -> None:
        def sheet(number: int, result: Segmentation, progress: Progress) -> Sheet:
            columns = class_objects(result, number, progress)
            return list(columns), rows_of(columns)

        self._exporter.copy_table(partial(sheet, self._number), "the objects", "Counting")

    def _save(self, what: str, ending: str, filters: str) -> None:
        self._exporter.save_data(what, ending, filters, self._number)

    def _save_histogram(self) -> None:
        number, name = self._number, self._plotted.currentData() or "diameter"

        def make(result: Segmentation) -> Any:
            found, model = find_objects(result, number), result.model
            title = f"{model.names[number - 1]}: {count_text(found.runs.count, found.counting.method)}"
            measure = measures(class_objects(result, number), Voxel.of(result).unit)[name]
            return _histogram((title, measure, model.classes[number - 1].colour))

        self._exporter.save_plot("histogram", make)


def _listed(counted: _Counted) -> list[Measure]:
    columns = counted.columns
    words = (
        Measure(title, columns[name])
        for name, title in (("touches_edge", "At edge"), ("region", "Region"))
        if name in columns
    )
    return [Measure("Object", columns["object"]), *counted.measures.values(), *words]


def _histogram(chart: tuple[str, Measure, str], figure: Any = None) -> Any:
    from fcm_seg.plots.histogram import histogram_figure

    return histogram_figure([chart], figure)


def _with_counting(result: Segmentation, number: int) -> Document:
    result.check_class(number)  # a fit may have ended since it was chosen
    if result.image.is_lazy:
        find_objects(result, number)  # says why not
    is_counted = result.model.classes[number - 1].counting
    return result.document if is_counted else restyle(result, number, counting=Counting())
