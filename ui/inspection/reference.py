"""The Reference dock: each class's agreement with a mask, and the differences over the image."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QComboBox, QHeaderView, QTableWidget

from fcm_seg.display.differences import difference_overlay
from fcm_seg.errors import InputError
from fcm_seg.files.folders import identities, refuse_unwritable
from fcm_seg.measuring.comparison import Comparison
from fcm_seg.progress import Progress
from fcm_seg.report.references import compare, save_differences
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs
from ..commands import Commands
from ..files.exporting import Exporter
from ..fractions import percentage
from ..jobs import JobRunner
from ..number_boxes import localised
from ..panes.board import Board
from ..panes.canvas import Canvas
from ..panes.pictures import as_qimage
from ..panes.renderer import Renderer
from ..session import Session
from ..tables import table_item
from ..widgets import ElidedLabel, action_button, column, having
from .drawer import Drawer

_HEADINGS = {
    "Class": "",
    "IoU": "The area that the class shares with the mask, over the area that either gives it. 1 is perfect.",
    "Dice": "Twice the shared area, over the sum of both areas.",
    "Fraction": "Of the pixels that the mask scores.",
    "In the mask": "The class's fraction according to the mask.",
    "Mask value": "The value or colour that stands for the class in the mask.",
}
_MASKS = "Masks (*.png *.tif *.tiff *.bmp *.gif *.jpg *.jpeg *.nii *.nii.gz);;All files (*)"


class ReferenceDrawer(Drawer):
    name, title, icon, key = "reference", "Reference", "compare", ""
    tip = "Compare the result with a mask that you trust"
    share, least = 0.22, 180
    lanes = ("reference",)

    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        renderer: Renderer,
        exporter: Exporter,
        board: Board,
    ) -> None:
        super().__init__(session, jobs, commands, renderer)
        self._exporter, self._canvas = exporter, board.image.canvas
        self._paths: dict[object, Path] = {}  # each image's mask
        self._overlay: QImage | None = None
        self._state = having(ElidedLabel(role="muted"), objectName="reference_state")
        self._shown = having(QComboBox(), objectName="differences_of", accessibleName="Differences of")
        having(self._shown, maximumWidth=200, toolTip="Whose differences are shown over the image")
        self._shown.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._shown.activated.connect(self._renew)
        self.table = table = having(QTableWidget(0, len(_HEADINGS)), objectName="agreement", showGrid=False)
        having(table, accessibleName="Agreement", alternatingRowColors=True, tabKeyNavigation=False)
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        table.verticalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for place, (heading, tip) in enumerate(_HEADINGS.items()):
            table.setHorizontalHeaderItem(place, item := table_item(heading, place))
            item.setToolTip(tip)
        choose = commands.add(
            "compare",
            "Compare with a re&ference…",
            "tools/inspect",
            self._choose,
            tip=self.tip,
            when=session.has_result,
        )
        self._save = commands.add(
            "save_differences",
            "Save the &differences…",
            "file/export",
            self._save_map,
            tip="The map of where the result differs from the reference",
            when=lambda: self.path,
        )
        buttons = action_button(choose, "Choose a mask…"), action_button(self._save, "Save map…")
        self.fill([self._state, self._shown, *buttons], column(table, margins=(8, 0, 8, 4)))
        self._canvas.overlays.append(self._paint)
        session.projectOpened.connect(self._paths.clear)

    @property
    def path(self) -> Path | None:
        """The mask of the image on show."""
        return self._paths.get(self._image)

    def follow(self, result: Segmentation) -> None:
        self.let_go()
        if path := self.path:
            self._state.setText("Comparing…")
            work = partial(_compared, result, path, self._number)
            self._jobs.submit("reference", work, partial(self._show, path), self._refuse)
        else:
            self._state.setText("Choose a mask of this image, with one value or colour for each class.")

    def let_go(self) -> None:
        self._overlay = None
        self.table.setRowCount(0)
        self._canvas.update()

    @property
    def _image(self) -> object:
        document = self._session.document
        return document and (document.image.info.path or document.index)

    @property
    def _number(self) -> int | None:
        return max(self._shown.currentIndex(), 0) or None

    def _choose(self) -> None:
        if path := dialogs.file_to_open(self, "Choose a reference mask", _MASKS):
            self._paths[self._image] = path
            self._save.setEnabled(True)
            self.show()
            self._renew()

    def _renew(self) -> None:
        self._followed = None
        self._catch_up()

    def _refuse(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self._paths.pop(self._image, None)
            self._save.setEnabled(False)
        self._state.setText(str(error))
        self._jobs.report(error)

    def _show(self, path: Path, answer: tuple[Comparison, int | None, QImage]) -> None:
        comparison, number, self._overlay = answer
        self._shown.clear()
        self._shown.addItems(["All classes", *(each.name for each in comparison.classes)])
        self._shown.setCurrentIndex(number or 0)
        key = "orange is extra, blue is missed" if number else "orange differs"
        paired = "" if comparison.is_by_number else " Values were paired with classes by overlap."
        mean = localised(f"{comparison.mean_iou:.3f}")
        self._state.setText(f"{path.name}: mean IoU {mean}; {key}.{paired}")
        self.table.setRowCount(len(comparison.classes))
        for row, each in enumerate(comparison.classes):
            scores = ("–" if score is None else localised(f"{score:.3f}") for score in (each.iou, each.dice))
            shares = (
                "–" if share is None else percentage(share)
                for share in (each.fraction, each.reference_fraction)
            )
            for place, text in enumerate((each.name, *scores, *shares, each.value or "–")):
                self.table.setItem(row, place, table_item(text, place))
        self._canvas.update()

    def _paint(self, painter: QPainter, canvas: Canvas) -> None:
        if self._overlay is not None:
            painter.save()
            painter.setTransform(canvas.transform, combine=True)
            painter.drawImage(QPointF(), self._overlay)
            painter.restore()

    def _save_map(self) -> None:
        mask, number = self.path, self._number

        def write(result: Segmentation, path: Path, progress: Progress) -> None:
            refuse_unwritable(path, identities([mask]))
            save_differences(result.image, compare(result, mask), path, number)

        self._exporter.save_file("_differences.png", "PNG (*.png)", write)


def _compared(
    result: Segmentation, path: Path, number: int | None, progress: Progress
) -> tuple[Comparison, int | None, QImage]:
    result.whole_labels(progress)
    comparison, number = compare(result, path), number if number in result.numbers else None
    overlay = as_qimage(difference_overlay(comparison.differences(number)))
    return comparison, number, overlay.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
