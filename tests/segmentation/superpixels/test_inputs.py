import dask.array as da
import numpy as np
import pytest
from skimage import data

from fcm_seg import segment
from fcm_seg.imaging.window import Window
from tests.segmentation.superpixels.pictures import (
    BLUE,
    DISC,
    GREEN,
    RED,
    SAND,
    X,
    Y,
    memberships,
    overlap,
    painted,
)


@pytest.fixture(scope="module")
def large():
    """A picture of several pixels to a cell, whose wavy outline is finer than a cell."""
    y, x = np.indices((1400, 1900))
    shape = np.hypot(y - 700, x - 900) < 450 + 2 * np.sin(np.arctan2(y - 700, x - 900) * 300)
    return painted(np.where(shape, 2, x > 1600), GREEN, SAND, BLUE, sd=3), shape


def test_boundaries_follow_edges_at_full_size(large):
    pixels, shape = large
    assert np.count_nonzero((segment(pixels, 3, "regions").labels == 1) != shape) < 20


@pytest.mark.parametrize("settings", [{}, {"smoothing": 0, "fuzziness": 1.5}, {"lighting": "on"}])
def test_any_window_equals_the_whole(settings):
    result = segment(data.coffee().repeat(2, axis=0).repeat(2, axis=1), 9, "regions", **settings)
    whole = result.window(memberships=list(result.numbers), misfit=True)
    np.testing.assert_array_equal(whole.memberships.argmax(axis=0) + 1, whole.labels)
    np.testing.assert_allclose(whole.memberships.sum(axis=0), 1, atol=1e-5)
    random = np.random.default_rng(0)
    for size in (1, 1, 2, 7, 33, 150) * 5:
        top, left = random.integers(650, size=2).tolist()
        window = Window(top, left, top + size, left + size)
        prediction = result.predictor.predict(window, 1)
        np.testing.assert_array_equal(prediction.labels(), whole.labels[window.slices()])
        np.testing.assert_array_equal(prediction.memberships(), whole.memberships[:, *window.slices()])
    preview = result.window(step=5, preview=True, memberships=[2], misfit=True)
    np.testing.assert_array_equal(preview.memberships[0], whole.memberships[1, ::5, ::5])
    np.testing.assert_array_equal(preview.misfit, whole.misfit[::5, ::5])


def test_a_lazy_image_gives_the_same_labels(large):
    pixels, _ = large
    lazy = segment(da.from_array(pixels, chunks=(500, 700, 3)), 3, "regions")
    np.testing.assert_array_equal(np.asarray(lazy.labels), segment(pixels, 3, "regions").labels)


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 2), (3, 1), (16, 16), (46, 46), (1, 3000), (3000, 2), (12, 40000)]
)
@pytest.mark.parametrize("clusters", [None, 2, 20])
def test_any_shape(shape, clusters):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    result = segment(pixels, clusters, "regions")
    assert result.labels.min() >= 1
    np.testing.assert_allclose(memberships(result).sum(axis=0), 1, atol=1e-5)


@pytest.mark.parametrize("side", [2, 16, 60])
def test_a_tiny_picture_of_two_halves(side):
    right = np.indices((side, side))[1] >= side // 2
    np.testing.assert_array_equal(segment((right * 255).astype(np.uint8), 2, "regions").labels, right + 1)


@pytest.mark.parametrize("value", [0, 77, (10, 200, 30)])
def test_a_flat_picture_is_one_class(value):
    result = segment(np.full((200, 300, 3), value, np.uint8), 3, "regions")
    assert np.all(result.labels == 1)
    assert result.notices
    assert not result.entropy().any()


def test_the_last_of_many_channels_counts():
    pixels = np.random.default_rng(0).normal(1000, 20, (*DISC.shape, 30))
    pixels[..., -1] += 300 * DISC
    assert overlap(segment(pixels.astype(np.uint16), 2, "regions").labels == 2, DISC) > 0.98


def test_hundreds_of_channels_are_reduced_before_clustering():
    random, bands = np.random.default_rng(0), np.indices((48, 48))[0] // 16
    pixels = random.random((3, 300))[bands] + random.normal(0, 0.1, (48, 48, 300))
    result = segment(pixels, preset="regions")
    assert len(result.predictor.graph.features) < 40
    assert len(result.numbers) == len(set(zip(result.labels.flat, bands.flat, strict=True))) == 3


def test_close_16_bit_levels_and_hot_pixels():
    pixels = (1000 + 3 * DISC + np.random.default_rng(0).integers(2, size=DISC.shape)).astype(np.uint16)
    pixels[[10, 200, 30], [10, 20, 300]] = 65535
    assert overlap(segment(pixels, 2, "regions").labels == 2, DISC) > 0.98


def test_an_8_bit_picture_shifted_to_12_bits_gives_the_same_regions():
    shifted, plain = (
        segment(each, 5, "regions") for each in (data.coffee().astype(np.uint16) << 4, data.coffee())
    )
    assert (shifted.labels == plain.labels).mean() > 0.995


@pytest.mark.parametrize("include", [Y > 100, np.abs(X - 140) > 10, (X + Y) % 2 == 0])
def test_what_is_excluded_has_no_say(include):
    pixels = painted(DISC, SAND, RED)
    result = segment(pixels, 2, "regions", include=include)
    assert overlap(result.labels == 1, DISC & include) > 0.98
    pixels[~include] = BLUE
    np.testing.assert_array_equal(
        memberships(segment(pixels, 2, "regions", include=include)), memberships(result)
    )


def test_a_model_applies_where_nothing_is_valid():
    pixels = painted(DISC, 60, 200).astype(np.float32)
    assert not segment(pixels, 2, "regions").model.apply(np.full_like(pixels, np.nan)).labels.any()
