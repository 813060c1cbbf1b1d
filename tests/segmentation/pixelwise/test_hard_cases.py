"""Images that textbook FCM, or a threshold in one of our steps, reads wildly wrong."""

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, binary_erosion, gaussian_filter
from skimage import data

from fcm_seg import segment
from tests.segmentation.pixelwise.pictures import SHAPE, dice, disc, noisy, phases, porous, shading


def field(blur, seed, shape=SHAPE):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return values / values.std()


def grainy_matrix(seed):
    particles = np.any(
        [disc(place, 8) for place in np.random.default_rng(seed).uniform(10, SHAPE, (20, 2))], 0
    )
    matrix = 145 + 22 * field(0.7, seed) + 15 * field(40, seed + 1)
    return noisy(np.where(particles, 245, matrix), 0), particles


@pytest.mark.parametrize("seed", range(3))
def test_a_few_bright_particles_are_found_in_a_grainy_mottled_matrix(seed):
    pixels, particles = grainy_matrix(seed)
    marks, random = np.zeros(SHAPE, np.uint8), np.random.default_rng(seed)
    for number, inside in enumerate(
        [~binary_dilation(particles, iterations=6), binary_erosion(particles, iterations=3)], 1
    ):
        marks[disc(random.choice(np.argwhere(inside)), 3)] = number
    for result in segment(pixels, 2), segment(pixels), segment(pixels, marks=marks):
        assert (result.labels == 2).mean() == pytest.approx(particles.mean(), rel=0.1)


