import re
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

PAGE = Path(__file__).parents[2] / "docs" / "toolbox.md"


def test_the_snippets_run_and_write_what_they_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        if "import torch" not in snippet or find_spec("torch"):
            exec(snippet, names)
    scores = names["scores"]
    assert sorted(scores, key=lambda count: scores[count].xie_beni)[:2] == [2, 3]
    assert pd.read_csv("memberships.csv").filter(like="membership").sum().sum() == pytest.approx(150)
    assert pd.read_csv("centres.csv")["sepal length (cm)"].min() == pytest.approx(5.004, abs=1e-3)
    assert names["robust"].labels_[-1] == -1
    assert len(list(tmp_path.glob("*.png"))) == len(names["FIGURES"])
