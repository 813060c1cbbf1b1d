"""Why a file cannot be read: the limits on size, and one plain sentence for every failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fcm_seg.errors import InputError

MAX_PIXELS = 250_000_000  # of a plane held in memory
MAX_BYTES = 4_000_000_000  # of whatever has to be decoded in one piece
MAX_LAZY_PIXELS = 100_000_000_000  # of a plane read block by block
MAX_TILE_PIXELS = 64_000_000  # of a tile in such a plane
MAX_CHANNELS = 1024
MAX_PLANES = 1_000_000


class Refusal(Exception):
    """The message continues a sentence that starts with the file's name."""


class CutShort(Refusal):
    def __init__(self) -> None:
        super().__init__("is cut short: the file ends before the image does")


def fits_in_memory(height: int, width: int, pixel_bytes: int) -> bool:
    return height * width <= MAX_PIXELS and height * width * pixel_bytes <= MAX_BYTES


def check_size(
    height: int, width: int, channels: int, dtype: DTypeLike, planes: int = 1, *, lazy: bool = False
) -> None:
    """Refuse what a header declares, before any memory is spent on it."""
    dtype = np.dtype(dtype)
    limit = MAX_LAZY_PIXELS if lazy else MAX_PIXELS
    if dtype.kind not in "buif":
        kind = {"c": "complex numbers", "O": "Python objects"}.get(dtype.kind, f"values of type {dtype}")
        raise Refusal(f"holds {kind}, not pixel values")
    if min(height, width, channels, planes) < 1:
        raise Refusal("holds no pixels")
    if height * width > limit:
        raise Refusal(
            f"is too large: it declares {width:,} × {height:,} pixels, "
            f"and the limit is {limit // 10**6:,} megapixels"
        )
    for count, most, things in ((channels, MAX_CHANNELS, "channels"), (planes, MAX_PLANES, "planes")):
        if count > most:
            raise Refusal(f"is too large: it declares {count:,} {things}, and the limit is {most:,}")
    if not lazy:
        check_bytes(height * width * channels * dtype.itemsize)


def check_planes(count: int) -> None:
    check_size(1, 1, 1, np.uint8, count)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(f"is too large: it needs {size / 1e9:,.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB")


@contextmanager
def explained(path: Path, kind: str = "image") -> Iterator[None]:
    """Turn any exception of a decoder into an `InputError` that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path.name or path} {_cause(error, kind)}.") from error


def _cause(error: Exception, kind: str) -> str:
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return f"does not exist in {Path(error.filename).parent}"
    if isinstance(error, MemoryError):
        return "needs more memory than this computer has free"
    if isinstance(error, NotImplementedError):
        return f"holds a variant of {kind} that cannot be read"
    if isinstance(error, OSError) and error.filename:
        return f"cannot be opened: {str(error.strerror).lower()}"
    return f"is damaged or cut short: its {kind} data cannot be decoded"
