"""Running jobs side by side, so that reading, computing and writing overlap, in bounded memory."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import Event

import numpy as np

from fcm_seg.batch.job import Job, run_job
from fcm_seg.batch.outcome import Outcome
from fcm_seg.errors import Cancelled
from fcm_seg.threads import thread_count, thread_limit

HEARTBEAT = 0.1  # seconds
_IMAGES_IN_MEMORY = 2**30  # bytes
_RECYCLED = 2**24  # bytes

Finished = Callable[[Job, Outcome], None]
# Told how many jobs' worth of work is under way. It may raise to stop the run.
Heartbeat = Callable[[float], None]


def recycle_memory() -> None:
    """Keep one image's buffers for the next, which would otherwise fault in every page of them anew.

    Freeing one large block raises glibc's dynamic mmap and trim thresholds, so freed memory is reused.
    """
    np.empty(_RECYCLED, np.uint8)


def run_on_threads(jobs: Sequence[Job], finished: Finished, heartbeat: Heartbeat) -> None:
    """Both callbacks run on the calling thread."""
    if len(jobs) > 1:
        recycle_memory()
    cores = thread_count()
    waiting = deque(jobs)
    running: dict[Future[tuple[Outcome | None, int]], Job] = {}
    fractions: dict[Job, float] = {}
    stopping = Event()

    def work(job: Job, threads: int) -> tuple[Outcome | None, int]:
        def progress(fraction: float) -> None:
            fractions[job] = fraction
            if stopping.is_set():
                raise Cancelled

        with thread_limit(threads):
            return run_job(job, progress)

    def collect(future: Future[tuple[Outcome | None, int]]) -> int:
        job = running.pop(future)
        fractions.pop(job, None)
        outcome, size = future.result()
        assert outcome
        finished(job, outcome)
        return size

    # One job more than there are cores keeps them busy while another waits for the disk.
    most = cores + 1
    at_once, largest = min(2, cores), 1
    with ThreadPoolExecutor(most, thread_name_prefix="fcm-seg-job") as pool:
        try:
            while waiting or running:
                while waiting and len(running) < at_once:
                    threads = -(-cores // min(at_once, len(waiting)))
                    job = waiting.popleft()
                    running[pool.submit(work, job, threads)] = job
                for future in wait(running, HEARTBEAT, FIRST_COMPLETED).done:
                    largest = max(largest, collect(future))
                    at_once = max(1, min(most, _IMAGES_IN_MEMORY // largest))
                heartbeat(sum(fractions.copy().values()))
        finally:
            stopping.set()
            for future in wait(running).done:  # one that was about to finish still counts
                if future.exception() is None:
                    collect(future)
