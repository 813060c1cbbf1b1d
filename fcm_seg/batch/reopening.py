"""A finished study's folder as a project: its images, its model, and what was drawn on them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.corrections import correction_files, find_correction
from fcm_seg.batch.job import recorded_outcome
from fcm_seg.batch.matching import same_labels
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.summary import SUMMARY_NAME, earlier_folders, earlier_work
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
from fcm_seg.segmentation.result import Model


def is_study(folder: Path) -> bool:
    return SUMMARY_NAME in read_record(folder).files


def read_study(folder: Path, progress: Progress = no_progress) -> Document:
    """The corrections of version 0.1 become marks that speak for their own image, as they did then."""
    places = {path: folder / name for path, name in earlier_folders(folder).items() if not is_project(path)}
    if not places:
        raise InputError(f"The study in {folder.name} has no results of images.")
    outcomes = {path: recorded_outcome(place) for path, place in places.items()}
    plain = [path for path, each in outcomes.items() if each and not each.corrected]
    model = load_model(places[next(iter(plain or places))] / MODEL_NAME)
    if not all(same_labels(model, load_model(places[path] / MODEL_NAME)) for path in list(places)[:2]):
        raise InputError(
            f"Each image in {folder.name} was fitted on its own, so they cannot be one project. "
            "Open one image, and then the model.json in its folder."
        )
    work = earlier_work(folder)
    drawn = {
        path: work.entries[place.name].entry(path)
        for path, place in places.items()
        if place.name in work.entries
    }
    plain = [path for path in plain if path not in drawn]
    # Version 0.1 did not record the excluded areas and the scale, which show only in the results.
    counts = {
        sum(row.pixels for row in outcome.classes): path for path in plain if (outcome := outcomes[path])
    }
    common = {each.shape: each.common() for each in work.common}
    for path in counts.values():
        progress(0.0)
        with suppress(InputError):
            if (shape := _shape_of(places[path])) not in common:
                found = _common(read_image(path), places[path], outcomes[path])
                common[shape or found.shape] = found
    entries = [
        _corrected(path, place, model, progress) or drawn.get(path) or Entry(ImageFile(path))
        for path, place in places.items()
    ]
    index, image = first_readable(entries)
    shared = tuple(each for each in common.values() if each.excluded or each.pixel_size)
    applied = apply_model(Document(image, common=shared), model)
    if not work.marks_correct_model and any(each.marks for each in drawn.values()):  # they taught the model
        applied = replace(applied, settings=model.settings, marks_correct_model=False)
    return replace(
        applied, entries=tuple(entries) if len(entries) > 1 else (), index=index, **entries[index].own_work
    )


def _corrected(path: Path, place: Path, model: Model, progress: Progress) -> Entry | None:
    progress(0.0)
    configuration = StudyConfiguration(model=model)
    corrected = None
    if correction_files(place) and path.exists():
        corrected, _ = find_correction(place, configuration, configuration.document(path)[0])
    if corrected is None:
        return None
    return Entry(ImageFile(path, reference_to(corrected.image, (0,))), **corrected.own_work)


def _label_files(place: Path) -> list[Path]:
    """Files that are 0 together only where no class is."""
    names = sorted(read_record(place).files)
    found = [name for name in names if name.startswith("labels.")][:1]
    return [place / name for name in found or (name for name in names if name.startswith("mask_"))]


def _shape_of(place: Path) -> tuple[int, int] | None:
    files = _label_files(place)
    return read_image(files[0]).info.window.shape() if files else None


def _common(image: Image, place: Path, outcome: Outcome | None) -> Common:
    common = Common(image.info.window.shape())
    counted = [read_image(path).pixels.any(axis=2) for path in _label_files(place)]
    total = sum(row.pixels for row in outcome.classes) // outcome.planes if outcome else 0
    if counted and counted[0].shape == common.shape and np.any(counted, axis=0).sum() == total:
        excluded = ~np.any(counted, axis=0) & (True if image.valid is None else image.valid)
        common = common._replace(
            excluded=Drawing(base=excluded.view(np.uint8)) if excluded.any() else Drawing()
        )
    row = max(outcome.classes, key=lambda row: row.pixels) if outcome else None
    if row and image.pixel_size is None and row.unit != area_of_pixel(None)[1]:
        side = (row.area / row.pixels) ** 0.5
        common = common._replace(pixel_size=PixelSize(side, side, row.unit.removesuffix("²")))
    return common
