"""Bezdek's fuzzy c-means, with restarts on a coreset and the best of them converged on all points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fcm_seg.clustering import starts
from fcm_seg.clustering.descent import Pass, descend, pass_over, until_settled
from fcm_seg.clustering.options import FitOptions, check_count, checked_weights
from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.clustering.record import Fit, Iteration, Step, continued, history_of
from fcm_seg.clustering.restarts import best_start
from fcm_seg.clustering.sums import MEMBERS
from fcm_seg.clustering.variants import VARIANTS, Euclidean
from fcm_seg.errors import InputError
from fcm_seg.progress import Progress, no_progress, portion

__all__ = ["Fit", "FitOptions", "Iteration", "Step", "fit", "refine", "replay"]

BlockWork = Callable[[np.ndarray, np.ndarray | None], np.ndarray]

_CORESET_SIZE, _CORESET_PER_CLUSTER = 2048, 256
_RESEEDINGS = 3
# Above this fuzziness, the point on which a centre starts can outweigh all others and keep it there. One
# step at nearly hard memberships moves it off.
_STICKY, _NEARLY_HARD = 3, 1.1
_DEFAULTS = FitOptions()


def fit(
    points: np.ndarray,
    clusters: int,
    options: FitOptions = _DEFAULTS,
    *,
    weights: np.ndarray | None = None,
    held: np.ndarray | None = None,
    start: np.ndarray | None = None,
    progress: Progress = no_progress,
) -> Fit:
    """Find the centres of fuzzy clusters. The answer does not depend on the number of threads.

    `points` are (d, n) float32 and finite; subtract any offset that is thousands of times their spread. One
    of weight 2 counts as two. `clusters` includes the (h, d) `held` centres, which come first and never move;
    with too few distinct points there are fewer, and a notice. (c, d) `start` centres replace the restarts.

    Examples
    --------
    >>> fit(np.array([[0, 1, 9, 10]], np.float32), 2).prototypes.centres  # near 0.5 and 9.5
    """
    points = as_float32(points)
    if points.ndim != 2 or not points.size:
        raise InputError("There are no points to cluster.")
    features, count = points.shape
    held = np.empty((0, features)) if held is None or not len(held) else _checked(held, len(held), features)
    check_count(max(len(held), 1), clusters, "The number of clusters")
    weights = checked_weights(weights, count, "weights", np.float32)

    random = np.random.default_rng(options.seed)
    coreset = starts.coreset(
        points, weights, max(_CORESET_SIZE, _CORESET_PER_CLUSTER * clusters), clusters, random
    )
    variant = VARIANTS[options.method](*coreset, options, len(held))
    if start is not None:
        centres = np.concatenate([held, _checked(start, clusters, features)[len(held) :]])[None]
    elif len(held) == clusters:
        centres = held[None]
    else:
        centres = starts.kmeans_plus_plus(variant, *coreset, held, clusters, options.restarts, random)
        if centres.shape[1] < clusters and coreset[0] is not points:  # it may have missed a rare value
            coreset = points, np.ones(count, np.float32) if weights is None else weights
            centres = starts.kmeans_plus_plus(variant, *coreset, held, clusters, 1, random)
        elif options.init == "random" and centres.shape[1] == clusters:
            mixed = starts.from_random_memberships(*coreset, centres.shape[:2], options.fuzziness, random)
            centres[:, len(held) :] = mixed[:, len(held) :]
        elif options.fuzziness > _STICKY:
            state = variant.state_at(centres)
            centres = variant.stepped(state, pass_over(variant, *coreset)(state, _NEARLY_HARD))[
                ..., :features
            ]

    on_all = pass_over(variant, points, weights)
    state, history = best_start(variant, coreset, on_all, centres, random, portion(progress, 0, 0.5))
    attempts = [_converged(variant, on_all, state, history, portion(progress, 0.5, 1))]
    while (starved := _starved(attempts[-1], weights)).any() and len(attempts) <= _RESEEDINGS:
        again = starts.reseeded(variant, *coreset, attempts[-1].prototypes.centres, starved, random)
        if again is None:
            break
        attempts.append(
            _converged(variant, on_all, variant.state_at(again[None]), (), portion(progress, 1, 1))
        )
    fitted = min(attempts, key=lambda each: each.objective) if starved.any() else attempts[-1]
    return replace(fitted, notices=_notices(fitted, clusters))


def _checked(centres: np.ndarray, rows: int, features: int) -> np.ndarray:
    centres = np.asarray(centres, np.float64)
    if not (centres.shape == (rows, features) and np.isfinite(centres).all()):
        raise InputError(f"The given centres must be {rows} rows of {features} finite numbers.")
    return centres


def _converged(
    variant: Euclidean, one_pass: Pass, state: np.ndarray, earlier: tuple[Iteration, ...], progress: Progress
) -> Fit:
    """The fit from one run's state, which is a fresh start unless an `earlier` history led to it."""
    options = variant.options
    movement = variant.settled_below(options.tolerance)
    descent = descend(variant, one_pass, state, anneal=not earlier)
    positions = list(until_settled(descent, movement, options.max_iterations - len(earlier[1:]), progress))
    history, last = continued(earlier, history_of(variant, positions)), positions[-1]
    if not np.isfinite(history[-1].objective):
        raise InputError("The values to cluster must be finite, and less than 1e18 apart.")
    prototypes = variant.prototypes(last.state[0], last.fuzziness)
    return Fit(
        prototypes, history[-1].objective, bool(last.movements[0] <= movement), history, (), variant, last
    )


