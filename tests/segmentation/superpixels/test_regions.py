import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

from fcm_seg import load_model, segment
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.segmentation.fitting import fit_model
from fcm_seg.settings import Settings
from fcm_seg.threads import thread_limit
from tests.files.helpers import blobs
from tests.segmentation.superpixels.pictures import (
    BLUE,
    DISC,
    GREEN,
    RED,
    SAND,
    SHAPE,
    X,
    Y,
    agreement,
    disc_at,
    memberships,
    noisy,
    overlap,
    painted,
)


def stripes(places, period):
    return places // (period // 2) % 2 * 80 - 40


TEXTURES = {
    "noise on plain": (np.random.default_rng(1).normal(0, 25, SHAPE), 0),
    "stripes on plain": (stripes(X, 6), 0),
    "crossed stripes": (stripes(Y, 4), stripes(X, 4)),
    "slanting waves": (40 * np.sin((X + Y) * 0.5), 40 * np.sin((X - Y) * 0.5)),
    "single-pixel checks": (stripes(X + Y, 2), 0),
}


@pytest.mark.parametrize("name", TEXTURES)
def test_textures_of_one_mean_colour_are_told_apart(name):
    pixels = noisy(128 + np.where(DISC, *TEXTURES[name]), 2)
    assert agreement(segment(pixels, 2, "regions").labels, DISC) > 0.95


def test_the_texture_setting_decides_between_texture_and_colour():
    rough, light = X < 160, Y < 120
    pixels = noisy(120 + 16 * light + rough * stripes(X, 4), 1)
    for texture, truth in (3, rough), (0, light):
        labels = segment(pixels, 2, "regions", texture=texture, position_weight=0).labels
        assert agreement(labels, truth) > 0.95


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel"])
def test_heavy_noise_leaves_no_speckle(method):
    result = segment(painted(DISC, 150, 90, sd=25), 2, "regions", method=method)
    assert overlap(result.labels == 1, DISC) > 0.98


@pytest.mark.parametrize("radius", [5, 12])
def test_many_small_things_are_not_smoothed_away(radius):
    discs = np.hypot(Y % 40 - 20, X % 40 - 20) < radius
    result = segment(painted(discs, 160, 60), preset="regions")
    assert len(result.numbers) == 2
    assert overlap(result.labels == 1, discs) > 0.9


def test_no_class_is_smoothed_away():
    pixels = blobs((700, 1100))  # too fine to have regions
    assert np.unique(segment(pixels, 3, "regions").labels).tolist() == [1, 2, 3]


def test_a_speck_of_a_class_does_not_spread_where_a_model_is_applied():
    result = segment(painted(DISC, GREEN, RED), 2, "regions")
    speck = disc_at(60, 250, 6)
    found = result.model.apply(painted(speck, GREEN, RED)).labels == result.labels[120, 140]
    assert not (found & ~disc_at(60, 250, 8)).any()


