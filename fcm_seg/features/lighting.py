"""Evening out the lighting: a smooth field that multiplies the image is found and divided out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial.polynomial import polyval

from fcm_seg.clustering.statistics import ramp
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.denoise import Denoiser
from fcm_seg.features.lighting_fit import CHUNK, DEGREE, TERMS, FieldFit
from fcm_seg.features.noise import draw_probes, extent_of, noise_level
from fcm_seg.features.sample import TrainingSample, slopes
from fcm_seg.features.step import ABSENT, FeatureBlock, Step, with_gaps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample, spread_places, squares_around, squares_at
from fcm_seg.imaging.source import Block
from fcm_seg.settings import Settings

_PLACES, _ROUGH_PLACES = 4096, 1024
_MARGIN = 5  # for denoising, and one for neighbours
# `FieldFit.evidence`: what a rough fit needs for a full one to follow, and where `auto` fades in.
_PROMISING, _EVIDENT = 1.9, (2.2, 3.8)
_UNSEEN = 0.06  # the nats that the full fit may gain beyond the rough one
_PICTURE_SIDE = 128


@dataclass(frozen=True, eq=False)
class LightingField:
    """The lighting of one image.

    Attributes
    ----------
    coefficients : (k, k) float32
        Of the field's logarithm, by powers of y and x, which run from -1 to 1 over the `box`.
    box : (2, 2) float
        The middle (row, column) of the pixels that count, and how far they reach from it.
    limits : (float, float)
        The logarithm's range over those pixels, which it is kept within elsewhere.
    strength : float
        From 0 to 1: the power of the field that is divided out.
    """

    coefficients: np.ndarray
    box: np.ndarray
    limits: tuple[float, float]
    strength: float

    def gain(self, rows: np.ndarray, columns: np.ndarray, power: float = 1) -> np.ndarray:
        """The float32 factor that evens out the lighting at places, which broadcast, to some power."""
        y, x = (
            ((places - middle) / reach).astype(np.float32)
            for places, middle, reach in zip((rows, columns), *self.box, strict=True)
        )
        logarithm = polyval(x, polyval(y, self.coefficients), tensor=False)
        return np.exp(logarithm.clip(*self.limits) * -(power * self.strength))

    def even_out(
        self, colours: np.ndarray, recipe: ColourRecipe, rows: np.ndarray, columns: np.ndarray
    ) -> None:
        """Divide the field out of (colours, ...) features made by the recipe, in place."""
        # L*, a* and b* grow a little less than in proportion to the stored values.
        gain = self.gain(rows, columns, power=0.92 if recipe.space == "lab" else 1)
        is_cylinder = recipe.space == "hsv" and recipe.mixing is None
        colours[: 1 if is_cylinder else len(recipe.names)] *= gain

    def picture(self, height: int, width: int) -> np.ndarray:
        """The field over an image of this size, as a small float32 picture around 1."""
        step = -(-max(height, width) // _PICTURE_SIDE)
        return 1 / self.gain(np.arange(0, height, step)[:, np.newaxis], np.arange(0, width, step))


class Lighting(Step, frozen=True, tag="lighting"):
    """Divides out each image's own field, as strongly as that image's evidence or `least_strength` asks.

    Models of format 1 have `pairs_only`: their centres belong to fields that were not refined.
    """

    setting: ClassVar[str] = "lighting"
    least_strength: float = 0.0  # what the fitted images needed
    pairs_only: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.least_strength <= 1:
            raise ValueError("The strength of the lighting is out of range.")

    @classmethod
    def estimate(cls, sample: TrainingSample, settings: Settings) -> "Lighting | None":
        fields = [part.measured[cls] for part in sample.parts if not part.number]
        strengths = sorted(field.strength if field else 0.0 for field in fields)
        return None if sample.colour.black_level else cls(strengths[(len(strengths) - 1) // 2])

    @classmethod
    def survey(cls, annotated: AnnotatedPlane, settings: Settings) -> LightingField | None:
        return cls().measure(annotated, None, settings)

    def measure(
        self, annotated: AnnotatedPlane, colour: ColourRecipe | None, settings: Settings
    ) -> LightingField | None:
        least = 1.0 if settings.lighting == "on" else self.least_strength

        def remembered(find: Callable[..., Any], *arguments: Any) -> Any:
            key = (find, annotated.exclusion_key, settings.channels, *arguments)
            return annotated.image.remember(key, lambda: find(annotated, settings.channels, *arguments))

        field = (least or self.pairs_only or remembered(_may_be_uneven)) and remembered(
            _field, self.pairs_only
        )
        strength = max(field.strength, least) if field else 0
        return replace(field, strength=strength) if strength else None

    def apply(self, block: FeatureBlock, measured: LightingField | None) -> None:
        if measured:
            measured.even_out(block.values, block.colour, block.rows, block.columns)

    def describe(self, measured: LightingField | None) -> str | None:
        if not measured:
            return None
        low, high = np.exp(np.multiply(measured.limits, measured.strength))
        return (
            f"Uneven lighting was divided out, as a polynomial field of degree {DEGREE} that ran from "
            f"{low:.2f} to {high:.2f} times its mean."
        )


def _may_be_uneven(annotated: AnnotatedPlane, channels: tuple[int, ...] | None) -> bool:
    """Whether a rough field, from medians of nine pixels, calls for the full fit. Most images end here."""
    rows, columns, _ = draw_sample(annotated, _ROUGH_PLACES)
    around = np.sort(_brightness(squares_at(annotated, rows, columns, 1).block, channels).reshape(-1, 9))
    counts, each = np.count_nonzero(around < ABSENT, axis=1), np.arange(len(around))
    low, middle, high = (around[each, counts * quarter // 4] for quarter in (1, 2, 3))
    fit = FieldFit.of(rows, columns, middle, (high - low) / 4)
    if fit:
        fit.sharpen(roughly=True)
    # A rough field leaves most of strong shading behind, so a large gain lowers the bar.
    return bool(fit and fit.evidence(_UNSEEN) > _PROMISING - 0.8 * ramp(fit.gain, 0.15, 0.3))


def _field(
    annotated: AnnotatedPlane, channels: tuple[int, ...] | None, pairs_only: bool
) -> LightingField | None:
    probes = draw_probes(annotated)
    rows, columns = _places(annotated, probes.grain)
    if len(rows) < CHUNK:
        return None
    squares = squares_around(annotated, rows, columns, _MARGIN, probes.grain)
    planes = _brightness(squares.block, channels)
    extent = extent_of(squares.values(planes))
    if denoiser := Denoiser.of(
        noise_level(_brightness(Block(probes.pixels, None), channels), extent), extent
    ):
        planes = denoiser.filtered(planes)
    crosses = squares.crosses(planes)
    if not (fit := FieldFit.of(rows, columns, crosses[0, 0], slopes(crosses[:, 0], crosses[:, 1:]))):
        return None
    fit.match_pairs()
    if not pairs_only:
        fit.sharpen()
    strength = float(fit.pairs_agree()) if pairs_only else ramp(fit.evidence(), *_EVIDENT)
    logarithm = fit.logarithm
    coefficients = np.zeros((DEGREE + 1, DEGREE + 1), np.float32)
    coefficients[TERMS] = [-logarithm.mean(), *fit.solution]
    logarithm -= logarithm.mean()
    return LightingField(coefficients, fit.box, (float(logarithm.min()), float(logarithm.max())), strength)


def _places(annotated: AnnotatedPlane, grain: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the field is sampled; twice as densely in a small image. Saved models rely on these places."""
    (height, width), area = annotated.info.window.shape(grain), (2 * _MARGIN + 1) ** 2
    count = min(_PLACES, max(256, 2**21 // area // annotated.info.channels))
    if height * width > count * area:
        return draw_sample(annotated, count)[:2]
    valid = annotated.read(annotated.info.window, grain).valid
    valid = np.ones((height, width), bool) if valid is None else valid
    rows, columns = spread_places(height, width, 2 * _PLACES * valid.size // max(int(valid.sum()), 1), 0)
    return rows[valid[rows, columns]] * grain, columns[valid[rows, columns]] * grain


def _brightness(block: Block, channels: tuple[int, ...] | None) -> np.ndarray:
    """(1, h, w) float32: the mean of the channels, as stored."""
    count = block.pixels.shape[2]
    wanted = [channel for channel in channels or () if channel < count] or range(count)
    total = np.zeros((1, *block.pixels.shape[:2]), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):  # pixels without data
        for channel in wanted:
            total += block.pixels[..., channel]
    return with_gaps(total / len(wanted), block.valid)
