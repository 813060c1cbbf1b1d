import numpy as np
import pytest

from fcm_seg import segment
from tests.segmentation.pixelwise.pictures import COLOURS, noisy, phases


@pytest.mark.parametrize("noise", [2, 25])
def test_the_weights_give_each_class_its_area_and_a_rare_one_gets_more_points(noise):
    result = segment(noisy(COLOURS[phases(0.3, 0.1, 0.003)], noise), 4)
    training = result.training
    labels = result.model.prototypes.labels(training.points)
    areas = np.bincount(result.labels.ravel())[1:] / result.labels.size
    np.testing.assert_allclose(np.bincount(labels, training.weights), areas, atol=0.001, rtol=0.05)
    assert (labels == areas.argmin()).mean() > 3 * areas.min()
