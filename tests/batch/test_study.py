import gc
import shutil
import weakref
from dataclasses import replace

import numpy as np
import psutil
import pytest

from fcm_seg import InputError, PixelSize, load_model, read_image, segment
from fcm_seg.batch import configuration, pooling
from fcm_seg.batch.job import run_job
from fcm_seg.batch.planning import plan_study, run_study
from fcm_seg.errors import Cancelled
from fcm_seg.files.folders import WouldOverwrite
from fcm_seg.files.project import save_project
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.edits import add_mark, restyle
from fcm_seg.segmentation.fitting import solve
from fcm_seg.threads import thread_limit
from tests.files.helpers import blobs, contents, pixels_of, save, table, visible
from tests.pictures import GREEN, RED, bands


def leaf(lesion_columns, seed=0, shape=(60, 100), colour=RED):
    pixels = np.random.default_rng(seed).normal(GREEN, 3, (*shape, 3))
    pixels[:, :lesion_columns] += np.subtract(colour, GREEN)
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.fixture
def leaves(tmp_path):
    for seed, share in enumerate((0, 10, 30, 50)):
        save(tmp_path / "leaves" / f"{share:02}.png", leaf(share, seed))
    return tmp_path / "leaves"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that get decoded."""
    seen = []
    monkeypatch.setattr(configuration, "read_image", lambda path: seen.append(path.name) or read_image(path))
    return seen


def lesions(out):
    return [round(float(row["fraction"]), 2) for row in table(out / "summary.csv") if row["class"] == "1"]


def test_a_frozen_model_invents_no_lesion(leaves, out):
    run_study(leaves, out, model=segment(leaf(20), 2).model)
    assert lesions(out) == [0, 0.1, 0.3, 0.5]
    assert not pixels_of(out / "00" / "mask_01.png").any()
    assert visible(out) == ["00", "10", "30", "50", "summary.csv"]


@pytest.mark.parametrize("preset", ["classes", "regions", "plain"])
def test_without_a_model_one_is_pooled(leaves, out, preset):
    study = run_study(leaves, out, clusters=2, preset=preset)
    assert lesions(out) == pytest.approx([0, 0.1, 0.3, 0.5], abs=0.02)
    assert {path.read_bytes() for path in out.rglob("model.json")} == {(out / "model.json").read_bytes()}
    np.testing.assert_array_equal(
        study.model.prototypes.centres, load_model(out / "model.json").prototypes.centres
    )


def test_each_can_be_fitted_on_its_own(leaves, out):
    run_study(leaves, out, clusters=2, each=True)
    np.testing.assert_array_equal(pixels_of(out / "30" / "labels.png"), segment(leaf(30, 2), 2).labels)
    assert len({path.read_bytes() for path in out.rglob("model.json")}) == 4


def test_bad_files_get_a_row_and_leave_no_trace_in_the_model(leaves, out, tmp_path):
    run_study(leaves, tmp_path / "clean", clusters=2)
    save(leaves / "0-grey.png")  # it comes first, and is outnumbered
    (leaves / "20.png").write_bytes((leaves / "10.png").read_bytes()[:300])
    study = run_study([leaves, tmp_path / "gone.png", tmp_path / "*.tif"], out, clusters=2)
    assert (study.count("ok"), study.count("failed")) == (4, 4)
    reasons = [row["message"] for row in table(out / "summary.csv") if row["status"] == "failed"]
    for reason, cause in zip(
        reasons, ("channel", "cut short", "does not exist", "No image matches"), strict=True
    ):
        assert cause in reason
    assert (out / "model.json").read_bytes() == (tmp_path / "clean" / "model.json").read_bytes()


def test_an_empty_image_fails_and_does_not_spoil_the_pool(leaves, out):
    save(leaves / "0-clear.png", np.zeros((60, 100, 4), np.uint8))
    study = run_study(leaves, out, clusters=2)
    assert [outcome.status for outcome in study.outcomes.values()] == ["failed", *["ok"] * 4]
    assert lesions(out) == [0, 0.1, 0.3, 0.5]


def test_a_folder_of_nothing_but_bad_files(tmp_path, out):
    for name in "ab":
        (tmp_path / f"{name}.png").write_text("no picture")
    assert run_study(tmp_path, out).count("failed") == len(table(out / "summary.csv")) == 2


def test_an_unfamiliar_image_has_the_worst_misfit(leaves, out):
    save(leaves / "20.png", leaf(5, colour=(40, 60, 220)))
    study = run_study(leaves, out, model=segment(leaf(20), 2).model)
    misfits = {job.folder.name: outcome.misfit for job, outcome in study.outcomes.items()}
    assert misfits.pop("20") > 3 and all(0.7 < misfit < 1.4 for misfit in misfits.values())


def test_a_project_hands_on_names_exclusions_and_scale_but_not_marks(leaves, out, tmp_path):
    include, marks = np.ones((60, 100), bool), np.zeros((60, 100), np.uint8)
    include[50:], marks[5:9, 5:9], marks[5:9, 70:74] = False, 1, 2
    tuned = segment(read_image(leaves / "30.png"), marks=marks, include=include)
    document = replace(restyle(tuned, 1, name="=Lesion"), corrected_pixel_size=PixelSize(2, 2, "mm"))
    save_project(solve(document), tmp_path / "tuned.fcmseg")
    save(leaves / "small.png", leaf(10, shape=(40, 100)))
    run_study(leaves, out, model=tmp_path / "tuned.fcmseg")
    np.testing.assert_array_equal(pixels_of(out / "00" / "labels.png"), include * 2)
    rows = table(out / "summary.csv")
    assert [rows[2][key] for key in ("name", "pixels", "area", "unit")] == ["'=Lesion", "500", "2000", "mm²"]
    assert pixels_of(out / "small" / "labels.png").all()
    assert "Nothing was excluded" in rows[-1]["message"] and rows[-1]["unit"] == "px"


def test_a_cancelled_run_resumes_without_redoing_anything(leaves, out, tmp_path, reads):
    def two_only(jobs, finished, heartbeat):
        for job in jobs[:2]:
            finished(job, run_job(job)[0])
        raise Cancelled

    with pytest.raises(Cancelled):
        plan_study(leaves, out, clusters=2).run(runner=two_only)
    assert [row["status"] for row in table(out / "summary.csv")] == [*["ok"] * 4, "unfinished", "unfinished"]
    reads.clear()
    assert run_study(leaves, out, clusters=2).resumed == 2
    assert sorted(reads) == ["30.png", "50.png"]
    run_study(leaves, tmp_path / "straight", clusters=2)
    assert contents(out) == contents(tmp_path / "straight")


def test_cancelling_stops_the_jobs_under_way(tmp_path, out):
    for index in range(30):
        save(tmp_path / "many" / f"{index}.png")

    def watch(status):
        if status.finished:
            raise Cancelled

    study = plan_study(tmp_path / "many", out, model=segment(bands()[0], 3).model)
    with thread_limit(2), pytest.raises(Cancelled):
        study.run(watch=watch)
    assert 0 < study.count("ok") < 30 and len(visible(out)) == study.count("ok") + 1
    assert not list(out.rglob(".fcm-seg-partial*"))


def test_missing_and_empty_files_are_made_again(leaves, out, reads):
    model = segment(leaf(20), 2).model
    run_study(leaves, out, model=model)
    before = contents(out)
    (out / "10" / "mask_02.png").unlink()
    (out / "30" / "labels.png").write_bytes(b"")  # as after a power cut
    reads.clear()
    run_study(leaves, out, model=model)
    assert sorted(reads) == ["10.png", "30.png"] and contents(out) == before


def test_other_settings_are_never_passed_off_as_done(leaves, out):
    run_study(leaves, out, clusters=4)
    before = contents(out)
    for change in ({"clusters": 2}, {"fuzziness": 1.5}, {"each": True}, {"pixel_size": (1, 1, "mm")}):
        with pytest.raises(WouldOverwrite):
            run_study(leaves, out, **{"clusters": 4} | change)
    assert contents(out) == before
    assert run_study(leaves, out, clusters=2, overwrite=True).resumed == 0
    assert not list(out.rglob("mask_03.png"))


def test_a_changed_image_is_not_done(leaves, out):
    model = segment(leaf(20), 2).model
    run_study(leaves, out, model=model)
    save(leaves / "10.png", leaf(70))
    with pytest.raises(WouldOverwrite):
        run_study(leaves, out, model=model)
    assert run_study(leaves, out, model=model, overwrite=True).resumed == 3
    assert lesions(out) == [0, 0.7, 0.3, 0.5]


def test_a_study_may_grow_gain_kinds_and_move(leaves, out, tmp_path):
    run_study(leaves, out, clusters=2)
    save(leaves / "10.tif", leaf(20))
    shutil.copy(out / "model.json", tmp_path / "model.json")
    run_study(leaves, out, model=tmp_path / "model.json", overwrite=True)
    save(leaves / "60.png", leaf(60))
    assert run_study(leaves, out, model=tmp_path / "model.json").resumed == 5
    run_study(leaves, out, model=tmp_path / "model.json", kinds="labels,entropy")
    assert {"mask_01.png", "entropy.png"} <= set(visible(out / "10_tif"))
    moved = tmp_path.rename(tmp_path.with_name(tmp_path.name + "-moved"))
    assert (
        run_study(moved / "leaves", moved / "out", model=moved / "model.json", kinds="labels,entropy").resumed
        == 6
    )


def test_a_summary_that_holds_more_than_this_run_is_not_replaced_unasked(leaves, out):
    run_study(leaves / "10.png", out, clusters=2)
    with pytest.raises(WouldOverwrite, match=r"summary\.csv"):
        run_study(leaves / "30.png", out, clusters=2)
    (out / "summary.csv").write_text("my own notes")
    with pytest.raises(WouldOverwrite, match=r"summary\.csv"):
        run_study(leaves / "10.png", out, clusters=2)


def test_inputs_inside_the_output_are_safe(leaves, out):
    run_study(leaves / "30.png", out, clusters=2)
    model = out / "30" / "model.json"
    before = model.read_bytes()
    assert run_study(leaves, out, model=model, overwrite=True).count("ok") == 4
    other = save(out / "10" / "labels.png", leaf(5))
    study = run_study([leaves / "10.png", other], out, model=model, overwrite=True)
    assert "is an input" in next(iter(study.outcomes.values())).message
    assert model.read_bytes() == before
    np.testing.assert_array_equal(pixels_of(other), leaf(5))


def test_a_correction_changes_one_image_and_outlives_reruns(leaves, out):
    model = segment(leaf(20), 2).model
    study = run_study(leaves, out, model=model)
    job, others = next(iter(study.outcomes)), contents(out / "10")
    patch = Stroke(1, ((0, 0), (19, 0), (19, 59), (0, 59)), filled=True)
    correction = job.folder / "correction-0123abcd.fcmseg"  # as version 0.1 saved it
    save_project(solve(add_mark(replace(job.document()[0], marks_correct_model=True), patch)), correction)
    run_study(leaves, out, model=model)
    assert lesions(out) == [0.2, 0.1, 0.3, 0.5] and contents(out / "10") == others
    assert [row["corrected"] for row in table(out / "summary.csv")[::2]] == ["yes", "no", "no", "no"]
    assert pixels_of(out / "00" / "mask_01.png")[:, :20].all()

    assert run_study(leaves, out, model=model).resumed == 4
    run_study(leaves, out, model=model, kinds="masks,entropy")
    assert lesions(out)[0] == 0.2
    renamed = restyle(model.apply(leaf(20)), 1, name="Rust", colour="#ff0000").model
    run_study(leaves, out, model=renamed, overwrite=True)
    first = table(out / "summary.csv")[0]
    assert (first["name"], first["fraction"], first["corrected"]) == ("Rust", "0.2", "yes")
    run_study(leaves, out, model=segment(leaf(40), 2).model, overwrite=True)
    assert lesions(out)[0] == 0 and correction.exists()
    assert "correction was left out" in table(out / "summary.csv")[0]["message"]


def test_few_images_are_in_memory_at_a_time(tmp_path, out, monkeypatch):
    alive, most = weakref.WeakSet(), []

    def read(path):
        image = read_image(path)
        alive.add(image.source)
        most.append(len(alive))
        return image

    for index in range(40):
        save(tmp_path / "many" / f"{index}.png", blobs((40, 40), index))
    run_study(tmp_path / "many" / "1?.png", tmp_path / "warm", clusters=3)
    monkeypatch.setattr(configuration, "read_image", read)
    monkeypatch.setattr(pooling, "_HELD_BYTES", 5 * 40 * 40)
    gc.disable()  # a cycle would keep an image until the collector happened to run
    try:
        with thread_limit(2):
            run_study(tmp_path / "many", out, clusters=3)
    finally:
        gc.enable()
    assert len(most) >= 80 and max(most) <= 8


def test_nothing_listens_on_a_port(leaves, out):
    def listening(_=None):
        return {each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"}

    before, during = listening(), set()
    run_study(leaves, out, clusters=2, watch=lambda status: during.update(listening()))
    assert during <= before


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"clusters": 5}, "frozen"),
        ({"each": True}, "not both"),
        ({"marks": np.ones((60, 100), np.uint8)}, "one image"),
        ({"pixel_size": (0, 1, "mm")}, "above 0"),
    ],
)
def test_contradictions_are_refused_before_any_work(leaves, out, request_, cause):
    with pytest.raises(InputError, match=cause):
        run_study(leaves, out, model=segment(leaf(20), 2).model, **request_)
    assert not out.exists()
