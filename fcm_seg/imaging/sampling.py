"""Evenly spread samples of pixels, whose cost does not depend on the image's size."""

from typing import Any, NamedTuple

import numpy as np

from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.denoise import with_gaps
from fcm_seg.imaging.source import Block

_GOLDEN_STEP = 0x9E3779B9  # 2**32 over the golden ratio
_MOST_TRIED = 2**25
_MOST_VALUES = 2**21  # in all squares together, which matters with many channels
# A huge image is sampled within a few squares, the same every time, so that most of it is never decoded.
_HUGE, _HOMES, _HOME_SIDE, _HOME_MARGIN = 2**28, 192, 512, 128


class Sample(NamedTuple):
    """n valid pixels, in image order."""

    rows: np.ndarray
    columns: np.ndarray
    pixels: np.ndarray  # (n, C), as stored


class Squares(NamedTuple):
    """Sampled pixels with their surroundings, so that they can be filtered as in the whole image."""

    block: Block  # the squares stacked into one tall image; what lies outside the plane is not valid
    chosen: Any  # the sampled pixels, as indices into the flattened block; None if that holds nothing else
    rows: np.ndarray  # where they lie in the plane
    columns: np.ndarray

    @property
    def pixels(self) -> np.ndarray:
        """(n, C): the sampled pixels, as stored."""
        flat = self.block.pixels.reshape(-1, self.block.pixels.shape[2])
        return flat if self.chosen is None else flat.take(self.chosen, axis=0)

    def planes(self, colour: ColourRecipe) -> np.ndarray:
        """(colours, h, w) features of the block, ready for a `Denoiser`."""
        pixels, valid = self.block
        # Converted as one long row, since short ones are slow.
        row = Block(pixels.reshape(1, -1, pixels.shape[2]), None if valid is None else valid.reshape(1, -1))
        return with_gaps(colour.planes(row), row.valid).reshape(-1, *pixels.shape[:2])

    def values(self, planes: np.ndarray, offset: int = 0) -> np.ndarray:
        """(d, n): the sampled pixels in (d, h, w) planes made from the block."""
        return planes.reshape(len(planes), -1).take(self.chosen + offset, axis=1)

    def surroundings(self, planes: np.ndarray) -> np.ndarray:
        """(d, n): the mean of each sampled pixel's four nearest neighbours."""
        offsets = (1, -1, planes.shape[2], -planes.shape[2])
        return np.mean([self.values(planes, offset) for offset in offsets], axis=0)

    def blending(self, planes: np.ndarray) -> np.ndarray:
        """(n,): the slope at sampled pixels that lie between their neighbours, as on a blurred edge.

        It is 0 on either side of a sharp edge and at the top of a peak, where a pixel shows one material.
        """
        values, squared = self.values(planes), np.zeros(len(self.chosen), np.float32)
        for offset in (1, planes.shape[2]):
            before, after = values - self.values(planes, -offset), self.values(planes, offset) - values
            slope = np.einsum("dn,dn->n", before, after)
            if self.block.valid is not None:
                counts = self.block.valid.take(self.chosen - offset) & self.block.valid.take(
                    self.chosen + offset
                )
                slope = np.where(counts, slope, 0)
            np.fmax(squared, slope, out=squared)
        return np.sqrt(squared, out=squared)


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


def draw_sample(annotated: AnnotatedPlane, count: int, seed: int = 0) -> Sample:
    """About `count` valid pixels, however little of the image is valid. It may be empty."""
    height, width = annotated.info.window.shape()
    tried = count
    while True:
        places = spread_places(height, width, tried, seed)
        sample = sample_at(annotated, *(_at_home(height, width, *places) if tried <= 16 * count else places))
        found = len(sample.rows)
        if 2 * found >= count or 2 * tried >= min(height * width, _MOST_TRIED):
            return sample
        tried *= min(16, count // max(found, 1))


def _at_home(height: int, width: int, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if height * width <= _HUGE or min(height, width) < _HOME_SIDE:
        return rows, columns
    corners = spread_places(height // _HOME_SIDE, width // _HOME_SIDE, _HOMES, 0)
    homes = np.arange(len(rows)) * len(corners[0]) // len(rows)
    down, across = (
        corner[homes] * _HOME_SIDE + _HOME_MARGIN + places % (_HOME_SIDE - 2 * _HOME_MARGIN)
        for corner, places in zip(corners, (rows, columns), strict=True)
    )
    return down, across


def draw_marks(annotated: AnnotatedPlane, most: int) -> dict[int, Sample]:
    """For each marked class number, up to `most` of its valid marked pixels."""
    samples = {}
    for number, places in annotated.marked.items():
        sample = sample_at(annotated, *np.divmod(places[:: -(-len(places) // most)], annotated.info.width))
        if len(sample.rows):
            samples[number] = sample
    return samples


def sample_at(annotated: AnnotatedPlane, rows: np.ndarray, columns: np.ndarray) -> Sample:
    pixels, valid = annotated.gather(rows, columns)
    if valid is None or valid.all():
        return Sample(rows, columns, pixels)
    return Sample(rows[valid], columns[valid], pixels[valid])


def draw_squares(
    annotated: AnnotatedPlane, count: int, core: int, margin: int, step: int, seed: int
) -> Squares:
    """About `count` valid pixels in groups of `core` x `core`, with `margin` pixels around, `step` apart."""
    height, width = annotated.info.window.shape(step)
    area = (core + 2 * margin) ** 2
    groups = min(count // core**2, max(256, _MOST_VALUES // area // annotated.info.channels))
    if height * width > groups * area:
        rows, columns, _ = draw_sample(annotated, groups, seed)
        return squares_at(annotated, rows, columns, core, margin, step)
    # The whole image is less to filter than the squares would be, and more of its pixels come cheaply.
    pixels, valid = annotated.read(annotated.info.window, step)
    valid = np.ones((height, width), bool) if valid is None else valid
    found = max(int(np.count_nonzero(valid)), 1)
    rows, columns = spread_places(height, width, 2 * count * valid.size // found, seed)
    inside = valid[rows, columns]
    rows, columns = rows[inside], columns[inside]
    block = Block(np.pad(pixels, [(margin, margin), (margin, margin), (0, 0)]), np.pad(valid, margin))
    return Squares(
        block, (rows + margin) * (width + 2 * margin) + columns + margin, rows * step, columns * step
    )


def squares_at(
    annotated: AnnotatedPlane,
    rows: np.ndarray,
    columns: np.ndarray,
    core: int,
    margin: int,
    step: int | np.ndarray = 1,
) -> Squares:
    """The valid pixels of the `core` x `core` groups that start at these places.

    `step` is the distance between a square's pixels, for all squares or for each.
    """
    side = core + 2 * margin
    offsets = np.multiply.outer(step, np.arange(-margin, core + margin))
    down, across = (rows[:, None] + offsets)[:, :, None], (columns[:, None] + offsets)[:, None, :]
    near = down.clip(0, annotated.info.height - 1), across.clip(0, annotated.info.width - 1)
    pixels, valid = annotated.gather(*(each.ravel() for each in np.broadcast_arrays(*near)))
    counts = (near[0] == down) & (near[1] == across)
    if valid is not None:
        counts &= valid.reshape(counts.shape)
    square, y, x = np.nonzero(counts[:, margin : margin + core, margin : margin + core])
    block = Block(pixels.reshape(-1, side, pixels.shape[1]), counts.reshape(-1, side))
    chosen = (square * side + y + margin) * side + x + margin
    return Squares(block, chosen, down[square, y + margin, 0], across[square, 0, x + margin])
