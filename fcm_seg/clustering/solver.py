"""Fuzzy c-means: try several starts on a small part of the points, and converge the best on all of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering import starts
from fcm_seg.clustering.descent import Pass, Position, descend, pass_over
from fcm_seg.clustering.options import FitOptions, check_count, checked_weights
from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.sums import MASS, MEMBERS, OBJECTIVE
from fcm_seg.clustering.variants import VARIANTS, Euclidean
from fcm_seg.errors import InputError
from fcm_seg.progress import Progress, no_progress, portion

__all__ = ["Fit", "FitOptions", "Iteration", "Step", "fit", "refine", "replay"]

BlockWork = Callable[[np.ndarray, np.ndarray | None], np.ndarray]

_PART_SIZE, _PART_PER_CLUSTER = 2048, 128
_TRIAL_TOLERANCE = 1e-2
_TOO_CLOSE = 0.05  # the small part can misjudge which optimum is better by this share of the objective
_ELSEWHERE = 0.1  # of the points' spread
_RIVALS = 3
_FINAL_ITERATIONS = 2
_RESEEDINGS = 3
_COINCIDENT = 1e-3  # of the mean squared distance from points to their centres
_DEFAULTS = FitOptions()


class Iteration(NamedTuple):
    objective: float
    centres: np.ndarray


class Step(NamedTuple):
    prototypes: Prototypes
    objective: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of `fit`.

    Attributes
    ----------
    prototypes : Prototypes
    objective : float
        The sum of weight * membership ** fuzziness * distance, at these prototypes.
    converged : bool
    history : tuple of Iteration
        The objective and (c, d) centres at the start and after each iteration.
    trial_iterations : int
        This many entries of `history` come from the small part, so their objectives are estimates.
    notices : tuple of str
        What the user should know, in plain sentences.
    """

    prototypes: Prototypes
    objective: float
    converged: bool
    history: tuple[Iteration, ...]
    trial_iterations: int
    notices: tuple[str, ...]
    variant: Euclidean
    last: Position

    @property
    def options(self) -> FitOptions:
        return self.variant.options

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    @property
    def start(self) -> np.ndarray:
        """(c, d): the winning start."""
        return self.history[0].centres

    @property
    def centres_coincide(self) -> bool:
        """Whether a centre that was free to move has ended on another."""
        centres, sums = self.prototypes.centres, self.last.sums[0]
        # Gustafson-Kessel's clusters may cross at their centres.
        if self.prototypes.shapes is not None:
            shapes = self.prototypes.shapes.reshape(len(centres), -1)
            centres = np.hstack([centres, shapes * self.variant.spread])
        gaps = np.square(centres[self.variant.held :, None] - centres).sum(axis=2)
        close = gaps * sums[:, MASS].sum() <= _COINCIDENT * sums[0, OBJECTIVE]
        return np.count_nonzero(close) > len(gaps)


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

    Parameters
    ----------
    points : (d, n) float32
        Finite. Subtract any offset that is thousands of times their spread.
    clusters : int
        Counts all centres, held ones too. With too few distinct points, there are fewer and a notice.
    options : FitOptions
    weights : (n,), optional
        A point of weight 2 counts as two.
    held : (h, d), optional
        The first h centres, which never move.
    start : (c, d), optional
        Centres to start from, in place of restarts.
    progress : callable
    """
    points = as_float32(points)
    held = np.empty((0, len(points))) if held is None else np.asarray(held, np.float64)
    _check(points, clusters, held, start)
    weights = checked_weights(weights, points.shape[1], "weights", np.float32)
    random = np.random.default_rng(options.seed)
    part = starts.small_part(points, weights, max(_PART_SIZE, _PART_PER_CLUSTER * clusters), clusters, random)
    variant = VARIANTS[options.method](*part, options, len(held))
    if start is not None or len(held) == clusters:
        centres = np.concatenate([held, held[:0] if start is None else start[len(held) :]])[None]
    else:
        centres = starts.spread_out(variant, *part, held, clusters, options.restarts, random)
        if centres.shape[1] < clusters and part[0] is not points:  # the part may have missed a rare value
            part = points, np.ones(points.shape[1], np.float32) if weights is None else weights
            centres = starts.spread_out(variant, *part, held, clusters, 1, random)
        elif options.init == "random" and centres.shape[1] == clusters:
            mixed = starts.from_random_memberships(*part, centres.shape[:2], options.fuzziness, random)
            centres[:, len(held) :] = mixed[:, len(held) :]

    on_part, on_all = pass_over(variant, *part), pass_over(variant, points, weights)
    fitted = best = _from_starts(variant, centres, on_part, on_all, progress)
    for attempt in range(_RESEEDINGS + 1):
        starved = _starved(fitted, weights)
        if not starved.any():
            best = fitted
            break
        best = min(best, fitted, key=lambda each: each.objective)
        again = (
            None
            if attempt == _RESEEDINGS
            else starts.reseeded(variant, *part, fitted.prototypes.centres, starved, random)
        )
        if again is None:
            break
        fitted = _from_starts(variant, again[None], on_part, on_all, portion(progress, 1, 1))
    notices = _notices(best, clusters)
    return replace(best, notices=notices) if notices else best


def _check(points: np.ndarray, clusters: int, held: np.ndarray, start: np.ndarray | None) -> None:
    check_count(max(len(held), 1), clusters, "The number of clusters")
    if points.ndim != 2 or not points.size:
        raise InputError("There are no points to cluster.")
    features = len(points)
    for centres, rows in (held, len(held)), (start, clusters):
        if (
            centres is not None
            and rows
            and not (centres.shape == (rows, features) and np.isfinite(centres).all())
        ):
            raise InputError(f"The given centres must be {rows} rows of {features} finite numbers.")


def _from_starts(
    variant: Euclidean, centres: np.ndarray, on_part: Pass, on_all: Pass, progress: Progress
) -> Fit:
    """Heats on the small part, a final on all the points if rivals come close, and the winner's last lap."""
    options = variant.options
    state = variant.state_at(centres)
    annealing = options.anneal_iterations if options.anneal_from else 0
    spare = options.max_iterations // 2  # the other half is the winner's
    if len(state) == 1 or annealing > spare:
        return _converged(variant, descend(variant, on_all, state[:1], anneal=True), (), progress)
    movement = variant.settled_below(_TRIAL_TOLERANCE)
    limit = min(annealing + variant.trial_iterations, spare)
    heats = list(
        _until_settled(
            descend(variant, on_part, state, anneal=True), movement, limit, portion(progress, 0, 0.3)
        )
    )
    rivals = _rivals(variant, heats[-1])
    state, winner, final = heats[-1].state[rivals], 0, []
    if len(rivals) > 1:
        limit = min(_FINAL_ITERATIONS, spare + 1 - len(heats))
        final = list(
            _until_settled(descend(variant, on_all, state), movement, limit, portion(progress, 0.3, 0.5))
        )
        state, winner = final[-1].state, int(final[-1].objectives.argmin())
    earlier = [_iteration(variant, position, rivals[winner]) for position in heats[:-1]]
    earlier += [_iteration(variant, position, winner) for position in final[:-1]]
    fitted = _converged(
        variant, descend(variant, on_all, state[winner, None]), tuple(earlier), portion(progress, 0.5, 1)
    )
    return replace(fitted, trial_iterations=len(heats) - 1)


