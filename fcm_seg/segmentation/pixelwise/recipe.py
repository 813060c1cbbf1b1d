"""How the features of single pixels are made, and a model laid over one plane's."""

from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.denoise import ABSENT, Denoiser, with_gaps
from fcm_seg.imaging.lighting import Lighting, find_lighting
from fcm_seg.imaging.position import POSITION_NAMES, Extent, coordinate
from fcm_seg.imaging.sampling import Squares, draw_marks, draw_sample, draw_squares, squares_at
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.pixelwise.marks import on_spine, with_strange_colours
from fcm_seg.segmentation.pixelwise.predictions import PixelPrediction, RimPrediction
from fcm_seg.segmentation.pixelwise.rims import LONGEST_STRIDE, STRIDES, are_worth_finding
from fcm_seg.segmentation.pixelwise.stretch import Stretch
from fcm_seg.segmentation.pixelwise.tone import Tone
from fcm_seg.segmentation.settings import Settings

_POINTS_SHOWN = 2**14
_LOOKED_AT = 256  # strides across
_MARKS_READ = 512  # for each class


@dataclass(frozen=True, eq=False)
class PixelRecipe:
    """Colour, denoising, lighting, a tone curve or a stretch, and position, in that order."""

    colour: ColourRecipe
    extent: Extent | None = None
    denoiser: Denoiser = Denoiser()  # noqa: RUF009 (it is frozen)
    tone: Tone | None = None
    stretch: Stretch | None = None
    evens_lighting: bool = False  # in every image, since it had to be done in those that were fitted
    rim_stride: int = 0  # the step at which blurred edges are followed to their two sides; 0 is off

    def __post_init__(self) -> None:
        shapes = {self.tone and self.tone.ground.shape, self.stretch and self.stretch.middle.shape}
        if shapes - {None, (len(self.colour.names),)}:
            raise ValueError("The tone curve or the stretch does not match the colours.")
        if not 0 <= self.rim_stride <= LONGEST_STRIDE:
            raise ValueError("The width of the edges is out of range.")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.colour.names + (POSITION_NAMES if self.extent else ())

    @property
    def spare(self) -> int:
        """How many features follow the colours."""
        return len(POSITION_NAMES) if self.extent else 0

    def warp(self, features: np.ndarray) -> None:
        """Apply the tone curve or the stretch to contiguous (d, n) features, in place."""
        if warp := self.tone or self.stretch:
            warp.apply(features[: len(self.colour.names)])

    def place(self, features: np.ndarray, info: ImageInfo, rows: np.ndarray, columns: np.ndarray) -> None:
        """Fill in the position of (d, ...) features. Rows and columns broadcast."""
        if self.extent:
            features[-2] = coordinate(rows, info.height, self.extent[0])
            features[-1] = coordinate(columns, info.width, self.extent[1])

    def colours_of(self, centres: np.ndarray) -> np.ndarray:
        """(c, colours): where (c, d) centres lie in the colour space, before `warp`."""
        colours = centres[:, : len(self.colour.names)]
        return warp.undone(colours) if (warp := self.tone or self.stretch) else colours

    def predictor(
        self, annotated: AnnotatedPlane, prototypes: Prototypes, settings: Settings
    ) -> "PixelPredictor":
        lighting = None if self.colour.black_level else lighting_of(annotated, settings, self.evens_lighting)
        return PixelPredictor(self, annotated, prototypes, lighting)


def lighting_of(annotated: AnnotatedPlane, settings: Settings, always: bool = False) -> Lighting | None:
    """The lighting that the settings divide out of this plane."""
    if settings.lighting == "off":
        return None
    return find_lighting(annotated, settings.channels, always or settings.lighting == "on")


