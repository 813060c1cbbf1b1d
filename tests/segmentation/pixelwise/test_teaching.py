import json
import tracemalloc

import dask.array
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter, zoom

from fcm_seg import InputError, load_model, read_image, segment, teach
from fcm_seg.features import texture
from fcm_seg.features.learned import LearnedDistance
from fcm_seg.files.reading import faults, file_source
from fcm_seg.imaging.arrays import as_image
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.profile import line_profile
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.fitting import solve
from fcm_seg.threads import thread_limit
from tests.segmentation.pixelwise.pictures import (
    SHAPE,
    dashes,
    disc,
    micrograph,
    mosaic,
    noisy,
    phases,
    textures,
)

TRUTH = mosaic()
PIXELS, MARKS = textures(TRUTH), dashes(TRUTH)


def right(result, truth=TRUTH):
    return (np.asarray(result.labels) == truth).mean()


def learned(result):
    return next((step for step in result.model.recipe.steps if isinstance(step, LearnedDistance)), None)


def read_pixels(path):
    return tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))


@pytest.fixture(scope="module")
def taught():
    return segment(PIXELS, marks=MARKS)


def test_marks_teach_textures_of_one_grey(taught):
    assert right(taught) > 0.95
    assert "of texture (" in taught.describe()


@pytest.mark.parametrize("settings", [{"preset": "plain"}, {"learned_distance": "off"}])
def test_the_textbook_learns_none(settings):
    assert learned(segment(PIXELS, marks=MARKS, **settings)) is None


