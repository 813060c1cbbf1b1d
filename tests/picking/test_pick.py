import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from skimage import data

from fcm_seg import InputError, Window, pick
from fcm_seg.imaging.arrays import as_image
from fcm_seg.network.catalogue import SAM
from fcm_seg.picking.cue_weights import NETWORK
from fcm_seg.picking.picker import Picker
from fcm_seg.picking.proposals import Proposals
from tests.networks import hide_extra, needs
from tests.picking.pictures import BALL, BALLS, SPOT, TWIN, coin, iou

both_ways = pytest.mark.parametrize("network", [False, pytest.param(True, marks=needs(SAM))])


@both_ways
def test_a_click_picks_the_object_and_not_its_twin(network):
    mask = pick(BALLS, [(60, 100, True)], network=network)
    assert (mask.dtype, mask.shape) == (bool, BALL.shape)
    assert iou(mask | SPOT, BALL) > 0.95


@both_ways
def test_a_second_click_adds_and_a_false_one_takes_away(network):
    clicks = [(60, 100, True), (185, 60, True)]
    assert iou(pick(BALLS, clicks, network=network) | SPOT, BALL | TWIN) > 0.93
    mask = pick(BALLS, [*clicks, (85, 80, False)], network=network)
    assert iou(mask, (BALL | TWIN) & ~SPOT) > 0.93 and mask[SPOT].mean() < 0.1


@both_ways
def test_a_box_picks_what_fills_it_whichever_corners_are_given(network):
    mask = pick(BALLS, box=(150, 25, 220, 95), network=network)
    assert iou(mask, TWIN) > 0.93
    assert np.array_equal(mask, pick(BALLS, box=(220, 25, 150, 95), network=network))


@both_ways
def test_every_click_is_honoured(network):
    rng = np.random.default_rng(1)
    clicks = [(int(rng.integers(240)), int(rng.integers(180)), index % 2 == 1) for index in range(6)]
    clicks += [(0, 0, True), (1, 0, False), (239, 179, True)]
    mask = pick(BALLS, clicks, network=network)
    assert [mask[y, x] for x, y, _ in clicks] == [each[2] for each in clicks]


@both_ways
def test_the_readings_of_a_click_run_from_part_to_whole_and_round_again(network):
    image = as_image(BALLS)
    found = Picker.of(image, image.info.window, network).at(85, 80)
    masks = [found.stepped(step).selection.mask(image.info.window) for step in range(len(found.readings) + 1)]
    assert max(iou(mask, SPOT) for mask in masks) > 0.85 and max(iou(mask, BALL) for mask in masks) > 0.9
    assert np.array_equal(masks[0], masks[-1])
    shares = found.cues["share"][found.readings].tolist()
    assert shares == sorted(shares)


@both_ways
def test_one_coin_of_many_at_another_depth(network):
    click, truth = coin()
    assert iou(pick(data.coins().astype(np.uint16) * 16 + 300, [click], network=network), truth) > 0.85


@needs(SAM)
def test_one_click_takes_a_whole_person_of_many_colours():
    mask = pick(data.astronaut(), [(150, 340, True)])
    assert mask[[120, 300, 430], [225, 330, 100]].all()  # her face, shoulder and arm
    assert not mask[[100, 150, 100, 430], [30, 420, 340, 450]].any()  # flag, shuttle, wall and helmet


@pytest.mark.parametrize(
    "pixels",
    [BALLS / 255, BALLS[..., 0] * -3.0, np.dstack([BALLS, BALLS[..., :2]]).astype(np.uint16) * 9],
    ids=["float", "negative", "five channels"],
)
def test_any_depth_and_channels(pixels):
    assert iou(pick(pixels, [(185, 60, True)], network=False), TWIN) > 0.93


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (3, 2), (40, 40), (2, 3000)])
def test_tiny_and_blank_images_give_a_mask_with_the_click(shape):
    mask = pick(np.zeros(shape, np.uint8), [(0, 0, True), (0, 0, True)], network=False)
    assert mask.shape == shape and mask[0, 0]
    assert pick(np.zeros(shape, np.uint8), box=(0, 0, 9, 9), network=False).shape == shape


