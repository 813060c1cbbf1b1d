"""Guided upsampling of memberships, from superpixels to pixels.

Superpixels are painted onto cells and evened out up to the nearest edge (the domain transform of Gastal and
Oliveira). Near a change of class, memberships are then fitted as a linear function of colour (the guided
filter of He, Sun and Tang), and each pixel's own colour gives its share: crisp at a crisp edge, and soft at a
soft one. Elsewhere they are interpolated, and labels need no look at the pixels.
"""

from dataclasses import dataclass

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.clustering.prototypes import leaders
from fcm_seg.compiled import inlined, kernel
from fcm_seg.imaging.interpolation import GridAxis
from fcm_seg.matrices import mix

f32 = np.float32
u32 = np.uint32
Arrays = tuple[np.ndarray, ...]

_REACH = 6.0  # in cells
_EDGE = 6.0  # the change of guide colour that smoothing hardly crosses
_NOISE = f32(1)  # the variance of guide colour that is not worth following
_TIE = 1e-5
_WINDOW = np.array([1, 3, 4, 3, 1], np.float32) / 12


@dataclass(frozen=True, eq=False)
class Guide:
    side: int  # of a cell, in pixels
    colours: np.ndarray  # (3, h, w) float32
    projection: np.ndarray  # (3, d + 1) float32: makes a guide colour from colour features and a 1

    @cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """The change of colour from each row to the next, and, transposed, from each column to the next."""
        down, across = (np.diff(self.colours, axis=axis) for axis in (1, 2))
        down, across = (np.einsum("khw,khw->hw", each, each) for each in (down, across))
        return np.sqrt(down), np.sqrt(across.T, order="C")


class GuidedUpsampler:
    """One result's memberships on the grid, ready to be read at any pixel."""

    def __init__(
        self, guide: Guide, superpixels: np.ndarray, memberships: np.ndarray, smoothing: float
    ) -> None:
        self._guide = guide
        self.memberships = memberships.astype(np.float32).take(superpixels, axis=1)
        if smoothing:
            _domain_transform(self.memberships, guide, smoothing)
        classes, height, width = self.memberships.shape
        labels, leads = leaders(self.memberships.reshape(classes, -1))
        # A tie could fall either way once it is interpolated, so it is looked at pixel by pixel too.
        labels = (labels * (leads > _TIE)).reshape(height, width)
        settled = _shared(_shared(labels[::-1, ::-1])[::-1, ::-1])
        self._square_labels = _shared(settled)
        unsettled = np.flatnonzero(settled == 0)
        fit_numbers = np.zeros((height, width), np.uint32)
        fit_numbers.ravel()[unsettled] = np.arange(1, len(unsettled) + 1)
        fits = _guided_filter_fits(guide.colours, self.memberships, unsettled)
        self._tables = self.memberships, fit_numbers, fits

    def settled_labels(self, rows: GridAxis, columns: GridAxis) -> np.ndarray:
        """(rows, columns) uint8 labels, with 0 where the pixel's colour decides."""
        needed, repeats = np.unique(rows.before, return_counts=True)
        return self._square_labels[needed].take(columns.before, axis=1).repeat(repeats, axis=0)

    def decide(
        self, rows: GridAxis, columns: GridAxis, down: np.ndarray, across: np.ndarray, colours: np.ndarray
    ) -> np.ndarray:
        """(classes, n) memberships of the pixels `rows[down]`, `columns[across]`, of (d, n) colours."""
        guide = self._guide.projection[:, -1:].repeat(len(down), axis=1)
        mix(colours, np.ascontiguousarray(self._guide.projection[:, :-1]), guide)
        shares = np.empty((len(self.memberships), len(down)), np.float32)
        _apply_fits(self._tables, rows[1:], columns[1:], down, across, guide, shares)
        shares /= sum(shares[1:], shares[0])  # in one order, however many pixels there are
        return shares


def _shared(labels: np.ndarray) -> np.ndarray:
    """Each cell's label if the three cells below and to its right have it too, or else 0."""
    shared = labels.copy()
    shared[:-1] *= shared[:-1] == shared[1:]
    shared[:, :-1] *= shared[:, :-1] == shared[:, 1:]
    return shared


def _domain_transform(planes: np.ndarray, guide: Guide, smoothing: float) -> None:
    down, across = (
        np.exp(steps * f32(-1 / _EDGE) - f32(min(1 / (_REACH * smoothing), 50))).clip(f32(1e-6))
        for steps in guide.steps
    )
    # Passes at half the reach clear the streaks that the first two leave.
    short_down, short_across = np.square(down), np.square(across)
    for plane in planes:
        plane += f32(1e-12)  # tails would otherwise fade into subnormal numbers, which are slow
        _carry(plane, down)
        turned = plane.T.copy()
        _carry(turned, across)
        _carry(turned, short_across)
        plane[:] = turned.T
        _carry(plane, short_down)


