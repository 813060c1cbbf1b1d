"""Tables as CSV files, Excel workbooks and clipboard text, which spreadsheets open as they are."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from fcm_seg.atomic import atomic_path
from fcm_seg.measuring.centres import centre_sheet
from fcm_seg.measuring.objects import object_table_parts
from fcm_seg.measuring.rois import ROI_COLUMNS, roi_table
from fcm_seg.objects.shapes import Columns
from fcm_seg.progress import Progress
from fcm_seg.segmentation.segmented import SegmentedPlane

Rows = Iterable[Sequence[Any]]
_FORMULA_STARTS = ("=", "+", "-", "@")
# Text that a spreadsheet would turn into a number, a date or a truth value, such as 007, 1/2 or 3E5.
_LIKE_A_VALUE = re.compile(r"[\s(.,$€£]*\d[-+\d\s.,:/%()$€£]*(e[-+]?\d+)?|true|false", re.IGNORECASE)
_ROWS_AT_ONCE = 1024
_FLOATS = (float, np.floating)


def write_table(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write in place: a workbook if the name ends in .xlsx, and else CSV. None and NaN are empty cells."""
    if path.suffix.lower() == ".xlsx":
        from fcm_seg.files.writing.workbook import write_workbook

        return write_workbook(path, header, rows)
    with open_csv(path) as file:
        csv.writer(file).writerows(map(_cell, row) for row in chain([header], rows))


def open_csv(path: Path) -> TextIO:
    """For writing. Excel reads UTF-8 only after a byte-order mark."""
    return path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="")


def save_table(path: str | os.PathLike[str], header: Sequence[str], rows: Rows) -> None:
    """As `write_table`, but atomically."""
    with atomic_path(path) as scratch:
        write_table(scratch, header, rows)


def clipboard_text(header: Sequence[str], rows: Rows, decimal_mark: str = ".") -> str:
    """Tab-separated text, which pastes as cells into a spreadsheet that uses this decimal mark."""

    def pasted(value: Any) -> Any:
        if isinstance(value, _FLOATS):
            return _cell(value).replace(".", decimal_mark)
        return "'" + value if isinstance(value, str) and _LIKE_A_VALUE.fullmatch(value) else _cell(value)

    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(pasted, row) for row in (header, *rows))
    return text.getvalue()


def write_centres(result: SegmentedPlane, path: Path, view: object, progress: object) -> None:
    save_table(path, *centre_sheet(result))


def write_objects(result: SegmentedPlane, path: Path, view: object, progress: Progress) -> None:
    parts = object_table_parts(result, progress)
    first = next(parts)
    if path.suffix.lower() == ".xlsx":
        return save_table(path, list(first), chain.from_iterable(map(rows_of, chain([first], parts))))
    # A row at a time, which is three times as quick as a cell at a time.
    line = ",".join("%.9g" if each.dtype.kind == "f" else "%s" for each in first.values()) + "\r\n"
    with atomic_path(path) as scratch, open_csv(scratch) as file:
        csv.writer(file).writerow(map(escaped, first))
        for part in chain([first], parts):
            quoted = {name: _quoted(each) for name, each in part.items() if each.dtype.kind == "O"}
            file.writelines(line % row for row in rows_of(part | quoted))


def _quoted(texts: np.ndarray) -> np.ndarray:
    """A column of text as it stands in a CSV file."""

    def cell(text: str) -> str:
        csv.writer(line := io.StringIO()).writerow([escaped(text), ""])
        return line.getvalue().removesuffix(",\r\n")

    return np.array(list(map(cache(cell), texts)), object)


def write_regions(result: SegmentedPlane, path: Path, view: object, progress: Progress) -> None:
    rows = roi_table(result, progress=progress)
    save_table(path, list(rows[0]) if rows else ROI_COLUMNS, (list(row.values()) for row in rows))


def rows_of(columns: Columns) -> Iterator[Sequence[Any]]:
    for start in range(0, len(columns["object"]), _ROWS_AT_ONCE):
        yield from zip(
            *(each[start : start + _ROWS_AT_ONCE].tolist() for each in columns.values()), strict=True
        )


def escaped(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def unescaped(cell: str) -> str:
    return cell[1:] if cell[1:] and escaped(cell[1:]) == cell else cell


def _cell(value: Any) -> Any:
    if isinstance(value, _FLOATS):
        return f"{value:.9g}" if math.isfinite(value) else ""
    return escaped(value) if isinstance(value, str) else value
