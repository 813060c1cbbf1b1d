"""The compile policy of every Numba kernel.

Kernels release the GIL and run on our own thread pool, because Numba's `parallel=True` aborts the process
when two threads enter it. Numba's cache notices edits to a kernel's own file only, so a kernel calls only
into that file and the `_SHARED_FILES`, whose digest goes into the name under which it is cached.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from fcm_seg.cached import cached_property

Function = TypeVar("Function", bound=Callable[..., Any])
_SHARED_FILES = ("compiled.py", "vector_maths.py", "clustering/lanes.py")


@cache
def _shared_digest() -> str:
    return f"{zlib.crc32(b''.join((Path(__file__).parent / name).read_bytes() for name in _SHARED_FILES)):x}"


class _Kernel:
    """Imports Numba at the first call, so that importing the engine costs nothing."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = options

    @cached_property
    def dispatcher(self) -> Any:
        import numba

        from fcm_seg.kernel_cache import KernelCache

        self._function.__qualname__ = f"{self._function.__name__}_{_shared_digest()}"
        policy = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **self._options)
        dispatcher = policy(self._function)
        with suppress(RuntimeError):  # with no writable folder, every launch compiles
            dispatcher._cache = KernelCache(self._function)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)


def kernel(function: Function) -> Function:
    """A per-pixel kernel: a value never depends on where in a vector or a window it was computed."""
    return cast(Function, _Kernel(function, fastmath={"contract"}))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise. Give it fixed chunks."""
    return cast(Function, _Kernel(function, fastmath={"contract", "reassoc", "nsz"}))


def inlined(function: Function) -> Function:
    """A helper that other kernels call in their inner loops; Python cannot call it."""
    options = {"fastmath": {"contract"}, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, _Kernel(function, **options))


def read_only(values: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A contiguous view, so that a kernel compiles once for read-only and writable arrays alike."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
