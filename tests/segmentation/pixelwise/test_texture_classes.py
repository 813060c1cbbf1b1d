import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from fcm_seg import segment
from tests.segmentation.pixelwise.pictures import SHAPE, dashes, mosaic, noisy, textures


def matched(labels, truth):
    counts = np.bincount(truth.ravel() * 16 + labels.ravel(), minlength=256).reshape(16, 16)
    return counts[linear_sum_assignment(-counts)].sum() / truth.size


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("is_told", [True, False])
def test_textures_are_found_without_marks(count, is_told):
    truth = mosaic(count)
    result = segment(textures(truth), count if is_told else None, "textures")
    assert len(result.numbers) == count
    assert matched(result.labels, truth) > 0.94
    assert "learned from clusters of texture" in result.describe()


def test_the_model_carries_over_to_the_other_planes_and_images():
    truth = mosaic()
    result = segment(textures(truth), 3, "textures")
    assert (result.model.apply(textures(truth[:, ::-1], 1)).labels[:, ::-1] == result.labels).mean() > 0.92


def test_a_mark_names_a_texture():
    truth = mosaic()
    labels = segment(textures(truth), 3, "textures", marks=dashes(truth, 1) * (truth == 3)).labels
    assert ((labels == 3) == (truth == 3)).mean() > 0.95


def test_excluded_areas_take_no_class():
    truth, include = mosaic(), np.broadcast_to(np.arange(SHAPE[0])[:, np.newaxis] > 70, SHAPE)
    labels = segment(textures(truth) * include, 3, "textures", include=include).labels
    assert matched(labels, truth * include) > 0.94


@pytest.mark.parametrize(
    "pixels", [np.zeros((40, 50), np.uint8), noisy(np.full((3, 2), 99.0)), noisy(np.full((90, 70), 99.0))]
)
@pytest.mark.parametrize("clusters", [None, 3])
def test_pictures_without_textures_still_get_memberships(pixels, clusters):
    result = segment(pixels, clusters, "textures")
    np.testing.assert_allclose(sum(map(result.membership, result.numbers)), 1, atol=1e-5)
