import numpy as np
import pytest
from skimage import color, data

from fcm_seg import InputError, segment
from fcm_seg.compiled import kernel
from fcm_seg.settings import PRESETS
from fcm_seg.vector_maths import cube_root, exp2, log2
from tests.pictures import BLUE, CREAM, GREEN, RED, bands


@kernel
def _vector_functions(values, out):
    for index in range(values.size):
        out[0, index], out[1, index] = log2(values[index]), exp2(-values[index])
        out[2, index] = cube_root(values[index])


def test_vector_maths_matches_numpy():
    values = np.geomspace(1e-6, 100, 1000, dtype=np.float32)
    out = np.empty((3, 1000), np.float32)
    _vector_functions(values, out)
    exact = values.astype(float)
    np.testing.assert_allclose(out, [np.log2(exact), np.exp2(-exact), np.cbrt(exact)], rtol=1e-6)


def test_lab_matches_scikit_image():
    pixels = np.random.default_rng(0).integers(0, 256, (50, 50, 3), np.uint8)
    colour = segment(pixels, 2, "plain").model.recipe.colour
    np.testing.assert_allclose(
        colour.points(pixels.reshape(-1, 3)).T, color.rgb2lab(pixels).reshape(-1, 3), atol=0.01
    )


@pytest.mark.parametrize(
    ("preset", "options", "least"),
    [
        *((preset, {}, 0.995) for preset in PRESETS if preset != "textures"),
        ("textures", {"lighting": "off"}, 0.995),
        ("textures", {}, 0.99),  # the lighting fit magnifies rounding, and self-teaching does so again
    ],
)
@pytest.mark.parametrize("picture", [data.chelsea, data.coins])
def test_depth_makes_no_difference(preset, options, least, picture):
    pixels = picture()
    expected = segment(pixels, 4, preset, **options).labels
    twelve = (pixels * (4095 / 255)).round().astype(np.uint16)
    for other in (
        twelve,
        pixels.astype(np.uint16) * 257,
        pixels / 255,
        pixels.astype(np.float32),
        pixels.astype(int),
    ):
        assert (segment(other, 4, preset, **options).labels == expected).mean() > least


@pytest.mark.parametrize("preset", PRESETS)
def test_grey_stored_as_rgb_is_grey(preset):
    grey = data.coins()
    stored, result = np.dstack([grey] * 3), segment(grey, 3, preset)
    np.testing.assert_array_equal(segment(stored, 3, preset).labels, result.labels)
    np.testing.assert_array_equal(result.model.apply(stored).labels, result.labels)
    np.testing.assert_array_equal(segment(stored, 3, preset).model.apply(grey).labels, result.labels)


@pytest.mark.parametrize(
    "ramp",
    [
        np.arange(1000, 1256, dtype=np.uint16)[None, :, None] + np.array([0, 1, 2], np.uint16),
        np.arange(-128, 128, dtype=np.int8)[None],
        1e9 + np.arange(256.0)[None],
        1e-20 * np.arange(256, dtype=np.float32)[None],
        np.arange(256, dtype=">u2")[None],
        np.arange(256, dtype=np.float16)[None],
    ],
)
def test_every_level_reaches_the_clustering(ramp):
    result = segment(ramp, 2, "plain", position_weight=0)
    assert len(np.unique(result.membership(1))) > 245
    assert abs((result.labels == 1).sum() - 128) <= 2


@pytest.mark.parametrize("missing", [np.nan, np.inf, -3.4e38])
def test_no_data_is_left_out(missing):
    pixels, truth = bands()
    pixels = pixels.astype(np.float32)
    pixels[7, 9], truth[7, 9] = missing, 0
    result = segment(pixels, 3)
    np.testing.assert_array_equal(result.labels, truth)
    assert np.isfinite(result.entropy()).all()


def test_alpha_and_masked_arrays_are_no_data_but_a_fourth_stain_is_a_channel():
    pixels, truth = bands((BLUE, RED, CREAM))
    alpha = np.full(truth.shape, 255, np.uint8)
    alpha[:10] = 0
    np.testing.assert_array_equal(segment(np.dstack([pixels, alpha]), 3).labels, truth * (alpha > 0))
    np.testing.assert_array_equal(
        segment(np.ma.array(pixels[..., 0], mask=alpha == 0), 3).labels > 0, alpha > 0
    )
    stain = segment(np.dstack([pixels, bands((0, 0, 90))[0]]), 3)
    assert stain.labels.all()
    assert (stain.model.recipe.colour.space, stain.image.info.channels) == ("raw", 4)


@pytest.mark.parametrize("space", ["lab", "rgb", "hsv", "grey", "raw"])
def test_every_colour_space_separates_plain_colours(space):
    pixels, truth = bands((BLUE, GREEN, CREAM))
    np.testing.assert_array_equal(segment(pixels, 3, colour_space=space).labels, truth)


def test_standardising_lets_a_faint_channel_speak_and_channels_can_be_picked():
    random = np.random.default_rng(0)
    truth = bands((0, 1))[1]
    pixels = np.dstack(
        [random.normal(2000, 300, truth.shape), 10 * truth + random.normal(0, 0.5, truth.shape)]
    )

    def agreement(**settings):
        same = (segment(pixels, 2, "plain", position_weight=0, **settings).labels == truth).mean()
        return max(same, 1 - same)

    assert agreement() < 0.6
    assert agreement(standardise=True) > 0.99
    assert agreement(channels=[1]) == 1


def test_principal_components_keep_the_classes_of_many_channels():
    pixels, truth = bands(np.linspace([20] * 30, [200] * 30, 3), noise=20)
    result = segment(pixels, 3, components=2)
    assert result.training.points.shape[0] == 2
    np.testing.assert_array_equal(result.labels, truth)


def test_position_weight_is_a_ratio_of_spreads():
    points = segment(data.chelsea(), 3, "plain", position_weight=0.7).training.points
    assert np.sqrt(points[3:].var(axis=1).sum() / points[:3].var(axis=1).sum()) == pytest.approx(
        0.7, rel=0.01
    )


def test_a_model_refuses_images_that_it_would_misread():
    pixels, _ = bands()
    model = segment(pixels, 3).model
    with pytest.raises(InputError, match="1-channel images, and this one has 3"):
        model.apply(bands((RED, GREEN))[0])
    with pytest.raises(InputError, match="uint8 images, and this one is uint16"):
        model.apply(pixels.astype(np.uint16) * 16)


def test_a_grey_model_reads_grey_pictures_with_a_coloured_scale_bar():
    pixels, truth = bands()
    annotated = np.dstack([pixels] * 3)
    annotated[55, 10:40] = RED
    np.testing.assert_array_equal(segment(pixels, 3).model.apply(annotated).labels[:50], truth[:50])
