import numpy as np
from scipy.ndimage import map_coordinates

from fcm_seg.imaging.interpolation import GridAxis, interpolated


def test_interpolation_is_bilinear_between_the_middles_of_cells():
    planes = np.random.default_rng(0).random((1, 5, 7), np.float32)
    found = interpolated(planes, GridAxis.of(np.arange(20), 4, 5), GridAxis.of(np.arange(28), 4, 7))
    expected = map_coordinates(planes[0], (np.indices((20, 28)) + 0.5) / 4 - 0.5, order=1, mode="nearest")
    np.testing.assert_allclose(found[0], expected, atol=1e-6)
