import numpy as np
import pytest

from fcm_seg import InputError, segment, teach
from tests.pictures import bands


def marked(levels, numbers, shape=(60, 120), seed=0):
    """Bands, and a stroke down the middle of each with its number."""
    pixels, _ = bands(levels, shape, seed=seed)
    marks = np.zeros(shape, np.uint8)
    for place, number in enumerate(numbers):
        middle = (2 * place + 1) * shape[1] // (2 * len(levels))
        marks[10:50, middle - 2 : middle + 3] = number
    return pixels, marks


def test_classes_marked_on_different_images_make_one_model():
    model = teach([marked((30, 120), (3, 1)), marked((120, 220), (1, 2), (80, 100), seed=1)])
    pixels, truth = bands((120, 220, 30), seed=2)
    assert np.mean(model.apply(pixels).labels == truth) > 0.97


def test_one_example_teaches_what_segment_learns():
    pixels, marks = marked((30, 120, 220), (1, 2, 3))
    taught = teach([(pixels, marks)], fuzziness=1.7).apply(pixels)
    np.testing.assert_allclose(
        taught.entropy()[marks == 0],
        segment(pixels, marks=marks, fuzziness=1.7).entropy()[marks == 0],
        atol=1e-4,
    )


def test_bad_examples_are_refused_by_their_place():
    pixels, marks = marked((30, 220), (1, 2))
    for examples, words in (
        ([], "no marks"),
        ([(pixels, 0 * marks)], "no marks"),
        ([pixels], "must be a pair"),
        ([(pixels, marks), (pixels, marks[1:])], "Example 2: The shape of marks"),
        ([(pixels, marks), (np.dstack([pixels, pixels]), marks)], "channel"),
    ):
        with pytest.raises(InputError, match=words):
            teach(examples)
