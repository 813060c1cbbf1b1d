import numpy as np
import pytest
import tifffile

from tests.ui.driving import answers, app, new_driver, tidy

__all__ = ["answers", "app", "new_driver", "tidy"]


@pytest.fixture
def stack(new_driver, tmp_path):
    """Five planes, in which the bright part grows by ten columns each."""
    planes = np.where(np.arange(80) < 10 * np.arange(1, 6)[:, None, None], 3000, 1000)
    planes = planes + np.random.default_rng(0).normal(0, 20, (5, 60, 80))
    metadata = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite(
        tmp_path / "z.tif", planes.astype(np.uint16), imagej=True, resolution=(2, 2), metadata=metadata
    )
    return new_driver().open(tmp_path / "z.tif")
