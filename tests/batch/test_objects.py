import numpy as np
import openpyxl
import pytest
from PIL import Image

from fcm_seg import load_model
from fcm_seg.batch.planning import run_study
from fcm_seg.cli import main
from fcm_seg.objects.counting import Counting
from tests.files.helpers import table
from tests.objects.pictures import DISCS, balls, photographed, stack


@pytest.fixture
def images(tmp_path):
    (tmp_path / "in").mkdir()
    for name, count in (("=a", 6), ("b", 5)):
        Image.fromarray(photographed(balls((120, 140), DISCS[:count]))).save(tmp_path / "in" / f"{name}.png")
    return tmp_path / "in"


def command(images, *options):
    return main(["segment", str(images), "-o", str(images.parent / "out"), "--clusters", "2", *options])


def counts(folder):
    return [(row["objects"], row["counted"]) for row in table(folder / "summary.csv") if row["class"] == "2"]


@pytest.mark.parametrize("options", [(), ("--each",)])
def test_a_study_counts_and_lists_all_its_objects(images, tmp_path, options):
    assert command(images, "--split", "2", "--xlsx", "--pixel-size", "0.5um", *options) == 0
    out = tmp_path / "out"
    assert counts(out) == [("6", "split"), ("5", "split")]
    assert float(table(out / "summary.csv")[1]["d50"]) == pytest.approx(12, rel=0.03)
    rows = table(out / "objects.csv")
    assert [row.pop("file")[-5:] for row in rows] == ["a.png"] * 6 + ["b.png"] * 5
    assert rows[6:] == table(out / "b/objects.csv")
    header, first, *_ = openpyxl.load_workbook(out / "objects.xlsx").active.values
    cells = dict(zip(header, first, strict=True))
    assert (cells["pixels"], cells["touches_edge"]) == (int(rows[0]["pixels"]), False)
    assert "Touching objects of Class 2 were separated" in (out / "b/methods.txt").read_text()


def test_the_model_carries_the_choice_and_another_choice_is_another_study(images, tmp_path):
    command(images, "--split", "Class 2", "--smallest", "10", "--without-edge")
    model = load_model(tmp_path / "out/model.json")
    assert model.classes[1].counting == Counting(smallest=10, at_edge=False)
    run_study(images, tmp_path / "again", model=model)
    assert counts(tmp_path / "again") == counts(tmp_path / "out")
    assert run_study(images, tmp_path / "again", model=model).resumed == 2
    assert command(images, "--connected", "2") == 1
    assert command(images, "--connected", "2", "--overwrite") == 0
    assert counts(tmp_path / "out") == [("3", "connected"), ("2", "connected")]


def test_a_table_of_all_objects_never_outlives_its_run(images, tmp_path):
    run_study(images, tmp_path / "out", clusters=2, kinds="objects")
    assert (tmp_path / "out/objects.csv").exists()
    run_study(images, tmp_path / "out", clusters=2)
    assert not (tmp_path / "out/objects.csv").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--split", "3"), "no class 3"),
        (("--split", "pores"), "no class pores"),
        (("--smallest", "4"), "which class"),
        (("--split", "2", "--splitting", "7"), "from 0 to 1"),
        (("--split", "2", "--smallest", "2um", "--largest", "40"), "same unit"),
        (("--split", "2", "--smallest", "2um"), "pixel size"),
    ],
)
def test_bad_requests_name_their_cause(images, options, cause, capsys):
    assert command(images, *options) == 1
    assert cause in capsys.readouterr().err


def test_a_stacks_summary_counts_in_three_dimensions(tmp_path):
    truth = balls((40, 30, 60), [(11, 15, 15), (28, 15, 15), (20, 15, 45)], 10)
    path = stack(tmp_path, photographed(truth), spacing=0.5).image.info.path
    for name, counting, count in (("connected", None, "2"), ("split", {2: Counting()}, "3")):
        run_study(path, tmp_path / name, clusters=2, counting=counting)
        assert counts(tmp_path / name) == [(count, name)]
        planes = [row for row in table(tmp_path / name / "stack/planes.csv") if row["class"] == "2"]
        assert np.array([row["objects"] for row in planes])[[0, 5, 15]].tolist() == ["0", "1", "2"]
