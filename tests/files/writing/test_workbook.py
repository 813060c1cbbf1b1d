import numpy as np
import openpyxl
import pytest
import tifffile

from fcm_seg import InputError, run_study, segment
from fcm_seg.cli import main
from fcm_seg.errors import Cancelled
from fcm_seg.files.writing import workbook
from fcm_seg.files.writing.tables import save_table
from tests.files.helpers import blobs, save, sheets, table, visible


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


def test_every_table_of_a_study(tmp_path):
    stack = np.stack([blobs((40, 60), seed)[..., 0] for seed in range(2)])
    tifffile.imwrite(tmp_path / "z.tif", stack, photometric="minisblack")
    assert not main(["segment", str(tmp_path / "z.tif"), "-o", str(tmp_path), "--xlsx", "--export=objects"])
    for name in ("summary", "z/planes", "z/objects"):
        assert_equals_its_csv(tmp_path / f"{name}.xlsx")


def test_a_later_run_leaves_no_stale_workbook(tmp_path):
    save(tmp_path / "in" / "a.png")
    options = {"clusters": 3, "each": True}
    run_study(tmp_path / "in", tmp_path / "out", **options)
    assert not (tmp_path / "out" / "summary.xlsx").exists()
    assert run_study(tmp_path / "in", tmp_path / "out", xlsx=True, **options).resumed == 1
    save(tmp_path / "in" / "b.png")
    run_study(tmp_path / "in", tmp_path / "out", **options)
    assert len(table(tmp_path / "out" / "summary.csv")) == 6
    assert_equals_its_csv(tmp_path / "out" / "summary.xlsx")


def test_a_users_own_workbook_is_left_alone(tmp_path):
    image, own = save(tmp_path / "a.png"), tmp_path / "out" / "summary.xlsx"
    run_study(image, own.parent, clusters=3)
    own.write_text("mine")
    run_study(image, own.parent, clusters=3)
    with pytest.raises(InputError, match=r"summary\.xlsx"):
        run_study(image, own.parent, clusters=3, xlsx=True)
    assert own.read_text() == "mine"
