import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from fcm_seg import load_model, segment
from tests.segmentation.pixelwise.pictures import disc, porous
from tests.segmentation.superpixels.pictures import (
    BLUE,
    DISC,
    GREEN,
    RED,
    SAND,
    SHAPE,
    X,
    Y,
    disc_at,
    memberships,
    overlap,
    painted,
)


def strokes(*lines):
    marks = np.zeros(SHAPE, np.uint8)
    for number, row, left, right in lines:
        marks[row - 2 : row + 2, left:right] = number
    return marks


def test_two_strokes_lift_an_object_of_two_colours():
    pixels = painted(np.where(DISC, 2 + (X > 140), Y > 150), GREEN, SAND, RED, BLUE)
    result = segment(pixels, preset="regions", marks=strokes((1, 20, 20, 300), (2, 120, 100, 180)))
    assert len(result.numbers) == 2
    assert overlap(result.labels == 2, DISC) > 0.98
    assert len(result.model.centres_of(2)) >= 2
    shares = memberships(result)
    np.testing.assert_array_equal(shares.argmax(axis=0) + 1, result.labels)
    assert shares[1][disc_at(120, 140, 60)].min() > 0.95


def test_things_of_one_colour_follow_their_own_marks():
    left, right = disc_at(120, 80, 50), disc_at(120, 240, 50)
    marks = strokes((1, 20, 20, 300), (2, 120, 60, 100), (3, 120, 220, 260))
    labels = segment(painted(left | right, GREEN, RED), preset="regions", marks=marks).labels
    assert overlap(labels == 2, left) > 0.98
    assert overlap(labels == 3, right) > 0.98


def test_marks_divide_a_flat_picture_between_them():
    marks = strokes((1, 120, 20, 40), (2, 120, 280, 300))
    labels = segment(np.full(SHAPE, 90, np.uint8), preset="regions", marks=marks).labels
    assert np.all(labels[:, :80] == 1)
    assert np.all(labels[:, 240:] == 2)


@pytest.mark.parametrize("clusters", [None, 3])
def test_one_marked_class_leaves_the_others_free(clusters):
    pixels = painted(np.where(DISC, 2, X > 250), GREEN, SAND, RED)
    labels = segment(pixels, clusters, "regions", marks=strokes((3, 120, 120, 160))).labels
    assert overlap(labels == 3, DISC) > 0.98
    assert overlap(labels == 2, X > 250) > 0.98


def test_a_count_above_the_marked_classes_leaves_the_rest_free():
    pixels = painted(np.where(DISC, 2, X > 250), GREEN, BLUE, RED)
    labels = segment(pixels, 3, "regions", marks=strokes((1, 20, 20, 200), (2, 120, 120, 160))).labels
    assert overlap(labels == 2, DISC) > 0.98
    assert overlap(labels == 3, X > 250) > 0.98


def test_a_mark_on_a_frozen_model_corrects_its_own_region_only():
    left, right = disc_at(120, 80, 50), disc_at(120, 240, 50)
    pixels = painted(left | right, SAND, BLUE)
    labels = segment(pixels, 2, "regions").model.apply(pixels, marks=strokes((2, 120, 230, 250))).labels
    assert overlap(labels == 1, left) > 0.98


def test_a_marked_model_carries_over_without_its_marks():
    marks = strokes((1, 20, 20, 300), (2, 120, 100, 180))
    model = segment(painted(DISC, GREEN, RED), preset="regions", marks=marks).model
    moved = disc_at(170, 250, 40)
    assert overlap(model.apply(painted(moved, GREEN, RED, seed=1)).labels == 2, moved) > 0.98


def test_marks_that_touch_or_lie_on_excluded_pixels_do_no_harm():
    marks = np.zeros(SHAPE, np.uint8)
    marks[120, 140], marks[120, 141], marks[5, 5] = 1, 3, 2
    result = segment(painted(DISC, GREEN, RED), preset="regions", marks=marks, include=Y > 20)
    assert (result.labels[120, 140], result.labels[120, 141], result.labels[5, 5]) == (1, 3, 0)
    np.testing.assert_allclose(memberships(result).sum(axis=0), Y > 20, atol=1e-5)


@pytest.mark.parametrize("fraction", [0.005, 0.02, 0.2])
def test_a_click_on_each_phase_of_a_fine_mixture_finds_all_of_it(fraction, tmp_path):
    pixels, pores = porous(fraction)
    marks = np.zeros(pores.shape, np.uint8)
    for number, phase in enumerate((pores, ~pores), 1):
        marks[disc(np.unravel_index(distance_transform_edt(phase).argmax(), pores.shape), 3)] = number
    result = segment(pixels, preset="regions", marks=marks)
    assert (result.labels == 1).mean() == pytest.approx(fraction, rel=0.1)
    assert "scattered so finely that 100%" in result.describe()
    result.model.save(tmp_path / "model.json")
    again = load_model(tmp_path / "model.json").apply(pixels)
    np.testing.assert_array_equal(again.labels[marks == 0], result.labels[marks == 0])
