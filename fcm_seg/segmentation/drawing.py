"""Marks and excluded areas, kept as strokes."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta
from PIL import Image as Canvas
from PIL import ImageDraw

from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.settings import MAX_CLASSES


@dataclass(frozen=True)
class Stroke:
    """A brush stroke through (x, y) points, or the polygon that they enclose.

    Pixel (column, row) has its middle at (column + 0.5, row + 0.5), as in Qt.
    """

    value: Annotated[
        int, Meta(ge=0, le=MAX_CLASSES)
    ]  # a class number for marks, 1 for excluded areas; 0 erases
    points: Annotated[tuple[tuple[float, float], ...], Meta(min_length=1)]
    radius: float = 0.0
    filled: bool = False
    plane: int | None = None  # None: on every plane

    @property
    def bounds(self) -> Window:
        (left, top), (right, bottom) = np.min(self.points, axis=0), np.max(self.points, axis=0)
        return Window(int(top), int(left), int(bottom), int(right)).grown(int(self.radius) + 2)

    def draw(self, pen: ImageDraw.ImageDraw, origin: Window) -> None:
        points = [(int(x // 1) - origin.left, int(y // 1) - origin.top) for x, y in self.points]
        if self.filled and len(points) > 2:
            pen.polygon(points, fill=self.value)
            return
        radius = int(self.radius)
        pen.line(points, fill=self.value, width=2 * radius + 1)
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
        """The planes that have something of their own."""
        return {
            plane for plane in (self.base_plane, *(each.plane for each in self.strokes)) if plane is not None
        }

    def added(self, stroke: Stroke) -> "Drawing":
        return replace(self, strokes=(*self.strokes, stroke))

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
        strokes = tuple(stroke for stroke in self.strokes if stroke.plane in (None, plane))
        has_base = self.base is not None and self.base_plane in (None, plane)
        if not strokes:
            return self.base if has_base else None
        return _painted(strokes, whole, self if has_base else None)


# Only the last few are kept, so that a long undo list holds no pictures.
@lru_cache(maxsize=3)
def _painted(strokes: tuple[Stroke, ...], whole: Window, under: Drawing | None) -> np.ndarray:
    values = np.zeros(whole.shape(), np.uint8) if under is None else np.array(under.base)
    corners = np.array([stroke.bounds for stroke in strokes])
    touched = Window(*corners[:, :2].min(axis=0).tolist(), *corners[:, 2:].max(axis=0).tolist()).clipped(
        whole
    )
    if not touched.is_empty:
        canvas = Canvas.fromarray(values[touched.slices()]).copy()
        pen = ImageDraw.Draw(canvas)
        for stroke in strokes:
            stroke.draw(pen, touched)
        values[touched.slices()] = np.asarray(canvas)
    return values
