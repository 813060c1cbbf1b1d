"""What exposure is judged by: the mean colours of small squares, spread evenly over an image or a volume."""

import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.exposure_fit import BINS, SPANNED, bulk
from fcm_seg.features.lighting import Lighting, LightingField
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample, evenly_spaced, squares_at
from fcm_seg.imaging.source import Block, ImageInfo, PixelSource
from fcm_seg.settings import Settings

_SQUARES, _MOST_VALUES = 2048, 2**15
_VOLUME_PLANES = 8
_MOST_STAINS = 8  # more channels are a spectrum, with one exposure
_EVENNESS = 0.03  # of the commonest colour's density: rarer colours are weighted up no further
_STEEP = 0.02  # of the colours' range: a square that varies by more, beyond its noise, lies on an edge
_NOISE_ALONE = 1.6  # the spread of the squares' means, as a multiple of what their noise would give
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, -1 / 2, 0], [1 / 4, 1 / 4, -1 / 2]])
_LAB_BLACK = -8.0  # about where L* would reach 0 without sRGB's straight toe
# A volume's sample reads several planes, so it is kept here, where `Image.remember` cannot evict it.
_volumes: WeakKeyDictionary[PixelSource, tuple[object, "ExposureSample"]] = WeakKeyDictionary()


class Band(NamedTuple):
    """Colour features that share a gain and an offset."""

    axes: np.ndarray  # (1 or 3, d): what is compared, lightness first
    scaled: np.ndarray  # (d,) bool: the features that the gain acts on
    grey: np.ndarray  # (d,): what an offset of 1 adds to the features
    black: float = 0.0
    is_bounded: bool = True  # whether lightness is clipped at 0 and 100


def bands_of(colour: ColourRecipe) -> list[Band]:
    """One for a picture or a spectrum, and one for each stain, since stains bleach at their own rates."""
    each, every = np.eye(len(colour.names)), np.ones(len(colour.names), bool)
    if colour.has_tints and colour.space == "lab":
        return [Band(each, every, each[0], _LAB_BLACK)]
    if colour.has_tints:  # saturation and hue are ratios
        return [Band(each[:1], each[0] > 0, each[0])]
    if colour.space == "rgb" and colour.mixing is None:
        return [Band(_OPPONENTS, every, np.ones(3))]
    if colour.space == "raw" and colour.mixing is None and len(each) <= _MOST_STAINS:
        return [Band(axis[np.newaxis], axis > 0, axis) for axis in each]
    grey = np.eye(3)[0] if colour.space in ("lab", "hsv") else np.ones(len(colour.channels))
    grey = grey if colour.mixing is None else colour.mixing @ grey
    return [Band(grey[np.newaxis] / (grey @ grey or 1), every, grey, is_bounded=colour.space == "grey")]


