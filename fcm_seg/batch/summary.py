"""The files at the top of a study's folder: its tables, and `model.json` where one was pooled."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import msgspec

from fcm_seg.batch.all_objects import OBJECTS_NAME, write_all_objects
from fcm_seg.batch.configuration import StudyConfiguration
from fcm_seg.batch.job import Job
from fcm_seg.batch.matching import readable_model, same_settings
from fcm_seg.batch.outcome import Outcome, summary_table
from fcm_seg.batch.review import doubts
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.fingerprints import fingerprint
from fcm_seg.files.folders import Delivery, Identity, absolute, read_record, relative, untouched
from fcm_seg.files.project import SavedWork
from fcm_seg.files.versions import FileVersion
from fcm_seg.files.writing.tables import write_table
from fcm_seg.imaging.source import PixelSize
from fcm_seg.segmentation.entries import Common
from fcm_seg.segmentation.result import Model

SUMMARY_NAME, WORKBOOK_NAME = "summary.csv", "summary.xlsx"


class StudyNote(msgspec.Struct):
    # Each input's path, relative to the study so that they can move together, and its folder there.
    folders: list[tuple[bytes, str]] = []
    setup: str | None = None  # a fingerprint, as in `Job`; version 0.1 recorded none
    pool: list[tuple[bytes, FileVersion]] = []
    work: SavedWork = msgspec.field(default_factory=SavedWork)  # so that the window can open the study
    pixel_size: PixelSize | None = None  # in place of what the files state


def read_note(folder: Path) -> StudyNote:
    try:
        return msgspec.json.decode(read_record(folder).note, type=StudyNote)
    except msgspec.DecodeError:
        return StudyNote()


def earlier_inputs(folder: Path) -> dict[Path, str]:
    """The inputs of the last study in a folder, and the names of their folders there."""
    return {
        absolute(path, folder): name
        for path, name in read_note(folder).folders
        if Path(name).name == name.strip(".") == name
    }


def earlier_folders(folder: Path) -> dict[Path, str]:
    """Those of `earlier_inputs` that have results."""
    return {path: name for path, name in earlier_inputs(folder).items() if read_record(folder / name).files}


def earlier_pool(folder: Path) -> dict[Path, FileVersion]:
    """The images from which the last study in a folder pooled its model."""
    return {absolute(path, folder): version for path, version in read_note(folder).pool}


class Summary:
    """Writes those files. `pool` holds the images that the model is fitted on, if it is pooled."""

    def __init__(
        self,
        folder: Path,
        configuration: StudyConfiguration,
        pool: Mapping[Path, FileVersion],
        inputs: Collection[Identity],
    ) -> None:
        self.path = folder / SUMMARY_NAME
        images = [(path.name, version.content) for path, version in pool.items()]
        self.setup = fingerprint(configuration.setup, images)
        self.fingerprint = fingerprint(configuration.fingerprint, self.setup)
        self._folder, self._configuration, self._inputs = folder, configuration, inputs
        self._pool = [(relative(path, folder), version) for path, version in pool.items()]

    @property
    def replaces_an_export(self) -> bool:
        """Whether our files in the folder are those of one image, not of a study."""
        files = read_record(self._folder).files
        return bool(files) and SUMMARY_NAME not in files

    @property
    def object_tables(self) -> list[str]:
        options = self._configuration.options
        return options.file_names(OBJECTS_NAME) if "objects" in options.kinds else []

    def earlier_model(self, inputs: Collection[Path], trusts_names: bool) -> Model | None:
        """The model that an earlier run of this study pooled, which a resumed run must go on with.

        Version 0.1 recorded only its images' names. Equal names count as equal images if `trusts_names`.
        """
        record, note, path = read_record(self._folder), read_note(self._folder), self._folder / MODEL_NAME
        model = readable_model(path) if MODEL_NAME in untouched(self._folder, record) else None
        if model is None or record.fingerprint == self.fingerprint:
            return model
        names = sorted(absolute(each, self._folder).name for each, _ in note.folders)
        is_same = note.setup == self.setup or (
            note.setup is None and trusts_names and names == sorted(each.name for each in inputs)
        )
        wanted, asked = self._configuration.settings, self._configuration.changes
        return model if is_same and same_settings(path, model.settings, wanted, asked) else None

    def refuse_losses(self, is_continued: bool) -> None:
        """Our own summary is replaced unasked by a run that takes in all its images, unless it was edited."""
        delivery = self._delivery(self._tables() + self.object_tables + [MODEL_NAME] * bool(self._pool))
        delivery.refuse_losses(but=delivery.ours if is_continued and not self.replaces_an_export else ())

    def write(
        self, outcomes: Mapping[Job, Outcome], model: Model | None = None, is_last: bool = False
    ) -> None:
        """The table of all objects may be long, so it is written only at the end of a run."""
        tables, object_tables = self._tables(), self.object_tables * is_last
        delivery = self._delivery(tables + object_tables + [MODEL_NAME] * bool(model))
        delivery.drop(OBJECTS_NAME, OBJECTS_NAME.replace(".csv", ".xlsx"))  # they may be out of date
        folders = [(relative(job.input.path, self._folder), job.folder.name) for job in outcomes]
        delivery.note = StudyNote(
            folders, self.setup, self._pool, self._work(outcomes), self._configuration.pixel_size
        )
        reasons = doubts(outcomes)
        rows = [
            (job.input.name, job.folder.name, each, reasons.get(job, "")) for job, each in outcomes.items()
        ]
        with delivery.staged() as scratch:
            for name in tables:
                write_table(scratch / name, *summary_table(rows))
            for name in object_tables:
                done = [(job.input.name, job.folder) for job, each in outcomes.items() if each.status == "ok"]
                write_all_objects(scratch / name, done)
            if model:
                model.save(scratch / MODEL_NAME)

    def _work(self, jobs: Iterable[Job]) -> SavedWork:
        given = self._configuration
        entries = {job.folder.name: entry for job in jobs if (entry := given.entries.get(job.input.path))}
        sized = [Common(given.shape, given.excluded, given.usual_pixel_size)] if given.shape else []
        return SavedWork.of(entries, (*sized, *given.common), given.marks_correct_model)

    def _tables(self) -> list[str]:
        """An earlier run's workbook is kept up to date, or it would contradict the CSV file."""
        is_wanted = self._configuration.options.xlsx
        if is_wanted or WORKBOOK_NAME in untouched(self._folder, read_record(self._folder)):
            return [SUMMARY_NAME, WORKBOOK_NAME]
        return [SUMMARY_NAME]

    def _delivery(self, names: list[str]) -> Delivery:
        return Delivery(self._folder, names, self.fingerprint, self._inputs)
