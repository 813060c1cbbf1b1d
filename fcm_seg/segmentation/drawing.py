"""Marks and excluded areas, kept as strokes."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from threading import Lock
from typing import Any, NamedTuple, cast

import numpy as np
from PIL import Image as Canvas
from PIL import ImageDraw

from fcm_seg.errors import InputError
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.run_raster import Raster, RunRaster
from fcm_seg.imaging.stencil import Stencil
from fcm_seg.imaging.strokes import marked_pixels
from fcm_seg.imaging.window import Window
from fcm_seg.settings import MAX_CLASSES

_FURTHEST = 10**7
_WIDEST_RADIUS = 10**4
# Only the latest paintings are kept, so that a long undo list holds no pictures.
_KEPT_PAINTINGS = 16
_KEPT_PIXELS = 10**8
_KEPT_STROKES, _BAND = 1024, 256  # beyond memory: strokes whose runs are kept, and rows painted at once


@dataclass(frozen=True)
class Stroke:
    """A brush stroke through (x, y) points, the polygon that they enclose, or a stencil between two corners.

    Pixel (column, row) has its middle at (column + 0.5, row + 0.5), as in Qt.
    """

    value: int  # a class number for marks, 1 for excluded areas; 0 erases
    points: tuple[tuple[float, float], ...]
    radius: float = 0.0
    filled: bool = False
    plane: int | None = None  # None: on every plane
    stencil: Stencil | None = None  # stretched from the first point, its top left, to the second

    def __post_init__(self) -> None:
        points = tuple((float(x), float(y)) for x, y in self.points)
        object.__setattr__(self, "points", points)
        if not 0 <= self.value <= MAX_CLASSES:
            raise InputError(f"A stroke's value must be from 0 to {MAX_CLASSES}, not {self.value}.")
        if not (points and np.abs(points).max() < _FURTHEST and 0 <= self.radius <= _WIDEST_RADIUS):
            raise InputError(f"A stroke needs points near the image and a radius of 0 to {_WIDEST_RADIUS}.")
        if self.stencil and not (len(points) == 2 and np.less(*points).all()):
            raise InputError("A picked mark needs its top left and bottom right corners.")

    @property
    def bounds(self) -> Window:
        (left, top), (right, bottom) = np.min(self.points, axis=0), np.max(self.points, axis=0)
        return Window(int(top), int(left), int(bottom), int(right)).grown(int(self.radius) + 2)

    def places(self, most: int) -> np.ndarray:
        """(n, 2): the x and y of a few places along the stroke, or within its stencil."""
        places = np.array(self.points)
        if self.stencil and (cells := self.stencil.cells).any():
            within = (np.argwhere(cells)[:, ::-1] + 0.5) / cells.shape[::-1]
            places = places[0] + within * (places[1] - places[0])
        return places[:: -(-len(places) // most)]

    def stencilled(self, window: Window, step: int = 1) -> np.ndarray:
        """Which of a window's every `step`-th pixels the stencil covers."""
        assert self.stencil
        (left, top), (right, bottom) = self.points
        down = (np.arange(window.top, window.bottom, step) + 0.5 - top) / (bottom - top)
        across = (np.arange(window.left, window.right, step) + 0.5 - left) / (right - left)
        return self.stencil.at(down, across)

    def draw(self, pen: ImageDraw.ImageDraw) -> None:
        if self.stencil:
            if not (box := self.bounds.clipped(Window(0, 0, *pen.im.size[::-1]))).is_empty:
                pen.bitmap((box.left, box.top), Canvas.fromarray(self.stencilled(box)), fill=self.value)
            return
        points = [(int(x // 1), int(y // 1)) for x, y in self.points]
        if self.filled and len(points) > 2:
            pen.polygon(points, fill=self.value)
            return
        if radius := int(self.radius):
            pen.line(points, fill=self.value, width=2 * radius + 1)
        else:
            pen.point(_thin_line(np.array(points), pen.im.size).ravel().tolist(), fill=self.value)
        pen.point(points, fill=self.value)
        for point in points if radius else ():
            pen.circle(point, radius, fill=self.value)


@dataclass(frozen=True, eq=False)
class Drawing:
    """Strokes in order, over an optional (H, W) uint8 array that came from Python or a file."""

    strokes: tuple[Stroke, ...] = ()
    base: np.ndarray | None = None
    base_plane: int | None = None  # None: on every plane

    def __bool__(self) -> bool:
        return bool(self.strokes) or self.base is not None

    @property
    def planes(self) -> set[int]:
        """The planes that have strokes or an array which are not on every plane."""
        return {
            plane for plane in (self.base_plane, *(each.plane for each in self.strokes)) if plane is not None
        }

    @property
    def values(self) -> set[int]:
        """The values that were drawn, even if they were painted over since."""
        in_base = () if self.base is None else marked_pixels(self.base)
        return {*in_base, *(each.value for each in self.strokes)} - {0}

    @property
    def background(self) -> int | None:
        """The value of the rings around picked objects, which are the stencils that are not `filled`."""
        return next((each.value for each in self.strokes if each.stencil and not each.filled), None)

    def followed_by(self, later: "Drawing") -> "Drawing":
        if not self or later.base is not None:  # an array covers the whole plane
            return later
        return replace(self, strokes=self.strokes + later.strokes) if later else self

    def added(self, stroke: Stroke) -> "Drawing":
        return replace(self, strokes=(*self.strokes, stroke))

    def painted(self, stroke: Stroke, whole: Window) -> "Drawing":
        """As `added`, but empty if the stroke erases the last of it."""
        drawing = self.added(stroke)
        paint = drawing.runs if whole.height * whole.width > _KEPT_PIXELS else drawing.raster
        rasters = (paint(whole, plane) for plane in drawing.planes or {0})
        return (
            drawing if stroke.value or any(each is not None and each.any() for each in rasters) else Drawing()
        )

    def renumbered(self, numbers: list[int]) -> "Drawing":
        """Value `v` becomes `numbers[v]`."""
        if not self:
            return self
        strokes = tuple(replace(stroke, value=numbers[stroke.value]) for stroke in self.strokes)
        return replace(
            self, strokes=strokes, base=None if self.base is None else np.array(numbers, np.uint8)[self.base]
        )

    def raster(self, whole: Window, plane: int) -> np.ndarray | None:
        """The (H, W) uint8 values on a plane, not to be written to, or None where nothing was drawn."""
        strokes, base = self._on(plane)
        return _painted(strokes, whole, base) if strokes else base

    def runs(self, whole: Window, plane: int) -> Raster | None:
        """The same values as `raster`, with no new array of the plane's size."""
        strokes, base = self._on(plane)
        if not strokes:
            return base
        return (
            _laid_over(RunRaster.of(base), strokes) if base is not None else _runs_of(strokes, whole.shape())
        )

    def over(self, image: Image) -> Raster | None:
        """The values on an image's plane, in the form that suits its size."""
        return (self.runs if image.is_lazy else self.raster)(image.info.window, image.plane)

    def _on(self, plane: int) -> tuple[tuple[Stroke, ...], np.ndarray | None]:
        strokes = tuple(stroke for stroke in self.strokes if stroke.plane in (None, plane))
        return strokes, self.base if self.base_plane in (None, plane) else None


@lru_cache(_KEPT_PAINTINGS)
def _runs_of(strokes: tuple[Stroke, ...], shape: tuple[int, int]) -> RunRaster:
    return _laid_over(RunRaster(shape, np.zeros(1, int), np.zeros(1, np.uint8)), strokes)


def _laid_over(values: Any, strokes: tuple[Stroke, ...]) -> RunRaster:
    for value, alike in groupby(strokes, lambda stroke: stroke.value):
        runs = np.hstack([_covered(stroke, values.shape) for stroke in alike])
        values = np.where(RunRaster.of_runs(values.shape, *runs), value, values)
    return cast(RunRaster, values)


@lru_cache(_KEPT_STROKES)
def _covered(stroke: Stroke, shape: tuple[int, int]) -> np.ndarray:
    """(2, n): the flat starts and stops of a stroke's pixels, painted in bands.

    A band begins at the image's left edge, since Pillow rounds a slanted edge differently if it is moved.
    """
    whole, points, runs = Window(0, 0, *shape), np.array(stroke.points), [np.empty((2, 0), np.int64)]
    tops, bottoms = np.sort([points[:, 1], np.append(points[1:, 1], points[-1, 1])], axis=0)
    for band in stroke.bounds.clipped(whole).split(_BAND, whole.width):
        part, reach = points, stroke.radius + 2
        if not (stroke.filled or stroke.stencil):  # only the part of a brush stroke that comes near
            near = np.flatnonzero((tops < band.bottom + reach) & (bottoms > band.top - reach))
            part = points[near[0] : near[-1] + 2] if len(near) else points[:1]
        moved = replace(stroke, value=1, points=tuple(part - (0, band.top)))
        box = moved.bounds.clipped(Window(0, 0, band.height, whole.width))
        if box.is_empty:
            continue
        values = np.zeros((band.height, box.right), np.uint8)
        moved.draw(_pen(values))
        for marked in marked_pixels(values[:, box.left :]).values():
            rows, lefts = np.divmod(marked.starts, box.width)
            starts = (rows + band.top) * whole.width + lefts + box.left
            runs.append(np.array([starts, starts + marked.stops - marked.starts]))
    return np.hstack(runs)


def _thin_line(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(n, 2): the x and y of Bresenham's line through the points, on a canvas of this width and height.

    Pillow 13.1 cuts such a line at the canvas's edge before it draws, which moves the pixels within.
    """
    starts, moves = points[:-1], np.diff(points, axis=0)
    lengths, signs = np.abs(moves).max(axis=1), np.sign(moves)
    # Only the steps at which a segment's longer axis is on the canvas, since a point may lie far outside.
    longer = np.arange(len(moves)), np.abs(moves).argmax(axis=1)
    edges = np.array([-starts, np.subtract(size, 1) - starts]) * signs
    firsts = edges.min(axis=0)[longer].clip(0, lengths)
    counts = (edges.max(axis=0)[longer] + 1).clip(0, lengths) - firsts
    each = np.repeat(longer[0], counts)
    steps = np.arange(len(each)) + (firsts + counts - counts.cumsum())[each]
    along = (2 * steps * np.abs(moves[each]).T + lengths[each]) // (2 * lengths[each])
    pixels = starts[each] + signs[each] * along.T
    return np.asarray(pixels[((pixels >= 0) & (pixels < size)).all(axis=1)])


def _pen(values: np.ndarray) -> ImageDraw.ImageDraw:
    canvas = Canvas.fromarray(values)
    canvas.readonly = False  # so that Pillow draws into the array, and not into a copy
    return ImageDraw.Draw(canvas)


class _Painting(NamedTuple):
    strokes: tuple[Stroke, ...]
    base: np.ndarray | None
    values: np.ndarray
    touched: Window  # outside it, all is 0

    def continued(self, strokes: tuple[Stroke, ...]) -> "_Painting":
        """The painting of strokes that begin with this one's."""
        added = strokes[len(self.strokes) :]
        if not added:
            return self
        values = np.zeros(self.values.shape, np.uint8)  # takes no memory where it is not written to
        values[self.touched.slices()] = self.values[self.touched.slices()]
        pen = _pen(values)
        for stroke in added:
            stroke.draw(pen)
        corners = np.array([each.bounds for each in added] + [self.touched] * (not self.touched.is_empty))
        box = np.clip([corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)], 0, values.shape)
        return _Painting(strokes, self.base, values, Window(*box.ravel().tolist()))


_paintings: list[_Painting] = []
_painting_lock = Lock()


def _painted(strokes: tuple[Stroke, ...], whole: Window, base: np.ndarray | None) -> np.ndarray:
    """Goes on from the furthest kept painting, so that a stroke costs the same however many came before."""
    with _painting_lock:
        begun = [
            each
            for each in _paintings
            if each.base is base
            and each.values.shape == whole.shape()
            and each.strokes == strokes[: len(each.strokes)]
        ]
        if begun:
            start = max(begun, key=lambda each: len(each.strokes))
        elif base is None:
            start = _Painting((), None, np.zeros(whole.shape(), np.uint8), Window(0, 0, 0, 0))
        else:
            start = _Painting((), base, base, whole)
        painting = start.continued(strokes)
        _paintings[:] = [painting, *(each for each in _paintings if each is not painting)][:_KEPT_PAINTINGS]
        while len(_paintings) > 2 and sum(each.values.size for each in _paintings) > _KEPT_PIXELS:
            _paintings.pop()
        return painting.values
