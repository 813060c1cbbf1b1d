"""Running a study on a `dask.distributed` cluster whose workers see the same files at the same paths.

Ordinary images go to the workers whole. One too large for memory is fitted here and shared out in blocks,
which come back deflated. Every task can be run again, so a worker that dies loses nothing.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from fcm_seg.batch.job import Job, failure, run_job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.running import HEARTBEAT, Finished, Heartbeat, recycle_memory
from fcm_seg.batch.study import Runner
from fcm_seg.errors import InputError
from fcm_seg.extras import extra_command
from fcm_seg.files.writing.streaming import Encoded, Plan
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.threads import thread_limit

_CONNECTING = 10  # seconds
_WITHOUT_WORKERS = 120
_TASKS_PER_THREAD = 3
_FILES_PER_TASK, _BYTES_PER_TASK = 8, 2**23
_SQUARE = 4  # a task is this many tiles each way, so that few are decoded twice for their halo
_LOST = "The connection to the Dask scheduler was lost; run again to go on."


@contextmanager
def connected(address: str) -> Iterator[Runner]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(f"A scheduler needs Dask; install it with: {extra_command('dask')}") from error
    try:
        client = Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        yield partial(_run_jobs, client)


def _run_jobs(client: Any, jobs: Sequence[Job], finished: Finished, heartbeat: Heartbeat) -> None:
    huge: list[Job] = []
    groups = list(_grouped(jobs, sum(client.nthreads().values())))
    while groups:
        suspects: list[list[Job]] = []
        with closing(_answers(client, _on_worker, groups, lambda: heartbeat(0))) as answers:
            for group, answer in answers:
                if isinstance(answer, BaseException) and len(group) > 1:  # retry each, to find the culprit
                    suspects += [[job] for job in group]
                    continue
                outcomes = [failure(answer)] if isinstance(answer, BaseException) else answer
                for job, outcome in zip(group, outcomes, strict=True):
                    if outcome is None:
                        huge.append(job)
                    else:
                        finished(job, outcome)
        groups = suspects
    for job in huge:
        outcome, _ = run_job(job, heartbeat, partial(_encode_blocks, client))
        assert outcome
        finished(job, outcome)
    heartbeat(0)


def _grouped(jobs: Sequence[Job], threads: int) -> Iterator[list[Job]]:
    """Small files share a task, whose overhead would rival their work. Towards the end, tasks shrink."""
    group: list[Job] = []
    size = 0
    for index, job in enumerate(jobs):
        group.append(job)
        with suppress(OSError):
            size += job.input.path.stat().st_size
        most = min(_FILES_PER_TASK, (len(jobs) - index) // (_TASKS_PER_THREAD * max(threads, 1)))
        if len(group) >= most or size > _BYTES_PER_TASK:
            yield group
            group, size = [], 0


def _on_worker(jobs: list[Job]) -> list[Outcome | None]:
    """A task that is run again skips what its first worker finished."""
    recycle_memory()
    with thread_limit(1):  # the worker's own threads share out its cores
        return [job.finished() or run_job(job, encoder=None)[0] for job in jobs]


def _encode_blocks(
    client: Any, result: Segmentation, plan: Plan, keep: Callable[[Encoded], None], progress: Progress
) -> None:
    groups = plan.groups(*(side * _SQUARE for side in plan.block_shape))
    done, total = 0, len(groups) * len(plan.planes)

    def heartbeat() -> None:
        progress(done / total)

    for plane in plan.planes:
        # As a task's answer, it is sent once to each worker and made again if its holder dies.
        shared = client.submit(tuple, _Opaque(result.at(plane), plan), pure=False)
        with closing(_answers(client, _blocks_on_worker, groups, heartbeat, shared)) as answers:
            for _, answer in answers:
                if isinstance(answer, BaseException):
                    raise answer
                for encoded in answer:
                    keep(encoded)
                done += 1


class _Opaque:
    """Keeps Dask from searching large arguments for tasks."""

    def __init__(self, *values: Any) -> None:
        self._values = values

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)


def _blocks_on_worker(blocks: list[int], shared: tuple[Segmentation, Plan]) -> list[Encoded]:
    result, plan = shared
    with thread_limit(1):
        prepared = plan.prepared(result, blocks)
        return [plan.encode(prepared, block) for block in blocks]


def _answers(
    client: Any, work: Callable[..., Any], items: Iterable[Any], heartbeat: Callable[[], None], *shared: Any
) -> Any:
    """Yield each item with its answer or its error, as they come, with a few tasks queued for each thread."""
    from distributed import KilledWorker

    waiting = iter(items)
    running: dict[Any, Any] = {}
    arrived: SimpleQueue[Any] = SimpleQueue()
    threads, counted, last_seen = 1, 0.0, time.monotonic()
    try:
        while True:
            heartbeat()
            if client.status != "running":
                raise InputError(_LOST)
            if (now := time.monotonic()) - counted > 1:
                threads, counted = sum(client.nthreads().values()), now
                last_seen = now if threads else last_seen
                if now - last_seen > _WITHOUT_WORKERS:
                    raise InputError("The Dask scheduler has no workers; start some and run again.")
            for item in islice(waiting, max(0, _TASKS_PER_THREAD * max(threads, 1) - len(running))):
                future = client.submit(work, item, *shared, pure=False)
                future.add_done_callback(arrived.put)
                running[future] = item
            if not running:
                return
            try:
                future = arrived.get(timeout=HEARTBEAT)
            except Empty:
                continue
            try:
                answer = future.result()
            except KilledWorker:
                answer = InputError("Every worker that tried it died, perhaps for lack of memory.")
            except Exception as error:
                answer = error
            yield running.pop(future), answer
    except OSError as error:
        raise InputError(_LOST) from error
    finally:
        for future in running:
            future.release()
