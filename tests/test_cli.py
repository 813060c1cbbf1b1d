import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from fcm_seg import load_model, read_image, segment
from fcm_seg.cli import main
from fcm_seg.files.project import save_project
from fcm_seg.settings import DECLARATIONS
from tests.files.helpers import blobs, contents, pixels_of, save, table
from tests.pictures import bands


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `fcm-seg segment` beside a.png, and gives its status and what it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fcm_seg.cli._LOG_INTERVAL", float("inf"))  # a slow run would report progress
    save(tmp_path / "a.png")

    def run(line):
        try:
            status = main(["segment", *line.split()])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_the_main_job(run, tmp_path):
    status, said, warned = run("a.png -o out --clusters 3 --pixel-size 0.5x2um")
    assert (status, warned) == (0, "") and "33.33%  Class 1" in said
    np.testing.assert_array_equal(pixels_of(tmp_path / "out" / "a" / "labels.png"), bands()[1])
    row = table(tmp_path / "out" / "summary.csv")[0]
    keys = ("file", "status", "class", "name", "pixels", "area", "unit")
    assert [row[key] for key in keys] == ["a.png", "ok", "1", "Class 1", "2400", "2400", "µm²"]


def test_every_setting_has_an_option(run, tmp_path):
    described = run("--help")[1]
    assert all(f"--{name.replace('_', '-')}" in described for name in DECLARATIONS)
    save(tmp_path / "b.png", blobs())
    run("b.png -o out --preset plain --clusters auto --channels 0,2 --standardise --fuzziness 1.5 --no-exact")
    settings = load_model(tmp_path / "out" / "b" / "model.json").settings
    assert (settings.clusters, settings.channels, settings.standardise, settings.fuzziness) == (
        None,
        (0, 2),
        True,
        1.5,
    )
    assert settings.smoothing == 0  # the preset's


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gone.png -o out", "does not exist"),
        ("~gone.png -o out", "does not exist"),
        ("text.png -o out", "text.png"),
        ("*.jpg -o out", "No image matches"),
        ("a.png", "-o/--output"),
        ("a.png -o a.png", "is a file, not a folder"),
        ("a.png -o out --clusters 1", "from 2 to 64"),
        ("a.png -o out --clusters many", "from 2 to 64"),
        ("a.png -o out --fuzziness 1", "fuzziness must be"),
        ("a.png -o out --fuzziness nan", "fuzziness must be"),
        ("a.png -o out --preset best", "one of classes"),
        ("a.png -o out --channels 4", "no channel 4"),
        ("a.png -o out --export mask", "no export kind"),
        ("a.png -o out --model a.png", "not an fcm-seg project or model"),
        ("a.png -o out --model gone.json", "Cannot read"),
        ("a.png -o out --marks small.png", "The marks are 9 × 9"),
        ("a.png -o out --include small.png", "images of 9 × 9"),
        ("a.png -o out --reference ~gone.png", "no file or folder ~gone.png"),
        ("a.png -o out --pixel-size 3", "with its unit"),
        ("a.png -o out --pixel-size 1,000nm", "type 1000 or 1.000"),
        ("a.png -o out --pixel-size 2x0um", "above 0"),
        ("a.png -o out --white-level 4,095", "type 4095 or 4.095"),
        ("a.png -o out --speck-size 1.000", "whole number"),
        ("a.png -o out --softness 0_5", "not a number"),
        ("a.png -o out --nonsense", "--nonsense"),
    ],
)
def test_bad_input_gets_one_sentence(run, tmp_path, line, cause):
    (tmp_path / "text.png").write_text("no picture")
    save(tmp_path / "small.png", np.ones((9, 9), np.uint8))
    status, said, warned = run(line)
    assert status and not said and cause in warned
    assert warned.count("\n") == 1 and warned.endswith(".\n")


@pytest.mark.parametrize(("size", "area"), [("0,5x2um", 1), ("1/4um", 1 / 16), ("2e1nm", 400)])
def test_numbers_take_a_decimal_comma_or_a_quotient(run, tmp_path, size, area):
    assert run(f"a.png -o out --clusters 3 --fuzziness 1,5 --pixel-size {size}")[0] == 0
    row = table(tmp_path / "out/summary.csv")[0]
    assert float(row["area"]) == pytest.approx(int(row["pixels"]) * area)
    assert load_model(next(tmp_path.glob("out/**/model.json"))).settings.fuzziness == 1.5


@pytest.mark.parametrize(("unit", "symbol"), [("micrometres", "µm"), ("Angstrom", "Å"), ("cubit", "cubit")])
def test_units_may_be_spelled_out(run, tmp_path, unit, symbol):
    assert run(f"a.png -o out --clusters 3 --pixel-size 2{unit}")[0] == 0
    assert table(tmp_path / "out/summary.csv")[0]["unit"] == f"{symbol}²"


