"""A model that marks taught. Its file is never written again, so its features must keep their meaning."""

from pathlib import Path

from fcm_seg import load_model
from tests.segmentation.pixelwise.pictures import mosaic, textures


def test_a_taught_model_finds_its_textures():
    truth = mosaic()
    labels = load_model(Path(__file__).parent / "2/taught.json").apply(textures(truth, seed=1)).labels
    assert (labels == truth).mean() > 0.96
