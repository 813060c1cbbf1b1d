import pytest

from tests.files.helpers import save
from tests.objects.pictures import DISCS, balls, photographed


@pytest.fixture
def particles(new_driver, tmp_path):
    """A window on six discs in three clumps."""
    driver = new_driver()
    driver.find("clusters").setValue(2)
    return driver.open(save(tmp_path / "discs.png", photographed(balls((120, 140), DISCS))))
