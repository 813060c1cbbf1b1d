from dataclasses import replace

import numpy as np
import pytest
from skimage import data

from fcm_seg import segment


@pytest.mark.parametrize(
    "damage", [{"scales": np.ones(2)}, {"scales": np.full(6, np.nan)}, {"scales": -np.ones(6)}]
)
def test_a_damaged_recipe_is_refused(damage):
    recipe = segment(data.coins(), 2, "regions").model.recipe
    with pytest.raises(ValueError, match="out of range"):
        replace(recipe, **damage)