@pytest.mark.parametrize("count", [2, 3, 4, 5, 8])
def test_the_automatic_count_is_the_number_of_phases(count):
    colours = RED, GREEN, BLUE, SAND, (20, 20, 20), (240, 240, 240), (190, 60, 190), (240, 220, 30)
    assert len(segment(painted(X * count // SHAPE[1], *colours), preset="regions").numbers) == count


def test_a_small_third_phase_is_counted():
    small = disc_at(40, 280, 18)
    result = segment(painted(DISC + 2 * small, 30, 200, 120, sd=8), preset="regions")
    assert overlap(result.labels == 2, small) > 0.95


@pytest.mark.parametrize("picture", [data.astronaut, data.coffee, data.rocket])
def test_a_photograph_gets_a_handful(picture):
    assert 3 <= len(segment(picture(), preset="regions").numbers) <= 8


def test_more_smoothing_gives_shorter_boundaries():
    image = as_image(data.coffee())
    labels = (segment(image, 4, "regions", smoothing=smoothing).labels for smoothing in (0, 0.1, 1))
    lengths = [np.count_nonzero(np.diff(each)) for each in labels]
    assert lengths[0] > lengths[1] > lengths[2]


def test_more_fuzziness_gives_more_entropy():
    image = as_image(data.coffee())
    low, high = (segment(image, 4, "regions", fuzziness=each).entropy().mean() for each in (1.3, 3))
    assert high > 3 * low


def test_position_parts_alike_areas_that_lie_apart():
    pixels = painted(X * 4 // SHAPE[1] % 2, RED, GREEN)
    assert agreement(segment(pixels, 2, "regions", position_weight=0).labels, X * 4 // SHAPE[1] % 2) > 0.99
    assert agreement(segment(pixels, 2, "regions", position_weight=5).labels, X < 160) > 0.99


def test_lighting_is_evened_out_on_request():
    squares = (Y // 60 + X // 80) % 2
    pixels = noisy(np.where(squares, 150, 110) * np.exp((X - 160) / 320), 2)
    evened = segment(pixels, 2, "regions", lighting="on", position_weight=0)
    assert agreement(evened.labels, squares) > 0.98
    assert evened.lighting()[:, -1].mean() > 2 * evened.lighting()[:, 0].mean()
    assert agreement(segment(pixels, 2, "regions", position_weight=0).labels, squares) < 0.9


def test_a_soft_edge_is_soft_and_a_crisp_one_crisp():
    crisp, soft = (
        segment(noisy(gaussian_filter(60 + 120.0 * DISC, blur), 0), 2, "regions").membership(2)
        for blur in (0, 5)
    )
    assert np.abs(crisp - DISC).max() < 0.05
    assert 3 <= np.count_nonzero(np.abs(soft[120, 140:] - 0.5) < 0.4) <= 16
    assert soft[disc_at(120, 140, 50)].min() > 0.97
    assert soft[~disc_at(120, 140, 90)].max() < 0.03


def test_a_saved_model_finds_the_same_classes_elsewhere(tmp_path):
    result = segment(painted(DISC + 2 * (X > 270), GREEN, RED, BLUE), 3, "regions")
    result.model.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(memberships(model.apply(result.image.pixels.copy())), memberships(result))
    moved = disc_at(60, 250, 40)
    labels = model.apply(painted(moved, GREEN, RED, seed=1)).labels
    assert overlap(labels == result.labels[120, 140], moved) > 0.99
    assert np.all(model.apply(painted(0 * X, GREEN)).labels == result.labels[0, 0])


def test_several_images_pool_into_one_fit():
    images = [as_image(painted(DISC, GREEN, colour)) for colour in (RED, BLUE)]
    model = fit_model([AnnotatedPlane(image) for image in images], Settings.of("regions", clusters=3))
    first, second = (model.apply(image).labels for image in images)
    assert first[0, 0] == second[0, 0]
    assert {first[0, 0], first[120, 140], second[120, 140]} == {1, 2, 3}


def test_threads_change_nothing():
    with thread_limit(1):
        alone = memberships(segment(data.astronaut(), 5, "regions"))
    np.testing.assert_array_equal(memberships(segment(data.astronaut(), 5, "regions")), alone)


@pytest.mark.parametrize("flip", [np.fliplr, np.flipud])
@pytest.mark.parametrize("picture", [data.chelsea, data.coffee, data.coins])
def test_a_mirror_changes_nothing(picture, flip):
    plain, mirrored = (segment(each, 4, "regions").labels for each in (picture(), flip(picture())))
    assert (flip(plain) == mirrored).mean() > 0.99


def test_slight_noise_moves_few_labels():
    pixels = data.coffee()
    plain = segment(pixels, 4, "regions").labels
    for seed in range(3):
        assert (segment(noisy(pixels, 1, seed), 4, "regions").labels == plain).mean() > 0.95
