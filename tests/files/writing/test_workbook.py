import numpy as np
import openpyxl
import pytest

from fcm_seg import InputError, segment
from fcm_seg.errors import Cancelled
from fcm_seg.files.writing import workbook
from fcm_seg.files.writing.tables import save_table
from tests.files.helpers import blobs, sheets, table, visible


def assert_equals_its_csv(path):
    (header, *rows), expected = sheets(path)[0], table(path.with_suffix(".csv"))
    assert list(header) == list(expected[0])
    for row, cells in zip(rows, expected, strict=True):
        for value, text in zip(row, cells.values(), strict=True):
            if type(value) in (int, float):
                assert value == pytest.approx(float(text))
            else:
                assert ("" if value is None else str(value)) == text
    assert all(isinstance(row[header.index("pixels")], int) for row in rows)


def test_text_stays_text_and_numbers_are_numbers(tmp_path):
    names = ["=1+1", "{=A1}", "007", "1-2", "-x", "https://example.org", " a ", "细胞核", "a\nb", "<r>&</r>"]
    numbers = (np.int64(7), np.float32(0.25), 1 / 3, 0, float("nan"), None)
    save_table(tmp_path / "t.XLSX", ["=name", *"abcdef"], [(name, *numbers) for name in names])
    header, *rows = openpyxl.load_workbook(tmp_path / "t.XLSX").active.rows
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in (header, *rows)] == [
        (name, "s", None) for name in ("=name", *names)
    ]
    assert [cell.value for cell in rows[0][1:]] == [7, 0.25, 1 / 3, 0, None, None]


def test_a_name_that_is_no_unicode_is_still_written(tmp_path):
    save_table(tmp_path / "t.xlsx", ["file"], [["caf\udce9.png"]])
    assert sheets(tmp_path / "t.xlsx") == [[("file",), (r"caf\udce9.png",)]]


@pytest.mark.parametrize(("count", "lengths"), [(0, [1]), (3, [4]), (7, [4, 4, 2])])
def test_rows_past_the_limit_go_on_in_further_sheets(tmp_path, monkeypatch, count, lengths):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4)
    save_table(tmp_path / "t.xlsx", ["n"], ([n] for n in range(count)))
    found = sheets(tmp_path / "t.xlsx")
    assert list(map(len, found)) == lengths and {sheet[0] for sheet in found} == {("n",)}
    assert [n for sheet in found for (n,) in sheet[1:]] == list(range(count))


def test_a_failure_leaves_nothing(tmp_path):
    def rows():
        yield [1]
        raise Cancelled

    with pytest.raises(Cancelled):
        save_table(tmp_path / "t.xlsx", ["n"], rows())
    with pytest.raises(InputError, match="Cannot write"):
        save_table(tmp_path / "missing" / "t.xlsx", ["n"], [[1]])
    assert visible(tmp_path) == []


def test_the_objects_table(tmp_path):
    segment(blobs(), 3).export(tmp_path, "objects", xlsx=True)
    assert_equals_its_csv(tmp_path / "objects.xlsx")
