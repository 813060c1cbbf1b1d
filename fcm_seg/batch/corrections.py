"""Corrections that version 0.1 saved in an image's folder of results, as a project for each model."""

from dataclasses import replace
from pathlib import Path

from fcm_seg.batch.configuration import StudyConfiguration
from fcm_seg.batch.matching import same_labels, same_settings
from fcm_seg.errors import InputError
from fcm_seg.files.fingerprints import drawing_fingerprint
from fcm_seg.files.project import PROJECT_SUFFIX, ImageChanged, ImageMissing, read_project
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing


def correction_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"correction-*{PROJECT_SUFFIX}"))


def find_correction(
    folder: Path, configuration: StudyConfiguration, uncorrected: Document
) -> tuple[Document | None, list[str]]:
    """The newest correction in a folder that applies to `uncorrected`, or else notices of why none does.

    Raises `InputError` if one cannot be read, so that corrected results are never silently replaced.
    """
    notices, fault = [], None
    for path in sorted(correction_files(folder), key=lambda path: -path.stat().st_mtime_ns):
        try:
            saved = read_project(path, uncorrected.image.info.path).document
        except (ImageChanged, ImageMissing):
            notices = ["Its correction was left out, because the image has changed."]
        except InputError as error:
            fault = error
        else:
            if _applies(path, saved, uncorrected, configuration):
                return _updated(saved, configuration), []
            notices = ["Its correction was left out, because it was made under other settings."]
    if fault:
        raise fault
    return None, notices


def _applies(path: Path, saved: Document, wanted: Document, configuration: StudyConfiguration) -> bool:
    given = Drawing() if configuration.marks is None else wanted.marks  # version 0.1 took none from a project
    if not (_extends(saved.excluded, wanted.all_excluded) and _extends(saved.marks, given)):
        return False
    if wanted.model:
        return saved.model is not None and same_labels(saved.model, wanted.model)
    return same_settings(path, saved.settings, wanted.settings, configuration.changes)


def _updated(corrected: Document, configuration: StudyConfiguration) -> Document:
    """With the study's scale and classes, which may have been renamed since."""
    model = configuration.model
    if model and corrected.model:
        pairs = zip(model.classes, corrected.model.classes, strict=True)
        classes = tuple(replace(shared, cutoff=own.cutoff or shared.cutoff) for shared, own in pairs)
        corrected = replace(corrected, classes=classes, model=replace(corrected.model, classes=classes))
    return replace(corrected, corrected_pixel_size=configuration.pixel_size or corrected.corrected_pixel_size)


def _extends(drawing: Drawing, start: Drawing) -> bool:
    shortened = replace(drawing, strokes=drawing.strokes[: len(start.strokes)])
    return drawing_fingerprint(shortened) == drawing_fingerprint(start)
