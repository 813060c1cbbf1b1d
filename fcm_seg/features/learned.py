"""A learned distance: colour and texture become each class's probability, and those are clustered.

A class's centre lies at the corner where its own probability is 1, so the distance to it measures how unlike
the class's examples a pixel is, and the FCM formula keeps its meaning.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fcm_seg.clustering.logistic import chances_of, softmax
from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.compiled import kernel
from fcm_seg.features import texture_filters as filters
from fcm_seg.features.network import NetworkFeatures, Tokens
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.step import FeatureBlock, Step
from fcm_seg.features.texture import LEVELS, ImageTexture, Pyramid, TextureFilters
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.interpolation import GridAxis, interpolated
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.matrices import mix
from fcm_seg.network.dinov2 import FEATURES
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel

f32 = np.float32
_LIKENESS = "likeness"
NOVELTY_LEVEL = 4  # texture is compared with that of the examples from this level up
_SUMMED = 3  # the scores of this level and those above are summed once for an image
_CONTEXT_LEVEL = 4  # the level on whose cells the classes of the surroundings are counted
_STRIP = 2**16  # cells
_RARE = 0.02  # a class's share of the surroundings counts as at least this
_AT_ONCE = 512


class LearnedDistance(Step, frozen=True, tag="learned_distance"):
    """A multinomial logistic regression on a pixel's colour and on the texture around it.

    Attributes
    ----------
    palette : (c, d)
        Colours, in which a pixel's fuzzy memberships are features too, so that a class can have several.
    softness : float
        Added to each squared distance from the palette.
    colour_weights : (classes, c + d + 1)
        Of those memberships, the colours themselves, and 1.
    texture_weights : (classes, features of the `bank`)
    context : float
        The power of a class's share of the surroundings that multiplies its probability.
    height : float
        A probability of 1, in the units of the colours.
    examples, example_scales : (e, f) and (f,)
        For misfit: the coarse textures of the strokes, and the factors that scale features like them.
    summary : str
        The sentence of `describe`.
    network_weights : (classes, features of the network), optional
        Where `NetworkFeatures` is the step before.
    """

    setting: ClassVar[str] = "learned_distance"
    bank: TextureFilters
    palette: np.ndarray
    softness: float
    colour_weights: np.ndarray
    texture_weights: np.ndarray
    context: float
    height: float
    examples: np.ndarray
    example_scales: np.ndarray
    summary: str = ""
    network_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        coarse = sum(feature.level >= NOVELTY_LEVEL for feature in self.bank.features)
        classes = len(self.texture_weights)
        if not (
            self.palette.ndim == self.examples.ndim == 2
            and self.palette.size * self.examples.size * classes
            and self.colour_weights.shape == (classes, sum(self.palette.shape) + 1)
            and self.texture_weights.shape == (classes, len(self.bank.features))
            and self.examples.shape[1:] == self.example_scales.shape == (coarse,)
            and (self.network_weights is None or self.network_weights.shape == (classes, FEATURES))
            and 0 < self.softness < 1e30
            and 0 <= self.context <= 2
            and 0 < self.height < 1e15
        ):
            raise ValueError("The learned distance does not match its features.")

    @property
    def added_features(self) -> tuple[str, ...]:
        return tuple(f"{_LIKENESS} {number}" for number in range(1, len(self.texture_weights) + 1))

    def can_follow(self, colours: int, features: int) -> bool:
        return self.bank.axes.shape[1] == colours + 1 and self.palette.shape[1] == features

    def measure_after(
        self, annotated: AnnotatedPlane, earlier: Pipeline, settings: Settings
    ) -> "TextureScores":
        network = None
        if self.network_weights is not None:
            network = earlier.measured[NetworkFeatures].mapped(self.network_weights)
            earlier = replace(earlier, steps=earlier.steps[:-1])
        return TextureScores(self, ImageTexture(self.bank, annotated, earlier), earlier, network)

    def apply(self, block: FeatureBlock, measured: "TextureScores") -> None:
        flat, features = block.values.reshape(len(block.values), -1), self.palette.shape[1]
        scores = measured.at(block.rows, block.columns).reshape(len(self.texture_weights), -1)
        self.add_colour_scores(flat[:features], scores)
        softmax(scores, f32(self.height), flat[features:])

    def add_colour_scores(self, colours: np.ndarray, scores: np.ndarray) -> None:
        _add_palette_scores(
            colours, as_float32(self.palette), f32(self.softness), as_float32(self.colour_weights), scores
        )

    def describe(self, measured: "TextureScores") -> str:
        return self.summary


@dataclass(frozen=True, eq=False)
class _Sums:
    """A pyramid, with the `terms` for `Pyramid.summed` that give the classes' scores."""

    pyramid: Pyramid
    terms: dict[int, np.ndarray]

    def on_grid(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.pyramid.summed(1, *self.pyramid.cells(rows, columns, 1), self.terms)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        scores = self.pyramid.read(self.terms[_SUMMED], _SUMMED, rows, columns)
        for level in range(1, _SUMMED):
            features = self.pyramid.read(self.pyramid.levels[level], level, rows, columns)
            mix(features, self.terms[level], scores)
        return scores


class TextureScores:
    """What texture, a network and context add to each class's score, anywhere in one plane."""

    def __init__(
        self, step: LearnedDistance, texture: ImageTexture, earlier: Pipeline, network: Tokens | None
    ) -> None:
        self.step, self.texture, self._pointwise, self._network = step, texture, earlier.pointwise, network
        self._weights = step.bank.by_level(step.texture_weights)
        self._whole = texture.whole and self._sums(texture.whole)

    def within(self, window: Window) -> "TextureScores":
        if self._whole:
            return self
        return TextureScores(self.step, self.texture.within(window), self._pointwise, self._network)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(classes, h, w) at (h, 1) rows and (w,) columns, or (classes, n) at n places."""
        if whole := self._whole:
            return whole.on_grid(rows[:, 0], columns) if rows.ndim == 2 else whole.at(rows, columns)
        scores = np.empty((len(self.step.texture_weights), *np.broadcast(rows, columns).shape), f32)
        if rows.ndim == 2:
            for pyramid, down, across in self.texture.gridded(rows[:, 0], columns):
                scores[:, down, across] = self._sums(pyramid).on_grid(rows[down, 0], columns[across])
        else:
            for pyramid, own in self.texture.scattered(rows, columns):
                scores[:, own] = self._sums(pyramid).at(rows[own], columns[own])
        return scores

    def novelty(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(h, w) on a grid: the squared distance from the coarse texture to the nearest that was taught."""
        novelty = np.empty((len(rows), len(columns)), f32)
        examples, scales = Prototypes.of(self.step.examples), as_float32(self.step.example_scales)
        for pyramid, down, across in self.texture.gridded(rows, columns):
            places = pyramid.cells(rows[down], columns[across], NOVELTY_LEVEL)
            firsts = [max(0, int(each[0])) for each in places]
            cells = [np.arange(first, int(each[-1]) + 2) for first, each in zip(firsts, places, strict=True)]
            features = pyramid.on_cells(NOVELTY_LEVEL, *cells)
            distances = examples.nearest_distance(features.reshape(len(scales), -1) * scales[:, np.newaxis])
            axes = (GridAxis.at(each - own[0], len(own)) for each, own in zip(places, cells, strict=True))
            novelty[down, across] = interpolated(distances.reshape(1, *features.shape[1:]), *axes)[0]
        return novelty

    def _sums(self, pyramid: Pyramid) -> _Sums:
        """The coarse levels added up, with each class's share of the surroundings as a prior."""
        height, width = pyramid.levels[_SUMMED].shape[1:]
        coarse = np.empty((len(self.step.texture_weights), height, width), f32)
        fine = {level: self._weights[level] for level in range(1, _SUMMED)}
        sums, annotated = _Sums(pyramid, fine | {_SUMMED: coarse}), self.texture.annotated
        strips = Window(0, 0, height, width).split(max(1, _STRIP // width), width)
        rows, columns = (
            places.clip(max=side - 1)
            for places, side in zip(
                pyramid.pixels(_CONTEXT_LEVEL), annotated.info.window.shape(), strict=True
            )
        )

        def add_up(strip: Window) -> None:
            down = np.arange(strip.top, strip.bottom)
            coarse[:, *strip.slices()] = pyramid.summed(_SUMMED, down, np.arange(width), self._weights)

        def chances(down: np.ndarray) -> np.ndarray:
            scores = sums.on_grid(down, columns).reshape(len(coarse), -1)
            y, x = down.repeat(len(columns)), np.tile(columns, len(down))
            pixels, valid = annotated.gather(y, x)
            block = Block(pixels[np.newaxis], None if valid is None else valid[np.newaxis])
            self.step.add_colour_scores(self._pointwise.features(block, y, x)[:, 0], scores)
            counted = chances_of(2 * scores) * (True if valid is None else valid)
            return counted.reshape(len(coarse), len(down), -1)

        run_parallel(add_up, strips)
        if self._network:
            coarse += self._network.on_grid(*pyramid.pixels(_SUMMED))
        if not self.step.context:
            return sums
        bands = np.array_split(rows, min(len(strips), len(rows)))
        shares = np.concatenate(run_parallel(chances, bands), axis=1)
        for _ in LEVELS[_CONTEXT_LEVEL:]:
            shares = filters.halved(shares)
        priors = f32(self.step.context) * np.log(shares / (shares.sum(axis=0) + f32(1e-9)) + f32(_RARE))
        places = (np.arange(side) / 2 ** (LEVELS[-1] - _SUMMED) for side in (height, width))
        coarse += interpolated(priors, *map(GridAxis.at, places, priors.shape[1:]))
        return sums


def are_likenesses(names: tuple[str, ...]) -> np.ndarray:
    """Which of a recipe's features a learned distance has added."""
    return np.array([name.startswith(_LIKENESS) for name in names])


def palette_memberships(points: np.ndarray, palette: np.ndarray, softness: float) -> np.ndarray:
    """(c, n) of (d, n) points, as the step's weights see them."""
    memberships = np.zeros((len(palette), points.shape[1]), f32)
    each_alone = np.eye(len(palette), sum(palette.shape) + 1, dtype=f32)
    _add_palette_scores(as_float32(points), as_float32(palette), f32(softness), each_alone, memberships)
    return memberships


@kernel
def _add_palette_scores(
    colours: np.ndarray, palette: np.ndarray, softness: f32, weights: np.ndarray, scores: np.ndarray
) -> None:
    """scores += weights @ (memberships in the palette, colours, 1), for (d, n) colours."""
    nearness, total = np.empty((len(palette), _AT_ONCE), f32), np.empty(_AT_ONCE, f32)
    own, in_fours = np.empty(_AT_ONCE, f32), len(palette) // 4 * 4
    for start in range(0, colours.shape[1], _AT_ONCE):
        count = min(_AT_ONCE, colours.shape[1] - start)
        total[:] = 0
        for entry in range(len(palette)):
            near = nearness[entry]
            near[:] = softness
            for axis in range(len(colours)):
                row, centre = colours[axis, start:], palette[entry, axis]
                for index in range(count):
                    near[index] += (row[index] - centre) * (row[index] - centre)
            for index in range(count):
                near[index] = softness / near[index]
                total[index] += near[index]
        for index in range(count):
            total[index] = f32(1) / (total[index] + f32(1e-30))
        for number in range(len(scores)):
            own[:] = 0
            for entry in range(0, in_fours, 4):  # since writing to `own` costs the most
                a, b, c, d = weights[number, entry : entry + 4]
                one, two = nearness[entry], nearness[entry + 1]
                three, four = nearness[entry + 2], nearness[entry + 3]
                for index in range(count):
                    own[index] = (
                        own[index] + a * one[index] + b * two[index] + c * three[index] + d * four[index]
                    )
            for entry in range(in_fours, len(palette)):
                near, weight = nearness[entry], weights[number, entry]
                for index in range(count):
                    own[index] += weight * near[index]
            target, offset = scores[number, start:], weights[number, -1]
            for index in range(count):
                target[index] += own[index] * total[index] + offset
            for axis in range(len(colours)):
                row, weight = colours[axis, start:], weights[number, len(palette) + axis]
                for index in range(count):
                    target[index] += weight * row[index]
