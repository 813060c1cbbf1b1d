"""The compiled passes over points, which are (d, n) float32. Importing this module imports Numba.

An argument that only a variant needs is None otherwise. Numba then leaves its code out, so plain FCM
neither compiles nor runs it.
"""

from typing import Any

import numpy as np

from fcm_seg.clustering.lanes import (
    LANES,
    add_to_sum,
    full,
    load,
    minimum,
    numbers_in,
    rows_in,
    store,
    take_sum,
    where_less,
    workspace,
)
from fcm_seg.clustering.sums import MASS, MEMBERS, MOMENTS, OBJECTIVE
from fcm_seg.compiled import inlined, kernel
from fcm_seg.vector_maths import exp2, f32, log2

Rows = Any  # from `rows_in`
Lanes = Any

_TOUCHING = 1e-30  # every distance starts from this, so a point on a centre divides nothing by zero
_FAR = 3e38
_NEGLIGIBLE = -80  # smaller powers of 2 count as 0, since their products would be denormal, which is slow
_SUMMED_IN_FLOAT32 = 64 * LANES


@inlined
def _distance(tile: Rows, centres: np.ndarray, shapes: np.ndarray | None, k: int) -> Lanes:
    features = centres.shape[1]
    distance = full(_TOUCHING)
    for j in range(features):
        offset = tile[j] - centres[k, j]
        if shapes is not None:
            offset *= shapes[k, j, j]
            for i in range(j):
                offset += (tile[i] - centres[k, i]) * shapes[k, j, i]
        distance += offset * offset
    return distance


@inlined
def _raise(bases: Rows, rows: int, power: f32, powers: Rows) -> None:
    source, target = numbers_in(bases), numbers_in(powers)
    # Two short loops overlap better in the processor than one long chain.
    for i in range(rows * LANES):
        exponent = power * log2(source[i])
        target[i] = exponent if (exponent > f32(_NEGLIGIBLE)) & (source[i] > f32(0)) else f32(-127)
    for i in range(rows * LANES):
        target[i] = exp2(target[i])


@inlined
def _compare(ratios: Rows, rows: int, nearest: Lanes, fuzziness: float, shares: Rows) -> Lanes:
    """The FCM formula. Distances in `ratios` become nearest / distance; memberships are shares / total.

    Ratios are at most 1, so no power of them overflows. At fuzziness 2, `shares` is `ratios` itself.
    """
    total = full(0)
    for k in range(rows):
        ratio = nearest / ratios[k]
        ratios[k] = ratio
        total += ratio
    if fuzziness != 2:
        _raise(ratios, rows, f32(1 / (fuzziness - 1)), shares)
        total = full(0)
        for k in range(rows):
            total += shares[k]
    return total


@kernel
def _sum_up(
    points: np.ndarray,
    weights: np.ndarray,
    first: int,
    stop: int,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    width: float | None,
    noise: float,
    fuzziness: float,
    memory: np.ndarray,
    sums: np.ndarray,
) -> None:
    features = points.shape[0]
    sets, clusters, columns = sums.shape
    rivals = clusters + (noise > 0)
    tile, ratios = rows_in(memory, 0), rows_in(memory, features)
    shares = rows_in(memory, features + rivals * (fuzziness != 2))
    similarities = rows_in(memory, features + 2 * rivals)
    base, power = rows_in(memory, features + 3 * rivals), rows_in(memory, features + 3 * rivals + 1)
    running = rows_in(memory, features + 3 * rivals + 2)
    for index in range(clusters * columns):
        take_sum(running, index)
    for each in range(sets):
        for start in range(first, stop, LANES):
            for j in range(features):
                tile[j] = load(points, j, start)
            # Weights line up from the end, so one short row of ones serves any number of points.
            weight = load(weights, 0, max(weights.shape[1] - (points.shape[1] - start), 0))
            nearest = full(noise if noise > 0 else _FAR)
            ratios[clusters] = nearest
            for k in range(clusters):
                distance = _distance(tile, centres, shapes, each * clusters + k)
                ratios[k] = distance
                if width is None:
                    nearest = minimum(distance, nearest)
            if width is not None:
                _saturate(ratios, clusters, f32(width), similarities)
                for k in range(clusters):
                    nearest = minimum(ratios[k], nearest)
            total = _compare(ratios, rivals, nearest, fuzziness, shares)

            # A membership to the power m is share * ratio / total**m, which needs no power for each centre.
            if fuzziness == 2:
                scale = weight / (total * total)
            else:
                base[0] = total
                _raise(base, 1, f32(-fuzziness), power)
                scale = weight * power[0]
            add_to_sum(running, OBJECTIVE, scale * total * nearest)
            for k in range(clusters):
                row, index = each * clusters + k, k * columns
                pull = shares[k] * ratios[k] * scale
                if width is not None:
                    pull *= similarities[k]
                add_to_sum(running, index + MASS, pull)
                add_to_sum(running, index + MEMBERS, where_less(ratios[k], 1, 0, weight))
                pair = index + MOMENTS + features
                for j in range(features):
                    # Offsets from the centre stay accurate in float32, where the points themselves would not.
                    moment = pull * (tile[j] - centres[row, j])
                    add_to_sum(running, index + MOMENTS + j, moment)
                    if shapes is not None:
                        for i in range(j + 1):
                            add_to_sum(running, pair + i, moment * (tile[i] - centres[row, i]))
                        pair += j + 1
            if (start + LANES) % _SUMMED_IN_FLOAT32 == 0 or start + LANES >= stop:
                for k in range(clusters):
                    for column in range(columns):
                        sums[each, k, column] += take_sum(running, k * columns + column)


