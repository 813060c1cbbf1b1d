from dataclasses import replace

import numpy as np
import pytest
from skimage.measure import label, regionprops

from fcm_seg import PixelSize, segment
from fcm_seg.measuring.masks import class_mask
from fcm_seg.measuring.objects import object_table
from fcm_seg.measuring.table import class_table
from fcm_seg.measuring.uncertainty import uncertain_places
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.pictures import BLUE, CREAM, bands, blend, disc, edge

DISCS = [((30, 30), 20), ((40, 100), 12), ((90, 60), 8)]


@pytest.fixture
def discs():
    cover = sum(disc((120, 140), centre, radius) for centre, radius in DISCS)
    result = segment(blend(cover, BLUE, CREAM), 2)
    return solve(replace(result.document, corrected_pixel_size=PixelSize(2, 0.25, "mm")))


def test_discs_read_their_area_count_and_colour(discs):
    ground, found = class_table(discs)
    assert (ground.objects, found.objects, found.unit) == (1, 3, "mm²")
    assert found.area == pytest.approx(0.5 * np.pi * (400 + 144 + 64), rel=0.01)
    assert found.fraction == found.pixels / (120 * 140)
    assert (ground.means, found.means, found.undecided) == (BLUE, CREAM, 0)
    assert class_table(discs, detailed=False)[1] == replace(
        found, means=None, objects=None, undecided=None, counted=None
    )


def test_oblong_pixels_make_discs_into_upright_ellipses(discs):
    table = {name: column[1:] for name, column in object_table(discs).items()}
    radii = np.array([radius for _, radius in DISCS])
    np.testing.assert_allclose(
        np.c_[table["centroid_y"], table["centroid_x"]], [centre for centre, _ in DISCS]
    )
    np.testing.assert_allclose(table["major_axis"], 4 * radii, rtol=0.02)
    np.testing.assert_allclose(table["minor_axis"], 0.5 * radii, rtol=0.02)
    np.testing.assert_allclose(abs(table["angle"]), 90)
    assert table["object"].tolist() == [1, 2, 3]
    assert not table["touches_edge"].any()


def test_objects_agree_with_scikit_image():
    result = segment(np.random.default_rng(1).random((50, 70)), 3, "plain", position_weight=0)
    table = object_table(result)
    expected = [each for number in result.numbers for each in regionprops(label(result.labels == number))]
    assert table["pixels"].tolist() == [each.area for each in expected]
    np.testing.assert_allclose(table["centroid_x"], [each.centroid[1] for each in expected])
    np.testing.assert_allclose(
        table["major_axis"] ** 2, [each.axis_major_length**2 + 16 / 12 for each in expected]
    )


def test_fractions_leave_out_ignored_classes_and_excluded_pixels():
    pixels, _ = bands()
    result = segment(pixels, 3, include=np.broadcast_to(np.arange(120) < 100, (60, 120)))
    result = solve(restyle(result, 1, ignored=True))
    rows = class_table(result)
    assert [row.pixels for row in rows] == [2400, 2400, 1200]
    assert [row.fraction for row in rows] == [None, 2 / 3, 1 / 3]
    assert set(object_table(result)["class"]) == {2, 3}


@pytest.mark.parametrize("dtype", ["int16", "uint16", "float32", "float64"])
def test_means_and_undecided_shares_match_numpy(dtype):
    pixels = (1000 * edge(60)).astype(dtype)
    result = segment(pixels, 3)
    ordered = np.sort([result.membership(number) for number in result.numbers], axis=0)
    for row in class_table(result):
        own = result.labels == row.number
        assert row.means[0] == pytest.approx(pixels[own].mean(dtype=float))
        assert row.undecided == pytest.approx((ordered[-1] - ordered[-2] < 0.2)[own].mean())


def test_a_cutoff_changes_one_mask_and_neither_labels_nor_table():
    result = segment(edge(60), 2)
    tight = solve(restyle(result, 2, cutoff=0.9))
    np.testing.assert_array_equal(class_mask(tight, 2), result.membership(2) >= 0.9)
    assert class_mask(tight, 2).sum() < class_mask(result, 2).sum() < class_mask(result, 2, cutoff=0.1).sum()
    np.testing.assert_array_equal(class_mask(tight, 1), result.labels == 1)
    assert class_table(tight) == class_table(result)


def test_the_most_uncertain_places_lie_on_the_boundary_and_apart():
    places = uncertain_places(segment(edge(10), 2), count=4)
    assert all(abs(place.column - 100) <= 1 for place in places)
    assert np.diff(sorted(place.row for place in places)).min() > 10


def test_objects_come_in_parts_that_agree_with_scikit_image(monkeypatch):
    monkeypatch.setattr("fcm_seg.measuring.objects._OBJECTS_AT_ONCE", 50)
    result = segment(np.random.default_rng(0).random((40, 60)), 4, "plain", position_weight=0)
    table = object_table(solve(restyle(result, 2, ignored=True)))
    areas = [each for number in (1, 3, 4) for each in regionprops(label(result.labels == number))]
    assert table["pixels"].tolist() == [each.area for each in areas]
    np.testing.assert_allclose(
        np.c_[table["centroid_y"], table["centroid_x"]], [each.centroid for each in areas]
    )
    spreads = np.array([each.inertia_tensor_eigvals for each in areas]) + 1 / 12
    np.testing.assert_allclose(np.c_[table["major_axis"], table["minor_axis"]], 4 * np.sqrt(spreads))
