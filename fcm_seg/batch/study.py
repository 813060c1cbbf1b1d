"""A study: one configuration run over many inputs, resumably, into one summary table."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.inputs import Input, output_names
from fcm_seg.batch.job import Job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.pooling import fit_pooled
from fcm_seg.batch.review import reopened
from fcm_seg.batch.running import Finished, Heartbeat, run_on_threads
from fcm_seg.batch.summary import SUMMARY_NAME, Summary, earlier_folders
from fcm_seg.errors import InputError
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.fingerprints import file_fingerprint, fingerprint
from fcm_seg.files.folders import WouldOverwrite, file_identity, identities, refuse_unwritable_folder
from fcm_seg.files.project import save_project
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Model, Segmentation

UNFINISHED = Outcome("unfinished", "The run ended before this one; run it again to go on.")
_SUMMARY_INTERVAL = 10  # seconds
_SETTLING_TIME = 1.5  # before which a rate says little


class EarlierResults(WouldOverwrite):
    """The study's folder holds results that this run cannot resume, for the `cause` given."""

    def __init__(self, folder: Path, cause: str, paths: Iterable[Path]) -> None:
        super().__init__(paths)
        self.cause = cause
        self.args = (f"{folder} already holds {cause}; choose another folder, or allow overwriting.",)


class Status(NamedTuple):
    stage: str  # checking, fitting (a pooled model) or segmenting
    fraction: float  # of the stage
    finished: int
    total: int
    seconds_left: float | None  # in the stage

    def __str__(self) -> str:
        doing = {
            "checking": "Looking for earlier results",
            "fitting": "Fitting one model to all images",
            "segmenting": f"{self.finished} of {self.total} done" if self.total > 1 else "Segmenting",
        }[self.stage]
        if self.seconds_left is None:
            return doing
        seconds = max(1, round(self.seconds_left))
        left = f"{seconds} s" if seconds < 90 else f"{round(seconds / 60)} min"
        return f"{doing}, about {left if seconds < 5400 else f'{seconds / 3600:.1f} h'} left"


Watch = Callable[[Status], None]
Runner = Callable[[Sequence[Job], Finished, Heartbeat], None]


def unwatched(status: Status) -> None:
    """For a run that nobody watches."""


