"""How well the colours near each place tell the two sides of a mask apart, by Fisher's distance."""

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.matting.grids import blurred, enlarged, reduced
from fcm_seg.vector_maths import f32

_AROUND = 0.027  # of the picture's side
_NOISE = 0.025  # the least spread of a side's colours
_MURKY, _CALM = 3.5, 50.0  # the squared Fisher distances at which murkiness and calm are 0.5


def separation(colours: np.ndarray, cover: np.ndarray, size: float) -> np.ndarray:
    """(3, h, w) from 0 to 1: murky, where the sides' colours overlap; and calm, inside and outside.

    A side is calm where it varies so little that a faint hair would show on it.
    """
    points, inside = reduced(colours, 2), reduced(cover, 2)
    powers = np.vstack([np.ones_like(points[:1]), points, *(points * each for each in points)])
    sums = [blurred(reduced(powers * side, 4), _AROUND * size / 8) for side in (inside == 1, inside == 0)]
    near = (sums[0][0] > 1e-3) & (sums[1][0] > 1e-3)
    moments = np.array([each[1:, near].T / each[0, near, np.newaxis] for each in sums], float)
    means, squares = moments[..., :3, np.newaxis], moments[..., 3:].reshape(2, -1, 3, 3)
    inner, outer = squares - means * means.swapaxes(2, 3)
    noise, apart = _NOISE**2 * np.eye(3), (means[0] - means[1])[np.newaxis]
    scatters = np.stack([inner + outer + noise, inner + noise / 4, outer + noise / 4])
    distances = (apart * np.linalg.solve(scatters, apart)).sum(axis=(2, 3))
    shares = np.zeros((3, *near.shape), f32)
    shares[0, near] = 1 / (1 + (distances[0] / _MURKY) ** 3)
    shares[1:, near] = 1 - 1 / (1 + (distances[1:] / _CALM) ** 3)
    return enlarged(shares, 8, Window(0, 0, *cover.shape))
