"""A study: one configuration run over many inputs, resumably, into one summary table."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fcm_seg.atomic import FileInUse
from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.corrections import correction_files
from fcm_seg.batch.inputs import Input, output_names
from fcm_seg.batch.job import Job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.pooling import fit_pooled
from fcm_seg.batch.running import Finished, Heartbeat, run_on_threads
from fcm_seg.batch.summary import SUMMARY_NAME, WORKBOOK_NAME, Summary, earlier_folders, earlier_pool
from fcm_seg.errors import InputError
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.fingerprints import fingerprint
from fcm_seg.files.folders import WouldOverwrite, file_identity, identities
from fcm_seg.files.locking import FolderLock
from fcm_seg.files.versions import FileVersion, version_of
from fcm_seg.progress import Progress, in_turn, portion
from fcm_seg.segmentation.result import Model

UNFINISHED = Outcome("unfinished", "The run ended before this one; run it again to go on.")
_SUMMARY_INTERVAL = 10  # seconds
_SETTLING_TIME = 1.5  # seconds before the time left is estimated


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
        self._lock = FolderLock(folder)
        self._summary = Summary(folder, configuration, {}, self._protected)  # a run adds the pool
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
        with self._lock:
            self._run(overwrite, watch, runner)

    def _run(self, overwrite: bool, watch: Watch, runner: Runner) -> None:
        checking = self._stage("checking", watch)
        pool = self._pool_versions(overwrite, portion(checking, 0, 0.5))
        self._summary = Summary(self.folder, self.configuration, pool, self._protected)
        earlier = earlier_folders(self.folder)
        jobs = self._jobs(earlier, pool, overwrite, portion(checking, 0.5 if pool else 0, 1))
        if self._is_pooled:
            # Corrections hold only under the model that they were made with.
            trusts_names = not overwrite or any(correction_files(job.folder) for job in jobs)
            self.model = self._summary.earlier_model([each.path for each in self.inputs], trusts_names)
            jobs = self._with_pooled_model(jobs)
        if not overwrite:
            self._refuse_losses(jobs, earlier.keys() - {job.input.path for job in jobs})
        if self._is_pooled and self.model is None:
            pooled = fit_pooled(self._pool, self.configuration, self._stage("fitting", watch))
            self.model = pooled and self.configuration.counted(pooled)
            jobs = self._with_pooled_model(jobs)
        if self.model:
            self.notices += [notice for notice in self.model.notices if notice not in self.notices]
        checking, outcomes = self._stage("checking", watch), {}
        for index, job in enumerate(jobs):
            checking(index / len(jobs))
            outcomes[job] = job.finished() or UNFINISHED
        waiting = [job for job in jobs if outcomes[job] is UNFINISHED]
        self.outcomes, self.resumed = outcomes, len(jobs) - len(waiting)
        self._summary.write(outcomes, self.model if self._is_pooled else None, is_last=not waiting)
        if not waiting:
            return
        try:
            self._segment(waiting, watch, runner)
        finally:
            try:
                self._summary.write(outcomes, is_last=True)
            except FileInUse as error:
                raise FileInUse(f"{error} The images that are done are kept.") from None

    def _refuse_losses(self, jobs: list[Job], dropped: set[Path]) -> None:
        if stale := {job: paths for job in jobs if (paths := job.files_of_other_runs())}:
            if changed := next(filter(Job.input_has_changed, stale), None):
                cause = f"results from before {changed.input.path.name} was changed"
            else:
                cause = f"results of other settings or {'other images' if self._is_pooled else 'classes'}"
            raise EarlierResults(self.folder, cause, [path for paths in stale.values() for path in paths])
        try:
            self._summary.refuse_losses(is_continued=not dropped)
        except WouldOverwrite as error:
            cause = f"a {error.paths[0].name} that was edited or is not of this study"
            if self._summary.replaces_an_export:
                cause = "the export of an image"
            elif dropped:
                cause = f"a {SUMMARY_NAME} with images that this run leaves out, such as {min(dropped).name}"
            raise EarlierResults(self.folder, cause, error.paths) from None

    def _pool_versions(self, overwrite: bool, progress: Progress) -> dict[Path, FileVersion]:
        if not self._is_pooled:
            return {}
        known, versions = {} if overwrite else earlier_pool(self.folder), {}
        for path, report in in_turn(self._pool, progress):
            report(0)
            versions[path] = version_of(path, known.get(path), report)
        return versions

    def _jobs(
        self, earlier: dict[Path, str], pool: dict[Path, FileVersion], overwrite: bool, progress: Progress
    ) -> list[Job]:
        present = [path.name for path in self.folder.iterdir() if not path.is_dir()]
        reserved = [SUMMARY_NAME, WORKBOOK_NAME, MODEL_NAME, *self._summary.object_tables, *present]
        names = output_names([each.path for each in self.inputs], earlier, reserved)
        jobs = []
        for (each, name), report in in_turn(list(zip(self.inputs, names, strict=True)), progress):
            report(0)
            folder, here = self.folder / name, []
            with suppress(OSError):
                here = [path.name for path in folder.iterdir() if file_identity(path) in self._protected]
            # A project keeps the settings that were not asked for.
            own = each.path.name, sorted(self.configuration.changes) if is_project(each.path) else None
            basis, setup = fingerprint(self._summary.fingerprint, own), fingerprint(self._summary.setup, own)
            job = Job(each, folder, self.configuration, basis, setup, overwrite, frozenset(here))
            job = replace(job, pooled=each.path in pool, version=pool.get(each.path))
            jobs.append(job.checked(report, if_run_before=True))  # the others are read by their workers
        return jobs

    def _with_pooled_model(self, jobs: list[Job]) -> list[Job]:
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
