"""Open files, second runs, crashes, and inputs that were changed or copied."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import count

import pytest

from fcm_seg import InputError, read_image, run_study, segment
from fcm_seg.atomic import FileInUse
from fcm_seg.batch.job import run_job
from fcm_seg.batch.planning import plan_study
from fcm_seg.files import versions
from fcm_seg.files.locking import LOCK_NAME, FolderInUse
from fcm_seg.files.project import save_project
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.edits import add_mark, exclude
from fcm_seg.segmentation.fitting import solve
from tests.batch.test_study import leaf, lesions
from tests.files.helpers import contents, number_files_zero, rewrite_in_place, save, table, visible
from tests.open_files import failing_move

PATCH = Stroke(1, ((0, 0), (19, 0), (19, 59), (0, 59)), filled=True)


@pytest.fixture(scope="module")
def model():
    return segment(leaf(20), 2).model


@pytest.fixture
def leaves(tmp_path):
    for share in (10, 50):
        save(tmp_path / "study" / "leaves" / f"{share}.bmp", leaf(share, share))
    return tmp_path / "study" / "leaves"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study" / "out"


@pytest.fixture
def read_whole(monkeypatch):
    """The names of the inputs that get checksummed."""
    seen, checksum = [], versions.checksum
    monkeypatch.setattr(
        versions, "checksum", lambda path, *rest: seen.append(path.name) or checksum(path, *rest)
    )
    return seen


def save_correction(study):
    """Of the first image, where version 0.1 saved it."""
    job = next(iter(study.outcomes))
    document = replace(job.document()[0], marks_correct_model=True)
    save_project(solve(add_mark(document, PATCH)), job.folder / "correction-0123abcd.fcmseg")


def correct_first(study):
    save_correction(study)
    study.run()


def test_an_open_summary_stops_a_run_before_it_changes_anything(leaves, out):
    run_study(leaves, out, clusters=3)
    before = contents(out)
    with (out / "summary.csv").open("rb"), pytest.raises(FileInUse, match=r"summary\.csv is open in"):
        run_study(leaves, out, clusters=2, overwrite=True)
    assert contents(out) == before
    run_study(leaves, out, clusters=2, overwrite=True)
    assert lesions(out) == [0.1, 0.5]


@pytest.mark.parametrize("each", [False, True])
def test_a_study_does_not_remove_an_export_unasked(leaves, each):
    segment(read_image(leaves / "10.bmp"), 2).export(leaves)
    before = contents(leaves)
    with pytest.raises(InputError, match="already holds the export of an image"):
        run_study(leaves, leaves, clusters=2, each=each)
    assert contents(leaves) == before
    assert run_study(leaves, leaves, clusters=2, each=each, overwrite=True).count("ok") == 2


def test_a_summary_that_is_opened_during_a_run_costs_no_image(leaves, out, model):
    with ExitStack() as spreadsheet:

        def watch(status):
            if status.stage == "segmenting":
                spreadsheet.enter_context((out / "summary.csv").open("rb"))

        with pytest.raises(FileInUse, match=r"summary\.csv is open in .* are kept"):
            run_study(leaves, out, model=model, watch=watch)
    assert run_study(leaves, out, model=model).resumed == 2 and lesions(out) == [0.1, 0.5]


def test_an_open_mask_fails_its_image_alone(leaves, out, model):
    run_study(leaves, out, clusters=3)
    before = contents(out / "10")
    with (out / "10" / "mask_02.png").open("rb"):
        first, second = run_study(leaves, out, model=model, overwrite=True).outcomes.values()
    assert "mask_02.png is open in" in first.message and second.status == "ok"
    assert contents(out / "10") == before
    assert run_study(leaves, out, model=model, overwrite=True).resumed == 1 and lesions(out) == [0.1, 0.5]


def test_a_failure_at_any_move_puts_an_images_results_back(leaves, out, model, monkeypatch):
    run_study(leaves, out, clusters=3)
    before, job = contents(out / "10"), next(iter(plan_and_stop(leaves, out, model).outcomes))
    for number in count():
        with monkeypatch.context() as patch:
            failing_move(patch, number, OSError(errno.EIO, "Input/output error"))
            if run_job(job)[0].status == "ok":
                break
            assert contents(out / "10") == before
    assert number > 2 * len(visible(out / "10")) and "mask_03.png" not in visible(out / "10")


def plan_and_stop(leaves, out, model):
    study = plan_study(leaves, out, model=model)
    study.run(overwrite=True, runner=lambda *_: None)
    return study


def test_a_run_that_is_killed_at_any_move_is_resumed_unasked(leaves, out, model, monkeypatch):
    study, move, numbers = run_study(leaves, out, model=model), os.replace, count()

    def copying(source, target):
        move(source, target)
        copy = out.with_name(f"killed-{next(numbers)}")
        shutil.copytree(out, copy, ignore=shutil.ignore_patterns(LOCK_NAME))  # Windows would not read it
        for lock in out.rglob(LOCK_NAME):
            (copy / lock.relative_to(out)).touch()

    save_correction(study)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copying)
        study.run()
    killed = list(out.parent.glob("killed-*"))
    assert len(killed) > 2 * len(visible(out / "50"))
    for folder in killed:
        run_study(leaves, folder, model=model)
        assert contents(folder).keys() == contents(out).keys()
        assert all(
            data == (out / path).read_bytes()
            for path, data in contents(folder).items()
            if path.name[0] != "."
        )


def test_a_second_run_is_refused(leaves, out, model):
    study, tried = plan_study(leaves, out, model=model), []

    def watch(status):
        if status.finished == 2 and not tried:
            with ThreadPoolExecutor(1) as other:
                tried.append(other.submit(run_study, leaves, out, clusters=3, overwrite=True).exception())

    study.run(watch=watch)
    assert isinstance(tried[0], FolderInUse)
    assert lesions(out) == [0.1, 0.5] and not list(out.rglob("*.lock"))


def test_a_damaged_correction_is_named_and_its_results_stay(leaves, out, model):
    study = run_study(leaves, out, model=model)
    correct_first(study)
    (path,) = out.rglob("*.fcmseg")
    path.write_bytes(path.read_bytes()[:100])
    before = contents(out / "10")
    first, _ = run_study(leaves, out, model=model).outcomes.values()
    assert f"{path.name} is damaged" in first.message and contents(out / "10") == before


def test_a_correction_made_without_the_excluded_area_is_left_out(leaves, out, model):
    strip = Stroke(1, ((50, 0), (99, 0), (99, 59), (50, 59)), filled=True)
    correct_first(run_study(leaves, out, model=model))
    assert lesions(out) == [0.2, 0.5]
    run_study(leaves, out, model=solve(exclude(model.apply(leaf(20)).document, strip)), overwrite=True)
    assert lesions(out) == [0.2, 1] and "left out" in table(out / "summary.csv")[0]["message"]


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("has_change_time", [False, True])
def test_other_content_of_the_same_size_and_time_is_a_change(
    leaves, out, model, monkeypatch, pooled, has_change_time
):
    if not has_change_time:  # as on Windows
        signature = versions.signature
        monkeypatch.setattr(versions, "signature", lambda path: "-".join(signature(path).split("-")[::3]))
    request = {"clusters": 2} if pooled else {"model": model}
    run_study(leaves, out, **request)
    rewrite_in_place(leaves / "50.bmp", leaf(70))
    with pytest.raises(InputError, match=r"before 50\.bmp was changed"):
        run_study(leaves, out, **request)
    assert run_study(leaves, out, **request, overwrite=True).resumed == (not pooled)
    assert lesions(out) == [0.1, 0.7]


def test_overwriting_trusts_no_signature(leaves, out, model, monkeypatch):
    monkeypatch.setattr(versions, "signature", lambda path: "the same")
    run_study(leaves, out, model=model)
    rewrite_in_place(leaves / "50.bmp", leaf(70))
    assert run_study(leaves, out, model=model, overwrite=True).resumed == 1 and lesions(out) == [0.1, 0.7]


@pytest.mark.parametrize("pooled", [False, True])
def test_a_copied_study_is_resumed_and_its_images_are_read_once(leaves, out, model, read_whole, pooled):
    request = {"clusters": 2} if pooled else {"model": model}
    correct_first(run_study(leaves, out, **request))
    copy = shutil.copytree(out.parent, out.parent.with_name("copy"), copy_function=shutil.copyfile)
    for expected in (["10.bmp", "50.bmp"], []):
        read_whole.clear()
        assert run_study(copy / "leaves", copy / "out", **request).resumed == 2
        assert read_whole == expected and lesions(copy / "out") == [0.2, 0.5]


def test_a_copied_study_of_projects_follows_the_copied_images(leaves, out):
    save_project(segment(read_image(leaves / "10.bmp"), 2), leaves / "10.fcmseg")
    run_study(leaves / "10.fcmseg", out)
    copy = shutil.copytree(out.parent, out.parent.with_name("copy"), copy_function=shutil.copyfile)
    assert run_study(copy / "leaves" / "10.fcmseg", copy / "out").resumed == 1
    rewrite_in_place(copy / "leaves" / "10.bmp", leaf(70))
    run_study(copy / "leaves" / "10.fcmseg", copy / "out")
    assert "has changed" in table(copy / "out" / "summary.csv")[0]["message"]


def test_a_drive_that_numbers_no_files(leaves, out, model, monkeypatch, tmp_path):
    save(leaves / "day 2" / "deeper" / "70.bmp", leaf(70))
    model.save(tmp_path / "model.json")
    number_files_zero(monkeypatch)
    for resumed in (0, 3):
        assert run_study(leaves, out, model=tmp_path / "model.json", recursive=True).resumed == resumed
        assert lesions(out) == [0.1, 0.5, 0.7]
