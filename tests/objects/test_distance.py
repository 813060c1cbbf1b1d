import numpy as np
import pytest
from scipy import ndimage

from fcm_seg.objects.distance import distances


@pytest.mark.parametrize("shape", [(1, 40, 55), (9, 20, 31), (1, 1, 30), (1, 30, 1)])
@pytest.mark.parametrize("spacing", [(1.0, 1.0, 1.0), (3.5, 1.0, 1.25)])
@pytest.mark.parametrize("gaps", [0.002, 0.3])
def test_distances_equal_scipys(shape, spacing, gaps):
    mask = np.random.default_rng(0).random(shape) > gaps
    mask.flat[7] = False
    np.testing.assert_allclose(distances(mask, spacing), ndimage.distance_transform_edt(mask, spacing), 1e-5)
