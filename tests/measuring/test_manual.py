import re
from pathlib import Path

from tests.files.helpers import save
from tests.files.helpers import table as rows_of
from tests.pictures import BLUE, CREAM, RED, bands

PAGE = Path(__file__).parents[2] / "docs/python.md"


def test_the_snippets_run_and_the_objects_columns_are_listed(tmp_path, monkeypatch):
    text = PAGE.read_text(encoding="utf-8").split("\n## Measuring\n")[1].split("\n## ")[0]
    save(tmp_path / "photo.jpg", bands((BLUE, RED, CREAM), (100, 180))[0])
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert all(Path(name).exists() for name in ("profile.pdf", "tight/cutout_02.png", "replay.gif"))
    listed = PAGE.with_name("objects.md").read_text(encoding="utf-8")
    assert all(
        f"`{name.replace('_green', '_red').replace('_blue', '_red')}`" in listed
        for name in rows_of(Path("results/objects.csv"))[0]
    )