@pytest.mark.parametrize(("faintest", "blur"), [(0.4, 1.5), (0.4, 2), (0.4, 3), (0.25, 2)])
def test_particles_of_varied_brightness_keep_their_area(faintest, blur):
    random, strengths = np.random.default_rng(0), np.zeros(SHAPE)
    for row, column in np.ndindex(10, 13):
        strengths[disc((21 + 38 * row, 28 + 38 * column), random.uniform(8, 11.5))] = random.uniform(
            faintest, 1
        )
    result = segment(noisy(30 + 190 * gaussian_filter(strengths, blur), 4), 2)
    assert (result.labels == 2).mean() == pytest.approx((strengths > 0).mean(), rel=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_tiny_pores_are_found_in_four_megapixels(seed):
    pores = np.zeros((2000, 2000), bool)
    for row, column in np.random.default_rng(seed).integers(0, 1990, (32, 2)):
        pores[row : row + 7, column : column + 7] |= disc((3, 3), 3.5, (7, 7))
    result = segment(noisy(np.where(pores, 60, 160), 10, seed), 2 if seed % 2 else None, seed=seed)
    assert dice(result.labels == 1, pores) > 0.95


@pytest.mark.parametrize("pit", [10, 28, 36])
def test_one_deep_pit_is_misfit_beside_two_phases_that_overlap(pit):
    precipitates, inside = phases(0.45, blur=9) > 0, disc((300, 400), pit)
    pixels = np.where(precipitates, 182, 194) + 5 * field(5, 3)
    result = segment(noisy(np.where(inside, 70, pixels), 4), 2)
    assert ((result.labels == 1) == precipitates)[~inside].mean() > 0.85
    assert np.median(result.misfit()[inside]) > 10


def middle_phase(share, noise):
    truth = np.array([2, 0, 1])[phases(0.48, share, blur=7.5)]
    pixels = noisy(gaussian_filter(np.array([55.0, 125, 195])[truth], 1.5), noise)
    return (segment(pixels, 3).labels == 2).mean()


@pytest.mark.parametrize("noise", [8, 15])
def test_a_small_middle_phase_keeps_its_area_in_noise(noise):
    assert middle_phase(0.03, noise) == pytest.approx(0.03, rel=0.15)


def test_a_middle_phase_does_not_jump_as_noise_grows():
    assert np.ptp([middle_phase(0.05, noise) for noise in (4, 5, 9, 10, 14, 14.25, 19, 19.25)]) < 0.008


@pytest.mark.parametrize("light", [np.linspace(0.85, 1.15, SHAPE[1]), shading(dimmest=0.85)])
@pytest.mark.parametrize("noise", [3, 10])
def test_five_phases_are_found_under_slight_shading(light, noise):
    truth = phases(0.5, 0.33, 0.25, 0.2, blur=6)
    result = segment(noisy(np.linspace(40, 210, 5)[truth] * light, noise))
    assert len(result.numbers) == 5
    assert (result.labels == truth + 1).mean() > 0.99


@pytest.mark.parametrize(("noise", "channels"), [(2, 1), (8, 1), (25, 1), (10, 3)])
def test_one_phase_and_noise_is_one_class_unless_more_are_asked_for(noise, channels):
    pixels = noisy(np.full((*SHAPE, channels), 120), noise)
    result = segment(pixels)
    assert len(result.numbers) == 1
    assert "one class" in result.notices[0]
    halved = segment(pixels, 2)
    assert set(np.unique(halved.labels)) == {1, 2}
    assert "only bands of colour" in halved.notices[0]


def test_only_an_image_without_distinct_groups_is_said_to_have_bands():
    assert "Mark an example" in segment(noisy(120 + 25 * field(8, 0), 3), 3).notices[0]
    assert segment(porous(0.1)[0], 2).notices == ()


def test_a_faint_stain_has_a_say_beside_strong_ones():
    nucleus = disc((150, 120), 55)
    stains = [
        110 + 180 * nucleus,
        160 * np.exp(0.6 * field(2, 0)),
        800 * np.exp(0.6 * field(2, 1)),
        0 * nucleus + 99,
    ]
    pixels = (np.dstack(stains) + np.random.default_rng(0).normal(0, 10, (*SHAPE, 4))).astype(np.uint16)
    result = segment(pixels)
    assert max(dice(result.labels == number, nucleus) for number in result.numbers) > 0.95


# The coins are only partly evened out, by a strength that varies with the sample.
@pytest.mark.parametrize(
    ("picture", "most"),
    [(data.astronaut, 0.05), (data.coffee, 0.05), (data.immunohistochemistry, 0.05), (data.coins, 0.1)],
)
def test_harmless_changes_move_few_labels(picture, most):
    pixels = picture()
    labels = segment(pixels, 4).labels
    for other in (
        segment(pixels[:, ::-1], 4).labels[1:, -2::-1],
        segment(pixels[1:, 1:], 4).labels,
        segment(pixels, 4, seed=1).labels[1:, 1:],
        segment((pixels * 0.95).round().astype(np.uint8), 4).labels[1:, 1:],
    ):
        assert (other != labels[1:, 1:]).mean() < most


@pytest.mark.parametrize("mottle", [6, 12])
@pytest.mark.parametrize("fraction", [0.005, 0.02])
def test_scattered_particles_are_not_given_up_to_halve_a_mottled_matrix(fraction, mottle):
    particles = phases(fraction, blur=5) > 0
    result = segment(noisy(np.where(particles, 220, 100) + mottle * field(4, 2), 5), 2)
    assert dice(result.labels == 2, particles) > 0.95


@pytest.mark.parametrize("blur", [0, 0.8])
@pytest.mark.parametrize("radius", [12, 16, 30])
def test_one_object_on_a_mottled_ground_keeps_its_class(radius, blur):
    inside = disc((200, 200), radius)
    result = segment(noisy(gaussian_filter(np.where(inside, 220.0, 100), blur) + 8 * field(6, 2), 5), 2)
    assert dice(result.labels == 2, inside) > 0.95


def test_a_small_phase_takes_the_class_that_blurred_rims_would_hold():
    truth = np.where(disc((200, 200), 14), 2, phases(0.5, blur=8))
    result = segment(noisy(gaussian_filter(np.array([90.0, 150, 200])[truth], 1), 4), 3)
    assert dice(result.labels == 3, truth == 2) > 0.9
