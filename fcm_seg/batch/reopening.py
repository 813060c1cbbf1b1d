"""A finished study's folder as a project: its images, its model, and what was drawn on them."""

from contextlib import suppress
from dataclasses import replace
from math import isclose
from pathlib import Path

import numpy as np

from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.corrections import correction_files, find_correction
from fcm_seg.batch.job import recorded_outcome
from fcm_seg.batch.matching import readable_model, same_labels
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.summary import SUMMARY_NAME, earlier_inputs, read_note
from fcm_seg.errors import InputError
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.folders import read_record
from fcm_seg.files.image_file import ImageFile, first_readable
from fcm_seg.files.project import load_model
from fcm_seg.files.reading import read_image
from fcm_seg.files.references import reference_to
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import PixelSize
from fcm_seg.measuring.table import area_of_pixel
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.edits import apply_model
from fcm_seg.segmentation.entries import Common, Entry


def is_study(folder: Path) -> bool:
    return SUMMARY_NAME in read_record(folder).files


def read_study(folder: Path, progress: Progress = no_progress) -> Document:
    """Failed and unfinished images are listed too. It has no model if each image had its own.

    The corrections of version 0.1 become marks that correct only their own image, as they did then.
    """
    note = read_note(folder)
    places = {path: folder / name for path, name in earlier_inputs(folder).items() if not is_project(path)}
    outcomes = {path: outcome for path, place in places.items() if (outcome := recorded_outcome(place))}
    if not outcomes:
        raise InputError(f"The study in {folder.name} has no results of images.")
    plain = {path: each for path, each in outcomes.items() if not each.corrected}
    model, *second = (load_model(places[path] / MODEL_NAME) for path in list(plain | outcomes)[:2])
    common, scale = tuple(each.common() for each in note.work.common), note.pixel_size
    if note.setup is None:
        common, scale = _unrecorded(plain, places, progress)
    entries = []
    for path, place in places.items():
        progress(0.0)
        saved = note.work.entries.get(place.name)
        entry = _corrected(path, place) or (saved.entry(path) if saved else Entry(ImageFile(path)))
        entries.append(replace(entry, corrected_pixel_size=scale) if scale else entry)
    index, image = first_readable(entries)
    document = apply_model(Document(image, common=common), model)
    if second and not same_labels(model, *second):
        document = document.with_settings()
    elif not note.work.marks_correct_model and any(each.work().marks for each in note.work.entries.values()):
        # The model was taught by these marks, so they do not correct it.
        document = replace(document, settings=model.settings, marks_correct_model=False)
    return replace(
        document, entries=tuple(entries) if len(entries) > 1 else (), index=index, **entries[index].own_work
    )


def _corrected(path: Path, place: Path) -> Entry | None:
    if not (correction_files(place) and path.exists() and (model := readable_model(place / MODEL_NAME))):
        return None
    configuration = StudyConfiguration(model=model)
    corrected, _ = find_correction(place, configuration, configuration.document(path)[0])
    if corrected is None:
        return None
    return Entry(ImageFile(path, reference_to(corrected.image, (0,))), **corrected.own_work)


def _unrecorded(
    outcomes: dict[Path, Outcome], places: dict[Path, Path], progress: Progress
) -> tuple[tuple[Common, ...], PixelSize | None]:
    """The excluded areas and scales that version 0.1 did not record, worked out from its results.

    The second answer is the pixel size that was given in place of the files' own, if there was one.
    """
    by_count = {sum(row.pixels for row in each.classes): path for path, each in outcomes.items()}
    found, overruling = dict[tuple[int, int], Common](), None
    for path in by_count.values():
        progress(0.0)
        with suppress(InputError):
            if _shape_of(places[path]) in found:
                continue
            image, scale = read_image(path), _scale(outcomes[path])
            shape, stated = image.info.window.shape(), image.pixel_size
            excluded = _excluded(image, places[path], outcomes[path])
            found[shape] = Common(shape, excluded, None if stated else scale)
            if scale and stated:
                (area, unit), (stated_area, stated_unit) = map(area_of_pixel, (scale, stated))
                overruling = overruling if unit == stated_unit and isclose(area, stated_area) else scale
    return tuple(each for each in found.values() if each.excluded or each.pixel_size), overruling


def _label_files(place: Path) -> list[Path]:
    """The label image, or else the masks. Where all of them are 0, no pixel was counted."""
    names = sorted(read_record(place).files)
    found = [name for name in names if name.startswith("labels.")][:1]
    return [place / name for name in found or (name for name in names if name.startswith("mask_"))]


def _shape_of(place: Path) -> tuple[int, int] | None:
    files = _label_files(place)
    return read_image(files[0]).info.window.shape() if files else None


def _excluded(image: Image, place: Path, outcome: Outcome) -> Drawing:
    counted = np.any([read_image(path).pixels.any(axis=2) for path in _label_files(place)], axis=0)
    total = sum(row.pixels for row in outcome.classes) // outcome.planes
    if counted.shape != image.info.window.shape() or counted.sum() != total:
        return Drawing()
    excluded = ~counted & (True if image.valid is None else image.valid)
    return Drawing(base=excluded.view(np.uint8)) if excluded.any() else Drawing()


def _scale(outcome: Outcome) -> PixelSize | None:
    row = max(outcome.classes, key=lambda row: row.pixels)
    if row.unit == area_of_pixel(None)[1] or not row.pixels:
        return None
    side = (row.area / row.pixels) ** 0.5
    return PixelSize(side, side, row.unit.removesuffix("²"))
