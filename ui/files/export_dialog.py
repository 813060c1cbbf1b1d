"""Choosing which files to export."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QGridLayout, QWidget

from fcm_seg.files.kinds import DEFAULT_KINDS, KINDS, TABLE_KINDS, automatic_formats
from fcm_seg.imaging.source import ImageInfo

from ..preferences import preferences
from ..widgets import column, having, label, row

_OF_OBJECTS = ("objects", "ids", "outlines", "sizes")
_TOO_LARGE = "Objects need the whole image in memory, and this one is too large."


def wants_names() -> bool:
    """Whether files are to be named after the image and the classes, as last chosen."""
    return bool(preferences().value("named_files", False, bool))


def remember_names(named: bool) -> None:
    preferences().setValue("named_files", named)


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, info: ImageInfo, images: int = 1, is_lazy: bool = False) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        remembered = str(preferences().value("kinds", ",".join(DEFAULT_KINDS))).split(",")
        self._boxes = {
            name: having(QCheckBox(kind.label), objectName=f"kind_{name}", toolTip=kind.help)
            for name, kind in KINDS.items()
        }
        self._format = having(QComboBox(), objectName="file_format", toolTip="Of the masks, labels and maps")
        names = {"png": "PNG", "tiff": "TIFF", "nifti": "NIfTI"}
        automatic = automatic_formats(info, is_lazy)
        self._format.addItem(" + ".join(names[each] for each in automatic), "auto")
        for each in dict.fromkeys((*automatic, "tiff")):
            if (each,) != automatic:
                self._format.addItem(names[each], each)
        self._xlsx = having(QCheckBox("Table for Excel too"), objectName="xlsx")
        self._named = having(QCheckBox("Name the files after the image and the classes"), objectName="named")
        self._named.setChecked(wants_names())
        self._named.toggled.connect(self._offer_choices)
        self._names_note = label(role="muted")
        self._images = having(QComboBox(), objectName="export_images", accessibleName="Which images")
        self._images.addItems([f"All {images:,} images, with one table", "Only the image on show"])
        self._images.setCurrentIndex(images == 1)
        self._images.currentIndexChanged.connect(self._offer_choices)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._go = buttons.addButton("Choose a folder…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(10)
        for place, (name, box) in enumerate(self._boxes.items()):
            is_offered = not (is_lazy and images == 1 and name in _OF_OBJECTS)
            box.setEnabled(is_offered)
            box.setChecked(is_offered and name in remembered)
            box.toggled.connect(self._offer_choices)
            grid.addWidget(box, place, 0)
            grid.addWidget(label(KINDS[name].help if is_offered else _TOO_LARGE, "muted"), place, 1)
        layout = column(
            row(self._named, self._names_note, None, spacing=10),
            row(label("Format"), self._format, self._xlsx, None, buttons, spacing=10),
            spacing=18,
            margins=(18, 18, 18, 14),
        )
        layout.insertLayout(0, grid)
        self.setLayout(layout)
        layout.insertWidget(0, self._images)
        self._images.setVisible(images > 1)
        self._go.setDefault(True)
        self._offer_choices()

    @property
    def all_images(self) -> bool:
        return self._images.currentIndex() == 0

    def _offer_choices(self) -> None:
        self._go.setEnabled(bool(self.kinds))
        self._xlsx.setEnabled(self.all_images or not TABLE_KINDS.isdisjoint(self.kinds))
        self._xlsx.setToolTip("Adds .xlsx files" if self._xlsx.isEnabled() else "Tick a table first.")
        self._named.setEnabled(not self.all_images)
        example = (
            "As in photo_mask_01_Sky.png." if self._named.isChecked() else "So images can share a folder."
        )
        self._names_note.setText("Each image gets a folder of its own." if self.all_images else example)

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(name for name, box in self._boxes.items() if box.isChecked())

    @property
    def file_format(self) -> str:
        return str(self._format.currentData())

    @property
    def xlsx(self) -> bool:
        return self._xlsx.isChecked()

    def accept(self) -> None:
        preferences().setValue("kinds", ",".join(self.kinds))
        remember_names(self._named.isChecked())
        super().accept()
