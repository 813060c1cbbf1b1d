"""The region adjacency graph of an image's superpixels, and smoothing over it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fcm_seg.clustering.logistic import scores_of
from fcm_seg.clustering.statistics import weighted_mean
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.lighting import Lighting, LightingField
from fcm_seg.features.network import NetworkFeatures, Tokens, principal_axes
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.superpixels.boundaries import Boundaries, appearance_of, measure_boundaries
from fcm_seg.segmentation.superpixels.grid import DownsampledGrid, downsample
from fcm_seg.segmentation.superpixels.hierarchy import TELLING_COST, Hierarchy, merge_rounds
from fcm_seg.segmentation.superpixels.merging import group_sums
from fcm_seg.segmentation.superpixels.texture import ENERGIES_TO_FEATURES
from fcm_seg.segmentation.superpixels.upsampling import Guide
from fcm_seg.segmentation.superpixels.watershed import find_superpixels
from fcm_seg.settings import Settings
from fcm_seg.threads import run_parallel

_EMPTY_COVER = np.float32(1e-6)
_STEEPNESS, _FEATURE_STEEPNESS = 3.0, 2.2  # how sharply smoothing ends at `TELLING_COST`
_FEATURE_REACH = 0.3  # added to the log cost up to which features, unlike memberships, are smoothed
_LEAST_MAIN = 0.5  # smoothing is gentler where the main boundaries cost less than this share of that
_LIGHT_AMOUNT = 0.1
# The weight of a superpixel's own memberships beside its region's. Without it, one stray superpixel could
# raise its class everywhere.
_OWN_WEIGHT = 0.12
_CONDUCTANCE = 0.08
_MOST_EXPONENT = 12.0
_COMPONENTS = 24


@dataclass(frozen=True, eq=False)
class SuperpixelGraph:
    guide: Guide
    lighting: LightingField | None  # what was divided out of the colours
    superpixels: np.ndarray  # (h, w) int32: each cell's superpixel
    areas: np.ndarray  # (n,): each superpixel's share of the valid pixels; tiny where it has none
    valid: np.ndarray  # (n,) bool
    features: np.ndarray  # (d + 5, n): mean colour, three of texture, and y and x from -1/2 to 1/2
    boundaries: Boundaries
    hierarchy: Hierarchy
    # (k, n) principal components of a network's features, and the (features, k + 1) affine map back
    network: tuple[np.ndarray, np.ndarray] | None = None
    _latest: dict[tuple[float, bool], np.ndarray] = field(default_factory=dict)

    def diffused(self, conductances: np.ndarray, holds: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """(k, n) x such that (L + diag(holds)) x = sources, where L is the Laplacian of the conductances."""
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        (first, second), count = self.boundaries.edges, len(holds)
        own = np.arange(count, dtype=np.int32)
        totals = holds + np.bincount(first, conductances, count) + np.bincount(second, conductances, count)
        places = np.concatenate([first, second, own]), np.concatenate([second, first, own])
        matrix = csc_array((np.concatenate([-conductances, -conductances, totals]), places), (count, count))
        options: dict[str, Any] = {"SymmetricMode": True}  # and positive definite, so it needs no pivoting
        factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1, options=options)
        return np.asarray(factors.solve(sources.T).T)

    def conductances(self, smoothing: float) -> np.ndarray:
        """How freely marks pass each boundary, against holds that are the superpixels' areas."""
        exponents = _STEEPNESS * (self._cost(smoothing, False) - self.hierarchy.strengths)
        return np.asarray(_CONDUCTANCE * self.boundaries.lengths * np.exp(exponents.clip(max=_MOST_EXPONENT)))

    def smoothed_memberships(self, memberships: np.ndarray, smoothing: float, lightly: bool) -> np.ndarray:
        """Evened out within regions. Each class keeps its peak, so that none is smoothed away."""
        if smoothing:
            evened = self.hierarchy.smoothed(memberships, self._cost(smoothing, lightly), _STEEPNESS).clip(0)
            evened += _OWN_WEIGHT * memberships
            before, after = (
                each.max(axis=1, where=self.valid, initial=1e-9) for each in (memberships, evened)
            )
            memberships = evened * (before / after)[:, np.newaxis]
        return np.asarray(memberships / memberships.sum(axis=0), float)

    def smoothed_features(self, smoothing: float, lightly: bool) -> np.ndarray:
        """The features and then a network's, evened out within regions, or `lightly` within their parts."""
        features = self._latest.get(key := (smoothing, lightly))
        if features is None:
            self._latest.clear()
            features = self._evened_out(self.features, smoothing, lightly)
            if self.network:
                components, expansion = self.network
                features = np.vstack([features, scores_of(expansion, self._evened_out(components, *key))])
            self._latest[key] = features
        return features

    def _evened_out(self, values: np.ndarray, smoothing: float, lightly: bool) -> np.ndarray:
        if not smoothing:
            return values
        cost = self._cost(smoothing, lightly) + _FEATURE_REACH
        return self.hierarchy.smoothed(values, cost, _FEATURE_STEEPNESS)

    def _cost(self, smoothing: float, lightly: bool) -> float:
        """Merges cheaper than this are smoothed over. It stays below the image's main boundaries."""
        weights = self.boundaries.lengths * np.square(self.boundaries.contrasts)
        main = (weights * np.exp(self.hierarchy.strengths)).sum() / (weights.sum() or 1) + 1e-12
        amount = _LIGHT_AMOUNT if lightly else main / np.hypot(main, _LEAST_MAIN * np.exp(TELLING_COST))
        return float(TELLING_COST + np.log(smoothing * amount))


