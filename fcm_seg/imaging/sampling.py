"""Evenly spread samples of pixels, whose cost does not depend on the image's size."""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.run_raster import RunRaster
from fcm_seg.imaging.source import Block, ImageInfo

_GOLDEN_STEP = 0x9E3779B9  # 2**32 over the golden ratio
_MOST_TRIED = 2**25
# A huge image is sampled only within some fixed squares, the sites, so that most of it is never decoded.
_HUGE_PIXELS, _HUGE_BYTES = 250_000_000, 4_000_000_000  # past which no file's plane is held in memory
_SITES, _SITE_SIDE, _SITE_MARGIN = 192, 512, 128
_FEW_SITES, _SITE_BYTES = 32, 310_000_000  # with many channels, only as many as fit the file's cache


class Sample(NamedTuple):
    """n valid pixels, in image order."""

    rows: np.ndarray
    columns: np.ndarray
    pixels: np.ndarray  # (n, C), as stored


class Squares(NamedTuple):
    """Sampled pixels with their surroundings, so that they can be filtered as in the whole image."""

    block: Block  # the squares stacked into one tall image; what lies outside the plane is not valid
    chosen: np.ndarray  # the sampled pixels, as indices into the flattened block

    def values(self, planes: np.ndarray) -> np.ndarray:
        """(d, n): the sampled pixels in (d, h, w) planes made from the block."""
        return planes.reshape(len(planes), -1).take(self.chosen, axis=1)

    def crosses(self, planes: np.ndarray) -> np.ndarray:
        """(d, 5, n): each sampled pixel and its neighbours to the left, right, above and below.

        A pixel stands in for those of its neighbours that do not count.
        """
        width, valid = planes.shape[2], self.block.valid
        places = np.add.outer([0, -1, 1, -width, width], self.chosen)
        if valid is not None:
            places = np.where(valid.take(places), places, self.chosen)
        return planes.reshape(len(planes), -1).take(places, axis=1)


