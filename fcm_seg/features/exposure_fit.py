"""The gain and offset that carry one image's colours onto a mixture whose weights are free.

The mixture's components are frozen histograms. Their weights are found again for each trial, by the EM of
Saerens, Latinne and Decaestecker (2002), so an image may hold the materials in any proportion. Costs are
Kullback-Leibler divergences in nats, and places are in bins.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import inlined, summing_kernel
from fcm_seg.vector_maths import exp2, log2

f32 = np.float32
BINS, SPANNED = 48, 32  # of a histogram, and those of them that the bulk of the colours spans
_COMPONENTS, _MIXTURE_ROUNDS = 5, 10
_FINE = 96  # bins in which an image's values are summed up before the search
_LOST = 2.5  # the cost of each nat of detail that a gain squeezes out
_CROSSING = 0.1  # the share of a material that may be taken for blends, and of blends for a material
_STRAY = 0.03  # the weight of an outlier component, which bounds the cost of an unexplained colour
_WIDEST_GAIN, _GAIN_STEP, _PLACE_STEP = 1.8, 0.1, 1.5  # of the grid search; gains are logarithms
_MINIMA = 4  # of the grid, that are refined
# The weights of the penalties for another composition, a gain, and an offset relative to the values' size;
# and the cap on the last.
_COMPOSITION, _GAIN, _OFFSET, _MOST_OFFSET = 0.18, 0.25, 4.0, 0.8
_CHANCE = 0.1  # the divergence that two images of one material may have anyway
_BLANK_COMPOSITION = 0.5  # an image of nothing but noise most likely shows the commonest material
# The penalty for moving colours by many widths of a component, which turns one material into another: its
# factor, the widths at which it sets in, and its weight in the search.
_JUMP, _JUMP_WIDTHS, _JUMP_WEIGHT = 0.35, 6.0, 0.15


class Mixture(NamedTuple):
    """Histograms of d features, of which only the first can have an offset.

    That one has two, of pure colours and of blends, so that a material cannot pass for an edge.
    """

    origins: np.ndarray  # (d,): the middle of the first bin
    step: float  # between bins
    components: np.ndarray  # (k, (d + 1) * BINS) float32, adding up to 1 over all of them
    spread: float  # the deviation of the first feature
    width: float  # its usual deviation within a component

    @classmethod
    def of(cls, places: np.ndarray, pure: int, origins: np.ndarray, step: float) -> "Mixture":
        """The histograms of (d, n) places, shared out among the components of a Gaussian mixture.

        Those after the first `pure` are blends, which form one broad component.
        """
        plain = np.zeros((_COMPONENTS + 1, len(places), BINS), f32)
        for some, shared in (places[:, :pure], plain[:_COMPONENTS]), (places[:, pure:], plain[_COMPONENTS:]):
            if some.size:
                _fit_components(np.ascontiguousarray(some, f32), shared.reshape(len(shared), -1))
        # The end bins take all that lies beyond, which a few outliers must not account for.
        plain[..., [0, 1, -2, -1]] = 0
        blended = np.repeat([_CROSSING, 1 - _CROSSING], [_COMPONENTS, 1])[:, np.newaxis]
        rows = plain[:, 0] * (1 - blended), plain[:, 0] * blended, plain[:, 1:].reshape(len(plain), -1)
        components = np.hstack(rows, dtype=f32)
        first, bins = plain[:_COMPONENTS, 0].astype(float), np.arange(BINS)
        masses = first.sum(axis=1) + 1e-9
        variances = first @ bins**2 / masses - (first @ bins / masses) ** 2
        width = np.exp(masses @ np.log(variances.clip(0.5)) / masses.sum() / 2)
        return cls(origins, step, components / (components.sum() or 1), float(places[0].std()), float(width))


class Trial(NamedTuple):
    """The first feature x becomes `scale * x + shift`, and the others `scale * x`."""

    scale: float
    shift: float
    residual: float  # between the image's histograms and the best mixture
    recomposition: float  # between the weights of that mixture and the frozen ones
    penalty: float  # for the gain and the offset
    jump: float  # the penalty for how far colours move, in widths of a component


class _Scene(NamedTuple):
    """An image's first feature, in the mixture's bins."""

    middle: float  # the place of its mean
    spread: float
    floor: float  # where values are clipped, and black, relative to the middle
    ceiling: float
    black: float
    size: float  # of the values, against which an offset is judged
    composition: float  # the weight of the penalty for another composition
    usual_spread: float  # these two are the mixture's
    width: float


def bulk(values: np.ndarray) -> tuple[float, float]:
    """The range of the values but for a few at each end."""
    ordered, skipped = np.sort(values), len(values) // 300
    return float(ordered[skipped]), float(ordered[-1 - skipped])


class Matcher:
    """Fits weighted (d, n) points to a mixture. Values at the `clipped` ends may lie anywhere beyond them."""

    def __init__(
        self,
        mixture: Mixture,
        points: np.ndarray,
        weights: np.ndarray,
        is_blend: np.ndarray,
        clipped: tuple[float, float] = (-1e30, 1e30),
        black: float = 0.0,
        is_blank: bool = False,
    ) -> None:
        self._has_gain = not is_blank
        step, origin = mixture.step, mixture.origins[0]
        self._mixture, self._middle = mixture, (middle := float(points[0] @ weights))
        values, masses = np.zeros((2, len(points) + 1, _FINE), f32)
        rows = [(points[0] - middle, weights * ~is_blend), (points[0] - middle, weights * is_blend)]
        for index, (row, mass) in enumerate(rows + [(row, weights) for row in points[1:]]):
            low, high = bulk(row)
            bins = ((row - low) * ((_FINE - 3) / (high - low or 1)) + 1).clip(0, _FINE - 1).astype(np.intp)
            masses[index] = np.bincount(bins, mass, _FINE)
            values[index] = np.bincount(bins, mass * row, _FINE) / step
        zeros = (-mixture.origins / step).astype(f32)
        self._data = mixture.components, values / masses.clip(1e-12), masses / len(points), zeros
        spread = np.sqrt(np.square(points[0] - middle) @ weights)
        size = max(origin + step * (BINS + SPANNED) / 2 - black, middle - black, step * SPANNED)
        lengths = middle - origin, spread, clipped[0] - middle, clipped[1] - middle, black - middle, size
        in_bins = (float(each / step) for each in lengths)
        self._scene = _Scene._make(
            [*in_bins, _BLANK_COMPOSITION if is_blank else _COMPOSITION, mixture.spread, mixture.width]
        )
        self._work = np.zeros((5 + len(mixture.components), mixture.components.shape[1]), f32)
        residual, change = _divergence(self._data, self._scene, 0.0, self._scene.middle, 12, self._work)
        self.as_it_is, self._cost = (
            Trial(1.0, 0.0, residual, change, 0.0, 0.0),
            _weighed(residual) + self._scene.composition * change,
        )

    def best(self) -> Trial:
        """The likeliest exposure, which may be the present one."""
        reach = int(_WIDEST_GAIN / _GAIN_STEP) * self._has_gain
        costs = np.full((2 * reach + 1, int(BINS / _PLACE_STEP)), np.inf)
        cost, gain, place, residual, change = _search(self._data, self._scene, self._cost, costs, self._work)
        if cost >= self._cost:
            return self.as_it_is
        shift = self._mixture.origins[0] + place * self._mixture.step - np.exp(gain) * self._middle
        return Trial(
            float(np.exp(gain)), float(shift), residual, change, *_penalties(gain, place, self._scene)
        )


@summing_kernel
def _weighed(residual: float) -> float:
    """The residual, doubled beyond `_CHANCE`, or a faded sparse sample would pass for its background."""
    return residual + max(residual - _CHANCE, 0.0)


@inlined
def _add(histogram: np.ndarray, place: f32, mass: f32) -> None:
    """A cubic B-spline at a place, in a histogram with three spare bins at each end."""
    place = min(max(place, f32(-2)), f32(BINS + 0.99)) + f32(2)
    at = np.uint64(place)
    t = place - f32(at)
    s, mass = f32(1) - t, mass * f32(1 / 6)
    histogram[at] += mass * s * s * s
    histogram[at + np.uint64(1)] += mass * (f32(4) + t * t * (f32(3) * t - f32(6)))
    histogram[at + np.uint64(2)] += mass * (f32(4) + s * s * (f32(3) * s - f32(6)))
    histogram[at + np.uint64(3)] += mass * t * t * t


@inlined
def _blur(wide: np.ndarray, out: np.ndarray) -> None:
    """Together with the spline, a blur of nearly one bin. What lies outside joins the end bins."""
    for index in range(BINS):
        out[index] = f32(0.25) * (wide[index + 2] + wide[index + 4]) + f32(0.5) * wide[index + 3]
    out[0] += wide[0] + wide[1] + f32(0.75) * wide[2] + f32(0.25) * wide[3]
    out[BINS - 1] += wide[BINS + 5] + wide[BINS + 4] + f32(0.75) * wide[BINS + 3] + f32(0.25) * wide[BINS + 2]
    wide[:] = 0


@summing_kernel
def _fit_components(places: np.ndarray, components: np.ndarray) -> None:
    """The histograms of a diagonal Gaussian mixture's components, by EM from a greedy k-means++ start."""
    features, count = places.shape
    size = len(components)
    shares, nearest = np.zeros((size, count), f32), np.full(count, f32(1e9))
    apart, total = np.empty(count, f32), np.empty(count, f32)
    for component in range(size):
        best, least = 0, f32(np.inf)
        for tried in range(0, count, max(1, count // 24) | 1):
            _distances(places, tried, apart)
            left = f32(0)
            for index in range(count):
                left += min(apart[index], nearest[index])
            if left < least:
                best, least = tried, left
        _distances(places, best, apart)
        for index in range(count):
            if apart[index] < nearest[index]:
                nearest[index] = apart[index]
                shares[:, index] = 0
                shares[component, index] = 1
    for _ in range(_MIXTURE_ROUNDS):
        total[:] = 0
        for component in range(size):
            share, mass = shares[component], f32(1e-12)
            for index in range(count):
                mass += share[index]
            apart[:] = log2(mass / f32(count))
            for feature in range(features):
                row, first, second = places[feature], f32(0), f32(0)
                for index in range(count):
                    first += share[index] * row[index]
                    second += share[index] * row[index] * row[index]
                mean = first / mass
                variance = max(second / mass - mean * mean, f32(0)) + f32(0.8)
                height, steepness = f32(0.5) * log2(variance), f32(0.7213) / variance
                for index in range(count):
                    apart[index] -= height + steepness * (row[index] - mean) * (row[index] - mean)
            for index in range(count):
                share[index] = exp2(apart[index]) + f32(1e-30)
                total[index] += share[index]
        for component in range(size):
            for index in range(count):
                shares[component, index] /= total[index]
    wide = np.zeros(BINS + 6, f32)
    for component in range(size):
        for feature in range(features):
            for index in range(count):
                if shares[component, index] > f32(1e-3):
                    _add(wide, places[feature, index], shares[component, index])
            _blur(wide, components[component, feature * BINS : (feature + 1) * BINS])


@inlined
def _distances(places: np.ndarray, point: int, out: np.ndarray) -> None:
    out[:] = 0
    for feature in range(len(places)):
        row, centre = places[feature], places[feature, point]
        for index in range(row.size):
            out[index] += (row[index] - centre) * (row[index] - centre)


@summing_kernel
def _divergence(
    data: tuple[np.ndarray, ...],
    scene: _Scene,
    gain: float,
    place: float,
    rounds: int | np.int64,
    work: np.ndarray,
) -> tuple[float, float]:
    """The divergence from the best mixture, and that of its weights from the frozen ones.

    The image is scaled by exp(`gain`) about its middle, and that is put at bin `place`.
    """
    components, values, masses, zeros = data
    size, length = components.shape
    seen, mixed, wide, weights, usual = work[0], work[1], work[2, : BINS + 6], work[3], work[4]
    scale = f32(np.exp(gain))
    for feature in range(len(values)):
        zero = zeros[feature - 1] if feature > 1 else f32(place)
        for index in range(values.shape[1]):
            if masses[feature, index] > 0:
                _add(wide, zero + scale * values[feature, index], masses[feature, index])
        _blur(wide, seen[feature * BINS : (feature + 1) * BINS])
    # What lies beyond a clipped value counts as one bin.
    low = int(min(max(place + float(scale) * scene.floor + 2.5, 0.0), BINS - 1.0))
    high = int(min(max(place + float(scale) * scene.ceiling - 1.5, float(low)), BINS - 1.0))
    parts = work[5:]
    for component in range(size):
        usual[component], weights[component] = f32(1e-9), f32(1)
        for index in range(length):
            parts[component, index] = components[component, index]
            usual[component] += components[component, index]
        _lump(parts[component], low, high)
    _lump(seen, low, high)
    for turn in range(rounds + 1):
        for index in range(length):
            mixed[index] = f32(_STRAY) * seen[index] + f32(1e-12)
        for component in range(size):
            weight = weights[component] * f32(1 - _STRAY)
            for index in range(length):
                mixed[index] += weight * parts[component, index]
        for index in range(length):
            mixed[index] = seen[index] / mixed[index]
        if turn == rounds:
            break
        total = f32(1e-12)
        for component in range(size):
            share = f32(0)
            for index in range(length):
                share += mixed[index] * parts[component, index]
            weights[component] *= share / usual[component] + f32(1e-3)
            total += weights[component] * usual[component]
        for component in range(size):
            weights[component] /= total
    residual, change = f32(0), f32(0)
    for index in range(length):
        residual += seen[index] * log2(mixed[index] + f32(1e-20))
    for component in range(size):
        change += weights[component] * usual[component] * log2(weights[component] + f32(1e-20))
    return residual * np.log(2), change * np.log(2)


@inlined
def _lump(histogram: np.ndarray, low: int, high: int) -> None:
    """Move the bins of the first feature that lie beyond `low` and `high` into those two."""
    for start in 0, BINS:
        for index in range(start, start + low):
            histogram[start + low] += histogram[index]
            histogram[index] = 0
        for index in range(start + high + 1, start + BINS):
            histogram[start + high] += histogram[index]
            histogram[index] = 0


@summing_kernel
def _penalties(gain: float, place: float, scene: _Scene) -> tuple[float, float]:
    """`Trial.penalty` and `Trial.jump`. A gain about black or about the middle counts as no offset."""
    moved, stretch = place - scene.middle, np.exp(gain) - 1
    offset = min(abs(moved), abs(moved + stretch * scene.black)) / scene.size
    jump = (moved**2 + (stretch * scene.spread) ** 2) / (_JUMP_WIDTHS * scene.width) ** 2
    # Squeezed into one component, any image would fit, so the detail that is lost counts against that.
    enough = min(3 * scene.width, 0.8 * scene.usual_spread)
    before, after = min(scene.spread, enough), min(scene.spread * (stretch + 1), enough)
    lost = np.log((scene.width**2 + before**2) / (scene.width**2 + after**2)) / 2
    penalty = _GAIN * min(gain * gain, 0.7 * abs(gain) + 0.01) + 1 / (
        1 / (_OFFSET * offset**2 + 1e-12) + 1 / _MOST_OFFSET
    )
    return penalty + _LOST * max(lost, 0.0), _JUMP * np.log1p(jump)


@summing_kernel
def _search(
    data: tuple[np.ndarray, ...], scene: _Scene, least: float, costs: np.ndarray, work: np.ndarray
) -> tuple[float, ...]:
    """Cost, gain, place and the two divergences at the best of a grid's local minima, if below `least`."""
    rows, columns = costs.shape
    bound = least
    found: tuple[float, ...] = least, 0.0, scene.middle, 0.0, 0.0
    for turn in range(rows):  # outwards from no gain, so that the bound soon rules out most of the grid
        row = rows // 2 + (turn + 1) // 2 * (1 - turn % 2 * 2)
        for column in range(2, columns - 1):
            gain, place = (row - rows // 2) * _GAIN_STEP, column * _PLACE_STEP
            penalty, jump = _penalties(gain, place, scene)
            if penalty + _JUMP_WEIGHT * jump < bound:
                residual, change = _divergence(data, scene, gain, place, np.int64(2), work)
                costs[row, column] = (
                    residual + scene.composition * change + (penalty + _JUMP_WEIGHT * jump) / 2
                )
                bound = min(bound, 2 * costs[row, column] + 0.05)
    gain, place = 0.0, scene.middle
    for _ in range(_MINIMA + 1):
        settled = _descend(data, scene, gain, place, rows > 1, work)
        found = settled if settled[0] < found[0] else found
        row, column = round(settled[1] / _GAIN_STEP) + rows // 2, round(settled[2] / _PLACE_STEP)
        costs[max(row - 2, 0) : max(row + 3, 0), max(column - 1, 0) : max(column + 2, 0)] = np.inf
        row, column = divmod(costs.argmin(), columns)
        if costs[row, column] > 1.5 * found[0]:
            break
        costs[max(row - 2, 0) : row + 3, max(column - 1, 0) : column + 2] = np.inf
        gain, place = (row - rows // 2) * _GAIN_STEP, column * _PLACE_STEP
    return found


@inlined
def _descend(
    data: tuple[np.ndarray, ...], scene: _Scene, gain: float, place: float, has_gain: bool, work: np.ndarray
) -> tuple[float, ...]:
    """A compass search. The penalty chooses between minima, and has little weight within one."""
    stride, best, angle, failures = 0.5, np.inf, 0.0, 0
    found = (np.inf, gain, place, 0.0, 0.0)
    for _ in range(60):
        residual, change = _divergence(data, scene, gain, place, np.int64(6), work)
        penalty, jump = _penalties(gain, place, scene)
        cost = residual + scene.composition * change
        judged = cost + 0.05 * gain * gain + 0.01 * penalty
        if judged < best:
            best, failures = judged, 0
            found = (
                _weighed(residual) + scene.composition * change + penalty + _JUMP_WEIGHT * jump,
                gain,
                place,
                residual,
                change,
            )
        else:
            angle, failures = angle + 0.75 * np.pi, failures + 1
        if failures == 8:
            stride, failures = stride / 3, 0
            if stride < 0.05:
                break
        gain = found[1] + 2 * stride * _GAIN_STEP * np.cos(angle) * has_gain
        place = found[2] + stride * _PLACE_STEP * np.sin(angle)
    return found
