"""The Batch window's form: which images, which classes, and which files go where."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from fcm_seg.batch.inputs import Found, find_inputs
from fcm_seg.files.folders import expanded
from fcm_seg.files.kinds import DEFAULT_KINDS, KINDS
from fcm_seg.files.project import PROJECT_SUFFIX
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import DECLARATIONS, MAX_CLASSES, Settings

from .. import dialogs, theme
from ..files.opening import IMAGE_FILTER
from ..files.samples import samples
from ..jobs import JobRunner
from ..number_boxes import WholeNumberBox
from ..preferences import preferences
from ..widgets import column, having, icon_button, label, row, tooltip

_SOURCES = {
    "shown": "As in the main window",
    "file": "From a model or project…",
    "pooled": "Fit one model to all images",
    "each": "Fit each image on its own",
}
_RESULTS = "fcm-seg results"


class Form(QWidget):
    changed = Signal()

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self.paths: list[Path] = []
        self._jobs = jobs
        self._shown: Segmentation | None = None
        self._settings = Settings()
        self._model_file: Path | None = None
        sections = (self._images_section(), self._classes_section(), self._results_section())
        self.setLayout(column(*sections, None, spacing=18, margins=(14, 14, 14, 6)))
        self._list_paths()

    @property
    def source(self) -> str:
        return str(self._source.currentData())

    @property
    def folder(self) -> Path:
        """The folder for results. A relative name is taken to be beside the images."""
        return self._beside_images() / expanded(self._output.text().strip())

    @property
    def is_complete(self) -> bool:
        return bool(self.paths and self._output.text().strip() and self._kinds())

    def offer(self, result: Segmentation | None) -> None:
        """Follow the main window's result. Its image's folder is the first suggestion."""
        first, self._shown = self._shown is None, result
        path = result.image.info.path if result else None
        if first and result and path and path not in (sample.path for sample in samples()):
            self._source.setCurrentIndex(self._source.findData("shown"))
            self._settings = result.model.settings
            self._preset.setCurrentIndex(self._preset.findData(self._settings.preset))
            self._clusters.setValue(self._settings.clusters or 1)
            self.add([] if self.paths else [path.parent])
        self._source.model().item(0).setEnabled(result is not None)  # type: ignore[attr-defined]
        self._describe_source()

    def add(self, paths: list[Path]) -> None:
        self.paths += [path for path in paths if path not in self.paths]
        self._list_paths()

    def request(self, shown: Segmentation | None) -> dict[str, Any]:
        """The arguments of `plan_study`."""
        preferences().setValue("batch/kinds", ",".join(self._kinds()))
        request = {
            "inputs": list(self.paths),
            "folder": self.folder,
            "named_from": self._beside_images() if len(self.paths) == 1 else self.paths[0].parent,
            "recursive": self._recursive.isChecked(),
            "kinds": self._kinds(),
            "file_format": "tiff" if self._tiff.isChecked() else "auto",
            "xlsx": self._xlsx.isChecked(),
        }
        if self.source in ("shown", "file"):
            return request | {"model": shown if self.source == "shown" else self._model_file}
        self._clusters.interpretText()  # on macOS, a click on Run leaves the focus here
        settings, preset, clusters = self._settings, self._preset.currentData(), self._clusters.value()
        settings = settings if preset == settings.preset else settings.changed(preset=preset)
        chosen = {"clusters": clusters if clusters > 1 else None, "each": self.source == "each"}
        return request | asdict(settings) | chosen

    def _images_section(self) -> QBoxLayout:
        self._list = having(QListWidget(), objectName="inputs", accessibleName="Images and folders")
        self._list.setFixedHeight(84)
        self._list.setIconSize(QSize(16, 16))
        self._list.setFrameShape(QFrame.Shape.NoFrame)
        frame = QFrame()
        frame.setProperty("role", "card")
        frame.setLayout(row(self._list, margins=(5, 5, 5, 5)))
        self._list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._list.setUniformItemSizes(True)
        QShortcut(
            QKeySequence.StandardKey.Delete,
            self._list,
            self._remove,
            context=Qt.ShortcutContext.WidgetShortcut,
        )
        add_folder = having(QPushButton("Add &folder…"), objectName="add_folder")
        add_folder.clicked.connect(self._choose_inputs_folder)
        add_files = having(QPushButton("Add f&iles…"), objectName="add_files")
        add_files.clicked.connect(lambda: self.add(dialogs.files_to_open(self, "Add images", IMAGE_FILTER)))
        self._remover = icon_button("close", "Remove the selected ones, or else all", self._remove)
        self._remover.setObjectName("remove")
        self._recursive = having(QCheckBox("Include &subfolders"), objectName="recursive")
        self._recursive.toggled.connect(self._recount)
        self._found = label(role="muted")
        self._found.setObjectName("found")
        return column(
            row(label("Images", "heading"), None, self._found),
            frame,
            row(add_folder, add_files, None, self._remover),
            self._recursive,
            spacing=8,
        )

    def _classes_section(self) -> QBoxLayout:
        self._source = having(QComboBox(), objectName="source", accessibleName="Where the classes come from")
        for name, text in _SOURCES.items():
            self._source.addItem(text, name)
        self._source.setCurrentIndex(self._source.findData("pooled"))
        self._source.activated.connect(self._source_chosen)
        self._preset = having(QComboBox(), objectName="batch_preset", accessibleName="Preset")
        for name in DECLARATIONS["preset"].choices:
            self._preset.addItem(name.title(), name)
        self._clusters = having(
            WholeNumberBox(),
            objectName="batch_clusters",
            accessibleName="Clusters",
            minimum=1,
            maximum=MAX_CLASSES,
        )
        self._clusters.setSpecialValueText("Auto")
        self._clusters.minimum_is_word = True
        self._preset.setToolTip(tooltip(DECLARATIONS["preset"].help))
        self._clusters.setToolTip(tooltip(DECLARATIONS["clusters"].help))
        self._fitting = QWidget()
        self._fitting.setLayout(row(self._preset, None, label("Clusters"), self._clusters, spacing=8))
        self._about = label(role="muted", wrap=True)
        return column(label("Classes", "heading"), self._source, self._fitting, self._about, spacing=8)

    def _results_section(self) -> QBoxLayout:
        self._output = having(
            QLineEdit(_RESULTS),
            objectName="output",
            accessibleName="Results folder",
            placeholderText="A folder",
        )
        self._output.textChanged.connect(self._describe_output)
        self._where = label(role="muted")
        choose = having(QPushButton("C&hoose…"), objectName="choose_output")
        choose.clicked.connect(self._choose_output)
        remembered = str(preferences().value("batch/kinds", ",".join(DEFAULT_KINDS))).split(",")
        self._boxes = {
            name: having(QCheckBox(kind.label), objectName=f"kind_{name}") for name, kind in KINDS.items()
        }
        grid = QGridLayout()
        grid.setVerticalSpacing(7)
        for place, (name, box) in enumerate(self._boxes.items()):
            box.setChecked(name in remembered)
            box.setToolTip(tooltip(KINDS[name].help))
            box.toggled.connect(self.changed)
            grid.addWidget(box, place // 2, place % 2)
        self._tiff = having(QCheckBox("As TIFF only"), objectName="as_tiff")
        self._xlsx = having(QCheckBox("Tables for Excel too"), objectName="xlsx")
        for place, box in enumerate((self._tiff, self._xlsx)):
            grid.addWidget(box, -(-len(KINDS) // 2), place)
        layout = column(
            row(label("Results", "heading"), None, self._where),
            row(self._output, choose),
            spacing=8,
        )
        layout.insertLayout(2, grid)
        return layout

    def _kinds(self) -> tuple[str, ...]:
        return tuple(name for name, box in self._boxes.items() if box.isChecked())

    def _beside_images(self) -> Path:
        first = self.paths[0] if self.paths else dialogs.last_folder()
        return first if first.is_dir() else first.parent

    def _choose_inputs_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Add a folder of images"):
            self.add([folder])

    def _choose_output(self) -> None:
        if folder := dialogs.choose_folder(self, "Put the results into a folder", self._beside_images()):
            self._output.setText(str(folder))

    def _remove(self) -> None:
        selected = {index.row() for index in self._list.selectedIndexes()}
        self.paths = [path for place, path in enumerate(self.paths) if selected and place not in selected]
        self._list_paths()

    def _list_paths(self) -> None:
        self._list.clear()
        for path in self.paths:
            item = QListWidgetItem(
                theme.icon("open" if path.is_dir() else "masks", "muted"), path.name or str(path)
            )
            item.setToolTip(tooltip(str(path)))
            self._list.addItem(item)
        self._remover.setEnabled(bool(self.paths))
        self._describe_output()
        self._recount()

    def _describe_output(self) -> None:
        is_beside = bool(self.paths) and self.folder.parent == self._beside_images()
        self._where.setText("beside the images" if is_beside else "")
        self._output.setToolTip(tooltip(str(self.folder)))
        self.changed.emit()

    def _recount(self) -> None:
        def show(found: Found) -> None:
            count = sum(not each.problem for each in found.inputs)
            self._found.setText(f"{count:,} found" if paths else "")
            self._found.setToolTip(tooltip(" ".join(found.notices)) if found.notices else "")

        paths, recursive = list(self.paths), self._recursive.isChecked()
        self._found.setText("…" if paths else "")
        self._jobs.submit("count", lambda progress: find_inputs(paths, recursive, progress=progress), show)

    def _source_chosen(self) -> None:
        if self.source == "file":
            filters = f"Models and projects (*.json *{PROJECT_SUFFIX})"
            self._model_file = dialogs.file_to_open(self, "Choose a model", filters) or self._model_file
            if self._model_file is None:
                self._source.setCurrentIndex(self._source.findData("shown" if self._shown else "pooled"))
        self._describe_source()

    def _describe_source(self) -> None:
        self._fitting.setVisible(self.source in ("pooled", "each"))
        if self.source == "shown" and self._shown:
            names = self._shown.model.names
            text = f"{', '.join(names)}." if len(", ".join(names)) < 70 else f"Its {len(names)} classes."
            text += " They mean the same in every image."
            if self._shown.document.excluded:
                text += " The excluded area is left out of images of the same size."
        elif self.source == "file" and self._model_file:
            text = f"The classes of {self._model_file.name}. They mean the same in every image."
        elif self.source == "each":
            text = "Every image gets classes of its own, so their fractions cannot be compared."
        else:
            text = "Classes are found in a sample of all the images, and mean the same in each."
        self._about.setText(text)