def spread_places(height: int, width: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of `count` places, or of every pixel where those are not many more.

    They form a golden-ratio lattice, which has one point in each strip of the image and does not
    fall in step with stripes or grids.
    """
    if height * width <= 2 * count:
        return np.divmod(np.arange(height * width), width)
    down, across = np.random.default_rng(seed).integers(2**32, size=2)
    indices = np.arange(count)
    rows = (indices * height + (down * height >> 32)) // count
    return rows, ((indices * _GOLDEN_STEP + across) & 0xFFFFFFFF) * width >> 32


def evenly_spaced(length: int, count: int) -> list[int]:
    """The middle index of each of `count` equal parts of a length."""
    return [(2 * part + 1) * length // (2 * count) for part in range(count)]


def mirrored(places: np.ndarray, length: int) -> np.ndarray:
    """Indices, reflected back from the ends of an axis."""
    return np.asarray((length - 1 - np.abs(length - 1 - np.abs(places))).clip(0))


def draw_sample(annotated: AnnotatedPlane, count: int, seed: int = 0) -> Sample:
    """About `count` valid pixels, however little of the image is valid. It may be empty."""
    height, width = annotated.info.window.shape()
    tried, sites = count, _sites(annotated)
    if isinstance(annotated.excluded, RunRaster) and annotated.excluded.values.all():
        return sample_at(annotated, *np.zeros((2, 1), np.intp))
    while True:
        places = spread_places(height, width, tried, seed)
        # Sites avoid what is excluded, but may all have missed what little a file holds.
        if sites and (tried <= 16 * count or not sites.margin):
            places = sites.moved(*places, height, width)
        sample = sample_at(annotated, *places)
        found = len(sample.rows)
        if 2 * found >= count or 2 * tried >= min(height * width, _MOST_TRIED):
            return sample
        tried *= min(16, max(2, count // max(found, 1)))


class _Sites(NamedTuple):
    corners: np.ndarray  # (2, n), in units of a site's side
    margin: int  # that is kept clear, so that a pixel's surroundings lie in its site too

    def moved(
        self, rows: np.ndarray, columns: np.ndarray, height: int, width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The places, moved into the sites in equal shares."""
        corners = self.corners[:, np.arange(len(rows)) * self.corners.shape[1] // len(rows)]
        down, across = (
            corners * _SITE_SIDE + self.margin + np.array([rows, columns]) % (_SITE_SIDE - 2 * self.margin)
        )
        is_inside = (down < height) & (across < width)
        return down[is_inside], across[is_inside]


def _is_huge(info: ImageInfo) -> bool:
    """By its size alone, so that an array gives the same sample as its file."""
    pixels = info.height * info.width
    return pixels > _HUGE_PIXELS or pixels * info.channels * info.dtype.itemsize > _HUGE_BYTES


def _sites(annotated: AnnotatedPlane) -> _Sites | None:
    """The sites of a huge image, placed to avoid excluded areas; None for any other image."""
    whole = annotated.info.window
    if not _is_huge(annotated.info) or min(whole.shape()) < _SITE_SIDE:
        return None
    shape = whole.height // _SITE_SIDE, whole.width // _SITE_SIDE
    size = _SITE_SIDE**2 * annotated.info.channels * annotated.info.dtype.itemsize
    count = min(max(_SITE_BYTES // size, _FEW_SITES), _SITES)
    if not isinstance(annotated.excluded, RunRaster):
        return _Sites(np.array(spread_places(*shape, count, 0)), _SITE_MARGIN)
    is_free = (~annotated.excluded).reduced(whole, _SITE_SIDE)
    free = int(is_free[: shape[0], : shape[1]].sum())
    if free <= count:
        return _Sites(np.array(is_free.nonzero()), 0)
    corners = np.array(spread_places(*shape, count * shape[0] * shape[1] // free, 0))
    return _Sites(corners[:, is_free[*corners]], _SITE_MARGIN)


def is_in_few_sites(info: ImageInfo, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Which sampled pixels to keep for wide filters: in a huge image, only those of a few sites."""
    if not _is_huge(info):
        return np.ones(len(rows), bool)
    sites = rows // _SITE_SIDE * info.width + columns // _SITE_SIDE
    every = np.unique(sites)
    return np.isin(sites, every[:: len(every) // _FEW_SITES or 1])


def in_few_sites(info: ImageInfo, sample: Sample) -> Sample:
    kept = is_in_few_sites(info, sample.rows, sample.columns)
    return Sample(*(each[kept] for each in sample))


def draw_marks(annotated: AnnotatedPlane, most: int) -> dict[int, Sample]:
    """For each marked class number, up to `most` of its valid marked pixels."""
    samples = {}
    for number, places in annotated.marked.items():
        sample = sample_at(annotated, *np.divmod(places.some(most), annotated.info.width))
        if len(sample.rows):
            samples[number] = sample
    return samples


def marked_classes(annotated: AnnotatedPlane) -> set[int]:
    """Those with marks on pixels that count."""
    return set(draw_marks(annotated, 4096))


def sample_at(annotated: AnnotatedPlane, rows: np.ndarray, columns: np.ndarray) -> Sample:
    pixels, valid = annotated.gather(rows, columns)
    if valid is None or valid.all():
        return Sample(rows, columns, pixels)
    return Sample(rows[valid], columns[valid], pixels[valid])


def squares_around(
    annotated: AnnotatedPlane, rows: np.ndarray, columns: np.ndarray, margin: int, step: int
) -> Squares:
    """As `squares_at`, but from the whole image where that is less to filter than the squares would be."""
    whole = annotated.info.window
    if step > 1 or whole.height * whole.width > len(rows) * (2 * margin + 1) ** 2:
        return squares_at(annotated, rows, columns, margin, step)
    pixels, valid = annotated.read(whole)
    valid = np.ones(whole.shape(), bool) if valid is None else valid
    block = Block(np.pad(pixels, [(margin, margin), (margin, margin), (0, 0)]), np.pad(valid, margin))
    return Squares(block, (rows + margin) * block.pixels.shape[1] + columns + margin)


def squares_at(
    annotated: AnnotatedPlane, rows: np.ndarray, columns: np.ndarray, margin: int, step: int | np.ndarray = 1
) -> Squares:
    """The pixels at these places, each with `margin` others around it.

    `step` is the distance between a square's pixels, for all squares or for each.
    """
    side = 2 * margin + 1
    places, inside = np.empty((2, len(rows) * side**2), np.intp), np.empty((len(rows) * side, side), bool)
    centres = np.array([rows, columns, np.broadcast_to(step, len(rows))], np.intp)
    _lay_out_squares(centres, annotated.info.height, annotated.info.width, places, inside)
    pixels, valid = annotated.gather(*places)
    if valid is not None:
        inside &= valid.reshape(inside.shape)
    block = Block(pixels.reshape(*inside.shape, pixels.shape[1]), inside)
    return Squares(block, np.arange(len(rows)) * side**2 + side**2 // 2)


@kernel
def _lay_out_squares(
    centres: np.ndarray, height: int, width: int, places: np.ndarray, inside: np.ndarray
) -> None:
    """From (3, n) rows, columns and steps: the nearest place in the image of each square's pixels."""
    side, at = inside.shape[1], np.uint64(0)
    rows, columns, flags = places[0], places[1], inside.reshape(-1)
    for square in range(centres.shape[1]):
        step, first = centres[2, square], centres[1, square] - side // 2 * centres[2, square]
        for down in range(side):
            row = centres[0, square] + (down - side // 2) * step
            near = min(max(row, 0), height - 1)
            for across in range(side):
                column = first + across * step
                rows[at], columns[at] = near, min(max(column, 0), width - 1)
                flags[at] = (near == row) & (np.uint64(column) < np.uint64(width))
                at += np.uint64(1)
