import pytest

from fcm_seg.errors import InputError
from fcm_seg.typed_numbers import parse_number, parse_whole_number

MEANT = {"0,0174": 0.0174, "0.0174": 0.0174, "0,125": 0.125, " 2 / 115": 2 / 115, ",5": 0.5, "1,5e-3": 0.0015}


@pytest.mark.parametrize("mark", ".,")
def test_either_decimal_mark_and_quotients_are_taken_as_meant(mark):
    assert {text: parse_number(text, mark) for text in MEANT} == MEANT
    assert parse_number(f"1{mark}250", mark) == 1.25


@pytest.mark.parametrize(("text", "mark"), [("1,000", "."), ("1.000", ","), ("2/1,150", ".")])
def test_what_could_be_thousands_is_refused(text, mark):
    with pytest.raises(InputError, match="two ways"):
        parse_number(text, mark)


@pytest.mark.parametrize(
    "text", ["", "1 000", "1_0", "1,000.5", "1.2.3", "nan", "inf", "1e999", "1e-999", "1/0", "1/2/3", "5%"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_number(text)
    with pytest.raises(InputError):
        parse_whole_number(text)
