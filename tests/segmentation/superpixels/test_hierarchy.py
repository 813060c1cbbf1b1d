import numpy as np
import pytest

from fcm_seg import segment
from fcm_seg.segmentation.superpixels.hierarchy import TELLING_COST
from tests.segmentation.superpixels.pictures import DISC, GREEN, RED, painted


@pytest.fixture(scope="module")
def graph():
    return segment(painted(DISC, GREEN, RED), 2, "regions").predictor.graph


def test_only_the_outline_is_strong(graph):
    cells = graph.superpixels.ravel()
    inside = np.bincount(cells, DISC.ravel()) / np.bincount(cells) > 0.5
    crosses = np.not_equal(*inside[np.array(graph.boundaries.edges)])
    strengths = graph.hierarchy.strengths
    assert np.median(strengths[crosses]) > TELLING_COST > np.quantile(strengths[~crosses], 0.9)


def test_smoothing_runs_from_no_change_to_the_mean(graph):
    values = np.random.default_rng(0).random((2, len(graph.areas)))
    mean = values @ graph.areas
    none, some, full = (graph.hierarchy.smoothed(values, TELLING_COST + more, 3) for more in (-50, -4, 50))
    np.testing.assert_allclose(none, values, atol=1e-5)
    np.testing.assert_allclose(full - mean[:, np.newaxis], 0, atol=1e-5)
    assert 0 < some.std() < values.std()