def test_memberships_stay_fuzzy_and_follow_the_fuzziness(taught):
    maps = taught.window(memberships=[1, 2, 3], entropy=True)
    np.testing.assert_allclose(maps.memberships.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(maps.memberships.argmax(axis=0) + 1, taught.labels)
    rim = disc((192, 256), 100) & ~disc((192, 256), 92)
    assert maps.entropy[rim].mean() > 3 * maps.entropy[~rim].mean()
    softer = segment(PIXELS, marks=MARKS, fuzziness=3)
    np.testing.assert_array_equal(softer.labels, taught.labels)
    assert softer.entropy().mean() > 1.5 * maps.entropy.mean()


def test_misfit_shows_a_texture_and_a_colour_that_were_never_taught(taught):
    assert 0.7 < np.median(taught.misfit()) < 1.3
    truth = TRUTH.copy()
    truth[20:130, 10:120] = 4
    pixels = textures(truth)
    pixels[300:304, 400:404] = 255
    misfit = taught.model.apply(pixels).misfit()
    assert np.median(misfit[45:105, 35:95]) > 1.5
    assert misfit[300:304, 400:404].min() > 2


@pytest.mark.parametrize("marks_width", [1, 3, 15])
def test_where_colour_is_enough_edges_and_fractions_are_its_own(marks_width):
    pixels, truth = micrograph(1, 5)
    marks = dashes(truth + 1, 4, marks_width)
    result = segment(pixels, marks=marks * (marks == truth + 1))
    np.testing.assert_allclose(np.bincount(result.labels.ravel())[1:], np.bincount(truth.ravel()), rtol=0.04)
    assert right(result, truth + 1) > 0.975


@pytest.mark.parametrize(("fraction", "blur"), [(0.005, 1.2), (0.05, 2), (0.2, 2)])
def test_strokes_do_not_shrink_a_rare_blurred_phase(fraction, blur):
    pores = phases(fraction, blur=5, seed=5) > 0
    marks = ((dashes(pores + 1, 8) == 1) & ~pores).astype(np.uint8)
    marks[distance_transform_edt(pores) > 3] = 2
    labels = segment(noisy(gaussian_filter(np.where(pores, 60, 160.0), blur), 6), marks=marks).labels
    assert (labels == 2).mean() == pytest.approx(fraction, rel=0.1)


def test_a_saved_model_finds_the_same_materials_elsewhere(taught, tmp_path):
    taught.model.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(model.apply(PIXELS).labels[MARKS == 0], taught.labels[MARKS == 0])
    other = np.roll(mosaic(shape=(400, 450))[:, ::-1] % 3 + 1, 60, axis=0)
    assert right(model.apply(textures(other, seed=1)), other) > 0.9


@pytest.mark.parametrize(
    "part", ["palette", "colour_weights", "texture_weights", "examples", "example_scales"]
)
def test_a_damaged_model_is_refused(taught, tmp_path, part):
    taught.model.save(path := tmp_path / "model.json")
    saved = json.loads(path.read_text())
    saved["recipe"]["steps"][-1][part] = {"dtype": "float32", "shape": [1, 2], "values": [1, 2]}
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


def test_each_image_may_teach_other_classes():
    other = textures(TRUTH, seed=1)
    model = teach([(PIXELS, MARKS * (MARKS != 3)), (other, MARKS * (MARKS != 1))])
    assert right(model.apply(textures(TRUTH, seed=2))) > 0.93


def test_any_window_equals_the_whole(taught):
    asked = {"memberships": [1, 3], "misfit": True}
    whole, random = taught.window(**asked), np.random.default_rng(0)
    for top, left in random.integers(0, 380, (8, 2)).tolist():
        window = Window(top, left, top + 37, left + 150).clipped(taught.image.info.window)
        part = taught.window(window, **asked)
        np.testing.assert_array_equal(part.memberships, whole.memberships[:, *window.slices()])
        np.testing.assert_array_equal(part.misfit, whole.misfit[window.slices()])


@pytest.mark.parametrize("step", [2, 3, 8])
def test_a_preview_shows_the_same_classes(taught, step):
    assert (taught.window(step=step, preview=True).labels == taught.labels[::step, ::step]).mean() > 0.99


@pytest.mark.parametrize("factor", [1, 2])
def test_an_image_beyond_memory_has_no_seams(monkeypatch, factor):
    monkeypatch.setattr(texture, "_AREA", 512)
    truth = mosaic(shape=(300, 2600))
    pixels, marks = zoom(textures(truth), factor, order=2), zoom(dashes(truth), factor, order=0)
    lazy = segment(dask.array.from_array(pixels, chunks=700 * factor), marks=marks)
    assert right(lazy, zoom(truth, factor, order=0)) > 0.95
    in_memory = lazy.model.apply(pixels).membership(1)
    np.testing.assert_allclose(lazy.membership(1).compute()[marks == 0], in_memory[marks == 0], atol=1e-4)


@pytest.mark.parametrize("file_format", ["tiff", "png"])
def test_an_export_beyond_memory_filters_neighbouring_tiles_together(monkeypatch, tmp_path, file_format):
    pixels = textures(mosaic(shape=(1100, 2600)))
    tifffile.imwrite(path := tmp_path / "large.tif", pixels, tile=(256, 256))
    model = segment(PIXELS, marks=MARKS, partial_volume="on").model
    model.apply(pixels).export(tmp_path / "whole", ("labels", "misfit"), file_format=file_format)
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    monkeypatch.setattr(file_source, "CACHE_BYTES", 0)
    lazy = model.apply(read_image(path))
    assert lazy.image.is_lazy
    built, pyramid = [], texture.ImageTexture.pyramid
    monkeypatch.setattr(texture.ImageTexture, "pyramid", lambda *given: built.append(0) or pyramid(*given))
    written = lazy.export(tmp_path / "parts", ("labels", "misfit"), file_format=file_format)
    assert len(built) == 2
    for each in written[:-2]:
        parts, whole = (read_pixels(folder / each.name) for folder in (each.parent, tmp_path / "whole"))
        assert np.isclose(parts, whole, atol=1e-3).mean() > 0.9999


def test_an_enlarged_image_is_never_held_whole_as_floats():
    pixels, marks = zoom(PIXELS, 6, order=2), zoom(MARKS, 6, order=0)
    model = segment(pixels, marks=marks).model
    model.apply(pixels)  # so that no kernel is loaded below
    with thread_limit(1):
        tracemalloc.start()
        model.apply(pixels)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 6 * pixels.size


def test_an_enlarged_image_is_filtered_at_its_own_scale():
    pixels, truth, marks = zoom(PIXELS, 4, order=2), zoom(TRUTH, 4, order=0), zoom(MARKS, 4, order=0)
    result = segment(pixels, marks=marks)
    assert 2 <= learned(result).bank.scale <= 6
    assert right(result, truth) > 0.95


def test_stated_pixel_sizes_keep_the_physical_scale(tmp_path):
    for name, pixels, per_micron in ("one", PIXELS, 1), ("three", zoom(PIXELS, 3, order=3), 3):
        tifffile.imwrite(
            tmp_path / f"{name}.tif",
            pixels,
            imagej=True,
            resolution=(per_micron,) * 2,
            metadata={"unit": "um"},
        )
    model = segment(read_image(tmp_path / "one.tif"), marks=MARKS).model
    assert right(model.apply(read_image(tmp_path / "three.tif")), zoom(TRUTH, 3, order=0)) > 0.9


@pytest.mark.parametrize(
    "stored",
    [
        lambda pixels: pixels.astype(np.uint16) * 2 + 30000,
        lambda pixels: (pixels - np.float32(500)) * 1e-4,
        lambda pixels: np.dstack([pixels, np.full_like(pixels, 128), 255 - pixels]),
        lambda pixels: np.dstack([noisy(np.full(SHAPE, 90), 4, seed) for seed in range(6)] + [pixels]),
        # The strongest channel shows something else.
        lambda pixels: np.dstack([noisy(gaussian_filter(phases(0.5, blur=9) * 250.0, 4), 1), pixels // 2]),
    ],
)
def test_any_depth_and_number_of_channels(stored):
    assert right(segment(stored(PIXELS), marks=dashes(TRUTH, 8))) > 0.95


def test_pixels_that_do_not_count_teach_nothing_and_make_no_edges():
    include = ~disc((80, 80), 50) & (np.random.default_rng(0).random(SHAPE) > 0.01)
    results = [
        segment(np.where(include, PIXELS, fill), marks=MARKS, include=include) for fill in np.uint8([0, 255])
    ]
    np.testing.assert_array_equal(*(each.membership(1) for each in results))
    assert right(results[0], TRUTH * include) > 0.95
    assert (results[0].labels[disc((80, 80), 56) & include] == 2).mean() > 0.95


def test_hot_pixels_spoil_only_their_surroundings():
    pixels = PIXELS / np.float32(255)
    pixels[30, 30], pixels[300, 400] = 1e20, np.nan
    assert right(segment(pixels, marks=MARKS)) > 0.94


def test_a_class_that_is_painted_far_more_takes_no_more():
    marks = MARKS.copy()
    marks[:, :140] = 2
    assert right(segment(PIXELS, marks=marks)) > 0.95


def test_thick_strokes_that_spill_over_an_edge():
    marks = dashes(TRUTH, 2, 21)
    marks[100:121, 225:290][:] = 1
    marks[88:100, 225:290] = 1
    assert ((marks > 0) & (marks != TRUTH)).sum() > 500
    assert right(segment(PIXELS, marks=marks)) > 0.93


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_one_more_correct_stroke_changes_little_that_was_right(taught, seed):
    more = dashes(TRUTH, 1, seed=seed)
    labels = segment(PIXELS, marks=np.where(more == seed, more, MARKS)).labels
    assert ((labels != TRUTH) & (taught.labels == TRUTH)).mean() < 0.015


def test_a_stroke_leaves_the_features_as_they_are(monkeypatch):
    built, pyramid = [], texture.ImageTexture.pyramid
    monkeypatch.setattr(texture.ImageTexture, "pyramid", lambda *given: built.append(0) or pyramid(*given))
    image = as_image(PIXELS * np.float32(0.1))
    for count in (2, 3):
        assert right(segment(image, marks=dashes(TRUTH, count))) > 0.9
    assert len(built) == 1


def test_a_free_cluster_finds_an_unmarked_texture():
    assert right(segment(PIXELS, 3, marks=MARKS * (MARKS < 3))) > 0.93


def test_a_free_cluster_finds_an_unmarked_colour():
    truth = np.where(disc((80, 80), 45), 4, TRUTH)
    marks = MARKS * (truth < 4)
    result = segment(np.where(truth == 4, noisy(np.full(SHAPE, 245), 3), PIXELS), 4, marks=marks)
    assert right(result, truth) > 0.93


def test_taught_classes_can_be_merged_and_split_again(taught):
    merged = solve(edits.merge(taught, 2, 3))
    assert right(merged, TRUTH.clip(max=2)) > 0.96
    assert len(solve(edits.split(merged, 2)).numbers) == 3


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel"])
def test_a_split_divides_a_taught_class_by_colour_and_leaves_the_others(method):
    result = segment(PIXELS, marks=MARKS, method=method)
    labels = solve(edits.split(result, 1)).labels
    assert (np.where(labels == 4, 1, labels) == result.labels).mean() > 0.999
    assert 0.3 < (labels[TRUTH == 1] == 4).mean() < 0.7


def test_the_description_names_the_clustering_that_was_done():
    assert "Gustafson" not in segment(PIXELS, marks=MARKS, method="gustafson-kessel").describe()


def test_one_grey_gets_a_notice_only_where_texture_fails_too(taught):
    assert not taught.notices
    assert "same colour" in segment(noisy(np.full(SHAPE, 128.0)), marks=MARKS).notices[0]


def test_a_boundary_has_a_width_only_where_the_colour_steps(taught):
    lines = [((100, row), (220, row)) for row in range(170, 220, 10)]
    assert not any(line_profile(taught, *line).boundary for line in lines)
    darker = segment(np.where(TRUTH == 1, PIXELS // 3, PIXELS), marks=MARKS)
    assert np.median([line_profile(darker, *line).boundary.width for line in lines]) < 2


def test_regions_spread_on_top_of_it():
    result = segment(PIXELS, preset="regions", marks=MARKS)
    assert right(result) > 0.93
    assert "A distance was learned" in result.describe()


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (1, 70), (70, 3), (17, 33)])
def test_tiny_images(shape):
    marks = np.zeros(shape, np.uint8)
    marks.flat[[0, -1]] = 1, 2
    result = segment(noisy(np.full(shape, 99.0), 30), marks=marks, learned_distance="on")
    maps = result.window(memberships=[1, 2], misfit=True)
    np.testing.assert_allclose(maps.memberships.sum(axis=0), 1, atol=1e-5)
    assert np.isfinite(maps.misfit).all()