@inlined
def _saturate(distances: Rows, rows: int, width: f32, similarities: Rows) -> None:
    """Squared distances in the space of a Gaussian kernel, scaled so that small ones are unchanged."""
    values, kept = numbers_in(distances), numbers_in(similarities)
    for i in range(rows * LANES):
        x = values[i] * (f32(1) / width)
        similarity = exp2(x * f32(-1.44269504))
        series = values[i] * (f32(1) - x * (f32(1 / 2) - x * (f32(1 / 6) - x * f32(1 / 24))))
        values[i] = series if x < f32(0.1) else width * (f32(1) - similarity)
        kept[i] = similarity if similarity > f32(1e-12) else f32(0)


_UNWEIGHTED = np.ones((1, LANES), f32)


def sum_up(
    points: np.ndarray,
    weights: np.ndarray | None,
    span: tuple[int, int],
    centres: np.ndarray,
    fuzziness: float,
    shapes: np.ndarray | None = None,
    width: float | None = None,
    noise: float = 0.0,
) -> np.ndarray:
    """One FCM pass for each of several sets of (sets, c, d) float32 centres; see `sums` for the answer.

    `span` is the range of points, cut at multiples of `LANES`. `shapes` is (sets * c, d, d). `width` is that
    of a Gaussian kernel and `noise` the distance of a noise cluster, both squared.
    """
    sets, clusters, features = centres.shape
    columns = MOMENTS + features + (0 if shapes is None else features * (features + 1) // 2)
    sums = np.zeros((sets, clusters, columns))
    memory = workspace(features + 3 * clusters + 6 + clusters * columns // 4)
    weights = _UNWEIGHTED if weights is None else weights[None]
    _sum_up(
        points, weights, *span, centres.reshape(-1, features), shapes, width, noise, fuzziness, memory, sums
    )
    return sums


@kernel
def _per_class(
    points: np.ndarray,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    owners: np.ndarray,
    fuzziness: float,
    memory: np.ndarray,
    answers: np.ndarray,
) -> None:
    features, classes = points.shape[0], answers.shape[0]
    tile, ratios = rows_in(memory, 0), rows_in(memory, features)
    shares = rows_in(memory, features + classes * (fuzziness != 2))
    for start in range(0, points.shape[1], LANES):
        for j in range(features):
            tile[j] = load(points, j, start)
        nearest = full(_FAR)
        k = 0
        for owner in range(classes):
            distance = full(np.inf)
            while k < len(owners) and owners[k] == owner:
                own = _distance(tile, centres, shapes, k) if len(centres) else tile[k] + _TOUCHING
                distance = minimum(own, distance)
                k += 1
            nearest = minimum(distance, nearest)
            ratios[owner] = distance
        if fuzziness == 0:
            for k in range(classes):
                store(answers, k, start, where_less(ratios[k], 2 * _TOUCHING, 0, ratios[k]))
        else:
            top = 1 / _compare(ratios, classes, nearest, fuzziness, shares)
            for k in range(classes):
                # Rounding must not let a further class tie with the nearest: labels are the argmax.
                store(answers, k, start, top * where_less(ratios[k], 1, minimum(shares[k], 1 - 2e-7), 1))


def per_class(
    points: np.ndarray,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    owners: np.ndarray,
    classes: int,
    fuzziness: float = 0.0,
) -> np.ndarray:
    """(classes, n) memberships, or distances if no fuzziness is given.

    `owners` must ascend. With no centres, the rows of `points` are taken as the distances.
    """
    answers = np.empty((classes, points.shape[1]), f32)
    _per_class(points, centres, shapes, owners, fuzziness, workspace(len(points) + 2 * classes), answers)
    return answers


@kernel
def _label(
    points: np.ndarray,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    names: np.ndarray,
    memory: np.ndarray,
    labels: np.ndarray,
) -> None:
    tile = rows_in(memory, 0)
    for start in range(0, points.shape[1], LANES):
        for j in range(points.shape[0]):
            tile[j] = load(points, j, start)
        nearest, label = full(_FAR), full(names[0])
        for k in range(len(names)):
            distance = _distance(tile, centres, shapes, k)
            label = where_less(distance, nearest, names[k], label)
            nearest = minimum(distance, nearest)
        store(labels, 0, start, label)


def label(
    points: np.ndarray, centres: np.ndarray, shapes: np.ndarray | None, names: np.ndarray
) -> np.ndarray:
    """(n,) uint8: the float32 name of each point's nearest centre, the first of them in a tie."""
    labels = np.empty((1, points.shape[1]), np.uint8)
    _label(points, centres, shapes, names, workspace(len(points)), labels)
    return labels[0]


@kernel
def _entropy(memberships: np.ndarray, scale: float, memory: np.ndarray, answers: np.ndarray) -> None:
    classes = len(memberships)
    tile = rows_in(memory, 0)
    values = numbers_in(tile)
    for start in range(0, memberships.shape[1], LANES):
        for k in range(classes):
            tile[k] = load(memberships, k, start)
        for i in range(classes * LANES):
            values[i] *= log2(values[i])
        total = full(0)
        for k in range(classes):
            total -= tile[k]
        store(answers, 0, start, where_less(0, total, minimum(total * scale, 1), 0))


def entropy(memberships: np.ndarray) -> np.ndarray:
    """(n,) from (classes, n) memberships of at least two classes."""
    answers = np.empty((1, memberships.shape[1]), f32)
    _entropy(memberships, float(1 / np.log2(len(memberships))), workspace(len(memberships)), answers)
    return answers[0]