class Study:
    """The inputs, their configuration and each one's outcome. `plan_study` makes one."""

    def __init__(
        self,
        inputs: Sequence[Input],
        folder: Path,
        configuration: StudyConfiguration,
        *,
        each: bool = False,
        other_inputs: Iterable[Path] = (),
        notices: Iterable[str] = (),
    ) -> None:
        self.inputs, self.folder, self.configuration = inputs, folder, configuration
        self.notices = list(notices)
        self.outcomes: dict[Job, Outcome] = {}  # in the order of the inputs
        self.resumed = 0  # how many an earlier run had finished
        self._pool = [each.path for each in inputs if not each.problem and not is_project(each.path)]
        self._is_pooled = configuration.model is None and not each and len(self._pool) > 1
        self._protected = identities([*(each.path for each in inputs), *other_inputs])
        self._fingerprint = fingerprint(
            configuration.fingerprint, list(map(file_fingerprint, self._pool)) if self._is_pooled else None
        )
        self._summary = Summary(folder, self._fingerprint, self._protected, self._is_pooled)
        self.model: Model | None = configuration.model  # that all images share

    @property
    def summary_path(self) -> Path:
        return self._summary.path

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes.values())

    def run(self, overwrite: bool = False, watch: Watch = unwatched, runner: Runner = run_on_threads) -> None:
        """Do whatever is not done yet. `watch` is called often on this thread, and may raise to stop.

        Raises `WouldOverwrite`, before any work, if the folder holds results of other settings.
        """
        refuse_unwritable_folder(self.folder)
        earlier = earlier_folders(self.folder)
        jobs = self._jobs(earlier, overwrite)
        if not overwrite:
            self._refuse_losses(jobs, earlier.keys() - {job.input.path for job in jobs})
        if self._is_pooled:
            jobs = self._with_pooled_model(jobs, self._stage("fitting", watch))
        if self.model:
            self.notices += [notice for notice in self.model.notices if notice not in self.notices]
        checking, outcomes = self._stage("checking", watch), {}
        for index, job in enumerate(jobs):
            checking(index / len(jobs))
            outcomes[job] = job.finished() or UNFINISHED
        waiting = [job for job in jobs if outcomes[job] is UNFINISHED]
        self.outcomes, self.resumed = outcomes, len(jobs) - len(waiting)
        self._summary.write(outcomes, self.model if self._is_pooled else None)
        try:
            self._segment(waiting, watch, runner)
        finally:
            self._summary.write(outcomes)

    def correct(
        self, job: Job, result: Segmentation | None, overwrite: bool = False, progress: Progress = no_progress
    ) -> None:
        """Put a corrected result in the place of one image's, in its folder and in the summary.

        It is also saved there as a project, which later runs of the same model take up. None withdraws that.
        """
        names = [row.name for row in self.outcomes[job].classes]
        notices: list[str] = []
        if result is None:
            job.correction_path.unlink(missing_ok=True)
            document, notices = reopened(job)
            result = solve(document)
        elif list(result.model.names) != names:
            raise InputError(f"A correction must keep the study's classes: {', '.join(names)}.")
        else:
            refuse_unwritable_folder(job.folder)
            job.folder.mkdir(parents=True, exist_ok=True)
            save_project(result, job.correction_path)
        if not overwrite:
            self._summary.refuse_losses(is_continued=True)
        is_corrected = job.correction_path.exists()
        self.outcomes[job] = replace(job, overwrite=overwrite).write(result, notices, is_corrected, progress)
        self._summary.write(self.outcomes)

    def _refuse_losses(self, jobs: list[Job], dropped: set[Path]) -> None:
        if stale := {job: paths for job in jobs if (paths := job.files_of_other_runs())}:
            if self._summary.is_of_this_study():
                cause = f"results from before {next(iter(stale)).input.path.name} was changed"
            else:
                cause = f"results of other settings or {'other images' if self._is_pooled else 'classes'}"
            raise EarlierResults(self.folder, cause, [path for paths in stale.values() for path in paths])
        try:
            self._summary.refuse_losses(is_continued=not dropped)
        except WouldOverwrite as error:
            cause = f"a {error.paths[0].name} that was edited or is not of this study"
            if dropped:
                cause = f"a {SUMMARY_NAME} with images that this run leaves out, such as {min(dropped).name}"
            raise EarlierResults(self.folder, cause, error.paths) from None

    def _jobs(self, earlier: dict[Path, str], overwrite: bool) -> list[Job]:
        present = list(self.folder.iterdir()) if self.folder.is_dir() else []
        reserved = [SUMMARY_NAME, MODEL_NAME, *(path.name for path in present if not path.is_dir())]
        names = output_names([each.path for each in self.inputs], earlier, reserved)
        jobs = []
        for each, name in zip(self.inputs, names, strict=True):
            folder, here = self.folder / name, []
            with suppress(OSError):
                here = [path.name for path in folder.iterdir() if file_identity(path) in self._protected]
            changed = (
                sorted(self.configuration.changes) if is_project(each.path) else None
            )  # it keeps the rest
            basis = fingerprint(self._fingerprint, file_fingerprint(each.path), changed)
            jobs.append(Job(each, folder, self.configuration, basis, overwrite, frozenset(here)))
        return jobs

    def _with_pooled_model(self, jobs: list[Job], progress: Progress) -> list[Job]:
        self.model = self._summary.earlier_model() or fit_pooled(self._pool, self.configuration, progress)
        pooled = replace(self.configuration, model=self.model)
        return [job if is_project(job.input.path) else replace(job, configuration=pooled) for job in jobs]

    def _segment(self, jobs: list[Job], watch: Watch, runner: Runner) -> None:
        done, written = 0, time.monotonic()
        progress = self._stage("segmenting", watch, lambda: self.resumed + done)

        def finished(job: Job, outcome: Outcome) -> None:
            nonlocal done
            self.outcomes[job] = outcome
            done += 1

        def heartbeat(under_way: float) -> None:
            nonlocal written
            progress((done + under_way) / len(jobs))
            # Writing takes longer the more rows there are, so a large study does it more seldom.
            if time.monotonic() - written > _SUMMARY_INTERVAL * max(1, len(self.outcomes) / 2000):
                with suppress(InputError):  # a spreadsheet may have it open
                    self._summary.write(self.outcomes)
                written = time.monotonic()

        if jobs:
            runner(jobs, finished, heartbeat)

    def _stage(self, stage: str, watch: Watch, finished: Callable[[], int] = lambda: 0) -> Progress:
        start: tuple[float, float] | None = None

        def progress(fraction: float) -> None:
            nonlocal start
            now, left = time.monotonic(), None
            if start is None and fraction > 0:  # what came before went on loading and compiling
                start = now, fraction
            if start and now - start[0] > _SETTLING_TIME and fraction > start[1]:
                left = (1 - fraction) * (now - start[0]) / (fraction - start[1])
            watch(Status(stage, min(fraction, 1.0), finished(), len(self.inputs), left))

        return progress
