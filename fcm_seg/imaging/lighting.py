"""Uneven lighting, as a smooth field that multiplies the image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.denoise import ABSENT, SMOOTHING_REACH, Denoiser, with_gaps
from fcm_seg.imaging.denoise_strength import draw_probes, extent_of, noise_level
from fcm_seg.imaging.lighting_fit import CHUNK, DEGREE, TERMS, FieldFit, quantile
from fcm_seg.imaging.sampling import Squares, draw_sample, draw_squares, squares_at
from fcm_seg.imaging.source import Block

_PLACES, _GLANCE = 4096, 1024
_NEAR, _FAR = 10, 2  # cells across the image: near pairs are mostly alike, and far ones tie it together
_EVEN, _PATCHY = 1.25, 4  # see `_unevenness`
_PICTURE_SIDE = 128


@dataclass(frozen=True, eq=False)
class Lighting:
    """A field over one image.

    Attributes
    ----------
    coefficients : (k, k) float32
        Of the field's logarithm, by powers of y and x, which run from -1 to 1 over the `box`.
    box : (2, 2) float
        The middle (row, column) of the pixels that count, and how far they reach from it.
    limits : (float, float)
        The logarithm's range over those pixels, which it is kept within elsewhere.
    """

    coefficients: np.ndarray
    box: np.ndarray
    limits: tuple[float, float]

    def gain(self, rows: np.ndarray, columns: np.ndarray, power: float = 1) -> np.ndarray:
        """The float32 factor that evens out the lighting at places, which broadcast, to some power."""
        y, x = (
            ((places - middle) / reach).astype(np.float32)
            for places, middle, reach in zip((rows, columns), *self.box, strict=True)
        )
        logarithm = polyval(x, polyval(y, self.coefficients), tensor=False)
        return np.exp(logarithm.clip(*self.limits) * -power)

    def even_out(
        self, colours: np.ndarray, recipe: ColourRecipe, rows: np.ndarray, columns: np.ndarray
    ) -> None:
        """Divide the field out of (colours, ...) features made by the recipe, in place."""
        # L*, a* and b* grow a little less than in proportion to the stored values.
        gain = self.gain(rows, columns, power=0.92 if recipe.space == "lab" else 1)
        is_cylinder = recipe.space == "hsv" and recipe.mixing is None
        colours[: 1 if is_cylinder else None] *= gain

    def picture(self, height: int, width: int) -> np.ndarray:
        """The field over an image of this size, as a small float32 picture around 1."""
        step = -(-max(height, width) // _PICTURE_SIDE)
        return 1 / self.gain(np.arange(0, height, step)[:, np.newaxis], np.arange(0, width, step))


class _Finding(NamedTuple):
    lighting: Lighting
    distorts: bool


def find_lighting(
    annotated: AnnotatedPlane, channels: tuple[int, ...] | None, always: bool
) -> Lighting | None:
    """The lighting of these channels; unless `always`, only where it evidently distorts the classes."""

    def look(closely: bool) -> _Finding | None:
        key = ("lighting", annotated.exclusion_key, channels, closely)
        return annotated.image.remember(key, lambda: (_study if closely else _glance)(annotated, channels))

    for closely in (True,) if always else (False, True):
        finding = look(closely)
        if finding is None or not (always or finding.distorts):
            return None
    return finding and finding.lighting


def _glance(annotated: AnnotatedPlane, channels: tuple[int, ...] | None) -> _Finding | None:
    """A rough field from medians of nine pixels, which is enough to clear most images."""
    rows, columns, _ = draw_sample(annotated, _GLANCE)
    squares = squares_at(annotated, rows, columns, 1, 1)
    around = np.sort(_brightness(squares.block, channels).reshape(-1, 9))
    medians = around[np.arange(len(around)), np.count_nonzero(around < ABSENT, axis=1) // 2]
    return _fitted(squares, medians, np.zeros_like(medians), closely=False)


def _study(annotated: AnnotatedPlane, channels: tuple[int, ...] | None) -> _Finding | None:
    probes = draw_probes(annotated)
    squares = draw_squares(annotated, _PLACES, 1, SMOOTHING_REACH + 1, probes.grain, seed=0)
    if not len(squares.chosen):
        return None
    planes = _brightness(squares.block, channels)
    extent = extent_of(squares.values(planes))
    planes = Denoiser.of(
        noise_level(_brightness(Block(probes.pixels, None), channels), extent), extent
    ).apply(planes)
    return _fitted(squares, squares.values(planes)[0], squares.blending(planes), closely=True)


def _brightness(block: Block, channels: tuple[int, ...] | None) -> np.ndarray:
    """(1, h, w) float32: the mean of the channels, as stored."""
    count = block.pixels.shape[2]
    wanted = [channel for channel in channels or () if channel < count] or range(count)
    total = np.zeros((1, *block.pixels.shape[:2]), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):  # pixels without data
        for channel in wanted:
            total += block.pixels[..., channel]
    return with_gaps(total / len(wanted), block.valid)


def _fitted(squares: Squares, brightness: np.ndarray, blending: np.ndarray, closely: bool) -> _Finding | None:
    if len(brightness) < CHUNK:
        return None
    top = quantile(brightness, 0.999)
    lit = np.random.default_rng(0).permutation(np.flatnonzero(brightness > top * 1e-4))
    lit = lit[: min(_PLACES, len(lit) // CHUNK * CHUNK)]
    # Where values are well below 0, that is not darkness, and nothing multiplies them.
    if not len(lit) or -quantile(brightness, 0.01) >= top / 8:
        return None
    places, brightness = np.array([squares.rows[lit], squares.columns[lit]]), brightness[lit] / top
    low, high = places.min(axis=1), places.max(axis=1)
    box = np.array([(low + high) / 2, np.maximum(high - low, 1) / 2])
    field = FieldFit(((places.T - box[0]) / box[1]).T.astype(np.float32), brightness, blending[lit] / top)
    if not closely and _unevenness(brightness, field.pairs(_NEAR)) < _EVEN:
        return None
    field.refine(_NEAR, 2, 5 if closely else 3)
    if closely:
        field.refine(_FAR, 0.7, 6)
    logarithm = field.logarithm
    coefficients = np.zeros((DEGREE + 1, DEGREE + 1), np.float32)
    coefficients[TERMS] = [-logarithm.mean(), *field.solution]
    logarithm -= logarithm.mean()
    lighting = Lighting(coefficients, box, (float(logarithm.min()), float(logarithm.max())))
    return _Finding(lighting, _distorts(field, logarithm, 1 if closely else 0.4))


def _mismatch(differences: np.ndarray) -> float:
    """How far apart the most alike fifth of some pairs are, which even among five phases are of one."""
    count = len(differences) // 5
    return float(np.partition(np.abs(differences), count)[:count].mean()) + 1e-5


def _unevenness(brightness: np.ndarray, near: tuple[np.ndarray, np.ndarray]) -> float:
    """How much worse any two pixels match than near ones do: 1 in an evenly lit mix, and high in a scene."""
    return _mismatch(np.diff(brightness)) / _mismatch(brightness[near[0]] - brightness[near[1]])


def _distorts(field: FieldFit, logarithm: np.ndarray, strictness: float) -> bool:
    brightness, (first, second) = field.brightness, field.pairs(_NEAR)
    even = brightness * np.exp(-logarithm)
    gain = _mismatch(np.diff(brightness)) / _mismatch(np.diff(even))
    left = _unevenness(even, (first, second))
    shading = quantile(logarithm, 0.98) - quantile(logarithm, 0.02)
    sway = shading * quantile(even, 0.5)
    steps = np.abs(even[first] - even[second])
    # Brightening a dim part magnifies its noise, which is no contrast.
    contrast = quantile(steps * np.exp(np.minimum(logarithm[first], 0)), 0.997)
    cells, agree = field.cells(4)[first], steps < 3 * quantile(steps, 0.3) + contrast / 100
    witnessed = np.bincount(cells, agree)[cells] > (1 + strictness) * 0.15 * np.bincount(cells)[cells]
    # Where it is beyond doubt, a slight field counts too: two of several phases may be close in brightness.
    least_sway = 0.1 if gain > 1.5 * left else 0.3 * strictness
    return (
        gain > 1.15 + 0.25 * strictness  # alike pixels agree far better without it
        and left < max(_PATCHY, gain)  # and then do so near and far, which the parts of a scene do not
        and sway > least_sway * contrast  # it is large enough to move pixels to another class
        and bool(witnessed.mean() > 0.85)  # even areas bear it out all over the image, not just in a sky
        and shading * strictness < np.log(6)  # lamps and lenses do no more
        and contrast > sway / 4.5  # something remains, so the gradient is not itself the picture
    )
