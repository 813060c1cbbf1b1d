"""Files of every format version, a folder each. They are never written again."""

from pathlib import Path

import numpy as np
import pytest

from fcm_seg import load_model, load_project, read_image
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.plain_data import FORMAT_VERSION

HERE = Path(__file__).parent
BANDS = np.tile(np.arange(64) // 16, (40, 1))
pytestmark = [
    pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1)),
    pytest.mark.parametrize("preset", ["classes", "regions", "plain"]),
]


def test_a_model_gives_the_labels_that_it_gave(version, preset):
    model = load_model(HERE / f"{version}/{preset}.json")
    assert (model.settings.preset, model.settings.position_weight) == (preset, 0.1)
    np.testing.assert_array_equal(model.apply(read_image(HERE / f"{version}/bands.png")).labels, BANDS + 1)


def test_a_project_opens_whole(version, preset):
    result = load_project(HERE / f"{version}/{preset}.fcmseg")
    np.testing.assert_array_equal(result.labels[:36], np.array([1, 2, 2, 3])[BANDS[:36]])
    assert not result.labels[36:].any()
    assert result.model.classes[1] == ClassInfo("#118844", "叶 =leaf", cutoff=0.6, merged=1)
    assert result.document.marks.strokes == (Stroke(1, ((5, 5), (9, 25)), radius=2, plane=0),)
    assert result.pixel_size == (2, 3, "µm")
