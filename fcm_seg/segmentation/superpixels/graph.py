"""An image as a graph of patches: everything that depends on the picture and on no control."""

from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.lighting import Lighting
from fcm_seg.segmentation.pixelwise.recipe import lighting_of
from fcm_seg.segmentation.settings import Settings
from fcm_seg.segmentation.superpixels.boundaries import Boundaries, appearance_of, measure_boundaries
from fcm_seg.segmentation.superpixels.cells import GUIDE_SPREAD, reduce_to_cells
from fcm_seg.segmentation.superpixels.filters import blurred
from fcm_seg.segmentation.superpixels.lifting import Guide
from fcm_seg.segmentation.superpixels.merging import group_sums
from fcm_seg.segmentation.superpixels.superpixels import find_patches
from fcm_seg.segmentation.superpixels.texture import ENERGIES_TO_FEATURES
from fcm_seg.threads import run_parallel

_EMPTY_COVER = np.float32(1e-6)
# At a smoothing of 1, boundaries weaker than this let features through, and stronger ones hold them back.
_TELLING_STRENGTH = -1.8
_STEEPNESS = 3.0
_CONDUCTANCE = 0.08
_MOST_EXPONENT = 12.0
_LEAST_KEPT = 0.35  # of the spread of colour and texture
_STILL_RETURNING = 1.25  # smoothing is halved again while that brings this much more of the spread back
_LEAST_AMOUNT, _LIGHT_AMOUNT = 1 / 32, 0.1


@dataclass(frozen=True, eq=False)
class PatchGraph:
    guide: Guide
    lighting: Lighting | None  # what was divided out of the colours
    patches: np.ndarray  # (h, w) int32: each cell's patch
    areas: np.ndarray  # (n,): each patch's share of the valid pixels; tiny where it has none
    valid: np.ndarray  # (n,) bool
    traits: np.ndarray  # (d + 5, n): mean colour, three of texture, and y and x from -1/2 to 1/2
    looks: np.ndarray  # (6, d + 5): makes guide colour and texture from traits
    boundaries: Boundaries
    _latest: dict[float, np.ndarray] = field(default_factory=dict)

    def diffused(self, conductances: np.ndarray, holds: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """The steady (k, n) values when each patch is pulled to `sources / holds` with strength `holds`."""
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
        """How freely traits pass each boundary, against holds that are the patches' areas."""
        return self._conductances(smoothing * self._standard[0])

    def smoothed_traits(self, smoothing: float, lightly: bool) -> np.ndarray:
        """The traits, evened out within regions, or `lightly` within their small parts."""
        if not smoothing:
            return self.traits
        if smoothing == 1 and not lightly:
            return self._standard[1]
        amount = smoothing * (_LIGHT_AMOUNT if lightly else self._standard[0])
        traits = self._latest.get(amount)
        if traits is None:
            self._latest.clear()
            traits = self._latest[amount] = self._smoothed(amount)
        return traits

    @cached_property
    def _standard(self) -> tuple[float, np.ndarray]:
        """What a smoothing of 1 stands for, and its traits.

        It is gentler where the usual amount would leave nothing to cluster, as among scattered specks.
        """
        wanted = _LEAST_KEPT * spread(self.looks @ self.traits, self.areas)
        amount, traits = 1.0, self._smoothed(1.0)
        kept = spread(self.looks @ traits, self.areas)
        is_lost = kept < wanted
        while is_lost and amount > _LEAST_AMOUNT:
            amount, before = amount / 2, kept
            traits = self._smoothed(amount)
            kept = spread(self.looks @ traits, self.areas)
            is_lost = kept < wanted or before * _STILL_RETURNING < kept
        return amount, traits

    def _conductances(self, amount: float) -> np.ndarray:
        exponents = _STEEPNESS * (_TELLING_STRENGTH + np.log(amount) - self.boundaries.strengths)
        return np.asarray(
            _CONDUCTANCE * self.boundaries.lengths * np.exp(np.minimum(exponents, _MOST_EXPONENT))
        )

    def _smoothed(self, amount: float) -> np.ndarray:
        offset = self.traits[:, :1]  # without it, equal values stay exactly equal
        sources = (self.traits - offset) * self.areas
        return self.diffused(self._conductances(amount), self.areas, sources) + offset


def patch_graph(annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> PatchGraph:
    lighting = None if colour.black_level else lighting_of(annotated, settings)
    values = (getattr(colour, each.name) for each in fields(colour))
    recipe = (value.tobytes() if isinstance(value, np.ndarray) else value for value in values)
    key = "patches", annotated.exclusion_key, lighting, *recipe
    return annotated.image.remember(key, lambda: _build(annotated, colour, lighting))


def _build(annotated: AnnotatedPlane, colour: ColourRecipe, lighting: Lighting | None) -> PatchGraph:
    cells = reduce_to_cells(annotated, colour, lighting)
    smooth = blurred(cells.guide)
    steps: list[Any] = [partial(find_patches, smooth), partial(appearance_of, cells.guide, smooth)]
    (patches, count), appearance = run_parallel(lambda step: step(), steps)

    planes = np.empty((len(cells.colours) + 7, *patches.shape), np.float32)
    corner = cells.colours[:, :1, :1]
    np.subtract(cells.colours, corner, out=planes[:-7])
    planes[-7:-3], planes[-1] = appearance.texture.energies, 1
    planes[-3] = (np.arange(patches.shape[0])[:, np.newaxis] + 0.5) / patches.shape[0] - 0.5
    planes[-2] = (np.arange(patches.shape[1]) + 0.5) / patches.shape[1] - 0.5
    if cells.cover.min() < 1:
        planes *= np.maximum(cells.cover, _EMPTY_COVER)
    sums = group_sums(planes.reshape(len(planes), -1), patches.ravel(), count).astype(np.float64)
    means, sizes = sums[:-1] / sums[-1], sums[-1]
    # Texture leaves the guide's units, which differ from image to image, for those of the colours.
    texture_unit = np.linalg.norm(cells.projection[0, :-1]) ** 0.5
    energies = means[-6:-2] / texture_unit
    traits = np.vstack([means[:-6] + corner[:, 0], ENERGIES_TO_FEATURES @ energies, means[-2:]])
    looks = np.zeros((6, len(traits)))
    looks[:3, :-5], looks[3:, -5:-2] = cells.projection[:, :-1], np.eye(3) * GUIDE_SPREAD * texture_unit
    valid = np.zeros(count, bool)
    valid[patches[cells.cover > 0]] = True
    guide = Guide(cells.side, cells.guide, cells.projection)
    areas = sizes / sizes.sum()
    boundaries = measure_boundaries(patches, areas, np.square(means[-6:-2].max(axis=0)), appearance)
    return PatchGraph(guide, lighting, patches, areas, valid, traits, looks, boundaries)


def spread(values: np.ndarray, weights: np.ndarray) -> float:
    """The RMS distance of (d, n) values from their mean."""
    values = values - values[:, :1]
    offsets = values - np.average(values, 1, weights, keepdims=True)
    return float(np.average(np.square(offsets), 1, weights).sum() ** 0.5)
