"""The training sample: what a fit keeps of its images, and its features under the steps found so far."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.clustering.counting import CountEstimate, count_groups
from fcm_seg.clustering.evidence import Evidence, Surroundings
from fcm_seg.clustering.statistics import squared_lengths
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.coreset import draw_coreset
from fcm_seg.features.noise import Probes, channel_noise, draw_probes, extent_of, noise_level
from fcm_seg.features.pipeline import WIDEST_HALO, Pipeline
from fcm_seg.features.pixel_scale import metres_of
from fcm_seg.features.step import FeatureBlock, Step, with_gaps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import Sample, Squares, draw_marks, draw_sample, mirrored, squares_around
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.settings import CORRECTIONS, Settings

_PIXELS = 2**16, 2**18  # a sixteenth of the image, within these limits
_MOST_VALUES = 2**21  # which matters with many channels
# The size of the coreset: of one image, of all together, where strokes hold every centre, and at least.
_CORESET, _POOLED_CORESET, _TAUGHT_CORESET, _FEWEST = 8192, 16384, 4000, 64
_MOST_MARKED = 1024  # pixels that are read, over all classes
_CLICKS = 200  # fewer marked pixels to a class are clicks, not strokes
_NEAR, _FAR = 0.01, 0.06  # the lags of the distant pixels, as shares of the image's side
_WIDEST = 2000  # a larger image counts as this wide, so that a huge one is read in few tiles


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """What lies around n sampled pixels."""

    squares: Callable[[int], Squares]  # with at least this margin
    distant: Block  # (4, n, C): two pixels at a short distance from each, and two at a long one
    rows: np.ndarray  # (4, n): where those lie
    columns: np.ndarray

    @classmethod
    def of(
        cls, annotated: AnnotatedPlane, sample: Sample, grain: int, key: Hashable | None
    ) -> "Neighbourhoods":
        """With a `key`, squares are read on demand and kept with the image; otherwise they are read now."""
        read = partial(squares_around, annotated, sample.rows, sample.columns, step=grain)
        widest = None if key else read(WIDEST_HALO + 1)

        def remembered(margin: int) -> Squares:
            return annotated.image.remember((key, margin, grain), lambda: read(margin))

        height, width = annotated.info.window.shape()
        side = min((height * width) ** 0.5, _WIDEST)
        near = max(5 * grain, round(_NEAR * side))
        far = max(near + grain, round(_FAR * side))
        # Steps go both ways in turn, and back from the image's edge.
        signs = np.resize([1, 1, -1, -1], len(sample.rows)), np.resize([1, -1], len(sample.rows))
        rows, columns = (
            mirrored(places + np.outer(steps, sign), length)
            for places, length, sign, steps in zip(
                sample[:2], (height, width), signs, ([near, 0, far, 0], [0, near, 0, far]), strict=True
            )
        )
        pixels, valid = annotated.gather(rows.ravel(), columns.ravel())
        valid = np.ones(rows.shape, bool) if valid is None else valid.reshape(rows.shape)
        distant = Block(pixels.reshape(*rows.shape, annotated.info.channels), valid)
        return cls((lambda _: widest) if widest else remembered, distant, rows, columns)


@dataclass(frozen=True, eq=False)
class Part:
    """Some pixels of one image: its sample, or the marks of class `number`."""

    plane: int  # the index of its image
    info: ImageInfo
    measured: dict[type[Step], Any]
    pixels: Sample
    weights: np.ndarray
    surroundings: Neighbourhoods | None  # None where the textbook method needs none
    grain: int = 1
    number: int = 0

    def features(self, colour: ColourRecipe, steps: tuple[Step, ...]) -> FeatureBlock:
        """(features, 1, n); or (features, 9, n), with the four adjacent and the four distant pixels."""
        pipeline, (rows, columns, pixels) = Pipeline(colour, steps, self.info, self.measured), self.pixels
        if not (around := self.surroundings):
            values = pipeline.features(Block(pixels[np.newaxis], None), rows, columns)
            return FeatureBlock(values, colour, self.info, rows, columns)
        squares = around.squares(pipeline.halo // self.grain + 1)
        close = pipeline.features(squares.block, rows, columns, self.grain, squares.crosses)
        # Distant pixels are only compared in bulk, in which their noise cancels.
        values = np.hstack([close, pipeline.pointwise.features(around.distant, around.rows, around.columns)])
        rows, columns = (
            np.vstack([[own] * 5, far]) for own, far in ((rows, around.rows), (columns, around.columns))
        )
        return FeatureBlock(values, colour, self.info, rows, columns)


class Noise(NamedTuple):
    level: float  # for a `Denoiser`; 0 if it is negligible
    deviations: np.ndarray  # of each colour
    extent: float  # of the colours without their spikes and their finest detail


class TrainingSample:
    """n weighted pixels, pooled from one or more planes, with marked pixels among them.

    `add` applies one more step, through the same `Pipeline` that makes the features of tiles.
    """

    def __init__(
        self,
        planes: Sequence[AnnotatedPlane],
        settings: Settings,
        kinds: Sequence[type[Step]],
        colours: dict[int, ColourRecipe] | None = None,
    ) -> None:
        """Takes the planes that `colours` names, in its order; without it, there is one plane."""
        self.planes, self._clusters = planes, settings.clusters
        self.steps: tuple[Any, ...] = ()
        self.parts: list[Part] = []
        self._probes: list[Probes] = []
        self.is_plain = not settings.resist_outliers and all(
            getattr(settings, each) == "off" for each in CORRECTIONS if each != "exposure"
        )
        self._even: list[np.ndarray] = []  # stored pixels, not weighted
        for index in colours or [0]:
            annotated = planes[index]
            measured = {kind: kind.survey(annotated, settings) for kind in kinds}
            self._draw(index, annotated, len(colours or [0]), measured, settings.seed)
        self._colours = colours or {
            0: ColourRecipe.choose(annotated.info, self._even[0], settings, self._even[1:])
        }
        self.colour = next(iter(self._colours.values()))
        weights = np.concatenate([part.weights for part in self.parts])
        self.weights = weights / weights.sum()
        self._blocks = [part.features(self._colours[part.plane], ()) for part in self.parts]
        self.is_even = self.is_plain and len(self._colours) == 1  # every pixel then weighs the same

    def _draw(self, index: int, annotated: AnnotatedPlane, among: int, measured: dict, seed: int) -> None:
        info = annotated.info
        count = min(int(np.clip(info.height * info.width // 16, *_PIXELS)), _MOST_VALUES // info.channels)
        size = max(_FEWEST, min(_CORESET, _POOLED_CORESET // among, _MOST_VALUES // 32 // info.channels))
        # Where strokes hold every centre, little is left to fit. Clicks need the sample for their colours.
        shown = [len(each) for each in annotated.marked.values()]
        if len(shown) >= (self._clusters or 2) and sum(shown) > _CLICKS * len(shown):
            size = min(size, _TAUGHT_CORESET)
        if not self.is_plain:
            first = self._probes[0] if self._probes else None
            self._probes.append(draw_probes(annotated, size // 4, first) if first else draw_probes(annotated))

        def draw() -> tuple[np.ndarray, Sample, np.ndarray]:
            even = draw_sample(annotated, max(8 * _FEWEST, count // among), seed)
            if self.is_plain:
                return even.pixels, even, np.ones(len(even.rows), np.float32)
            return even.pixels, *draw_coreset(
                annotated, even, size // (1 + self._probes[-1].is_heavy), self._probes[-1]
            )

        def keep(even: np.ndarray, sample: Sample, weights: np.ndarray, number: int, key: Hashable) -> None:
            self._even.append(even)
            if len(even):
                around = None if self.is_plain else Neighbourhoods.of(annotated, sample, self.grain, key)
                self.parts.append(Part(index, info, measured, sample, weights, around, self.grain, number))

        key = ("sample", annotated.exclusion_key, among, size, self.is_plain, self.grain, seed)
        even, sample, weights = annotated.image.remember(key, draw)
        keep(even, sample, weights / max(1, len(even)), 0, key if len(self.planes) == 1 else None)
        for number, marked in draw_marks(annotated, _most_marked(len(annotated.marked))).items():
            keep(marked.pixels, marked, np.full(len(marked.rows), 1e-6, np.float32), number, None)

    def colour_of(self, plane: int) -> ColourRecipe:
        """A plane's recipe: the model's, unless it is stored at another depth."""
        return self._colours[plane]

    def add(self, step: Step) -> None:
        self.steps += (step,)
        for name in "_values", "extent", "evidence":
            vars(self).pop(name, None)
        if step.halo:
            self._blocks = [part.features(self._colours[part.plane], self.steps) for part in self.parts]
            return
        for part, block in zip(self.parts, self._blocks, strict=True):
            if step.added_features:
                block.values = np.pad(block.values, [(0, len(step.added_features)), (0, 0), (0, 0)])
            step.apply(block, part.measured[type(step)])

    @cached_property
    def _values(self) -> np.ndarray:
        blocks = [block.values for block in self._blocks]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)

    @property
    def points(self) -> np.ndarray:
        """(features, n) float32."""
        return self._values[:, 0]

    @property
    def colours(self) -> np.ndarray:
        return self.points[: len(self.colour.names)]

    @property
    def adjacent(self) -> np.ndarray:
        """(colours, 4, n): the neighbours to the left, right, above and below, a grain away."""
        return self._values[: len(self.colour.names), 1:5]

    @property
    def distant(self) -> tuple[np.ndarray, np.ndarray]:
        """(colours, 4, n) pixels, two at a short distance and two at a long one, and which of them count."""
        valid = np.hstack(
            [np.asarray(part.surroundings.distant.valid) for part in self.parts if part.surroundings]
        )
        return self._values[: len(self.colour.names), 5:], valid

    @property
    def grain(self) -> int:
        return self._probes[0].grain if self._probes else 1

    @property
    def pixel_metres(self) -> float | None:
        """The side of a pixel of the first plane, which also sets the grain."""
        return metres_of(self.parts[0].info.pixel_size)

    @property
    def marked_classes(self) -> set[int]:
        return {part.number for part in self.parts} - {0}

    def filtered(self, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(colours, n): the pixels as a 3 x 3 filter would leave them, before any step."""
        squares = [part.surroundings.squares(1) for part in self.parts if part.surroundings]
        planes = (
            with_gaps(self._colours[part.plane].planes(each.block), each.block.valid)
            for part, each in zip(self.parts, squares, strict=True)
        )
        return np.hstack([each.values(work(values)) for each, values in zip(squares, planes, strict=True)])

    @cached_property
    def extent(self) -> float:
        """The size of the colours' range."""
        few = slice(None, None, len(self.weights) // _POOLED_CORESET | 1)
        return extent_of(self.colours[:, few], self.weights[few])

    @cached_property
    def noises(self) -> Noise:
        """The noise before any step."""
        planes = [
            colour.planes(Block(each.pixels, None))
            for each, colour in zip(self._probes, self._colours.values(), strict=False)
            if len(each.pixels)
        ]
        if not planes:
            return Noise(0.0, np.zeros(len(self.colour.names)), 0.0)
        probes = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=1)
        extent = extent_of(np.sort(probes[:, ::5], axis=2)[..., 2])  # of medians, which no spike reaches
        deviations = channel_noise(probes, extent)
        return Noise(noise_level(probes, extent, deviations), deviations, extent)

    @property
    def noise(self) -> float:
        return self.noises.level

    @cached_property
    def evidence(self) -> Evidence:
        """For scoring boundaries among the colours."""
        extent, is_whole = self.extent, np.dtype(self.colour.source_dtype).kind != "f"
        resolution, colours = max(self.noise / 4, is_whole * 70 / self.colour.white_level), self.colours
        if self.is_plain:
            few = slice(None, None, len(self.weights) // _POOLED_CORESET | 1)
            return Evidence(colours[:, few], self.weights[few] / self.weights[few].sum(), extent, resolution)
        # A pixel between its neighbours is a blend of two materials, and one unlike them all is a fault.
        steps = squared_lengths(self.adjacent - colours[:, np.newaxis])
        doubt = slopes(colours, self.adjacent) ** 2 + steps.min(axis=0) / 4
        purity = 1 / (1 + doubt * np.float32(max(extent / 48, self.noise / 5, 1e-9) ** -2))
        places = [
            np.divide(part.pixels[:2], np.c_[[part.info.height, part.info.width]]) for part in self.parts
        ]
        around = Surroundings(np.hstack(places) * 6**0.5, *self.distant)
        return Evidence(colours, self.weights, extent, resolution, purity.clip(1e-9), around)

    @cached_property
    def count(self) -> CountEstimate:
        """The automatic count. It is taken once, after the steps so far, and later steps do not change it."""
        return count_groups(self.evidence, is_noisy=self.noise > 0)

    @property
    def classes(self) -> int:
        """As many as were asked for, or as are marked if those are several, or else the estimate."""
        marked = self.marked_classes
        if self._clusters is None and len(marked) > 1:
            return len(marked)
        return max([self._clusters or self.count.classes, *marked])


def _most_marked(classes: int) -> int:
    return max(_FEWEST, _MOST_MARKED // max(2, classes))


def slopes(colours: np.ndarray, adjacent: np.ndarray) -> np.ndarray:
    """(n,): the slope at (d, n) pixels that lie between their (d, 4, n) neighbours, as on a blurred edge.

    It is 0 on either side of a sharp edge and at the top of a peak, where a pixel shows one material.
    """
    before, after = colours[:, np.newaxis] - adjacent[:, ::2], adjacent[:, 1::2] - colours[:, np.newaxis]
    return np.asarray(np.sqrt(np.einsum("dkn,dkn->kn", before, after).max(axis=0).clip(0)))
