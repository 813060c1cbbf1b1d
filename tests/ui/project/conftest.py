import pytest

from tests.batch.test_study import leaf
from tests.files.helpers import save


@pytest.fixture
def leaves(tmp_path):
    for name, share in (("a", 20), ("b", 0), ("c", 50)):
        save(tmp_path / "leaves" / f"{name}.png", leaf(share, seed=share))
    return tmp_path / "leaves"


@pytest.fixture
def app(new_driver, leaves):
    """A window on the folder, in two classes: the lesion and the leaf."""
    driver = new_driver()
    driver.find("clusters").setValue(2)
    return driver.open(leaves)
