"""Putting a set of files into a folder: all of them or none, and never over something by surprise.

A hidden record in the folder lists the files that we wrote, with their checksums. Only those are ever
removed, and only while they are as we left them. Files named after their image have a record for each prefix.
"""

import os
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from fcm_seg.atomic import PARTIAL_PREFIX, atomic_path, discard, explained, moved, rewritten
from fcm_seg.errors import InputError
from fcm_seg.files.reading.formats import files_of
from fcm_seg.files.versions import checksum

RECORD_NAME = ".fcm-seg.json"
Identity = tuple[int, int] | str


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


def _record_path(folder: Path, prefix: str) -> Path:
    """Prefixes that differ only in case are one, as their files are on Windows and macOS."""
    return folder / (f".fcm-seg.{prefix.upper().lower()}.json" if prefix else RECORD_NAME)


def read_record(folder: Path, prefix: str = "") -> Record:
    """What we last wrote into a folder; empty if nothing, or if the record is damaged."""
    try:
        record = msgspec.json.decode(_record_path(folder, prefix).read_bytes(), type=Record)
    except (OSError, msgspec.DecodeError):
        return Record()
    record.files = {name: checksum for name, checksum in record.files.items() if Path(name).name == name}
    return record


def written_files(folder: Path) -> dict[str, int]:
    """The checksums in all of a folder's records."""
    prefixes = ["", *(path.name.split(".")[2] for path in folder.glob(".fcm-seg.*.json"))]
    return {name: value for each in prefixes for name, value in read_record(folder, each).files.items()}


def replace_note(folder: Path, record: Record, note: object) -> None:
    record = msgspec.structs.replace(record, note=msgspec.Raw(msgspec.json.encode(note)))
    with atomic_path(folder / RECORD_NAME) as scratch:
        scratch.write_bytes(msgspec.json.encode(record))


def untouched(folder: Path, record: Record) -> dict[str, int]:
    """The record's files that are still as we wrote them."""
    return {name: value for name, value in record.files.items() if checksum(folder / name) == value}


def file_identity(path: Path) -> Identity | None:
    """Equal for every link to a file and every spelling of its path; None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    # WebDAV and some other network drives number every file 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path).casefold()


def identities(paths: Iterable[Path | None]) -> frozenset[Identity]:
    """The `file_identity` of every file that holds these images."""
    files = (file for path in paths if path for file in (path, *files_of(path)))
    return frozenset(filter(None, map(file_identity, files)))


def refuse_unwritable(path: Path, inputs: Collection[Identity]) -> None:
    if file_identity(path) in inputs:
        raise InputError(f"{path} is an input, which is never overwritten; choose another place.")
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where the path cannot be searched)
        raise InputError(f"Cannot write {path}: a folder has that name.")


def relative(path: Path, folder: Path) -> bytes:
    """A path for a record: relative to the folder if possible, so that the two can move together."""
    return os.fsencode(os.path.relpath(path, folder) if path.drive == folder.drive else path)


def absolute(path: bytes, folder: Path) -> Path:
    return Path(os.path.normpath(folder / os.fsdecode(path)))


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. `Path.expanduser` would raise at a name such as ~draft.png."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


class Delivery:
    """An atomic write of several files into a folder, whose `FolderLock` the caller holds.

    Earlier files of ours stay if they show the same result, by its `fingerprint`. Otherwise they would be
    stale among the new ones, and go. `inputs` are the `identities` of files that must not be touched.
    Files of another `prefix` are another image's, and are left alone.
    """

    def __init__(
        self,
        folder: Path,
        names: Iterable[str],
        fingerprint: str,
        inputs: Collection[Identity] = (),
        prefix: str = "",
    ) -> None:
        self.folder = folder
        self.names = list(names)
        self.note: object = None
        self._fingerprint = fingerprint
        self._record = _record_path(folder, prefix)
        earlier = read_record(folder, prefix)
        self.ours = {
            name: value
            for name, value in untouched(folder, earlier).items()
            if file_identity(folder / name) not in inputs
        }
        self.kept = self.ours if earlier.fingerprint == fingerprint else {}
        self._stale = [name for name in self.ours if name not in self.kept and name not in self.names]
        present = [name for name in self.names if os.path.lexists(folder / name)]
        for name in present:
            refuse_unwritable(folder / name, inputs)
        # A power cut can leave our files empty, and then there is nothing to lose.
        self._replaced = [
            name for name in present if name not in earlier.files or (folder / name).lstat().st_size
        ]

    def drop(self, *names: str) -> None:
        """Remove these earlier files of ours although they show the same result."""
        self._stale += [name for name in names if name in self.kept and name not in self.names]
        self.kept = {name: value for name, value in self.kept.items() if name not in names}

    def refuse_losses(self, but: Collection[str] = ()) -> None:
        """Raise `WouldOverwrite` if any file but these would be replaced or removed."""
        if lost := [name for name in self._replaced + self._stale if name not in but]:
            raise WouldOverwrite(self.folder / name for name in lost)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch folder to write `names` into. They move into place only if the block ends well."""
        # Not `mkdtemp`: on Windows, files keep its owner-only access when they move out of it.
        scratch = self.folder / (PARTIAL_PREFIX + secrets.token_hex(8))
        with explained("write to", self.folder):
            scratch.mkdir()
            try:
                yield scratch
                self._commit(scratch)
            finally:
                discard(scratch)

    def _commit(self, scratch: Path) -> None:
        """Old files leave before the record changes, and new ones come after it.

        So a run that is killed on the way leaves files that are missing, but none that seem edited.
        """
        written = {name: checksum(scratch / name) or 0 for name in self.names}
        note = msgspec.Raw(msgspec.json.encode(self.note))
        record = Record(self._fingerprint, dict(sorted((self.kept | written).items())), note)
        leaving = [name for name in (*self._stale, *self.names) if os.path.lexists(self.folder / name)]
        aside = scratch / "earlier"
        if leaving:
            aside.mkdir()
        with (
            moved(leaving, self.folder, aside),
            rewritten(self._record, msgspec.json.encode(record), scratch),
            moved(self.names, scratch, self.folder),
        ):
            pass  # each step is taken back if a later one fails
