"""Alternating optimisation of the FCM objective, for several runs at once."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.extrapolation import Extrapolation
from fcm_seg.clustering.sums import OBJECTIVE
from fcm_seg.clustering.variants import Euclidean
from fcm_seg.progress import Progress
from fcm_seg.threads import run_parallel

# From a state and a fuzziness to the sums over all points.
Pass = Callable[[np.ndarray, float], np.ndarray]

_WORK_PER_CHUNK = 5_000_000  # less than this is done before another thread wakes
_NUDGE = 1e-3  # keeps centres apart while a high fuzziness draws them together


def pass_over(variant: Euclidean, points: np.ndarray, weights: np.ndarray | None) -> Pass:
    """A function that sums over points in memory, in chunks that do not depend on the number of threads."""
    total = points.shape[1]

    def one_pass(state: np.ndarray, fuzziness: float) -> np.ndarray:
        arguments = variant.arguments(state)
        chunks = total * len(state) * variant.work_per_point(state.shape[1]) // _WORK_PER_CHUNK
        if chunks < 2:
            return variant.sum_up(points, weights, (0, total), fuzziness, arguments)
        size = -(-total // (min(chunks, 256) * 64)) * 64
        spans = [(first, min(first + size, total)) for first in range(0, total, size)]
        return np.add.reduce(
            run_parallel(lambda span: variant.sum_up(points, weights, span, fuzziness, arguments), spans)
        )

    return one_pass


class Position(NamedTuple):
    """The state of every run after one pass over the points."""

    state: np.ndarray  # (runs, c, p)
    sums: np.ndarray  # (runs, c, columns), of a pass at that state
    movements: np.ndarray  # (runs,): how far the next step would go
    fuzziness: float

    @property
    def objectives(self) -> np.ndarray:
        return self.sums[:, 0, OBJECTIVE]


def descend(
    variant: Euclidean, one_pass: Pass, state: np.ndarray, *, anneal: bool = False, extrapolate: bool = True
) -> Iterator[Position]:
    """An endless iteration from `state`: its position, and then the one after each update of the centres."""
    options = variant.options
    if anneal and options.anneal_from is not None:
        nudge = _NUDGE * (state - state.mean(axis=1, keepdims=True))
        nudge[:, : variant.held] = 0
        unsettled = np.full(len(state), np.inf)
        for fuzziness in np.linspace(options.anneal_from, options.fuzziness, options.annealing, False):
            sums = one_pass(state, float(fuzziness))
            yield Position(state, sums, unsettled, float(fuzziness))
            state = variant.stepped(state, sums) + nudge
    fuzziness = float(options.fuzziness)
    extrapolation = Extrapolation(state, enabled=extrapolate)
    kept_state, kept_sums = state, None
    while True:
        sums = one_pass(state, fuzziness)
        following, movements, rejected = extrapolation.advance(
            variant.stepped(state, sums), sums[:, 0, OBJECTIVE]
        )
        if rejected is not None and kept_sums is not None:
            state[rejected], sums[rejected] = kept_state[rejected], kept_sums[rejected]
        yield Position(state, sums, movements, fuzziness)
        kept_state, kept_sums, state = state, sums, following


def until_settled(
    descent: Iterator[Position], movement: float, limit: int, progress: Progress
) -> Iterator[Position]:
    """The start and at most `limit` iterations, ending once no run would go further than `movement`."""
    for done, position in enumerate(islice(descent, limit + 1)):
        progress(done / (done + 5))  # how many it will take is not known
        yield position
        if done and max(position.movements.tolist()) <= movement:
            return
