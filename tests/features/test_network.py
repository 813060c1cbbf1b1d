"""`network=True`. Most tests put a small function in the network's place, so that they need no extra."""

import json

import dask.array
import numpy as np
import pytest
from PIL import Image
from skimage import data

from fcm_seg import InputError, load_model, segment, teach
from fcm_seg.cli import main
from fcm_seg.features import network
from fcm_seg.imaging.recent import RecentPictures
from fcm_seg.network import dinov2, loading
from fcm_seg.network.catalogue import DINOV2
from fcm_seg.network.dinov2 import FEATURES, PATCH
from tests.networks import hide_extra, needs


def patch_statistics(picture):
    """Each patch's mean colour and the skew of its slopes, which no texture filter measures."""
    patches = picture.reshape(len(picture) // PATCH, PATCH, -1, PATCH, 3).astype(np.float32) / 255
    skew = np.sign(np.diff(patches[..., 0], axis=3)).mean(axis=(1, 3))
    tokens = np.zeros((FEATURES, *skew.shape), np.float32)
    tokens[:3], tokens[3] = np.moveaxis(patches.mean(axis=(1, 3)), 2, 0), 10 * skew
    return tokens


@pytest.fixture
def shown(monkeypatch):
    """The pictures that the stand-in was given."""
    pictures = []
    monkeypatch.setattr(network, "patch_tokens", lambda each: pictures.append(each) or patch_statistics(each))
    return pictures


def saws(seed=0, side=560):
    """Ramps that rise on the left and fall on the right, and a stroke or two on each."""
    phases = 5 * np.arange(side)[:, np.newaxis] + seed
    ramps = (np.arange(side) + phases) % 14 * 12 + 40
    truth = np.broadcast_to(np.where(np.arange(side) < side // 2, 1, 2), ramps.shape)
    marks = np.zeros(ramps.shape, np.uint8)
    marks[100:103, 40:240] = marks[400:403, 40:240] = 1
    marks[400:403, 320:520] = marks[100:103, 320:520] = 2
    noise = np.random.default_rng(seed).normal(0, 4, ramps.shape)
    return (np.where(truth == 1, ramps, 236 - ramps) + noise).astype(np.uint8), marks, truth


def test_marks_learn_what_only_the_network_sees_and_find_it_in_another_image(shown):
    (picture, marks, truth), other = saws(), saws(1)[0]
    assert (teach([(picture, marks)]).apply(other).labels == truth).mean() < 0.8
    result = teach([(picture, marks)], network=True).apply(other)
    assert (result.labels == truth).mean() > 0.97
    assert DINOV2.name in result.describe() and "the network's features" in result.describe()
    assert np.allclose(result.membership(1) + result.membership(2), 1, atol=1e-5)


@pytest.mark.parametrize("preset", ["classes", "textures", "regions"])
@pytest.mark.parametrize("is_marked", [False, True])
def test_a_saved_model_names_its_network_and_gives_the_same_labels(shown, tmp_path, preset, is_marked):
    picture, marks, _ = saws()
    result = segment(picture, 2, preset, marks=marks if is_marked else None, network=True)
    labels = result.labels
    assert len(shown) == 1
    result.model.save(tmp_path / "model.json")
    assert DINOV2.name in (tmp_path / "model.json").read_text()
    again = load_model(tmp_path / "model.json").apply(picture, marks=marks if is_marked else None)
    assert (again.labels == labels).all()


@pytest.mark.parametrize("preset", ["textures", "regions"])
def test_without_marks_it_finds_what_only_the_network_sees(shown, preset):
    picture, _, truth = saws()
    same = (segment(picture, 2, preset, network=True).labels == truth).mean()
    assert max(same, 1 - same) > 0.93


def test_another_stroke_does_not_ask_the_network_again(shown):
    picture, marks, _ = saws()
    first = segment(picture, marks=marks, network=True)
    marks[250:253, 40:100] = 1
    assert segment(first.image, marks=marks, network=True).agreement().overall > 0.9
    assert len(shown) == 1


def test_an_image_that_is_read_again_does_not_ask_the_network_again(monkeypatch):
    asked = []
    monkeypatch.setattr(dinov2, "_tokens", RecentPictures(2))
    monkeypatch.setattr(dinov2, "_last_layer", lambda each: asked.append(each) or patch_statistics(each))
    picture, marks, _ = saws()
    model = teach([(picture, marks)], network=True)
    for seed, count in (1, 2), (0, 2), (1, 2), (2, 3), (1, 3), (0, 4):
        assert model.apply(saws(seed)[0]).labels.any() and len(asked) == count


def test_another_white_level_shows_the_network_a_new_picture(shown):
    image = segment(data.chelsea(), 2, "textures", network=True).image
    again, fresh = (
        segment(each, 2, "textures", network=True, white_level=180) for each in (image, data.chelsea())
    )
    assert (again.labels == fresh.labels).all() and len(shown) == 3


def test_an_image_beyond_memory_has_a_preview(shown):
    picture, marks, _ = saws()
    result = segment(dask.array.from_array(picture, chunks=280), marks=marks, network=True)
    assert DINOV2.name in result.describe()
    assert set(np.unique(result.window(step=4, preview=True).labels)) == {1, 2}


def test_where_colour_is_enough_the_model_needs_no_network(shown):
    _, marks, truth = saws()
    result = segment((truth * 100).astype(np.uint8), marks=marks, network=True)
    assert (result.labels == truth).all() and not shown and DINOV2.name not in result.describe()


def test_a_large_image_is_taken_in_tiles_that_leave_no_seams(shown):
    ramp = np.linspace(0, 255, 2400).astype(np.uint8)
    result = segment(np.dstack([np.tile(ramp, (1500, 1))] * 3), 2, "plain")
    tokens = network.NetworkFeatures.of(result.image.info).tokens(result.annotated, result.colour)
    assert len(shown) > 1 and max(each.shape[0] * each.shape[1] for each in shown) <= (44 * PATCH) ** 2
    columns = np.arange(40, 2360)
    assert np.abs(tokens.on_grid(np.arange(0, 1500, 50), columns)[0] - columns / 2400).max() < 0.006


def test_neither_depth_nor_what_is_excluded_reaches_the_network(shown):
    picture, include = data.camera(), np.ones((512, 512), bool)
    include[400:] = False
    for each in picture, picture.astype(np.uint16) * 16, np.where(include, picture, 255) / np.float32(255):
        assert segment(each, 2, "textures", include=include, network=True).labels.any()
    assert len(shown) == 3 and np.ptp(shown, axis=0).max() <= 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (9, 9, 5), (40, 30, 2)])
@pytest.mark.parametrize("preset", ["classes", "textures", "regions"])
def test_odd_images_are_segmented(shown, shape, preset):
    for picture in np.random.default_rng(0).random(shape), np.zeros(shape):
        if picture.size > 1:
            assert segment(picture, 2, preset, network=True).labels.min() >= 1
        else:
            assert segment(picture, None, preset, network=True).labels.shape == (1, 1)


def test_a_model_of_an_unknown_network_or_without_its_step_is_refused(shown, tmp_path):
    picture, marks, _ = saws()
    teach([(picture, marks)], network=True).save(path := tmp_path / "model.json")
    saved = json.loads(text := path.read_text())
    del saved["recipe"]["steps"][-2]
    for damaged in text.replace(DINOV2.name, "someone/else"), json.dumps(saved):
        path.write_text(damaged)
        with pytest.raises(InputError, match="network"):
            load_model(path)


def test_without_the_extra_the_refusal_gives_the_command(monkeypatch):
    hide_extra(monkeypatch)
    monkeypatch.setattr(loading, "_loaded", {})
    with pytest.raises(InputError, match=r"pip.*\[network\]"):
        segment(data.camera(), 2, "textures", network=True)


@needs(DINOV2)
def test_the_real_network_finds_a_whole_face_and_suit_from_few_strokes():
    picture, marks = data.astronaut(), np.zeros((512, 512), np.uint8)
    marks[110:114, 200:250] = marks[330:334, 100:300] = 1
    marks[30:34, 20:120] = marks[120:124, 340:500] = 2
    helped, alone = (segment(picture, marks=marks, network=each).labels for each in (True, False))

    def right(labels):
        return np.mean([(labels[250:480, 80:270] == 1).mean(), (labels[10:220, 10:110] == 2).mean()])

    assert right(helped) > 0.9 and right(helped) > right(alone)


def test_a_study_says_once_that_its_network_is_missing_and_goes_on_when_it_is_there(
    tmp_path, monkeypatch, capsys
):
    picture, marks, _ = saws()
    (tmp_path / "in").mkdir()
    for seed in range(4):
        Image.fromarray(saws(seed)[0]).save(tmp_path / "in" / f"{seed}.png")
    command = ["segment", f"{tmp_path}/in", "-o", f"{tmp_path}/out", "--model", f"{tmp_path}/model.json"]
    hide_extra(monkeypatch)
    with monkeypatch.context() as patch:
        patch.setattr(network, "patch_tokens", patch_statistics)
        teach([(picture, marks)], network=True).save(tmp_path / "model.json")
    assert main(command) == 1 and capsys.readouterr().err.count("[network]") == 1
    monkeypatch.setattr(network, "patch_tokens", patch_statistics)
    assert main(command) == 0 and len(list(tmp_path.glob("out/*/methods.txt"))) == 4
