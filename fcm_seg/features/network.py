"""A pretrained network's features: DINOv2's tokens on a coarse grid, computed once for an image.

Like texture, they are never made at full size. Whatever uses them maps them linearly on their own grid.
"""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace
from PIL import Image as Canvas

from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.pixel_scale import metres_of
from fcm_seg.features.step import FeatureBlock, Step
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.interpolation import GridAxis, interpolated, interpolated_at
from fcm_seg.imaging.levels import scaled_planes
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import ImageInfo, PixelSize
from fcm_seg.imaging.window import Window
from fcm_seg.matrices import mix, products
from fcm_seg.network.catalogue import DINOV2
from fcm_seg.network.dinov2 import FEATURES, PATCH, patch_tokens
from fcm_seg.progress import Progress, no_progress
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel, watched

_TOKENS, _AREA = 1600, 1e6  # this many up to this area; beyond, they grow with its square root
_MOST_TOKENS = 12_000
_LEAST_CELL = 3.0
_LEEWAY = 2.0  # how far a model's cell may be from that which an image would get by itself
_ONE_TILE, _TILE, _OVERLAP = 2500, 44, 8  # in tokens
_READ_SIDE = 512


@dataclass(frozen=True, eq=False)
class Tokens:
    """(k, h, w) float32 values on a grid of cells that tile an image."""

    values: np.ndarray
    shape: tuple[int, int]  # of the image

    def mapped(self, weights: np.ndarray) -> "Tokens":
        """The linear map of the values by (n, k) weights."""
        values = np.zeros((len(weights), *self.values.shape[1:]), np.float32)
        mix(self.values.reshape(len(self.values), -1), as_float32(weights), values.reshape(len(values), -1))
        return Tokens(values, self.shape)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(k, n) at n pixels."""
        return interpolated_at(self.values, *self._axes(rows, columns))

    def on_grid(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return interpolated(self.values, *self._axes(rows, columns))

    def _axes(self, *places: np.ndarray) -> list[GridAxis]:
        sides = zip(places, self.shape, self.values.shape[1:], strict=True)
        return [GridAxis.at((each + 0.5) * (cells / pixels) - 0.5, cells) for each, pixels, cells in sides]


class NetworkFeatures(Step, frozen=True, tag="network"):
    """It leaves the pixels' features as they are, and measures the `Tokens` for what follows.

    Attributes
    ----------
    name : str
        The network that the model needs.
    cell : float
        Pixels to a token, so that every image is seen at one magnification.
    pixel_metres : float, optional
        The side of those pixels.
    """

    setting: ClassVar[str] = "network"
    name: str
    cell: float
    pixel_metres: float | None = None

    def __post_init__(self) -> None:
        if self.name != DINOV2.name:
            raise ValueError(f"It needs the network {self.name}, which this version does not know.")
        if not 0 < self.cell < 1e9:
            raise ValueError("The cell of the network's features is out of range.")

    @classmethod
    def of(cls, info: ImageInfo) -> Self:
        return cls(DINOV2.name, _own_cell(info), metres_of(info.pixel_size))

    def scaled_to(self, size: PixelSize | None) -> Self:
        if not ((own := metres_of(size)) and self.pixel_metres):
            return self
        return replace(self, cell=self.cell * (self.pixel_metres / own), pixel_metres=own)

    def measure(self, annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> Tokens:
        return self.tokens(annotated, colour)

    def tokens(
        self, annotated: AnnotatedPlane, colour: ColourRecipe, progress: Progress = no_progress
    ) -> Tokens:
        own, shape = _own_cell(annotated.info), annotated.info.window.shape()
        cell = np.clip(self.scaled_to(annotated.info.pixel_size).cell, own / _LEEWAY, own * _LEEWAY)
        height, width = (min(max(1, round(side / cell)), _MOST_TOKENS) for side in shape)
        key = annotated.exclusion_key, colour.channels, colour.black_level, colour.white_level, height, width
        return annotated.image.remember(
            key, lambda: Tokens(_in_tiles(annotated, colour, (height, width), progress), shape), "network"
        )

    def apply(self, block: FeatureBlock, measured: Tokens) -> None:
        pass

    def describe(self, measured: Tokens) -> str:
        side = measured.shape[1] / measured.values.shape[2]
        return (
            f"The pretrained network {DINOV2.title} ({self.name}) gave {FEATURES} further features for each "
            f"square of {side:.0f} pixels."
        )


def principal_axes(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """(count, k) principal axes of (k, n) points, scaled so that the components' variances sum to 1."""
    shares = as_float32(weights / weights.sum())
    offsets = as_float32(points - np.einsum("kn,n->k", points, shares)[:, np.newaxis])
    variances, axes = np.linalg.eigh(products(offsets * shares, offsets))
    return as_float32(axes.T[::-1][:count] / np.sqrt(variances[-count:].sum() + 1e-6))


