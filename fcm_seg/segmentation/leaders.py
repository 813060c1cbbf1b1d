"""The largest membership of each pixel. NumPy's `argmax` down a short axis is many times slower."""

import numpy as np

from fcm_seg.compiled import kernel

_AT_ONCE = 1024  # pixels, so that the running values stay in the fastest cache


def leaders(memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (classes, ...) float32: uint8 labels from 1, and by how much each leads the next class."""
    shape = memberships.shape[1:]
    labels, leads = np.empty(shape, np.uint8), np.empty(shape, np.float32)
    flat = np.ascontiguousarray(memberships).reshape(len(memberships), -1)
    first, second, numbers = np.empty((3, _AT_ONCE), np.float32)
    _leaders(flat, first, second, numbers, labels.ravel(), leads.ravel())
    return labels, leads


@kernel
def _leaders(
    memberships: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    numbers: np.ndarray,
    labels: np.ndarray,
    leads: np.ndarray,
) -> None:
    for start in range(0, labels.size, _AT_ONCE):
        values = memberships[0, start : start + _AT_ONCE]
        for index in range(values.size):
            first[index], second[index], numbers[index] = values[index], 0, 1
        for row in range(1, memberships.shape[0]):
            values = memberships[row, start : start + _AT_ONCE]
            for index in range(values.size):
                value, best, next_best, number = values[index], first[index], second[index], numbers[index]
                lesser = best if value > best else value
                second[index] = lesser if lesser > next_best else next_best
                first[index] = value if value > best else best
                numbers[index] = np.float32(row + 1) if value > best else number
        own_labels, own_leads = labels[start:], leads[start:]
        for index in range(values.size):
            own_labels[index], own_leads[index] = np.int32(numbers[index]), first[index] - second[index]
