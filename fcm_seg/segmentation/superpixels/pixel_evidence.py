"""A pixel classifier that is learned from the marks, as evidence for `regions`.

It guides the random walker. Where the classes are scattered finely all over the picture, as pores are, there
are no regions to find, so its memberships are also blended into the result.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes, leaders
from fcm_seg.clustering.statistics import ramp
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.interfaces import Prediction
from fcm_seg.segmentation.pixelwise.learning import learn
from fcm_seg.segmentation.pixelwise.recipe import PixelRecipe
from fcm_seg.segmentation.superpixels.graph import SuperpixelGraph
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel

_KEPT = "smoothing", "lighting", "exposure", "learned_distance"
_CELLS_APART = 2  # a superpixel holds dozens
_PARTS = 8  # along each side of the picture
_SCATTERED = 0.22, 0.1  # the shares of the variance between those parts at which `weight` is 0 and 1


def by_pixel(settings: Settings) -> Settings:
    """The settings for a pixel classifier of the marked classes alone."""
    if settings.grouping != "pixels":
        settings = replace(
            settings.changed(preset="classes"), **{name: getattr(settings, name) for name in _KEPT}
        )
    return replace(settings, clusters=None)


@dataclass(frozen=True, eq=False)
class PixelModel:
    """The `classes` model of the marked classes alone.

    `anchors` holds one of each class's centres among the superpixels, by which it is found again after a
    merge.
    """

    recipe: PixelRecipe
    prototypes: Prototypes
    anchors: np.ndarray

    @classmethod
    def learn(
        cls,
        planes: Sequence[AnnotatedPlane],
        settings: Settings,
        anchors: dict[int, np.ndarray],
        progress: Progress,
    ) -> "PixelModel":
        learned = learn(planes, by_pixel(settings), progress)
        numbers, owners = np.unique(learned.marked, return_inverse=True)
        prototypes = replace(
            learned.training.fit.prototypes, owners=tuple(owners.tolist()), classes=len(numbers)
        )
        assert isinstance(learned.recipe, PixelRecipe)
        return cls(learned.recipe, prototypes, np.array([anchors[number] for number in numbers]))


class PixelEvidence:
    """A `PixelModel` laid over one plane.

    Attributes
    ----------
    memberships : (classes, superpixels)
        The mean over each superpixel; 0 for a class that was not marked.
    weight : float
        From 0 to 1: the share of a pixel's memberships that comes from the pixel itself.
    """

    def __init__(
        self,
        model: PixelModel,
        annotated: AnnotatedPlane,
        graph: SuperpixelGraph,
        among: Prototypes,
        settings: Settings,
    ) -> None:
        colour = model.recipe.colour.suited_to(annotated.info, draw_sample(annotated, 256).pixels)
        classes = among.labels(model.anchors.T).take(model.prototypes.owners)
        prototypes = replace(model.prototypes, owners=tuple(classes.tolist()), classes=among.classes)
        self.predictor = replace(model.recipe, colour=colour).predictor(annotated, prototypes, settings)
        self._taught, side = np.unique(classes), graph.guide.side
        step, whole = side * _CELLS_APART, annotated.info.window
        if annotated.image.has_reductions:  # or the result would depend on how long the window had shown it
            annotated.image.reductions.sharpen(no_progress)

        def in_strip(strip: Window) -> tuple[np.ndarray, np.ndarray]:
            found = self.predictor.predict_by_colour(strip, step)
            memberships = found.memberships().reshape(among.classes, -1)
            values = np.vstack([memberships, found.features[: len(colour.names)]])
            return values, np.ones(values.shape[1], bool) if found.valid is None else found.valid.ravel()

        strips = run_parallel(in_strip, whole.split(128 * step, whole.width))
        values, valid = map(np.hstack, zip(*strips, strict=True))
        superpixels = graph.superpixels[::_CELLS_APART, ::_CELLS_APART]
        self.memberships = _means(values[: among.classes], superpixels.ravel(), valid, len(graph.areas))
        down, across = (np.arange(length) * _PARTS // length for length in superpixels.shape)
        parts = np.add.outer(down * _PARTS, across).ravel()
        explained = max(_explained(each, parts, valid) for each in np.split(values, [among.classes]))
        self.weight = 0.0 if annotated.background else ramp(explained, *_SCATTERED)

    def describe(self) -> str:
        sentences = self.predictor.describe()
        steps = (each for name, each in sentences.items() if name not in ("lighting", "exposure", "network"))
        first = "The marked classes were also told apart pixel by pixel, as in the classes preset."
        last = f"They are scattered so finely that {self.weight:.0%} of each membership came from that."
        return " ".join([first, *steps, last] if self.weight else [first, *steps])

    def within(self, window: Window) -> "PixelEvidence":
        part = copy(self)
        part.predictor = self.predictor.within(window) if self.weight else self.predictor
        return part

    def blended(self, regions: Prediction, window: Window, step: int) -> Prediction:
        if not self.weight:
            return regions
        return _Blend(regions, self.predictor.predict(window, step), self._taught, self.weight)


def _means(values: np.ndarray, groups: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    sizes = np.maximum(np.bincount(groups, valid, count), 1)
    return np.array([np.bincount(groups, row * valid, count) for row in values]) / sizes


def _explained(values: np.ndarray, parts: np.ndarray, valid: np.ndarray) -> float:
    """The share of the variance of (k, n) values that lies between the parts."""
    offsets = values - (values * valid).sum(axis=1, keepdims=True, dtype=float) / max(valid.sum(), 1)
    means, sizes = _means(offsets, parts, valid, _PARTS**2), np.bincount(parts, valid, _PARTS**2)
    between = np.square(means).sum(axis=0) @ sizes
    return float((between + 1e-9) / (np.square(offsets * valid).sum() + 1e-9))


@dataclass(frozen=True)
class _Blend:
    """The regions' memberships in the taught classes, with a share of them divided as the pixels' are."""

    regions: Prediction
    pixels: Prediction
    taught: np.ndarray
    weight: float

    @property
    def valid(self) -> np.ndarray | None:
        return self.regions.valid

    def labels(self) -> np.ndarray:
        return leaders(self.memberships())[0]

    def memberships(self) -> np.ndarray:
        memberships = self.regions.memberships()
        moved = sum(memberships[each] for each in self.taught) * np.float32(self.weight)
        memberships[self.taught] *= np.float32(1 - self.weight)
        return np.asarray(memberships + moved * self.pixels.memberships())

    def nearest_distance(self) -> np.ndarray:
        return self.regions.nearest_distance()
