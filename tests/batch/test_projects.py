"""A project of several images, saved, moved and run as a study."""

import json
import pickle
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from fcm_seg import InputError, PixelSize, load_project, read_image, run_study, save_project, segment
from fcm_seg.batch.job import run_job
from fcm_seg.batch.measuring import measure
from fcm_seg.batch.reopening import read_study
from fcm_seg.cli import main
from fcm_seg.files import references
from fcm_seg.files.image_file import ImageFile
from fcm_seg.files.project import ImageChanged, ImageMissing, read_project
from fcm_seg.measuring.table import class_table
from fcm_seg.objects.drawn import ObjectEdit, Roi
from fcm_seg.segmentation import edits, pool_draw
from fcm_seg.segmentation.fitting import solve
from tests.batch.test_study import leaf, lesions
from tests.files.helpers import blobs, contents, save, table
from tests.projects import box, go_to, line, marked, project_of


@pytest.fixture
def paths(tmp_path):
    places = {"day 1/a.png": 20, "day 1/b.png": 0, "day 2/a.png": 50}
    return [save(tmp_path / "work" / name, leaf(share, share)) for name, share in places.items()]


@pytest.fixture
def result(paths):
    """Marks on the first and last images, a fix on the second, and a tenth of each excluded."""
    first = solve(edits.share_excluded(edits.exclude(project_of(paths).document, box(1, 90, 99))))
    last = marked(go_to(marked(first, line(1, 8)), 2), line(2, 70))
    return solve(edits.fix(go_to(last, 1).document, box(1, 0, 8)))


@pytest.fixture
def project(result, tmp_path):
    save_project(result, tmp_path / "work" / "leaves.fcmseg")
    return tmp_path / "work" / "leaves.fcmseg"


SHARES = [0.22, 0.1, 0.56]


def test_it_reopens_whole_at_the_image_that_was_on_show(result, project):
    edit, roi = ObjectEdit("cut", ((1, 2), (3, 4))), Roi("=a", "ellipse", ((1, 2), (30, 40)))
    work = {"object_edits": (edit,), "rois": (roi,), "corrected_pixel_size": PixelSize(2, 3, "mm")}
    result = go_to(solve(replace(result.document, **work)), 2)
    save_project(result, project)
    again = load_project(project)
    assert again.document.index == 2 and again.training is None
    assert not re.search(rf"\b{project.parent.name}\b", project.read_text("utf-8"))
    assert {name: getattr(go_to(again, 1).document, name) for name in work} == work
    for index in range(3):
        np.testing.assert_array_equal(go_to(again, index).labels, go_to(result, index).labels)


def test_the_command_runs_its_images_with_their_marks_fixes_and_areas(project, tmp_path):
    assert main(["segment", str(project), "-o", str(tmp_path / "out")]) == 0
    rows = table(tmp_path / "out" / "summary.csv")[::2]
    assert lesions(tmp_path / "out") == SHARES
    assert [(row["folder"], row["corrected"]) for row in rows] == [
        ("day 1_a/", "no"),
        ("b/", "yes"),
        ("day 2_a/", "no"),
    ]
    assert run_study(project, tmp_path / "out").resumed == 3


def test_a_new_fix_redoes_its_own_image_unasked(result, project, tmp_path):
    run_study(project, out := tmp_path / "out")
    others = contents(out / "day 1_a")
    save_project(solve(edits.fix(result.document, box(1, 0, 17))), project)
    assert run_study(project, out).resumed == 2 and contents(out / "day 1_a") == others
    assert lesions(out)[1] == pytest.approx(0.2)


def test_a_setting_fits_it_again_and_another_model_drops_its_marks(project, tmp_path):
    study = run_study(project, tmp_path / "softer", fuzziness=3)
    assert study.model.settings.fuzziness == 3 and lesions(tmp_path / "softer") == SHARES
    run_study(project, tmp_path / "other", model=segment(leaf(30), 2).model)
    assert lesions(tmp_path / "other") == [0.22, 0, 0.56]


def test_as_a_model_it_hands_its_areas_to_new_images(project, tmp_path):
    run_study(save(tmp_path / "new.png", leaf(45)), tmp_path / "out", model=project)
    assert lesions(tmp_path / "out") == [0.5]


def test_among_other_inputs_it_is_refused_by_name(project, paths, tmp_path):
    first, second = run_study([project, paths[0]], tmp_path / "out", clusters=2).outcomes.values()
    assert "must be the only input" in first.message and second.status == "ok"


def test_its_jobs_can_go_to_another_process(result, tmp_path):
    study = run_study(result, tmp_path / "out")
    for job, outcome in study.outcomes.items():
        assert run_job(pickle.loads(pickle.dumps(job)))[0] == outcome


@pytest.mark.parametrize("preset", ["classes", "regions"])
@pytest.mark.parametrize("way", ["project", "model", "saved model"])
def test_a_marked_image_reads_the_same_in_the_table_as_in_the_window(tmp_path, preset, way):
    paths = [save(tmp_path / "in" / f"{seed}.png", blobs(seed=seed, noise=30)) for seed in range(2)]
    start = (
        project_of(paths, preset=preset) if way == "project" else segment(read_image(paths[0]), preset=preset)
    )
    result = marked(start, *(line(number, 50 * number, 20, 130) for number in (1, 2, 3)))
    save_project(result, tmp_path / "a.fcmseg")
    request = {"project": {}, "model": {"model": result}, "saved model": {"model": tmp_path / "a.fcmseg"}}[
        way
    ]
    study = run_study(paths if request else tmp_path / "a.fcmseg", tmp_path / "out", **request)
    first = next(iter(study.outcomes.values()))
    assert [row.pixels for row in first.classes] == [row.pixels for row in class_table(result)]
    if way == "project":
        assert list(study.outcomes.values()) == [measure(go_to(result, index)) for index in range(2)]


