import numpy as np
import pytest
from PIL import Image
from skimage.measure import label

from fcm_seg import InputError, compare, segment
from tests.pictures import BLUE, GREEN, RED, bands

PIXELS, TRUTH = bands()  # three bands, 40 pixels wide
SHIFTED = np.digitize(np.indices(TRUTH.shape)[1], (50, 80)) + 1  # the first boundary lies 10 further on
IOUS = [40 / 50, 30 / 40, 1]


@pytest.fixture(scope="module")
def result():
    return segment(PIXELS, 3)


def ious(comparison):
    return [each.iou for each in comparison.classes]


def test_scores_and_the_map(result):
    comparison = compare(result, SHIFTED)
    assert ious(comparison) == pytest.approx(IOUS) and comparison.mean_iou == pytest.approx(np.mean(IOUS))
    assert comparison.classes[0][4:] == pytest.approx((8 / 9, 40 / 120, 50 / 120))
    assert comparison.accuracy == pytest.approx(110 / 120)
    np.testing.assert_array_equal(comparison.differences(), 1 + (TRUTH != SHIFTED))
    assert [comparison.differences(number)[0, 45] for number in (1, 2, 3)] == [3, 2, 1]


@pytest.mark.parametrize(
    "values", [(3, 1, 2), (0, 1, 2), (255, 0, 128), (RED, GREEN, BLUE), ((0, 0, 0), RED, BLUE)], ids=str
)
def test_any_values_or_colours_will_do(result, tmp_path, values):
    Image.fromarray(np.array(values, np.uint8)[SHIFTED - 1]).save(tmp_path / "mask.png")
    assert ious(compare(result, tmp_path / "mask.png")) == pytest.approx(IOUS)


def test_0_and_excluded_pixels_are_not_scored():
    result = segment(PIXELS, 3, include=np.indices(TRUTH.shape)[1] != 100)
    comparison = compare(result, SHIFTED * (TRUTH == SHIFTED))
    assert ious(comparison) == [1, 1, 1] and comparison.scored == 60 * 109
    assert not comparison.differences()[:, [45, 100]].any()


def test_marked_classes_go_by_their_numbers():
    result = segment(PIXELS, marks=TRUTH * (np.arange(60)[:, np.newaxis] == 30))
    assert ious(compare(result, 4 - TRUTH)) == [0, 1, 0]
    assert ious(compare(result, 4 - TRUTH, by_number=False)) == [1, 1, 1]


@pytest.mark.parametrize("kind", ["bool", "png", "jpg", "objects"])
def test_a_mask_of_one_class_scores_that_class(result, tmp_path, kind):
    mask = (SHIFTED == 2) & (np.arange(60)[:, np.newaxis] % 3 > 0) if kind == "objects" else SHIFTED == 2
    reference = label(mask) if kind == "objects" else mask
    if kind in ("png", "jpg"):
        Image.fromarray(mask * np.uint8(255)).rotate(0.01, Image.BICUBIC).save(
            reference := tmp_path / f"mask.{kind}", quality=60
        )
    comparison = compare(result, reference)
    assert ious(comparison) == [None, pytest.approx(mask.sum() / 2400, abs=0.01), None]
    assert (comparison.differences() == 2).mean() == pytest.approx(1 - comparison.accuracy)


def test_black_is_the_other_of_two_classes():
    pixels, truth = bands((30, 200))
    assert ious(compare(segment(pixels, 2), truth == 1)) == [1, 1]


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (TRUTH[1:], "120 × 59 pixels"),
        (PIXELS, "no mask"),
        (TRUTH * 0, "empty|nothing"),
        ("lost.png", "lost.png"),
    ],
)
def test_what_is_no_mask_of_the_image_is_refused(result, reference, cause):
    with pytest.raises(InputError, match=cause):
        compare(result, reference)
