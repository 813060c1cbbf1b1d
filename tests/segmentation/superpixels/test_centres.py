import numpy as np
import pytest

from fcm_seg.segmentation.superpixels.centres import mark_centres


@pytest.mark.parametrize("colours", [[10], [10, 50, 90]])
def test_marks_get_a_centre_for_each_of_their_colours(colours):
    points = np.repeat(colours, 50) + np.random.default_rng(0).normal(0, 1, (1, 50 * len(colours)))
    centres = mark_centres(points, np.ones(points.shape[1]), spread=30)
    np.testing.assert_allclose(np.sort(centres.ravel()), colours, atol=1)
