import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from fcm_seg import segment
from tests.segmentation.pixelwise.pictures import COLOURS, SHAPE, bands, dice, disc, noisy, porous


def click(marks, region, number, depth):
    """Mark a disc of radius 3 around a pixel about `depth` inside the region."""
    depths = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    marks[disc(np.unravel_index(np.abs(depths - depth).argmin(), SHAPE), 3)] = number


@pytest.mark.parametrize("variation", [{}, {"noise": 25}, {"pore": 110}])
@pytest.mark.parametrize("fraction", [0.005, 0.05, 0.2])
@pytest.mark.parametrize("depth", [1, 2])
def test_one_click_on_each_class_keeps_the_porosity(fraction, variation, depth):
    pixels, pores = porous(fraction, **variation)
    marks = np.zeros(SHAPE, np.uint8)
    click(marks, pores, 2, depth)
    click(marks, ~pores, 1, 3)
    assert (marks[~pores] == 2).any()
    assert (segment(pixels, marks=marks).labels == 2).mean() == pytest.approx(fraction, rel=0.1)


@pytest.mark.parametrize(("fraction", "blur"), [(0.01, 3), (0.05, 2), (0.05, 3)])
def test_a_click_on_a_faint_pore_in_heavy_noise_keeps_its_own_colour(fraction, blur):
    pixels, pores = porous(fraction, pore=110, noise=25, blur=blur)
    marks = np.zeros(SHAPE, np.uint8)
    click(marks, pores, 2, 20)
    click(marks, ~pores, 1, 20)
    assert (segment(pixels, marks=marks).labels == 2).mean() == pytest.approx(fraction, rel=0.1)


@pytest.mark.parametrize("clusters", [None, 2])
@pytest.mark.parametrize("is_pore", [True, False])
def test_the_first_click_changes_little(clusters, is_pore):
    pixels, pores = porous(0.01)
    marks = np.zeros(SHAPE, np.uint8)
    click(marks, pores == is_pore, 1, 2)
    result = segment(pixels, clusters, marks=marks)
    assert len(result.numbers) == 2
    assert dice(result.labels == 2 - is_pore, pores) > 0.98


@pytest.mark.parametrize("marks_ground", [True, False])
def test_a_class_takes_a_centre_for_each_of_its_colours(marks_ground):
    truth = np.zeros((120, 160), int)
    truth[30:90, 30:80], truth[30:90, 80:130] = 2, 1
    marks = np.zeros(truth.shape, np.uint8)
    marks[58:62, 50:110], marks[5:9, 20:100] = 2, marks_ground
    result = segment(noisy(COLOURS[truth], 6), 2, marks=marks)
    assert [len(result.model.centres_of(number)) for number in (1, 2)] == [1, 2]
    np.testing.assert_array_equal(result.labels, 1 + (truth > 0))


def test_a_class_may_lie_on_both_sides_of_another():
    pixels, truth = bands((100, 110, 120, 250), noise=1)
    marks = np.zeros(truth.shape, np.uint8)
    marks[40:46] = np.array([0, 1, 2, 1, 3])[truth[40:46]]
    assert (segment(pixels, marks=marks).labels == marks[40]).mean() > 0.999


def test_marks_hold_their_centres_and_other_clusters_stay_free():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (40, 1))
    marks = np.zeros(ramp.shape, np.uint8)
    marks[10:20, 100] = 1
    model = segment(ramp, 3, marks=marks).model
    centres = [model.prototypes.centres[model.centres_of(number), 0] * 2.55 for number in (1, 2, 3)]
    assert centres[0] == pytest.approx([100])
    assert centres[1] < 60 < 180 < centres[2]


def test_marked_pixels_join_the_sample():
    pixels = np.zeros((1500, 1500), np.uint8)
    pixels[700:702, 800:802] = 200
    result = segment(pixels, 2, marks=(pixels > 0) * 2)
    assert np.count_nonzero(result.training.points > 50) >= 4
    np.testing.assert_array_equal(result.labels, 1 + (pixels > 0))


def test_a_lone_mark_makes_room_for_its_number():
    pixels, truth = bands()
    marks = np.zeros(truth.shape, np.uint8)
    marks[40:44, 10:14] = 5
    result = segment(pixels, marks=marks)
    assert len(result.numbers) == 5


def test_two_classes_marked_on_one_colour_both_get_a_centre():
    pixels, truth = bands(noise=0)
    marks = np.zeros(truth.shape, np.uint8)
    marks[10, 5:15], marks[30, 5:15] = 1, 2
    model = segment(pixels, marks=marks).model
    assert [len(model.centres_of(number)) for number in (1, 2)] == [1, 1]


@pytest.mark.parametrize("exposure", [0.65, 1, 1.5])
def test_a_click_on_every_phase_corrects_a_model_for_another_exposure(exposure):
    levels = np.array([30, 105, 160])
    model = segment(bands(levels, noise=4)[0], 3).model
    pixels, truth = bands(levels * exposure, noise=4)
    marks = np.zeros(truth.shape, np.uint8)
    marks[40:47, 17:24], marks[40:47, 57:64], marks[40:47, 97:104] = 1, 2, 3
    np.testing.assert_array_equal(model.apply(pixels, marks=marks).labels, truth)