def _starved(fitted: Fit, weights: np.ndarray | None) -> np.ndarray:
    """(c,) bool: the free clusters that are nearest to less than about two points."""
    members = fitted.last.sums[0, :, MEMBERS]
    starved = members < 1.5 * (1 if weights is None else weights.min(where=weights > 0, initial=np.inf))
    starved[: fitted.variant.held] = False
    return starved


def _notices(fitted: Fit, wanted: int) -> tuple[str, ...]:
    found = fitted.prototypes.classes
    if found < wanted:
        reason = "is only one distinct value" if found == 1 else f"are only {found} distinct values"
        return (f"There {reason}, so no more could be told apart.",)
    if fitted.centres_coincide:
        return ("Some cluster centres coincide; a lower fuzziness (m) or fewer clusters will part them.",)
    return ()


def refine(
    fitted: Fit, over_blocks: Callable[[BlockWork], Sequence[np.ndarray]], progress: Progress = no_progress
) -> Fit:
    """Carry a fit on over more points than memory holds.

    `over_blocks(work)` must call `work(points, weights or None)` on every block of (d, n) points, on any
    threads, and return the answers in a fixed order.
    """
    variant = fitted.variant

    def one_pass(state: np.ndarray, fuzziness: float) -> np.ndarray:
        arguments = variant.arguments(state)

        def work(points: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
            weights = None if weights is None else as_float32(weights)
            return variant.sum_up(as_float32(points), weights, (0, points.shape[1]), fuzziness, arguments)

        return np.add.reduce(over_blocks(work))

    refined = _converged(variant, one_pass, fitted.last.state, fitted.history[-1:], progress)
    return replace(refined, history=continued(fitted.history, refined.history), notices=fitted.notices)


def replay(points: np.ndarray, fitted: Fit, weights: np.ndarray | None = None) -> Iterator[Step]:
    """The winning start, and then each plain FCM step from it, until they settle or reach the cap."""
    variant, options = fitted.variant, fitted.options
    one_pass = pass_over(variant, as_float32(points), None if weights is None else as_float32(weights))
    descent = descend(variant, one_pass, variant.state_at(fitted.start[None]), anneal=True, extrapolate=False)
    movement = variant.settled_below(options.tolerance)
    for position in until_settled(descent, movement, options.max_iterations, no_progress):
        yield Step(variant.prototypes(position.state[0], position.fuzziness), float(position.objectives[0]))
