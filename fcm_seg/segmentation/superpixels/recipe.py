"""The features of superpixels, and the model's prediction on the pixels in them."""

from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.clustering.prototypes import Prototypes, as_float32, leaders
from fcm_seg.clustering.statistics import spread
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.exposure import Exposure, Match
from fcm_seg.features.lighting import Lighting
from fcm_seg.features.network import NetworkFeatures
from fcm_seg.features.position import POSITION_NAMES
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.interpolation import GridAxis, interpolated
from fcm_seg.imaging.sampling import Sample
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.network.dinov2 import FEATURES
from fcm_seg.segmentation.interfaces import Prediction, Predictor
from fcm_seg.segmentation.superpixels.format_1 import format_1_graph
from fcm_seg.segmentation.superpixels.graph import superpixel_graph
from fcm_seg.segmentation.superpixels.marks import WALKED, marked_cells, spread_marks, uses_walker
from fcm_seg.segmentation.superpixels.pixel_evidence import PixelEvidence, PixelModel
from fcm_seg.segmentation.superpixels.texture import TEXTURE_NAMES
from fcm_seg.segmentation.superpixels.upsampling import GuidedUpsampler
from fcm_seg.settings import Settings


@dataclass(frozen=True, eq=False)
class SuperpixelRecipe:
    colour: ColourRecipe
    scales: np.ndarray  # (d + 5,): the weight of each feature; 0 leaves it out
    smooths_lightly: bool  # where marks held every centre, since the random walker then keeps regions whole
    taught: tuple[int, ...] = ()  # the classes whose centres were held by marks
    exposure: Exposure | None = None
    pixel_model: PixelModel | None = None  # where two or more classes were marked
    is_format_1: bool = False  # its centres belong to the smoothing of that format
    network: NetworkFeatures | None = None
    network_axes: np.ndarray | None = None  # (k, the network's features), for the last k features

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = self.colour.names + TEXTURE_NAMES + POSITION_NAMES
        kept = (name for name, scale in zip(names, self.scales, strict=True) if scale)
        count = 0 if self.network_axes is None else len(self.network_axes)
        return (*kept, *(f"network {number + 1}" for number in range(count)))

    def __post_init__(self) -> None:
        count = len(self.colour.names) + len(TEXTURE_NAMES) + len(POSITION_NAMES)
        if not (self.scales.shape == (count,) and 0 <= self.scales.min() <= self.scales.max() < np.inf):
            raise ValueError("The scales of the superpixels' features are out of range.")
        if getattr(self.network_axes, "shape", ())[1:] != ((FEATURES,) if self.network else ()):
            raise ValueError("The superpixels' features do not match their network.")
        if self.pixel_model and self.pixel_model.anchors.shape != (
            self.pixel_model.prototypes.classes,
            len(self.feature_names),
        ):
            raise ValueError("The classes of the pixels do not match those of the superpixels.")

    def colours_of(self, centres: np.ndarray) -> np.ndarray:
        count = len(self.colour.names)
        return np.asarray(centres[:, :count] / self.scales[:count])

    def points(self, features: np.ndarray) -> np.ndarray:
        """The scaled features that are clustered."""
        own, tokens = np.split(features, [len(self.scales)])
        points = as_float32((own * self.scales[:, np.newaxis])[self.scales > 0])
        return np.vstack([points, as_float32(self.network_axes @ tokens)]) if len(tokens) else points

    def predictor(
        self, annotated: AnnotatedPlane, prototypes: Prototypes, settings: Settings
    ) -> "SuperpixelPredictor":
        return SuperpixelPredictor(self, annotated, prototypes, settings)


def exposed(features: np.ndarray, match: Match | None) -> np.ndarray:
    """Superpixels' features at the model's exposure. The superpixels themselves do not depend on it."""
    if not (match and match.is_needed):
        return features
    features, colours = features.copy(), len(match.colour.names)
    match.correct(features)
    slopes = np.mean([each.fine_scale for each in match.changes])
    features[colours : colours + len(TEXTURE_NAMES)] *= slopes**0.5  # texture is their root
    return features