def test_images_that_have_moved_together_are_all_found_from_one(result, project, tmp_path):
    moved = shutil.move(project, tmp_path / "leaves.fcmseg")
    with pytest.raises(ImageMissing, match=r"b\.png is missing"):
        load_project(moved)
    again = load_project(moved, tmp_path / "work" / "day 1" / "b.png")
    np.testing.assert_array_equal(go_to(again, 2).labels, go_to(result, 2).labels)


def test_a_missing_image_fails_alone_and_keeps_its_work_through_a_save(result, project, paths, tmp_path):
    away = paths[1].rename(tmp_path / "away.png")
    document = read_project(project, any_image=True).document
    assert document.index == 2
    save_project(solve(document), project)
    assert [each.status for each in run_study(project, tmp_path / "out").outcomes.values()] == [
        "ok",
        "failed",
        "ok",
    ]
    away.rename(paths[1])
    np.testing.assert_array_equal(go_to(load_project(project), 1).labels, result.labels)


def test_a_changed_image_is_refused_only_if_it_was_drawn_on(paths, tmp_path):
    save_project(go_to(marked(go_to(project_of(paths), 1), line(1, 8)), 0), tmp_path / "a.fcmseg")
    for path in paths[1:]:
        save(path, leaf(70))
    again = load_project(tmp_path / "a.fcmseg")
    assert go_to(again, 2).labels.shape == (60, 100)
    with pytest.raises(ImageChanged, match=r"b\.png has changed"):
        go_to(again, 1)


def test_a_pasted_picture_is_an_image_like_the_others(paths, tmp_path):
    save_project(solve(edits.add_images(segment(leaf(30), 2), [ImageFile(paths[0])])), tmp_path / "a.fcmseg")
    run_study(tmp_path / "a.fcmseg", tmp_path / "out")
    assert [row["file"] for row in table(tmp_path / "out" / "summary.csv")[::2]] == ["Pasted image", "a.png"]
    assert lesions(tmp_path / "out") == [0.3, 0.2]


def test_opening_a_long_list_reads_one_image(paths, tmp_path, monkeypatch):
    save_project(
        project_of([paths[0], *(tmp_path / f"{number}.png" for number in range(2000))]), tmp_path / "a.fcmseg"
    )
    reads, read = [], references.read_image
    monkeypatch.setattr(references, "read_image", lambda path: reads.append(path) or read(path))
    assert len(load_project(tmp_path / "a.fcmseg").document.entries) == 2001 and reads == paths[:1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.update(index=7),
        lambda saved: saved["others"][0].update(image={}),
        lambda saved: saved["others"][0]["marks"]["strokes"][0].update(radius=-1),
        lambda saved: saved["common"][0].update(pixel_size=[0, 1, "mm"]),
    ],
)
def test_an_impossible_list_is_called_damaged(project, damage):
    saved = json.loads(project.read_text("utf-8"))
    damage(saved)
    project.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        load_project(project)


def test_its_study_opens_again_as_the_same_project(result, tmp_path):
    study = run_study(result, tmp_path / "out")
    again = solve(read_study(tmp_path / "out"))
    assert [measure(go_to(again, index)) for index in range(3)] == list(study.outcomes.values())
    assert [len(each.marks.strokes) for each in again.document.listed] == [1, 0, 1]
    assert not again.document.marks_correct_model


@pytest.mark.parametrize(("planes", "room"), [(1, 100), (1, 10), (9, 100)])
def test_a_folder_gives_one_model_in_the_window_and_in_a_study(tmp_path, monkeypatch, planes, room):
    monkeypatch.setattr(pool_draw, "POOLED_PIXELS", room * 32 * 32)
    rng = np.random.default_rng(0)
    for number in range(70 if planes == 1 else 6):
        levels = rng.normal((60, 170), 4).repeat((12, 20))
        pixels = rng.normal(levels, 6, (planes, 32, 32)).astype(np.uint8)
        tifffile.imwrite(tmp_path / f"{number}.tif", pixels, imagej=True, metadata={"axes": "ZYX"})
    paths = sorted(tmp_path.iterdir())
    pooled = run_study(paths, tmp_path / "out", clusters=2, kinds="labels").model
    for order in paths, paths[::-1]:
        fitted = solve(project_of(order, clusters=2).document.with_settings()).model
        np.testing.assert_array_equal(fitted.prototypes.centres, pooled.prototypes.centres)


def test_a_shared_scale_outlasts_a_project_of_one(paths):
    document = project_of(paths).document.with_shared(pixel_size=PixelSize(2, 2, "mm"))
    again = edits.add_images(solve(edits.remove_images(document, {1, 2})), [ImageFile(paths[1])])
    assert again.pixel_size == again.showing(1).pixel_size == (2, 2, "mm")
