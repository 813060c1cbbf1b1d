import numpy as np
import pytest

from fcm_seg import segment
from fcm_seg.measuring.uncertainty import uncertain_places
from tests.segmentation.pixelwise.pictures import bands, dashes, mosaic, textures

TRUTH = mosaic()
PIXELS = textures(TRUTH)


@pytest.mark.parametrize("preset", ["classes", "regions"])
def test_true_strokes_agree(preset):
    agreement = segment(PIXELS, preset=preset, marks=dashes(TRUTH, 4)).agreement()
    assert list(agreement.by_class) == [1, 2, 3]
    assert agreement.overall > 0.95


def test_strokes_on_one_material_cannot_vouch_for_themselves():
    marks = dashes(TRUTH, 8)
    marks[(marks == 2) & (np.arange(len(marks)) // 12 % 2 == 0)[:, np.newaxis]] = 4
    agreement = segment(PIXELS, marks=marks).agreement()
    assert agreement.by_class[2] + agreement.by_class[4] < 1.4
    assert min(agreement.by_class[1], agreement.by_class[3]) > 0.9
    assert agreement.mistaken_for[2] == 4


def test_a_lone_stroke_is_not_judged():
    pixels, truth = bands()
    marks = np.zeros(truth.shape, np.uint8)
    assert segment(pixels, marks=marks).agreement() is None
    marks[10, 5:30], marks[10, 45:70] = 1, 2
    assert segment(pixels, marks=marks).agreement().overall is None
    marks[40, 5:30] = 1
    assert segment(pixels, marks=marks).agreement().by_class == {1: pytest.approx(1)}


def test_the_worst_places_are_unmarked_and_often_wrong():
    marks = dashes(TRUTH, 1)
    result = segment(PIXELS, marks=marks)
    around = [
        np.s_[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4]
        for row, column, _ in uncertain_places(result, 8)
    ]
    assert not any(marks[each].any() for each in around)
    is_wrong = result.labels != TRUTH
    assert np.mean([is_wrong[each].mean() for each in around]) > 3 * is_wrong.mean()
