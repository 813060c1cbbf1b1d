"""Results count only the sample, in Python, in studies and from saved files."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from fcm_seg import InputError, load_model, load_project, read_image, run_study, save_project, segment
from fcm_seg.cli import main
from fcm_seg.display.scale import clear_bottom
from fcm_seg.files.reading.format_1 import read_as_format_1
from fcm_seg.imaging.source import NotSample
from fcm_seg.imaging.window import Window
from tests.files.helpers import table
from tests.not_sample.pictures import BAR, micrograph, saved, with_bar

SENTENCE = f"The data bar (bottom {BAR} rows) was left out as not sample."


def test_the_bar_is_left_out_and_that_is_said():
    result = segment(with_bar(micrograph()), 2)
    assert not result.labels[-BAR:].any() and np.mean(result.labels[:-BAR] == 1) == pytest.approx(
        0.1, abs=0.005
    )
    assert SENTENCE in result.notices and SENTENCE in result.describe()
    assert "Excluded areas" not in result.describe()


def test_it_can_be_counted():
    pixels = with_bar(micrograph())
    for result in (
        segment(pixels, 2, sample_only=False),
        segment(pixels, 2).model.apply(pixels, sample_only=False),
    ):
        assert result.labels.all() and "data bar" not in result.describe() + "".join(result.notices)


def test_an_included_area_adds_to_it():
    include = np.indices((340, 400))[1] < 200
    labels = segment(with_bar(micrograph()), 2, include=include).labels
    assert labels[:-BAR, :200].all() and np.count_nonzero(labels) == 300 * 200


def test_a_class_that_is_marked_only_on_the_bar_is_kept():
    pixels, marks = with_bar(micrograph()), np.zeros((340, 400), np.uint8)
    marks[:40][pixels[:40] < 80], marks[:40][pixels[:40] > 150], marks[334:338, 10:100] = 1, 2, 3
    result = segment(pixels, marks=marks)
    assert len(result.numbers) == 3 and any("excluded area" in each for each in result.notices)


def test_each_image_of_a_study_has_its_own(tmp_path):
    (folder := tmp_path / "in").mkdir()
    saved(with_bar(micrograph(0)), folder / "a.png")
    saved(with_bar(micrograph(1), 255, 0, framed=True), folder / "b.jpg", quality=95)
    saved(micrograph(2, (340, 400)), folder / "c.png")
    run_study(folder, tmp_path / "out", clusters=2)
    rows = table(tmp_path / "out/summary.csv")[::2]
    assert [float(row["fraction"]) for row in rows] == pytest.approx([0.1] * 3, abs=0.005)
    assert [row["message"] for row in rows] == [SENTENCE, SENTENCE, ""]

    model = str(tmp_path / "out/a/model.json")
    assert (
        main(["segment", str(folder), "-o", str(tmp_path / "all"), "--model", model, "--no-sample-only"]) == 0
    )
    assert sum(int(row["pixels"]) for row in table(tmp_path / "all/summary.csv")) == 3 * 340 * 400


def test_a_resumed_study_follows_a_sidecar(tmp_path):
    (folder := tmp_path / "in").mkdir()
    saved(micrograph(), folder / "a.png")
    areas = []
    for marker in (None, "100um", "200um", None):
        jeol = f"$$SM_MICRON_BAR 100\n$$SM_MICRON_MARKER {marker}\n"
        (folder / "a.txt").write_text(jeol if marker else "Etched for a minute")
        if areas:
            with pytest.raises(InputError, match="was changed"):
                run_study(folder, tmp_path / "out", clusters=2)
        run_study(folder, tmp_path / "out", clusters=2, overwrite=True)
        areas.append(sum(float(row["area"] or 0) for row in table(tmp_path / "out/summary.csv")))
    assert areas[1:] == pytest.approx([120_000, 480_000, areas[0]])


def test_a_model_of_format_1_counts_the_bar():
    model = load_model(Path(__file__).parents[1] / "saved/1/plain.json")
    assert model.is_format_1 and model.apply(np.dstack([with_bar(micrograph())] * 3)).labels.all()


def test_saved_files_of_format_1_keep_the_values_that_they_were_made_on(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(
        path, micrograph(), photometric="miniswhite", description="ImageJ=1.53t\n", metadata=None
    )
    before = segment(read_as_format_1(path), 2)
    assert np.array_equal(before.image.pixels, 255 - read_image(path).pixels)
    save_project(before, tmp_path / "a.fcmseg")
    assert "pixels" not in json.loads((tmp_path / "a.fcmseg").read_bytes())["image"]
    assert np.array_equal(load_project(tmp_path / "a.fcmseg").labels, before.labels)
    model = replace(before.model, is_format_1=True)
    assert np.array_equal(model.apply(read_image(path)).labels, before.labels)


def test_our_scale_bar_rises_over_what_it_would_cover():
    found = [NotSample("data bar", Window(90, 0, 100, 200)), NotSample("label", Window(75, 0, 85, 40))]
    assert [clear_bottom(found, left, left + 30, 100, 8) for left in (0, 150)] == [75, 90]
    assert clear_bottom(found, 0, 30, 60, 8) == 60
