"""An image as a graph of patches: everything that depends on the picture and on no control."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.subject import Subject
from fcm_seg.segmentation.patches.boundaries import Boundaries, measure_boundaries
from fcm_seg.segmentation.patches.cells import reduce_to_cells
from fcm_seg.segmentation.patches.filters import blurred
from fcm_seg.segmentation.patches.lifting import Guide
from fcm_seg.segmentation.patches.merging import group_sums
from fcm_seg.segmentation.patches.superpixels import find_patches
from fcm_seg.segmentation.patches.texture import ENERGIES_TO_FEATURES, measure_texture

_EMPTY_COVER = np.float32(1e-6)
# At a smoothing of 1, boundaries weaker than this let features through, and stronger ones hold them back.
_TELLING_STRENGTH = -4.4
_STEEPNESS = 3.0
_CONDUCTANCE = 0.08
_MOST_EXPONENT = 12.0


@dataclass(frozen=True, eq=False)
class PatchGraph:
    guide: Guide
    patches: np.ndarray  # (h, w) int32: each cell's patch
    areas: np.ndarray  # (n,): each patch's share of the valid pixels; tiny where it has none
    valid: np.ndarray  # (n,) bool
    traits: np.ndarray  # (d + 5, n): mean colour, three of texture, and y and x from -1/2 to 1/2
    boundaries: Boundaries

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
        """How freely features pass each boundary, against holds that are the patches' areas."""
        exponents = _STEEPNESS * (_TELLING_STRENGTH - self.boundaries.strengths.astype(np.float64))
        exponents = np.minimum(exponents + _STEEPNESS * np.log(smoothing), _MOST_EXPONENT)
        return _CONDUCTANCE * self.boundaries.lengths * np.exp(exponents)

    def smoothed(self, values: np.ndarray, smoothing: float) -> np.ndarray:
        """(k, n) values evened out within regions."""
        if not smoothing:
            return values
        # Without their offset, equal values stay exactly equal.
        offset = values[:, :1]
        return (
            self.diffused(self.conductances(smoothing), self.areas, (values - offset) * self.areas) + offset
        )


def patch_graph(subject: Subject, colour: ColourRecipe) -> PatchGraph:
    return subject.image.remember(graph_key(subject, colour), lambda: _build(subject, colour))


def graph_key(subject: Subject, colour: ColourRecipe) -> tuple[Any, ...]:
    values = (getattr(colour, each.name) for each in fields(colour))
    recipe = (value.tobytes() if isinstance(value, np.ndarray) else value for value in values)
    return "patches", subject.exclusion_key, *recipe


def _build(subject: Subject, colour: ColourRecipe) -> PatchGraph:
    cells = reduce_to_cells(subject, colour)
    smooth = blurred(cells.guide)
    patches, count = find_patches(smooth)
    texture = measure_texture((smooth[0] + cells.guide[0]) * np.float32(0.5))
    boundaries = measure_boundaries(patches, count, smooth, texture, cells.cover)

    planes = np.empty((len(cells.colours) + 7, *patches.shape), np.float32)
    corner = cells.colours[:, :1, :1]
    np.subtract(cells.colours, corner, out=planes[:-7])
    planes[-7:-3], planes[-1] = texture.energies, 1
    planes[-3] = (np.arange(patches.shape[0])[:, np.newaxis] + 0.5) / patches.shape[0] - 0.5
    planes[-2] = (np.arange(patches.shape[1]) + 0.5) / patches.shape[1] - 0.5
    if cells.cover.min() < 1:
        planes *= np.maximum(cells.cover, _EMPTY_COVER)
    sums = group_sums(planes.reshape(len(planes), -1), patches.ravel(), count).astype(np.float64)
    means, sizes = sums[:-1] / sums[-1], sums[-1]
    # Texture leaves the guide's units, which differ from image to image, for those of the colours.
    energies = means[-6:-2] / np.linalg.norm(cells.projection[0, :-1]) ** 0.5
    traits = np.vstack([means[:-6] + corner[:, 0], ENERGIES_TO_FEATURES @ energies, means[-2:]])
    valid = np.zeros(count, bool)
    valid[patches[cells.cover > 0]] = True
    guide = Guide(cells.side, cells.guide, cells.projection)
    return PatchGraph(guide, patches, sizes / sizes.sum(), valid, traits, boundaries)


def spread(values: np.ndarray, weights: np.ndarray) -> float:
    """The RMS distance of (d, n) values from their mean."""
    values = values - values[:, :1]
    offsets = values - np.average(values, 1, weights, keepdims=True)
    return float(np.average(np.square(offsets), 1, weights).sum() ** 0.5)
