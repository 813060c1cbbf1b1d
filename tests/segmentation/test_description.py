from importlib.metadata import version

import numpy as np
import pytest
from skimage import data

from fcm_seg import Settings, load_model, segment
from fcm_seg.settings import CORRECTIONS
from tests.segmentation.pixelwise.pictures import bands
from tests.segmentation.pixelwise.test_recipe import PICTURES

NEEDING = PICTURES | {"denoise": PICTURES["grain"]}


@pytest.mark.parametrize("name", [each for each in CORRECTIONS if each != "exposure"])  # it needs two images
def test_each_correction_is_told_and_has_a_switch_of_its_own(name):
    pixels, clusters = NEEDING[name]
    made, without = (segment(pixels, clusters, **{name: value}).methods() for value in ("auto", "off"))
    assert name in made
    assert any(map(str.isdigit, made[name]))
    assert name not in without
    alone = dict.fromkeys(CORRECTIONS, "off") | {name: "on", "resist_outliers": False}
    assert segment(pixels, clusters, **alone).methods().keys() & set(CORRECTIONS) == {name}


def test_it_names_the_version_and_survives_saving(tmp_path):
    result = segment(data.page(), fuzziness=1.7, speck_size=5)
    text = result.describe()
    for part in f"fcm-seg {version('fcm-seg')}", "m = 1.7", "under 5 pixels", "chosen automatically":
        assert part in text
    result.model.save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").apply(data.page()).describe() == text


def test_a_random_walker_is_named_only_where_it_gives_the_memberships():
    marks = np.zeros((400, 600), np.uint8)
    marks[20:380, 560:566], marks[40:360, 250:256] = 1, 2
    assert "random walker" in segment(data.coffee(), preset="regions", marks=marks).describe()
    assert "random walker" not in segment(data.coffee(), preset="regions").describe()


def test_the_two_older_settings_still_leave_the_textbook_method():
    pixels, _ = bands()
    bare = segment(pixels, 3, smoothing=0, lighting="off", resist_outliers=False)
    np.testing.assert_array_equal(
        bare.membership(1), segment(pixels, 3, "plain", position_weight=0).membership(1)
    )
    assert Settings().changed(resist_outliers=False).tone_curve == "auto"  # one control moves no other
