import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import InputError, PixelSize, load_model, load_project, read_image, save_project, segment
from fcm_seg.files.project import ImageChanged, ImageMissing, load_template, read_project
from fcm_seg.files.reading import faults, file_source
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.fitting import solve
from fcm_seg.settings import PRESETS, Settings
from tests.pictures import BLUE, CREAM, GREEN, RED, bands

PIXELS = bands((BLUE, RED, GREEN, CREAM), noise=12)[0]


def steered(image, preset="classes"):
    result = solve(edits.merge(segment(image, 4, preset), 2, 3))
    document = edits.restyle(result, 2, name="=叶 <b>", cutoff=0.6)
    document = edits.add_mark(document, Stroke(1, ((10, 10), (20, 40)), radius=3, plane=0))
    document = edits.exclude(document, Stroke(1, ((0, 55), (120, 55), (120, 60), (0, 60)), filled=True))
    return solve(replace(document, corrected_pixel_size=PixelSize(2, 3, "µm")))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "study" / "images").mkdir(parents=True)
    Image.fromarray(PIXELS).save(tmp_path / "study/images/a.png")
    save_project(
        steered(read_image(tmp_path / "study/images/a.png")), tmp_path / "study/a.fcmseg", {"zoom": 2}
    )
    return tmp_path / "study/a.fcmseg"


@pytest.mark.parametrize("preset", PRESETS)
def test_a_project_without_a_file_reopens_whole_and_is_not_refitted(tmp_path, preset):
    result = steered(PIXELS, preset)
    save_project(result, tmp_path / "pasted.fcmseg")
    reopened = load_project(tmp_path / "pasted.fcmseg")
    assert reopened.training is None
    assert (reopened.model.classes, reopened.pixel_size) == (result.model.classes, (2, 3, "µm"))
    assert reopened.document.marks.strokes == result.document.marks.strokes
    np.testing.assert_array_equal(reopened.labels, result.labels)
    np.testing.assert_array_equal(reopened.membership(2), result.membership(2))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel"])
def test_a_saved_model_gives_the_same_result(tmp_path, preset, method):
    result = segment(PIXELS, 4, preset, method=method, standardise=True)
    result.model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        load_model(tmp_path / "model.json").apply(PIXELS).entropy(), result.entropy()
    )


def test_marks_given_as_arrays_are_saved(tmp_path):
    marks = np.zeros((60, 120), np.uint8)
    marks[:9, :9], marks[:9, -9:] = 2, 1
    result = segment(PIXELS, marks=marks, include=PIXELS[..., 0] < 250)
    save_project(result, tmp_path / "a.fcmseg")
    np.testing.assert_array_equal(load_project(tmp_path / "a.fcmseg").labels, result.labels)


def test_a_moved_folder_finds_its_image_and_names_no_other_folder(project, tmp_path):
    labels = load_project(project).labels
    assert tmp_path.name not in project.read_text("utf-8")
    moved = project.parent.rename(tmp_path / "elsewhere") / project.name
    np.testing.assert_array_equal(load_project(moved).labels, labels)
    assert read_project(moved).view == {"zoom": 2}


def test_a_missing_image_can_be_pointed_to_and_the_model_needs_none(project, tmp_path):
    found = (project.parent / "images/a.png").rename(tmp_path / "b.png")
    with pytest.raises(ImageMissing, match=r"a\.png"):
        load_project(project)
    assert load_project(project, found).model.names[1] == "=叶 <b>"
    assert load_template(project).shape == (60, 120)


def test_a_changed_image_is_noticed(project):
    changed = PIXELS.copy()
    changed[31, 17, 1] ^= 1
    Image.fromarray(changed).save(project.parent / "images/a.png")
    with pytest.raises(ImageChanged):
        load_project(project)
    assert load_project(project, accept_changed=True).labels.shape == (60, 120)
    Image.fromarray(changed[:30]).save(project.parent / "images/a.png")
    with pytest.raises(ImageMissing, match="120 × 60"):
        load_project(project, accept_changed=True)


def test_a_tiled_image_that_has_gone_does_not_stop_a_save(tmp_path, monkeypatch):
    tifffile.imwrite(path := tmp_path / "a.tif", np.tile(PIXELS, (10, 6, 1)), tile=(64, 64))
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    monkeypatch.setattr(file_source, "CACHE_BYTES", 0)
    result = solve(edits.add_mark(Document(read_image(path), Settings(clusters=3)), Stroke(1, ((5, 5),))))
    moved = path.rename(tmp_path / "b.tif")
    save_project(result, tmp_path / "a.fcmseg")
    with pytest.raises(ImageChanged, match="may have changed"):
        load_project(tmp_path / "a.fcmseg", moved)
    again = load_project(tmp_path / "a.fcmseg", moved, accept_changed=True)
    assert again.image.is_lazy and again.document.marks.strokes == result.document.marks.strokes


