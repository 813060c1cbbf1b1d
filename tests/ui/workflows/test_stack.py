"""Objects in a stack, as in docs/jobs/stack.md."""

import numpy as np
import pytest

from tests.files.helpers import table
from tests.objects.pictures import balls, photographed, stack


def test_from_a_stack_to_volumes(new_driver, answers, tmp_path):
    centres = [(30, 25, 25), (30, 25, 47), (22, 65, 70)]  # two touch, and none reaches the first plane
    stack(tmp_path, photographed(balls((30, 90, 100), centres, spacing=(2, 1, 1)), noise=10), spacing=1)
    app = new_driver().open(tmp_path / "stack.tif")
    assert app.session.plane == 15

    app.press("O")
    assert app.settle().find("count_drawer").headline.text() == "3 separated objects"
    answers.append(tmp_path / "objects.csv")
    app.window.commands["save_counted_objects"].trigger()
    app.settle()
    rows = table(tmp_path / "objects.csv")
    assert [float(row["volume"]) for row in rows] == pytest.approx([4 / 3 * np.pi * 6**3] * 3, rel=0.05)
    assert {row["volume_unit"] for row in rows} == {"µm³"}
