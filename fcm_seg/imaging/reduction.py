"""Shrinking by averaging, so that thin lines survive."""

import numpy as np

from fcm_seg.compiled import kernel


def block_means(planes: np.ndarray, step: int) -> np.ndarray:
    """The means of `step` x `step` blocks of (n, h, w) float32 planes; edge blocks may be smaller."""
    if step == 1:
        return planes
    count, height, width = planes.shape
    means = np.empty((count, -(-height // step), -(-width // step)), np.float32)
    _block_means(np.ascontiguousarray(planes), step, np.zeros(width, np.float32), means)
    return means


@kernel
def _block_means(planes: np.ndarray, step: int, sums: np.ndarray, means: np.ndarray) -> None:
    height, width = planes.shape[1], planes.shape[2]
    for plane in range(means.shape[0]):
        for row in range(means.shape[1]):
            rows = min(step, height - row * step)
            for offset in range(rows):
                line = planes[plane, row * step + offset]
                for column in range(width):
                    sums[column] += line[column]
            for column in range(means.shape[2]):
                columns = min(step, width - column * step)
                total = np.float32(0)
                for offset in range(columns):
                    total += sums[np.uint64(column * step + offset)]
                means[plane, row, column] = total / np.float32(rows * columns)
            for column in range(width):
                sums[column] = 0
