"""The compiled passes over points, which are (d, n) float32. Importing this module imports Numba.

An argument that only a variant needs is None otherwise. Numba then leaves its code out, so plain FCM
neither compiles nor runs it.
"""

from typing import Any

import numpy as np

from fcm_seg.clustering.lanes import (
    GROUP,
    LANES,
    add_to_sum,
    full,
    load,
    minimum,
    numbers_in,
    registers,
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
def _measure(
    points: np.ndarray,
    start: int,
    tile: Rows,
    keep: bool,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    skipped: int,
    distances: Rows,
) -> None:
    """From the lanes at `start` to every centre. With `keep`, their features are left in `tile`.

    The centres' shapes follow the first `skipped`. Memory is slower than arithmetic, so each feature that is
    read serves a whole group: of centres, or of a shape's rows.
    """
    clusters = len(centres)
    features = max(centres.shape[1], 1)  # or LLVM spends time on code for no features
    group = registers()
    if shapes is None:
        for first in range(0, clusters, GROUP):
            for g in range(GROUP):
                group[g] = full(_TOUCHING)
            for j in range(features):
                feature = tile[j] if first else load(points, j, start)
                if not first and (keep or clusters > GROUP):
                    tile[j] = feature
                for g in range(GROUP):
                    if g == 0 or first + g < clusters:
                        offset = feature - centres[np.uint64(first + g), j]
                        group[g] += offset * offset
            for g in range(GROUP):
                if first + g < clusters:
                    distances[first + g] = group[g]
    if shapes is not None:
        for j in range(features):
            tile[j] = load(points, j, start)
        for k in range(clusters):
            distance = full(_TOUCHING)
            for stop in range(features, 0, -GROUP):
                for g in range(GROUP):
                    group[g] = full(0)
                for i in range(stop):
                    offset = tile[i] - centres[k, i]
                    for g in range(GROUP):
                        if i < stop - g:
                            group[g] += offset * shapes[np.uint64(skipped + k), np.uint64(stop - g - 1), i]
                for g in range(GROUP):
                    distance += group[g] * group[g]
            distances[k] = distance


@inlined
def _add_products(tile: Rows, centre: np.ndarray, pull: Lanes, running: Rows, index: int) -> None:
    """Add pull * offset j * offset i for each i <= j to the running sums from `index` on."""
    moments = registers()
    for stop in range(len(centre), 0, -GROUP):
        for g in range(GROUP):
            j = max(stop - g - 1, 0)
            moments[g] = pull * (tile[j] - centre[j])
        for i in range(stop):
            offset = tile[i] - centre[i]
            for g in range(GROUP):
                if i < stop - g:
                    add_to_sum(running, index + ((stop - g) * (stop - g - 1) >> 1) + i, moments[g] * offset)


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
    pulls = registers()
    for each in range(sets):
        own = centres[each]
        for start in range(first, stop, LANES):
            _measure(points, start, tile, True, own, shapes, each * clusters, ratios)
            if width is not None:
                _saturate(ratios, clusters, f32(width), similarities)
            nearest = full(noise if noise > 0 else _FAR)
            if noise > 0:
                ratios[clusters] = nearest
            for k in range(clusters):
                nearest = minimum(ratios[k], nearest)
            total = _compare(ratios, rivals, nearest, fuzziness, shares)
            # Weights line up from the end, so one short row of ones serves any number of points.
            weight = load(weights, 0, max(weights.shape[1] - (points.shape[1] - start), 0))

            # A membership to the power m is share * ratio / total**m, which needs no power for each centre.
            if fuzziness == 2:
                scale = weight / (total * total)
            else:
                base[0] = total
                _raise(base, 1, f32(-fuzziness), power)
                scale = weight * power[0]
            add_to_sum(running, OBJECTIVE, scale * total * nearest)
            for k in range(clusters):
                pull = shares[k] * ratios[k] * scale
                if width is not None:
                    pull *= similarities[k]
                add_to_sum(running, k * columns + MASS, pull)
                add_to_sum(running, k * columns + MEMBERS, where_less(ratios[k], 1, 0, weight))
                shares[k] = pull  # the share is not needed again
                if shapes is not None:
                    _add_products(tile, own[k], pull, running, k * columns + MOMENTS + features)
            for leader in range(0, clusters, GROUP):
                for g in range(GROUP):
                    pulls[g] = shares[min(leader + g, clusters - 1)]
                for j in range(features):
                    feature = tile[j]
                    for g in range(GROUP):
                        if g == 0 or leader + g < clusters:
                            # Offsets from the centre stay accurate in float32, where the points would not.
                            offset = feature - own[np.uint64(leader + g), j]
                            add_to_sum(running, (leader + g) * columns + MOMENTS + j, pulls[g] * offset)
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
    if len(points) != features:  # the kernel checks no bounds
        raise ValueError(f"Points must be ({features}, n), not {points.shape}.")
    columns = MOMENTS + features + (0 if shapes is None else features * (features + 1) // 2)
    sums = np.zeros((sets, clusters, columns))
    memory = workspace(features + 3 * (clusters + 1) + 2, clusters * columns)
    weights = _UNWEIGHTED if weights is None else weights[None]
    _sum_up(points, weights, *span, centres, shapes, width, noise, fuzziness, memory, sums)
    return sums


@kernel
def _per_class(
    points: np.ndarray,
    first: int,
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
    # Where each class has one centre, as it mostly does, nothing has to be gathered.
    alone = len(owners) == classes
    for k in range(len(owners)):
        alone &= owners[k] == k
    distances = rows_in(memory, features + 2 * classes * (not alone))
    for start in range(0, answers.shape[1], LANES):
        if len(centres):
            _measure(points, first + start, tile, False, centres, shapes, 0, distances)
        else:
            for k in range(features):
                distances[k] = load(points, k, first + start) + _TOUCHING
        if not alone:
            k = 0
            for owner in range(classes):
                distance = full(np.inf)
                while k < len(owners) and owners[k] == owner:
                    distance = minimum(distances[k], distance)
                    k += 1
                ratios[owner] = distance
        nearest = full(_FAR)
        for k in range(classes):
            nearest = minimum(ratios[k], nearest)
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
    among: slice = slice(None),
) -> np.ndarray:
    """(classes, n) memberships, or distances if no fuzziness is given.

    `owners` must ascend. With no centres, the rows of `points` are taken as the distances.
    """
    chosen = range(points.shape[1])[among]
    answers = np.empty((classes, len(chosen)), f32)
    memory = workspace(len(points) + 2 * classes + len(owners))
    _per_class(points, chosen.start, centres, shapes, owners, fuzziness, memory, answers)
    return answers


@kernel
def _label(
    points: np.ndarray,
    first: int,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    names: np.ndarray,
    memory: np.ndarray,
    labels: np.ndarray,
) -> None:
    tile, distances = rows_in(memory, 0), rows_in(memory, len(points))
    for start in range(0, labels.shape[1], LANES):
        _measure(points, first + start, tile, False, centres, shapes, 0, distances)
        nearest, label = full(_FAR), full(names[0])
        for k in range(len(names)):
            distance = distances[k]
            label = where_less(distance, nearest, names[k], label)
            nearest = minimum(distance, nearest)
        store(labels, 0, start, label)


def label(
    points: np.ndarray,
    centres: np.ndarray,
    shapes: np.ndarray | None,
    names: np.ndarray,
    among: slice = slice(None),
) -> np.ndarray:
    """(n,) uint8: the float32 name of each point's nearest centre, the first of them in a tie."""
    chosen = range(points.shape[1])[among]
    labels = np.empty((1, len(chosen)), np.uint8)
    _label(points, chosen.start, centres, shapes, names, workspace(len(points) + len(centres)), labels)
    return labels[0]
