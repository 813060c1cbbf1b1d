import numpy as np
import pytest

from fcm_seg.matting.alpha import Hints
from fcm_seg.matting.neighbours import second_opinion
from tests.pictures import BLUE, CREAM, blend, disc

SHAPE = (200, 300)


@pytest.mark.parametrize("has_regions", [False, True])
def test_background_in_the_mask_goes_and_a_region_gains_no_twin(has_regions):
    ball, twin = disc(SHAPE, (100, 90), 50) > 0.5, disc(SHAPE, (100, 240), 25) > 0.5
    pixels = blend(1.0 * (ball | twin), BLUE, CREAM) + np.random.default_rng(0).normal(0, 2, (*SHAPE, 3))
    mask, (kept, removed) = ball.copy(), np.zeros((2, *SHAPE), bool)
    mask[:100, 70:110] = kept[80:120, 88:92] = removed[10:190, 10:14] = removed[185:189, 10:290] = True
    for marks in (kept, removed):  # into several strokes each
        marks[np.arange(200) % 8 >= 2] = False
    hints = Hints(mask.astype(np.float32), kept, removed, np.zeros(SHAPE, bool))
    colours = np.moveaxis(pixels / 255, 2, 0).astype(np.float32)

    cover = second_opinion(colours, hints, np.where(mask, 0.7, 0.3).astype(np.float32), has_regions).cover
    assert (cover[:45, 70:110] < 0.5).all() and (cover[disc(SHAPE, (100, 90), 47) > 0.5] > 0.5).all()
    assert (cover != hints.cover).any() and not (has_regions and cover[twin].any())
