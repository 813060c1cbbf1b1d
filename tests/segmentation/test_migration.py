"""Models that format 1 fitted to the pictures of `test_recipe`, with the labels that they gave then."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from fcm_seg import InputError, load_model, load_project, read_image
from tests.segmentation.pixelwise.test_recipe import PICTURES

SAVED = Path(__file__).parents[1] / "saved/1"
NAMES = {
    "tone": "tone_curve",
    "spikes": "spike_removal",
    "rims": "partial_volume",
    "stretch": "colour_balance",
}


@pytest.mark.parametrize("name", [*NAMES, "grain", "lighting", "channels"])
def test_every_step_of_format_1_gives_the_labels_that_it_gave(name, tmp_path):
    with ZipFile(SAVED / "steps.zip") as saved:
        saved.extractall(tmp_path)
    load_model(tmp_path / f"{name}.json").save(tmp_path / "again.json")
    for file in f"{name}.json", "again.json":
        result = load_model(tmp_path / file).apply(PICTURES[NAMES.get(name, name)][0])
        # Another processor may round a tie the other way.
        assert (result.labels != np.array(Image.open(tmp_path / f"{name}.png"))).mean() < 1e-4


@pytest.mark.parametrize("name", ["unmarked", "marked", "lit"])
def test_regions_of_format_1_gives_the_labels_that_it_gave_also_on_another_image(name, tmp_path):
    with ZipFile(SAVED / "regions.zip") as saved:
        saved.extractall(tmp_path)
    own = load_project(tmp_path / f"{name}.fcmseg")
    own.model.save(tmp_path / "again.json")
    other = load_model(tmp_path / "again.json").apply(read_image(tmp_path / "other.png"))
    assert (np.hstack([own.labels, other.labels]) != Image.open(tmp_path / f"{name}.png")).mean() < 1e-3


def test_what_one_setting_switched_off_stays_off():
    settings = load_model(SAVED / "plain.json").settings
    assert {settings.denoise, settings.tone_curve, settings.partial_volume, settings.spike_removal} == {"off"}
    assert load_model(SAVED / "classes.json").settings.tone_curve == "auto"


@pytest.mark.parametrize("damage", [{"recipe": {}}, {"recipe": 3}, {"settings": []}, {"settings": {}}])
def test_a_damaged_file_of_format_1_is_called_damaged(damage, tmp_path):
    (tmp_path / "model.json").write_text(
        json.dumps(json.loads((SAVED / "classes.json").read_text()) | damage)
    )
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model.json")
