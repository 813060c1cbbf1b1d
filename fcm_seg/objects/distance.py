"""The exact Euclidean distance transform of Felzenszwalb and Huttenlocher (2012), on threads and in place.

SciPy's is several times slower, and holds an index for every voxel and axis.
"""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.threads import run_parallel

_FAR = 1e9
_PIXELS_AT_ONCE = 2**18


def distances(mask: np.ndarray, spacing: tuple[float, float, float]) -> np.ndarray:
    """(planes, H, W) float32: how far each voxel of a mask is from the nearest one outside it."""
    planes, height, width = mask.shape
    out = np.empty(mask.shape, np.float32)
    # The slowest axis is swept a whole row or plane at a time, which vectorises.
    length, step = (planes, spacing[0]) if planes > 1 else (height, spacing[1])
    inside, swept = mask.reshape(length, -1), out.reshape(length, -1)
    across = max(1024, _PIXELS_AT_ONCE // length)
    run_parallel(
        lambda left: _sweep(inside, np.float32(step), left, left + across, swept),
        range(0, swept.shape[1], across),
    )
    flat, lines = out.reshape(-1), out.reshape(-1, width)
    if planes > 1:
        run_parallel(
            lambda plane: _envelopes(flat[plane * height * width :], width, 1, height, width, spacing[1]),
            range(planes),
        )
    rows = max(1, _PIXELS_AT_ONCE // width)

    def finish(top: int) -> None:
        part = lines[top : top + rows]
        _envelopes(part.reshape(-1), len(part), width, width, 1, spacing[2])
        np.sqrt(part, out=part)

    run_parallel(finish, range(0, len(lines), rows))
    return out


@kernel
def _sweep(mask: np.ndarray, step: np.float32, left: int, right: int, out: np.ndarray) -> None:
    """Squared distances along the first axis, for some places on the second."""
    reach = np.full(len(out[0, left:right]), _FAR, np.float32)
    for row in range(len(out)):
        inside, line = mask[row, left:right], out[row, left:right]
        for column in range(len(reach)):
            reach[column] = line[column] = (reach[column] + step) * np.float32(inside[column])
    reach[:] = _FAR
    for row in range(len(out) - 1, -1, -1):
        line = out[row, left:right]
        for column in range(len(reach)):
            reach[column] = min(reach[column] + step, line[column])
            line[column] = reach[column] * reach[column]


@kernel
def _envelopes(flat: np.ndarray, lines: int, gap: int, length: int, stride: int, step: float) -> None:
    """The lower envelope of parabolas along lines that start `gap` apart. A zero hides all beyond it."""
    places, heights, starts = np.empty(length), np.empty(length), np.empty(length + 1)
    for base in range(0, lines * gap, gap):
        first = 0
        while first < length:
            if flat[base + first * stride] == 0:
                first += 1
                continue
            top, end = -1, length
            for index in range(max(first - 1, 0), length):
                value, place, start = flat[base + index * stride], index * step, -np.inf
                while top >= 0:
                    start = ((value - heights[top]) / (place - places[top]) + place + places[top]) / 2
                    if start > starts[top]:
                        break
                    top -= 1
                top += 1
                places[top], heights[top], starts[top] = place, value, start if top else -np.inf
                if value == 0 and index > first:
                    end = index
                    break
            starts[top + 1], top = np.inf, 0
            for index in range(first, end):
                while starts[top + 1] < index * step:
                    top += 1
                flat[base + index * stride] = (index * step - places[top]) ** 2 + heights[top]
            first = end
