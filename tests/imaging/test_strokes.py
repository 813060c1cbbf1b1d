import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, label

from fcm_seg.imaging.strokes import centralities, marked_pixels


@pytest.mark.parametrize("seed", range(3))
def test_strokes_are_the_connected_parts_of_a_class(seed):
    relief = gaussian_filter(np.random.default_rng(seed).normal(size=(90, 120)), 1.5)
    marks = np.pad(np.uint8(relief > 0.1) + 5 * np.uint8(relief < -0.2), 1)
    found = marked_pixels(marks)
    assert list(found) == [1, 5]
    for number, marked in found.items():
        places = np.flatnonzero(marks == number)
        np.testing.assert_array_equal(marked.some(marks.size), places)
        parts = label(marks == number, np.ones((3, 3)))[0].ravel()[places] - 1
        np.testing.assert_array_equal(marked.strokes_at(places), parts)
        np.testing.assert_array_equal(marked.areas, np.bincount(parts))


def test_a_small_stroke_is_drawn_beside_a_huge_one():
    marks = np.zeros((1000, 1000), np.uint8)
    marks[:900], marks[950, 10:110] = 1, 1
    drawn = marked_pixels(marks)[1].some(500)
    assert len(drawn) <= 500
    assert np.count_nonzero(drawn > 950_000) >= 4


@pytest.mark.parametrize("width", [7, 41])
def test_the_rim_of_a_stroke_counts_for_little(width):
    marks = np.zeros((60, 200), np.uint8)
    marks[5 : 5 + width, 20:180] = 1
    across = centralities(marks, 5 + np.arange(width), np.full(width, 100))
    assert across[width // 2] == 1
    assert across[[0, -1]].max() < 0.01


def test_a_fine_stroke_counts_all_over():
    marks = np.zeros((20, 60), np.uint8)
    marks[5:8, 5:55] = 1
    assert centralities(marks, np.arange(5, 8), np.full(3, 30)).min() > 0.6


@pytest.mark.parametrize("seed", range(4))
def test_strokes_at_the_left_and_right_edges_stay_apart(seed):
    marks = (np.random.default_rng(seed).random((40, 9)) < 0.35).astype(np.uint8)
    marks[10:20], marks[10:20, [0, -1]], marks[30:33] = 0, 1, 1
    strokes, _ = label(marks, np.ones((3, 3)))
    np.testing.assert_array_equal(marked_pixels(marks)[1].areas, np.bincount(strokes.ravel())[1:])
