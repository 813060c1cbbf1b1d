"""One run at a time in a folder of results, across threads and processes."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Lock

from fcm_seg.atomic import PARTIAL_PREFIX, discard, explained
from fcm_seg.errors import InputError

LOCK_NAME = ".fcm-seg.lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP)  # as some network drives answer


class FolderInUse(InputError):
    """Another run or export is writing to the folder."""


class FolderLock:
    """A lock on a folder. Threads may share one instance; any other instance is refused while it is held.

    The folder is made, and removed if it stays empty. The operating system frees a killed run's lock.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guard, self._holders, self._held = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._guard:
            if not self._holders:
                self._held.enter_context(_locked(self._folder))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._holders -= 1
            if not self._holders:
                self._held.close()


def was_left_locked(folder: Path) -> bool:
    """Whether a run is writing there, or was killed while it did. Taking the lock clears up after it."""
    return os.path.lexists(folder / LOCK_NAME)


def refuse_unwritable_folder(folder: Path) -> None:
    """Find out, without making the folder, that nothing could be written to it."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    with explained("write to", folder):
        if not nearest.is_dir():
            raise InputError(f"Cannot write to {folder}: {nearest.name} is a file, not a folder.")
        # Not `tempfile`, which on Windows takes a refusal for a clash of names and tries on for hours.
        probe = nearest / (PARTIAL_PREFIX + secrets.token_hex(4))
        probe.touch(exist_ok=False)
        discard(probe)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    is_new, path = not os.path.lexists(folder), folder / LOCK_NAME
    lock = FileLock(path, timeout=0, thread_local=False)
    with explained("write to", folder):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except OSError as error:
            refuse_unwritable_folder(folder)  # on Windows, that looks like a lock which is taken
            if isinstance(error, Timeout):
                raise FolderInUse(
                    f"Another run of fcm-seg is writing to {folder}; let it end, or choose another folder."
                ) from None
            if error.errno not in _NO_LOCKS:
                raise
    try:
        for scratch in () if is_new else list(folder.glob(PARTIAL_PREFIX + "*")):
            if scratch.is_dir():  # a killed run's; files of such names may be single saves under way
                discard(scratch)
        yield
    finally:
        # The file must go while it is locked, or it might be the next run's. Windows allows that only
        # afterwards, but there a file that the next run holds cannot be removed.
        try:
            path.unlink(missing_ok=True)
        except OSError:
            lock.release()
            with suppress(OSError):
                path.unlink()
        else:
            lock.release()
        if is_new:
            with suppress(OSError):  # succeeds only if nothing arrived
                folder.rmdir()
