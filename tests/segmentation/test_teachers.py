"""Which marks teach a project's model, and which edits stay with their image."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from fcm_seg import InputError, segment
from fcm_seg.files import references
from fcm_seg.segmentation import edits, teachers
from fcm_seg.segmentation.fitting import solve
from tests.files.helpers import save
from tests.pictures import BLUE, CREAM, GREEN, RED, bands
from tests.projects import box, go_to, line, marked, project_of

COLOURS = {"a": (RED, GREEN), "b": (GREEN, BLUE), "c": (BLUE, RED, GREEN)}


@pytest.fixture
def paths(tmp_path):
    return [save(tmp_path / f"{name}.png", bands(colours)[0]) for name, colours in COLOURS.items()]


@pytest.fixture
def taught(paths):
    """Red and green are marked on the first image, and blue on the second."""
    first = marked(project_of(paths), line(1, 30), line(2, 90))
    return marked(go_to(first, 1), line(3, 90))


def across(result):
    return result.labels[5, [20, 60, 100]].tolist()


def test_marks_on_any_image_teach_all(taught):
    assert across(go_to(taught, 2)) == [3, 1, 2]


def test_without_marks_the_classes_come_from_all_images(paths):
    pooled = solve(project_of(paths[:2]).document.with_settings(clusters=3))
    assert len({*across(pooled), *across(go_to(pooled, 1))}) == 3


def test_a_name_stays_with_a_class_that_the_image_on_show_lacks(paths):
    pooled = solve(project_of(paths).document.with_settings(clusters=3))
    blue = across(go_to(pooled, 2))[0]
    named = solve(edits.restyle(pooled, blue, name="Blue"))
    refitted = solve(named.document.with_settings(fuzziness=1.6))
    assert refitted.model.names[across(go_to(refitted, 2))[0] - 1] == "Blue"


def test_a_fix_and_an_exclusion_change_their_own_pixels_and_nothing_else(taught):
    third = go_to(taught, 2)
    fixed = solve(edits.exclude(edits.fix(third.document, box(2, 0, 9)), box(1, 110, 119)))
    expected = third.labels.copy()
    expected[:, :10], expected[:, 110:] = 2, 0
    assert fixed.model is taught.model and "by hand" in fixed.describe()
    np.testing.assert_array_equal(fixed.labels, expected)
    np.testing.assert_array_equal(go_to(fixed, 1).labels, taught.labels)
    assert across(solve(fixed.document.with_settings(fuzziness=1.6))) == [3, 1, 2]
    assert not edits.erase(fixed.document, replace(box(0, 0, 20), plane=0)).fixes


def test_a_shared_area_reaches_images_of_its_size_only(paths, tmp_path):
    small = save(tmp_path / "small.png", bands((RED, GREEN), (50, 100))[0])
    first = project_of([*paths, small])
    shared = solve(edits.share_excluded(edits.exclude(first.document, box(1, 0, 9))))
    assert [go_to(shared, index).labels[5, 5] > 0 for index in range(4)] == [False, False, False, True]


def test_merging_renumbers_the_marks_and_fixes_of_every_image(taught):
    fixed = solve(edits.fix(go_to(taught, 2).document, box(3, 110, 119)))
    merged = solve(edits.merge(go_to(fixed, 0), 1, 2))
    third = go_to(solve(merged.document.with_settings(fuzziness=1.6)), 2)
    assert across(third) == [2, 1, 1] and third.labels[5, 115] == 2


def test_marks_on_a_missing_image_are_not_dropped_in_silence(taught, paths):
    third = go_to(taught, 2)
    third.document.entries[1].file.release(is_drawn=True)
    paths[1].unlink()
    with pytest.raises(InputError, match=r"b\.png is missing.* marks are needed"):
        solve(third.document.with_settings(fuzziness=1.6))


def test_only_marked_images_and_the_one_on_show_stay_in_memory(paths, tmp_path, monkeypatch):
    alive, read = weakref.WeakSet(), references.read_image

    def counted(path):
        image = read(path)
        alive.add(image.source)
        return image

    monkeypatch.setattr(references, "read_image", counted)
    more = [save(tmp_path / f"{number}.png", bands((RED, GREEN), seed=number)[0]) for number in range(20)]
    result = marked(go_to(project_of([paths[0], *more]), 1), line(1, 30), line(2, 90))
    image, history = result.image, []
    for index in range(2, 21):
        history.append(result := go_to(result, index))
        teachers.release_unneeded(result.document)
    gc.collect()
    assert len(alive) == 2 and go_to(result, 1).image is image
    assert across(solve(history[0].document))[::2] == [1, 2]  # an undo reads it again


def test_marked_images_beyond_the_bound_teach_too(taught, monkeypatch):
    monkeypatch.setattr(teachers, "HELD_PIXELS", 1)
    assert across(solve(go_to(taught, 2).document.with_settings(fuzziness=1.6))) == [3, 1, 2]


@pytest.mark.parametrize("is_taught", [False, True])
def test_one_stroke_after_applying_a_model_loses_no_class(is_taught):
    pixels, marks = bands((RED, GREEN, BLUE))[0], np.zeros((60, 120), np.uint8)
    marks[20:40, 15:25], marks[20:40, 55:65], marks[20:40, 95:105] = 1, 2, 3
    model = segment(pixels, marks=marks if is_taught else None).model
    red, green, blue = across(model.apply(pixels))
    applied = solve(edits.apply_model(segment(bands((RED, GREEN))[0]).document, model))
    for strokes in ([line(red, 30)], [line(red, 30), line(green, 90)]):
        result = marked(applied, *strokes)
        assert across(result.model.apply(pixels)) == [red, green, blue]
    assert edits.untaught_classes(result.document) == [blue]
    assert len(solve(result.document.with_settings(fuzziness=1.6)).numbers) == 3


def test_marks_take_over_from_an_applied_model_once_they_show_every_class():
    model = segment(bands((RED, GREEN))[0], 2).model
    applied = solve(edits.apply_model(segment(bands((BLUE, CREAM))[0]).document, model))
    result = marked(applied, line(2, 30), line(1, 90))
    assert result.training and across(result)[::2] == [2, 1]


@pytest.mark.parametrize("right", [119, 39])
def test_classes_whose_marks_are_all_excluded_stay_and_the_user_is_told(right):
    result = segment(bands((RED, GREEN, BLUE, CREAM))[0])
    result = marked(result, *(line(number, x, 50, 56) for number, x in ((1, 105), (2, 15), (1, 75), (3, 45))))
    for number, name in enumerate(("Pale and blue", "Red", "Green"), 1):
        result = solve(edits.restyle(result, number, name=name))
    cut = solve(edits.exclude(result.document, box(1, 0, right, top=42)))
    assert cut.model.names == result.model.names and not cut.labels[42:, :right].any()
    assert cut.labels[5, [15, 45, 75, 105]].tolist() == [2, 3, 1, 1]
    assert any("Red" in notice and "excluded" in notice for notice in cut.notices)


def test_images_stored_in_other_ways_teach_together_and_an_unsuited_one_is_refused(tmp_path):
    greys = [bands(levels)[0] for levels in ((30, 120), (120, 220), (220, 30, 120))]
    stored = [greys[0], np.dstack([greys[1]] * 3), greys[2], bands((RED, BLUE))[0]]
    paths = [save(tmp_path / f"{number}.png", pixels) for number, pixels in enumerate(stored)]
    first = marked(project_of(paths), line(1, 30), line(2, 90))
    taught = marked(go_to(first, 1), line(2, 30), line(3, 90))
    assert across(go_to(taught, 2)) == [3, 1, 2]
    with pytest.raises(InputError, match="channel"):
        solve(edits.add_mark(taught.document.showing(3), line(1, 30)))


def test_a_fix_follows_its_class_to_another_number():
    two = segment(bands((20, 70, 240, 240))[0], 2)
    fixed = solve(edits.fix(edits.pinned(two), box(2, 0, 5)))
    three = solve(fixed.document.with_settings(clusters=3))
    assert three.labels[5, [2, 20, 45, 100]].tolist() == [3, 1, 2, 3]
    assert solve(three.document.with_settings(clusters=2)).labels[5, [2, 20, 100]].tolist() == [2, 1, 2]
