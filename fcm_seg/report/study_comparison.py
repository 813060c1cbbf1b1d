"""Scoring a finished study against reference masks, into a table and a map for each image."""

from pathlib import Path
from typing import Any

from fcm_seg.batch.study import Study
from fcm_seg.errors import InputError
from fcm_seg.files.folders import Delivery, identities
from fcm_seg.files.locking import FolderLock
from fcm_seg.files.writing.tables import write_table
from fcm_seg.measuring.comparison import ClassAgreement
from fcm_seg.report.contents import Contents
from fcm_seg.report.references import COLUMNS, compare, save_differences

_TABLE_NAME = "comparison.csv"


def compare_study(
    study: Study, reference: Any, overwrite: bool = False
) -> tuple[Path, dict[str, tuple[ClassAgreement, ...] | str]]:
    """The table's path; and by each compared image's name its scores, or why it has none."""
    folders = [job.folder.name for job in study.outcomes]
    folder = study.folder / "comparison"
    while folder.name in folders:
        folder = folder.with_name(f"{folder.name}_")
    images = Contents.of_study(study).with_references(reference).images
    compared = {
        f"{name}_differences.png": image
        for name, image in zip(folders, images, strict=True)
        if image.reference is not None and image.outcome.status == "ok"
    }
    scores: dict[str, tuple[ClassAgreement, ...] | str] = {}
    inputs = identities(path for each in compared.values() for path in (each.path, each.reference))
    with FolderLock(folder):
        delivery = Delivery(folder, [_TABLE_NAME, *compared], "", inputs)
        if not overwrite:
            delivery.refuse_losses(but=delivery.ours)
        with delivery.staged() as scratch:
            for name, image in compared.items():
                try:
                    comparison = compare(result := image.result(), image.reference)
                except InputError as error:
                    scores[image.name] = str(error)
                    delivery.names.remove(name)
                else:
                    scores[image.name] = comparison.classes
                    save_differences(result.image, comparison, scratch / name)
            delivery.drop(*delivery.kept)  # the maps of images that are no longer compared
            rows = [
                [name, *row]
                for name, found in scores.items()
                for row in (
                    [(*[None] * len(COLUMNS), found)]
                    if isinstance(found, str)
                    else [(*each, "") for each in found]
                )
            ]
            write_table(scratch / _TABLE_NAME, ["file", *COLUMNS, "message"], rows)
    return folder / _TABLE_NAME, scores
