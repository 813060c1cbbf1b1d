import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

from fcm_seg import segment
from tests.segmentation.pixelwise.pictures import (
    COLOURS,
    bands,
    cells,
    dice,
    disc,
    noisy,
    phases,
    porous,
    smear,
)

VARIATIONS = [{}, {"pore": 160, "matrix": 60}, {"noise": 25}, {"pore": 110}]


@pytest.mark.parametrize("variation", VARIATIONS)
@pytest.mark.parametrize("blur", [2, 4])
@pytest.mark.parametrize("fraction", [0.005, 0.02, 0.2])
def test_porosity_is_within_a_tenth(fraction, blur, variation):
    result = segment(porous(fraction, blur=blur, **variation)[0])
    assert len(result.numbers) == 2
    pore_class = 2 if "matrix" in variation else 1
    assert (result.labels == pore_class).mean() == pytest.approx(fraction, rel=0.1)


def test_plain_is_the_textbook_method():
    result = segment(porous(0.02)[0], 2, "plain", position_weight=0)
    assert (result.labels == 1).mean() > 0.3
    assert result.training.weights is None
    assert (result.predictor.halo, result.model.recipe.steps) == (0, ())


@pytest.mark.parametrize(
    "options",
    [
        {"exact": True},
        {"method": "gustafson-kessel"},
        {"fuzziness": 1.2},
        {"fuzziness": 3},
        {"position_weight": 0.1},
    ],
)
def test_a_small_phase_survives_other_settings(options):
    assert (segment(porous(0.01)[0], 2, **options).labels == 1).mean() == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("clusters", [3, None])
@pytest.mark.parametrize("spot", [1, 2])
def test_hot_pixels_take_no_cluster_and_stand_out(clusters, spot):
    pixels, truth = bands(shape=(150, 180))
    pixels, hot = pixels.astype(np.uint16), np.zeros(truth.shape, bool)
    for row, column in ((10, 20), (50, 70), (80, 170)):
        hot[row : row + spot, column : column + spot] = True
    pixels[hot] = 65535
    result = segment(pixels, clusters)
    assert (result.labels == truth)[~hot].mean() > 0.999
    assert result.misfit()[hot].min() > 10 * result.misfit()[~hot].max()


def test_a_few_white_letters_do_not_merge_two_large_phases():
    pixels, truth = bands((100, 150), noise=5, shape=(200, 200))
    pixels[5:15, 5:25] = 255
    assert (segment(pixels, 2).labels == truth).mean() > 0.99


def test_one_small_particle_is_found():
    particle = disc((100, 200), 5)
    assert dice(segment(noisy(np.where(particle, 200, 60), 5), 2).labels == 2, particle) > 0.95


def test_every_seed_gives_one_order():
    pixels, truth = bands()
    for seed in range(20):
        assert (segment(pixels, 3, seed=seed).labels == truth).mean() > 0.999


@pytest.mark.parametrize(
    ("levels", "fractions", "blur"),
    [
        ([160, 60], [0.2], 1.5),
        ([30, 120, 220], [0.5, 0.3], 0),
        ([30, 120, 220], [0.4, 0.2], 1),
        ([30, 60, 220], [0.4, 0.3], 0),
        ([200, 30, 120], [0.3, 0.005], 0),
        ([20, 70, 120, 170, 220], [0.3, 0.2, 0.1, 0.05], 0),
        (COLOURS[:3], [0.3, 0.005], 0),
        (COLOURS[:3], [0.3, 0.2], 1),
        (COLOURS, [0.3, 0.2, 0.1, 0.01], 0),
    ],
)
def test_phases_are_counted_and_found(levels, fractions, blur):
    truth = phases(*fractions, blur=5)
    result = segment(noisy(gaussian_filter(np.array(levels, float)[truth], blur, axes=(0, 1)), 8))
    assert len(result.numbers) == len(levels)
    for phase in range(len(levels)):
        assert max(dice(result.labels == number, truth == phase) for number in result.numbers) > 0.88