def test_other_settings_need_overwrite(run, tmp_path):
    run("a.png -o out --clusters 3")
    before = contents(tmp_path)
    assert "by an earlier run" in run("a.png -o out --clusters 3")[1]
    status, _, warned = run("a.png -o out --clusters 2")
    assert status == 1 and "--overwrite" in warned and contents(tmp_path) == before
    assert run("a.png -o out --clusters 2 --overwrite")[0] == 0
    assert not (tmp_path / "out" / "a" / "mask_03.png").exists()


def test_one_bad_file_sets_the_status_and_the_rest_finish(run, tmp_path):
    (tmp_path / "=bad.png").write_text("no picture")
    status, said, warned = run(". -o out --clusters 3")
    assert status == 1 and "1 of 2" in said and "=bad.png" in warned
    rows = table(tmp_path / "out" / "summary.csv")
    assert [(row["file"], row["status"]) for row in rows[:2]] == [("'=bad.png", "failed"), ("a.png", "ok")]


def test_notices_are_shown_unless_quiet(run, tmp_path):
    save(tmp_path / "two.png", bands((0, 255), noise=0)[0])
    assert "two.png: " in run("two.png -o out --clusters 3")[2]
    assert run("two.png -o quiet --clusters 3 -q") == (0, "", "")


def test_marks_and_areas_come_from_pictures(run, tmp_path):
    marks, bar = np.zeros((60, 120), np.uint8), np.zeros((60, 120), bool)
    marks[10:14, 100:110], marks[10:14, 10:20], marks[10:14, 50:60], bar[50:] = 1, 2, 2, True
    save(tmp_path / "marks.png", marks), save(tmp_path / "bar.png", bar), save(tmp_path / "keep.png", ~bar)
    for area in ("--exclude bar.png", "--include keep.png"):
        assert run(f"a.png -o out --overwrite --marks marks.png {area}")[0] == 0
        expected = np.where(bands()[1] == 3, 1, 2) * ~bar
        np.testing.assert_array_equal(pixels_of(tmp_path / "out" / "a" / "labels.png"), expected)


def test_a_tilde_is_the_home_folder_in_every_option(run, tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    truth = bands()[1].astype(np.uint8)
    save(tmp_path / "marks.png", truth)
    save(tmp_path / "area.png", (truth == 1) * np.uint8(255))
    assert run("~ -o ~/out --marks ~/marks.png --exclude ~/area.png")[0] == 0
    np.testing.assert_array_equal(pixels_of(tmp_path / "out/a/labels.png") == 0, truth == 1)


def test_a_project_is_an_input_or_a_model(run, tmp_path):
    marks = np.zeros((60, 120), np.uint8)
    marks[5, 5] = 3
    image = read_image(tmp_path / "a.png")
    result = segment(image, 3).model.apply(image, marks=marks)
    save_project(result, tmp_path / "work.fcmseg")
    save(tmp_path / "b.png")
    assert run("work.fcmseg -o one")[0] == run("a.png b.png -o two --model work.fcmseg")[0] == 0
    for own in (tmp_path / "one" / "work", tmp_path / "two" / "a"):
        np.testing.assert_array_equal(pixels_of(own / "labels.png"), result.labels)
    np.testing.assert_array_equal(pixels_of(tmp_path / "two" / "b" / "labels.png"), bands()[1])
    save(tmp_path / "a.png", bands(seed=1)[0])
    assert "has changed" in run("work.fcmseg -o one")[2]


@pytest.mark.parametrize("arguments", [["--help"], ["segment", "--help"], ["--version"]])
def test_help_imports_nothing_slow(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fcm_seg", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0 and "fcm-seg" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "numba", "PySide6", "matplotlib"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_process_resumes(run, tmp_path, stop):
    picture = save(tmp_path / "in" / "0.png", np.tile(blobs(), (2, 2, 1))).read_bytes()
    for index in range(1, 60):
        (tmp_path / "in" / f"{index}.png").write_bytes(picture)
    segment(blobs(), 3).model.save(tmp_path / "model.json")
    line = "in --model model.json -o out"
    process = subprocess.Popen(
        [sys.executable, "-m", "fcm_seg", "segment", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may start us with it ignored
    )
    while process.poll() is None and len(list(tmp_path.glob("out/*/model.json"))) < 3:
        time.sleep(0.005)
    process.send_signal(getattr(signal, stop))
    warned = process.communicate()[1]
    assert process.returncode == (130 if stop == "SIGINT" else -9) and "Traceback" not in warned
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/*/model.json")}
    assert run(line)[0] == run("in --model model.json -o straight")[0] == 0
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert contents(tmp_path / "out") == contents(tmp_path / "straight")
    assert not list(tmp_path.rglob(".fcm-seg-partial*"))
