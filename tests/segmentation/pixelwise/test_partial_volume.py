"""Blurred edges between a dark and a light phase do not count as a phase in between."""

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter

from fcm_seg import segment
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.segmentation.fitting import fit_model
from fcm_seg.settings import Settings
from tests.segmentation.pixelwise.pictures import SHAPE, disc, micrograph, noisy, phases


@pytest.mark.parametrize(("blur", "noise"), [(0.6, 3), (1.2, 0), (1.2, 5), (2.5, 3)])
def test_a_middle_phase_keeps_its_true_area(blur, noise):
    pixels, truth = micrograph(blur, noise)
    areas = np.bincount(truth.ravel())
    by_colour = np.bincount(segment(pixels, 3, partial_volume="off").labels.ravel())[1:]
    assert by_colour[1] > 1.2 * areas[1] or blur < 1
    np.testing.assert_allclose(np.bincount(segment(pixels).labels.ravel())[1:], areas, rtol=0.08)


def test_a_rim_is_shared_softly_between_its_two_sides():
    pixels, truth = micrograph(1.2, 0)
    result = segment(pixels, 3)
    halfway = (abs(pixels.astype(int) - 125) < 8) & (gaussian_filter((truth == 1) * 1.0, 3) < 0.01)
    assert np.median(result.membership(2)[halfway]) == 0
    assert 0.35 < np.median(result.membership(1)[halfway]) < 0.65


def test_clicked_phases_lose_their_rims_too():
    pixels, truth = micrograph(1.2, 3)
    marks = np.zeros(SHAPE, np.uint8)
    for number in (1, 2, 3):
        deepest = gaussian_filter((truth == number - 1) * 1.0, 4).argmax()
        marks[disc(np.unravel_index(deepest, SHAPE), 3)] = number
    found = np.bincount(segment(pixels, marks=marks).labels.ravel())[1:]
    np.testing.assert_allclose(found, np.bincount(truth.ravel()), rtol=0.08)


@pytest.mark.parametrize("noise", [0, 3])
def test_a_cortex_keeps_its_thinnest_parts(noise):
    depths = distance_transform_edt(phases(0.6, blur=8) > 0)
    thickness = gaussian_filter(np.random.default_rng(1).normal(size=SHAPE), 10)
    truth = (depths > 0) * 1 + (depths > (4 + 1.5 * thickness / thickness.std()).clip(1.5))
    pixels = noisy(gaussian_filter(np.array([40.0, 125, 210])[truth], 0.9), noise)
    assert (segment(pixels, 3).labels == 2).mean() == pytest.approx((truth == 1).mean(), rel=0.05)


def test_a_thin_coat_is_no_rim():
    pixels, _ = micrograph(1, 0)
    coated = np.where(disc((190, 250), 60), 210.0, np.where(disc((190, 250), 64), 125, 40))
    pixels = np.where(disc((190, 250), 80), gaussian_filter(coated, 1), pixels)
    result = segment(noisy(pixels, 1), 3)
    assert result.model.recipe.partial_volume
    assert (result.labels[disc((190, 250), 63.5) & ~disc((190, 250), 60.5)] == 2).mean() > 0.97


def test_rims_are_found_when_the_first_of_the_pooled_planes_is_empty():
    pixels, truth = micrograph(1.5, 8)
    planes = [AnnotatedPlane(as_image(each)) for each in (noisy(np.full(truth.shape, 40), 8), pixels)]
    labels = fit_model(planes, Settings.of(clusters=3)).apply(pixels).labels
    assert (labels == 2).mean() == pytest.approx((truth == 1).mean(), rel=0.1)


def test_classes_of_one_colour_that_only_position_parts_are_no_fault():
    pixels = np.where(disc((25, 25), 6, (60, 60)), 200, 50).astype(np.uint8)
    assert len(segment(pixels, 5, position_weight=2, partial_volume="on").numbers) == 5
