"""Putting a set of files into a folder: all of them or none, and never over something by surprise.

A hidden record in the folder lists the files that we wrote, with their checksums. Only those are ever
removed, and only while they are as we left them.
"""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

import msgspec
from isal import isal_zlib

from fcm_seg.atomic import PARTIAL_PREFIX, explained
from fcm_seg.errors import InputError

RECORD_NAME = ".fcm-seg.json"
_OUR_PARTIALS = f"{PARTIAL_PREFIX}{secrets.token_hex(4)}-"


class WouldOverwrite(InputError):
    """Files that exist would be replaced or removed. Ask, then call again with `overwrite=True`."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        others = len(self.paths) - 1
        subject = (
            f"and {others} more {'files' if others > 1 else 'file'} already exist"
            if others
            else "already exists"
        )
        super().__init__(f"{self.paths[0]} {subject}; choose another folder, or allow overwriting.")

    def __reduce__(self) -> tuple[type, tuple[list[Path]]]:
        return WouldOverwrite, (self.paths,)


class Record(msgspec.Struct):
    fingerprint: str = msgspec.field(default="", name="stamp")  # of the result that the files show
    files: dict[str, int] = {}  # checksums by name
    note: msgspec.Raw = msgspec.Raw(b"null")  # whatever the writer wants to find again


def read_record(folder: Path) -> Record:
    """What we last wrote into a folder; empty if nothing, or if the record is damaged."""
    try:
        record = msgspec.json.decode((folder / RECORD_NAME).read_bytes(), type=Record)
    except (OSError, msgspec.DecodeError):
        return Record()
    record.files = {name: checksum for name, checksum in record.files.items() if Path(name).name == name}
    return record


def checksum(path: Path) -> int | None:
    """None for a file that is missing or cannot be read."""
    value = 0
    try:
        with path.open("rb", buffering=0) as file:
            while chunk := file.read(2**16):
                value = isal_zlib.crc32(chunk, value)
    except OSError:
        return None
    return value


def untouched(folder: Path, record: Record) -> dict[str, int]:
    """The record's files that are still as we wrote them."""
    return {name: value for name, value in record.files.items() if checksum(folder / name) == value}


def file_identity(path: Path) -> tuple[int, int] | None:
    """Equal for every link to a file and every spelling of its path; None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def identities(paths: Iterable[Path | None]) -> frozenset[tuple[int, int]]:
    return frozenset(filter(None, map(file_identity, filter(None, paths))))


def refuse_unwritable(path: Path, inputs: Collection[tuple[int, int]]) -> None:
    if file_identity(path) in inputs:
        raise InputError(f"{path} is an input, which is never overwritten; choose another place.")
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where the path cannot be searched)
        raise InputError(f"Cannot write {path}: a folder has that name.")


def refuse_unwritable_folder(folder: Path) -> None:
    """Find out before any work, and without making the folder, that nothing could be written to it."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    with explained("write to", folder):
        if not nearest.is_dir():
            raise InputError(f"Cannot write to {folder}: {nearest.name} is a file, not a folder.")
        TemporaryFile(dir=nearest).close()


def sweep(folder: Path) -> None:
    """Remove what a killed run left half-written."""
    for path in folder.glob(PARTIAL_PREFIX + "*-*"):
        if not path.name.startswith(_OUR_PARTIALS):
            shutil.rmtree(path, ignore_errors=True)


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. `Path.expanduser` would raise at a name such as ~draft.png."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


class Delivery:
    """An atomic write of several files into a folder.

    Earlier files of ours stay if they show the same result, by its `fingerprint`. Otherwise they would be
    stale among the new ones, and go. `inputs` are the `identities` of files that must not be touched.
    """

    def __init__(
        self, folder: Path, names: Iterable[str], fingerprint: str, inputs: Collection[tuple[int, int]] = ()
    ) -> None:
        self.folder = folder
        self.names = list(names)
        self.note: object = None
        self._fingerprint = fingerprint
        earlier = read_record(folder)
        self.ours = {
            name: value
            for name, value in untouched(folder, earlier).items()
            if file_identity(folder / name) not in inputs
        }
        self.kept = self.ours if earlier.fingerprint == fingerprint else {}
        self._stale = [name for name in self.ours if name not in self.kept and name not in self.names]
        self._replaced = [name for name in self.names if os.path.lexists(folder / name)]
        for name in self._replaced:
            refuse_unwritable(folder / name, inputs)
        # A power cut can leave our files empty, and then there is nothing to lose.
        self._replaced = [
            name for name in self._replaced if name not in earlier.files or (folder / name).lstat().st_size
        ]

    def refuse_losses(self, but: Collection[str] = ()) -> None:
        """Raise `WouldOverwrite` if any file but these would be replaced or removed."""
        if lost := [name for name in self._replaced + self._stale if name not in but]:
            raise WouldOverwrite(self.folder / name for name in lost)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch folder to write `names` into. They move into place only if the block ends well."""
        is_new = not os.path.lexists(self.folder)
        with explained("write to", self.folder):
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError):
                refuse_unwritable_folder(self.folder)
                raise
            if not is_new:
                sweep(self.folder)
            scratch = Path(mkdtemp(prefix=_OUR_PARTIALS, dir=self.folder))
            try:
                yield scratch
                self._commit(scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                if is_new:
                    with suppress(OSError):  # succeeds only if nothing arrived
                        self.folder.rmdir()

    def _commit(self, scratch: Path) -> None:
        written = {name: checksum(scratch / name) or 0 for name in self.names}
        note = msgspec.Raw(msgspec.json.encode(self.note))
        (scratch / RECORD_NAME).write_bytes(
            msgspec.json.encode(Record(self._fingerprint, dict(sorted((self.kept | written).items())), note))
        )
        for name in self._stale:
            (self.folder / name).unlink(missing_ok=True)
        # The record goes first: if we are killed on the way, it shows that files are missing.
        for name in (RECORD_NAME, *self.names):
            (scratch / name).replace(self.folder / name)
