"""float32 matrix products that stay on the calling thread, unlike those of BLAS."""

import numpy as np

from fcm_seg.compiled import kernel, summing_kernel

f32 = np.float32


@kernel
def mix(planes: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """out += matrix @ planes. Unlike BLAS, it rounds the same wherever a pixel lies in the array."""
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            weight, source, target = matrix[row, column], planes[column], out[row]
            if weight != 0:
                for index in range(target.size):
                    target[index] += weight * source[index]


@summing_kernel
def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """first @ second.T."""
    result = np.empty((len(first), len(second)), f32)
    for column in range(len(second)):
        for row in range(len(first)):
            total = f32(0)
            for index in range(first.shape[1]):
                total += first[row, index] * second[column, index]
            result[row, column] = total
    return result
