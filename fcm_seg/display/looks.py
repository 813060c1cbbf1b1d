"""What the user has chosen about contrast, channels and softness, as plain data. Importing this is quick."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from fcm_seg.errors import InputError


class Contrast(NamedTuple):
    """The stored values that are shown as black and as white, or as a channel's full colour."""

    low: float
    high: float


@dataclass(frozen=True)
class ChannelLook:
    """What is None is left to the file, or else chosen from the image."""

    colour: str | None = None  # as "#rrggbb"
    contrast: Contrast | None = None
    visible: bool | None = None

    def __post_init__(self) -> None:
        if self.colour is not None and not re.fullmatch("#[0-9a-fA-F]{6}", self.colour):
            raise ValueError(f"A channel's colour must be written as #rrggbb, not {self.colour}.")


def check_softness(softness: float) -> None:
    if not 0 <= softness <= 1:
        raise InputError(f"The softness must be from 0 to 1, not {softness}.")
