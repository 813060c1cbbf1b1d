"""Writing a file so that it is either whole or absent."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcm_seg.errors import InputError

PARTIAL_PREFIX = ".fcm-seg-partial-"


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
        try:
            yield scratch
            if durable:
                with scratch.open("rb+") as file:
                    os.fsync(file.fileno())
            with suppress(OSError):  # a private file stays private
                shutil.copymode(target, scratch)
            scratch.replace(target)
        except BaseException:
            with suppress(OSError):
                scratch.unlink()
            raise
