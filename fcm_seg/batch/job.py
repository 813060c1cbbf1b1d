"""Segmenting one input of a study and writing its folder of results."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.inputs import Input
from fcm_seg.batch.outcome import Outcome, plane_table
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.files.export import METHODS_NAME, MODEL_NAME, Export
from fcm_seg.files.fingerprints import file_fingerprint, fingerprint
from fcm_seg.files.folders import Delivery, Record, checksum, identities, read_record, sweep, untouched
from fcm_seg.files.kinds import ExportOptions
from fcm_seg.files.project import PROJECT_SUFFIX, ImageChanged, ImageMissing, read_project
from fcm_seg.files.writing.streaming import Encoder, encode_on_threads
from fcm_seg.files.writing.tables import write_table
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.segmentation.suitability import check_depth, sampled_misfit

PLANES_NAME = "planes.csv"
_CORRECTION = f"correction-*{PROJECT_SUFFIX}"


class _Note(msgspec.Struct):
    """Kept in the folder's record, for a later run to tell what is done."""

    basis: str
    options: ExportOptions
    outcome: Outcome
    project_image: tuple[bytes, str] | None  # its path and its fingerprint


@dataclass(frozen=True, eq=False)
class Job:
    input: Input
    folder: Path
    configuration: StudyConfiguration
    basis: str  # the fingerprint of the input and its configuration, without any correction
    overwrite: bool = False
    inputs_here: frozenset[str] = frozenset()  # names in the folder that the study reads

    @property
    def correction_path(self) -> Path:
        """Its name holds the fingerprint of the settings, so that runs of other settings leave it alone."""
        project = file_fingerprint(self.input.path) if is_project(self.input.path) else None
        return self.folder / _CORRECTION.replace(
            "*", fingerprint(self.configuration.labels_fingerprint, project)[:8]
        )

    def finished(self) -> Outcome | None:
        """The outcome of an earlier run of this very job, if all its files are there and whole."""
        record = read_record(self.folder)
        note = _note(record)
        if (
            note is None
            or note.options != self.configuration.options
            or record.fingerprint != self._fingerprint()
        ):
            return None
        if (
            note.project_image
            and file_fingerprint(Path(os.fsdecode(note.project_image[0]))) != note.project_image[1]
        ):
            return None
        sweep(self.folder)
        # Version 0.1 wrote no methods, and measured less. Its images are done again.
        is_whole = METHODS_NAME in record.files and untouched(self.folder, record) == record.files
        return note.outcome if is_whole else None

    def files_of_other_runs(self) -> list[Path]:
        """Our files in the folder that show other settings or another image."""
        record = read_record(self.folder)
        if self._continues(record):
            return []
        return [self.folder / name for name in record.files if os.path.lexists(self.folder / name)]

    def document(self) -> tuple[Document, list[str], bool]:
        """The document, its notices, and whether the user has corrected it."""
        document, notices = self.configuration.document(self.input.path)
        if not self.correction_path.exists():
            if any(self.folder.glob(_CORRECTION)):
                notices.append("Its correction was left out, because it was made under other settings.")
            return document, notices, False
        try:
            corrected = read_project(self.correction_path, document.image.info.path).document
        except (ImageChanged, ImageMissing):
            return document, [*notices, "Its correction was left out, because the image has changed."], False
        if self.configuration.model and corrected.model:  # the study's classes may have been renamed since
            pairs = zip(self.configuration.model.classes, corrected.model.classes, strict=True)
            classes = tuple(replace(shared, cutoff=own.cutoff or shared.cutoff) for shared, own in pairs)
            corrected = replace(corrected, classes=classes, model=replace(corrected.model, classes=classes))
        size = self.configuration.pixel_size or corrected.corrected_pixel_size
        return replace(corrected, corrected_pixel_size=size), notices, True

    def write(
        self,
        result: Segmentation,
        notices: list[str],
        corrected: bool,
        progress: Progress = no_progress,
        encoder: Encoder = encode_on_threads,
    ) -> Outcome:
        image, options = result.image, self.configuration.options
        files = Export(result, options)
        names = files.names + [PLANES_NAME] * (image.planes > 1)
        if MODEL_NAME in self.inputs_here and (self.folder / MODEL_NAME).read_bytes() == encode_model(
            result.model
        ):
            names.remove(MODEL_NAME)  # the model was read from there
        inputs = identities([image.info.path, *(self.folder / name for name in self.inputs_here)])
        delivery = Delivery(self.folder, names, self._fingerprint(), inputs)
        if not self.overwrite and self.folder.exists():
            delivery.refuse_losses(but=delivery.ours if self._continues(read_record(self.folder)) else ())
        misfit = sampled_misfit(result)
        if misfit and self.configuration.model and not corrected:
            notices = notices + check_depth(result, misfit)
        with delivery.staged() as scratch:
            totals = files.write(scratch, progress, encoder, measures=True)
            if not totals[:, 1:, 0].any():
                raise InputError(
                    "Nothing can be segmented: every pixel is transparent, excluded or without data."
                )
            if image.planes > 1:
                write_table(scratch / PLANES_NAME, *plane_table(result, totals))
            own = image.info.notices if self.configuration.model else result.notices
            outcome = Outcome.of(
                result, totals, " ".join([*notices, *own]), misfit.value if misfit else None, corrected
            )
            source = image.info.path if is_project(self.input.path) else None
            origin = (os.fsencode(source), file_fingerprint(source)) if source else None
            delivery.note = _Note(self.basis, options, outcome, origin)
        return outcome

    def _fingerprint(self) -> str:
        return fingerprint(self.basis, self.configuration.labels_fingerprint, checksum(self.correction_path))

    def _continues(self, record: Record) -> bool:
        note = _note(record)
        return note is not None and note.basis == self.basis


def _note(record: Record) -> _Note | None:
    try:
        return msgspec.json.decode(record.note, type=_Note)
    except msgspec.DecodeError:
        return None


def run_job(
    job: Job, progress: Progress = no_progress, encoder: Encoder | None = encode_on_threads
) -> tuple[Outcome | None, int]:
    """The job's outcome, be it a failure, and the bytes of one decoded plane.

    With no `encoder`, an image too large for memory is left undone, for the caller to share out.
    """
    size = 0
    try:
        if job.input.problem:
            raise InputError(job.input.problem)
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
        message = failure(error).message
        if job.overwrite and job.files_of_other_runs():
            message += f" The files in {job.folder.name} are an earlier run's."
        return Outcome("failed", message), size


def failure(error: BaseException) -> Outcome:
    if isinstance(error, MemoryError):
        return Outcome("failed", "It needs more memory than this computer has free.")
    text = str(error) if isinstance(error, InputError) else f"It could not be segmented ({error!r})."
    return Outcome("failed", text.encode(errors="backslashreplace").decode())
