import io
from io import BytesIO
from itertools import product

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data

from fcm_seg import read_image, segment
from fcm_seg.features import denoise
from fcm_seg.features.denoise import Denoiser
from tests.pictures import micrograph
from tests.segmentation.pixelwise.pictures import bands, disc, noisy, phases, porous


def denoiser_of(pixels, **settings):
    return segment(pixels, 2, **settings).model.recipe.denoiser


@pytest.mark.parametrize(("channels", "grain"), [(1, 1), (3, 1), (7, 2)])
def test_a_pass_is_a_weighted_mean_of_neighbours(channels, grain):
    planes = np.random.default_rng(0).normal(50, 2, (channels, 20, 31)).astype(np.float32)
    sums, totals = 0, 0
    for shift in product((-grain, 0, grain), repeat=2):
        other = np.roll(planes, shift, (1, 2))
        weights = np.maximum(1 - np.square(other - planes).sum(axis=0) / (4.1 * 3) ** 2, 0) ** 2
        sums, totals = sums + weights * other, totals + weights
    inner = np.s_[:, grain:-grain, grain:-grain]
    found = Denoiser(3.0, grain, passes=1).filtered(planes.copy(), grain)
    np.testing.assert_allclose(found[inner], (sums / totals)[inner], rtol=1e-5)


def test_noise_falls_while_edges_and_thin_lines_stay():
    clean = np.zeros((1, 60, 60), np.float32)
    clean[:, :, 30:], clean[:, 20, :30] = 10, 10
    found = Denoiser(1.0).filtered(
        clean + np.random.default_rng(0).normal(size=clean.shape).astype(np.float32)
    )
    errors = (found - clean)[0, 4:-4, 4:-4]
    assert errors.std() < 0.35
    assert abs(errors[16, :20].mean()) < 0.5
    assert np.abs(errors[:, 25:27].mean(axis=0)).max() < 0.3


@pytest.mark.parametrize("noise", [4, 15, 25])
def test_strength_follows_the_noise_and_the_setting(noise):
    pixels, _ = porous(0.05, noise=noise)
    level = denoiser_of(pixels).level
    assert level == pytest.approx(noise / 2.55, rel=0.12)
    assert denoiser_of(pixels, smoothing=2).level == pytest.approx(2 * level)
    assert denoiser_of(pixels, smoothing=0).halo == 0


def test_a_black_surround_does_not_hide_the_noise():
    pixels = np.pad(bands(noise=12)[0], 40)
    assert denoiser_of(pixels).level == pytest.approx(12 / 2.55, rel=0.15)


def test_clean_pictures_and_fine_patterns_are_left_alone():
    sharp = np.where(phases(0.4, blur=2), 60, 160).astype(np.uint8)
    for pixels in (sharp, gaussian_filter(sharp, 1.5), np.indices((64, 64)).sum(axis=0) % 2, data.horse()):
        assert denoiser_of(pixels).halo == 0


def enlarged(pixels, factor):
    return np.array(Image.fromarray(pixels).resize(np.multiply(pixels.shape[::-1], factor).tolist()))


def compressed(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=50)
    return np.array(Image.open(file))


@pytest.mark.parametrize(
    "change", [compressed, lambda each: enlarged(each, 2), lambda each: enlarged(each, 4)]
)
def test_coarse_noise_is_found(change):
    labels = segment(change(porous(0.005)[0]), 2).labels
    assert (labels == 1).mean() == pytest.approx(0.005, rel=0.1)


def test_noise_is_still_removed_after_a_great_enlargement():
    pixels, truth = bands((60, 120, 170), noise=14)
    labels = segment(enlarged(pixels, 16), 3).labels
    assert (labels[8::16, 8::16] == truth).mean() > 0.99


def test_more_smoothing_evens_out_fine_detail_in_a_clean_image():
    mottling = gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 2)
    pixels = np.where(np.arange(200) < 100, 80, 170) + 22 * mottling / mottling.std()
    usual, strong = (segment(pixels.astype(np.uint8), 2, smoothing=each).labels for each in (1, 5))
    assert (strong[:, :100] == 2).mean() < 0.6 * (usual[:, :100] == 2).mean()


@pytest.mark.parametrize(("blur", "seed"), list(product((2, 3), range(3))))
def test_crowded_objects_are_not_taken_for_coarse_noise(blur, seed):
    pixels = noisy(np.where(phases(0.3, blur=blur, seed=seed), 60, 160))
    assert denoiser_of(pixels).grain == 1


@pytest.mark.parametrize(
    "values", [{"grain": 0}, {"grain": 10**6}, {"level": -1}, {"level": np.nan}, {"passes": 0}]
)
def test_strengths_that_a_damaged_model_could_hold_are_refused(values):
    with pytest.raises(ValueError, match="out of range"):
        Denoiser(**values)


@pytest.mark.parametrize("picture", [data.immunohistochemistry, data.chelsea])
@pytest.mark.parametrize("side", [2000, 2800])
def test_the_texture_of_a_large_clean_picture_is_not_taken_for_coarse_noise(picture, side):
    wide = np.pad(picture(), [(0, side), (0, side), (0, 0)], "symmetric")[:side, :side]
    assert denoiser_of(np.asarray(Image.open(as_jpeg(wide)))).grain == 1


def as_jpeg(pixels):
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95)
    return file


@pytest.mark.parametrize(("centre", "radius"), [((91, 176), 83), ((118, 395), 80), ((79, 225), 125)])
def test_one_gland_keeps_its_detail_when_the_rest_is_excluded(centre, radius):
    denoiser = denoiser_of(data.immunohistochemistry(), include=disc(centre, radius, (512, 512)))
    assert denoiser.grain == 1
    assert denoiser.level < 1


def test_it_can_be_forced_on_a_clean_image_and_switched_off_in_a_noisy_one():
    assert denoiser_of(data.horse(), denoise="on").level > 0
    assert denoiser_of(porous(0.05)[0], denoise="off").level == 0


@pytest.mark.parametrize(("greys", "spikes"), [((70, 130), 0), ((70, 130), 0.01), ((60, 120, 190), 0)])
def test_smaller_pixels_are_filtered_at_the_same_physical_scale(tmp_path, greys, spikes):
    def calibrated(pixels, size):
        facts = {"resolution": (1 / size,) * 2, "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / f"{size}.tif", pixels, imagej=True, **facts)
        return read_image(tmp_path / f"{size}.tif")

    pixels = micrograph(greys, (0.5, 0.3, 0.2)[-len(greys) :], noise=18)[0]
    pixels[np.random.default_rng(0).random(pixels.shape) < spikes] = 255
    coarse = segment(calibrated(pixels, 3), len(greys))
    fine = coarse.model.apply(calibrated(pixels.repeat(3, 0).repeat(3, 1), 1))
    assert "exposure" not in fine.methods() and ("spike_removal" in fine.methods()) == bool(spikes)
    assert np.mean(fine.labels[1::3, 1::3] == coarse.labels) > 0.999


def test_an_image_without_data_gives_no_points_and_nothing_is_written_out_of_bounds(monkeypatch):
    model = segment(np.random.default_rng(0).random((40, 40)), 2, denoise="on").model
    result = model.apply(np.full((40, 40), np.nan))
    monkeypatch.setattr(denoise, "_average", denoise._average.__wrapped__)  # Python checks its indices
    assert result.predictor.points()[0].size == 0
