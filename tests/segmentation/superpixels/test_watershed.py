import numpy as np
import pytest
from skimage import data
from skimage.measure import label

from fcm_seg.segmentation.superpixels.watershed import SUPERPIXELS, find_superpixels


@pytest.mark.parametrize("contrast", [0, 0.2])
def test_superpixels_are_connected_and_about_as_many_in_any_picture(contrast):
    superpixels, count = find_superpixels(np.ascontiguousarray(data.coffee().T * contrast, np.float32))
    assert label(superpixels + 1, connectivity=1).max() == count
    assert 0.8 * SUPERPIXELS < count < 1.2 * SUPERPIXELS