class SuperpixelPredictor:
    def __init__(
        self, recipe: SuperpixelRecipe, annotated: AnnotatedPlane, prototypes: Prototypes, settings: Settings
    ) -> None:
        self._colour, self._annotated, self._prototypes = recipe.colour, annotated, prototypes
        graph_of = format_1_graph if recipe.is_format_1 else partial(superpixel_graph, network=recipe.network)
        self._network = recipe.network
        self.graph = graph = graph_of(annotated, recipe.colour, settings)
        smoothing = settings.smoothing, recipe.smooths_lightly
        self.exposure = (
            recipe.exposure.measure(annotated, recipe.colour, settings) if recipe.exposure else None
        )
        self._points = recipe.points(exposed(graph.smoothed_features(*smoothing), self.exposure))
        distances = prototypes.distances(self._points) / (spread(self._points, graph.areas) ** 2 or 1)
        marks, self._settings = marked_cells(annotated, graph), settings
        self.uses_walker = uses_walker(marks, recipe.taught)
        self._evidence = recipe.pixel_model and PixelEvidence(
            recipe.pixel_model, annotated, graph, prototypes, settings
        )
        learned = self._evidence.memberships if self._evidence else np.ones_like(distances)
        memberships = spread_marks(
            graph,
            distances,
            learned,
            marks,
            recipe.taught,
            prototypes.fuzziness,
            *smoothing,
            annotated.background,
        )
        self.upsampler = GuidedUpsampler(graph.guide, graph.superpixels, memberships, settings.smoothing)

    @property
    def by_pixel(self) -> Predictor | None:
        """What tells the marked classes apart pixel by pixel, if they were taught."""
        return self._evidence.predictor if self._evidence else None

    @property
    def halo(self) -> int:
        return self._evidence.predictor.halo if self._evidence and self._evidence.weight else 0

    @cached_property
    def nearest_distances(self) -> np.ndarray:
        """(1, h, w), on the grid."""
        return self._prototypes.nearest_distance(self._points).take(self.graph.superpixels)[np.newaxis]

    def colours(self, pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(d, n) colour features, evenly lit, of (n, C) pixels at these places."""
        colours = self._colour.points(pixels)
        if self.graph.lighting:
            self.graph.lighting.even_out(colours, self._colour, rows, columns)
        return colours

    def within(self, window: Window) -> "SuperpixelPredictor":
        part = copy(self)
        part._evidence = self._evidence and self._evidence.within(window)
        return part

    def predict(self, window: Window, step: int) -> Prediction:
        side, (height, width) = self.graph.guide.side, self.graph.superpixels.shape
        rows = GridAxis.of(np.arange(window.top, window.bottom, step), side, height)
        columns = GridAxis.of(np.arange(window.left, window.right, step), side, width)
        regions = SuperpixelPrediction(self, self._annotated.read(window, step), rows, columns)
        return self._evidence.blended(regions, window, step) if self._evidence else regions

    def lighting(self) -> np.ndarray | None:
        lighting = self.graph.lighting
        return lighting.picture(*self._annotated.info.window.shape()) if lighting else None

    def describe(self) -> dict[str, str]:
        settings, side, network = self._settings, self.graph.guide.side, self._network
        grid = f", on a grid of {side} by {side} pixels," * (side > 1)
        smoothed = f"evened out up to strong boundaries at strength {settings.smoothing:g}, and "
        sentences = {
            "lighting": Lighting().describe(self.graph.lighting),
            "exposure": self.exposure.describe() if self.exposure else None,
            "network": network and network.describe(network.tokens(self._annotated, self._colour)),
            "grouping": (
                f"The image was cut{grid} into {self.graph.valid.sum():,} superpixels. Their colour, texture "
                f"(weight {settings.texture:g}) and position (weight {settings.position_weight:g}) were "
                f"{smoothed * bool(settings.smoothing)}clustered. A guided filter carried the result back to "
                "the pixels."
            ),
            "spreading": "Each mark claimed the region around it." * bool(self._annotated.marked),
        }
        if self.uses_walker:
            sentences["spreading"] = WALKED
        if self._evidence:
            sentences["learned_distance"] = self._evidence.describe()
        return {name: sentence for name, sentence in sentences.items() if sentence}

    def notices(self) -> tuple[str, ...]:
        return ()

    def points(self) -> tuple[np.ndarray, np.ndarray | None]:
        valid = self.graph.valid
        return as_float32(self._points[:, valid]), as_float32(self.graph.areas[valid])

    def features_at(self, sample: Sample) -> np.ndarray:
        side = self.graph.guide.side
        return self._points.take(self.graph.superpixels[sample.rows // side, sample.columns // side], axis=1)

    def corrected(self) -> "SuperpixelPredictor":
        return self  # marks spread whether or not the model knew of them


@dataclass(frozen=True)
class SuperpixelPrediction:
    predictor: SuperpixelPredictor
    block: Block
    rows: GridAxis
    columns: GridAxis

    @property
    def valid(self) -> np.ndarray | None:
        return self.block.valid

    def labels(self) -> np.ndarray:
        labels = self._settled_labels.copy()
        places, memberships = self._near_boundaries
        labels.ravel()[places] = leaders(memberships)[0]
        return labels

    def memberships(self) -> np.ndarray:
        memberships = interpolated(self.predictor.upsampler.memberships, self.rows, self.columns)
        places, decided = self._near_boundaries
        for plane, shares in zip(memberships, decided, strict=True):
            plane.ravel()[places] = shares
        return memberships

    def nearest_distance(self) -> np.ndarray:
        return interpolated(self.predictor.nearest_distances, self.rows, self.columns)[0]

    @cached_property
    def _settled_labels(self) -> np.ndarray:
        return self.predictor.upsampler.settled_labels(self.rows, self.columns)

    @cached_property
    def _near_boundaries(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat indices and (classes, n) memberships of the pixels whose own colour decides."""
        upsampler = self.predictor.upsampler
        unsettled = self._settled_labels == 0
        places = np.flatnonzero(unsettled if self.valid is None else unsettled & self.valid)
        if not len(places):
            return places, np.empty((len(upsampler.memberships), 0), np.float32)
        down = places // len(self.columns.before)
        across = places - down * len(self.columns.before)
        pixels = self.block.pixels.reshape(-1, self.block.pixels.shape[2]).take(places, axis=0)
        colours = self.predictor.colours(pixels, self.rows.pixels[down], self.columns.pixels[across])
        return places, upsampler.decide(self.rows, self.columns, down, across, colours)
