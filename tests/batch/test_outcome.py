import numpy as np
import pytest
import tifffile

from fcm_seg import read_image, run_study, segment
from fcm_seg.batch.review import doubts
from fcm_seg.files.writing import streaming
from fcm_seg.measuring.table import class_table
from tests.batch.test_stacks import cone, save_stack
from tests.files.helpers import blobs, pixels_of, save, table

RELEASED = (
    "file,status,class,name,pixels,fraction,area,unit,planes,volume,volume_unit,misfit,corrected,folder"
)


@pytest.mark.parametrize("kinds", ["labels", "labels,entropy,cutouts,objects"])
@pytest.mark.parametrize("settings", [{}, {"preset": "regions"}, {"speck_size": 30}])
def test_a_study_has_the_windows_table(tmp_path, monkeypatch, settings, kinds):
    monkeypatch.setattr(streaming, "_STRIP_PIXELS", 7000)
    path, include = save(tmp_path / "a.png", blobs()), np.ones((150, 200), bool)
    include[40:60, :130] = False
    result = segment(read_image(path), 3, include=include, **settings)
    study = run_study(path, tmp_path / "out", model=result, kinds=kinds)
    (outcome,) = study.outcomes.values()
    assert list(outcome.classes) == class_table(result)
    np.testing.assert_array_equal(pixels_of(tmp_path / "out" / "a" / "labels.png"), result.labels)
    assert (tmp_path / "out" / "a" / "methods.txt").read_text("utf-8") == result.describe()
    for written, row in zip(table(study.summary_path), outcome.classes, strict=True):
        assert written.pop("check") == doubts({0: outcome}).get(0, "")
        assert [written.pop(name) for name in ("exposure_gain", "exposure_offset")] == ["1", "0"]
        assert (
            ",".join(written) == f"{RELEASED},message,objects,undecided,counted,mean_red,mean_green,mean_blue"
        )
        assert written.pop("counted") == row.counted == "connected"
        numbers = [float(cell) for cell in list(written.values())[-5:]]
        assert numbers == pytest.approx([row.objects, row.undecided, *row.means])


def test_a_stack_has_each_planes_table_and_their_totals(tmp_path):
    pixels, truth = cone()
    path = save_stack(tmp_path / "z.tif", pixels)
    study = run_study(path, tmp_path / "out", clusters=2)
    bright = table(study.summary_path)[1]
    assert (float(bright["mean_grey"]), bright["objects"]) == (pytest.approx(pixels[truth].mean()), "1")
    planes = table(tmp_path / "out" / "z" / "planes.csv")[1::2]
    assert [row["objects"] for row in planes] == list("011111") and planes[0]["mean_grey"] == ""
    assert float(planes[3]["mean_grey"]) == pytest.approx(pixels[3][truth[3]].mean())


def test_each_image_fills_the_columns_of_its_own_channels(tmp_path):
    save(tmp_path / "in" / "colour.png", blobs())
    tifffile.imwrite(tmp_path / "in" / "grey.tif", blobs()[..., 0])
    (tmp_path / "in" / "broken.png").write_text("no picture")
    rows = table(run_study(tmp_path / "in", tmp_path / "out", clusters=2, each=True).summary_path)
    filled = [(bool(row["mean_red"]), bool(row["mean_grey"])) for row in rows]
    assert filled == [(False, False), *[(True, False)] * 2, *[(False, True)] * 2]
