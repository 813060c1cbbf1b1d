"""The Measurements dock: a row for each class, from the full-size result."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QHeaderView, QTableWidget

from fcm_seg.files.writing.tables import save_table
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.measuring.table import ClassRow, class_table, mean_names, stack_table
from fcm_seg.measuring.units import raised, sizes_shown
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..commands import Commands
from ..files.exporting import TABLES, Exporter
from ..jobs import JobRunner
from ..panes.renderer import Renderer
from ..session import Session
from ..tables import CopyKey, number_item, style_table, table_item
from ..widgets import ElidedLabel, action_button, column, having
from .drawer import Drawer

_TIPS = {
    "Pixels": "The pixels that have this label.",
    "Fraction": "Its pixels, over those of all classes that are not ignored.",
    "Objects": "Count separates those that touch, and measures each.",
    "Counted as": "In a connected area, pixels share a side or a corner.",
    "Undecided": "The share of its pixels whose two largest memberships are within 0.2.",
}
_WIDEST_NAME = 280
_NUMBER_WIDTH = 104


class TableDrawer(Drawer):
    name, title, icon, key = "table", "Measurements", "table", "T"
    tip = "Area, objects and mean colour of each class"
    share, least = 0.22, 200
    lanes = ("table",)

    def __init__(
        self, session: Session, jobs: JobRunner, commands: Commands, renderer: Renderer, exporter: Exporter
    ) -> None:
        super().__init__(session, jobs, commands, renderer)
        self._exporter = exporter
        self._measured: tuple[Segmentation, list[ClassRow]] | None = None
        self._state = ElidedLabel(role="muted")
        self._scope = having(QComboBox(), objectName="measured_planes", accessibleName="Planes to measure")
        self._scope.setToolTip("The plane on show, or the totals of the stack")
        self._scope.addItems(["This plane", "All planes"])
        self._scope.activated.connect(self._change_scope)
        self._basis: object = None  # the document that was measured
        self._is_whole = False  # whether a stack's totals are on show
        self.table = table = having(QTableWidget(), objectName="measurements")
        style_table(table)
        table.setAccessibleName(self.title)
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionsClickable(False)
        table.horizontalHeader().setMinimumSectionSize(_NUMBER_WIDTH)
        table.horizontalHeader().setMaximumSectionSize(_WIDEST_NAME)
        CopyKey(table, self._copy)
        commands.show_in_toolbar(self.action, "docks", "Measure")
        add = partial(commands.add, place="file/export", icon="export", when=session.has_result)
        actions = {
            "Copy": add(
                "copy_table",
                "Copy the measuremen&ts",
                place="edit/clipboard",
                triggered=self._copy,
                keys="Ctrl+Shift+T",
                icon="copy",
                tip="Copy the table, for a spreadsheet",
            ),
            "Save table…": add(
                "save_table", "Save the measuremen&ts…", triggered=self._save, tip="As CSV or Excel"
            ),
            "Save objects…": add(
                "save_objects",
                "Save the o&bjects table…",
                triggered=self._save_objects,
                tip="The size, place, shape and brightness of every object, as CSV or Excel",
            ),
        }
        buttons = (action_button(action, text) for text, action in actions.items())
        self.fill([self._scope, self._state, *buttons], column(table, margins=(8, 0, 8, 4)))
        self._session.imageOpened.connect(self._clear)

    def follow(self, result: Segmentation) -> None:
        label = "Measuring" * (result.image.is_lazy or (self._is_whole and result.image.planes > 1))
        self._jobs.submit("table", partial(self._rows, result), partial(self._show, result), label=label)

    def let_go(self) -> None:
        if self._measured and not (self._session.is_current and self._measured[0] is self._session.result):
            self.table.setEnabled(False)
            self._state.setText("Measuring…")

    def _change_scope(self, place: int) -> None:
        self._is_whole = bool(place)
        self._clear()
        self._let_go()
        self._catch_up()

    def _clear(self) -> None:
        self._scope.setVisible(bool(self._session.result and self._session.result.image.planes > 1))
        self._measured = self._basis = None
        self.table.setRowCount(0)
        self._state.setText("Measuring…")

    def _rows(self, result: Segmentation, progress: Progress) -> list[ClassRow]:
        measured = self._measured
        if self._is_whole and result.image.planes > 1:
            is_same = measured and measured[0].model is result.model and self._basis is self._session.document
            return measured[1] if measured and is_same else stack_table(result, progress)
        return measured[1] if measured and measured[0] is result else class_table(result, progress=progress)

    def _show(self, result: Segmentation, rows: list[ClassRow]) -> None:
        self._measured, info, table = (result, rows), result.image.info, self.table
        self._basis, is_whole = self._session.document, self._is_whole and info.planes > 1
        sizes = _sizes(result, rows, is_whole)
        cells = [_shown_cells(row, result, size) for row, size in zip(rows, sizes, strict=True)]
        table.setEnabled(True)
        table.setRowCount(len(rows))
        table.setColumnCount(len(cells[0]))
        for across, heading in enumerate(cells[0]):
            table.setHorizontalHeaderItem(across, table_item(heading, across, _TIPS.get(heading, "")))
        for down, style in enumerate(result.model.classes):
            for across, text in enumerate(cells[down].values()):
                table.setItem(
                    down, across, item := number_item(text) if across else table_item(text, 0, text)
                )
                if not across:
                    item.setIcon(theme.swatch(style.colour))
        plane = f"Plane {result.image.plane}" if info.planes > 1 else ""
        plane = f"The totals of {info.planes:,} planes" if is_whole else plane
        scale = "" if result.pixel_size else "For areas in real units, choose Edit > Pixel size."
        self._state.setText("   ·   ".join(filter(None, (plane, scale))))

    def _sheet(self, result: Segmentation, progress: Progress) -> tuple[Sequence[str], list[Sequence[Any]]]:
        """The table with every digit, under headings that suit a script."""
        rows = [row.cells(mean_names(result.image.info)) for row in self._rows(result, progress)]
        if self._is_whole and _has_volume(result):
            voxel = Voxel.of(result)
            rows = [
                row | {"volume": row["pixels"] * voxel.size, "volume_unit": raised(voxel.unit, 3)}
                for row in rows
            ]
        header = list(dict.fromkeys(name for row in rows for name in row))
        return header, [[row.get(name) for name in header] for row in rows]

    def _copy(self) -> None:
        self._exporter.copy_table(self._sheet, "the measurements", "Measuring")

    def _save(self) -> None:
        def write(result: Segmentation, path: Path, progress: Progress) -> None:
            save_table(path, *self._sheet(result, progress))

        self._exporter.save_file("_classes.csv", TABLES, write)

    def _save_objects(self) -> None:
        self._exporter.save_data("objects", "_objects.csv")


def _has_volume(result: Segmentation) -> bool:
    layout = Layout.of(result.image.info)
    return layout.is_volume and len(layout.volumes) == 1 and Voxel.of(result).unit != "px"


def _sizes(result: Segmentation, rows: list[ClassRow], is_whole: bool) -> list[dict[str, str]]:
    """Each class's area or volume under its heading, or nothing where the scale is unknown."""
    if is_whole and _has_volume(result):
        voxel = Voxel.of(result)
        heading, texts = sizes_shown([row.pixels * voxel.size for row in rows], voxel.unit, 3)
    elif result.pixel_size:
        heading, texts = sizes_shown([row.area for row in rows], result.pixel_size.unit, 2)
    else:
        return [{} for _ in rows]
    return [{heading: text} for text in texts]


def _shown_cells(row: ClassRow, result: Segmentation, size: dict[str, str]) -> dict[str, str]:
    cells = {"Class": row.name, "Pixels": f"{row.pixels:,}"}
    cells["Fraction"] = "ignored" if row.fraction is None else f"{row.fraction:.2%}"
    cells |= size
    cells["Objects"] = "–" if row.objects is None else f"{row.objects:,}"
    cells["Counted as"] = {"split": "separated", "connected": "connected", None: "–"}[row.counted]
    cells["Undecided"] = "–" if row.undecided is None else f"{row.undecided:.1%}"
    digits = ".4g" if result.image.info.dtype.kind == "f" else ",.1f"
    for index, name in enumerate(mean_names(result.image.info)):
        cells[f"Mean {name}"] = f"{row.means[index]:{digits}}" if row.means else "–"
    return cells