def _rivals(variant: Euclidean, position: Position) -> list[int]:
    """The best run, and the next few that ended elsewhere with an objective too close to call."""
    objectives, centres = position.objectives, position.state[..., : variant.features]
    waiting = objectives.argsort(kind="stable")
    waiting = waiting[~(objectives[waiting] > objectives[waiting[0]] * (1 + _TOO_CLOSE))]
    rivals: list[int] = []
    while len(waiting) and len(rivals) < _RIVALS:
        rivals.append(int(waiting[0]))
        offsets = centres[waiting[1:], :, None] - centres[waiting[0]]
        gaps = np.einsum("rabj,rabj->rab", offsets, offsets).min(axis=2).max(axis=1)
        waiting = waiting[1:][gaps > (_ELSEWHERE * variant.spread) ** 2]
    return rivals


def _until_settled(
    descent: Iterator[Position], movement: float, limit: int, progress: Progress
) -> Iterator[Position]:
    for done, position in enumerate(islice(descent, limit + 1)):
        progress(done / (done + 5))  # how many it will take is not known
        yield position
        if done and max(position.movements.tolist()) <= movement:
            return


def _iteration(variant: Euclidean, position: Position, run: int = 0) -> Iteration:
    return Iteration(float(position.sums[run, 0, OBJECTIVE]), position.state[run, :, : variant.features])


def _converged(
    variant: Euclidean, descent: Iterator[Position], earlier: tuple[Iteration, ...], progress: Progress
) -> Fit:
    options = variant.options
    movement = variant.settled_below(options.tolerance)
    positions = list(_until_settled(descent, movement, options.max_iterations - len(earlier), progress))
    last = positions[-1]
    history = earlier + tuple(_iteration(variant, position) for position in positions)
    if not np.isfinite(history[-1].objective):
        raise InputError("The values to cluster must be finite, and less than 1e18 apart.")
    prototypes = variant.prototypes(last.state[0], last.fuzziness)
    converged = bool(last.movements[0] <= movement)
    return Fit(prototypes, history[-1].objective, converged, history, len(earlier), (), variant, last)


def _starved(fitted: Fit, weights: np.ndarray | None) -> np.ndarray:
    """(c,) bool: the free clusters that are nearest to fewer than two of the lightest points."""
    members = fitted.last.sums[0, :, MEMBERS]
    starved = members < 1.5 * (1 if weights is None else weights.min(where=weights > 0, initial=np.inf))
    starved[: fitted.variant.held] = False
    return starved


def _notices(fitted: Fit, wanted: int) -> tuple[str, ...]:
    found = fitted.prototypes.classes
    if found < wanted:
        reason = "is only one distinct value" if found == 1 else f"are only {found} distinct values"
        return (f"There {reason}, so {wanted} clusters could not be found.",)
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

    refined = _converged(variant, descend(variant, one_pass, fitted.last.state), (), progress)
    # The sample's objectives are scaled up to all the points, so that the history is one curve.
    scale = refined.history[0].objective / fitted.objective if fitted.objective else 1
    earlier = tuple(Iteration(objective * scale, centres) for objective, centres in fitted.history[:-1])
    return replace(
        refined, history=earlier + refined.history, trial_iterations=len(earlier), notices=fitted.notices
    )


def replay(points: np.ndarray, fitted: Fit, weights: np.ndarray | None = None) -> Iterator[Step]:
    """The winning start, and then each plain FCM step from it, until they settle or reach the cap."""
    variant, options = fitted.variant, fitted.options
    one_pass = pass_over(variant, as_float32(points), None if weights is None else as_float32(weights))
    descent = descend(variant, one_pass, variant.state_at(fitted.start[None]), anneal=True, extrapolate=False)
    for position in _until_settled(
        descent, variant.settled_below(options.tolerance), options.max_iterations, no_progress
    ):
        yield Step(variant.prototypes(position.state[0], position.fuzziness), float(position.objectives[0]))
