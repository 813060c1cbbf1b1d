from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from fcm_seg import segment
from fcm_seg.batch.inputs import find_inputs, output_names
from tests.files.helpers import save
from tests.pictures import bands


def names(found, root):
    return [each.path.relative_to(root).as_posix() for each in found.inputs]


def test_clutter_and_our_own_output_are_passed_over(tmp_path):
    for name in ("a.PNG", "b [1].jpg", "deep/c.tif", "._a.png", ".hidden/d.png", "__MACOSX/e.png"):
        save(tmp_path / name)
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "notes.txt").touch()
    (tmp_path / "IM0001").write_bytes(bytes(128) + b"DICM")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    for folder in (tmp_path, tmp_path / "results"):
        segment(bands()[0], 3).export(folder)

    shallow = find_inputs([tmp_path])
    assert names(shallow, tmp_path) == ["a.PNG", "b [1].jpg", "IM0001"]
    assert "(.txt)" in shallow.notices[0] and "Subfolders" in shallow.notices[1]
    assert names(find_inputs([tmp_path], recursive=True), tmp_path)[2:] == ["deep/c.tif", "IM0001"]
    expanded_by_shell = [
        tmp_path / name for name in ("Thumbs.db", "._a.png", "b [1].jpg", "results", "labels.png")
    ]
    assert names(find_inputs(expanded_by_shell), tmp_path) == ["b [1].jpg"]
    assert names(find_inputs([tmp_path / "labels.png"]), tmp_path) == ["labels.png"]


def test_patterns_and_repeats(tmp_path):
    first, _ = save(tmp_path / "x" / "a.png"), save(tmp_path / "x" / "y" / "b.png")
    (tmp_path / "alias.png").symlink_to(first)
    found = find_inputs([first, tmp_path / "**" / "*.png", tmp_path / "*.jpg", tmp_path / "gone.png"])
    assert names(found, tmp_path) == ["x/a.png", "x/y/b.png", "*.jpg", "gone.png"]
    assert [bool(each.problem) for each in found.inputs] == [False, False, True, False]


@pytest.mark.parametrize("kind", [PurePosixPath, PureWindowsPath])
def test_no_two_inputs_share_an_output(kind):
    files = [
        "a.jpg",
        "a.png",
        "a_png.tif",
        "x/b.png",
        "y/b.png",
        "C.png",
        "c.png",
        "v.nii.gz",
        "summary.csv.png",
        "...png",
    ]
    found = output_names([kind("/data", name) for name in files], {}, ["summary.csv"])
    assert len({name.casefold() for name in found}) == len(files)
    assert (found[0], found[3], found[4], found[7]) == ("a_jpg", "x_b", "y_b", "v")
    assert not {"summary.csv", "..", ""} & set(found)


def test_a_growing_study_keeps_its_names():
    old, new = Path("/data/a.jpg"), Path("/data/a.png")
    assert output_names([new, old], {old: "a"}, []) == ["a_png", "a"]


def test_numbers_count_up_and_a_folder_with_brackets_is_no_pattern(tmp_path):
    folder = tmp_path / "run [2]"
    for name in ("img10.png", "img2.png", "Img3.png"):
        save(folder / name)
    for given in (folder, folder / "*.png"):
        assert names(find_inputs([given]), folder) == ["img2.png", "Img3.png", "img10.png"]
