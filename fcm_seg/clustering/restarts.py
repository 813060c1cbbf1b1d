"""Choosing the best restart. All run briefly on the coreset, and close ones are compared on all points."""

from typing import NamedTuple

import numpy as np

from fcm_seg.clustering import starts
from fcm_seg.clustering.descent import Pass, Position, descend, pass_over, until_settled
from fcm_seg.clustering.record import Iteration, continued, history_of
from fcm_seg.clustering.variants import Euclidean
from fcm_seg.progress import Progress, portion

_TOLERANCE = 2e-3
_TOO_CLOSE = 0.05  # the coreset can misjudge which optimum is better by this share of the objective
_ELSEWHERE = 0.1  # of the points' spread: runs whose centres differ by more reached different optima
_RIVALS = 3
_FINAL_ITERATIONS = 2
_MANY_CLUSTERS = 7


class _Run(NamedTuple):
    objective: float
    state: np.ndarray  # (c, p)
    positions: list[Position]
    number: int  # among the runs of those positions


def best_start(
    variant: Euclidean,
    coreset: tuple[np.ndarray, np.ndarray],
    on_all: Pass,
    centres: np.ndarray,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[np.ndarray, tuple[Iteration, ...]]:
    """The (1, c, p) state that the best of (starts, c, d) centres has reached, and its history so far."""
    options = variant.options
    spare = options.max_iterations // 2  # the rest is kept for the best run
    if len(centres) == 1:
        return variant.state_at(centres), ()
    on_coreset, movement = pass_over(variant, *coreset), variant.settled_below(_TOLERANCE)

    def trial_runs(first_centres: np.ndarray, progress: Progress) -> list[_Run]:
        descent = descend(variant, on_coreset, variant.state_at(first_centres), anneal=True)
        limit = min(options.annealing + variant.trial_iterations, spare)
        return _ranked(list(until_settled(descent, movement, limit, progress)))

    runs = trial_runs(centres, portion(progress, 0, 0.4))
    # Among many clusters, even the best start is apt to have one in the wrong place.
    if centres.shape[1] - variant.held >= _MANY_CLUSTERS:
        varied = starts.one_moved(
            variant, *coreset, runs[0].state[:, : variant.features], len(centres), random
        )
        runs = sorted(runs + trial_runs(varied, portion(progress, 0.4, 0.7)), key=lambda run: run.objective)
    rivals = _rivals(runs, variant.spread)
    if len(rivals) == 1:
        return runs[0].state[None], history_of(variant, runs[0].positions, runs[0].number)
    descent = descend(variant, on_all, np.array([run.state for run in rivals]))
    limit = min(_FINAL_ITERATIONS, spare + 1 - max(len(run.positions) for run in rivals))
    winner = _ranked(list(until_settled(descent, movement, limit, portion(progress, 0.7, 1))))[0]
    histories = (history_of(variant, run.positions, run.number) for run in (rivals[winner.number], winner))
    return winner.state[None], continued(*histories)


def _ranked(positions: list[Position]) -> list[_Run]:
    state, objectives = positions[-1].state, positions[-1].objectives
    return [
        _Run(objectives[run], state[run], positions, run)
        for run in objectives.argsort(kind="stable").tolist()
    ]


def _rivals(runs: list[_Run], spread: float) -> list[_Run]:
    """The best run, and the next few that reached another optimum with nearly the same objective."""
    rivals = runs[:1]
    waiting = [run for run in runs[1:] if run.objective <= runs[0].objective * (1 + _TOO_CLOSE)]
    while waiting and len(rivals) < _RIVALS:
        offsets = np.array([run.state for run in waiting])[:, :, None] - rivals[-1].state
        gaps = np.einsum("rabj,rabj->rab", offsets, offsets).min(axis=2).max(axis=1)
        waiting = [
            run for run, gap in zip(waiting, gaps.tolist(), strict=True) if gap > (_ELSEWHERE * spread) ** 2
        ]
        rivals, waiting = rivals + waiting[:1], waiting[1:]
    return rivals
