import numpy as np
import pytest
from skimage import data

from fcm_seg import segment
from tests.segmentation.pixelwise.pictures import (
    COLOURS,
    SHAPE,
    bands,
    dice,
    disc,
    noisy,
    phases,
    porous,
    shading,
)


def shaded_pores(fraction=0.1, field=None, seed=0):
    pores = phases(fraction, seed=seed) > 0
    return noisy(np.where(pores, 110, 200) * (shading() if field is None else field), 8), pores


@pytest.mark.parametrize("fraction", [0.005, 0.1, 0.5])
def test_shading_is_removed_by_default(fraction):
    pixels, pores = shaded_pores(fraction)
    result = segment(pixels)
    assert len(result.numbers) == 2
    assert dice(result.labels == 1, pores) > 0.97
    unlit = segment(pixels, 2, lighting="off")
    assert unlit.lighting() is None
    assert dice(unlit.labels == 1, pores) < 0.93


def test_a_photographed_page_becomes_ink_on_paper():
    ink = segment(data.page(), 2).labels == 1
    assert 0.05 < ink[:160, :60].mean() < 0.3
    assert ink[140:160, 100:].mean() < 0.05


@pytest.mark.parametrize("turn", [np.flipud, np.fliplr, np.transpose])
def test_a_page_is_evened_out_any_way_up(turn):
    assert segment(turn(data.page()), 2).lighting() is not None


def test_the_field_can_be_seen():
    picture = segment(shaded_pores()[0], 2).lighting()
    ratio = picture / shading()[::4, ::4]
    assert picture.dtype == np.float32
    assert np.log(picture).mean() == pytest.approx(0, abs=0.01)
    assert ratio.std() / ratio.mean() < 0.01


def test_colours_are_evened_out_too():
    truth = phases(0.3, 0.1)
    palette = np.array([(230, 220, 210), (150, 140, 130), COLOURS[1]])
    labels = segment(noisy(palette[truth] * shading()[..., np.newaxis], 5), 3).labels
    assert (labels == 3 - truth).mean() > 0.995


def test_three_tissues_inside_a_mask():
    truth, inside = phases(0.45, 0.12, blur=6), disc((190, 250), 150)
    pixels = noisy(np.array([200, 150, 60])[truth] * shading(dimmest=0.55), 16)
    pixels[~inside] = 255
    labels = segment(pixels, 3, include=inside, lighting="on").labels
    assert (labels == 3 - truth)[inside].mean() > 0.97


RAMP = np.tile(np.arange(256), (100, 1))


@pytest.mark.parametrize(
    "pixels",
    [
        porous(0.02)[0],
        bands()[0],
        bands((100, 120, 140), noise=4)[0],
        RAMP.astype(np.uint8),
        (RAMP + 1000).astype(np.uint16),
        (RAMP * 257).astype(np.uint16),
        noisy(RAMP / 2 + 80, 5),
        shaded_pores()[0].astype(np.int16) - 150,
        data.astronaut(),
        data.camera(),
    ],
)
def test_auto_leaves_alone_what_is_not_shading(pixels):
    assert segment(pixels, 3).lighting() is None


def test_forcing_it_does_not_flatten_large_phases():
    pixels, truth = bands((100, 120, 140), noise=4)
    result = segment(pixels, 3, lighting="on")
    assert np.abs(result.lighting() - 1).max() < 0.05
    assert (result.labels == truth).mean() > 0.999


def test_a_model_finds_each_images_own_field():
    model = segment(shaded_pores()[0], 2).model
    pixels, pores = shaded_pores(0.03, shading()[::-1, ::-1], seed=5)
    assert dice(model.apply(pixels).labels == 1, pores) > 0.97
    assert (model.apply(noisy(200 * shading().T, 8)).labels == 1).mean() < 1e-4


def test_a_model_from_an_even_image_copes_with_a_shaded_one():
    model = segment(shaded_pores(field=np.full(SHAPE, shading().mean()))[0], 2).model
    pixels, pores = shaded_pores(seed=5)
    assert dice(model.apply(pixels).labels == 1, pores) > 0.97


def test_slight_shading_is_removed_where_two_of_the_phases_are_close():
    truth = phases(0.4, 0.05, 0.03, blur=6)
    result = segment(noisy(np.array([120, 150, 240, 15])[truth] * shading(dimmest=0.72), 4))
    assert (result.labels == np.array([2, 3, 4, 1])[truth]).mean() > 0.995


@pytest.mark.parametrize("turn", [np.asarray, np.flipud, np.fliplr])
def test_coins_on_a_shaded_cloth_are_told_from_it(turn):
    coins = turn(segment(turn(data.coins()), 2).labels == 2)
    assert 0.28 < coins.mean() < 0.38
    assert 0.2 < coins[:90].mean() < 0.33
