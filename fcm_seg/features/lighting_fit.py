"""Fitting a smooth field to the brightness of sampled pixels, without regard to any clusters.

The field's logarithm is a polynomial. Two pixels of one material differ only by the lighting, so it starts as
the robust regression of the ratios of many pairs. It is then refined to minimise the entropy of the evened
histogram (Likar, Viergever and Pernus, 2001), which also measures what it is worth.
"""

import numpy as np
from numpy.polynomial.polynomial import polyvander

from fcm_seg.cached import cached_property
from fcm_seg.clustering.statistics import ramp
from fcm_seg.compiled import summing_kernel
from fcm_seg.vector_maths import exp2

DEGREE = 5
TERMS = np.nonzero(np.add.outer(range(DEGREE + 1), range(DEGREE + 1)) <= DEGREE)
CHUNK = 256  # BLAS keeps products this small on the calling thread
_MOST_PLACES = 4096
_DEGREES = np.add(*TERMS)[1:]
_WIGGLINESS = (_DEGREES / 3) ** 3  # the relative ridge penalty of each term
_NEAR, _FAR = 10, 2  # cells across the image: near pairs are mostly alike, and far ones tie it together
_BINS, _LEVELS = 256, 6
_BLUR = np.exp(-np.square(np.arange(-5, 6)) / 8) / np.exp(-np.square(np.arange(-5, 6)) / 8).sum()