def test_the_image_is_never_saved_over(project):
    image = project.parent / "images/a.png"
    with pytest.raises(InputError, match="the image itself"):
        save_project(load_project(project), image)
    np.testing.assert_array_equal(read_image(image).pixels, PIXELS)


def test_a_newer_format_says_to_upgrade(project):
    project.write_text('{"format": "fcm-seg project", "version": 999, "unknown": []}')
    with pytest.raises(InputError, match="newer fcm-seg"):
        load_project(project)


@pytest.mark.parametrize(
    "content", [b"", b"{}", b"[1]", b"\x89PNG\r\n", b'{"format": "other", "version": 1}', None]
)
def test_other_files_and_cut_files_are_called_damaged(project, content):
    project.write_bytes(project.read_bytes()[:900] if content is None else content)
    with pytest.raises(InputError, match="damaged"):
        load_project(project)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("prototypes", "owners", [0, 1, 2, 9]),
        ("prototypes", "classes", 2),
        ("prototypes", "centres", {"dtype": "float64", "shape": [4, 1], "values": [1, 2, 3, 4]}),
        ("prototypes", "centres", {"dtype": "object", "shape": [1], "values": [1]}),
        ("settings", "fuzziness", 0.5),
        ("recipe", "colour", None),
    ],
)
def test_a_model_whose_parts_disagree_is_called_damaged(tmp_path, part, key, value):
    path = tmp_path / "model.json"
    segment(PIXELS, 4).model.save(path)
    saved = json.loads(path.read_text())
    saved[part][key] = value
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


def test_a_file_saved_again_by_a_windows_editor_still_opens(project):
    labels = load_project(project).labels
    project.write_text(project.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    np.testing.assert_array_equal(load_project(project).labels, labels)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("model.recipe.colour.channels", [0, 1, 7]),
        ("model.recipe.colour.white_level", 0),
        ("model.prototypes.method", "dtw"),
        ("marks.strokes.0.radius", -4),
        ("marks.strokes.0.points", [[1e300, 0]]),
        ("excluded.strokes.0.value", 2),
        ("classes", []),
        ("footprint_plane", -1),
        ("pixel_size", [0, 1, "µm"]),
    ],
)
def test_a_project_with_an_impossible_value_is_called_damaged(project, place, value):
    saved = part = json.loads(project.read_text("utf-8"))
    *parents, key = place.split(".")
    for name in parents:
        part = part[int(name) if name.isdigit() else name]
    part[key] = value
    project.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        load_project(project)


def test_a_stack_that_changed_on_another_plane_or_lost_planes_is_noticed(tmp_path):
    planes, path = np.stack([bands(seed=seed)[0] for seed in range(5)]), tmp_path / "stack.tif"
    tifffile.imwrite(path, planes, photometric="minisblack")
    document = segment(read_image(path, plane=1), 3).document
    save_project(solve(edits.add_mark(document, Stroke(1, ((5, 5),), plane=3))), tmp_path / "a.fcmseg")
    assert load_project(tmp_path / "a.fcmseg").image.plane == 1
    planes[4, 9, 9] ^= 1
    tifffile.imwrite(path, planes, photometric="minisblack")
    with pytest.raises(ImageChanged):
        load_project(tmp_path / "a.fcmseg")
    tifffile.imwrite(path, planes[:2], photometric="minisblack")
    with pytest.raises(ImageMissing, match="more than 3 planes"):
        load_project(tmp_path / "a.fcmseg", accept_changed=True)


@pytest.mark.parametrize("change", [{"colour": "red"}, {"cutoff": 0}, {"cutoff": 50}])
def test_a_style_that_could_not_be_opened_again_is_refused_at_once(change):
    with pytest.raises(InputError, match="must be"):
        edits.restyle(segment(PIXELS, 2), 1, **change)


def test_a_model_refuses_twelve_bits_in_the_place_of_sixteen():
    model = segment(bands()[0] * np.uint16(256), 3).model
    with pytest.raises(InputError):
        model.apply(bands()[0] * np.uint16(16))
