"""How much say a pixel has in where the centres lie, given its colour."""

from dataclasses import dataclass

import numpy as np

_COMMON_TINT = 0.005
_SIDE = 32  # of a grid, in cells


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells along the up to three main axes of some colours."""

    axes: np.ndarray  # (up to 3, d), in cells per unit
    corner: np.ndarray

    @classmethod
    def over(cls, colours: np.ndarray, cell: float) -> "Grid":
        few = colours[:, :: max(1, colours.shape[1] // 4093)].astype(float)
        axes = np.eye(len(few)) if len(few) <= 3 else np.linalg.eigh(np.cov(few, bias=True))[1].T[-3:]
        axes = axes / (cell or 1)
        ordered = np.sort(np.einsum("kd,dn->kn", axes, few))
        skipped = ordered.shape[1] // 1000
        middle = (ordered[:, skipped] + ordered[:, -1 - skipped]) / 2
        return cls(axes.astype(np.float32), (middle - _SIDE / 2 - 0.25).astype(np.float32))

    def cells(self, colours: np.ndarray) -> np.ndarray:
        """(n,): each colour's cell. The outermost cells take all that lies beyond."""
        cells = np.zeros(colours.shape[1], np.intp)
        for axis, corner in zip(self.axes, self.corner, strict=True):
            along = np.einsum("d,dn->n", axis, colours) - corner
            cells = cells * _SIDE + along.clip(0, _SIDE - 1).astype(np.intp)
        return cells

    def rarity(self, cells: np.ndarray, weights: np.ndarray, common: float) -> np.ndarray:
        """For every cell, the factor that keeps it from counting more than one with the `common` share."""
        shares = np.bincount(cells, weights, _SIDE ** len(self.axes)) / weights.sum()
        return (1 / (shares + common)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Weighting:
    """Weights that hold back extreme values and, in a colour picture, the commonest tints.

    The first keeps a few burnt-out pixels from pulling a centre. The second keeps a wide background from
    taking a second cluster while a small, differently stained part has none.
    """

    middle: np.ndarray
    reach: float  # squared; a colour beyond it adds to the objective only as much as one at it
    tints: Grid | None
    rarity: np.ndarray | None

    @classmethod
    def of(cls, colours: np.ndarray, usable: np.ndarray, noise: float, by_tint: bool) -> "Weighting":
        """For (d, n) colours, going by the `usable` ones. With `by_tint`, the last two rows are the tint."""
        middle = np.median(colours[:, :: max(1, colours.shape[1] // 1021)], axis=1, keepdims=True)
        distances = _squared_lengths(colours - middle)[usable]
        reach = 4 * float(np.partition(distances, index := len(distances) * 999 // 1000)[index])
        if (
            reach < (4 * noise) ** 2 + 1e-20
        ):  # the rest is blank, so the extremes are all that there is to find
            reach = 0.0
        if not by_tint:
            return cls(middle, reach, None, None)
        tints = Grid.over(colours[-2:], 0.15 * float(np.sqrt(colours[-2:].var(axis=1).sum())))
        return cls(middle, reach, tints, tints.rarity(tints.cells(colours[-2:]), usable, _COMMON_TINT))

    def __call__(self, colours: np.ndarray) -> np.ndarray:
        """(n,) float32 for (d, n) colours."""
        weights = np.ones(colours.shape[1], np.float32)
        if self.reach:
            weights = self.reach / np.maximum(_squared_lengths(colours - self.middle), self.reach)
        if self.tints and self.rarity is not None:
            weights *= self.rarity.take(self.tints.cells(colours[-2:]))
        return weights


def _squared_lengths(offsets: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("dn,dn->n", offsets, offsets))
