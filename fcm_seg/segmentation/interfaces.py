"""What a way of grouping (`pixelwise` or `superpixels`) provides to the rest of the engine.

Each package has a `learn(planes, settings, progress) -> Learned`. Several planes are the planes of a
stack or the images of a study, pooled into one fit. Taking one from the sequence may decode a file, so
`learn` goes through them once and keeps only a sample of each.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fcm_seg.clustering.counting import CountEstimate
from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.solver import Fit, FitOptions
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import Sample
from fcm_seg.imaging.window import Window
from fcm_seg.settings import Settings


class Prediction(Protocol):
    """A predictor's answers for one tile of (h, w) pixels. Each call returns a new array.

    Values at pixels that are not `valid` are finite and otherwise meaningless.
    """

    @property
    def valid(self) -> np.ndarray | None: ...

    def labels(self) -> np.ndarray:
        """(h, w) uint8 from 1: the argmax of the memberships, by the quickest way."""

    def memberships(self) -> np.ndarray:
        """(classes, h, w) float32 that sum to 1."""

    def nearest_distance(self) -> np.ndarray:
        """(h, w) float32: the squared distance to the nearest centre."""


class Predictor(Protocol):
    """A model laid over one plane, with whatever coarse fields that takes. Used from many threads."""

    @property
    def uses_walker(self) -> bool:
        """Whether memberships come from a random walker, and not from the FCM formula."""

    @property
    def halo(self) -> int:
        """How many pixels beyond a window `predict` reads."""

    def predict(self, window: Window, step: int) -> Prediction:
        """Every `step`-th pixel of a tile. At step 1 a pixel's answer never depends on the tile.

        A larger step is a preview, which costs only as much as the pixels it returns.
        """

    def within(self, window: Window) -> "Predictor":
        """A predictor for this window alone, with the work that its tiles share done once."""

    def lighting(self) -> np.ndarray | None:
        """The lighting that was divided out, as a small (h, w) float32 picture around 1, or None."""

    def describe(self) -> dict[str, str]:
        """A sentence for each step that changed this plane's result, by the name of its setting."""

    def notices(self) -> tuple[str, ...]:
        """What the user should know about this plane."""

    def points(self) -> tuple[np.ndarray, np.ndarray | None]:
        """A (d, n) sample of the plane's features, and their weights."""

    def features_at(self, sample: Sample) -> np.ndarray:
        """(d, n) float32: the features that are clustered for these pixels."""

    def corrected(self) -> "Predictor":
        """The predictor where the marks correct a model that was fitted without them."""


class Recipe(Protocol):
    """How features are made: a frozen dataclass of plain data and bare `np.ndarray`s, saved in the model."""

    @property
    def colour(self) -> ColourRecipe: ...

    @property
    def feature_names(self) -> tuple[str, ...]:
        """One for each feature. The colour features come first."""

    def colours_of(self, centres: np.ndarray) -> np.ndarray:
        """(c, colours): where (c, d) centres lie among the features of `colour`."""

    def predictor(self, annotated: AnnotatedPlane, prototypes: Prototypes, settings: Settings) -> Predictor:
        """Class `k` of the plane's marks is owner `k - 1`. A class may own several centres, or none."""


@dataclass(frozen=True, eq=False)
class Training:
    """What a model was fitted on, kept for diagnostics and never saved."""

    points: np.ndarray  # (d, n) float32
    weights: np.ndarray | None  # each point's share of the image; None if they are all alike
    feature_names: tuple[str, ...]
    fit: Fit
    fit_weights: np.ndarray | None  # what the fit gave them, which favours small and rare groups
    count: CountEstimate | None  # where the number of classes was chosen from the image
    # Each point's squared misfit; None if that is the distance to its nearest centre.
    misfits: np.ndarray | None = None


class Learned(NamedTuple):
    recipe: Recipe
    training: Training
    marked: tuple[int, ...]  # for each centre of the fit, the class whose marks hold it, or 0 if it is free
    lightness: np.ndarray  # of each centre, to number the free ones from dark to light
    fitted_to: str  # such as "2,000 superpixels"
    sentences: dict[str, str]  # on how the points were weighted, by setting
    notices: tuple[str, ...] = ()  # beyond those of the fit


def free_cluster_count(settings: Settings, marked_classes: Collection[int]) -> int | None:
    """How many clusters to fit beside those that marks hold, or None to choose from the image."""
    if settings.clusters is None:
        return 0 if len(marked_classes) >= 2 else None
    return max(settings.clusters, *marked_classes, 0) - len(marked_classes)


def fit_options(settings: Settings) -> FitOptions:
    return FitOptions(
        fuzziness=settings.fuzziness,
        method=settings.method,
        restarts=settings.restarts,
        max_iterations=settings.max_iterations,
        tolerance=settings.tolerance,
        seed=settings.seed,
    )
