from dataclasses import replace

import numpy as np
import pytest

from fcm_seg import InputError, Window
from fcm_seg.files.fingerprints import drawing_fingerprint
from fcm_seg.imaging.stencil import Stencil
from fcm_seg.segmentation.drawing import Drawing, Stroke

CELLS = np.random.default_rng(0).random((7, 11)) > 0.5
WHOLE = Window(0, 0, 30, 40)


@pytest.mark.parametrize("side", [1, 3])
def test_a_stencil_marks_exactly_its_cells_as_far_as_the_image_goes(side):
    stroke = Stroke(5, ((20, -2), (20 + 11 * side, -2 + 7 * side)), stencil=Stencil.of(CELLS))
    expected = np.zeros((60, 60), np.uint8)
    expected[: 7 * side, 20 : 20 + 11 * side] = 5 * np.kron(CELLS, np.ones((side, side)))
    assert np.array_equal(Drawing((stroke,)).raster(WHOLE, 0), expected[2:32, :40])


def test_other_cells_give_another_fingerprint():
    stroke = Stroke(1, ((0, 0), (11, 7)), stencil=Stencil.of(CELLS))
    other = replace(stroke, stencil=Stencil.of(~CELLS))
    assert drawing_fingerprint(Drawing((stroke,))) != drawing_fingerprint(Drawing((other,)))


@pytest.mark.parametrize("change", [{"height": 9}, {"width": 0}, {"height": 10**9}, {"deflated": b"x"}])
def test_a_damaged_stencil_is_refused(change):
    with pytest.raises(InputError, match="damaged"):
        replace(Stencil.of(CELLS), **change)
