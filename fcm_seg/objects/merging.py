"""From fragments to objects: neighbours merge, the most alike first, until every border left has evidence.

This is agglomeration on a region adjacency graph. A border's evidence is a weighted sum of cues that depend
on neither scale nor exposure. The weights were fitted on half of the images in benchmarks/objects.py.
"""

import heapq
from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.objects.fragments import (
    AT_EDGE,
    BORDER_EDGE,
    BORDER_TONE,
    EDGE,
    LENGTH,
    PASS,
    PEAK,
    SIZE,
    TONE,
    XX,
    YX,
    YY,
    ZX,
    ZY,
    ZZ,
    Fragments,
    X,
    Y,
    Z,
)
from fcm_seg.objects.relief import EDGE_STEP, TONE_STEP

# The weights of the cues, which `_evidence` defines.
_BIAS = 0.3
_NECK = 2.5  # the mask narrows at the border
_EDGE = 2.0  # the gradient is stronger along it than within the pieces
_SEAM = 3.3  # it is fainter than both pieces
_STEP = 3.3  # the pieces differ in tone
_WORSE_SHAPE = 5.6  # their union is less elliptical than they are
_RAGGED = -3.7  # where the union is ragged too, so is the mask, and its shape says less
_SMALLER, _TOGETHER = 0.4, 0.3  # the size of the smaller piece and of the union, against the typical
# Size alone must not split: the penalty for a border whose first four cues add up to less than the second.
_UNSEEN, _FAINT_BORDER = 2.0, 0.5
# The penalty on every border of a round clump; the raggedness at which it ends; and the size, in typical
# objects, beyond which it fades.
_ROUND_CLUMP, _ROUND, _FEW = 2.6, 0.18, 6
_FAINT_EDGE = 0.03  # edges well below this say nothing, whatever their ratio
_SLIDER_REACH = 2.5  # the evidence that is added at a splitting of 1, and subtracted at 0
# A speck has less than this share of the typical area. The limit rises with raggedness, but only so far.
_SPECK, _SPECK_RAGGED, _LARGEST_SPECK = 0.06, 4.75, 0.5
_CLEAN = 0.2  # noise is seldom less ragged than this, so the limit falls steeply below it
_NOISE_PIXELS = 20  # smaller areas have little weight in the typical size
_LARGEST_WEIGHT = 0.2  # so that one huge clump does not make specks of all the rest
_ROUNDS = 2  # of estimating the typical size


class Merged(NamedTuple):
    groups: np.ndarray  # for each fragment's id, that of its object's first fragment
    is_speck: np.ndarray  # for each fragment's id, whether its object is far below the typical size


def typical_size(found: Fragments) -> float:
    """The voxels of a typical object. Merging needs it and improves it, so the two alternate."""
    typical = _median_size(found.pieces[:, SIZE])
    for _ in range(_ROUNDS):
        typical = _median_size(_merged(found, typical, 0.0)[1][:, SIZE])
    return typical


def merge(found: Fragments, typical: float, splitting: float = 0.5) -> Merged:
    groups, pieces, ragged = _merged(found, typical, _SLIDER_REACH * (2 * splitting - 1))
    # What the image's edge cuts is taken to be half of an object.
    shares = (pieces[:, SIZE] * (1 + pieces[:, AT_EDGE]) / typical) ** _area_power(found)
    limits = _SPECK * np.exp(_SPECK_RAGGED * ragged) * np.minimum(ragged / _CLEAN, 1) ** 2
    return Merged(groups, (shares < np.minimum(limits, _LARGEST_SPECK))[groups])


def _area_power(found: Fragments) -> float:
    """Turns a ratio of sizes into one of areas, so that planes and volumes share their weights."""
    return 2 / 3 if found.runs.shape[0] > 1 else 1.0


def _merged(found: Fragments, typical: float, bias: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pieces, ends, power = found.pieces.copy(), found.pairs.flatten(), _area_power(found)
    roundness = np.maximum(1 - each_raggedness(found.clumps, power) / _ROUND, 0)
    smallness = _FEW * typical / np.maximum(found.clumps[:, SIZE], _FEW * typical)
    biases = (bias + _BIAS - _ROUND_CLUMP * roundness * smallness)[found.clump_ids]
    groups, ragged = _agglomerate(pieces, ends, found.borders.copy(), typical, power, biases)
    return groups, pieces, ragged


def _median_size(sizes: np.ndarray) -> float:
    """The median by area, which any number of specks does not move."""
    sizes = np.sort(sizes[sizes > 0])
    weights = sizes * sizes / (sizes + _NOISE_PIXELS)
    total = np.cumsum(np.minimum(weights, _LARGEST_WEIGHT * weights.sum()))
    return float(sizes[np.searchsorted(total, total[-1] / 2)])


@inlined
def _raggedness(a: np.ndarray, b: np.ndarray, power: float) -> float:
    """How far two pieces together fall short of the ellipse or ellipsoid that has their moments."""
    size = a[SIZE] + b[SIZE]
    z, y, x = (a[Z] + b[Z]) / size, (a[Y] + b[Y]) / size, (a[X] + b[X]) / size
    yy, xx = (a[YY] + b[YY]) / size - y * y, (a[XX] + b[XX]) / size - x * x
    yx = (a[YX] + b[YX]) / size - y * x
    if power == 1:
        squared = (4 * np.pi) ** 2 * (yy * xx - yx * yx)
    else:
        zz = (a[ZZ] + b[ZZ]) / size - z * z
        zy, zx = (a[ZY] + b[ZY]) / size - z * y, (a[ZX] + b[ZX]) / size - z * x
        determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - 2 * yx * zx) - yy * zx * zx
        squared = (4 * np.pi / 3) ** 2 * 5**3 * determinant
    return np.sqrt(np.log(max(squared / size**2, 1)) * power / 2 + 0.002)


