import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fcm_seg.segmentation.superpixels.merging import Edges, group_sums, groups_from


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
