import numpy as np
import pytest
from skimage.measure import label

from fcm_seg import Window, segment
from fcm_seg.objects.components import find_components
from fcm_seg.segmentation.cleanup import clean_up


def cleaned(rows, specks=0, holes=0, marks=None):
    labels = np.array([[int(digit) for digit in row] for row in rows.split()], np.uint8)
    clean_up(labels, specks, holes, marks)
    return " ".join("".join(map(str, row)) for row in labels)


@pytest.mark.parametrize("diagonal", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (37, 53), (5, 2**19)])
def test_components_agree_with_scikit_image(shape, diagonal):
    labels = np.random.default_rng(0).integers(0, 3, shape, np.uint8)
    found = find_components(labels, diagonal)
    lengths = [np.diff(stops, prepend=0) for stops in np.split(found.stops, found.first_runs[1:-1])]
    painted = np.repeat(found.areas, np.concatenate(lengths)).reshape(shape)
    np.testing.assert_array_equal(painted + 1, label(labels + 1, connectivity=1 + diagonal))


def test_a_speck_joins_the_class_with_which_it_shares_most_border():
    assert cleaned("11122 13322 11122", specks=3) == "11122 11122 11122"
    assert cleaned("11122 13322 11122", specks=2) == "11122 13322 11122"


def test_specks_inside_specks_go_too():
    assert cleaned("11111 12221 12321 12221 11111", specks=9) == " ".join(["11111"] * 5)


def test_only_an_enclosed_area_is_a_hole():
    assert cleaned("1111122 1211322 1111122 2111122", holes=2) == "1111122 1111322 1111122 2111122"


def test_no_data_and_marks_are_never_cleaned_away():
    marks = np.zeros((3, 7), np.uint8)
    marks[1, 3] = 2
    assert cleaned("1111111 1012121 1111111", 5, 5, marks) == "1111111 1012111 1111111"
    assert cleaned("000 010 000", 5, 5) == "000 010 000"


@pytest.mark.parametrize(("specks", "holes"), [(2, 0), (6, 0), (0, 4), (500, 9)])
def test_cleaning_in_small_batches_changes_nothing(monkeypatch, specks, holes):
    at_once = np.random.default_rng(0).choice(4, (60, 50), p=(0.05, 0.55, 0.2, 0.2)).astype(np.uint8)
    in_batches = at_once.copy()
    clean_up(at_once, specks, holes, None)
    assert (at_once != in_batches).any()
    monkeypatch.setattr("fcm_seg.segmentation.cleanup._BORDERS_AT_ONCE", 30)
    clean_up(in_batches, specks, holes, None)
    np.testing.assert_array_equal(in_batches, at_once)


def test_windows_show_the_cleaned_labels_and_memberships_stay():
    pixels = np.zeros((40, 40))
    pixels[:, 20:], pixels[5:7, 5:7] = 1, 1
    result = segment(pixels, 2, "plain", position_weight=0, speck_size=5)
    assert (result.window(Window(0, 0, 10, 10)).labels == 1).all()
    assert result.membership(2)[5, 5] > 0.99
