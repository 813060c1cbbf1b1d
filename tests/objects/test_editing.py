import numpy as np
import pytest

from fcm_seg.objects.drawn import ObjectEdit
from fcm_seg.objects.editing import edited
from tests.objects.pictures import balls, runs_of

TWO = balls((50, 90), [(25, 20), (25, 60)], 15)


def after(ids, *edits):
    return edited(runs_of(ids), edits).array().reshape(ids.shape)


@pytest.mark.parametrize("points", [((20, -5), (21, 70)), ((0, 5), (40, 45)), ((20, 0), (14, 25), (30, 49))])
def test_a_cut_parts_one_object_and_keeps_its_pixels(points):
    ids = after(TWO, ObjectEdit("cut", points))
    np.testing.assert_array_equal(ids > 0, TWO > 0)
    assert (len(set(ids[TWO == 1])), len(set(ids[TWO == 2])), ids.max()) == (2, 1, 3)


@pytest.mark.parametrize(
    "edit",
    [
        ObjectEdit("cut", ((20, 0), (20, 25))),
        ObjectEdit("cut", ((7, 0), (7, 49))),
        ObjectEdit("cut", ((-9, -9), (-5, 70))),
        ObjectEdit("cut", ((20, 0), (20, 49)), plane=3),
        ObjectEdit("join", ((20, 25),)),
        ObjectEdit("join", ((40, 0), (40, 49))),
    ],
)
def test_strokes_that_stop_short_nick_or_miss_change_nothing(edit):
    np.testing.assert_array_equal(after(TWO, edit), TWO)


def test_strokes_apply_in_order():
    cut, join = ObjectEdit("cut", ((20, 0), (20, 49))), ObjectEdit("join", ((15, 25), (25, 25)))
    np.testing.assert_array_equal(after(TWO, cut, join), TWO)
    assert after(TWO, join, cut).max() == 3
    np.testing.assert_array_equal(after(TWO, ObjectEdit("join", ((20, 25), (60, 25)))), TWO > 0)


def test_a_cut_goes_through_every_plane_of_its_object_and_no_other():
    ids = balls((50, 30, 30), [(12, 15, 15), (37, 15, 15)], 10)
    cut = after(ids, ObjectEdit("cut", ((15, 0), (15, 29)), plane=35))
    assert (len(set(cut[ids == 1])), len(set(cut[ids == 2]))) == (1, 2)
