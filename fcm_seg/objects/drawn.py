"""What the user draws for counting: strokes that cut or join objects, and regions of interest.

Points are (x, y), and pixel (column, row) has its middle at (column + 0.5, row + 0.5), as for marks.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fcm_seg.errors import InputError

Points = tuple[tuple[float, float], ...]
_FURTHEST = 10**7


@dataclass(frozen=True)
class ObjectEdit:
    """A line that cuts the counted objects that it crosses, or joins those that it touches."""

    action: Literal["cut", "join"]
    points: Points
    plane: int = 0

    def __post_init__(self) -> None:
        if self.action not in ("cut", "join"):
            raise InputError(f'A stroke can "cut" or "join" objects, not "{self.action}" them.')
        object.__setattr__(self, "points", _checked(self.points, 1, "A stroke"))


@dataclass(frozen=True)
class Roi:
    """A named region of interest, on every plane. Two opposite corners give a rectangle or an ellipse."""

    name: str
    shape: Literal["rectangle", "ellipse", "polygon"]
    points: Points

    def __post_init__(self) -> None:
        if self.shape not in ("rectangle", "ellipse", "polygon"):
            raise InputError(f"A region is a rectangle, an ellipse or a polygon, not a {self.shape}.")
        least = 3 if self.shape == "polygon" else 2
        object.__setattr__(self, "points", _checked(self.points, least, f"The {self.shape}"))

    def moved(self, across: float, down: float) -> "Roi":
        return replace(self, points=tuple((x + across, y + down) for x, y in self.points))


def _checked(points: Points, least: int, what: str) -> Points:
    plain = tuple((float(x), float(y)) for x, y in points)
    if len(plain) < least or not np.abs(plain).max() < _FURTHEST:
        raise InputError(f"{what} needs {least} or more points near the image.")
    return plain
