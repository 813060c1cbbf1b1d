import numpy as np
import pytest
from skimage.measure import points_in_poly

from fcm_seg.errors import InputError
from fcm_seg.imaging.window import Window
from fcm_seg.objects.drawn import Roi
from fcm_seg.objects.rois import roi_holds, roi_mask

WHOLE = Window(0, 0, 60, 80)


def test_a_polygon_holds_the_pixels_whose_middles_are_inside():
    corners = np.random.default_rng(0).uniform(-20, 100, (9, 2))
    roi, (rows, columns) = Roi("", "polygon", corners), np.indices((60, 80)).reshape(2, -1)
    expected = points_in_poly(np.c_[columns, rows] + 0.5, corners)
    np.testing.assert_array_equal(roi_mask(roi, WHOLE).ravel(), expected)
    np.testing.assert_array_equal(roi_holds(roi, rows, columns), expected)
    np.testing.assert_array_equal(roi_mask(roi, Window(7, 9, 30, 50)), expected.reshape(60, 80)[7:30, 9:50])


def test_rectangles_tile_and_an_ellipse_has_its_area():
    left, right = (roi_mask(Roi("", "rectangle", ((x, 60), (30.5, 0))), WHOLE) for x in (0, 80))
    assert (left ^ right).all()
    assert roi_mask(Roi("", "ellipse", ((10, 5), (70, 55))), WHOLE).sum() == pytest.approx(750 * np.pi, 0.01)


@pytest.mark.parametrize("points", [((0, 0), (5, 5)), ((0, 0), (5, 5), (np.nan, 1))])
def test_a_polygon_needs_three_corners(points):
    with pytest.raises(InputError, match="3 or more points"):
        Roi("", "polygon", points)
