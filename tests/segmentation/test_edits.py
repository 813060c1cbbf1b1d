import numpy as np
import pytest

from fcm_seg import InputError, Settings, Window, load_project, save_project, segment
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.fitting import solve
from tests.pictures import bands

LEVELS = (20, 70, 160, 240)


def across(result):
    """The label of each of the four bands."""
    return result.labels[5, 15::30].tolist()


def dab(number, band):
    return Stroke(number, ((30 * band + 15, 30),), radius=5)


@pytest.fixture(params=["classes", "regions"])
def four(request):
    return segment(bands(LEVELS)[0], 4, request.param, position_weight=0)


def test_names_and_colours_follow_their_class_through_a_refit(four):
    named = solve(edits.restyle(four, 4, name="Gold", colour="#ffd700", ignored=True))
    fewer = solve(named.document.with_settings(clusters=3))
    assert across(fewer) == [1, 1, 2, 3]
    assert fewer.model.names == ("Class 1", "Class 2", "Gold")
    assert fewer.model.classes[1:] == named.model.classes[2:]


def test_a_mark_goes_to_the_class_as_it_is_numbered_on_screen(four):
    fewer = solve(edits.restyle(four, 4, name="Gold").with_settings(clusters=3))
    marked = solve(edits.add_mark(fewer.document, dab(3, 3), fewer))
    assert (across(marked)[3], marked.model.names[2]) == (3, "Gold")


def test_a_merge_holds_when_settings_change_and_a_split_undoes_it(four):
    merged = solve(edits.merge(solve(edits.restyle(four, 3, name="Both")), 3, 1))
    assert (across(merged), merged.model.names[1]) == ([2, 1, 2, 3], "Both")
    refitted = solve(merged.document.with_settings(fuzziness=1.5))
    assert (across(refitted), refitted.model.names[1]) == ([2, 1, 2, 3], "Both")
    apart = solve(edits.split(refitted, 2))
    assert across(apart) == [2, 1, 4, 3]
    assert across(solve(apart.document.with_settings(fuzziness=2))) == [1, 2, 3, 4]


def test_splitting_one_cluster_leaves_the_other_classes_alone(four):
    three = solve(four.document.with_settings(clusters=3))
    split = solve(edits.split(three, 1))
    assert across(split) == [1, 4, 2, 3]
    assert split.document.settings.clusters == 4


def test_marks_follow_merges_and_splits(four):
    document = four.document.with_settings(clusters=None)
    for band in range(4):
        document = edits.add_mark(document, dab(band + 1, band))
    merged = solve(edits.merge(solve(document), 1, 2))
    assert [stroke.value for stroke in merged.document.marks.strokes] == [1, 1, 2, 3]
    assert across(solve(merged.document.with_settings(seed=1))) == [1, 1, 2, 3]
    split = solve(edits.split(merged, 1))
    assert [stroke.value for stroke in split.document.marks.strokes] == [1, 4, 2, 3]
    assert across(solve(split.document.with_settings(seed=1))) == [1, 4, 2, 3]


def test_impossible_edits_say_why():
    result = segment(bands((0, 255), noise=0)[0], 2)
    with pytest.raises(InputError, match="all alike"):
        edits.split(result, 1)
    with pytest.raises(InputError, match="a third"):
        edits.merge(result, 1, 2)


def test_an_excluded_info_bar_takes_no_class_and_can_be_taken_back():
    pixels, truth = bands((90, 150))
    pixels[50:] = 255
    bar = ((0, 50), (120, 50), (120, 60), (0, 60))
    document = edits.exclude(segment(pixels, 2).document, Stroke(1, bar, filled=True))
    np.testing.assert_array_equal(solve(document).labels, truth * (np.arange(60) < 50)[:, None])
    assert solve(edits.exclude(document, Stroke(0, bar, filled=True))).labels.all()


def test_strokes_are_round_unbroken_and_stay_on_their_plane():
    whole = Window(0, 0, 50, 50)
    drawing = Drawing(
        (Stroke(3, ((10.5, 20.5), (30.5, 20.5)), radius=3, plane=1), Stroke(1, ((-90, -90),), 2))
    )
    painted = drawing.raster(whole, 1) == 3
    assert painted[17:24, 10:31].all()
    assert painted[20, 7]
    assert not painted[17, 7]
    assert not drawing.raster(whole, 0).any()