class Tones(NamedTuple):
    """One band of a sample."""

    points: np.ndarray  # (1 or 3, n)
    weights: np.ndarray  # (n,), adding up to 1
    is_blend: np.ndarray  # (n,) bool: the square lies on an edge
    noise: float  # of a point
    is_blank: bool  # nothing but noise

    @classmethod
    def of(cls, squares: np.ndarray) -> "Tones":
        """From (d, n, 9) values. Blends weigh little, and rare colours more, so that a small phase counts."""
        points = squares @ np.full(9, 1 / 9, np.float32)
        deviations = squares[0] - points[0, :, np.newaxis]
        variances = np.einsum("nk,nk->n", deviations, deviations).astype(float) / 8
        calm = float(np.partition(variances, usual := 2 * len(variances) // 5)[usual])
        low, high = bulk(points[0])
        purity = 1 / (1 + np.square(variances / (4 * calm + (_STEEP * (high - low)) ** 2 + 1e-20)))
        bins = (points[0].astype(float) - low) * (SPANNED / (high - low or 1)) + (BINS - SPANNED) / 2
        bins = bins.clip(0, BINS - 1).astype(np.intp)
        density = np.convolve(np.bincount(bins, purity, BINS), [1, 4, 6, 4, 1], "same")
        weights = purity * ((density + _EVENNESS * density.max()) ** -0.5)[bins]
        noise = (calm / 8) ** 0.5
        is_blank = points[0].std() <= _NOISE_ALONE * noise + 1e-6 * abs(high)
        if is_blank and len(points) > 1:
            is_blank = points[1:].var(axis=1).sum() <= squares[1:].var(axis=2).mean(axis=1).sum() / 2 + 1e-6
        return cls(points.astype(float), weights / weights.sum(), purity < 0.75, noise, bool(is_blank))


class _Layer(NamedTuple):
    pixels: np.ndarray  # (n, 9, C), as stored
    rows: np.ndarray
    columns: np.ndarray
    lighting: LightingField | None


@dataclass(frozen=True, eq=False)
class ExposureSample:
    """The slices of a volume share one, so that a slice which is out of focus or empty stays dim."""

    info: ImageInfo
    layers: tuple[_Layer, ...]  # none if no pixel counts
    digest: int

    @classmethod
    def of(
        cls, annotated: AnnotatedPlane, settings: Settings, least_lighting: float = 0.0, grain: int = 1
    ) -> "ExposureSample":
        """The pixels of a square lie `grain` apart."""
        image, planes = annotated.image, sampled_planes(annotated)
        key = (
            "exposure",
            annotated.exclusion_key,
            settings.lighting,
            settings.channels,
            least_lighting,
            planes,
            grain,
        )

        def draw() -> ExposureSample:
            count = max(256, min(_SQUARES, _MOST_VALUES // image.info.channels)) // len(planes)
            slices = (replace(annotated, image=image.at(plane)) for plane in planes)
            drawn = (_layer(each, count, grain, settings, Lighting(least_lighting)) for each in slices)
            layers = tuple(layer for layer in drawn if len(layer.rows))
            return cls(image.info, layers, zlib.crc32(b"".join(layer.pixels.tobytes() for layer in layers)))

        if len(planes) == 1:
            return image.remember(key, draw)
        known = _volumes.get(image.source)
        if not known or known[0] != key:
            known = _volumes[image.source] = key, draw()
        return known[1]

    @property
    def pixels(self) -> np.ndarray:
        """(n, C): the middles of the squares, as stored."""
        return np.concatenate([layer.pixels[:, 4] for layer in self.layers])

    def tones(self, colour: ColourRecipe) -> list[Tones]:
        """The `Tones` of each band, with uneven lighting divided out."""
        parts = []
        for pixels, rows, columns, lighting in self.layers:
            parts.append(colour.planes(Block(pixels, None)))
            if lighting and not colour.black_level:
                lighting.even_out(parts[-1], colour, rows[:, np.newaxis], columns[:, np.newaxis])
        squares = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        return [
            Tones.of(np.einsum("ad,dnk->ank", band.axes.astype(np.float32), squares))
            for band in bands_of(colour)
        ]


def sampled_planes(annotated: AnnotatedPlane) -> tuple[int, ...]:
    """The planes that are sampled for this one: a few along z, or else itself."""
    axes, plane = dict(annotated.info.plane_axes), annotated.image.plane
    if "z" not in axes or annotated.image.is_lazy:
        return (plane,)
    count, sizes = min(axes["z"], _VOLUME_PLANES), tuple(axes.values())
    place = dict(zip(axes, np.unravel_index(plane, sizes), strict=True))
    depths = evenly_spaced(axes["z"], count)
    return tuple(int(np.ravel_multi_index(tuple((place | {"z": z}).values()), sizes)) for z in depths)


def _layer(
    annotated: AnnotatedPlane, count: int, grain: int, settings: Settings, lighting: Lighting
) -> _Layer:
    rows, columns, middles = draw_sample(annotated, count)
    if not len(rows):
        return _Layer(middles, rows, columns, None)
    pixels, valid = squares_at(annotated, rows, columns, 1, grain).block
    pixels = pixels.reshape(len(rows), 9, -1)
    squares, places = np.divmod(np.flatnonzero(~np.asarray(valid)), 9)
    pixels[squares, places] = middles[squares]
    field = None if settings.lighting == "off" else lighting.measure(annotated, None, settings)
    return _Layer(pixels, rows, columns, field)
