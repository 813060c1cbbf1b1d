"""Reading the numbers that people type, in the window and on the command line."""

import math
import re

from fcm_seg.errors import InputError

_DECIMAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


class AmbiguousNumber(InputError):
    """Its point or comma could be a thousands separator or a decimal mark."""


def parse_number(text: str, decimal_mark: str = ".") -> float:
    """A number with a decimal point or comma, or a quotient such as 2/115. Thousands are never grouped.

    `1,000` and `1.000` could be a thousand, so they are read only with the user's own `decimal_mark`.
    """
    text = text.strip()
    top, slash, bottom = text.partition("/")
    dividend = _decimal(top, text, decimal_mark)
    divisor = _decimal(bottom, text, decimal_mark) if slash else 1
    if not divisor or not math.isfinite(dividend / divisor):
        raise InputError(f"“{text}” is not a number.")
    return dividend / divisor


def parse_whole_number(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,30}", text := text.strip()):
        raise InputError(f"“{text}” is not a whole number in plain digits.")
    return int(text)


def parse_length(text: str, decimal_mark: str = ".") -> float:
    if (length := parse_number(text, decimal_mark)) <= 0:
        raise InputError(f"A length must be above 0, not {text.strip()}.")
    return length


def _decimal(part: str, text: str, decimal_mark: str) -> float:
    part = part.strip().replace("−", "-")
    if (grouped := _THOUSANDS.fullmatch(part)) and grouped[1] != decimal_mark:
        whole, decimal = part.replace(grouped[1], ""), part.replace(grouped[1], decimal_mark)
        raise AmbiguousNumber(f"“{part}” can be read in two ways; type {whole} or {decimal}.")
    found = _DECIMAL.fullmatch(part.replace(decimal_mark, ".").replace(",", "."))
    if not found:
        raise InputError(f"“{text}” is not a number.")
    number = float(found[0])
    if not math.isfinite(number) or (not number and float(found[1])):
        raise InputError(f"“{text}” is too {'large' if number else 'small'} a number.")
    return number
