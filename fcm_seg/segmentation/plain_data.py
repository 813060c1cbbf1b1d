"""Models and projects as JSON: plain data only, with a format name and version."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from fcm_seg.errors import InputError

FORMAT_VERSION = 2
_LARGEST = 1e30  # kernels work in float32
Record = TypeVar("Record")


class Header(msgspec.Struct):
    format: str
    version: int


def encode(record: msgspec.Struct) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(record, enc_hook=_plain), indent=1) + b"\n"
    except UnicodeEncodeError as error:
        raise InputError(f"The name {error.object!a} is not valid Unicode, so rename it first.") from error


def decode(text: bytes | msgspec.Raw, kind: type[Record]) -> Record:
    """Raises `msgspec.DecodeError` if the text is not that kind of record."""
    return msgspec.json.decode(text, type=kind, dec_hook=_array)


def check_version(header: Header, name: object) -> None:
    if header.version > FORMAT_VERSION:
        raise InputError(
            f"{name} was saved by a newer fcm-seg (format {header.version}); upgrade to open it."
        )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"{type(value)} is not plain data")


class _Array(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    values: list[int | float | bool]


def _array(kind: type, value: Any) -> np.ndarray:
    array = msgspec.convert(value, _Array)
    if np.dtype(array.dtype).kind not in "buif":
        raise ValueError(f"{array.dtype} is not a type of number")
    if max(map(abs, array.values), default=0) > _LARGEST:
        raise ValueError("a number is out of range")
    return np.array(array.values, array.dtype).reshape(array.shape)