def _own_cell(info: ImageInfo) -> float:
    area = info.height * info.width
    return max((area / min(_TOKENS * max(area / _AREA, 1) ** 0.5, _MOST_TOKENS)) ** 0.5, _LEAST_CELL)


def _in_tiles(
    annotated: AnnotatedPlane, colour: ColourRecipe, grid: tuple[int, int], progress: Progress
) -> np.ndarray:
    """Attention costs the square of the tokens, so many are taken in tiles, which fade into each other."""
    levels = _levels(annotated, colour)
    most = _TILE if grid[0] * grid[1] > _ONE_TILE else _ONE_TILE
    tiles = list(product(*(_spans(length, most) for length in grid)))
    sums, totals = np.zeros((FEATURES, *grid), np.float32), np.zeros(grid, np.float32)
    for done, (down, across) in enumerate(tiles):
        watched(progress)(done / len(tiles))
        cells = Window(down.start, across.start, down.stop, across.stop)
        weights = np.outer(_fade(cells.height), _fade(cells.width))
        sums[:, down, across] += weights * patch_tokens(_picture(annotated, colour, levels, grid, cells))
        totals[down, across] += weights
    return np.divide(sums, totals, out=sums)


def _spans(length: int, most: int) -> list[slice]:
    count = max(1, -(-(length - _OVERLAP) // (most - _OVERLAP)))
    starts = np.linspace(0, length - _OVERLAP, count + 1).round().astype(int).tolist()
    return [slice(starts[at], starts[at + 1] + _OVERLAP) for at in range(count)]


def _fade(length: int) -> np.ndarray:
    inwards = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return as_float32(np.minimum(inwards / _OVERLAP, 1))


def _levels(annotated: AnnotatedPlane, colour: ColourRecipe) -> np.ndarray:
    """(3, channels) in per cent of white: black, white, and the usual value, which fills gaps.

    The network knows photographs, so anything else is stretched to their range.
    """
    pixels = draw_sample(annotated, 4096).pixels[:, list(colour.channels)].astype(float)
    values = (pixels - colour.black_level) * (100 / (colour.white_level - colour.black_level))
    low, high, usual = np.quantile(values, (0.001, 0.999, 0.5), axis=0) if len(values) else np.zeros((3, 1))
    if annotated.info.is_srgb:
        low, high = np.zeros_like(low), np.full_like(high, max(high.max(), 1) if high.max() < 50 else 100)
    return as_float32(np.array([low, np.maximum(high, low + 1e-6), usual]))


def _picture(
    annotated: AnnotatedPlane, colour: ColourRecipe, levels: np.ndarray, grid: tuple[int, int], cells: Window
) -> np.ndarray:
    """What the network is shown of some cells. More than three channels share red, green and blue."""
    whole = annotated.info.window
    edges = np.multiply(cells, np.tile(np.divide(whole.shape(), grid), 2))
    window = Window(*np.floor(edges[:2]).astype(int).tolist(), *np.ceil(edges[2:]).astype(int).tolist())
    step = max(1, window.width // (2 * PATCH * cells.width))
    window, (low, high, usual) = window.clipped(whole), levels[..., np.newaxis, np.newaxis]
    planes = np.empty((len(colour.channels), *window.shape(step)), np.float32)

    def reduce(part: Window) -> None:
        block = annotated.read(part)
        values = scaled_planes(block, colour.channels, colour.black_level, colour.white_level)
        if block.valid is not None:
            np.copyto(values, usual, where=~block.valid)
        planes[:, *part.slices_in(window, step)] = block_means(
            ((values - low) / (high - low)).clip(0, 1), step
        )

    run_parallel(reduce, window.split(*[-(-_READ_SIDE // step) * step] * 2))
    shown = [planes[band % len(planes) :: 3].mean(axis=0) for band in range(3)]
    canvas = Canvas.fromarray((np.dstack(shown) * 255 + 0.5).astype(np.uint8))
    return np.asarray(canvas.resize((PATCH * cells.width, PATCH * cells.height), Canvas.Resampling.BICUBIC))
