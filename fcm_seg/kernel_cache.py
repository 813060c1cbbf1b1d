"""Compiled kernels on disk. A damaged or unwritable cache costs a compile, and nothing else.

Numba's own cache fails for good on a damaged file, and runs whatever machine code its index points to. Here
each signature has one file, which holds a checksum and says what it was compiled from; there is no index.
"""

import pickle
import uuid
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 4


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


class _Entries:
    """The files of one kernel. One that is half written fails its checksum, so writers need no lock."""

    def __init__(self, stem: Path, source_stamp: Any) -> None:
        self._stem = stem
        self._origin = numba.__version__, source_stamp

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{_checksum(repr(key).encode()).hex()}.nbc")

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(content):
            return None
        origin, entry = pickle.loads(content)
        if origin != self._origin:
            return None
        stored_key, compiled = pickle.loads(entry)
        return compiled if stored_key == key else None

    def save(self, key: Any, compiled: Any) -> None:
        content = pickle.dumps((self._origin, dumps((key, compiled))))
        self._path(key).write_bytes(_checksum(content) + content)


def _ensure_writable(locator: Any) -> None:
    """Numba asks `tempfile`, which on Windows before Python 3.13 retries a read-only folder for hours."""
    folder = Path(locator.get_cache_path())
    folder.mkdir(parents=True, exist_ok=True)
    probe = folder / uuid.uuid4().hex
    probe.touch()
    probe.unlink()


class _Placement(CompileResultCacheImpl):
    """The first of Numba's folders that is writable: `NUMBA_CACHE_DIR`, `__pycache__`, the user's cache."""

    _locator_classes: ClassVar = [
        type(locator.__name__, (locator,), {"ensure_cache_path": _ensure_writable})
        for locator in CompileResultCacheImpl._locator_classes
    ]


class KernelCache(FunctionCache):
    """Raises `RuntimeError` when made where no folder is writable."""

    _impl_class = _Placement

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _Entries(stem, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # unpickling can raise anything
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
