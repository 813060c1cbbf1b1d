from dataclasses import replace

import numpy as np
import pytest
import tifffile

from fcm_seg import read_image, segment
from fcm_seg.files.reading import faults
from fcm_seg.imaging import overview
from fcm_seg.imaging.window import Window
from fcm_seg.measuring import survey
from fcm_seg.measuring.survey import Survey
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.fitting import solve


@pytest.fixture
def speckled(tmp_path, monkeypatch):
    """Dark pixels are a third of the left half, so that zoomed out all of it looks light."""
    random = np.random.default_rng(0)
    is_dark = (random.random((1500, 2000)) < 1 / 3) & (np.arange(2000) < 1000)
    tifffile.imwrite(tmp_path / "a.tif", np.where(is_dark, 40, 200).astype(np.uint8), tile=(256, 256))
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    monkeypatch.setattr(overview, "_MOST_CELLS", 2**16)
    monkeypatch.setattr(survey, "_BLOCK", 128)
    monkeypatch.setattr(survey, "_PIXELS_AT_ONCE", 1)
    monkeypatch.setattr(survey, "thread_count", lambda: 4)
    return segment(read_image(tmp_path / "a.tif"), 2, "plain"), is_dark


def test_estimates_are_free_of_the_previews_bias_and_end_exact(speckled):
    result, is_dark = speckled
    surveyed, errors = Survey(result), []
    assert surveyed.estimate() is None
    while not surveyed.is_complete:
        surveyed.advance()
        if estimate := surveyed.estimate():
            errors.append((abs(estimate.pixels[1] - is_dark.sum()), estimate.margins[1]))
    maps = result.window(Window(0, 0, 1500, 2000), 16, memberships=[1], preview=True)
    assert np.mean(maps.labels == 1) < 0.02
    assert errors[-1] == (0, 0) and max(max(each) for each in errors) < 0.03 * is_dark.size
    assert np.mean([error <= margin for error, margin in errors]) > 0.8
    surveyed.improve(maps, [1])
    exact = result.window(step=16, memberships=[1])
    np.testing.assert_array_equal(maps.labels, exact.labels)
    np.testing.assert_allclose(maps.memberships[:, :-1], exact.memberships[:, :-1], atol=0.01)


def test_excluded_blocks_are_not_segmented(speckled):
    result, is_dark = speckled
    excluded = Drawing((Stroke(1, ((100, -1), (2000, -1), (2000, 1500), (100, 1500)), filled=True),))
    kept = solve(replace(result.document, excluded=excluded, model=result.model))
    surveyed = Survey(kept)
    for _ in range(3):
        surveyed.advance()
    assert surveyed.is_complete and not surveyed.suits(result)
    assert surveyed.estimate().pixels[1:].tolist() == [is_dark[:, :100].sum(), (~is_dark[:, :100]).sum()]
