"""The files at the top of a study's folder: `summary.csv`, and `model.json` where one was pooled."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from threading import Lock

import msgspec

from fcm_seg.batch.job import Job
from fcm_seg.batch.outcome import Outcome, summary_table
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.folders import Delivery, read_record, untouched
from fcm_seg.files.project import load_model
from fcm_seg.files.writing.tables import write_table
from fcm_seg.segmentation.result import Model

SUMMARY_NAME = "summary.csv"


class _Note(msgspec.Struct):
    # Each input's path, relative to the study so that they can move together, and its folder there.
    folders: list[tuple[bytes, str]] = []


def earlier_folders(folder: Path) -> dict[Path, str]:
    """The inputs of the last study in a folder that have results, and where those are."""
    try:
        note = msgspec.json.decode(read_record(folder).note, type=_Note)
    except msgspec.DecodeError:
        return {}
    return {
        Path(os.path.normpath(folder / os.fsdecode(path))): name
        for path, name in note.folders
        if Path(name).name == name.strip(".") == name and read_record(folder / name).files
    }


class Summary:
    def __init__(
        self, folder: Path, fingerprint: str, inputs: Collection[tuple[int, int]], pooled: bool
    ) -> None:
        self.path = folder / SUMMARY_NAME
        self._folder, self._fingerprint, self._inputs = folder, fingerprint, inputs
        self._names = [SUMMARY_NAME, MODEL_NAME] if pooled else [SUMMARY_NAME]
        self._lock = Lock()  # corrections come from other threads than the run

    def is_of_this_study(self) -> bool:
        return read_record(self._folder).fingerprint == self._fingerprint

    def earlier_model(self) -> Model | None:
        """The model that an earlier run of this study pooled, which a resumed run must go on with."""
        ours = untouched(self._folder, read_record(self._folder)) if self.is_of_this_study() else ()
        return load_model(self._folder / MODEL_NAME) if MODEL_NAME in ours else None

    def refuse_losses(self, is_continued: bool) -> None:
        """Our own summary is replaced unasked by a run that takes in all its images, unless it was edited."""
        with self._lock:
            delivery = self._delivery(self._names)
        delivery.refuse_losses(but=delivery.ours if is_continued else ())

    def write(self, outcomes: Mapping[Job, Outcome], model: Model | None = None) -> None:
        with self._lock:
            delivery = self._delivery([SUMMARY_NAME, MODEL_NAME] if model else [SUMMARY_NAME])
            delivery.note = _Note([(self._relative(job.input.path), job.folder.name) for job in outcomes])
            table = summary_table((job.input.name, job.folder.name, each) for job, each in outcomes.items())
            with delivery.staged() as scratch:
                write_table(scratch / SUMMARY_NAME, *table)
                if model:
                    model.save(scratch / MODEL_NAME)

    def _delivery(self, names: list[str]) -> Delivery:
        return Delivery(self._folder, names, self._fingerprint, self._inputs)

    def _relative(self, path: Path) -> bytes:
        return os.fsencode(os.path.relpath(path, self._folder) if path.drive == self._folder.drive else path)
