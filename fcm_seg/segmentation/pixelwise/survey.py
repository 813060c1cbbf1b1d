"""What a fit keeps of each image, and the denoised colours that it makes of that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.denoise import SMOOTHING_REACH, Denoiser, without_spikes
from fcm_seg.imaging.denoise_strength import Probes, draw_probes, extent_of, noise_level
from fcm_seg.imaging.lighting import Lighting
from fcm_seg.imaging.sampling import Squares, draw_marks, draw_sample, draw_squares, squares_at
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.segmentation.grouping import choose_colour
from fcm_seg.segmentation.pixelwise.marks import on_spine
from fcm_seg.segmentation.pixelwise.phases import Census, Digest, take_census
from fcm_seg.segmentation.pixelwise.recipe import PixelRecipe, lighting_of
from fcm_seg.segmentation.pixelwise.weights import Weighting
from fcm_seg.segmentation.settings import Settings

_SINGLE_PIXELS = 2**16, 2**18  # a sixteenth of the image, within these limits
_PIXELS_IN_SQUARES, _CORE = 2**15, 4
_MARGIN = SMOOTHING_REACH + 2  # one more for cutting spikes, and one to compare denoised neighbours
_MOST_MARKED, _FEWEST_MARKED = 1024, 64  # in all, and for each class
_DETAIL = 0.02  # of the extent
_SPECKLED = 2e-3  # spikes beyond this share of the pixels are noise, and no longer a few faults


class Part(NamedTuple):
    """Some pixels of one image: its sample, or the marks of one class."""

    info: ImageInfo
    lighting: Lighting | None
    squares: Squares
    number: int = 0
    spine: np.ndarray | None = None  # for marks


@dataclass(frozen=True, eq=False)
class Survey:
    """The pooled sample, with marked pixels among the others.

    Attributes
    ----------
    recipe : PixelRecipe
        As far as the colours go: without warp and position.
    colours : (colours, n) float32
        Denoised and evenly lit.
    noise : float
        The noise that they had.
    blending : (n,) float32 or None
        Their slopes on blurred edges, where their surroundings were read.
    is_spike : (n,) bool
    parts : list of Part
        In the order of the colours.
    """

    recipe: PixelRecipe
    colours: np.ndarray
    noise: float
    blending: np.ndarray | None
    is_spike: np.ndarray
    parts: list[Part]

    @cached_property
    def extent(self) -> float:
        """The size of the colours' range."""
        return extent_of(self.colours, ~self.is_spike)

    @cached_property
    def purity(self) -> np.ndarray:
        """(n,) float32: near 0 on blurred edges, and 1 elsewhere."""
        if self.blending is None or not self.extent:
            return np.ones(len(self.is_spike), np.float32)
        return np.asarray(1 / (1 + np.square(self.blending * np.float32(48 / self.extent))))

    @cached_property
    def weights(self) -> np.ndarray:
        """(n,) float32: 1, or less for outliers."""
        usable = ~self.is_spike
        return Weighting.of(self.colours, usable, self.noise, by_tint=False)(self.colours) * usable

    def digest(self, factors: np.ndarray | float = 1) -> Digest:
        """Of the colours, with their weights times these factors."""
        return Digest.of(self.colours, self.weights * factors, len(self.colours), self.extent)

    @cached_property
    def pure_digest(self) -> Digest:
        """Of the colours away from blurred edges."""
        return self.digest(self.purity)

    @cached_property
    def census(self) -> Census:
        return take_census(self.pure_digest, self.colours)

    def features(self, recipe: PixelRecipe) -> np.ndarray:
        """(d, n) float32 under a recipe that adds a warp or position."""
        features = np.empty((len(recipe.feature_names), self.colours.shape[1]), np.float32)
        features[: len(self.colours)] = self.colours
        recipe.warp(features)
        for part, span in zip(self.parts, _spans(self.parts), strict=True):
            recipe.place(features[:, span], part.info, part.squares.rows, part.squares.columns)
        return features

    def marks(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each marked class, the indices of its pixels and how near each is to its stroke's spine."""
        found: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        for part, span in zip(self.parts, _spans(self.parts), strict=True):
            if part.spine is not None:
                found.setdefault(part.number, []).append((np.arange(span.start, span.stop), part.spine))
        marks = {}
        for number, pairs in sorted(found.items()):
            indices, spine = (np.concatenate(each) for each in zip(*pairs, strict=True))
            few = slice(None, None, -(-len(indices) // _marked_per_class(len(found))))
            marks[number] = indices[few], spine[few]
        return marks


def _marked_per_class(classes: int) -> int:
    return max(_FEWEST_MARKED, _MOST_MARKED // max(2, classes))


def _spans(parts: list[Part]) -> list[slice]:
    ends = np.cumsum([len(part.squares.rows) for part in parts]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def take_survey(annotated_planes: Sequence[AnnotatedPlane], settings: Settings) -> Survey:
    """Sample each plane, going through them once, and measure and denoise the pool."""
    in_squares = bool(settings.smoothing or settings.resist_outliers)
    parts: list[Part] = []
    probes: list[Probes] = []
    grain = 1
    for annotated in annotated_planes:
        single = int(np.clip(annotated.info.height * annotated.info.width // 16, *_SINGLE_PIXELS))
        share = max(256, (_PIXELS_IN_SQUARES if in_squares else single) // len(annotated_planes))
        if in_squares:
            probes.append(
                draw_probes(annotated, share // 16, probes[0]) if probes else draw_probes(annotated)
            )
            grain = probes[0].grain
        parts += _parts(annotated, settings, share, _MARGIN * in_squares, grain)
    pixels = _joined([part.squares.pixels for part in parts], axis=0)
    colour = choose_colour(parts[0].info, pixels, settings)
    parts = [part._replace(lighting=None) if colour.black_level else part for part in parts]
    parts = [part for part in parts if len(part.squares.rows)]
    if in_squares:
        colours, blending, is_spike, noise, denoiser = _denoised(parts, probes, colour, settings)
    else:
        colours, blending, is_spike = colour.points(pixels), None, np.zeros(len(pixels), bool)
        noise, denoiser = 0.0, Denoiser()

    samples = [part for part in parts if not part.number]
    evens_lighting = 2 * sum(part.lighting is not None for part in samples) > len(samples)
    denoiser = replace(denoiser, grain=grain)
    recipe = PixelRecipe(colour, denoiser=denoiser, evens_lighting=evens_lighting)
    for part, span in zip(parts, _spans(parts), strict=True):
        if part.lighting:
            part.lighting.even_out(colours[:, span], colour, part.squares.rows, part.squares.columns)
    return Survey(recipe, colours, noise, blending, is_spike, parts)


def _parts(annotated: AnnotatedPlane, settings: Settings, count: int, margin: int, grain: int) -> list[Part]:
    def draw() -> Squares:
        if margin:
            return draw_squares(annotated, count, _CORE, margin, grain, settings.seed)
        rows, columns, pixels = draw_sample(annotated, count, settings.seed)
        return Squares(Block(pixels[np.newaxis], None), None, rows, columns)

    squares = annotated.image.remember(
        ("squares", annotated.exclusion_key, count, margin, grain, settings.seed), draw
    )
    lighting = lighting_of(annotated, settings)
    parts = [Part(annotated.info, lighting, squares)]
    for number, (rows, columns, _) in draw_marks(annotated, _marked_per_class(len(annotated.marked))).items():
        squares = squares_at(annotated, rows, columns, 1, margin, grain)
        parts.append(
            Part(annotated.info, lighting, squares, number, on_spine(annotated, number, rows, columns))
        )
    return parts


def _denoised(
    parts: list[Part], probes: list[Probes], colour: ColourRecipe, settings: Settings
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, Denoiser]:
    """The parts' colours, their blending and which are spikes; the noise, and the denoiser for it."""
    layers = [(part.squares, part.squares.planes(colour)) for part in parts]
    raw = _joined([squares.values(planes) for squares, planes in layers])
    calm = _joined([squares.values(without_spikes(planes, 0)) for squares, planes in layers])
    extent, grain = extent_of(calm), probes[0].grain
    probed = np.concatenate([each.pixels for each in probes])
    noise = noise_level(colour.planes(Block(probed, None)), extent) if len(probed) else 0.0
    height = max(3.5 * noise, extent / 4)
    jumps = np.abs(raw - calm).max(axis=0)
    is_spike = jumps > height
    spikes = int(np.count_nonzero(is_spike))
    # Spikes that are so many, or a coarse grain wide, are the picture.
    if spikes > len(is_spike) / 4 or grain > 2 or not settings.resist_outliers:
        is_spike[:], spikes = False, 0
    enough = max(20, _SPECKLED * len(is_spike))
    is_speckled = bool(settings.smoothing) and spikes > enough
    if is_speckled:  # the tips of fine strokes are spikes too, but fade into their neighbours
        around = _joined([squares.surroundings(planes) for squares, planes in layers])
        is_abrupt = jumps + 1.5 * noise >= 0.99 * np.abs(raw - around).max(axis=0)
        is_speckled = bool(np.count_nonzero(is_spike & is_abrupt) > 0.75 * enough)
    # Beyond the usual amount, smoothing takes on fine detail too, even where there is no noise.
    level = max(noise * settings.smoothing, extent * _DETAIL * (settings.smoothing - 1))
    denoiser = Denoiser.of(level, extent, height * is_speckled)
    layers = [(squares, denoiser.apply(planes)) for squares, planes in layers]
    colours = _joined([squares.values(planes) for squares, planes in layers])
    blending = _joined([squares.blending(planes) for squares, planes in layers])
    return colours, blending, is_spike, noise, denoiser


def _joined(arrays: list[np.ndarray], axis: int = -1) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)
