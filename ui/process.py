"""Process-wide settings that keep the window responsive. Only the launcher applies them."""

import ctypes
import gc
import sys

_M_ARENA_MAX = -8


def tune_process() -> None:
    # A worker that runs Python, as when Numba compiles, then hands over the interpreter sooner.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(20_000, 2, 200)  # a full collection stops every thread
    # glibc otherwise gives each thread a heap that stays as large as its largest job.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)
