"""Segmenting one input of a study and writing its folder of results."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.corrections import correction_files, find_correction
from fcm_seg.batch.inputs import Input
from fcm_seg.batch.matching import readable_model, same_labels, same_settings
from fcm_seg.batch.outcome import Outcome, is_corrected, outcome_of, plane_table
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.files.export import MODEL_NAME, Export
from fcm_seg.files.fingerprints import fingerprint, work_fingerprint
from fcm_seg.files.folders import (
    Delivery,
    Record,
    absolute,
    identities,
    read_record,
    relative,
    replace_note,
    untouched,
)
from fcm_seg.files.kinds import TABLE_KINDS, ExportOptions
from fcm_seg.files.locking import FolderLock, was_left_locked
from fcm_seg.files.versions import FileVersion, checksum, version_of
from fcm_seg.files.writing.streaming import Encoder, encode_on_threads
from fcm_seg.files.writing.tables import write_table
from fcm_seg.network.catalogue import NetworkMissing
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.result import Segmentation

PLANES_NAME = "planes.csv"


class _Note(msgspec.Struct):
    """Kept in the folder's record, for a later run to tell what is done."""

    basis: str
    options: ExportOptions
    outcome: Outcome
    # Version 0.1 recorded none of these.
    setup: str | None = None
    version: FileVersion | None = None  # of the input
    linked_image: tuple[bytes, FileVersion] | None = None  # of an input that is a project


@dataclass(frozen=True, eq=False)
class Job:
    input: Input
    folder: Path
    configuration: StudyConfiguration
    basis: str  # the fingerprint of the input's name, its configuration and any pooled images
    setup: str  # the same without the model and the settings, whose fingerprints an upgrade may change
    overwrite: bool = False
    inputs_here: frozenset[str] = frozenset()  # names in the folder that the study reads
    pooled: bool = False
    version: FileVersion | None = None  # of the input, once it has been checked

    def checked(self, progress: Progress = no_progress, if_run_before: bool = False) -> "Job":
        """The job with its input's `version`. With `overwrite`, the whole file is always read for that."""
        if self.version:
            return self
        note = _note(read_record(self.folder))
        known = note.version if note else None
        if if_run_before and not known:
            return self
        return replace(self, version=version_of(self.input.path, None if self.overwrite else known, progress))

    def finished(self) -> Outcome | None:
        """The outcome of an earlier run of this very job, if all its files are there and whole."""
        record = read_record(self.folder)
        note = _note(record)
        if note is None or note.version is None or not self._has_files_of(note):
            return None
        job, linked = self.checked(), note.linked_image
        if record.fingerprint != job._fingerprint() or untouched(self.folder, record) != record.files:
            return None
        if linked:
            place, known = linked
            now = version_of(absolute(place, self.input.path.parent), None if self.overwrite else known)
            if now.content != known.content:
                return None
            linked = place, now
        current = msgspec.structs.replace(note, version=job.version, linked_image=linked)
        if current != note or was_left_locked(self.folder):
            with suppress(InputError), FolderLock(self.folder):
                if current != note:  # as after a copy; the next run need not read the input whole again
                    replace_note(self.folder, record, current)
        return note.outcome

    def files_of_other_runs(self) -> list[Path]:
        """Our files in the folder that show other settings or another image."""
        record = read_record(self.folder)
        if self._continues(record):
            return []
        return [self.folder / name for name in record.files if os.path.lexists(self.folder / name)]

    def input_has_changed(self) -> bool:
        note = _note(read_record(self.folder))
        return note is not None and not self._has_input_of(note)

    def document(self) -> tuple[Document, list[str], bool]:
        """The document, its notices, and whether the user has corrected it."""
        document, notices = self.configuration.document(self.input.path)
        if not self.configuration.is_of_project:  # a project holds its images' corrections itself
            corrected, reasons = find_correction(self.folder, self.configuration, document)
            if corrected:
                return corrected, notices, True
            notices += reasons
        return document, notices, self.configuration.marks is None and is_corrected(document)

    def write(
        self,
        result: Segmentation,
        notices: list[str],
        corrected: bool,
        progress: Progress = no_progress,
        encoder: Encoder = encode_on_threads,
    ) -> Outcome:
        """Write the folder's files, all or none."""
        job, image, options = self.checked(), result.image, self.configuration.options
        result.model = self.configuration.counted(result.model)  # which changes no label
        files = Export(result, options)
        plane_tables = options.file_names(PLANES_NAME) if image.planes > 1 else []
        names = files.names + plane_tables
        if MODEL_NAME in self.inputs_here and (self.folder / MODEL_NAME).read_bytes() == encode_model(
            result.model
        ):
            names.remove(MODEL_NAME)  # the model was read from there
        inputs = identities([image.info.path, *(self.folder / name for name in self.inputs_here)])
        with FolderLock(self.folder):
            delivery = Delivery(self.folder, names, job._fingerprint(), inputs)
            if not self.overwrite:
                delivery.refuse_losses(but=delivery.ours if job._continues(read_record(self.folder)) else ())
            with delivery.staged() as scratch:
                totals = files.write(scratch, progress, encoder, measures=True)
                outcome = outcome_of(result, totals, notices, corrected, bool(self.configuration.model))
                for name in plane_tables:
                    write_table(scratch / name, *plane_table(result, totals))
                source = image.info.path if is_project(self.input.path) else None
                linked = (relative(source, self.input.path.parent), version_of(source)) if source else None
                delivery.note = _Note(self.basis, options, outcome, self.setup, job.version, linked)
        return outcome

    def _fingerprint(self) -> str:
        assert self.version
        corrections = list(map(checksum, correction_files(self.folder)))
        entry = self.configuration.entries.get(self.input.path)
        own = [work_fingerprint(entry), self.configuration.marks_correct_model] if entry else []
        return fingerprint(
            self.basis, self.version.content, self.configuration.fingerprint, corrections, *own
        )

    def _continues(self, record: Record) -> bool:
        """Whether the folder's results are of this input and configuration, by this version or another."""
        note = _note(record)
        if note is None or not self._has_input_of(note):
            return False
        return note.basis == self.basis or (note.setup in (None, self.setup) and self._has_model_of(note))

    def _has_files_of(self, note: _Note) -> bool:
        """Whether that run wrote the kinds that are wanted. Workbooks matter only where there are tables."""
        wanted = self.configuration.options
        has_table = note.outcome.planes > 1 or not TABLE_KINDS.isdisjoint(wanted.kinds)
        return note.options == (wanted if has_table else replace(wanted, xlsx=note.options.xlsx))

    def _has_input_of(self, note: _Note) -> bool:
        if note.version is None:
            return True
        version = self.checked().version
        return version is not None and version.content == note.version.content

    def _has_model_of(self, note: _Note) -> bool:
        path, configuration = self.folder / MODEL_NAME, self.configuration
        saved, wanted = readable_model(path), configuration.model
        if saved is None:
            return False
        if wanted:
            styles = [
                [(each.name, each.colour) if note.outcome.corrected else each for each in model.classes]
                for model in (saved, wanted)
            ]
            return same_labels(saved, wanted) and styles[0] == styles[1]
        if is_project(self.input.path):  # it keeps the settings that were not asked for
            return all(
                getattr(saved.settings, name) == value for name, value in configuration.changes.items()
            )
        return not self.pooled and same_settings(
            path, saved.settings, configuration.settings, configuration.changes
        )


