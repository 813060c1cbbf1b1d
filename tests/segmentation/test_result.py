import numpy as np
import pytest
from skimage import data
from skimage.measure import block_reduce

from fcm_seg import InputError, Window, segment
from fcm_seg.errors import Cancelled
from fcm_seg.settings import PRESETS
from fcm_seg.threads import thread_limit
from tests.pictures import bands

every_preset = pytest.mark.parametrize("preset", PRESETS)


@pytest.fixture(scope="module")
def photo():
    noise = np.random.default_rng(0).normal(0, 10, (300, 451, 3))
    return (data.chelsea() + noise).clip(0, 255).astype(np.uint8)


def all_maps(result, window=None):
    return result.window(window, memberships=result.numbers, entropy=True, misfit=True)[2:]


@every_preset
@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel"])
def test_memberships_sum_to_one_and_labels_and_entropy_follow_from_them(photo, preset, method):
    include = np.ones(photo.shape[:2], bool)
    include[250:, 100:] = False
    result = segment(photo, 4, preset, method=method, include=include)
    memberships = np.array([result.membership(number) for number in result.numbers])
    assert (result.labels.dtype, memberships.dtype) == (np.uint8, np.float32)
    np.testing.assert_allclose(memberships.sum(axis=0), include, atol=1e-5)
    np.testing.assert_array_equal(result.labels, (memberships.argmax(axis=0) + 1) * include)
    expected = -(memberships * np.log(np.maximum(memberships, 1e-30))).sum(axis=0) / np.log(4)
    np.testing.assert_allclose(result.entropy(), expected, atol=1e-5)
    assert np.sqrt(np.mean(result.misfit()[include] ** 2)) == pytest.approx(1, abs=0.3)


@every_preset
def test_any_window_equals_the_same_part_of_the_whole(photo, preset):
    result = segment(photo, 5, preset, fuzziness=1.7)
    random = np.random.default_rng(1)
    windows = [
        Window(*random.integers(0, 150, 2).tolist(), *random.integers(150, 300, 2).tolist()) for _ in range(4)
    ]
    parts = {window: all_maps(result, window) for window in [*windows, Window(299, 450, 300, 451)]}
    whole = all_maps(result)
    for window, maps in parts.items():
        for part, full in zip(maps, whole, strict=True):
            np.testing.assert_array_equal(part, full[(..., *window.slices())])


@every_preset
def test_threads_and_reapplying_the_model_change_nothing(photo, preset):
    result = segment(photo, 4, preset)
    with thread_limit(1):
        alone = all_maps(segment(photo, 4, preset))
    for first, second, third in zip(
        all_maps(result), alone, all_maps(result.model.apply(photo)), strict=True
    ):
        np.testing.assert_array_equal(first, second)
        np.testing.assert_array_equal(first, third)


def test_a_settled_reduction_is_the_mean_of_the_full_size_result(photo):
    result = segment(photo[:, :450], 3)
    reduced = result.window(step=6, memberships=[2], entropy=True)
    np.testing.assert_allclose(
        reduced.memberships[0], block_reduce(result.membership(2), 6, np.mean), atol=1e-5
    )
    np.testing.assert_allclose(reduced.entropy, block_reduce(result.entropy(), 6, np.mean), atol=1e-5)
    np.testing.assert_array_equal(result.known_labels, segment(photo[:, :450], 3).labels)


@every_preset
@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2, 3), (16, 16, 2), (9, 40, 8), (3, 5000)])
def test_any_shape_gives_a_result(preset, shape):
    result = segment(np.random.default_rng(0).random(shape), preset=preset)
    assert result.labels.shape == shape[:2]
    assert result.labels.min() >= 1
    assert all(np.isfinite(each).all() for each in all_maps(result))


@pytest.mark.parametrize(
    ("pixels", "classes"),
    [
        (np.repeat([[0, 255]], 20, axis=1).repeat(20, axis=0), 2),
        (np.zeros((20, 20)), 1),
        (np.ones((1, 1, 3)), 1),
    ],
)
def test_too_few_colours_give_fewer_classes_and_say_why(pixels, classes):
    result = segment(pixels, 3)
    assert set(result.labels.flat) == set(result.numbers) == set(range(1, classes + 1))
    assert result.notices
    assert result.entropy().max() < 1e-6


