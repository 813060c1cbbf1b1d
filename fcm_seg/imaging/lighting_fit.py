"""Fitting a smooth field to the brightness of sampled pixels.

Two pixels of one material differ only by the lighting. So the logarithm of the field is the polynomial that
best explains the ratios of many pairs of pixels, under a loss that disregards pairs of unlike materials.
"""

import numpy as np
from numpy.polynomial.polynomial import polyvander

from fcm_seg.cached import cached_property

DEGREE = 5
TERMS = np.nonzero(np.add.outer(range(DEGREE + 1), range(DEGREE + 1)) <= DEGREE)
CHUNK = 256  # BLAS keeps products this small on the calling thread
_WIGGLINESS = (np.add(*TERMS)[1:] / 3) ** 3


class FieldFit:
    """A field that starts flat and is improved by `refine`.

    Parameters
    ----------
    places : (2, n) float32
        From -1 to 1, in random order. n is a multiple of `CHUNK`.
    brightness, blending : (n,) float32
        Positive values, and their slopes where they lie on a blurred edge.
    """

    def __init__(self, places: np.ndarray, brightness: np.ndarray, blending: np.ndarray) -> None:
        self._places, self.brightness, self._blending = places, brightness, blending / brightness
        self._pairs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.solution = np.zeros(len(_WIGGLINESS), np.float32)  # for the terms after the constant one

    @cached_property
    def _basis(self) -> np.ndarray:
        down, across = polyvander(self._places, DEGREE)
        return np.ascontiguousarray((down[:, TERMS[0]] * across[:, TERMS[1]])[:, 1:])

    @property
    def logarithm(self) -> np.ndarray:
        """(n,): of the field at the places, apart from a constant."""
        return np.asarray(np.einsum("nt,t->n", self._basis, self.solution))

    def cells(self, count: int, shift: float = 0) -> np.ndarray:
        """(n,) uint8: each place's cell in a grid with `count` across, moved by part of a cell."""
        down, across = ((self._places + 1) * (count / 2.001) + shift).astype(np.uint8)
        return np.asarray(down * np.uint8(count + 1) + across)

    def pairs(self, cells: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of places that share a cell of a grid, or of the same grid shifted by half a cell."""
        if cells not in self._pairs:
            one, other = (np.argsort(self.cells(cells, shift), kind="stable") for shift in (0, 0.5))
            self._pairs[cells] = (
                np.concatenate([one, other]),
                np.concatenate([np.roll(one, 1), np.roll(other, 2)]),
            )
        return self._pairs[cells]

    def refine(self, cells: int, tolerance: float, steps: int) -> None:
        """Reweighted least squares with the Geman-McClure loss, whose width is `tolerance` typical errors."""
        first, second = (each.reshape(-1, CHUNK) for each in self.pairs(cells))
        design = self._basis.take(first, axis=0) - self._basis.take(second, axis=0)
        ratios = np.log(self.brightness[first] / self.brightness[second])
        blending = 10 * (np.square(self._blending[first]) + np.square(self._blending[second]))
        trust = np.minimum(self.brightness[first], self.brightness[second])  # dark ratios are mostly noise
        trust = np.minimum(trust / quantile(trust, 0.75), 1)
        trusted = np.flatnonzero(trust > 0.25)
        for _ in range(steps):
            errors = ratios - design @ self.solution
            sizes = np.abs(errors.take(trusted))
            # Even in a clean image, a polynomial misses a strong field by some share of it.
            typical = max(quantile(sizes, 0.3), 0.15 * float(self.logarithm.std()), 2e-3)
            width = (tolerance * typical) ** 2
            weights = np.square(trust / (1 + np.square(errors) / width)) / (1 + blending / width)
            weighted = design * weights[..., np.newaxis]
            normal = (weighted.transpose(0, 2, 1) @ design).sum(axis=0, dtype=float)
            # Pairs that are neither plainly alike nor plainly unlike would lead a supple field astray.
            doubt = np.count_nonzero((sizes > 6 * typical) & (sizes < 14 * typical)) / len(sizes)
            normal += np.diag(_WIGGLINESS * ((1e-7 + 0.1 * doubt**3) * normal.trace() + 1e-12))
            best = np.linalg.solve(normal, (ratios[:, np.newaxis] @ weighted).sum(axis=(0, 1)))
            self.solution += 1.6 * (best - self.solution)  # reweighting alone takes too short a step


def quantile(values: np.ndarray, share: float) -> float:
    """Several times quicker than NumPy's on small arrays."""
    index = int(share * values.size)
    return float(np.partition(values, index, axis=None)[index])
