"""What holds for any picture: windows, masks, depths and saved models."""

from itertools import product

import numpy as np
import pytest

from fcm_seg import load_model, segment
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.steps import estimate_steps
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.fitting import fit_model
from fcm_seg.settings import Settings
from fcm_seg.threads import thread_limit
from tests.segmentation.pixelwise.pictures import (
    COLOURS,
    SHAPE,
    cells,
    disc,
    micrograph,
    noisy,
    phases,
    porous,
    shading,
    smear,
)


def speckled():
    pixels = porous(0.1)[0]
    pixels[np.random.default_rng(3).random(SHAPE) < 0.01] = 255
    return pixels


# Between them, these use every step of the recipe.
PICTURES = {
    "tone_curve": (cells()[0], 2),
    "spike_removal": (speckled(), 2),
    "grain": (porous(0.01, shape=(192, 256))[0].repeat(2, axis=0).repeat(2, axis=1), 2),
    "lighting": (noisy(COLOURS[phases(0.3, 0.1)] * shading()[..., np.newaxis]), 3),
    "partial_volume": (micrograph(2.5, 3)[0], 3),
    "colour_balance": (smear()[0], 3),
    "channels": (noisy(np.random.default_rng(0).uniform(50, 200, (3, 6))[phases(0.3, 0.1)]), 3),
}


@pytest.fixture(scope="module", params=PICTURES)
def result(request):
    pixels, clusters = PICTURES[request.param]
    found = segment(pixels, clusters, include=~disc((100, 100), 30), position_weight=0.05)
    assert request.param.replace("grain", "denoise").replace("channels", "denoise") in found.methods()
    return found


def test_any_window_equals_that_part_of_the_whole(result):
    asked = {"memberships": list(result.numbers), "misfit": True}
    whole, random = result.window(**asked), np.random.default_rng(0)
    windows = [Window(0, 0, 1, 1), Window(383, 500, 384, 512), Window(90, 120, 111, 133)]
    for _ in range(6):
        (top, bottom), (left, right) = (
            np.sort(random.choice(side + 1, 2, replace=False)).tolist() for side in SHAPE
        )
        windows.append(Window(top, left, bottom, right))
    for window in windows:
        part = result.window(window, **asked)
        np.testing.assert_array_equal(part.memberships, whole.memberships[:, *window.slices()])
        np.testing.assert_array_equal(part.misfit, whole.misfit[window.slices()])


def test_memberships_sum_to_one_and_labels_are_their_argmax(result):
    memberships, inside = result.window(memberships=list(result.numbers)).memberships, result.labels > 0
    np.testing.assert_allclose(memberships.sum(axis=0), inside, atol=1e-5)
    np.testing.assert_array_equal(memberships.argmax(axis=0)[inside] + 1, result.labels[inside])


@pytest.mark.parametrize("step", [2, 5])
def test_a_preview_is_close_to_the_result(result, step):
    window = Window(7, 13, 384, 511)
    preview = result.window(window, step, preview=True).labels
    assert (preview == result.labels[window.slices(step)]).mean() > 0.93


def test_a_saved_model_gives_the_same_result(result, tmp_path):
    result.model.save(tmp_path / "model.json")
    again = load_model(tmp_path / "model.json").apply(result.image.pixels, include=result.labels > 0)
    np.testing.assert_array_equal(again.membership(1), result.membership(1))


def test_fitting_on_every_pixel_changes_little(result):
    exact = segment(
        result.image, len(result.numbers), include=result.labels > 0, position_weight=0.05, exact=True
    )
    assert (exact.labels == result.labels).mean() > 0.995


def test_a_fields_points_are_like_those_of_the_fit(result):
    points, _ = result.predictor.points()
    np.testing.assert_allclose(
        points.mean(axis=1), np.average(result.training.points, 1, result.training.weights), atol=1
    )


@pytest.mark.parametrize("name", PICTURES)
def test_what_is_left_out_reaches_nothing(name):
    pixels, clusters = PICTURES[name]
    gone = disc((200, 300), 60) | (np.random.default_rng(0).random(SHAPE) < 0.002)
    expected = segment(pixels / np.float32(255), clusters, include=~gone).membership(1)
    for filling, include in ((7.0, ~gone), (np.nan, None), (-3.4e38, None)):
        changed = pixels / np.float32(255)
        changed[gone] = filling
        np.testing.assert_array_equal(segment(changed, clusters, include=include).membership(1), expected)


@pytest.mark.parametrize("name", PICTURES)
def test_depth_and_threads_change_nothing(name):
    pixels, clusters = PICTURES[name]
    expected = segment(pixels, clusters)
    for other in (pixels / np.float32(255), (pixels * (4095 / 255)).round().astype(np.uint16)):
        assert (segment(other, clusters).labels == expected.labels).mean() > 0.999
    with thread_limit(1):
        np.testing.assert_array_equal(segment(pixels, clusters).membership(1), expected.membership(1))


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize("copies", [1, 2])
def test_the_sample_has_the_very_features_of_the_tiles(name, copies):
    pixels, clusters = PICTURES[name]
    pixels = np.tile(np.atleast_3d(pixels), (copies, copies, 1))
    plane = AnnotatedPlane(
        as_image(pixels), excluded=disc((300, 300), 100, pixels.shape[:2]), exclusion_key=1
    )
    settings = Settings(clusters=clusters, position_weight=0.05)
    sample = estimate_steps([plane], settings)
    features = (
        Pipeline.over(plane, sample.colour, sample.steps, settings).tile(plane, plane.info.window).pixels
    )
    np.testing.assert_array_equal(sample.points, features[:, *sample.parts[0].pixels[:2]])


def test_one_model_is_pooled_from_images_of_any_size():
    images = [
        porous(0.01)[0],
        porous(0.02, shape=(800, 900))[0],
        noisy(np.full((50, 60), 160)),
        np.zeros((9, 9), np.uint8),
    ]
    annotated_planes = [
        AnnotatedPlane(as_image(each), excluded=each == 0, exclusion_key=1) for each in images
    ]
    model = fit_model(annotated_planes, Settings())
    fractions = [(model.apply(each).labels == 1).mean() for each in images[:3]]
    assert fractions == pytest.approx([0.01, 0.02, 0], rel=0.05)


def test_a_huge_image_is_fitted_from_a_few_of_its_tiles():
    class Tiled(ArraySource):
        block_shape = (512, 512)

        def read(self, plane, window):
            tiles.update(
                product(*({low // 512, (high - 1) // 512} for low, high in (window[::2], window[1::2])))
            )
            return super().read(plane, window)

    tiles = set()
    stripes = np.where(np.arange(30_000) < 9000, 50, 200).astype(np.uint8)
    result = segment(Image(Tiled(np.broadcast_to(stripes[:, None], (1, 25_000, 30_000, 1)))))
    assert len(tiles) <= 192
    assert np.average(result.training.points[0] < 50, weights=result.training.weights) == pytest.approx(
        0.3, abs=0.02
    )