def test_classes_run_from_dark_to_light_whatever_the_seed():
    pixels, truth = bands()
    for seed in range(20):
        np.testing.assert_array_equal(segment(pixels, 3, seed=seed).labels, truth)


def test_changing_the_arrays_afterwards_changes_nothing():
    pixels, truth = bands()
    include = np.ones(truth.shape, bool)
    result = segment(pixels, 3, include=include)
    pixels[...], include[...] = 0, False
    np.testing.assert_array_equal(result.labels, truth)


def test_marked_pixels_keep_their_class_and_are_certain():
    pixels, truth = bands()
    marks = np.zeros(truth.shape, np.uint8)
    marks[20:30, 90:110], marks[20:30, 10:30], marks[50, 100] = 1, 2, 2
    result = segment(pixels, marks=marks)
    assert len(result.numbers) == 2
    np.testing.assert_array_equal(result.labels[marks > 0], marks[marks > 0])
    assert (result.labels[0, 0], result.labels[0, -1], result.membership(2)[50, 100]) == (2, 1, 1)
    assert not result.entropy()[marks > 0].any()


def test_exact_lowers_the_objective_over_all_pixels():
    pixels = data.astronaut()[..., 0]

    def objective(result):
        distances = (pixels[..., None] / 2.55 - result.model.prototypes.centres[:, 0]) ** 2
        return (1 / (1 / distances).sum(axis=-1)).sum()

    sampled, exact = (
        segment(pixels, 4, "plain", position_weight=0, exact=each, tolerance=1e-6) for each in (0, 1)
    )
    assert 0.999 * objective(sampled) < objective(exact) < objective(sampled)


def test_progress_can_cancel_and_nothing_half_done_is_kept(photo):
    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        segment(photo, 3, progress=cancel)
    result = segment(photo, 3)
    with pytest.raises(Cancelled):
        result.whole_labels(cancel)
    assert result.known_labels is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"fuzziness": 1}, "fuzziness must be"),
        ({"fuzziness": 0.8}, "fuzziness must be"),
        ({"fuzziness": float("nan")}, "fuzziness must be"),
        ({"clusters": 1}, "from 2 to 64"),
        ({"clusters": 2.5}, "whole number"),
        ({"preset": "best"}, "one of classes, regions, plain"),
        ({"fuzzyness": 2}, "no setting fuzzyness"),
        ({"channels": [4]}, "no channel 4"),
        ({"marks": np.zeros((3, 3), int)}, "shape of marks"),
        ({"marks": np.full((60, 120), 255)}, "1 to 64"),
        ({"include": np.zeros((60, 120), bool)}, "Nothing can be segmented"),
        ({"image": np.full((5, 5), np.nan)}, "Nothing can be segmented"),
        ({"image": np.zeros((0, 5))}, "shape"),
        ({"image": np.zeros((2, 3, 4, 5))}, "shape"),
        ({"image": "photo.jpg"}, "read_image"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        segment(**({"image": bands()[0]} | arguments))


def test_marks_that_lie_only_on_excluded_pixels_make_no_class():
    pixels, truth = bands((40, 200))
    marks = np.zeros(truth.shape, np.uint8)
    marks[5:9, 5:9], marks[5:9, 100:104], marks[55:, :9] = 1, 2, 3
    include = np.broadcast_to(np.arange(60)[:, None] < 50, truth.shape)
    np.testing.assert_array_equal(segment(pixels, marks=marks, include=include).labels, truth * include)


def test_undeclared_fill_values_are_outliers():
    pixels, truth = bands()
    pixels = pixels / np.float32(255)
    pixels[7, 9], pixels[40, 70] = 1e20, 9.97e36
    assert (segment(pixels, 3).labels != truth).sum() <= 2


@pytest.mark.parametrize(("column", "is_told"), [(25, True), (60, False)])
def test_two_classes_marked_on_one_colour_get_a_notice(column, is_told):
    pixels, truth = bands(noise=8)
    marks = np.zeros(truth.shape, np.uint8)
    marks[5:12, 5:12], marks[30:37, column : column + 7], marks[5:12, 100:107] = 1, 2, 3
    assert any("same colour" in notice for notice in segment(pixels, marks=marks).notices) == is_told
