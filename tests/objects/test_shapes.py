import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage.measure import label, perimeter_crofton, regionprops

from fcm_seg.objects.intensities import Intensities
from fcm_seg.objects.shapes import moments, outline_measures
from tests.objects.pictures import balls, runs_of

BLOBS = label(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 90)), 1.2) > 0.1)


@pytest.mark.parametrize(
    "ids", [BLOBS, label(np.random.default_rng(0).random((70, 90)) < np.linspace(0.2, 0.7, 90))]
)
def test_outlines_agree_with_scikit_image_and_qhull(ids):
    found = outline_measures(runs_of(ids), 1, 1)
    for index, each in enumerate(regionprops(ids)):
        assert found["perimeter"][index] == pytest.approx(
            perimeter_crofton(ndimage.binary_fill_holes(np.pad(each.image, 1)))
        )
        assert found["feret_max"][index] == pytest.approx(pdist(each.coords).max(initial=0) + 1)
        if np.linalg.matrix_rank(each.coords - each.coords[0]) == 2:
            sides = ConvexHull(each.coords).equations
            depths = np.argwhere(BLOBS >= 0) @ sides[:, :2].T + sides[:, 2]
            assert found["solidity"][index] == pytest.approx(each.area / (depths < 1e-9).all(axis=1).sum())
            narrowest = np.ptp(each.coords @ sides[:, :2].T, axis=0).min()
            assert found["feret_min"][index] == pytest.approx(narrowest + 1)
        else:
            assert found["feret_min"][index] == pytest.approx(1)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1), (1, 0.25)])
def test_a_disc_measures_as_one_whatever_the_pixels_shape(spacing):
    found = outline_measures(runs_of(balls((300, 300), [(50.2, 35.3)], 30, spacing)), *spacing)
    expected = {"perimeter": 60 * np.pi, "solidity": 1, "feret_max": 60, "feret_min": 60}
    assert {name: value.item() for name, value in found.items()} == pytest.approx(expected, rel=0.02)


def test_an_ellipsoid_has_its_axes_and_centre():
    ids = balls((21, 41, 41), [(10, 10, 20)], 10, (1, 0.5, 1))
    found = moments(runs_of(ids), np.arange(21), (3, 1, 1), True)
    assert [found[f"centroid_{axis}"].item() for axis in "zyx"] == pytest.approx([10, 20, 20])
    assert (found["major_axis"].item(), found["minor_axis"].item()) == pytest.approx((60, 20), rel=0.02)


@pytest.mark.parametrize(("dtype", "offset"), [("uint8", 0), ("int16", -100), ("float64", 1e9)])
def test_intensities_agree_with_numpy(dtype, offset):
    pixels = (np.random.default_rng(0).random((*BLOBS.shape, 2)) * 255 + offset).astype(dtype)
    values = Intensities(runs_of(BLOBS), 2)
    values.add(0, pixels)
    for name, statistic in (("mean", np.mean), ("total", np.sum), ("sd", np.std)):
        expected = [statistic(pixels[number == BLOBS], axis=0) for number in range(1, BLOBS.max() + 1)]
        np.testing.assert_allclose(values.statistics()[name].T, expected, atol=1e-6)
