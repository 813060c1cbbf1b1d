import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from skimage import data

from fcm_seg import InputError, Window, segment
from fcm_seg.display.cutout import cut_out
from fcm_seg.measuring.masks import class_mask
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.pictures import BLUE, CREAM, blend, disc


def on(background, cutout):
    alpha = cutout[..., 3:] / 255
    return cutout[..., :3] * alpha + np.array(background) * (1 - alpha)


@pytest.mark.parametrize("preset", ["classes", "regions"])
@pytest.mark.parametrize("softness", [0, 0.5, 1])
@pytest.mark.parametrize("sigma", [0.7, 2, 5])
@pytest.mark.parametrize(("ground", "colour"), [((0, 0, 0), (255, 255, 255)), (BLUE, CREAM)])
def test_a_soft_disc_leaves_no_rim_of_its_background(preset, softness, sigma, ground, colour):
    result = segment(
        blend(disc((160, 160), (80, 80), 45, sigma), ground, colour), 2, preset, position_weight=0
    )
    cutout = cut_out(result, 2, softness)
    around = disc((160, 160), (80, 80), 46 + 2 * sigma) > 0
    assert np.abs(on(colour, cutout) - colour)[around].max() <= (15 if softness == 0 else 10)
    assert (cutout[80, 80, 3], cutout[0, 0, 3]) == (255, 0)


def test_shading_inside_a_sharp_edge_is_not_smeared():
    depth = np.tile(np.arange(120) - 40, (80, 1))
    pixels = np.where(depth < 0, 20, np.minimum(130 + 5 * depth, 250)).astype(np.uint8)
    marks = np.select([depth == -20, depth == 1, depth == 50], [1, 2, 2]).astype(np.uint8)
    cutout = cut_out(segment(pixels, marks=marks), 2)
    np.testing.assert_array_equal(cutout[depth > 2, 0], pixels[depth > 2])


def test_noise_leaves_no_rim_on_a_wide_edge():
    cover = disc((240, 240), (120, 120), 70, sigma=8)
    noisy = 30 + 190 * cover + np.random.default_rng(0).normal(0, 2, cover.shape)
    cutout = cut_out(segment(noisy.round().astype(np.uint8), 2), 2)
    assert np.abs(on((220,) * 3, cutout) - 220)[(cover > 0.1) & (cover < 0.97)].mean() < 5


def test_softness_runs_from_the_mask_through_the_true_edge_to_a_feathered_one():
    cover = disc((140, 140), (70, 70), 40, 3)
    result = segment(cover, 2)
    np.testing.assert_array_equal(cut_out(result, 2, 0)[..., 3], 255 * (result.labels == 2))
    np.testing.assert_allclose(cut_out(result, 2)[..., 3] / 255, cover, atol=0.08)
    mixed = [np.count_nonzero(cut_out(result, 2, softness)[..., 3] % 255) for softness in (0.1, 0.3, 0.5, 1)]
    assert mixed == sorted(set(mixed))
    with pytest.raises(InputError, match="softness"):
        cut_out(result, 2, 1.5)


def test_a_photograph_keeps_its_colours_inside_and_nothing_outside():
    photo = data.astronaut()
    result = segment(photo, 3, "plain")
    cutout = cut_out(result, 3)
    inside = distance_transform_edt(result.labels == 3) > 8
    assert (np.abs(cutout[inside, :3] - photo[inside].astype(int)) <= 2).all(axis=1).mean() > 0.95
    assert not cutout[cutout[..., 3] == 0].any()
    window = Window(170, 90, 333, 411)
    np.testing.assert_array_equal(cut_out(result, 3, window=window), cutout[window.slices()])
    assert cut_out(result, 3, window=window, step=4).shape == (41, 81, 4)


def test_the_opaque_half_is_the_mask_under_a_cutoff():
    result = solve(restyle(segment(data.coins(), 2, "plain"), 2, cutoff=0.8))
    np.testing.assert_array_equal(cut_out(result, 2)[..., 3] >= 128, class_mask(result, 2))
