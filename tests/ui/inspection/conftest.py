import pytest

from tests.files.helpers import save
from tests.pictures import BLUE, CREAM, blend, edge


@pytest.fixture
def soft(new_driver, tmp_path):
    """A window on 200 x 120 pixels that go from blue to cream at x = 100, with a 10-90% width of 16."""
    driver = new_driver()
    driver.find("clusters").setValue(2)
    return driver.open(save(tmp_path / "edge.png", blend(edge(16), BLUE, CREAM)))
