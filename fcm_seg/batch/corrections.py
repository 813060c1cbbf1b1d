"""An image's corrections: projects in its folder of results, one for each model and excluded area."""

from dataclasses import replace
from pathlib import Path

from fcm_seg.atomic import explained, remove
from fcm_seg.batch.configuration import StudyConfiguration
from fcm_seg.batch.matching import same_labels, same_settings
from fcm_seg.cached import cached_property
from fcm_seg.errors import InputError
from fcm_seg.files.fingerprints import drawing_fingerprint, fingerprint
from fcm_seg.files.project import (
    PROJECT_SUFFIX,
    ImageChanged,
    ImageMissing,
    Project,
    read_project,
    save_project,
)
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.result import Segmentation

_NAME = f"correction-*{PROJECT_SUFFIX}"


def correction_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(_NAME))


class CorrectionWaiting(InputError):
    """A correction is saved, but its results are not written, since a file or the folder is in use."""


class Correction:
    """The correction, if there is one, of the `uncorrected` document that a configuration gives.

    A new one is named by a fingerprint of what it corrects. That changes between versions, so the others in
    the folder are matched by what they hold.
    """

    def __init__(self, folder: Path, configuration: StudyConfiguration, uncorrected: Document) -> None:
        self._folder, self._configuration, self._uncorrected = folder, configuration, uncorrected
        self._found: Path | None = None
        self.document: Document | None = None
        self.notices: list[str] = []  # why those that are there were left out
        self.fault: InputError | None = None  # why one that may apply cannot be read
        paths = correction_files(folder)
        for path in sorted(paths, key=lambda path: (path != self._own_path, -path.stat().st_mtime_ns)):
            try:
                project = read_project(path, uncorrected.image.info.path)
            except (ImageChanged, ImageMissing):
                self.notices = ["Its correction was left out, because the image has changed."]
            except InputError as error:
                self.fault = error
                if path == self._own_path:
                    return
            else:
                if path == self._own_path or self._applies(path, project):
                    self._found, self.document = path, self._updated(project.document)
                    self.notices, self.fault = [], None
                    return
                self.notices = ["Its correction was left out, because it was made under other settings."]

    @property
    def path(self) -> Path:
        return self._found or self._own_path

    def save(self, result: Segmentation) -> None:
        with explained("write to", self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        save_project(result, self.path, {"drawn_before": self._drawn_before})

    def withdraw(self) -> None:
        with explained("remove", self.path):
            remove(self.path)

    @cached_property
    def _drawn_before(self) -> str:
        """The study's own marks and excluded areas, to which the user may have added."""
        before = self._uncorrected
        return fingerprint(before.model is None, *map(drawing_fingerprint, (before.marks, before.excluded)))

    @cached_property
    def _own_path(self) -> Path:
        model, settings = self._uncorrected.model, self._uncorrected.settings
        name = fingerprint(model and encode_model(replace(model, classes=())), settings, self._drawn_before)
        return self._folder / _NAME.replace("*", name[:8])

    def _applies(self, path: Path, project: Project) -> bool:
        saved, wanted = project.document, self._uncorrected
        if "drawn_before" in project.view:
            has_drawings = project.view["drawn_before"] == self._drawn_before
        else:  # version 0.1 did not tell the study's strokes from the user's
            has_drawings = _extends(saved.excluded, wanted.excluded) and _extends(saved.marks, wanted.marks)
        if not has_drawings:
            return False
        if wanted.model:
            return saved.model is not None and same_labels(saved.model, wanted.model)
        return same_settings(path, saved.settings, wanted.settings, self._configuration.changes)

    def _updated(self, corrected: Document) -> Document:
        """With the study's scale and classes, which may have been renamed since."""
        model = self._configuration.model
        if model and corrected.model:
            pairs = zip(model.classes, corrected.model.classes, strict=True)
            classes = tuple(replace(shared, cutoff=own.cutoff or shared.cutoff) for shared, own in pairs)
            corrected = replace(corrected, classes=classes, model=replace(corrected.model, classes=classes))
        size = self._configuration.pixel_size or corrected.corrected_pixel_size
        return replace(corrected, corrected_pixel_size=size)


def _extends(drawing: Drawing, start: Drawing) -> bool:
    shortened = replace(drawing, strokes=drawing.strokes[: len(start.strokes)])
    return drawing_fingerprint(shortened) == drawing_fingerprint(start)
