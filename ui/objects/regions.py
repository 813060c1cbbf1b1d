"""The dock for regions of interest: a row for each, with its fractions and counts."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from fcm_seg.errors import InputError
from fcm_seg.measuring.rois import roi_table
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.measuring.units import sizes_shown
from fcm_seg.objects.drawn import Roi
from fcm_seg.progress import Progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from ..commands import Commands
from ..files.exporting import Exporter, Sheet
from ..inspection.drawer import Drawer
from ..jobs import JobRunner
from ..panes.board import Board
from ..panes.canvas import Canvas
from ..panes.renderer import Renderer
from ..panes.viewport import Viewport
from ..session import Session
from ..tables import CopyKey, number_item, style_table, table_item
from ..tools.toolbox import Toolbox
from ..widgets import ElidedLabel, action_button, column, having
from .tools import (
    REGION_COLOUR,
    EllipseRegion,
    FreehandRegion,
    MoveRegion,
    PolygonRegion,
    RectangleRegion,
    corners_of,
    replace_region,
)

Rows = list[dict[str, Any]]


class RegionsDrawer(Drawer):
    name, title, icon, key = "regions", "Regions of interest", "roi-freehand", "I"
    tip = "Fractions and counts inside outlines that you draw"
    share, least = 0.22, 180
    lanes = ("regions",)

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
        self._exporter, self._tools = exporter, tools
        self._listed: tuple[Roi, ...] = ()
        self._drawn: tuple[Roi, ...] = ()
        self._measured: tuple[Any, Rows] = (None, [])
        kinds = (RectangleRegion, EllipseRegion, PolygonRegion, FreehandRegion)
        mover = MoveRegion(session, viewport)
        self._shapes = [*(kind(session, viewport) for kind in kinds), mover]
        menu = commands.submenu("Draw a region of &interest", "tools/tools")
        actions = [tools.add(tool, False, menu) for tool in self._shapes]
        self._state = ElidedLabel(role="muted")
        self.table = having(QTableWidget(), objectName="regions", accessibleName=self.title)
        style_table(self.table)
        self.table.horizontalHeader().setMinimumSectionSize(110)
        self.table.horizontalHeader().setMaximumSectionSize(280)
        self.table.horizontalHeader().setSectionsClickable(False)
        commands.show_in_toolbar(self.action, "docks", "ROI")
        add = partial(commands.add, when=lambda: session.document and session.document.rois)
        actions += [
            add("delete_region", "&Delete the region", "edit/clear", self._delete, icon="close"),
            add("copy_regions", "Copy the &regions' table", "edit/clipboard", self._copy, icon="copy"),
            add("save_regions", "Save the &regions' table…", "file/export", self._save, icon="export"),
        ]
        texts = ("Rectangle", "Ellipse", "Polygon", "Freehand", "Move", "Delete", "Copy", "Save…")
        buttons = list(map(action_button, actions, texts))
        body = column(self.table, self._state, spacing=2, margins=(8, 0, 8, 4))
        self.fill([*buttons[:5], None, *buttons[5:]], body)

        CopyKey(self.table, self._copy)
        mover.picked.connect(self._choose)
        self.table.itemChanged.connect(self._rename)
        self.table.itemSelectionChanged.connect(tools.redrawn)
        self.action.triggered.connect(self._begin)
        self.visibilityChanged.connect(self._put_tool_down)
        tools.changed.connect(self._open_for_tool)
        session.imageOpened.connect(self._forget)
        session.documentChanged.connect(self._redraw)
        for pane in (board.image, board.segmentation):
            pane.canvas.overlays.append(self._paint)

    def follow(self, result: Segmentation) -> None:
        document, (basis, rows) = self._session.document, self._measured
        if basis is document:  # another plane of a stack, whose rows are all there
            return self._show(result, document, rows)
        self._jobs.submit(
            "regions",
            lambda progress: roi_table(result, progress=progress),
            partial(self._show, result, document),
            label="Measuring" * result.image.is_lazy,
        )

    def let_go(self) -> None:
        self._state.setText("Measuring…")

    def _forget(self) -> None:
        self._listed, self._measured = (), (None, [])
        self.table.setRowCount(0)

    def _open_for_tool(self) -> None:
        if self._tools.current in self._shapes:
            self.show()

    def _begin(self) -> None:
        if self.isVisible() and self._session.document and not self._session.document.rois:
            self._tools.choose(FreehandRegion.name)

    def _put_tool_down(self) -> None:
        if not self.isVisible() and self._tools.current in self._shapes:
            self._tools.choose("pan")

    def _redraw(self) -> None:
        for tool in self._shapes:
            tool.forget_strokes()
        rois = self._session.document.rois if self._session.document else ()
        if rois != self._drawn:
            self._drawn = rois
            self._tools.redrawn.emit()

    def _show(self, result: Segmentation, document: Document | None, rows: Rows) -> None:
        self._measured, rois, layout = (document, rows), result.document.rois, Layout.of(result.image.info)
        now = {name: axis[result.image.plane] for name, axis in layout.axes.items()}
        rows = [row for row in rows if now.items() <= row.items()]
        count, voxel, table = len(result.numbers), Voxel.of(result), self.table
        by_region = [rows[start : start + count] for start in range(0, len(rows), count)]
        sizes = [sum(row["pixels"] for row in own) * voxel.size for own in by_region]
        heading, texts = sizes_shown(sizes, voxel.unit, 2 + layout.is_volume)
        columns = [("Region", [roi.name for roi in rois]), (heading, texts)]
        for index, (style, name) in enumerate(zip(result.model.classes, result.model.names, strict=True)):
            own = [each[index] for each in by_region]
            if not style.ignored:
                columns.append((name, [f"{row['fraction']:.2%}" for row in own]))
            if style.counting and own and own[0]["objects"] is not None:
                how = "separated objects" if style.counting.split else "connected areas"
                columns.append((f"{name}: {how}", [f"{row['objects']:,}" for row in own]))
        with QSignalBlocker(table):
            table.setRowCount(len(rois))
            table.setColumnCount(len(columns))
            for across, (heading, texts) in enumerate(columns):
                table.setHorizontalHeaderItem(across, table_item(heading, across))
                for down, text in enumerate(texts):
                    table.setItem(down, across, number_item(text) if across else table_item(text, 0))
        table.resizeColumnsToContents()
        if len(rois) > len(self._listed):
            table.selectRow(len(rois) - 1)
        self._listed = rois
        scope = "Through all planes. " * layout.is_volume + "In this frame. " * bool(now)
        self._state.setText(scope + "Double-click a name to change it." if rois else "Draw around a region.")

    def _choose(self, roi: Roi) -> None:
        if roi in self._listed:
            self.table.selectRow(self._listed.index(roi))

    def _rename(self, item: QTableWidgetItem) -> None:
        name, old = item.text().strip(), self._listed[item.row()]
        is_taken = any(roi.name == name for roi in self._listed)
        if name and not is_taken:
            return replace_region(self._session, "renaming", old, replace(old, name=name))
        with QSignalBlocker(self.table):
            item.setText(old.name)
        if is_taken and name != old.name:
            self._jobs.report(InputError(f"Another region is called {name}."))

    def _delete(self) -> None:
        if not self.isVisible() or self.table.currentRow() < 0:
            self.show()
            return self._state.setText("Choose the region to delete.")
        replace_region(self._session, "deleting", self._listed[self.table.currentRow()])

    def _copy(self) -> None:
        def sheet(result: Segmentation, progress: Progress) -> Sheet:
            rows = roi_table(result, progress=progress)
            return list(rows[0]) if rows else (), [list(row.values()) for row in rows]

        self._exporter.copy_table(sheet, "the regions' table", "Measuring")

    def _save(self) -> None:
        self._exporter.save_data("regions", "_regions.csv")

    def _paint(self, painter: QPainter, canvas: Canvas) -> None:
        document, chosen = self._session.document, self.table.currentRow() if self.isVisible() else -1
        for index, roi in enumerate(document.rois if document else ()):
            outline = canvas.transform.map(QPolygonF(corners_of(roi)))
            width = 2.4 if index == chosen else 1.2
            for pen in (QPen(QColor(0, 0, 0, 150), width + 2), QPen(REGION_COLOUR, width)):
                painter.setPen(pen)
                painter.drawPolygon(outline)
            name = painter.fontMetrics().elidedText(roi.name, Qt.TextElideMode.ElideRight, 160)
            tag = QRectF(
                0, 0, painter.fontMetrics().horizontalAdvance(name) + 8, painter.fontMetrics().height()
            )
            box = outline.boundingRect()
            tag.moveCenter(QPointF(box.center().x(), max(box.top() - tag.height() / 2, tag.height() / 2)))
            painter.fillRect(tag, QColor(0, 0, 0, 170))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, name)
