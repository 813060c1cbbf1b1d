"""Dynamic time warping of many series at once, within a Sakoe-Chiba band. Importing this imports Numba.

Series are the columns of a (length, n) float32 array. A distance is the least sum of squared differences
along a warping path. Centres move by barycentre averaging (Petitjean, Ketterlin and Gançarski, 2011).
"""

import numpy as np

from fcm_seg.clustering.lanes import LANES, full, load, minimum, rows_in, store, where_less, workspace
from fcm_seg.clustering.prototypes import memberships_from
from fcm_seg.clustering.sums import MASS, MEMBERS, MOMENTS, OBJECTIVE
from fcm_seg.compiled import kernel

# Which of the two a path advanced along to reach a cell.
_BOTH, _CENTRE, _SERIES = range(3)


@kernel
def _warp(
    series: np.ndarray,
    centres: np.ndarray,
    band: int,
    memory: np.ndarray,
    distances: np.ndarray,
    moves: np.ndarray | None,
    pulls: np.ndarray,
    sums: np.ndarray,
) -> None:
    length, count = series.shape
    width = min(2 * band + 1, length)
    tile, costs = rows_in(memory, 0), rows_in(memory, length)
    for start in range(0, count, LANES):
        for j in range(length):
            tile[j] = load(series, j, start)
        for k in range(len(centres)):
            for j in range(length):
                costs[j] = full(np.inf)
            for i in range(length):
                first = max(i - band, 0)
                diagonal = costs[first - 1] if first else full(np.inf if i else 0)
                left = full(np.inf)
                for j in range(first, min(i + band + 1, length)):
                    above = costs[j]
                    least = minimum(above, diagonal)
                    if moves is not None:
                        move = where_less(left, least, _SERIES, where_less(above, diagonal, _CENTRE, _BOTH))
                        store(moves, i * width + j - first, 0, move)
                    offset = tile[j] - centres[k, i]
                    left = minimum(left, least) + offset * offset
                    costs[j], diagonal = left, above
            store(distances, k, start, costs[length - 1])
            if moves is not None:
                for lane in range(min(LANES, count - start)):
                    pull = pulls[k, start + lane]
                    i = j = length - 1
                    while i >= 0 and j >= 0:
                        sums[k, MOMENTS + i] += pull * (series[j, start + lane] - centres[k, i])
                        sums[k, MOMENTS + length + i] += pull
                        came = moves[i * width + j - max(i - band, 0), lane]
                        i, j = i - (came != _SERIES), j - (came != _CENTRE)


def distances(series: np.ndarray, centres: np.ndarray, band: int) -> np.ndarray:
    """(c, n) float32 from every series to each of the (c, length) float32 centres."""
    answers = np.empty((len(centres), series.shape[1]), np.float32)
    unused = np.empty((0, 0))
    _warp(series, centres, band, workspace(2 * len(series)), answers, None, unused, unused)
    return answers


def sum_up(
    series: np.ndarray,
    weights: np.ndarray | None,
    fuzziness: float,
    band: int,
    centres: np.ndarray,
    noise: float,
) -> np.ndarray:
    """As `kernels.sum_up`, but each step of a centre has a mass of its own, after the moments."""
    sets, clusters, length = centres.shape
    weights = np.ones(series.shape[1]) if weights is None else weights.astype(np.float64)
    sums = np.zeros((sets, clusters, MOMENTS + 2 * length))
    moves = np.empty((length * min(2 * band + 1, length), LANES), np.uint8)
    for each, its_sums in zip(centres, sums, strict=True):
        costs = distances(series, each, band)
        if noise:
            costs = np.vstack([costs, np.full_like(costs[:1], noise)])
        pulls = memberships_from(costs, fuzziness).astype(np.float64) ** fuzziness * weights
        its_sums[0, OBJECTIVE] = (pulls * costs).sum()
        its_sums[:, MASS] = pulls[:clusters].sum(axis=1)
        its_sums[:, MEMBERS] = ((costs[:clusters] == costs.min(axis=0)) * weights).sum(axis=1)
        _warp(series, each, band, workspace(2 * length), costs, moves, pulls, its_sums)
    return sums
