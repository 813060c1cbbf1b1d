import numpy as np
import pytest
from scipy.ndimage import correlate1d

from fcm_seg.features import texture, texture_filters
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.texture_scale import filters_for
from fcm_seg.segmentation.document import document_for
from fcm_seg.settings import Settings

RANDOM = np.random.default_rng(0)


def filtered(plane, down, across):
    return correlate1d(correlate1d(plane, down, -2, mode="mirror"), across, -1, mode="mirror")


def halved(planes):
    binomial = np.array([1, 4, 6, 4, 1]) / 16
    return np.pad(filtered(planes, binomial, binomial), [(0, 0), (0, 1), (0, 1)], "reflect")[:, ::2, ::2]


def pyramid_of(pixels, include=None):
    annotated = document_for(pixels, Settings(), include=include).annotated()
    colour = ColourRecipe.choose(annotated.info, pixels.reshape(-1, annotated.info.channels), Settings())
    bank = filters_for(annotated, colour)
    return bank, texture.ImageTexture(bank, annotated, Pipeline.over(annotated, colour, (), Settings())).whole


@pytest.mark.parametrize("shape", [(9, 40), (20, 33)])
def test_the_filters_equal_scipy(shape):
    planes = RANDOM.normal(size=(2, *shape)).astype(np.float32)
    np.testing.assert_allclose(texture_filters.halved(planes), halved(planes), atol=1e-6)
    mean, slope, bend = [0.25, 0.5, 0.25], [-0.5, 0, 0.5], [1, -2, 1]
    y, x = filtered(planes, slope, mean), filtered(planes, mean, slope)
    yy, xy, xx = (filtered(planes[0], *each) for each in ((bend, mean), (slope, slope), (mean, bend)))
    low, high = np.moveaxis(np.linalg.eigvalsh(np.moveaxis([[yy, xy], [xy, xx]], (0, 1), (2, 3))), 2, 0)
    size = np.sqrt((x**2 + y**2).sum(axis=0) + 1e-12)
    directions = (x**2 - y**2).sum(axis=0) / size, (2 * x * y).sum(axis=0) / size
    lines = np.sign(xx + yy) * [(xx - yy) / 2, xy]
    expected = halved(
        np.array([high.clip(0), -low.clip(max=0), size, *directions, *lines, np.hypot(x, y)[1]])
    )
    texture_filters.halved_energies(planes, None, found := np.empty(expected.shape, np.float32))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
def test_tiles_leave_no_seams(monkeypatch, channels, has_gaps):
    pixels = RANDOM.integers(0, 256, (203, 310, channels), np.uint8)
    include = np.hypot(*np.indices(pixels.shape[:2]) - 70) > 30 if has_gaps else None
    _, at_once = pyramid_of(pixels, include)
    monkeypatch.setattr(texture, "_TILE", (24, 40))
    for level, features in pyramid_of(pixels, include)[1].levels.items():
        np.testing.assert_array_equal(features, at_once.levels[level])


@pytest.mark.parametrize("step", [1, 11])
def test_levels_add_up_to_the_linear_map_of_each_pixels_features(step):
    bank, pyramid = pyramid_of(RANDOM.integers(0, 256, (150, 201), np.uint8))
    weights = RANDOM.normal(size=(2, len(bank.features)))
    rows, columns = np.arange(3, 150, 7), np.arange(0, 201, step)
    summed = pyramid.summed(1, *pyramid.cells(rows, columns, 1), bank.by_level(weights))
    features = pyramid.at(rows.repeat(len(columns)), np.tile(columns, len(rows)))
    np.testing.assert_allclose(summed.reshape(2, -1), weights @ features, atol=1e-4)


def test_the_features_take_few_bytes_a_pixel():
    _, pyramid = pyramid_of(RANDOM.integers(0, 256, (512, 512, 9), np.uint8))
    assert sum(each.nbytes for each in pyramid.levels.values()) < 7 * 512**2
