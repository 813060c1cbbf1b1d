"""Tables as CSV files and as clipboard text, which spreadsheets open as they are."""

import csv
import io
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from fcm_seg.atomic import atomic_path

Rows = Iterable[Sequence[Any]]
_FORMULA_STARTS = ("=", "+", "-", "@")
_FLOATS = (float, np.floating)


def write_csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write in place. Excel reads UTF-8 only after a byte-order mark."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        _write(file, header, rows, delimiter=",")


def save_csv(path: str | os.PathLike[str], header: Sequence[str], rows: Rows) -> None:
    """Write a CSV file atomically. None and NaN are empty cells."""
    with atomic_path(path) as scratch:
        write_csv(scratch, header, rows)


def clipboard_text(header: Sequence[str], rows: Rows) -> str:
    """Tab-separated text, which pastes into a spreadsheet as cells."""
    text = io.StringIO()
    _write(text, header, rows, delimiter="\t", lineterminator="\n")
    return text.getvalue()


def _write(file: TextIO, header: Sequence[str], rows: Rows, **dialect: Any) -> None:
    writer = csv.writer(file, **dialect)
    writer.writerow(map(_cell, header))
    for row in rows:
        writer.writerow(map(_cell, row))


def _cell(value: Any) -> Any:
    if isinstance(value, _FLOATS):
        return f"{value:.9g}" if math.isfinite(value) else ""
    if isinstance(value, str):
        # A leading apostrophe keeps a spreadsheet from running the text as a formula.
        return "'" + value if value.lstrip().startswith(_FORMULA_STARTS) else value
    return value