def test_a_new_preset_keeps_unrelated_settings():
    changed = Settings.of("plain", clusters=7, fuzziness=1.5).changed(preset="regions")
    assert changed == Settings.of("regions", clusters=7, fuzziness=1.5)


def test_a_correction_teaches_a_strange_colour_but_only_paints_a_known_one(tmp_path):
    model = segment(bands((40, 200))[0], 2).model
    drifted = model.apply(bands((40, 140, 200, 140))[0])
    assert across(drifted) == [1, 2, 2, 2]
    taught = solve(edits.add_mark(drifted.document, dab(1, 1)))
    assert across(taught) == [1, 1, 2, 1]
    assert taught.model is model
    save_project(taught, tmp_path / "a.fcmseg")
    assert across(load_project(tmp_path / "a.fcmseg")) == [1, 1, 2, 1]
    assert across(solve(edits.add_mark(taught.document, dab(0, 1)))) == [1, 2, 2, 2]
    painted = solve(edits.add_mark(drifted.document, dab(2, 0)))
    assert (across(painted), painted.labels[30, 15]) == ([1, 2, 2, 2], 2)


@pytest.mark.parametrize("clusters", [2, 3, 5])
def test_the_count_asked_for_holds_when_merged_parts_no_longer_stand_apart(clusters):
    six = segment(bands((10, 22, 90, 150, 200, 250), noise=1)[0], 6, "plain", position_weight=0)
    merged = solve(edits.merge(six, 1, 2))
    assert len(solve(merged.document.with_settings(clusters=clusters)).numbers) == clusters


def test_an_automatic_count_is_never_merged_into_one_class():
    pixels = bands((40, 200, 200, 200))[0]
    three = segment(pixels, 3, "plain", position_weight=0)
    merged = solve(edits.merge(three, 1, 2)).document
    assert len(solve(merged.with_settings(preset="classes", clusters=None)).numbers) == 2


def test_a_class_whose_marks_were_erased_keeps_its_name(four):
    document = edits.restyle(four, 2, name="Resin").with_settings(clusters=None)
    for stroke in (dab(1, 0), dab(2, 1), dab(3, 3), dab(0, 1)):
        document = edits.add_mark(document, stroke)
    assert solve(document).model.names == ("Class 1", "Resin", "Class 3")


def test_erased_marks_do_not_undo_a_merge(four):
    document = edits.add_mark(edits.add_mark(four.document, dab(2, 1)), dab(0, 1))
    merged = solve(edits.merge(solve(document), 2, 4))
    assert across(solve(merged.document.with_settings(seed=1))) == [1, 2, 3, 2]


def test_marks_given_as_an_array_follow_a_split():
    marks = np.zeros((60, 120), np.uint8)
    marks[20:30, 10:20], marks[20:30, 40:50], marks[20:30, 100:110] = 1, 1, 2
    split = solve(edits.split(segment(bands(LEVELS)[0], marks=marks), 1))
    assert split.labels[25, [15, 45, 105]].tolist() == [1, 3, 2]


def test_painting_stroke_by_stroke_equals_painting_at_once_and_draws_each_once(monkeypatch):
    random, whole = np.random.default_rng(0), Window(0, 0, 700, 900)
    strokes = [
        Stroke(value % 4, random.uniform(-99, 999, (3, 2)), random.integers(40), filled=value % 5 == 0)
        for value in range(30)
    ]
    drawn, draw = [], Stroke.draw
    monkeypatch.setattr(Stroke, "draw", lambda stroke, pen: drawn.append(draw(stroke, pen)))
    steps = [Drawing(tuple(strokes[:count])).raster(whole, 0) for count in range(1, 31)]
    assert len(drawn) == 30
    for count in (30, 20, 3):
        at_once = Drawing(tuple(strokes[:count]), np.zeros(whole.shape(), np.uint8)).raster(whole, 0)
        np.testing.assert_array_equal(steps[count - 1], at_once)
    marked = AnnotatedPlane(as_image(steps[-1]), steps[-1]).marked
    assert list(marked) == [1, 2, 3]
    for number, places in marked.items():
        np.testing.assert_array_equal(places.some(len(places)), np.flatnonzero(steps[-1] == number))
