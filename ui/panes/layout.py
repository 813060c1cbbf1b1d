"""Where the panes go: a few leading ones as large as can be, and a grid of the rest beside or below them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import ceil, log
from typing import NamedTuple

from PySide6.QtCore import QRect

from .pane import HEADER_HEIGHT, trim

GAP = 8
MAIN_PANES = 3
_NARROWEST = 140
_NARROWEST_LEAD, _NARROWEST_LARGE = 270, 540  # so that their controls fit
_SHORTEST_PICTURE = 24
_SMALLEST_PICTURE = 96  # along its longer side; below that the grid scrolls
_SCROLLING_WIDTH = 170
_WORTH_SCROLLING = 1.8  # times the width of the pictures
_TALLEST = 1.5  # picture in a grid that scrolls, in widths
_SCROLL_BAR = 10
_MOST_FITTED = 8  # more maps than this take no more room from the leading panes
_BESIDE_LARGE = 4
_SPLITS = [share / 100 for share in range(34, 88, 2)]


class Layout(NamedTuple):
    leads: list[QRect]
    opening: QRect  # the scroll area that shows the other panes
    rest: list[QRect]  # from its top left corner; they scroll if they reach beyond it


class _Grid(NamedTuple):
    panes: int
    columns: int
    width: float
    height: float

    @property
    def rows(self) -> int:
        return ceil(self.panes / self.columns)

    @property
    def cell(self) -> tuple[float, float]:
        return _part(self.width, self.columns), _part(self.height, self.rows)

    def picture(self, aspect: float, has_controls: bool = False) -> float:
        """The width of the picture in each cell."""
        width, height = self.cell
        return min(width - 2, (height - trim(width, has_controls)) * aspect)

    def places(self) -> list[QRect]:
        width, height = self.cell
        return [
            QRect(round(across * (width + GAP)), round(down * (height + GAP)), int(width), int(height))
            for down, across in (divmod(place, self.columns) for place in range(self.panes))
        ]


def lay_out(room: QRect, aspect: float, maps: int, is_large: bool) -> Layout:
    """For the main panes and `maps` more. The large view does not depend on `maps`, so it stays put."""
    size = room.width(), room.height()
    leads = _large(*size, aspect) if is_large else _side_by_side(*size, aspect, min(maps, _MOST_FITTED))
    left, top = _corner_of_rest(leads, room.width())
    opening = room.adjusted(left, top, 0, 0)
    count = max(1, MAIN_PANES - leads.panes + maps)
    rest = _best_grid(count, opening.width(), opening.height(), aspect)
    scrolling = _scrolling(count, opening.width() - _SCROLL_BAR, opening.height(), aspect)
    fitted = rest.picture(aspect)
    if _is_tiny(fitted, aspect) or (is_large and scrolling.picture(aspect) > _WORTH_SCROLLING * fitted):
        rest = scrolling
    return Layout([place.translated(room.topLeft()) for place in leads.places()], opening, rest.places())


def has_spare_room(place: QRect, aspect: float) -> bool:
    """Whether a pane that does not lead can show its controls at little cost to its picture."""
    alone = _Grid(1, 1, place.width(), place.height())
    return place.width() >= _NARROWEST_LEAD and alone.picture(aspect, True) > 0.8 * alone.picture(aspect)


@lru_cache(maxsize=32)
def _side_by_side(width: int, height: int, aspect: float, maps: int) -> _Grid:
    """Image and segmentation lead, and uncertainty too unless that costs them much."""

    def merit(leads: _Grid) -> float:
        count = max(1, MAIN_PANES - leads.panes + maps)
        lead, other = leads.picture(aspect, True), _rest_picture(leads, count, width, height, aspect)
        # A grid with room to scroll never has to shrink its pictures further.
        if _leaves_room(leads, width, height, _NARROWEST + _SCROLL_BAR):
            other = max(other, _SMALLEST_PICTURE * min(aspect, 1) * 0.7)
        if min(lead, other) <= 0:
            return -1000
        other = min(other, lead)
        uncertainty = lead if leads.panes == MAIN_PANES else other
        faults = (leads.cell[0] < _NARROWEST_LEAD) + _is_tiny(other, aspect) / 10
        faults += 0.75 * (leads.panes < MAIN_PANES and maps >= _MOST_FITTED)  # uncertainty would scroll away
        return 4 * log(lead) + 0.6 * log(uncertainty) + 1.4 * log(other) - 4 * faults

    return max((each for count in (2, MAIN_PANES) for each in _candidates(count, width, height)), key=merit)


@lru_cache(maxsize=32)
def _large(width: int, height: int, aspect: float) -> _Grid:
    def merit(lead: _Grid) -> tuple[object, ...]:
        other = _rest_picture(lead, _BESIDE_LARGE, width, height, aspect)
        gain = 12 * log(max(1, lead.picture(aspect))) + log(max(other, _SMALLEST_PICTURE))
        return _leaves_room(lead, width, height, _SCROLLING_WIDTH), lead.width >= _NARROWEST_LARGE, gain

    return max(_candidates(1, width, height), key=merit)


def _candidates(count: int, width: int, height: int) -> Iterator[_Grid]:
    """In a row or a column, along the top or down the left."""
    for columns, split in product({1, count}, _SPLITS):
        yield _Grid(count, columns, width, round(height * split))
        yield _Grid(count, columns, round(width * split), height)


def _corner_of_rest(leads: _Grid, width: int) -> tuple[int, int]:
    """The top left corner of the room that the leading panes leave."""
    return (round(leads.width) + GAP, 0) if leads.width < width else (0, round(leads.height) + GAP)


def _leaves_room(leads: _Grid, width: int, height: int, across: int) -> bool:
    left, top = _corner_of_rest(leads, width)
    return width - left >= across and height - top >= trim(0) + _SMALLEST_PICTURE


def _rest_picture(leads: _Grid, count: int, width: int, height: int, aspect: float) -> float:
    left, top = _corner_of_rest(leads, width)
    grid = _best_grid(count, width - left, height - top, aspect)
    return grid.picture(aspect) if grid.cell[0] >= _NARROWEST else 0


def _best_grid(count: int, width: int, height: int, aspect: float) -> _Grid:
    most = min(count, max(1, (width + GAP) // (_NARROWEST + GAP)))
    grids = (_Grid(count, columns, width, height) for columns in range(1, most + 1))
    return max(grids, key=lambda grid: grid.picture(aspect))


def _is_tiny(width: float, aspect: float) -> bool:
    return max(width, width / aspect) < _SMALLEST_PICTURE or width / aspect < _SHORTEST_PICTURE / 2


def _scrolling(count: int, width: int, height: int, aspect: float) -> _Grid:
    columns = max(1, min(round(width / (_SCROLLING_WIDTH + 2 * GAP)), (width + GAP) // (_NARROWEST + GAP)))
    across = _part(width, columns)
    snug = trim(across) + min(max(across / aspect, _SHORTEST_PICTURE), _TALLEST * across)
    # Part of the next row peeps out, to show that there is more.
    down = min(snug, max(height - HEADER_HEIGHT - GAP, min(height, trim(across) + _SMALLEST_PICTURE)))
    return _Grid(count, columns, width, ceil(count / columns) * (down + GAP) - GAP)


def _part(length: float, count: int) -> float:
    return (length + GAP) / count - GAP
