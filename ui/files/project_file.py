"""A project on disk, which another window or program may write too."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QLockFile

from fcm_seg.errors import InputError

_PATIENCE_MILLISECONDS = 5000


class ChangedOnDisk(InputError):
    """Writing would replace work that this window has not seen."""


@dataclass
class ProjectFile:
    path: Path
    digest: str = ""  # of what this window last read or wrote

    @classmethod
    def as_it_is(cls, path: Path) -> "ProjectFile":
        return cls(path, _digest(path))

    @contextmanager
    def writing(self, overwrite: bool = False) -> Iterator[None]:
        """Guard a block that writes the file. Raises `ChangedOnDisk` first, unless `overwrite`."""
        lock = QLockFile(str(self.path.with_name(f".{self.path.name}.lock")))
        if not lock.tryLock(_PATIENCE_MILLISECONDS) and lock.error() == QLockFile.LockError.LockFailedError:
            raise InputError(f"{self.path.name} is being saved by another window; try again.")
        try:
            before = _digest(self.path)
            if not overwrite and before not in ("", self.digest):
                raise ChangedOnDisk(f"{self.path.name} has been changed by another window or program.")
            try:
                yield
            finally:  # a block may fail after it has written
                if (after := _digest(self.path)) != before:
                    self.digest = after
            self.digest = after
        finally:
            lock.unlock()


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        return "unreadable"