def test_pixels_without_data_are_never_picked():
    pixels = BALLS.astype(float)
    pixels[58:61, 170:175] = np.nan
    mask = pick(pixels, [(185, 60, True)], network=False)
    assert iou(mask, TWIN) > 0.9 and not mask[58:61, 170:175].any()


@pytest.mark.parametrize("window", [None, Window(1500, 2000, 1680, 2240)], ids=["found", "given"])
def test_a_small_thing_in_a_large_image_gets_a_closer_look(window):
    pixels = np.full((3000, 4100, 3), (80, 125, 80), np.uint8)
    pixels[1500:1680, 2000:2240] = BALLS
    truth = np.zeros(pixels.shape[:2], bool)
    truth[1500:1680, 2000:2240] = TWIN
    assert iou(pick(pixels, [(2185, 1560, True)], window=window, network=False), truth) > 0.93


def test_a_lazy_image_is_picked_in_a_window():
    array = pytest.importorskip("dask.array").from_array(np.tile(BALLS, (4, 4, 1)), chunks=(200, 200, 3))
    mask = pick(array, [(425, 240, True)], window=(180, 240, 360, 480), network=False)
    assert iou(mask[180:360, 240:480], TWIN) > 0.93 and mask.sum() == mask[180:360, 240:480].sum()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "at least one click"),
        ({"clicks": [(5, 5, False)]}, "at least one click"),
        ({"clicks": [(240, 5, True)]}, "x runs from 0 to 239"),
        ({"clicks": [(5, np.nan, True)]}, "A click is"),
        ({"clicks": (5, 5, True)}, "A click is"),
        ({"clicks": [(5, 5, True)] * 101}, "at most 100"),
        ({"box": (300, 0, 400, 50)}, "holds no pixel"),
        ({"box": (1, 2, 3)}, "A box is"),
        ({"clicks": [(5, 5, True)], "window": (500, 0, 600, 9)}, "holds no pixel"),
    ],
)
def test_bad_prompts_are_refused_before_any_work(arguments, cause):
    with pytest.raises(InputError, match=cause):
        pick(BALLS, **arguments)


def test_without_the_extra_superpixels_serve_unless_the_network_is_demanded(monkeypatch):
    hide_extra(monkeypatch)
    assert iou(pick(BALLS, [(185, 60, True)]), TWIN) > 0.93
    with pytest.raises(InputError, match=r"one click.*pip install.*\[network\]"):
        pick(BALLS[::-1], [(185, 60, True)], network=True)


def test_superpixels_import_no_network():
    script = (
        "import sys, numpy, fcm_seg; fcm_seg.pick(numpy.eye(40), [(3, 3, True)], network=False);"
        "print(*{'torch', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()


@both_ways
def test_a_click_on_the_background_leaves_out_the_small_things_on_it(network):
    rows, columns = np.mgrid[:256, :256]
    spots = np.hypot(rows % 64 - 20, columns % 64 - 20) < 6
    pixels = 40 + 150 * spots + np.random.default_rng(0).normal(0, 3, spots.shape)
    assert pick(pixels.astype(np.uint8), [(116, 116, True)], network=network)[spots].mean() < 0.2


def test_a_mask_that_the_network_has_no_hope_for_is_only_a_reading_to_step_to():
    rows, columns = np.mgrid[:256, :256]
    fields = np.float32([radius - np.hypot(rows - 128, columns - 128) for radius in (6, 115)])
    cues = dict.fromkeys(NETWORK["click"], np.zeros(2)) | {"quality": np.array([0.8, 0.01])}
    proposer = SimpleNamespace(
        weights=NETWORK, propose=lambda *_: Proposals(fields > 0, cues, fields.__getitem__)
    )
    found = Picker(proposer, Window(0, 0, 256, 256)).at(128, 128)
    assert found.selection.share < 0.01 and found.stepped(1).selection.share > 0.6