class FieldFit:
    """A field that starts flat, over n pixels in random order. n is a multiple of `CHUNK`."""

    def __init__(self, places: np.ndarray, brightness: np.ndarray, blending: np.ndarray) -> None:
        low, high = places.min(axis=1), places.max(axis=1)
        self.box = np.array([(low + high) / 2, np.maximum(high - low, 1) / 2])
        self._places = ((places.T - self.box[0]) / self.box[1]).T.astype(np.float32)
        self.brightness, self._blending = brightness, blending / brightness
        self._pairs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.solution = np.zeros(len(_DEGREES), np.float32)  # for the terms after the constant one
        self.gain = 0.0  # the entropy that sharpening removed

    @classmethod
    def of(
        cls, rows: np.ndarray, columns: np.ndarray, brightness: np.ndarray, slopes: np.ndarray
    ) -> "FieldFit | None":
        """None where there is too little light, or values lie well below 0 and so nothing multiplies them."""
        if len(brightness) < CHUNK:
            return None
        top = _quantile(brightness, 0.999)
        lit = np.random.default_rng(0).permutation(np.flatnonzero(brightness > top * 1e-4))
        lit = lit[: min(_MOST_PLACES, len(lit) // CHUNK * CHUNK)]
        if not len(lit) or -_quantile(brightness, 0.01) >= top / 8:
            return None
        return cls(np.array([rows[lit], columns[lit]]), brightness[lit] / top, slopes[lit] / top)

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

    def match_pairs(self) -> None:
        self._regress(_NEAR, 2, 5)
        self._regress(_FAR, 0.7, 6)

    def _regress(self, cells: int, tolerance: float, steps: int) -> None:
        """Reweighted least squares with the Geman-McClure loss, whose width is `tolerance` typical errors."""
        first, second = (each.reshape(-1, CHUNK) for each in self.pairs(cells))
        design = self._basis.take(first, axis=0) - self._basis.take(second, axis=0)
        ratios = np.log(self.brightness[first] / self.brightness[second])
        blending = 10 * (np.square(self._blending[first]) + np.square(self._blending[second]))
        trust = np.minimum(self.brightness[first], self.brightness[second])  # dark ratios are mostly noise
        trust = np.minimum(trust / _quantile(trust, 0.75), 1)
        trusted = np.flatnonzero(trust > 0.25)
        for _ in range(steps):
            errors = ratios - design @ self.solution
            sizes = np.abs(errors.take(trusted))
            # Even in a clean image, a polynomial misses a strong field by some share of it.
            typical = max(_quantile(sizes, 0.3), 0.15 * float(self.logarithm.std()), 2e-3)
            width = (tolerance * typical) ** 2
            weights = np.square(trust / (1 + np.square(errors) / width)) / (1 + blending / width)
            weighted = design * weights[..., np.newaxis]
            normal = (weighted.transpose(0, 2, 1) @ design).sum(axis=0, dtype=float)
            # Pairs that are neither plainly alike nor plainly unlike mislead a flexible field, so stiffen it.
            doubt = np.count_nonzero((sizes > 6 * typical) & (sizes < 14 * typical)) / len(sizes)
            normal += np.diag(_WIGGLINESS * ((1e-7 + 0.1 * doubt**3) * normal.trace() + 1e-12))
            best = np.linalg.solve(normal, (ratios[:, np.newaxis] @ weighted).sum(axis=(0, 1)))
            self.solution += 1.6 * (best - self.solution)  # reweighting alone takes too short a step

    def sharpen(self, roughly: bool = False) -> None:
        """Minimise the histogram's entropy from two starts: a flat field, and the present one.

        `roughly` fits only a quadratic, and first moves the second start on a much coarser histogram.
        """
        terms = (2 if roughly else DEGREE) >= _DEGREES
        weights = 1 / (1 + np.square(48 * self._blending * self.brightness))
        weights /= weights.sum()
        basis = np.ascontiguousarray(self._basis.T[terms])
        basis -= np.einsum("tn,n->t", basis, weights)[:, np.newaxis]
        normal = np.einsum("sn,tn->st", basis * (weights * self.brightness**2), basis).astype(float)
        inverse = np.linalg.inv(normal + np.diag(_WIGGLINESS[terms] * (1e-3 * normal.trace() + 1e-12)))
        width = max((1 - _quantile(self.brightness, 0.001)) / 120, 0.005)
        flat, other = np.zeros(len(basis)), self.solution[terms].astype(float)

        def descend(solution: np.ndarray, width: float, steps: int) -> float:
            return _descend(self.brightness, weights, basis, inverse, _BLUR, width, steps, solution)

        before, steps = descend(flat, width, 1), 10 if roughly else 25
        if roughly:
            descend(other, 6 * width, steps)
        after, best = min(
            ((descend(each, width, steps), each) for each in (flat, other)), key=lambda run: run[0]
        )
        self.solution[terms], self.gain = best, before - after

    def evidence(self, more_gain: float = 0) -> float:
        """The entropy that sharpening removed, over the information that position still gives on brightness.

        Once true shading is divided out, position says little about brightness, whereas in a scene it still
        does. The evidence is 0 for a very strong field, and for one that leaves no contrast, as in a ramp.
        """
        logarithm, count = self.logarithm, len(self.brightness)
        even = self.brightness * np.exp(-logarithm)
        levels = np.empty(count, np.intp)
        levels[even.argsort()] = np.arange(count) * _LEVELS // count
        joint = np.bincount(self.cells(4) * np.intp(_LEVELS) + levels, minlength=20 * _LEVELS).reshape(20, -1)
        expected = joint.sum(axis=1, keepdims=True) / _LEVELS
        left = ((joint * np.log((joint + 1e-9) / (expected + 1e-9))).sum() - 7.5 * (_LEVELS - 1)) / count
        shading = _quantile(logarithm, 0.98) - _quantile(logarithm, 0.02)
        sway = shading * _quantile(even, 0.5) / (_quantile(even, 0.999) - _quantile(even, 0.001) + 1e-9)
        is_plausible = ramp(shading, 2.2, 1.6) * ramp(sway, 5, 3)  # lamps and lenses dim by no more
        return float(is_plausible * (self.gain + more_gain) / (max(left, 0) + 0.04))

    def pairs_agree(self) -> bool:
        """Whether the unrefined field evidently distorts the classes, as models of format 1 decide it."""
        logarithm, (first, second) = self.logarithm, self.pairs(_NEAR)
        even = self.brightness * np.exp(logarithm.mean() - logarithm)
        steps, apart = np.abs(even[first] - even[second]), _mismatch(np.diff(even))
        gain, left = _mismatch(np.diff(self.brightness)) / apart, apart / _mismatch(steps)
        shading = _quantile(logarithm, 0.98) - _quantile(logarithm, 0.02)
        contrast = _quantile(steps * np.exp(np.minimum(logarithm[first] - logarithm.mean(), 0)), 0.997)
        sway = shading * _quantile(even, 0.5) / max(contrast, 1e-30)
        cells, agree = self.cells(4)[first], steps < 3 * _quantile(steps, 0.3) + contrast / 100
        witnessed = np.bincount(cells, agree)[cells] > 0.3 * np.bincount(cells)[cells]
        is_sizeable = (0.1 if gain > 1.5 * left else 0.3) < sway < 4.5 and shading < np.log(6)
        return bool(is_sizeable and gain > 1.4 and left < max(4, gain) and witnessed.mean() > 0.85)


def _mismatch(differences: np.ndarray) -> float:
    """The mean size of the smallest fifth."""
    count = len(differences) // 5
    return float(np.partition(np.abs(differences), count)[:count].mean()) + 1e-5


def _quantile(values: np.ndarray, share: float) -> float:
    """The value that this share of them lie below."""
    index = int(share * values.size)
    return float(np.partition(values, index, axis=None)[index])


@summing_kernel
def _descend(
    brightness: np.ndarray,
    weights: np.ndarray,
    basis: np.ndarray,
    inverse: np.ndarray,
    blur: np.ndarray,
    width: float,
    steps: int,
    solution: np.ndarray,
) -> float:
    """Preconditioned gradient descent on the entropy, in place. A step that fails is tried shorter.

    Steps lengthen only until one fails. To go on probing would zigzag, which magnifies rounding errors.
    """
    terms, count = basis.shape
    trial, direction, least, rate, growth = solution.copy(), np.zeros(terms), np.inf, 1.0, 1.6
    places, pulls = np.empty(count, np.float32), np.empty(count, np.float32)
    for _ in range(steps):
        places[:] = 0
        for term in range(terms):
            for i in range(count):
                places[i] -= np.float32(trial[term] * 1.442695) * basis[term, i]
        for i in range(count):
            places[i] = min(brightness[i] * exp2(places[i]) * np.float32(1 / width), np.float32(_BINS - 24))
        counts, logarithms, entropy = np.zeros(_BINS), np.zeros(_BINS), 0.0
        for i in range(count):
            cell = int(places[i])
            counts[cell + 10] += weights[i] * (cell + 1 - places[i])
            counts[cell + 11] += weights[i] * (places[i] - cell)
        for cell in range(_BINS - 10):
            density = 1e-4
            for tap in range(11):
                density += blur[tap] * counts[cell + tap]
            logarithm = np.log(density)
            entropy -= density * logarithm
            for tap in range(11):
                logarithms[cell + tap] += blur[tap] * logarithm
        rate, growth = (rate * growth, growth) if entropy < least else (rate * 0.35, 1.0)
        if entropy < least:
            least = entropy
            for term in range(terms):
                solution[term], direction[term] = trial[term], 0
            for i in range(count):
                cell = int(places[i])
                pulls[i] = weights[i] * (logarithms[cell + 10] - logarithms[cell + 11]) * places[i]
            for term in range(terms):
                slope = np.float32(0)
                for i in range(count):
                    slope += pulls[i] * basis[term, i]
                for other in range(terms):
                    direction[other] += inverse[other, term] * slope * 4 * width**2
        for term in range(terms):
            trial[term] = solution[term] + rate * direction[term]
    return least
