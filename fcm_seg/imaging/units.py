"""Units of length."""

import re

# Each unit's symbol, its size in metres, and other names for it in lower case and singular.
UNITS = (
    ("pm", 1e-12, "picometer picometre"),
    ("Å", 1e-10, "a å \\u00c5 \\u212b angstrom ångström"),
    ("nm", 1e-9, "nanometer nanometre"),
    ("µm", 1e-6, "um μm \\u00b5m \\u03bcm âµm micron micrometer micrometre"),
    ("mm", 1e-3, "millimeter millimetre"),
    ("cm", 1e-2, "centimeter centimetre"),
    ("in", 0.0254, "inch inche"),
    ("ft", 0.3048, "foot feet"),
    ("m", 1.0, "meter metre"),
    ("km", 1e3, "kilometer kilometre"),
)
METRES = {symbol: metres for symbol, metres, _ in UNITS}
_SYMBOLS = {name: symbol for symbol, _, names in UNITS for name in (symbol, *names.split())}


def symbol_of(unit: object) -> str | None:
    """For any spelling of a unit of length."""
    name = str(unit).strip().lower()
    return None if name == "ms" else _SYMBOLS.get(name.removesuffix("s"))  # milliseconds are not metres


def split_unit(text: str) -> tuple[str, str]:
    """A number, and whatever follows it."""
    number = re.sub(r"(?<=[\d.,])[^\d.,]+$", "", text)
    return number, text.removeprefix(number).strip()
