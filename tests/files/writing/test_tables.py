import numpy as np

from fcm_seg.files.writing.tables import clipboard_text, save_table
from tests.files.helpers import table


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    names = ["=A1", "+1", "-x", "@cmd", " =A1", "细胞核", 'a,"b"\nc', "<b>"]
    save_table(tmp_path / "t.csv", ["name", "=value"], [(name, -1.5) for name in names])
    rows = table(tmp_path / "t.csv")
    assert [row["name"] for row in rows] == ["'" + name for name in names[:5]] + names[5:]
    assert {row["'=value"] for row in rows} == {"-1.5"}
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_name_that_is_no_unicode_is_still_written(tmp_path):
    save_table(tmp_path / "t.csv", ["file"], [["caf\udce9.png"]])
    assert table(tmp_path / "t.csv") == [{"file": r"caf\udce9.png"}]


def test_clipboard_text_has_tabs_and_empty_cells():
    row = ("=B2", None, np.float32(0.25), float("nan"), 12345678901)
    assert clipboard_text("abcde", [row]) == "a\tb\tc\td\te\n'=B2\t\t0.25\t\t12345678901\n"
