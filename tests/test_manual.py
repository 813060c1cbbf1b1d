"""Every snippet and `fcm-seg segment` command in the manual runs, and every link leads somewhere."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest
import tifffile
from PIL import Image
from skimage import data

from fcm_seg import read_image, save_project, segment
from fcm_seg.cli import main
from fcm_seg.settings import DECLARATIONS
from tests.pictures import bands

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}
every_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def snippets(page):
    """The window's needs a process of its own, which tests/ui gives it."""
    left_out = ["PySide6"] if find_spec("torch") else ["PySide6", "torch"]
    return [block for block in blocks(page, "python") if not any(library in block for library in left_out)]


def commands(page):
    return [line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("fcm-seg segment")]


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(data.coffee()[::2, ::2]).save("photo.jpg")
    Image.fromarray(data.chelsea()[::2, ::2]).save("other.jpg")
    Path("micrographs").mkdir()
    for seed, name in enumerate(["steel.tif", "micrographs/a.tif", "micrographs/b.tif"]):
        tifffile.imwrite(name, bands(seed=seed)[0])
    save_project(segment(read_image("steel.tif"), 3), "steel.fcmseg")


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if snippets(page)])
def test_python_snippets_run_and_leave_their_inputs_alone(name, users_folder):
    inputs = {path: path.read_bytes() for path in Path().rglob("*.*")}
    exec("\n".join(snippets(PAGES[name])), {})
    assert {path: path.read_bytes() for path in inputs} == inputs


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if commands(page)])
def test_commands_run(name, users_folder):
    for command in commands(PAGES[name]):
        assert main(shlex.split(command)[1:]) == 0, command


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_settings_page_tells_what_the_declarations_do():
    text = PAGES["docs/settings.md"].read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", text.split("## All settings")[1], re.MULTILINE))
    assert rows == {name: declaration.help for name, declaration in DECLARATIONS.items()}
