"""Multinomial logistic regression with a ridge penalty.

Böhning's bound on the curvature (1992) is inverted once, and Nesterov's momentum does the rest. A fixed
number of steps makes the answer a smooth function of the examples.
"""

import numpy as np

from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.compiled import kernel
from fcm_seg.matrices import mix, products
from fcm_seg.vector_maths import exp2

f32 = np.float32
_CURVATURE = 0.3
_AT_ONCE = 512


def fit_logistic(
    points: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float, steps: int = 30
) -> np.ndarray:
    """(classes, d + 1) slopes and an offset, from (d, n) points and their (classes, n) one-hot classes.

    The (n,) weights sum to 1.
    """
    points = as_float32(np.vstack([points, np.ones(points.shape[1], f32)]))
    weighted, ridge = points * as_float32(weights), np.append(np.full(len(points) - 1, penalty), 1e-6)
    inverse = as_float32(np.linalg.inv(_CURVATURE * products(weighted, points) + np.diag(ridge + 1e-6)))
    ridge, targets = as_float32(ridge), as_float32(targets)
    solution = ahead = np.zeros((len(targets), len(points)), f32)
    for step in range(steps):
        errors = np.zeros_like(targets)
        mix(points, ahead, errors)
        softmax(errors, f32(1), errors)
        errors -= targets
        earlier, solution = solution, ahead - products(products(errors, weighted) + ridge * ahead, inverse)
        ahead = solution + f32(step / (step + 3)) * (solution - earlier)
    return solution


def scores_of(solution: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(classes, n) float32: the logarithms of the classes' odds at (d, n) points."""
    scores = as_float32(solution[:, -1:]).repeat(points.shape[1], axis=1)
    mix(as_float32(points), as_float32(solution[:, :-1]), scores)
    return scores


def chances_of(scores: np.ndarray) -> np.ndarray:
    """The softmax of (classes, n) scores, as float32."""
    chances = np.empty(scores.shape, f32)
    softmax(as_float32(scores), f32(1), chances)
    return chances


@kernel
def softmax(scores: np.ndarray, total: f32, out: np.ndarray) -> None:
    """The softmax of (classes, n) scores, times `total`. `out` may be the scores themselves."""
    highest, sums, own = np.empty(_AT_ONCE, f32), np.empty(_AT_ONCE, f32), np.empty(_AT_ONCE, f32)
    for start in range(0, scores.shape[1], _AT_ONCE):
        count = min(_AT_ONCE, scores.shape[1] - start)
        highest[:], sums[:] = -np.inf, 0
        for number in range(len(scores)):
            row = scores[number, start:]
            for index in range(count):
                highest[index] = row[index] if row[index] > highest[index] else highest[index]
        for number in range(len(scores)):
            row, target = scores[number, start:], out[number, start:]
            for index in range(count):
                behind = row[index] - highest[index]
                # Shares stay above 1e-9, since the squares of smaller ones are slow to work with.
                own[index] = exp2(f32(1.442695) * (behind if behind > f32(-20) else f32(-20)))
            for index in range(count):
                target[index] = own[index]
                sums[index] += own[index]
        for index in range(count):
            sums[index] = total / sums[index]
        for number in range(len(scores)):
            target = out[number, start:]
            for index in range(count):
                target[index] *= sums[index]
