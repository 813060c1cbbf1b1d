"""Whether a file's content has changed, without reading all of it where nothing suggests so."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from fcm_seg.files.reading.addresses import Address
from fcm_seg.files.reading.formats import files_of
from fcm_seg.files.reading.sidecars import sidecar_of
from fcm_seg.progress import Progress, no_progress

_CHUNK = 2**16
_BETWEEN_REPORTS = 2**24  # bytes
_SAMPLES, _SAMPLE_BYTES = 4, 2**12
_checksums: dict[tuple[Path, str], int | None] = {}  # of files with several images, by their signatures


class FileVersion(NamedTuple):
    content: str  # the size and checksum, which a copy shares; empty for a file that cannot be read
    signature: str  # see `signature`


def checksum(path: Path, progress: Progress = no_progress) -> int | None:
    """The CRC-32; None for a file that is missing or cannot be read. `progress` is only there to stop it."""
    value = done = 0
    try:
        with path.open("rb", buffering=0) as file:
            while chunk := file.read(_CHUNK):
                value = isal_zlib.crc32(chunk, value)
                done += _CHUNK
                if not done % _BETWEEN_REPORTS:
                    progress(0.0)
    except OSError:
        return None
    return value


def signature(path: Path) -> str:
    """The size, the times and a few samples, which are quick to get. Empty for a file that cannot be read.

    Programs can put the time of modification back, but not that of the last change of status. Windows reports
    the time of creation in its place, hence the samples.
    """
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file may raise)
        return _of_parts(path, _stamp if os.path.isdir(Address.of(path).place) else signature)  # noqa: PTH112
    value = 0
    try:
        status = path.stat()
        with path.open("rb", buffering=0) as file:
            for index in range(_SAMPLES):
                file.seek(max(0, status.st_size - _SAMPLE_BYTES) * index // (_SAMPLES - 1))
                value = isal_zlib.crc32(file.read(_SAMPLE_BYTES), value)
    except OSError:
        return ""
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{value}{_of_sidecar(path)}"


def version_of(path: Path, known: FileVersion | None = None, progress: Progress = no_progress) -> FileVersion:
    """The file is read whole unless it still has the signature of the version that is `known`."""
    now = signature(path)
    if known and known.signature == now:
        return known
    if not now or os.path.isfile(path):  # noqa: PTH113
        return FileVersion(
            now and f"{now.partition('-')[0]}-{checksum(path, progress)}{_of_sidecar(path)}", now
        )

    def content(file: Path) -> object:
        progress(0.0)
        if file != Address.of(path).place:
            return checksum(file, progress)
        if (key := (file, signature(file))) not in _checksums:
            _checksums[key] = checksum(file, progress)
        return _checksums[key]

    return FileVersion(_of_parts(path, content), now)


def _of_sidecar(path: Path) -> str:
    """The checksum of any sidecar, which counts because it gives the image its scale and data bar."""
    sidecar = sidecar_of(path)
    return f"-{isal_zlib.crc32(sidecar.text.encode())}" if sidecar else ""


def _of_parts(path: Path, describe: Callable[[Path], object]) -> str:
    """A hash of an address and its files, for an image that is part of a file or is spread over many."""
    with suppress(OSError):
        if files := [file for file in files_of(path) if file.is_file()]:  # opening a pipe would wait
            parts = [Address.of(path)[1:], *((file.name, describe(file)) for file in files)]
            return f"{len(files)}-{isal_zlib.crc32(ascii(parts).encode())}"
    return ""


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
