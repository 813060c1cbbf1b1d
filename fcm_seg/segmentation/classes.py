"""Classes as the user sees them: a number, a name and a colour."""

import colorsys
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fcm_seg.errors import InputError
from fcm_seg.objects.counting import Counting
from fcm_seg.settings import MAX_CLASSES

# Okabe and Ito's colours, then some of Paul Tol's: both sets stay apart for colour-blind readers.
_PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#dddddd", "#882255", "#999933", "#44bb99", "#6f4c9b", "#ffaabb", "#117733", "#eedd88", "#aa4499"),
)


@dataclass(frozen=True)
class ClassInfo:
    colour: str
    name: str = ""  # as typed; `Model.names` numbers those that have none
    hidden: bool = False  # on screen only
    ignored: bool = False  # keeps its pixels, but is left out of the fractions
    cutoff: float | None = None  # its mask is where membership reaches this
    merged: int = 0  # how many free clusters were merged into it
    counting: Counting | None = None  # None: not chosen for counting, so its objects are its connected areas
    is_own: bool = False  # marks made it, so a fit without them is not expected to find it

    def __post_init__(self) -> None:
        """Accept only what can be saved and opened again."""
        if not (isinstance(self.colour, str) and re.fullmatch("#[0-9a-fA-F]{6}", self.colour)):
            raise InputError(f"A class's colour must be written like #ff8000, not {self.colour}.")
        if self.cutoff is not None and not 0 < self.cutoff <= 1:
            raise InputError(f"A class's cut-off must be above 0 and at most 1, not {self.cutoff}.")
        plain = {"name": str(self.name), "hidden": bool(self.hidden), "ignored": bool(self.ignored)}
        vars(self).update(plain, merged=min(max(self.merged, 0), MAX_CLASSES))

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


def default_colour(number: int) -> str:
    if number <= len(_PALETTE):
        return _PALETTE[number - 1]
    rgb = colorsys.hls_to_rgb(number * 0.618034 % 1, (0.4, 0.55, 0.72)[number % 3], 0.6)
    return "#" + bytes(round(255 * value) for value in rgb).hex()


def unused_colour(number: int, taken: Collection[str]) -> str:
    """The colour that goes with a class number, or else the first that no other class has."""
    candidates = map(default_colour, (number, *range(1, len(taken) + 2)))
    return next(colour for colour in candidates if colour not in taken)


def completed(classes: Sequence[ClassInfo], count: int) -> tuple[ClassInfo, ...]:
    """These classes, and after them new ones up to `count`."""
    styles = list(classes)
    while len(styles) < count:
        styles.append(ClassInfo(unused_colour(len(styles) + 1, {style.colour for style in styles})))
    return tuple(styles)
