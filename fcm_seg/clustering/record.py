"""The result of a fit, and the history of its iterations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.descent import Position
from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.sums import MASS, OBJECTIVE
from fcm_seg.clustering.variants import Euclidean

_COINCIDENT = 1e-3  # of the mean squared distance from points to their centres


class Iteration(NamedTuple):
    objective: float
    centres: np.ndarray


class Step(NamedTuple):
    prototypes: Prototypes
    objective: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of `solver.fit`."""

    prototypes: Prototypes
    objective: float  # the sum of weight * membership ** fuzziness * squared distance
    converged: bool
    history: tuple[Iteration, ...]  # from the start; objectives are estimates while on the coreset
    notices: tuple[str, ...]  # for the user, a sentence each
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
        """(c, d): the initial centres of the best restart."""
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
        return int(close.sum()) > len(gaps)


def history_of(variant: Euclidean, positions: list[Position], run: int = 0) -> tuple[Iteration, ...]:
    """The iterations of one of the runs."""
    return tuple(
        Iteration(each.sums.item(run, 0, OBJECTIVE), each.state[run, :, : variant.features])
        for each in positions
    )


def continued(earlier: tuple[Iteration, ...], later: tuple[Iteration, ...]) -> tuple[Iteration, ...]:
    """Join two histories. The `earlier` ran on fewer points, so its objectives are rescaled to match."""
    scale = later[0].objective / earlier[-1].objective if earlier and earlier[-1].objective else 1
    return (*(Iteration(objective * scale, centres) for objective, centres in earlier[:-1]), *later)
