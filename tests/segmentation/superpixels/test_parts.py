from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage import data
from skimage.measure import label

from fcm_seg import segment
from fcm_seg.segmentation.superpixels.counting import mark_centres
from fcm_seg.segmentation.superpixels.lifting import Places, interpolated
from fcm_seg.segmentation.superpixels.merging import Edges, group_sums, groups_from
from fcm_seg.segmentation.superpixels.superpixels import PATCHES, find_patches


@pytest.fixture
def edges():
    return Edges(*np.random.default_rng(0).integers(60, size=(2, 200), dtype=np.int32))


def test_merged_edges_are_the_distinct_pairs_of_groups(edges):
    groups = np.arange(60, dtype=np.int32) % 7
    merged, became = edges.merged(groups, 7)
    pairs = np.sort(groups[np.array(edges)], axis=0)
    apart = pairs[0] != pairs[1]
    np.testing.assert_array_equal(became >= 0, apart)
    np.testing.assert_array_equal(np.array(merged)[:, became[apart]], pairs[:, apart])
    assert len(merged.first) == np.unique(pairs[:, apart], axis=1).shape[1]
    counts = group_sums(np.ones((1, 200), np.float32), became, len(merged.first))
    np.testing.assert_array_equal(counts[0], np.bincount(became[apart]))


def test_joining_cheapest_neighbours_survives_ties(edges):
    edges = edges.merged(np.arange(60, dtype=np.int32), 60)[0]
    costs = np.random.default_rng(1).integers(3, size=len(edges.first)).astype(np.float32)
    targets, _ = edges.cheapest(costs, 60)
    groups, count = groups_from(targets)
    assert count == connected_components(coo_array((np.ones(60), (np.arange(60), targets)), (60, 60)))[0]
    np.testing.assert_array_equal(groups, groups[targets])


@pytest.mark.parametrize("contrast", [0, 0.2])
def test_patches_are_connected_and_about_as_many_in_any_picture(contrast):
    patches, count = find_patches(np.ascontiguousarray(data.coffee().T * contrast, np.float32))
    assert label(patches + 1, connectivity=1).max() == count
    assert 0.8 * PATCHES < count < 1.2 * PATCHES


def test_interpolation_is_bilinear_between_the_middles_of_cells():
    planes = np.random.default_rng(0).random((1, 5, 7), np.float32)
    found = interpolated(planes, Places.of(np.arange(20), 4, 5), Places.of(np.arange(28), 4, 7))
    expected = map_coordinates(planes[0], (np.indices((20, 28)) + 0.5) / 4 - 0.5, order=1, mode="nearest")
    np.testing.assert_allclose(found[0], expected, atol=1e-6)


@pytest.mark.parametrize("colours", [[10], [10, 50, 90]])
def test_marks_get_a_centre_for_each_of_their_colours(colours):
    points = np.repeat(colours, 50) + np.random.default_rng(0).normal(0, 1, (1, 50 * len(colours)))
    centres = mark_centres(points, np.ones(points.shape[1]), spread=30)
    np.testing.assert_allclose(np.sort(centres.ravel()), colours, atol=1)


@pytest.mark.parametrize(
    "damage", [{"scales": np.ones(2)}, {"scales": np.full(6, np.nan)}, {"scales": -np.ones(6)}]
)
def test_a_damaged_recipe_is_refused(damage):
    recipe = segment(data.coins(), 2, "regions").model.recipe
    with pytest.raises(ValueError, match="out of range"):
        replace(recipe, **damage)
