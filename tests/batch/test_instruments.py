"""Studies and projects of files with several images, of volumes in folders, and of unread formats."""

import csv
import gzip
import json
import shutil
import zipfile

import numpy as np
import pytest
import tifffile

from fcm_seg import InputError, load_project, read_image, run_study, save_project, segment
from fcm_seg.batch.inputs import find_inputs
from fcm_seg.batch.reopening import read_study
from fcm_seg.cli import main
from fcm_seg.files.export import save_one
from fcm_seg.files.kinds import KINDS
from fcm_seg.files.project import ImageChanged
from fcm_seg.files.reading.members import Member, distinctly_named
from tests.files.reading import makers
from tests.files.reading.test_slices import numbered


def bright(columns, planes=()):
    """20 by 40, with so many bright columns."""
    values = np.where(np.arange(40) < columns, 200, 50) + np.random.default_rng(0).integers(
        0, 9, (*planes, 20, 40)
    )
    return values.astype(np.uint8)


def cells(path, widths=(10, 20, 30)):
    return makers.write_lif(path, {f"Series{at}": ("YX", bright(width)) for at, width in enumerate(widths)})


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if row["class"] != "1"]


def run(*arguments):
    return main(["segment", *map(str, arguments), "--clusters", "2", "--preset", "plain"])


def test_a_study_takes_every_image_and_resumes(tmp_path):
    (tmp_path / "in").mkdir()
    cells(tmp_path / "in/a.lif")
    makers.write_zarr(tmp_path / "in/b.zarr", bright(4), "yx")
    study = run_study(tmp_path / "in", tmp_path / "out", clusters=2, named_from=tmp_path / "in")
    rows = summary(tmp_path / "out")
    assert [row["file"] for row in rows] == ["a.lif#Series0", "a.lif#Series1", "a.lif#Series2", "b.zarr"]
    assert [row["folder"] for row in rows] == ["a_Series0/", "a_Series1/", "a_Series2/", "b/"]
    assert [float(row["fraction"]) for row in rows] == [0.25, 0.5, 0.75, 0.1]
    assert run_study(tmp_path / "in", tmp_path / "out", clusters=2).resumed == 4
    assert [each.file.path for each in read_study(study.folder).entries] == [
        each.path for each in study.inputs
    ]


@pytest.mark.parametrize("kind", ["lif", "zarr", "slices"])
def test_a_change_inside_is_noticed(tmp_path, kind):
    def write(width):
        if kind == "zarr":
            return makers.write_zarr(tmp_path / "a", bright(width), "yx", overwrite=True)
        return (
            cells(tmp_path / "a", (9, width))
            if kind == "lif"
            else numbered(tmp_path / "a", bright(width, [3]))
        )

    request = {"clusters": 2, "slices": kind == "slices"}
    run_study(write(10), tmp_path / "out", **request)
    with pytest.raises(InputError, match="was changed"):
        run_study(write(20), tmp_path / "out", **request)


