"""A plane that is not held in memory is sampled in a few places."""

import numpy as np
import pytest

from fcm_seg.files.reading.faults import fits_in_memory
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import ArraySource


@pytest.mark.parametrize(
    ("side", "channels"), [(15_811, 1), (15_812, 1), (16_384, 3), (9_000, 24), (9_000, 25)]
)
def test_only_planes_beyond_memory_are_sampled_in_squares(side, channels):
    source = ArraySource(np.broadcast_to(np.uint16(1), (1, side, side, channels)))
    rows, columns, _ = draw_sample(AnnotatedPlane(Image(source)), 20_000)
    squares = len(np.unique(rows // 512 * side + columns // 512))
    assert (squares > 192) == fits_in_memory(side, side, 2 * channels)