def _guided_filter_fits(colours: np.ndarray, memberships: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(1 + cells, classes, 4): three slopes and an offset, by least squares around each cell."""
    classes, _, width = memberships.shape
    planes = colours.reshape(3, -1), memberships.reshape(classes, -1)
    fits = np.zeros((len(cells) + 1, classes, 4), np.float32)
    places, taps = np.empty(len(_WINDOW) ** 2, np.uint32), np.empty((4, len(_WINDOW) ** 2), np.float32)
    taps[3] = np.outer(_WINDOW, _WINDOW).ravel()
    _fit_around(planes, width, cells, places, taps, fits)
    return fits


@kernel
def _carry(plane: np.ndarray, kept: np.ndarray) -> None:
    """Carry values down the rows and back up; `kept` is the share that passes between two rows."""
    steps = kept.shape[0]
    for step in range(2 * steps):
        gap = step if step < steps else 2 * steps - 1 - step
        source, target = (plane[gap], plane[gap + 1]) if step < steps else (plane[gap + 1], plane[gap])
        for column in range(target.size):
            target[column] += kept[gap, column] * (source[column] - target[column])


@kernel
def _fit_around(
    planes: Arrays, width: int, cells: np.ndarray, places: np.ndarray, taps: np.ndarray, fits: np.ndarray
) -> None:
    colours, memberships = planes
    height = colours.shape[1] // width
    for index in range(cells.size):
        row, column = cells[index] // width, cells[index] % width
        mean_x = mean_y = mean_z = f32(0)
        for tap in range(25):
            down, across = row + tap // 5 - 2, column + tap % 5 - 2
            place = u32(min(max(down, 0), height - 1) * width + min(max(across, 0), width - 1))
            places[tap], weight = place, taps[3, tap]
            mean_x += weight * colours[0, place]
            mean_y += weight * colours[1, place]
            mean_z += weight * colours[2, place]
        xx = yy = zz = _NOISE
        xy = xz = yz = f32(0)
        for tap in range(25):
            place, weight = places[tap], taps[3, tap]
            x, y, z = colours[0, place] - mean_x, colours[1, place] - mean_y, colours[2, place] - mean_z
            taps[0, tap], taps[1, tap], taps[2, tap] = weight * x, weight * y, weight * z
            xx, yy, zz = xx + weight * x * x, yy + weight * y * y, zz + weight * z * z
            xy, xz, yz = xy + weight * x * y, xz + weight * x * z, yz + weight * y * z
        # The colours' covariance as L D L', which stays accurate when they lie along one line.
        y_on_x, z_on_x = xy / xx, xz / xx
        yy, yz = max(yy - y_on_x * xy, _NOISE), yz - y_on_x * xz
        z_on_y = yz / yy
        zz = max(zz - z_on_x * xz - z_on_y * yz, _NOISE)
        for number in range(memberships.shape[0]):
            own = memberships[number, cells[index]]
            x = y = z = mean = f32(0)
            for tap in range(25):
                share = memberships[number, places[tap]] - own
                x, y, z = x + share * taps[0, tap], y + share * taps[1, tap], z + share * taps[2, tap]
                mean += share * taps[3, tap]
            y -= y_on_x * x
            z = (z - z_on_x * x - z_on_y * y) / zz
            y = y / yy - z_on_y * z
            x = x / xx - y_on_x * y - z_on_x * z
            fits[index + 1, number, 0], fits[index + 1, number, 1], fits[index + 1, number, 2] = x, y, z
            fits[index + 1, number, 3] = own + mean - x * mean_x - y * mean_y - z * mean_z


@kernel
def _apply_fits(
    tables: Arrays,
    rows: Arrays,
    columns: Arrays,
    down: np.ndarray,
    across: np.ndarray,
    guide: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Neighbours in a row share their four cells, so those are blended downwards once for each run."""
    (above, below, downward), (left, right, rightward), first = rows, columns, 0
    while first < down.size:
        i, j, stop = u32(down[first]), u32(across[first]), first + 1
        while stop < down.size and down[stop] == i and left[u32(across[stop])] == left[j]:
            stop += 1
        for number in range(shares.shape[0]):
            near = _blended(tables, number, above[i], below[i], left[j], downward[i])
            far = _blended(tables, number, above[i], below[i], right[j], downward[i])
            for pixel in range(np.uint64(first), np.uint64(stop)):
                x, y, z = guide[0, pixel], guide[1, pixel], guide[2, pixel]
                start = near[3] + near[0] * x + near[1] * y + near[2] * z
                end = far[3] + far[0] * x + far[1] * y + far[2] * z
                share = start + rightward[u32(across[pixel])] * (end - start)
                shares[number, pixel] = share if share > 0 else f32(0)
        first = stop


@inlined
def _blended(
    tables: Arrays, number: int, above: int, below: int, column: int, onward: f32
) -> tuple[f32, f32, f32, f32]:
    """A class's slopes and offset between two cells. One without a fit has its membership and no slope."""
    memberships, fit_numbers, fits = tables
    upper, lower = fit_numbers[above, column], fit_numbers[below, column]
    high = fits[upper, number, 3] if upper else memberships[number, above, column]
    low = fits[lower, number, 3] if lower else memberships[number, below, column]
    stay = f32(1) - onward
    return (
        stay * fits[upper, number, 0] + onward * fits[lower, number, 0],
        stay * fits[upper, number, 1] + onward * fits[lower, number, 1],
        stay * fits[upper, number, 2] + onward * fits[lower, number, 2],
        stay * high + onward * low,
    )