def test_the_command_line_lists_and_chooses(tmp_path, capsys):
    path = cells(tmp_path / "a.lif")
    assert main(["list", str(path)]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == ["2", "a.lif#Series1", "40", "×", "20"]
    assert run(f"{path}#3", f"{path}#Series0", f"{path}#9", "-o", tmp_path / "out") == 1
    assert [row["fraction"] for row in summary(tmp_path / "out")] == ["0.75", "0.25", ""]
    assert "choose among Series0, Series1, Series2" in capsys.readouterr().err


def test_a_project_keeps_the_choice_and_finds_the_file_again(tmp_path):
    save_project(segment(read_image(cells(tmp_path / "a.lif"), image=2), 2), project := tmp_path / "p.fcmseg")
    assert "pixels" not in json.loads(project.read_text())["image"]
    assert load_project(project).image.info.path.name == "a.lif#Series2"
    (tmp_path / "a.lif").rename(tmp_path / "b.lif")
    assert (load_project(project, tmp_path / "b.lif").labels == 2).mean() == 0.75
    cells(tmp_path / "a.lif", (10, 20, 31))
    with pytest.raises(ImageChanged):
        load_project(project)


def test_a_project_keeps_a_volume_and_its_spacing(tmp_path):
    (tmp_path / "old").mkdir()
    folder = numbered(tmp_path / "old/bone", bright(10, [4]))
    result = segment(read_image(folder, slices=True, spacing="1x1x3um"), 2)
    save_project(result, tmp_path / "old/p.fcmseg")
    with pytest.raises(InputError, match="is an input"):
        save_one(result, "labels", folder / "s2.tif")
    new = (tmp_path / "old").rename(tmp_path / "new")
    image = load_project(new / "p.fcmseg").image
    assert (image.planes, image.info.plane_spacing) == (4, 3)
    shutil.move(new / "bone", tmp_path)
    assert load_project(new / "p.fcmseg", tmp_path / "bone/s1.tif").image.info.plane_spacing == 3


@pytest.mark.parametrize("kind", ["dicom", "dicom files", "numbered"])
def test_a_volume_gets_totals_objects_and_stacked_masks(tmp_path, kind):
    volume = bright(0, [6])
    volume[1:4, 4:12, 5:15] = volume[2:6, 4:12, 25:35] = 200
    if kind == "numbered":
        given = [numbered(tmp_path / "scan", volume), "--slices", "--spacing", "2mm", "--pixel-size", "0.5mm"]
    else:
        given = [folder := makers.write_series(tmp_path / "scan", volume)]
        given = sorted(folder.iterdir()) if "files" in kind else given
    assert run(*given, "--connected", "2", "-o", tmp_path / "out") == 0
    (row,) = summary(tmp_path / "out")
    assert (row["planes"], float(row["volume"]), row["volume_unit"]) == ("6", 7 * 80 * 0.5, "mm³")
    with (tmp_path / "out/scan/objects.csv").open(encoding="utf-8-sig") as file:
        assert [float(each["volume"]) for each in csv.DictReader(file)] == [120, 160]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/scan/mask_02.tif") > 0, volume == 200)


def test_what_is_no_part_of_a_volume(tmp_path):
    makers.write_series(tmp_path, bright(9, [3]))
    makers.write_series(tmp_path, bright(9, [2]), series=2)
    makers.write_dicom(tmp_path / "scout", bright(9), series=3)
    names = [each.path.name.removeprefix(tmp_path.name) for each in find_inputs([tmp_path]).inputs]
    assert names == ["#Series 1", "#Series 2", "scout"]
    some = [tmp_path / "IM10", tmp_path / "IM137"]
    assert [each.path for each in find_inputs(some).inputs] == some
    with pytest.raises(InputError, match="no numbered slices"):
        find_inputs([tmp_path / "scout"], slices=True)


def test_unread_formats_in_a_folder_are_refused_by_name(tmp_path, capsys):
    folder = numbered(tmp_path / "in", bright(9, [1]))
    for name in ("cells.oib", "s0.nef", "notes.pdf"):
        (folder / name).write_bytes(bytes(99))
    assert run(folder, "-o", tmp_path / "out") == 1
    failed, done = summary(tmp_path / "out")
    assert "is an Olympus FluoView file" in failed["message"] and done["status"] == "ok"
    said = capsys.readouterr().err
    assert "s0.nef, a camera RAW file" in said and "notes.pdf, a PDF document" in said


def test_names_stay_apart():
    names = [
        each.name for each in distinctly_named([Member(name, list) for name in ("a", "A", "a (1)", "", "4")])
    ]
    assert len({name.casefold() for name in names}) == 5


WRITERS = {
    "czi": lambda path: makers.write_czi(path, [makers.czi_tile(bright(9), S=s) for s in range(2)]),
    "nd2": lambda path: makers.write_nd2(path, bright(9, [2, 2])[..., None], "PZ"),
    "lif": cells,
    "mrc": lambda path: makers.write_mrc(path, bright(9, [2]), is_stack=True),
    "dm": lambda path: makers.write_dm(path, [makers.dm_image(bright(9), name=makers.OPERATOR)]),
    "zarr": lambda path: makers.write_zarr(path, bright(9), "yx"),
    "slide": lambda path: makers.write_slide(path, bright(9)[..., None].repeat(3, 2)),
    "series": lambda path: [makers.write_series(path, bright(9, [2]), number) for number in (1, 2)],
}


@pytest.mark.parametrize("kind", WRITERS)
def test_no_export_names_the_operator(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "a")
    kinds = ",".join(name for name in KINDS if name != "regions")
    assert run(path, "--export", kinds, "--connected", "2", "--report", "--xlsx", "-o", tmp_path / "out") == 0
    save_project(segment(read_image(path), 2), tmp_path / "out/p.fcmseg")
    for file in filter(lambda file: file.is_file(), (tmp_path / "out").rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                data = b"".join(map(archive.read, archive.namelist()))
        assert b"Quixote" not in data.replace(b"\0", b"") + bytes(file), file
