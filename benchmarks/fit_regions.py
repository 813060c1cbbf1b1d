"""Fit the constants in fcm_seg/segmentation/superpixels/hierarchy.py to BSDS500's training images.

The cost of a merge is a logistic regression of how far the annotators keep two regions apart. Its examples
come from merging with the cost so far, starting from contrast and size alone, as in the agglomerative
learning of Nunez-Iglesias et al. (2013). The constants in the source play no part.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.common import parser, print_table
from benchmarks.quality_regions import COUNTS, region_scores
from fcm_seg import read_image, segment
from fcm_seg.segmentation.superpixels import graph as graphs
from fcm_seg.segmentation.superpixels.boundaries import Boundaries
from fcm_seg.segmentation.superpixels.hierarchy import Hierarchy, Round, merge_rounds
from fcm_seg.segmentation.superpixels.merging import group_sums

FIRST_COST = np.array([(0.1, 1), *[(1, 0)] * 6, (0, 1)], np.float32)
# Lower floors would have the cost follow differences as slight as one grey level of noise.
FLOORS = np.array(
    [(0.1, 10), (0.02, 2), (0.002, 0.2), (1e-4, 1e-4), (0.02, 2), (0.02, 2), (20, 20), (1e-6, 1e-6)]
)
# Photographs have too few small, plain, distinct things to teach that the gap in colour keeps them apart.
LEAST_POWERS = (*[None] * 6, 0.6, None)
SIZE_POWER = 0.9  # all powers are scaled to give this one, which sets the unit of `smoothing`
PASSES, EDGES_PER_ROUND, EXAMPLES = 2, 150, 60_000
PERCENTILES = (12, 17, 22, 27)  # of the examples' costs, tried as the telling cost
SCORE_WEIGHTS = (1, 1, -0.5)  # of PRI, covering and VI, in choosing among them


class Photograph(NamedTuple):
    boundaries: Boundaries
    areas: np.ndarray
    overlaps: np.ndarray  # (segments of all annotators, superpixels), in pixels

    @classmethod
    def read(cls, path: Path) -> "Photograph":
        graph = segment(read_image(path), 2, "regions").predictor.graph
        flat, count = graph.superpixels.ravel(), len(graph.areas)  # at this size, a cell is a pixel
        overlaps = [
            np.bincount(truth.ravel() * np.intp(count) + flat, minlength=(int(truth.max()) + 1) * count)
            for truth in truths_of(path)
        ]
        return cls(graph.boundaries, graph.areas, np.hstack(overlaps).reshape(-1, count).astype(np.float32))

    def rounds(self, cost: np.ndarray) -> Iterator[Round]:
        return merge_rounds(*self.boundaries[:3], self.areas, cost)


def truths_of(path: Path) -> np.ndarray:
    return np.load(path.with_suffix(".npz"))["segs"]


def examples(photograph: Photograph, cost: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """(9, n): the cues of some edges, and how far their sides differ in the annotators' segments."""
    overlaps = photograph.overlaps
    for each in photograph.rounds(cost):
        overlaps, chosen = (
            np.tile(overlaps, each.copies),
            random.integers(len(each.costs), size=EDGES_PER_ROUND),
        )
        one, other = (overlaps[:, ends[chosen]] for ends in each.edges)
        yield np.vstack([each.cues[:, chosen], np.abs(one / one.sum(0) - other / other.sum(0)).sum(0) / 2])
        overlaps = group_sums(overlaps, each.groups, each.groups.max() + 1)


def regression(cues: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """(8, 2) floors and powers."""

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        floors, powers = np.exp(values[:8, np.newaxis]), values[8:16]
        logarithms = np.log(cues + floors)
        odds = powers @ logarithms + values[16]
        errors = (expit(odds) - apart) / len(apart)
        slopes = np.r_[powers * (floors / (cues + floors) @ errors), logarithms @ errors, errors.sum()]
        return float((np.logaddexp(0, odds) - apart * odds).mean()), slopes

    bounds = [*np.log(FLOORS), *((least, None) for least in LEAST_POWERS), (None, None)]
    values = minimize(loss, np.r_[np.log(FLOORS[:, 0]), np.ones(9)], jac=True, bounds=bounds, tol=1e-12).x
    powers = values[8:16] * SIZE_POWER / values[15]
    return np.c_[[float(f"{floor:.2g}") for floor in np.exp(values[:8])], powers.round(2)].astype(np.float32)


def scores_at(paths: list[Path], cost: np.ndarray, tellings: np.ndarray) -> np.ndarray:
    """(tellings, 3): the mean PRI, covering and VI of `regions`, at each image's best count."""
    scores = []
    for path in paths:
        image, truths = read_image(path), truths_of(path)[:, 1::3, 1::3]
        for telling in tellings:
            with patch.multiple(
                graphs, TELLING_COST=telling, merge_rounds=lambda *given: merge_rounds(*given, cost)
            ):
                found = (segment(image, count, "regions").labels[1::3, 1::3] for count in COUNTS)
                scores.append(
                    max((region_scores(labels, truths) for labels in found), key=lambda each: each[0])
                )
    return np.reshape(scores, (len(paths), len(tellings), 3)).mean(axis=0)


def main() -> None:
    paths = sorted((parser(__doc__).parse_args().data / "bsds" / "train").glob("*.jpg"))
    photographs, random, cost = (
        [Photograph.read(path) for path in paths],
        np.random.default_rng(0),
        FIRST_COST,
    )
    for _ in range(PASSES):
        found = np.hstack([part for each in photographs for part in examples(each, cost, random)]).astype(
            float
        )
        weights = np.sqrt(found[7])  # mistakes between large regions matter more
        found = found[:, random.choice(len(weights), EXAMPLES, p=weights / weights.sum())]
        cost = regression(found[:8], found[8])
    print_table(("floor", "power"), cost.tolist())
    tellings = np.percentile(cost[:, 1] @ np.log(found[:8] + cost[:, :1]), PERCENTILES).round(1)
    scores = scores_at(paths, cost, tellings)
    print_table(("telling cost", "PRI", "covering", "VI"), np.c_[tellings, scores].tolist())
    usual = np.median(np.hstack([Hierarchy.of(each.rounds(cost)).strengths for each in photographs]))
    print(f"\nTELLING_COST, USUAL_STRENGTH = {tellings[(scores @ SCORE_WEIGHTS).argmax()]}, {usual:.1f}")


if __name__ == "__main__":
    main()
