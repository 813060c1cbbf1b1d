"""Files named after their image and class, so that images can share a folder."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from fcm_seg import InputError, read_image, segment
from fcm_seg.batch.planning import plan_study
from fcm_seg.files.folders import WouldOverwrite
from fcm_seg.files.kinds import KINDS
from fcm_seg.files.naming import safe_name
from fcm_seg.segmentation.result import Segmentation
from tests.files.helpers import pixels_of, save
from tests.pictures import bands

AWKWARD = (
    *("../../up", "a/b\\c", "CON", "nul.txt", "COM1 ", 'a:*?"<>|', "Same", "same", "Same", "...", " "),
    *("tab\tline\n\0", "细胞核" * 200, "x" * 1000, "\ud800", "\u202egnp.exe", "🙂", "-rf", "ΐ" * 100),
)


def segmented(path, clusters=3, seed=0):
    path.parent.mkdir(exist_ok=True)
    return segment(read_image(save(path, bands(seed=seed)[0])), clusters)


def renamed(result, *names):
    classes = tuple(replace(each, name=name) for each, name in zip(result.model.classes, names, strict=True))
    return Segmentation(result.document, replace(result.model, classes=classes))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_files_carry_the_names_of_the_image_and_the_class(tmp_path):
    result = renamed(segmented(tmp_path / "steel 7.png"), "α ferrite", "", "कोशिका")
    paths = result.export(tmp_path / "out", named=True)
    assert [path.name.removeprefix("steel-7_") for path in paths] == [
        *("mask_01_α-ferrite.png", "mask_02.png", "mask_03_कोशिका.png"),
        *("segmentation.png", "labels.png", "methods.txt", "model.json"),
    ]
    assert np.array_equal(pixels_of(paths[2]) > 0, result.labels == 3)
    assert sorted(contents(tmp_path / "out")) == sorted(path.name for path in paths)


def test_every_kind_is_named_and_holds_what_the_fixed_name_does(tmp_path):
    result = segmented(tmp_path / "a.png")
    plain, named = (
        result.export(tmp_path / str(each), KINDS, xlsx=True, named=each) for each in (False, True)
    )
    assert [f"a_{path.name}" for path in plain] == [path.name for path in named]
    for one, other in zip(plain, named, strict=True):
        assert one.suffix in (".xlsx", ".zip") or one.read_bytes() == other.read_bytes()


@pytest.mark.parametrize(
    "other", ["dog.png", "cat.tif", "CAT.tif", "day 2/cat.png", "cat!.png", "cat_mask.png"]
)
def test_two_images_share_a_folder_whatever_their_names(tmp_path, other):
    out = tmp_path / "out"
    segmented(tmp_path / "cat.png").export(out, named=True)
    first = contents(out)
    earlier = segmented(tmp_path / other, 4, seed=1).export(out, named=True)
    fewer = segment(read_image(tmp_path / other), 2)
    with pytest.raises(WouldOverwrite) as refusal:
        fewer.export(out, named=True)
    assert set(refusal.value.paths) == set(earlier)
    later = fewer.export(out, overwrite=True, named=True)
    assert contents(out) == first | {path.name: path.read_bytes() for path in later}
    assert len({name.casefold() for name in contents(out)}) == len(first) + len(later)


def test_fixed_and_named_files_leave_each_other_alone(tmp_path):
    one, other = segmented(tmp_path / "a.png"), segmented(tmp_path / "b.png", 2)
    paths = one.export(tmp_path / "out") + other.export(tmp_path / "out", named=True)
    one.export(tmp_path / "out", overwrite=True)
    assert set(contents(tmp_path / "out")) == {path.name for path in paths}


def test_an_image_keeps_its_prefix_and_a_deleted_one_is_free_again(tmp_path):
    out = tmp_path / "job/out"
    for path in segmented(tmp_path / "job/cat.png").export(out, named=True):
        segmented(tmp_path / "job/cat.tif").export(out, overwrite=True, named=True)
        path.unlink()
    moved = shutil.move(tmp_path / "job", tmp_path / "moved")
    again = segment(read_image(moved / "cat.tif"), 3).export(moved / "out", "entropy", named=True)
    assert again[0].name == "cat-2_entropy.png"
    assert segmented(tmp_path / "cat.png").export(moved / "out", named=True)[0].name == "cat_mask_01.png"


def test_any_text_gives_safe_and_distinct_files(tmp_path):
    result, paths = segment(bands()[0], 2), []
    for text in dict.fromkeys(AWKWARD):
        name = text.encode(errors="replace").decode()  # as a model can hold it
        paths += renamed(result, name, name).export(tmp_path, "memberships", named=text)
    assert len({path.name.casefold() for path in paths}) == len(paths) == len(list(tmp_path.rglob("[!.]*")))
    for path in paths:
        assert path.parent == tmp_path and len(path.name.encode()) < 160
        assert path.name.isprintable() and not re.search(r'[<>:"/\\|?* ]|^[-.]', path.name)
        assert "_" in path.name.split(".")[0]  # so no device of Windows


def test_a_long_name_keeps_its_serial_number():
    assert safe_name("ß" * 100 + "_0017", 20) == "ßßßß-ßß_0017"
    assert safe_name("e\u0301", 20) == "é"


def test_an_array_needs_a_name(tmp_path):
    with pytest.raises(InputError, match="give a name"):
        segment(bands()[0], 2).export(tmp_path, named=True)
    assert not list(tmp_path.iterdir())


def test_named_files_beside_their_images_are_no_inputs_of_a_study(tmp_path):
    for name in ("a.png", "B.png"):
        segmented(tmp_path / "photos" / name).export(tmp_path / "photos", named=True)
    study = plan_study(tmp_path / "photos", tmp_path / "out")
    assert [each.path.name for each in study.inputs] == ["a.png", "B.png"]