@kernel
def each_raggedness(pieces: np.ndarray, power: float) -> np.ndarray:
    ragged = np.zeros(len(pieces))
    for piece in range(1, len(pieces)):
        ragged[piece] = _raggedness(pieces[piece], pieces[0], power)  # row 0 is empty
    return ragged


@inlined
def _evidence(
    a: np.ndarray,
    b: np.ndarray,
    ragged: tuple[float, float],
    border: np.ndarray,
    typical: float,
    power: float,
) -> float:
    """Above 0 where two pieces are more likely two objects than one."""
    size, tones = a[SIZE] + b[SIZE], (a[TONE] / a[SIZE], b[TONE] / b[SIZE])
    along, within = border[BORDER_EDGE] / border[LENGTH], (a[EDGE] + b[EDGE]) / size
    together, apart = _raggedness(a, b, power), (a[SIZE] * ragged[0] + b[SIZE] * ragged[1]) / size
    neck = _NECK * (1 - border[PASS] / min(a[PEAK], b[PEAK]))
    edge = _EDGE * np.log((EDGE_STEP * along + _FAINT_EDGE) / (EDGE_STEP * within + _FAINT_EDGE))
    seam = _SEAM * TONE_STEP * (min(tones) - border[BORDER_TONE] / border[LENGTH])
    step = _STEP * TONE_STEP * abs(tones[0] - tones[1])
    # The pixel grid alone makes a thin rod's width vary by about a pixel.
    width = border[LENGTH] if power == 1 else np.sqrt(border[LENGTH])
    visible = max(neck - _NECK / width, 0.0) + max(edge, 0.0) + abs(seam) + step
    return (
        (neck + edge + seam + step)
        - _UNSEEN * max(1 - visible / _FAINT_BORDER, 0.0)
        + _WORSE_SHAPE * (together - apart)
        + _RAGGED * together
        + _SMALLER * power * np.log(min(a[SIZE], b[SIZE]) / typical)
        + _TOGETHER * power * np.log(size / typical)
    )


@kernel
def _agglomerate(
    pieces: np.ndarray,
    ends: np.ndarray,
    borders: np.ndarray,
    typical: float,
    power: float,
    biases: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's group and raggedness. A group's sums end up in its first piece, and the rest have size 0.

    Border i lies between the pieces `ends[2 * i]` and `ends[2 * i + 1]`. A piece keeps its ends in a list.
    """
    count = len(pieces)
    groups, ragged = np.arange(count), each_raggedness(pieces, power)
    heads, following = np.full(count, -1, np.int32), np.empty(len(ends), np.int32)
    for end in range(len(ends)):
        following[end], heads[ends[end]] = heads[ends[end]], end
    evidence = np.empty(len(borders))  # infinite once a border is gone
    for row in range(len(borders)):
        a, b = ends[2 * row], ends[2 * row + 1]
        evidence[row] = biases[a] + _evidence(
            pieces[a], pieces[b], (ragged[a], ragged[b]), borders[row], typical, power
        )
    queue = [(evidence[row], row) for row in range(len(borders)) if evidence[row] < 0]
    heapq.heapify(queue)
    met = np.full(count, -1, np.int32)  # each neighbour's border with the newest group
    while queue:
        value, row = heapq.heappop(queue)
        if value != evidence[row]:
            continue
        a, gone = min(ends[2 * row], ends[2 * row + 1]), max(ends[2 * row], ends[2 * row + 1])
        evidence[row], groups[gone] = np.inf, a
        for column in range(pieces.shape[1]):
            one, other = pieces[a, column], pieces[gone, column]
            pieces[a, column] = one + other if column < PEAK else max(one, other)
        pieces[gone, SIZE], ragged[a] = 0, _raggedness(pieces[a], pieces[0], power)
        head = -1
        for end in (heads[a], heads[gone]):
            while end >= 0:
                after, row, b = following[end], end // 2, ends[end ^ 1]
                if evidence[row] < np.inf and met[b] < 0:
                    met[b], ends[end], following[end], head = row, a, head, end
                elif evidence[row] < np.inf:  # a neighbour of both, whose two borders become one
                    for column in range(PASS):
                        borders[met[b], column] += borders[row, column]
                    borders[met[b], PASS] = max(borders[met[b], PASS], borders[row, PASS])
                    evidence[row] = np.inf
                end = after
        heads[a] = end = head
        while end >= 0:
            row, b = end // 2, ends[end ^ 1]
            value = biases[a] + _evidence(
                pieces[a], pieces[b], (ragged[a], ragged[b]), borders[row], typical, power
            )
            met[b], evidence[row], end = -1, value, following[end]
            if value < 0:
                heapq.heappush(queue, (value, int(row)))
    for piece in range(count):
        groups[piece] = groups[groups[piece]]
    return groups, ragged
