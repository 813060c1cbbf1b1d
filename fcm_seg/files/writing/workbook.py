"""Tables as Excel workbooks, in which each cell says whether it is a number or text."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

SHEET_ROWS = 1_048_576  # Excel's limit
_NUMBERS = (int, float, np.integer, np.floating)
_NARROWEST_COLUMN = 11  # characters


def write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Rows past Excel's limit go on in further sheets, each under the header. One row is held at a time."""
    try:
        with (
            path.open("wb") as file,
            Workbook(file, {"constant_memory": True, "use_zip64": True}) as book,
        ):
            sheet, place = _new_sheet(book, header), 1
            for row in rows:
                if place == SHEET_ROWS:
                    sheet, place = _new_sheet(book, header), 1
                _write_row(sheet, place, row)
                place += 1
    except FileCreateError as error:
        raise error.args[0] from None  # the system's own reason, such as a full disk


def _new_sheet(book: Workbook, header: Sequence[str]) -> Any:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(header):
        sheet.set_column(column, column, max(len(name) + 2, _NARROWEST_COLUMN))
    _write_row(sheet, 0, header)
    return sheet


def _write_row(sheet: Any, place: int, row: Sequence[Any]) -> None:
    for column, value in enumerate(row):
        if isinstance(value, bool | np.bool):
            sheet.write_boolean(place, column, bool(value))
        elif isinstance(value, _NUMBERS):
            if math.isfinite(value):
                sheet.write_number(place, column, float(value))
        elif value:
            text = str(value).encode(errors="backslashreplace").decode()
            if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
                sheet.write_rich_string(place, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(place, column, text)
