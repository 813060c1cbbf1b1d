"""The table of a fit's centres, in the Diagnostics dock."""

import numpy as np
from PySide6.QtWidgets import QHeaderView, QTableWidget, QWidget

from fcm_seg.measuring.centres import centre_sheet
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..commands import Commands
from ..files.exporting import Exporter
from ..jobs import JobRunner
from ..session import Session
from ..tables import CopyKey, number_item, style_table, table_item
from ..widgets import ElidedLabel, action_button, column, having, row

Sheet = tuple[list[str], list[list]]


class CentresPanel(QWidget):
    """It follows the replay, and so does its copy. The saved table is of the result."""

    def __init__(self, session: Session, jobs: JobRunner, commands: Commands, exporter: Exporter) -> None:
        super().__init__()
        self._jobs, self._exporter = jobs, exporter
        self._at_step: tuple[Segmentation, np.ndarray] | None = None
        self.table = table = having(QTableWidget(), objectName="centres", accessibleName="Centres")
        style_table(table)
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        having(
            table.horizontalHeader(), minimumSectionSize=64, maximumSectionSize=240, sectionsClickable=False
        )
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        CopyKey(table, self._copy)
        self._note = ElidedLabel(role="muted")
        when = session.has_result
        copy = commands.add(
            "copy_centres", "Copy the centres", "edit/clipboard", self._copy, icon="copy", when=when
        )
        save = commands.add(
            "save_centres", "Save the centres…", "file/export", self.save, icon="export", when=when
        )
        head = row(self._note, action_button(copy, "Copy"), action_button(save, "Save table…"))
        head.setStretch(0, 1)
        self.setLayout(column(head, table, spacing=2))

    def follow(self, result: Segmentation, centres: np.ndarray, step: int | None) -> None:
        def done(sheet: Sheet) -> None:
            self._at_step = None if step is None else (result, centres)
            self._note.setText("In the image's own values" + ("" if step is None else f", at step {step}"))
            self._fill(result, *sheet)

        self._jobs.submit("centres", lambda _: centre_sheet(result, centres), done, patient=True)

    def let_go(self) -> None:
        self._at_step = None
        self.table.setEnabled(False)

    def _fill(self, result: Segmentation, header: list[str], rows: list[list]) -> None:
        table, digits = self.table, "z.5g" if result.image.info.dtype.kind == "f" else "z,.1f"
        table.setEnabled(True)
        table.setRowCount(len(rows))
        table.setColumnCount(len(header) - 1)
        for across, heading in enumerate(["Class", *header[2:]]):
            table.setHorizontalHeaderItem(across, table_item(heading, across))
        for down, (number, name, *values) in enumerate(rows):
            table.setItem(down, 0, item := table_item(name, 0))
            item.setIcon(theme.swatch(result.model.classes[number - 1].colour))
            for across, value in enumerate(values, 1):
                table.setItem(down, across, number_item(f"{value:{digits}}"))

    def _copy(self) -> None:
        at_step = self._at_step if self.isVisible() else None

        def work(result: Segmentation, progress: Progress) -> Sheet:
            return centre_sheet(result, at_step[1] if at_step and at_step[0] is result else None)

        self._exporter.copy_table(work, "the centres")

    def save(self) -> None:
        self._exporter.save_data("centres", "_centres.csv")
