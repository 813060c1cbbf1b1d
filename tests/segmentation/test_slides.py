"""Whole passes over a plane beyond memory. The limits are lowered, so that a small file stands for one."""

import numpy as np
import pytest
import tifffile

from fcm_seg import read_image, run_study, segment, write_report
from fcm_seg.errors import Cancelled
from fcm_seg.files.reading import faults
from fcm_seg.imaging import overview
from fcm_seg.progress import no_progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.superpixels import grid
from fcm_seg.threads import thread_limit

SIDE = 1024


@pytest.fixture
def slide(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    patches = random.choice([60, 180], (32, 32)).repeat(32, axis=0).repeat(32, axis=1)
    pixels = random.normal(patches, 8).astype(np.uint8)
    tifffile.imwrite(tmp_path / "slide.tif", pixels, tile=(256, 256))
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    monkeypatch.setattr(overview, "_MOST_CELLS", 2**16)
    return tmp_path / "slide.tif"


@pytest.mark.parametrize("is_fitted", [False, True])
def test_regions_stop_within_their_pass_over_the_pixels(slide, monkeypatch, is_fitted):
    model = segment(read_image(slide), 2, "regions").model
    image, tiles, means = read_image(slide), [], grid.block_means
    image.source.block_shape = 256, 256
    monkeypatch.setattr(grid, "block_means", lambda *given: tiles.append(1) or means(*given))

    def progress(fraction):
        if tiles:
            raise Cancelled

    with thread_limit(1), pytest.raises(Cancelled):
        solve(Document(image, model.settings, model=model if is_fitted else None), progress)
    assert len(tiles) == 1


def test_marked_regions_do_not_depend_on_how_far_the_overview_had_come(slide):
    fresh, shown = read_image(slide), read_image(slide)
    shown.reductions.sharpen(no_progress)
    marks = np.zeros((SIDE, SIDE), np.uint8)
    marks[16] = 1 + (tifffile.imread(slide)[16] > 120)
    one, other = (segment(each, preset="regions", marks=marks).window().labels for each in (fresh, shown))
    np.testing.assert_array_equal(one, other)


def test_a_report_of_several_slides_has_their_overlays(slide, tmp_path):
    (second := tmp_path / "second.tif").write_bytes(slide.read_bytes())
    study = run_study([slide, second], tmp_path / "out", clusters=2)
    assert write_report(study, tmp_path / "report.html").read_text("utf-8").count("The classes of") == 2
