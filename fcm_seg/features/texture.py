"""Texture features: colour, shape and pooled filter energy on the six levels of a Gaussian pyramid.

A pixel's features are interpolated from the cells around it. A linear map commutes with that, so it is taken
on each level's own grid and the levels are added up, and no feature is ever made at full size.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise, product, starmap
from typing import NamedTuple

import numpy as np
from PIL import Image as Canvas

from fcm_seg.features import texture_filters as filters
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.pixel_scale import metres_of
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.interpolation import GridAxis, interpolated, interpolated_at
from fcm_seg.imaging.source import PixelSize
from fcm_seg.imaging.window import Window
from fcm_seg.matrices import mix
from fcm_seg.threads import run_parallel

LEVELS = range(1, 7)  # the cells of level l are 2 ** l apart
MOST_AXES = 4
SCALES = 1 / 4, 32
_SOURCES, _POOLS = range(4), (2, 4)  # the levels whose energy is taken, and how much higher it is pooled
_WIDEST_CELL = 2 ** LEVELS[-1]
_REACH = 8 * _WIDEST_CELL  # of the filters, and of the context that a learned distance adds to them
_TILE, _TILE_HALO = (344, 768), 24
_AT_ONCE = 3  # levels made in one pass over tiles, so that the finer ones are never held whole as floats
_AREA = 2048  # the side of the parts in which an image beyond memory is filtered
_KEPT_PYRAMIDS, _KEPT_CELLS = 6, 3_000_000  # of such an image; larger parts are passed through only once
_PIXELS_ACROSS = 512  # of the squares in which an image is brought to another scale
_SAME_SIZE = 1.1
_FURTHEST = 4.0  # times the colours' range; beyond it lie hot pixels


class Feature(NamedTuple):
    kind: str  # "colour", or one of `SHAPES` or `TEXTURES`
    source: int  # the level that it is measured on
    level: int  # and that it is kept on


@cache
def features_of(axes: int) -> tuple[Feature, ...]:
    features = []
    for level in LEVELS:
        features += [Feature(kind, level, level) for kind in ("colour",) * axes + filters.SHAPES]
        textures = filters.TEXTURES[: filters.texture_count(axes)]
        features += [Feature(kind, source, level) for source in _pooled_on(level) for kind in textures]
    return tuple(features)


def _pooled_on(level: int) -> list[int]:
    return [source for source in _SOURCES if level - source in _POOLS]


def _carried_to(level: int) -> list[int]:
    """The sources whose energies are still needed on a level."""
    return [each for each in _SOURCES if any(each < level <= each + pool <= LEVELS[-1] for pool in _POOLS)]


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The features of an image, or of a part of one with its surroundings."""

    scale: float  # pixels to a cell of level 0
    corner: tuple[int, int]  # in those cells
    levels: dict[int, np.ndarray]  # (features, h, w) int16

    def cells(self, rows: np.ndarray, columns: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
        """Where pixels lie on a level."""
        top, left = self.corner
        down, across = ((places + 0.5) / self.scale - 0.5 for places in (rows, columns))
        return (down - top) / 2**level, (across - left) / 2**level

    def pixels(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the pixels nearest to a level's cells. The last may lie outside."""
        rows, columns = (
            ((start + np.arange(length) * 2**level + 0.5) * self.scale).astype(np.intp)
            for start, length in zip(self.corner, self.levels[level].shape[1:], strict=True)
        )
        return rows, columns

    def read(self, planes: np.ndarray, level: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(k, n): (k, h, w) planes on a level's grid, at n pixels."""
        return interpolated_at(planes, *map(GridAxis.at, self.cells(rows, columns, level), planes.shape[1:]))

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(features, n) float32 of n pixels."""
        values = np.vstack([self.read(self.levels[each], each, rows, columns) for each in LEVELS])
        return np.multiply(values, np.float32(1 / filters.UNIT), out=values)

    def on_cells(self, level: int, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        """(features, h, w) float32 from a level up, on some rows and columns of its cells."""
        parts = []
        for each in LEVELS[level - 1 :]:
            features, side = self.levels[each], 2 ** (each - level)
            _, height, width = features.shape
            top, left = min(down[0] // side, height - 1), min(across[0] // side, width - 1)
            near = features[:, top : down[-1] // side + 2, left : across[-1] // side + 2]
            axes = map(GridAxis.at, (down / side - top, across / side - left), near.shape[1:])
            parts.append(interpolated(near * np.float32(1 / filters.UNIT), *axes))
        return np.vstack(parts)

    def summed(
        self, level: int, down: np.ndarray, across: np.ndarray, terms: dict[int, np.ndarray]
    ) -> np.ndarray:
        """(k, rows, columns) at ascending places on a level: the sum of its term and all higher ones.

        A term is (k, features) weights. The highest may instead be (k, h, w) values, summed beforehand.
        """
        features, term = self.levels[level], terms[level]
        rows, columns = map(GridAxis.at, (down, across), features.shape[1:])
        if term.ndim == 3:
            return interpolated(term, rows, columns)
        (tops, rows), (lefts, columns) = _cells_read(rows), _cells_read(columns)
        # Places far apart, as in a preview, read each level directly instead of through all the cells
        # between.
        is_sparse, has_more = len(across) > 1 and across[1] - across[0] > 2.5, level + 1 in terms
        if has_more and not is_sparse:
            values = self.summed(level + 1, tops / 2, lefts / 2, terms)
        else:
            values = np.zeros((len(term), len(tops), len(lefts)), np.float32)
        filters.add_projection(features, term, tops, lefts, values)
        values = interpolated(values, rows, columns)
        if has_more and is_sparse:
            values += self.summed(level + 1, down / 2, across / 2, terms)
        return values


def _cells_read(axis: GridAxis) -> tuple[np.ndarray, GridAxis]:
    """The cells that an ascending axis reads, and that axis over those cells alone."""
    is_read = np.zeros(int(axis.after[-1]) + 1, bool)
    is_read[axis.before] = is_read[axis.after] = True
    ranks = is_read.cumsum(dtype=np.uint32) - np.uint32(1)
    cells = np.flatnonzero(is_read).astype(np.uint32)
    return cells, axis._replace(before=ranks[axis.before], after=ranks[axis.after])


@dataclass(frozen=True, eq=False)
class TextureFilters:
    """How a pyramid is made, frozen so that every image is filtered alike.

    Attributes
    ----------
    axes : (axes, colours + 1)
        From colours and a 1 to their main axes, in units of their range.
    scale : float
        Pixels to a cell of level 0: more than 1 for enlarged and oversampled images.
    pixel_metres : float, optional
        The side of the pixels that `scale` counts, so that other images are filtered at the same physical
        scale.
    """

    axes: np.ndarray
    scale: float = 1.0
    pixel_metres: float | None = None

    def __post_init__(self) -> None:
        is_sound = self.axes.ndim == 2 and 0 < len(self.axes) <= min(MOST_AXES, self.axes.shape[1] - 1)
        if not (is_sound and SCALES[0] <= self.scale <= SCALES[1]):
            raise ValueError("The texture filters are out of range.")

    @property
    def features(self) -> tuple[Feature, ...]:
        return features_of(len(self.axes))

    def scale_for(self, size: PixelSize | None) -> float:
        own = metres_of(size)
        ratio = self.pixel_metres / own if own and self.pixel_metres else 1
        if 1 / _SAME_SIZE < ratio < _SAME_SIZE:
            return self.scale
        return min(max(self.scale * ratio, SCALES[0]), SCALES[1])

    def by_level(self, weights: np.ndarray) -> dict[int, np.ndarray]:
        """(k, features) weights as the terms of `Pyramid.summed`."""
        levels = np.array([feature.level for feature in self.features])
        scaled = (weights / filters.UNIT).astype(np.float32)
        return {level: np.ascontiguousarray(scaled[:, levels == level]) for level in LEVELS}


@dataclass
class _Recent:
    """What was last filtered of an image beyond memory."""

    pyramids: tuple[tuple[Window, Pyramid], ...] = ()
    values: dict[bytes, np.ndarray] = field(default_factory=dict)  # by their places

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Recent, ()  # a worker has other parts to filter


class ImageTexture:
    """The texture of one plane: kept with an image that fits in memory, and otherwise made part by part."""

    def __init__(self, bank: TextureFilters, annotated: AnnotatedPlane, earlier: Pipeline) -> None:
        """Of the `earlier` steps, only those measured on this image apply: its lighting and exposure."""
        self.annotated, self._axes = annotated, bank.axes.astype(np.float32)
        self.scale = bank.scale_for(annotated.info.pixel_size)
        found = ((step, earlier.measured[type(step)]) for step in earlier.pointwise.steps)
        steps = tuple(step for step, measured in found if measured and step.describe(measured))
        self._pipeline = replace(earlier, steps=steps)
        self.whole: Pyramid | None = None
        corrections = repr([earlier.measured[type(step)] for step in steps])
        key = annotated.exclusion_key, earlier.colour.key, corrections, self._axes.tobytes(), self.scale
        if annotated.image.is_lazy:
            self._recent = annotated.image.remember(key, _Recent, "texture")
        else:
            self.whole = annotated.image.remember(key, lambda: self.pyramid(annotated.info.window), "texture")

    @property
    def halo(self) -> int:
        """How many pixels beyond a window are read for its features."""
        return 0 if self.whole else int((_REACH + _WIDEST_CELL + 4) * self.scale) + 4

    def within(self, window: Window) -> "ImageTexture":
        """One that serves only this window, from a single pyramid."""
        part = copy(self)
        part.whole = self.whole or self._serving(window)
        return part

    def gridded(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[Pyramid, slice, slice]]:
        """Pyramids that cover a grid of ascending rows and columns, each with its slices of the grid."""
        if self.whole:
            yield self.whole, slice(None), slice(None)
            return
        starts = (
            np.unique((each - each[0]) // int(_AREA * self.scale), return_index=True)[1]
            for each in (rows, columns)
        )
        for down, across in product(*(starmap(slice, pairwise([*each, None])) for each in starts)):
            yield self._serving(Window.around(rows[down], columns[across])), down, across

    def scattered(
        self, rows: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[Pyramid, np.ndarray | slice]]:
        """Pyramids that cover n pixels, each with the indices of the pixels in it."""
        if self.whole:
            yield self.whole, slice(None)
            return
        for own in self._by_area(rows, columns):
            yield self._serving(Window.around(rows[own], columns[own])), own

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(features, n) float32 of n pixels."""
        if self.whole:
            return self.whole.at(rows, columns)
        values = np.empty((len(features_of(len(self._axes))), len(rows)), np.float32)
        earlier, known = self._recent.values, {}
        for own in self._by_area(rows, columns):
            places = rows[own], columns[own]
            key = np.array(places).tobytes()
            found = earlier[key] if key in earlier else self._serving(Window.around(*places)).at(*places)
            values[:, own] = known[key] = found
        self._recent.values = known
        return values

    def _by_area(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
        areas = rows // int(_AREA * self.scale) << 32 | columns // int(_AREA * self.scale)
        return (np.flatnonzero(areas == area) for area in np.unique(areas))

    def _serving(self, window: Window) -> Pyramid:
        """A pyramid for the window: a recent one, since a stroke or a small pan needs the same again."""
        recent = self._recent.pyramids
        if found := next((each for area, each in recent if window.clipped(area) == window), None):
            return found
        pyramid = self.pyramid(window)
        # A chunk of a Dask array has only its own halo, so it cannot use a larger pyramid than its own.
        if self.annotated.info.path and window.height * window.width < _KEPT_CELLS * self.scale**2:
            self._recent.pyramids = ((window, pyramid), *recent[: _KEPT_PYRAMIDS - 1])
        return pyramid

    def pyramid(self, window: Window) -> Pyramid:
        """A new one, which within the window equals that of the whole image."""
        height, width = (max(1, round(side / self.scale)) for side in self.annotated.info.window.shape())
        cells = Window(0, 0, height, width)
        top, left, bottom, right = Window(*(int(edge / self.scale) for edge in window)).grown(_REACH)
        area = Window(top - top % _WIDEST_CELL, left - left % _WIDEST_CELL, bottom, right).clipped(cells)
        shapes = [area.shape()]
        for _ in LEVELS:
            shapes.append((shapes[-1][0] // 2 + 1, shapes[-1][1] // 2 + 1))
        counts = np.bincount([feature.level for feature in features_of(len(self._axes))])
        levels = {level: np.empty((counts[level], *shapes[level]), np.int16) for level in LEVELS}

        def read_image(tile: Window) -> _Level:
            return self._base(Window(*np.add(tile, area[:2] * 2).tolist()))

        read: Callable[[Window], _Level] = read_image
        for level in LEVELS[::_AT_ONCE]:
            read = _climb(read, shapes[level - 1], level, len(self._axes), levels).part
        return Pyramid(self.scale, (area.top, area.left), levels)

    def _base(self, cells: Window) -> "_Level":
        """Level 0. Gaps are filled from their surroundings, so that they make no edges."""
        planes, cover = self._on_axes(cells) if self.scale == 1 else self._rescaled(cells)
        level = _Level(planes, cover, len(planes))
        if cover is not None:
            around = level.halved_colours()[0].repeat(2, axis=1).repeat(2, axis=2)
            np.copyto(planes, around[:, : cells.height, : cells.width], where=cover == 0)
        return level

    def _on_axes(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """The (axes, h, w) colours of some pixels, and their cover if there are gaps."""
        colours, valid = self._pipeline.tile(self.annotated, window)
        planes = np.empty((len(self._axes), *window.shape()), np.float32)
        planes[:] = self._axes[:, -1, np.newaxis, np.newaxis]
        mix(colours.reshape(len(colours), -1), self._axes[:, :-1].copy(), planes.reshape(len(planes), -1))
        planes.clip(-_FURTHEST, _FURTHEST, out=planes)
        return planes, None if valid is None else valid.astype(np.float32)

    def _rescaled(self, cells: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """As `_on_axes`, for cells. Few are read at a time, since each may hold hundreds of pixels."""
        planes = np.empty((len(self._axes), *cells.shape()), np.float32)
        is_covered, has_gaps = np.ones(cells.shape(), bool), False
        side = int(_PIXELS_ACROSS / self.scale)
        for part in cells.split(side, side):
            wanted = Window(*(int(edge * self.scale) for edge in part)).grown(int(2 * self.scale) + 3)
            window, place = wanted.clipped(self.annotated.info.window), part.slices_in(cells)
            colours, cover = self._on_axes(window)
            if cover is None:
                planes[:, *place] = self._resampled(colours, window, part)
                continue
            (share,) = self._resampled(cover[np.newaxis], window, part)
            planes[:, *place] = self._resampled(colours * cover, window, part) / np.maximum(share, 0.25)
            is_covered[place], has_gaps = share > 0.25, True
        return planes, is_covered.astype(np.float32) if has_gaps else None

    def _resampled(self, planes: np.ndarray, window: Window, cells: Window) -> np.ndarray:
        top, left, bottom, right = np.multiply(cells, self.scale) - window[:2] * 2
        below, beside = max(0, int(bottom) + 1 - window.height), max(0, int(right) + 1 - window.width)
        size, box = (cells.width, cells.height), (left, top, right, bottom)
        pictures = map(Canvas.fromarray, np.pad(planes, ((0, 0), (0, below), (0, beside)), mode="edge"))
        return np.array([each.resize(size, Canvas.Resampling.BICUBIC, box) for each in pictures])


class _Level(NamedTuple):
    """What the next level is made from."""

    planes: np.ndarray  # the colours, and then each carried source's energies times the cover
    cover: np.ndarray | None  # the share of each cell that counts, where there are gaps
    axes: int

    def part(self, window: Window) -> "_Level":
        cover = None if self.cover is None else self.cover[window.slices()].copy()
        return _Level(np.ascontiguousarray(self.planes[:, *window.slices()]), cover, self.axes)

    def halved_colours(self, out: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray | None]:
        """By normalised convolution, with the next level's cover."""
        if self.cover is None:
            return filters.halved(self.planes[: self.axes], out), None
        (cover,) = filters.halved(self.cover[np.newaxis])
        colours = filters.halved(self.planes[: self.axes] * self.cover, out)
        return np.divide(colours, np.maximum(cover, 1e-20), out=colours), cover

    def energies(self, level: int, source: int) -> np.ndarray:
        count = filters.texture_count(self.axes)
        return self.planes[self.axes + _carried_to(level).index(source) * count :][:count]

    def next(self, level: int) -> "_Level":
        """The level above this one, whose number is `level`."""
        sources, (_, height, width) = _carried_to(level), self.planes.shape
        count = self.axes + len(sources) * filters.texture_count(self.axes)
        planes = np.empty((count, height // 2 + 1, width // 2 + 1), np.float32)
        higher = _Level(planes, self.halved_colours(planes[: self.axes])[1], self.axes)
        for source in sources:
            if source == level - 1:
                filters.halved_energies(self.planes[: self.axes], self.cover, higher.energies(level, source))
            else:
                filters.halved(self.energies(level - 1, source), higher.energies(level, source))
        return higher

    def store(self, level: int, box: Window, corner: tuple[int, int], out: np.ndarray) -> None:
        """The features of a box of cells, to a corner of the level's array."""
        filters.store_shapes(self.planes[: self.axes], tuple(box), corner, out)  # type: ignore[arg-type]
        for index, source in enumerate(_pooled_on(level)):
            energies = self.energies(level, source)
            if self.cover is not None:
                energies = energies / np.maximum(self.cover, 1e-20)
            first = self.axes + len(filters.SHAPES) + index * len(energies)
            filters.store_textures(energies, tuple(box), corner, out[first:])  # type: ignore[arg-type]


def _climb(
    read: Callable[[Window], _Level],
    shape: tuple[int, int],
    first: int,
    axes: int,
    levels: dict[int, np.ndarray],
) -> _Level:
    """Fill in some levels, tile by tile, from the one of this `shape` below them. Returns the highest."""
    last, cell = first + _AT_ONCE - 1, 2**_AT_ONCE
    whole, top_shape = Window(0, 0, *shape), levels[last].shape[1:]
    count = axes + len(_carried_to(last)) * filters.texture_count(axes)
    planes, gaps = np.empty((count, *top_shape), np.float32), []

    def fill(tile: Window) -> None:
        there = tile.grown(_TILE_HALO).clipped(whole)
        state = read(there)
        for level in range(first, last + 1):
            side = 2 ** (level - first + 1)
            state, (_, height, width) = state.next(level), levels[level].shape
            bottom = height if tile.bottom == whole.bottom else tile.bottom // side
            right = width if tile.right == whole.right else tile.right // side
            own = Window(tile.top // side, tile.left // side, bottom, right)
            top, left = there.top // side, there.left // side
            box = Window(own.top - top, own.left - left, bottom - top, right - left)
            state.store(level, box, (own.top, own.left), levels[level])
        planes[:, *own.slices()] = state.planes[:, *box.slices()]
        if state.cover is not None:
            gaps.append((own, state.cover[box.slices()]))

    # Tiles of even size, with sides that all the levels divide.
    sides = (
        -(-length // (cell * -(-length // most))) * cell for length, most in zip(shape, _TILE, strict=True)
    )
    run_parallel(fill, whole.split(*sides))
    cover = np.ones(top_shape, np.float32)
    for window, part in gaps:
        cover[window.slices()] = part
    return _Level(planes, cover if gaps else None, axes)
