"""Writing files so that they are either whole or absent, also where another program holds one open."""

import errno
import os
import secrets
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcm_seg.errors import InputError

PARTIAL_PREFIX = ".fcm-seg-partial-"
_PAUSES = (0.01, 0.03, 0.1, 0.2)  # seconds; virus scanners and previews hold a new file for a moment
_REFUSALS = (errno.EACCES, errno.EPERM, errno.EBUSY)


class FileInUse(InputError):
    """Windows cannot replace, rename or delete a file that a program holds open."""


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a refusal by the operating system into a sentence, such as "Cannot write x: ..."."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {action} {path}: {(error.strerror or str(error)).lower()}.") from error


@contextmanager
def atomic_path(target: str | os.PathLike[str], durable: bool = False) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `target` if the block ends well.

    `durable` also waits for the disk, for work that could not be computed again after a power cut.
    """
    target = Path(target)
    # The suffixes stay, because libraries choose the format by them.
    scratch = target.with_name(PARTIAL_PREFIX + secrets.token_hex(4) + "".join(target.suffixes[-2:]))
    with explained("write", target):
        scratch.touch(exist_ok=False)  # a read-only folder is refused before any work
        try:
            yield scratch
            if durable:
                with scratch.open("rb+") as file:
                    os.fsync(file.fileno())
            with suppress(OSError):  # a private file stays private
                shutil.copymode(target, scratch)
            _patiently(lambda: scratch.replace(target), target)
        except BaseException:
            discard(scratch)
            raise


@contextmanager
def moved(names: Iterable[str], source: Path, target: Path) -> Iterator[None]:
    """Move files between a folder and a scratch folder within it. They go back if one or the block fails."""
    done, outer = [], min(source, target, key=lambda folder: len(folder.parts))

    def move(name: str, source: Path, target: Path) -> None:
        _patiently(lambda: (source / name).replace(target / name), outer / name)

    try:
        for name in names:
            move(name, source, target)
            done.append(name)
        yield
    except BaseException:
        for name in reversed(done):
            move(name, target, source)
        raise


@contextmanager
def rewritten(path: Path, content: bytes, scratch_folder: Path) -> Iterator[None]:
    """Replace a small file in one step. It is put back if the block fails."""

    def put(content: bytes) -> None:
        (scratch_folder / path.name).write_bytes(content)
        _patiently(lambda: (scratch_folder / path.name).replace(path), path)

    earlier = path.read_bytes() if path.exists() else None
    put(content)
    try:
        yield
    except BaseException:
        if earlier is None:
            remove(path)
        else:
            put(earlier)
        raise


def remove(path: Path) -> None:
    _patiently(lambda: path.unlink(missing_ok=True), path)


def discard(path: Path) -> None:
    """Remove a scratch file or folder, as far as that can be done."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            for each in list(path.iterdir()):
                discard(each)
            path.rmdir()
            return
        try:
            path.unlink()
        except PermissionError:  # Windows deletes no file that is marked read-only
            if not path.lstat().st_mode & stat.S_IWRITE:
                path.chmod(stat.S_IREAD | stat.S_IWRITE)
                path.unlink()


def _patiently(change: Callable[[], object], path: Path) -> None:
    for pause in (0, *_PAUSES):
        if pause:
            time.sleep(pause)
        try:
            change()
            return
        except OSError as error:
            if error.errno not in _REFUSALS:
                raise
    raise FileInUse(f"{path} is open in another program, or is read-only; close it and try again.")
