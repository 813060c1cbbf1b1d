"""Settings of the whole process, which keep worker threads from spoiling the window."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8


class _Interpreter:
    windows = 0
    earlier: tuple[float, tuple[int, int, int]]


@contextmanager
def favouring_the_window() -> Iterator[None]:
    """A script that embeds windows gets its interpreter back as it was when the last one closes."""
    if not _Interpreter.windows:
        _Interpreter.earlier = sys.getswitchinterval(), gc.get_threshold()
        # A worker that runs Python, as when Numba compiles, then hands over the interpreter sooner.
        sys.setswitchinterval(0.0005)
        gc.set_threshold(20_000, 2, 200)  # a full collection stops every thread
        _share_one_heap()
    _Interpreter.windows += 1
    try:
        yield
    finally:
        _Interpreter.windows -= 1
        if not _Interpreter.windows:
            sys.setswitchinterval(_Interpreter.earlier[0])
            gc.set_threshold(*_Interpreter.earlier[1])


def _share_one_heap() -> None:
    """glibc gives each thread a heap that stays as large as its largest job. This cannot be taken back."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)