def test_phases_are_found_in_many_channels():
    truth = phases(0.4, 0.2, 0.01, shape=(150, 200))
    spectra = np.random.default_rng(0).uniform(50, 200, (4, 12))
    result = segment(noisy(spectra[truth], 20))
    assert len(result.numbers) == 4
    assert len(np.unique(result.labels[truth == 3])) <= 2
    assert max(dice(result.labels == number, truth == 3) for number in result.numbers) > 0.95


@pytest.mark.parametrize("photograph", [data.astronaut, data.coffee, data.chelsea, data.camera])
def test_a_photograph_gets_a_handful(photograph):
    assert 3 <= len(segment(photograph()).numbers) <= 8


@pytest.mark.parametrize("invert", [False, True])
def test_faint_cells_are_not_lost_beside_bright_ones(invert):
    pixels, truth = cells()
    result = segment(255 - pixels if invert else pixels, 2)
    found = result.labels == (1 if invert else 2)
    assert found[truth].mean() > 0.85
    assert dice(found, truth) > dice(segment(pixels, 2, "plain", position_weight=0).labels == 2, truth) + 0.08


def test_a_mottled_ground_is_one_class_beside_another_hue():
    pixels, truth = smear()
    assert (segment(pixels, 3).labels == 3 - truth).mean() > 0.98
    assert (segment(pixels, 3, "plain", position_weight=0).labels == 3 - truth).mean() < 0.9
    np.testing.assert_array_equal(segment(pixels, 3, colour_space="lab").labels, segment(pixels, 3).labels)


def test_centres_lie_on_the_flat_parts_of_a_soft_disc():
    pixels = gaussian_filter(np.where(disc((100, 100), 40, (200, 200)), 220.0, 30.0), 4)
    membership = segment(pixels, 2).membership(2)
    assert (membership[100, 100], membership[0, 0]) == pytest.approx((1, 0), abs=0.003)


@pytest.mark.parametrize(("picture", "clusters"), [(cells, 2), (smear, 3)])
def test_a_warp_of_the_colours_can_be_undone(picture, clusters):
    result = segment(picture()[0], clusters, denoise="off", lighting="off")
    window, recipe = result.image.info.window, result.model.recipe
    warped = result.predictor.predict_by_colour(window, 9).features
    colours = recipe.colour.planes(result.annotated.read(window, 9)).reshape(warped.shape)
    assert np.abs(warped - colours).max() > 1
    np.testing.assert_allclose(recipe.colours_of(warped.T), colours.T, atol=1e-2)


@pytest.mark.parametrize("fraction", [0.02, 0.2])
def test_blur_does_not_pass_for_variety(fraction):
    result = segment(noisy(gaussian_filter(np.where(phases(fraction), 60.0, 160.0), 1), 5), 2)
    assert "tone_curve" not in result.methods()
    assert (result.labels == 1).mean() == pytest.approx(fraction, rel=0.1)


@pytest.mark.parametrize(
    ("pixels", "classes"),
    [(np.repeat([[0] * 20 + [255] * 20], 30, axis=0), 2), (np.zeros((30, 40)), 1), (np.ones((1, 1)), 1)],
)
def test_too_few_values_give_fewer_classes_and_a_notice(pixels, classes):
    result = segment(pixels.astype(np.uint8), 3)
    assert len(result.numbers) == classes
    assert "distinct value" in result.notices[0]
    assert result.entropy().max() < 1e-6
    automatic = segment(pixels.astype(np.uint8))
    assert len(automatic.numbers) == classes


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (1, 300), (300, 1), (3, 3, 3), (5, 700, 2), (16, 16, 3)])
@pytest.mark.parametrize("lighting", ["auto", "on"])
def test_tiny_and_thin_images_are_segmented(shape, lighting):
    pixels = np.random.default_rng(0).integers(1, 256, shape, np.uint8)
    for clusters in (None, 2):
        assert set(np.unique(segment(pixels, clusters, lighting=lighting).labels)) >= {1, 2}


@pytest.mark.parametrize("seed", range(8))
def test_pores_barely_above_the_noise_never_take_half_the_matrix(seed):
    pixels, _ = porous(0.005, pore=110, noise=25, blur=2, seed=seed)
    assert (segment(pixels, 2).labels == 1).mean() < 0.03
