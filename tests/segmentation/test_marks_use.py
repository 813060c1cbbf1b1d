"""Marks that correct the classes on show, and marks that start the user's own."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from fcm_seg import load_project, save_project, segment
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.correcting import is_correction
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.marks_use import correct_classes, decided, start_own_classes, use_of_marks
from tests.pictures import bands

SPOT = 100  # the level of a patch that is too small for a class, and nearest to the second band


def picture():
    pixels = bands((20, 70, 160, 240), shape=(120, 120))[0]
    pixels[90:100, 5:15] = pixels[105:115, 5:15] = SPOT
    return pixels


def across(result):
    return result.labels[5, 15::30].tolist()


def other_spot(result):
    return result.labels[110, 10]


def on_spot(number):
    return Stroke(number, ((10, 95),), radius=3)


def on_band(number, band):
    return Stroke(number, ((30 * band + 15, 30),), radius=5)


def marked(result, *strokes):
    for stroke in strokes:
        result = solve(edits.add_mark(decided(result.document), stroke, result))
    return result


@pytest.fixture(params=["fcm", "gustafson-kessel"])
def four(request):
    return segment(picture(), 4, method=request.param)


def test_a_correction_moves_its_look_and_nothing_else(four):
    fixed = marked(four, on_spot(3), on_band(1, 0))
    assert (other_spot(four), other_spot(fixed)) == (2, 3)
    assert np.array_equal(fixed.labels[:80], four.labels[:80])
    assert fixed.model.classes == four.model.classes


@pytest.mark.parametrize("preset", ["classes", "regions", "plain"])
def test_two_corrections_keep_an_automatic_count(preset):
    found = segment(picture(), preset=preset)
    first, last = across(found)[0], across(found)[3]
    fixed = marked(found, on_band(first, 0), on_band(last, 3))
    assert len(found.numbers) > 2 and fixed.model.classes == found.model.classes
    assert across(fixed) == across(found)


def test_a_new_class_comes_last_and_goes_with_its_marks(four):
    more = marked(four, on_spot(5))
    assert (across(more), other_spot(more)) == ([1, 2, 3, 4], 5)
    assert more.model.classes[:4] == four.model.classes
    erased = solve(edits.erase(more.document, replace(on_spot(0), radius=6), more))
    assert np.array_equal(erased.labels, four.labels)


def mottled_ground():
    """Bright discs on a mottled ground, and the places where that is nearly two deviations too bright."""
    random, (rows, columns) = np.random.default_rng(0), np.indices((240, 240))
    discs = np.hypot(rows % 60 - 30, columns % 60 - 30) < 16
    mottle = gaussian_filter(random.normal(size=discs.shape), 4)
    ground = (50 + 14 * mottle / mottle.std()) * ~discs
    return (ground + 200 * discs).astype(np.uint8), discs, np.argwhere(abs(ground - 76) < 1)


def dabs_at(places):
    return [Stroke(2, ((column + 0.5, row + 0.5),), radius=1.5) for row, column in places]


def test_one_dab_on_a_common_colour_does_not_spoil_the_rest():
    pixels, discs, places = mottled_ground()
    found = segment(pixels, 2)
    assert np.mean((found.labels == 2) == discs) > 0.995
    for place in places[:: len(places) // 5]:
        dabbed = marked(found, *dabs_at([place]))
        assert dabbed.labels[*place] == 2 and np.mean((dabbed.labels == 2) == discs) > 0.98


def test_more_dabs_on_a_common_colour_move_it():
    pixels, _, places = mottled_ground()
    dabbed = marked(segment(pixels, 2), *dabs_at(places[:: len(places) // 10]))
    assert np.mean(dabbed.labels[*places.T] == 2) > 0.9


def test_one_dab_moves_a_whole_material_however_large():
    found = segment(bands((30, 90, 230), shape=(120, 120))[0], 2)
    assert found.labels[5, 20::40].tolist() == [1, 1, 2]
    moved = marked(found, *dabs_at([(30, 60)]))
    assert np.mean(moved.labels == 1 + (np.arange(120) >= 40)) > 0.99


def test_a_mark_on_the_very_look_of_another_class_says_so(four):
    fixed = marked(four, on_band(1, 3))
    assert across(fixed) == [1, 2, 3, 4] and fixed.labels[30, 105] == 1
    assert "A mark of class 1 looks like class 4" in fixed.notices[-1]


@pytest.mark.parametrize("number", [3, 5])
def test_corrections_outlast_a_change_of_settings(four, number):
    def colours(result):
        return [result.model.classes[each - 1].colour for each in (*across(result), other_spot(result))]

    fixed = marked(four, on_spot(number))
    assert colours(solve(fixed.document.with_settings(fuzziness=1.8))) == colours(fixed)


@pytest.mark.parametrize("preset", ["classes", "textures", "regions", "plain"])
@pytest.mark.parametrize("change", [{}, {"fuzziness": 2.1}])
def test_a_refit_keeps_classes_that_each_have_a_correction(preset, change):
    found = segment(bands((40, 200), shape=(120, 120))[0], 2, preset)
    left, right = across(found)[::3]
    dabbed = marked(
        found, *(Stroke(number, ((x, 60),), radius=2) for number, x in ((right, 20), (left, 100)))
    )
    again = solve(dabbed.document.with_settings(**change))
    for result in dabbed, again:
        assert is_correction(result.model, result.document)
    assert np.mean(again.labels == dabbed.labels) > 0.98


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("strokes", [1, 2])
def test_a_refit_keeps_a_new_class_beside_the_old(count, strokes):
    more = marked(segment(picture(), count), on_band(count, 3), *[on_spot(count + 1)] * strokes)
    again = solve(more.document.with_settings(fuzziness=2.1))
    for result in again, solve(again.document.with_settings()):
        assert result.model.classes == more.model.classes and np.mean(result.labels == more.labels) > 0.99


def test_the_notice_of_one_class_goes_when_another_is_marked():
    one = segment(np.random.default_rng(0).normal(100, 5, (120, 120)).astype(np.uint8))
    assert "one class" in "".join(one.notices)
    assert "one class" not in "".join(marked(one, on_spot(2)).notices)


def test_corrections_follow_their_class_to_another_count(four):
    fewer = solve(marked(four, on_spot(4)).document.with_settings(clusters=3))
    assert (across(fewer), other_spot(fewer)) == ([1, 1, 2, 3], 3)


def test_a_merge_and_a_split_stay_and_a_correction_can_still_be_cleared(four):
    merged = solve(edits.merge(marked(four, on_spot(4)), 1, 2))
    merged = marked(merged, on_band(2, 2))
    assert (across(merged), other_spot(merged)) == ([1, 1, 2, 3], 3)
    halved = solve(edits.split(merged, 1))
    assert (across(halved), other_spot(halved)) == ([1, 4, 2, 3], 3)
    cleared = solve(edits.clear_marks(halved.document))
    assert (across(cleared), other_spot(cleared)) == ([1, 4, 2, 3], 4)


def test_a_project_keeps_the_choice_and_what_is_corrected(four, tmp_path):
    fixed = marked(four, on_spot(3))
    save_project(fixed, tmp_path / "work.fcmseg")
    again = load_project(tmp_path / "work.fcmseg")
    assert use_of_marks(again.document) == "correct" and np.array_equal(again.labels, fixed.labels)
    assert np.array_equal(solve(edits.clear_marks(again.document)).labels, four.labels)


def test_own_classes_are_those_marked_and_at_first_the_rest(four):
    started = solve(start_own_classes(four))
    assert np.array_equal(started.labels, four.labels)
    one = marked(started, on_band(1, 3))
    assert across(one) == [2, 2, 2, 1]
    assert across(marked(one, on_band(2, 0), on_band(3, 2))) == [2, 2, 3, 1]


def test_corrections_become_own_classes_with_their_names(four):
    named = solve(edits.restyle(four, 4, name="Gold"))
    own = solve(start_own_classes(marked(named, on_band(2, 1), on_band(4, 3))))
    assert own.model.names == ("Class 1", "Gold") and across(own)[1::2] == [1, 2]


def test_own_classes_stay_when_marks_go_on_to_correct_them(four):
    own = marked(solve(start_own_classes(four)), on_band(1, 3), on_band(2, 0))
    again = solve(solve(correct_classes(own)).document.with_settings(fuzziness=1.8))
    assert len(again.numbers) == 2 and across(again) == across(own)


def test_marks_given_to_segment_keep_their_meaning():
    marks = np.zeros((120, 120), int)
    marks[20:30, 100:110] = 1
    result = segment(picture(), 4, marks=marks)
    assert across(result) == [2, 3, 4, 1]
    assert use_of_marks(result.document) == "own" and decided(result.document) is result.document


def test_only_typical_strokes_of_every_class_teach_afresh():
    two = segment(bands((40, 200), shape=(120, 120))[0], 2)
    one = marked(two, on_band(1, 3))
    assert "looks like class" in one.notices[-1]
    dabbed = marked(one, on_band(2, 2), on_band(1, 0))
    assert is_correction(dabbed.model, dabbed.document)
    assert np.mean(dabbed.labels == two.labels) > 0.99
    stroked = marked(
        one, *(Stroke(number, ((x, 60), (x, 110)), radius=3) for number, x in ((1, 20), (2, 90)))
    )
    assert not is_correction(stroked.model, stroked.document)


def test_marks_of_every_class_teach_textures_as_segment_does():
    rows, columns = np.indices((128, 128))
    stripes = np.where(columns < 64, rows, columns) // 3 % 2
    pixels = (80 + 90 * stripes + np.random.default_rng(0).normal(0, 4, stripes.shape)).astype(np.uint8)
    strokes = Stroke(1, ((15, 15), (45, 110)), radius=5), Stroke(2, ((80, 15), (112, 110)), radius=5)
    taught = marked(segment(pixels, 2), *strokes)
    assert np.mean(taught.labels == 1 + (columns >= 64)) > 0.95
    assert np.array_equal(taught.labels, segment(pixels, 2, marks=taught.annotated.marks).labels)
