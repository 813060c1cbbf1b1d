"""The superpixel graph that `regions` models of format 1 were fitted on.

Their centres are smoothed features, which mean nothing under another smoothing: here, diffusion that stops at
the boundaries of one greedy hierarchy. That hierarchy hangs on close decisions, so even the order of the
arithmetic is part of the format. Nothing here may be tuned.
"""

from dataclasses import dataclass

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.clustering.statistics import spread
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.lighting import Lighting, LightingField
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.reduction import block_means
from fcm_seg.segmentation.superpixels.boundaries import Boundaries, blended_within_textures
from fcm_seg.segmentation.superpixels.graph import SuperpixelGraph, mean_features
from fcm_seg.segmentation.superpixels.grid import GUIDE_SPREAD, downsample, guide_axes
from fcm_seg.segmentation.superpixels.hierarchy import USUAL_STRENGTH, Hierarchy
from fcm_seg.segmentation.superpixels.merging import Edges, group_sums, groups_from
from fcm_seg.segmentation.superpixels.random_walker import STRENGTH_WEIGHT
from fcm_seg.segmentation.superpixels.texture import Texture, slopes
from fcm_seg.segmentation.superpixels.upsampling import Guide
from fcm_seg.segmentation.superpixels.watershed import borders
from fcm_seg.settings import Settings

