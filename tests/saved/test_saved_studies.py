"""Studies that another version ran. Those in `1/studies.zip` are version 0.1's, with one correction each."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

from fcm_seg import InputError, PixelSize, run_study, save_project
from fcm_seg.batch import configuration
from fcm_seg.batch.reopening import read_study
from fcm_seg.batch.summary import read_note
from fcm_seg.files.folders import read_record, replace_note
from fcm_seg.segmentation.fitting import solve
from fcm_seg.settings import Settings
from tests.batch.test_study import leaf, lesions
from tests.files.helpers import contents, table

STUDIES = {
    "frozen": ({"model": "model.json"}, [0.2, 0.3]),
    "half": ({"model": "half.fcmseg"}, [0.4, 0.6]),
    "pooled": ({"clusters": 2}, [0.2, 0.3]),
    "each": ({"clusters": 2, "each": True}, [0.2, 0.3]),
}


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parent / "1" / "studies.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def upgrade(monkeypatch):
    """Change every fingerprint of settings and models, as a new setting or format does."""
    monkeypatch.setattr(Settings, "__repr__", lambda self, old=Settings.__repr__: old(self) + "more")
    encode = configuration.encode_model
    monkeypatch.setattr(configuration, "encode_model", lambda model: encode(model) + b" ")


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", STUDIES)
def test_a_study_is_done_again_unasked_with_its_correction(name, overwrite, monkeypatch):
    (request, expected), out = STUDIES[name], Path(name)
    for _ in range(2):
        study = run_study("leaves", out, **request, overwrite=overwrite)
        assert study.resumed == 0 and lesions(out) == expected and (out / "30" / "methods.txt").exists()
        assert [row["corrected"] for row in table(out / "summary.csv")[::2]] == ["yes", "no"]
        assert run_study("leaves", out, **request).resumed == 2
        upgrade(monkeypatch)


@pytest.mark.parametrize(
    ("name", "request_"),
    [
        ("frozen", {"model": "half.fcmseg"}),
        ("pooled", {"clusters": 3}),
        ("each", {"clusters": 2, "each": True, "fuzziness": 1.5}),
        ("each", {"clusters": 2}),
    ],
)
def test_other_classes_are_still_refused_and_leave_the_correction_out(name, request_):
    out = Path(name)
    before = contents(out)
    with pytest.raises(InputError, match="other settings"):
        run_study("leaves", out, **request_)
    assert contents(out) == before
    first, _ = run_study("leaves", out, **request_, overwrite=True).outcomes.values()
    assert not first.corrected and "correction was left out" in first.message


@pytest.mark.parametrize("name", ["frozen", "half", "pooled"])
def test_a_study_opens_as_a_project_with_its_corrections_and_its_excluded_area(name):
    before = contents(Path(name))
    save_project(solve(read_study(Path(name))), "study.fcmseg")
    run_study("study.fcmseg", "again")
    assert lesions(Path("again")) == lesions(Path(name)) == STUDIES[name][1]
    assert [row["corrected"] for row in table(Path("again/summary.csv"))[::2]] == ["yes", "no"]
    assert contents(Path(name)) == before


def test_a_study_with_a_model_for_each_image_opens_with_its_marks_for_one_fit():
    document = read_study(Path("each"))
    assert document.model is None and document.settings.clusters == 2
    assert [bool(each.marks) for each in document.listed] == [True, False]


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_study_opens_with_its_failures_and_the_scale_that_overruled_its_files(is_recorded):
    Path("in").mkdir()
    for name in "a", "b":
        tifffile.imwrite(f"in/{name}.tif", leaf(20), imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    Path("in/c.tif").write_bytes(b"cut short")
    run_study("in", "out", clusters=2, pixel_size=PixelSize(2, 2, "mm"), exclude=np.eye(*leaf(20).shape[:2]))
    if not is_recorded:  # as by version 0.1
        record = read_record(Path("out"))
        replace_note(Path("out"), record, {"folders": read_note(Path("out")).folders})
    document = read_study(Path("out"))
    assert [each.name for each in document.listed] == ["a.tif", "b.tif", "c.tif"]
    result = solve(document.showing(1))
    assert result.pixel_size == (2, 2, "mm") and not result.labels.diagonal().any()
