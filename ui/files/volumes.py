"""Opening a folder of numbered slices as a volume, and giving any stack its spacing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from fcm_seg.files.project import with_image
from fcm_seg.files.reading import read_image
from fcm_seg.files.reading.addresses import SLICES, Address, Spacing
from fcm_seg.files.reading.scale import Length
from fcm_seg.files.reading.slices import numbered_runs
from fcm_seg.imaging.source import PixelSize
from fcm_seg.measuring.stacks import plane_spacing
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs
from ..commands import Commands
from ..lengths_dialog import LengthsDialog, typed_length
from ..messages import Messages
from ..number_boxes import number_text
from ..session import Session
from ..widgets import having

_FEWEST_HINTED = 10  # numbered grey pictures, before they look like slices
_NO_SPACING = "The spacing of the slices is unknown, so volumes are in voxels."
_NUMBERED = "These images are numbered. Are they slices of one volume?"


class SpacingDialog(LengthsDialog):
    """It also asks for the pixel size where there is none, since a volume needs both."""

    def __init__(self, parent: QWidget, spacing: float | None, pixel: PixelSize | None) -> None:
        apart = having(QLineEdit(), objectName="slice_spacing", placeholderText="As the file says")
        apart.setToolTip("From the middle of one slice to the middle of the next")
        wide = having(QLineEdit(), objectName="slice_pixel", placeholderText="The same as the spacing")
        units = having(QComboBox(), objectName="slice_unit")
        units.addItems(["nm", "µm", "mm", "cm", "m"])
        units.setCurrentText("µm")
        lines = {"&Spacing": apart} | ({} if pixel else {"&Pixel width": wide})
        text = "Sets the unit of volumes and the shape of 3-D objects."
        super().__init__(parent, "Slice spacing", text, lines, units)
        self._spacing, self._pixel, self._needs_pixel = apart, wide, pixel is None
        if pixel and self._unit.findText(pixel.unit) >= 0:
            self._unit.setCurrentText(pixel.unit)
            self._spacing.setText(number_text(spacing) if spacing else "")
            self._spacing.selectAll()

    @property
    def answer(self) -> tuple[Length | None, PixelSize | None]:
        """The spacing and any new pixel size. Raises `InputError` for text that is no size."""
        spacing, width = typed_length(self._spacing), typed_length(self._pixel)
        unit, side = self._unit.currentText(), width or spacing
        pixel = PixelSize(side, side, unit) if side and self._needs_pixel else None
        return Length(spacing, unit) if spacing else None, pixel

    def _read_back(self) -> str:
        spacing, pixel = self.answer
        apart = f"Slices are {number_text(spacing.value, 5)} {spacing.unit} apart." if spacing else ""
        wide = f" Pixels are {number_text(pixel.width, 5)} {pixel.unit} wide." if pixel else ""
        return (apart + wide).strip()


class Volumes(QObject):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        commands: Commands,
        messages: Messages,
        open_path: Callable[[Path], object],
    ) -> None:
        super().__init__(parent)
        self._parent, self._session, self._messages, self._open = parent, session, messages, open_path
        commands.add(
            "open_slices",
            "Open slices as a &volume…",
            "file/open",
            self._choose_folder,
            tip="Take the numbered files in a folder as one volume",
        )
        commands.add("slice_spacing", "Slice spacin&g…", "edit/image", self._ask_spacing, when=self._is_stack)

    def advise(self, passed_over: Sequence[str]) -> None:
        """Show a hint about slices or skipped files in what was just opened, in place of the last."""
        if self._messages.text("hint") in (_NO_SPACING, _NUMBERED):
            self._messages.dismiss("hint")
        if passed_over:
            self._messages.show("hint", " ".join(passed_over))
        result = self._session.result
        if result is None or (path := result.image.info.path) is None:
            return
        if Address.of(path).wants_slices and not plane_spacing(result):
            self._messages.show("hint", _NO_SPACING, [("&Give the spacing…", self._ask_spacing)])
        elif not result.image.info.is_srgb and result.image.planes == 1:
            paths = [each.file.path for each in result.document.entries]
            runs = numbered_runs(each for each in paths if each and each.parent == path.parent)
            longest = max((len(run) for run in runs.values() if _is_steady(list(run))), default=0)
            if longest >= max(_FEWEST_HINTED, len(paths) / 2) and Address.of(path).place == path:
                offer = "Open as a &volume", partial(self._open_slices, path.parent)
                self._messages.show("hint", _NUMBERED, [offer])

    def _choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self._parent, "Open a folder of slices"):
            self._open_slices(folder)

    def _open_slices(self, folder: Path) -> None:
        self._open(Address(folder, SLICES).path)

    def _is_stack(self) -> bool:
        document = self._session.document
        return bool(document and document.image.planes > 1 and document.image.info.path)

    def _ask_spacing(self) -> None:
        if not (self._is_stack() and (shown := self._session.result)):
            return
        dialog = SpacingDialog(self._parent, plane_spacing(shown), shown.pixel_size)
        if dialogs.run(dialog):
            self._messages.dismiss("hint")
            self._session.edit("slice spacing", partial(_spaced, *dialog.answer))


def _is_steady(numbers: Sequence[int]) -> bool:
    """Slices count up in one step, but for a few that are missing. Specimens' numbers leap."""
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    return median(steps) == min(steps)


def _spaced(spacing: Length | None, pixel: PixelSize | None, result: Segmentation) -> Document:
    assert result.image.info.path
    address = Address.of(result.image.info.path)
    given = spacing and Spacing(spacing, address.spacing and address.spacing.pixel)
    image = read_image(address._replace(spacing=given).path)
    document = with_image(result.document, image)
    return replace(document, corrected_pixel_size=pixel or document.corrected_pixel_size, model=result.model)
