import re

import numpy as np
import pytest
from skimage import data

from fcm_seg import segment
from fcm_seg.features.spikes import without_spikes
from fcm_seg.features.step import ABSENT
from tests.segmentation.pixelwise.pictures import noisy, porous


def test_only_isolated_pixels_are_spikes():
    planes = np.zeros((1, 20, 20), np.float32)
    planes[0, 10], planes[0, 14:16, 4:6], planes[0, 3, 15] = 9, 9, ABSENT
    expected = planes.copy()
    planes[0, 3, 3], planes[0, 3, 14], planes[0, 6, 8:10] = 9, 9, -9
    np.testing.assert_array_equal(without_spikes(planes, 5)[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1])


def test_small_print_is_not_speckle():
    assert "spike_removal" not in segment(data.page(), 2).methods()


def test_salt_and_pepper_is_removed_but_shows_as_misfit():
    pixels, pores = porous(0.02)
    draws = np.random.default_rng(2).random(pixels.shape)
    pixels[draws < 0.01], pixels[draws > 0.99] = 0, 255
    result = segment(pixels, 2)
    assert (result.labels == 1).mean() == pytest.approx(0.02, rel=0.05)
    assert np.median(result.misfit()[(draws > 0.99) & ~pores]) > 10


def speckled(share):
    return np.where(
        np.random.default_rng(0).random((300, 400)) < share, 250, noisy(np.full((300, 400), 60), 5)
    )


def told(result):
    return [float(share) for share in re.findall(r"About ([\d.]+)% of the pixels", " ".join(result.notices))]


def test_the_user_is_told_how_many_were_removed_from_each_image():
    result = segment(speckled(0.02), 2)
    assert told(result) == [pytest.approx(2, abs=0.3)]
    assert told(result.model.apply(speckled(0.005))) == [pytest.approx(0.5, abs=0.15)]
    assert told(result.model.apply(speckled(0))) == []


def test_single_pixels_are_a_class_once_it_is_switched_off():
    result = segment(speckled(0.02), 2, spike_removal="off")
    assert (result.labels == 2).mean() == pytest.approx(0.02, rel=0.05)
    assert told(result) == []
