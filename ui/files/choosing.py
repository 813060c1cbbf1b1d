"""Choosing among the images that one file, plate or DICOM folder holds."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from fcm_seg.errors import InputError
from fcm_seg.files.reading import list_images
from fcm_seg.files.reading.addresses import Address
from fcm_seg.files.reading.formats import Listed

from ..widgets import having, label


class SeveralImages(InputError):
    """Ends the job that was opening them, so that the user can be asked."""

    def __init__(self, images: Sequence[Listed]) -> None:
        super().__init__(f"{Address.of(images[0].path).place.name} holds {len(images):,} images.")
        self.images = images


def only_image(path: Path) -> Path:
    """Raises `SeveralImages` where there is a choice."""
    images = list_images(path)
    if len(images) > 1:
        raise SeveralImages(images)
    return images[0].path


class ImageChooser(QDialog):
    chosen = Signal(object)  # their paths

    def __init__(self, parent: QWidget, several: SeveralImages) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose images")
        self.setObjectName("image_chooser")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._paths = [each.path for each in several.images]
        self._list = having(QTreeWidget(), objectName="image_choices", accessibleName="Images")
        self._list.setRootIsDecorated(False)
        self._list.setStyleSheet("QTreeView::item { padding: 4px; }")
        self._list.setHeaderHidden(True)
        self._list.setColumnCount(2)
        self._list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self._list.addTopLevelItems([QTreeWidgetItem([each.name, each.summary]) for each in several.images])
        self._list.resizeColumnToContents(0)
        self._list.setColumnWidth(0, self._list.columnWidth(0) + 24)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._open = buttons.addButton("&Open", QDialogButtonBox.ButtonRole.AcceptRole)
        everything = buttons.addButton(
            f"Open &all {len(self._paths):,}", QDialogButtonBox.ButtonRole.ActionRole
        )
        self._open.setDefault(True)
        everything.setObjectName("open_all_images")
        everything.clicked.connect(self._list.selectAll)
        everything.clicked.connect(self.accept)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._list.itemSelectionChanged.connect(self._count)
        self._list.itemDoubleClicked.connect(self.accept)
        self._list.setCurrentIndex(self._list.model().index(0, 0))
        self.accepted.connect(lambda: self.chosen.emit(self._selected()))
        layout = having(QVBoxLayout(self), spacing=8)
        layout.addWidget(label(f"{several} Those that you open together share their classes.", wrap=True))
        layout.addWidget(self._list)
        layout.addWidget(buttons)
        self.resize(600, 340)

    def _selected(self) -> list[Path]:
        rows = sorted(index.row() for index in self._list.selectionModel().selectedRows())
        return [self._paths[row] for row in rows]

    def _count(self) -> None:
        count = len(self._selected())
        self._open.setEnabled(count > 0)
        self._open.setText(f"&Open {count:,}" if count > 1 else "&Open")
