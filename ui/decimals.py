"""Measures on screen, with the user's decimal mark."""

from .number_boxes import decimal_mark

_THIN_SPACE = "\u202f"


def localised(numbers: str) -> str:
    """Numbers as Python formats them. Thousands get a space, since a point could pass for a decimal one."""
    mark = decimal_mark()
    return numbers if mark == "." else numbers.replace(",", _THIN_SPACE).replace(".", mark)
