"""One table of the objects of a whole study, put together from each image's own."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from fcm_seg.files.writing.tables import escaped, open_csv, unescaped, write_table

OBJECTS_NAME = "objects.csv"
_TEXT_COLUMNS = ("file", "name", "unit", "counted", "volume_unit", "region")


def write_all_objects(path: Path, folders: Sequence[tuple[str, Path]]) -> None:
    """From each input's name and its folder. Images that differ in channels fill their own columns."""
    tables = [(name, folder / OBJECTS_NAME) for name, folder in folders]
    header = list(dict.fromkeys(chain(["file"], *(next(_lines(table)) for _, table in tables))))

    def rows() -> Iterator[list[str]]:
        for name, table in tables:
            lines, file = _lines(table), escaped(name)
            own = next(lines)
            places = [own.index(column) if column in own else None for column in header[1:]]
            yield from ([file, *("" if at is None else line[at] for at in places)] for line in lines)

    if path.suffix == ".xlsx":
        return write_table(path, header, (list(map(_value, header, row)) for row in rows()))
    # The cells are copied as they are, which is many times quicker than reading them as numbers.
    with open_csv(path) as out:
        csv.writer(out).writerows(chain([header], rows()))


def _lines(table: Path) -> Iterator[list[str]]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file)


def _value(column: str, cell: str) -> Any:
    if column in _TEXT_COLUMNS or not cell:
        return unescaped(cell)
    return cell == "True" if column == "touches_edge" else float(cell)
