"""The one thread pool on which all kernels run."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import count
from typing import Any, TypeVar

from fcm_seg.progress import Progress, no_progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_threads = ContextVar("threads", default=_CORES)
_watcher = ContextVar[Progress]("watcher", default=no_progress)


def thread_count() -> int:
    """How many threads work started here may use."""
    return _threads.get()


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Use at most this many threads inside the block. Results do not depend on it."""
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


@contextmanager
def stoppable(progress: Progress) -> Iterator[Progress]:
    """Let `progress` cancel any parallel work in the block, even work that was not given the callback.

    Such work reports the last fraction again. Use the callback that is yielded in place of `progress`.
    """
    last = 0.0

    def report(fraction: float) -> None:
        nonlocal last
        progress(last := fraction)

    if progress is no_progress:
        yield progress
        return
    token = _watcher.set(lambda _: progress(last))
    try:
        yield report
    finally:
        _watcher.reset(token)


def watched(progress: Progress = no_progress) -> Progress:
    """The callback that was given, or else that of the enclosing `stoppable` block."""
    return _watcher.get() if progress is no_progress else progress


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(_CORES, thread_name_prefix="fcm-seg")


def run_parallel(
    work: Callable[[Item], Answer], items: Sequence[Item], progress: Progress = no_progress
) -> list[Answer]:
    """`work` on every item, answered in order. Only the calling thread calls `progress`.

    The caller takes items too and never waits for a helper that has not started, so a busy pool cannot
    block it. Parallel calls made inside `work` run on their own thread.
    """
    if len(items) == 1:
        progress(0.0)
        return [work(items[0])]
    progress = watched(progress)
    answers: list[Any] = [None] * len(items)
    tickets = count()
    failed = False

    def take_items(report: Progress) -> None:
        nonlocal failed
        try:
            with thread_limit(1):
                while not failed and (index := next(tickets)) < len(items):
                    report(index / len(items))
                    answers[index] = work(items[index])
        except BaseException:
            failed = True
            raise

    helper_count = min(thread_count(), len(items)) - 1
    helpers = [_pool(os.getpid()).submit(take_items, no_progress) for _ in range(helper_count)]
    try:
        take_items(progress)
    finally:
        failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return answers
