"""Settings of the whole process, which keep worker threads from spoiling the window."""

import ctypes
import gc
import platform
import sys
from functools import cache

_M_ARENA_MAX = -8


@cache
def favour_the_window() -> None:
    # A worker that runs Python, as when Numba compiles, then hands over the interpreter sooner.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(20_000, 2, 200)  # a full collection stops every thread
    if platform.libc_ver()[0] == "glibc":
        # Each thread would get a heap of its own, and each heap would stay as large as its largest job.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