@dataclass(frozen=True)
class PixelPredictor:
    recipe: PixelRecipe
    annotated: AnnotatedPlane
    prototypes: Prototypes
    light: Lighting | None

    @property
    def halo(self) -> int:
        return self.recipe.denoiser.halo + STRIDES * self.recipe.rim_stride

    def predict(self, window: Window, step: int) -> PixelPrediction | RimPrediction:
        stride = round(self.recipe.rim_stride / step)
        if not stride:
            return self.predict_by_colour(window, step)
        wider = window.grown(STRIDES * stride * step).clipped_on_grid(self.annotated.info.window, step)
        prediction, colours = self.predict_by_colour(wider, step), len(self.recipe.colour.names)
        return RimPrediction(
            prediction, window.slices_in(wider, step), colours, stride, self.recipe.denoiser.level
        )

    def rims_matter(self) -> bool:
        """For a fit's own clusters, going by the middle of what counts."""
        rows, columns, _ = draw_sample(self.annotated, 256)
        if not len(rows):
            return True
        row, column, stride = int(np.median(rows)), int(np.median(columns)), self.recipe.rim_stride
        middle = (
            Window(row, column, row, column)
            .grown(_LOOKED_AT // 2 * stride)
            .clipped_on_grid(self.annotated.info.window, stride)
        )
        prediction = self.predict(middle, stride)
        assert isinstance(prediction, RimPrediction)
        before, after = prediction.wider.labels()[prediction.part], prediction.labels()
        counts = True if prediction.valid is None else prediction.valid
        return are_worth_finding(before * counts, after * counts, self.prototypes.centres)

    def predict_by_colour(self, window: Window, step: int) -> PixelPrediction:
        denoiser = self.recipe.denoiser
        return self._predict(window, step, replace(denoiser, grain=max(1, denoiser.grain // step)))

    def _predict(self, window: Window, step: int, denoiser: Denoiser) -> PixelPrediction:
        recipe = self.recipe
        if denoiser.halo:
            features, valid = self._denoised(window, step, denoiser)
        else:
            block = self.annotated.read(window, step)
            features, valid = recipe.colour.planes(block, recipe.spare), block.valid
        rows = np.arange(window.top, window.bottom, step)[:, np.newaxis]
        self._complete(features, rows, np.arange(window.left, window.right, step))
        with_spikes = (
            (lambda: self._predict(window, step, replace(denoiser, spike=0))) if denoiser.spike else None
        )
        return PixelPrediction(
            features.reshape(len(features), -1), window.shape(step), valid, self.prototypes, with_spikes
        )

    def _denoised(
        self, window: Window, step: int, denoiser: Denoiser
    ) -> tuple[np.ndarray, np.ndarray | None]:
        wanted = window.grown(denoiser.halo * step)
        there = wanted.clipped_on_grid(self.annotated.info.window, step)
        block = self.annotated.read(there, step)
        planes = with_gaps(self.recipe.colour.planes(block), block.valid)
        if there != wanted:
            planes, inside = np.full((len(planes), *wanted.shape(step)), ABSENT), planes
            planes[:, *there.slices_in(wanted, step)] = inside
        features = np.empty((len(planes) + self.recipe.spare, *window.shape(step)), np.float32)
        features[: len(planes)] = denoiser.apply(planes)[:, *window.slices_in(wanted, step)]
        valid = None if block.valid is None else block.valid[window.slices_in(there, step)]
        if valid is not None:
            np.copyto(features, 0, where=~valid)
        return features, valid

    def _complete(self, features: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        if self.light:
            self.light.even_out(features[: len(self.recipe.colour.names)], self.recipe.colour, rows, columns)
        self.recipe.warp(features.reshape(len(features), -1))
        self.recipe.place(features, self.annotated.info, rows, columns)

    def lighting(self) -> np.ndarray | None:
        return self.light.picture(*self.annotated.info.window.shape()) if self.light else None

    def points(self) -> tuple[np.ndarray, np.ndarray | None]:
        denoiser = self.recipe.denoiser
        core = 2 if denoiser.halo else 1
        squares = draw_squares(self.annotated, _POINTS_SHOWN, core, denoiser.halo, denoiser.grain, seed=0)
        return self._features_of(squares), None

    def corrected(self) -> "PixelPredictor":
        denoiser, marked = self.recipe.denoiser, {}
        for number, (rows, columns, _) in draw_marks(self.annotated, _MARKS_READ).items():
            squares = squares_at(self.annotated, rows, columns, 1, denoiser.halo, denoiser.grain)
            marked[number] = self._features_of(squares), on_spine(self.annotated, number, rows, columns)
        return replace(self, prototypes=with_strange_colours(self.prototypes, marked))

    def _features_of(self, squares: Squares) -> np.ndarray:
        recipe = self.recipe
        colours = squares.values(replace(recipe.denoiser, grain=1).apply(squares.planes(recipe.colour)))
        features = np.pad(colours, [(0, recipe.spare), (0, 0)])
        self._complete(features, squares.rows, squares.columns)
        return features