_SUPERPIXELS = 2000
_TEXTURE_STRENGTHS, _TEXTURES, _COLOURS = (0.25, 0.6, 1.5, 3.5), 17, 32
_BROAD_STEP = 4
_TELLING_STRENGTH, _USUAL_STRENGTH = -1.8, -6.2
# Of the cues in a merge's cost: the steps of colour, broad colour and broad texture, the gaps in texture,
# palette and mean colour, the regions' reduced size, and the boundary's length.
_FLOORS = np.array([0.1, 0.02, 0.002, 0.02, 0.02, 10, 0, 0], np.float32)
_POWERS = np.array([0.6, 0.45, 0.35, 0.5, 0.95, 1, 0.9, -0.25], np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Graph(SuperpixelGraph):
    strengths: np.ndarray  # for each edge, the logarithm of the cost of the merge that removes it

    def conductances(self, smoothing: float) -> np.ndarray:
        return self._conductances(smoothing * self._usual[0])

    def smoothed_memberships(self, memberships: np.ndarray, smoothing: float, lightly: bool) -> np.ndarray:
        return memberships.astype(np.float64)

    def smoothed_features(self, smoothing: float, lightly: bool) -> np.ndarray:
        if not smoothing:
            return self.features
        if smoothing == 1 and not lightly:
            return self._usual[1]
        return self._smoothed(smoothing * (0.1 if lightly else self._usual[0]))

    @cached_property
    def _usual(self) -> tuple[float, np.ndarray]:
        """What a smoothing of 1 stands for, and its features. It is halved while too little is left."""
        projection, looks = self.guide.projection[:, :-1], np.zeros((6, len(self.features)))
        looks[:3, :-5] = projection
        looks[3:, -5:-2] = np.eye(3) * GUIDE_SPREAD * np.linalg.norm(projection[0]) ** 0.5
        wanted, amount, before = 0.35 * spread(looks @ self.features, self.areas), 1.0, np.inf
        while True:
            features = self._smoothed(amount)
            kept = spread(looks @ features, self.areas)
            if amount <= 1 / 32 or not (kept < wanted or before * 1.25 < kept):
                return amount, features
            amount, before = amount / 2, kept

    def _conductances(self, amount: float) -> np.ndarray:
        exponents = 3.0 * (_TELLING_STRENGTH + np.log(amount) - self.strengths)
        return np.asarray(0.08 * self.boundaries.lengths * np.exp(np.minimum(exponents, 12.0)))

    def _smoothed(self, amount: float) -> np.ndarray:
        offset = self.features[:, :1]  # so that equal values stay exactly equal
        sources = (self.features - offset) * self.areas
        return np.asarray(self.diffused(self._conductances(amount), self.areas, sources) + offset)


def format_1_graph(annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> SuperpixelGraph:
    is_lit = settings.lighting != "off" and not colour.black_level
    lighting = Lighting(pairs_only=True).measure(annotated, None, settings) if is_lit else None
    key = "superpixels of format 1", annotated.exclusion_key, lighting and lighting.strength, colour.key
    return annotated.image.remember(key, lambda: _build(annotated, colour, lighting))


def _build(annotated: AnnotatedPlane, colour: ColourRecipe, lighting: LightingField | None) -> _Graph:
    grid = downsample(annotated, colour, lighting, _guide)
    smooth = _blurred(grid.guide, 1)
    superpixels, count = _superpixels(smooth)
    energies, grains = _texture((grid.guide[0] + smooth[0]) * np.float32(0.5))
    features, areas, valid, grain = mean_features(grid, superpixels, count, energies)

    flat, colours = superpixels.ravel(), smooth.reshape(3, -1)
    edges, steps = _steps(superpixels, count, smooth, energies)
    sample = colours[:, :: max(1, colours.shape[1] // 1021) | 1]
    shades = fit(sample, _COLOURS, FitOptions(restarts=1, max_iterations=4)).prototypes.labels(colours)
    textures, palettes = (
        np.bincount(kinds * np.intp(count) + flat, minlength=bins * count).reshape(bins, -1)
        for kinds, bins in ((grains.ravel(), _TEXTURES), (shades, _COLOURS))
    )
    moments = np.vstack([colours, np.einsum("kn,kn->n", colours, colours)])
    descriptions = np.vstack([textures, palettes, group_sums(moments, flat, count)]) / textures.sum(axis=0)
    lengths, contrasts, palettes = steps[3], steps[0] / steps[3], palettes / textures.sum(axis=0)
    descriptions[_TEXTURES:] = blended_within_textures(
        descriptions[_TEXTURES:], edges, lengths, contrasts, grain
    )
    strengths = _strengths(edges, steps, descriptions, areas)
    # The random walker reads only the strengths of a hierarchy, on the scale of the present format.
    walked = (strengths.astype(np.float64) - _USUAL_STRENGTH) / STRENGTH_WEIGHT + USUAL_STRENGTH
    return _Graph(
        Guide(grid.side, grid.guide, grid.projection),
        lighting,
        superpixels,
        areas,
        valid,
        features,
        Boundaries(edges, steps, descriptions, palettes, lengths, contrasts),
        Hierarchy.of(())._replace(strengths=walked),
        strengths=strengths,
    )


def _guide(
    colours: np.ndarray, sample: np.ndarray, cover: np.ndarray, colour: ColourRecipe
) -> tuple[np.ndarray, np.ndarray]:
    """Scaled by the spread of the sample, and not of all cells."""
    axes, mean = guide_axes(sample, colour), sample.mean(axis=1, keepdims=True)
    deviation = np.sqrt((axes @ (sample - mean)).var(axis=1).sum())
    axes *= GUIDE_SPREAD / deviation if deviation > 1e-9 else 1
    projection = np.hstack([axes, -axes @ mean]).astype(np.float32)
    return np.einsum("gd,dn->gn", projection[:, :-1], colours) + projection[:, -1:], projection


def _blurred(planes: np.ndarray, times: int) -> np.ndarray:
    """A binomial blur of variance `times / 2`."""
    for _ in range(2 * times):
        padded = np.concatenate([planes[..., :1, :], planes, planes[..., -1:, :]], axis=-2)
        pairs = padded[..., 1:, :] + padded[..., :-1, :]
        planes = (pairs[..., 1:, :] + pairs[..., :-1, :]).swapaxes(-1, -2)
    return np.multiply(planes, np.float32(16.0**-times), order="C")


def _squared_gaps(edges: Edges, values: np.ndarray) -> np.ndarray:
    gaps = np.square(values.take(edges.first, axis=1) - values.take(edges.second, axis=1))
    return np.asarray(gaps.sum(axis=0))


def _superpixels(guide: np.ndarray) -> tuple[np.ndarray, int]:
    """As in `watershed`, with other noise to break ties."""
    shape, cells = guide.shape[1:], np.arange(guide[0].size, dtype=np.int32)
    if len(cells) <= _SUPERPIXELS:
        return cells.reshape(shape), len(cells)
    changes = slopes(guide).reshape(6, *shape)
    noise = np.random.default_rng(0).random(shape, np.float32) * np.float32(1e-3)
    height = np.pad(np.einsum("khw,khw->hw", changes, changes) + noise, 1, constant_values=np.inf)
    moves = np.argmin([height[:-2, 1:-1], height[1:-1, :-2], height[1:-1, 2:], height[2:, 1:-1]], axis=0)
    groups, count = groups_from(np.array([-shape[1], -1, 1, shape[1]], np.int32)[moves.ravel()] + cells)
    edges = borders(groups.reshape(shape))[0].merged(groups, count)[0]
    sums = group_sums(np.vstack([guide.reshape(3, -1), np.ones(len(cells), np.float32)]), groups, count)
    while count > 1.15 * _SUPERPIXELS:
        rarities = 1 / sums[-1]
        costs = _squared_gaps(edges, sums[:-1] * rarities) + np.float32(0.1)
        targets, lowest = edges.cheapest(costs / (rarities[edges.first] + rarities[edges.second]), count)
        moving = int(count * min(0.7, 1.3 * (1 - _SUPERPIXELS / count)))
        staying = lowest.argpartition(moving)[moving:]
        targets[staying] = staying
        joined, count = groups_from(targets)
        groups, sums, edges = joined[groups], group_sums(sums, joined, count), edges.merged(joined, count)[0]
    return groups.reshape(shape), count


def _texture(lightness: np.ndarray) -> Texture:
    """As in `texture`, with four strengths."""
    (height, width), padded = lightness.shape, np.pad(lightness, 1, mode="edge")
    sizes = np.zeros((4, height, width), np.float32)
    for size, (down, across) in zip(sizes, ((1, 0), (0, 1), (1, 1), (1, -1)), strict=True):
        for top, left in (1 + down, 1 + across), (1 - down, 1 - across):
            size += np.abs(padded[top : top + height, left : left + width] - lightness)
        size *= np.float32(0.5 / np.hypot(down, across))
    level = np.digitize(sizes.max(axis=0), np.array(_TEXTURE_STRENGTHS, np.float32), right=True)
    return Texture(np.sqrt(sizes), np.where(level, 4 * level - 3 + sizes.argmax(axis=0), 0))


def _steps(
    superpixels: np.ndarray, count: int, smooth: np.ndarray, energies: np.ndarray
) -> tuple[Edges, np.ndarray]:
    """The edges, and each one's total step in colour, broad colour and broad texture, and its length."""
    broad = np.vstack([block_means(planes, _BROAD_STEP) for planes in (smooth, energies)])
    broad[0] *= 0.25
    broad = slopes(_blurred(broad, 3)).swapaxes(0, 1) / np.float32(_BROAD_STEP)
    (pairs, upright), flat, colours = borders(superpixels), superpixels.ravel(), smooth.reshape(3, -1)
    edges, became = pairs.merged(flat, count)
    rows, columns = np.divmod(pairs.first, superpixels.shape[1])
    across = (np.arange(len(rows)) >= upright).astype(int)
    fine = colours[:, pairs.second] - colours[:, pairs.first]
    steps = np.vstack([fine, broad[:, across, rows // _BROAD_STEP, columns // _BROAD_STEP]])
    steps = np.multiply(steps, np.sign(flat[pairs.second] - flat[pairs.first]), dtype=np.float32, order="C")
    totals = np.sqrt(np.add.reduceat(np.square(group_sums(steps, became, len(edges.first))), [0, 3, 6]))
    lengths = np.bincount(became, minlength=len(edges.first)).astype(np.float32)
    return edges, np.vstack([totals, lengths]) / np.float32(flat.size**0.5)


def _strengths(edges: Edges, steps: np.ndarray, descriptions: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Merge the most alike regions in rounds, until one is left."""
    sums, rounds = np.vstack([descriptions * areas, areas]).astype(np.float32, order="C"), []
    while len(edges.first):
        sizes = sums[-1]
        costs = _costs(edges, steps, sums[:-1] / sizes, sizes)
        offered = max(1, int(len(sizes) * 0.3 * (1 if len(sizes) > 60 else 0.5)))
        groups, count = groups_from(edges.partners(costs.argsort()[:offered], costs, sizes)[0])
        edges, became = edges.merged(groups, count)
        steps, sums = group_sums(steps, became, len(edges.first)), group_sums(sums, groups, count)
        rounds.append((became, costs))
    strengths = np.zeros(1 if rounds else 0, np.float32)
    for became, costs in reversed(rounds):
        strengths = np.where(became < 0, costs, np.maximum(costs - 0.7, strengths[became]))
    return strengths


def _costs(edges: Edges, steps: np.ndarray, descriptions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    roots, means = np.sqrt(descriptions[:-4]), descriptions[-4:-1]
    scatters = np.maximum(descriptions[-1] - np.square(means).sum(axis=0), 0) * sizes
    one, other = sizes[edges.first], sizes[edges.second]
    variances = (scatters[edges.first] + scatters[edges.second]) / (one + other)
    cues = [
        *(steps[:3] / steps[3]),
        _squared_gaps(edges, roots[:_TEXTURES]),
        _squared_gaps(edges, roots[_TEXTURES:]),
        _squared_gaps(edges, means) / (variances + 4.0),
        one * other / (one + other),
        steps[3],
    ]
    return np.asarray(np.einsum("k,ke->e", _POWERS, np.log(np.array(cues) + _FLOORS[:, np.newaxis])))
