"""Masks proposed from superpixels, with no network.

Superpixels are ranked by how closely they are tied to the clicks, in several ways. Each ranking is cut where
the outline is strongest, once for every doubling of the area.
"""

from collections.abc import Iterator

import numpy as np

from fcm_seg.features.colour import ColourRecipe
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.picking.cue_weights import SUPERPIXELS
from fcm_seg.picking.proposals import Click, Prompt, Proposals, frame_of
from fcm_seg.segmentation.superpixels.graph import superpixel_graph
from fcm_seg.segmentation.superpixels.hierarchy import USUAL_STRENGTH
from fcm_seg.segmentation.superpixels.random_walker import PINNED
from fcm_seg.settings import Settings

_STEEPNESS = 3.0  # of a field, to match SAM's logits
_GROWTH = 2.0


class SuperpixelProposer:
    weights = SUPERPIXELS

    def __init__(self, picture: np.ndarray) -> None:
        plane, settings = AnnotatedPlane(as_image(picture)), Settings.of("regions")
        colour = ColourRecipe.choose(plane.info, draw_sample(plane, 4096).pixels, settings)
        self._graph = graph = superpixel_graph(plane, colour, settings)
        self._cells, self._count = graph.superpixels, len(graph.areas)
        self._strengths = graph.hierarchy.strengths.astype(float) - USUAL_STRENGTH
        self._contrasts = np.log((graph.boundaries.contrasts + 0.3) / 2)
        self._resistances = (0.75 * self._strengths + self._contrasts).clip(-8, 12)
        self._leaks = graph.boundaries.lengths * np.exp(-self._resistances)
        frame = frame_of(self._cells)
        self._frame = np.bincount(frame, minlength=self._count) / len(frame)

    def propose(self, prompt: Prompt, earlier: np.ndarray | None) -> Proposals:
        inside, outside = self._seeds(prompt)
        nothing = np.zeros(self._count, bool)
        groups = [self._cuts(ranks, nothing) for ranks in self._rankings(inside, outside, self._frame)]
        afresh = len(groups)
        if earlier is not None:
            groups += self._corrections(prompt.clicks[-1], self._shares(earlier > 0) > 0.5, inside, outside)
        kinds = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        chosen, firsts = np.unique(np.concatenate(groups), axis=0, return_index=True)
        cues = self._cues(chosen) | {"joined": kinds[firsts] >= afresh}
        masks = chosen.take(self._cells, axis=1)
        return Proposals(masks, cues, lambda index: _field(masks[index]))

    def _seeds(self, prompt: Prompt) -> tuple[np.ndarray, np.ndarray]:
        """(n,) twice: how firmly each superpixel is held inside, and outside."""
        inside, outside = np.zeros((2, self._count))
        if prompt.box:
            within = np.zeros(self._cells.shape, bool)
            within[prompt.box.cells(within.shape)] = True
            shares = self._shares(within)
            outside[shares < min(0.5, shares.max())] = PINNED
            ends = np.reshape(prompt.box, (2, 2))[:, ::-1] - 0.5
            offsets = (self._graph.features[-2:].T - ends.mean(axis=0)) / (ends[1] - ends[0])
            distances = np.square(offsets).sum(axis=1) + outside
            middle = np.exp((distances.min() - distances) * 20) * self._graph.areas
            inside += middle / middle.sum() * 0.05
        for click in prompt.clicks:
            own = self._cells[click.cell(self._cells.shape)]
            inside[own], outside[own] = PINNED * click.is_inside, PINNED * (not click.is_inside)
        return inside, outside

    def _shares(self, cells: np.ndarray) -> np.ndarray:
        """The fraction of each superpixel that lies in these cells."""
        return np.bincount(self._cells[cells], minlength=self._count) / (self._graph.areas * cells.size)

    def _rankings(self, inside: np.ndarray, outside: np.ndarray, frame: np.ndarray) -> Iterator[np.ndarray]:
        """Three (n,) ranks, low for superpixels that go with `inside`, and infinite where they cannot."""
        graph, barred = self._graph, np.where(outside >= PINNED, np.inf, 0)
        holds = inside + outside + 0.3 * frame + 1e-3 * graph.areas
        walked = graph.diffused(self._leaks, holds, inside[np.newaxis])[0]
        yield barred - walked
        tolls = np.exp(0.6 * self._resistances)
        near = self._paths(tolls, inside >= 0.5 * inside.max())
        far = self._paths(tolls, (outside > 0) | (frame > 0) & (inside < PINNED))
        remoteness = near / (near + np.minimum(far, 1e6) + 1e-9)
        yield barred + remoteness
        # Colours that are common near the clicks, and rare where the object is not.
        palettes, closeness = graph.boundaries.palettes, np.exp(-4 * remoteness)
        own, others = (palettes @ (graph.areas * each) + 1e-12 for each in (closeness**2, 1 - closeness))
        own, others = own / own.sum(), others / others.sum()
        likeness = (own / (own + others)) @ palettes
        pulls = inside + 2 * graph.areas * likeness * closeness**0.25
        yield barred - graph.diffused(self._leaks, holds + 2 * graph.areas, pulls[np.newaxis])[0]

    def _paths(self, tolls: np.ndarray, starts: np.ndarray) -> np.ndarray:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        network = csr_array((tolls, tuple(self._graph.boundaries.edges)), (self._count,) * 2)
        return np.asarray(dijkstra(network, False, np.flatnonzero(starts), min_only=True))

    def _corrections(
        self, click: Click, earlier: np.ndarray, inside: np.ndarray, outside: np.ndarray
    ) -> list[np.ndarray]:
        """The earlier mask, changed only around the click."""
        kept, opposed = (earlier, outside) if click.is_inside else (~earlier, inside)
        own = np.arange(self._count) == self._cells[click.cell(self._cells.shape)]
        rankings = self._rankings(PINNED * own, opposed, self._frame * click.is_inside + 1e-3 * (kept & ~own))
        return [self._cuts(ranks, kept & ~own) == click.is_inside for ranks in rankings]

    def _cuts(self, ranks: np.ndarray, base: np.ndarray) -> np.ndarray:
        """(k, n) bool: `base` with the first superpixels of a ranking, cut at the strongest outlines."""
        graph, order = self._graph, np.where(base, -np.inf, ranks).argsort()
        places = order.argsort()
        ends = places[np.array(graph.boundaries.edges)]
        opens, closes = ends.min(axis=0), ends.max(axis=0)
        leaks = np.sqrt(self._leaks * graph.boundaries.lengths)
        totals = np.cumsum(np.bincount(opens, leaks, self._count) - np.bincount(closes, leaks, self._count))
        start = np.count_nonzero(base)
        lasts = np.arange(start, max(start + 1, np.count_nonzero(base | np.isfinite(ranks)) - 1))
        added = np.cumsum(graph.areas[order[lasts]])
        whole = added + graph.areas[base].sum()
        costs = totals[lasts] / np.sqrt(np.minimum(whole, 1 - whole).clip(1e-9))
        octaves = np.floor(np.log(added) / np.log(_GROWTH))
        best = [lasts[octaves == each][costs[octaves == each].argmin()] for each in np.unique(octaves)]
        return places <= np.array(best)[:, np.newaxis]

    def _cues(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        graph, (first, second) = self._graph, self._graph.boundaries.edges
        outlines = (chosen[:, first] != chosen[:, second]) * graph.boundaries.lengths
        outlines /= outlines.sum(axis=1, keepdims=True) + 1e-12
        colours = [(each * graph.areas) @ graph.boundaries.palettes.T + 1e-12 for each in (chosen, ~chosen)]
        own, others = (each / each.sum(axis=1, keepdims=True) for each in colours)
        return {
            "strength": outlines @ self._strengths,
            "contrast": outlines @ self._contrasts,
            "leak": np.log(outlines @ np.exp(-0.5 * self._resistances) + 1e-6),
            "shared colours": np.sqrt(own * others).sum(axis=1),
        }


def _field(mask: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(np.where(mask, np.float32(_STEEPNESS), np.float32(-_STEEPNESS)), 0.7, radius=2)