def _note(record: Record) -> _Note | None:
    try:
        return msgspec.json.decode(record.note, type=_Note)
    except msgspec.DecodeError:
        return None


def recorded_outcome(folder: Path) -> Outcome | None:
    """The outcome of the results in an image's folder, whichever run wrote them."""
    note = _note(read_record(folder))
    return note.outcome if note else None


def run_job(
    job: Job, progress: Progress = no_progress, encoder: Encoder | None = encode_on_threads
) -> tuple[Outcome | None, int]:
    """The job's outcome, which may be a failure, and the bytes of one decoded plane.

    With no `encoder`, an image too large for memory is left undone, for the caller to share out.
    """
    size = 0
    try:
        if job.input.problem:
            raise InputError(job.input.problem)
        job = job.checked(progress)  # before it is read, so that a change meanwhile shows in the next run
        document, notices, corrected = job.document()
        info = document.image.info
        size = info.height * info.width * (info.channels * info.dtype.itemsize + 2)
        if encoder is None and document.image.is_lazy:
            return None, size
        fitting = 0.05 if document.model else 0.3
        result = solve(document, portion(progress, 0, fitting))
        return job.write(
            result, notices, corrected, portion(progress, fitting, 1), encoder or encode_on_threads
        ), size
    except Cancelled:
        raise
    except Exception as error:  # whatever one file does, the others go on
        if isinstance(error, NetworkMissing) and not is_project(job.input.path):
            raise  # every image would fail alike, each after another try at the download
        message = failure(error).message
        if job.overwrite and job.files_of_other_runs():
            message += f" The files in {job.folder.name} are an earlier run's."
        return Outcome("failed", message), size


def failure(error: BaseException) -> Outcome:
    if isinstance(error, MemoryError):
        return Outcome("failed", "It needs more memory than this computer has free.")
    text = str(error) if isinstance(error, InputError) else f"It could not be segmented ({error!r})."
    return Outcome("failed", text.encode(errors="backslashreplace").decode())