def superpixel_graph(
    annotated: AnnotatedPlane,
    colour: ColourRecipe,
    settings: Settings,
    network: NetworkFeatures | None = None,
    progress: Progress = no_progress,
) -> SuperpixelGraph:
    lighting = (
        None if colour.black_level or settings.lighting == "off" else Lighting.survey(annotated, settings)
    )
    key = "superpixels", annotated.exclusion_key, lighting and lighting.strength, colour.key
    graph = annotated.image.remember(key, lambda: _build(annotated, colour, lighting, progress))
    if not network:
        return graph
    tokens = network.tokens(annotated, colour)
    return annotated.image.remember((key, tokens.values.shape), lambda: _with_tokens(graph, tokens), "graph")


def _with_tokens(graph: SuperpixelGraph, tokens: Tokens) -> SuperpixelGraph:
    """The same superpixels, merged with the network's features as a further cue."""
    middles = (graph.features[-2:] + 0.5) * np.c_[list(graph.superpixels.shape)] * graph.guide.side - 0.5
    own, (edges, steps, descriptions) = tokens.at(*middles), graph.boundaries[:3]
    axes, mean = principal_axes(own, graph.areas, _COMPONENTS), weighted_mean(own, graph.areas)
    components = scores_of(np.column_stack([axes, -axes @ mean]), own)
    hierarchy = Hierarchy.of(merge_rounds(edges, steps, np.vstack([descriptions, components]), graph.areas))
    expansion = np.column_stack([axes.T / np.square(axes[0]).sum(), mean])
    return replace(graph, hierarchy=hierarchy, network=(components, expansion), _latest={})


def _build(
    annotated: AnnotatedPlane, colour: ColourRecipe, lighting: LightingField | None, progress: Progress
) -> SuperpixelGraph:
    from scipy.ndimage import gaussian_filter

    grid = downsample(annotated, colour, lighting, progress=progress)
    smooth = gaussian_filter(grid.guide, (0, 0.85, 0.85), mode="nearest", radius=1)
    steps: list[Any] = [partial(find_superpixels, smooth), partial(appearance_of, grid.guide, smooth)]
    (superpixels, count), appearance = run_parallel(lambda step: step(), steps)
    features, areas, valid, grain = mean_features(grid, superpixels, count, appearance.texture.energies)
    guide = Guide(grid.side, grid.guide, grid.projection)
    boundaries = measure_boundaries(superpixels, areas, grain, appearance)
    hierarchy = Hierarchy.of(merge_rounds(*boundaries[:3], areas))
    return SuperpixelGraph(guide, lighting, superpixels, areas, valid, features, boundaries, hierarchy)


def mean_features(
    grid: DownsampledGrid, superpixels: np.ndarray, count: int, energies: np.ndarray
) -> tuple[np.ndarray, ...]:
    """A graph's `features`, `areas` and `valid`, and each superpixel's usual step from cell to cell."""
    planes = np.empty((len(grid.colours) + 7, *superpixels.shape), np.float32)
    corner = grid.colours[:, :1, :1]
    np.subtract(grid.colours, corner, out=planes[:-7])
    planes[-7:-3], planes[-1] = energies, 1
    planes[-3] = (np.arange(superpixels.shape[0])[:, np.newaxis] + 0.5) / superpixels.shape[0] - 0.5
    planes[-2] = (np.arange(superpixels.shape[1]) + 0.5) / superpixels.shape[1] - 0.5
    if grid.cover.min() < 1:
        planes *= np.maximum(grid.cover, _EMPTY_COVER)
    sums = group_sums(planes.reshape(len(planes), -1), superpixels.ravel(), count).astype(np.float64)
    means, sizes = sums[:-1] / sums[-1], sums[-1]
    # Texture leaves the guide's units, which differ from image to image, for those of the colours.
    texture_unit = np.linalg.norm(grid.projection[0, :-1]) ** 0.5
    texture = ENERGIES_TO_FEATURES @ (means[-6:-2] / texture_unit)
    features = np.vstack([means[:-6] + corner[:, 0], texture, means[-2:]])
    valid = np.zeros(count, bool)
    valid[superpixels[grid.cover > 0]] = True
    return features, sizes / sizes.sum(), valid, np.square(means[-6:-2].max(axis=0))
