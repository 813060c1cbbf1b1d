import gc
import weakref

import numpy as np
import pytest
from skimage.measure import label

from fcm_seg import PixelSize, load_model, segment
from fcm_seg.errors import InputError
from fcm_seg.measuring import finding
from fcm_seg.measuring.distribution import Distribution, pooled
from fcm_seg.measuring.headings import measures
from fcm_seg.measuring.objects import object_table
from fcm_seg.measuring.rois import roi_table
from fcm_seg.measuring.table import class_table, stack_table
from fcm_seg.measuring.units import rounded, suitable_unit
from fcm_seg.objects.counting import Counting
from fcm_seg.objects.drawn import ObjectEdit, Roi
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.files.helpers import table as rows_in
from tests.objects.pictures import DISCS, balls, counted, discs, drawn_on, matches, photographed, stack

BALLS = balls((22, 40, 64), [(20, 20, 18), (42, 20, 18), (30, 20, 48)], spacing=(3, 1, 1))


def test_objects_are_connected_areas_unless_split():
    result = discs()
    np.testing.assert_array_equal(result.objects(2), label(result.labels == 2))
    ids = result.objects(2, split=True)
    assert ids.dtype == np.int32 and matches(ids, balls((120, 140), DISCS))
    assert (class_table(result)[1].objects, class_table(result)[1].counted) == (3, "connected")
    with pytest.raises(InputError, match="no class 3"):
        result.objects(3)


def test_the_choice_travels_with_the_model_and_every_count_names_it(tmp_path):
    counted(discs()).model.save(tmp_path / "model.json")
    result = load_model(tmp_path / "model.json").apply(discs().image.pixels[::-1])
    table, rows = object_table(result), class_table(result)
    assert [(row.objects, row.counted) for row in rows] == [(1, "connected"), (6, "split")]
    assert rows[1].cells(())["d50"] == pytest.approx(24, rel=0.03)
    assert set(table["counted"]) == {"split"} and set(table["class"]) == {2}
    np.testing.assert_array_equal(table["pixels"], np.bincount(result.objects(2, split=True).ravel())[1:])


def test_connected_areas_stay_the_default_however_the_class_is_counted():
    join = ObjectEdit("join", ((52, 30), (110, 40)))
    result = drawn_on(counted(discs(), largest=30), object_edits=(join,))
    assert result.objects(2, split=True).max() == 4
    np.testing.assert_array_equal(result.objects(2), label(result.labels == 2))
    assert counted(discs(), split=False, largest=30).objects(2).max() == 1


def test_the_slider_and_strokes_redo_no_work_on_pixels(monkeypatch):
    result = counted(discs())
    result.objects(2, split=True)
    monkeypatch.setattr(finding, "splitter", None)
    joined = drawn_on(
        counted(result, splitting=0.6), object_edits=(ObjectEdit("join", ((30, 30), (52, 30))),)
    )
    assert (joined.objects(2, split=True).max(), joined.objects(1).max()) == (5, 1)


def test_what_is_remembered_follows_the_labels_and_goes_with_the_image():
    result = counted(discs())
    assert result.objects(2, split=True).max() == 6
    painted_out = Drawing((Stroke(1, ((110, 40),), 20),))
    assert drawn_on(result, fixes=painted_out).objects(2, split=True).max() == 5
    assert drawn_on(result, entries=result.document.listed).objects(2, split=True).max() == 6
    source = weakref.ref(result.image.source)
    del result
    gc.collect()
    assert source() is None


def test_limits_follow_their_unit_to_an_image_measured_in_another():
    truth = balls((80, 120), [(20, 20), (40, 60), (60, 95), (0, 100)], [4, 10, 15, 12])
    plain = segment(photographed(truth), 2)
    result = drawn_on(plain, corrected_pixel_size=PixelSize(100, 100, "nm"))
    limits = {"smallest": 1, "largest": 2.5, "unit": "µm"}
    assert len(object_table(counted(result, **limits))["object"]) == 2
    table = object_table(counted(result, **limits, at_edge=False))
    assert table["diameter"] == pytest.approx([2000], rel=0.03) and table["object"].tolist() == [1]
    assert counted(result, smallest=25).objects(2, split=True).max() == 1
    with pytest.raises(InputError, match="pixel size"):
        counted(plain, **limits).objects(2, split=True)
    with pytest.raises(InputError, match="above the largest"):
        Counting(smallest=3, largest=2)


def test_a_smallest_size_brings_back_specks():
    pixels = discs().image.pixels.copy()
    pixels[105:108, 120:123] = 190
    result = segment(pixels, 2)
    assert finding.find_objects(counted(result), 2).specks == 1
    assert [counted(result, smallest=least).objects(2, split=True).max() for least in (None, 1)] == [6, 7]


def test_an_excluded_area_is_an_edge():
    result = segment(discs().image.pixels, 2, include=np.broadcast_to(np.arange(140) < 112, (120, 140)))
    table = object_table(counted(result))
    assert table["centroid_x"][table["touches_edge"]] == pytest.approx([106], abs=2)


def test_a_class_without_pixels_has_an_empty_table():
    result = counted(discs()).model.apply(np.full((30, 30), 40, np.uint8))
    assert not result.objects(2, split=True).any() and len(object_table(result)["perimeter"]) == 0
    assert class_table(result)[1].objects == 0 and result.objects(1, split=True).all()


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (2, 2)])
def test_the_thinnest_images_are_counted(shape):
    pixels = (np.arange(np.prod(shape)).reshape(shape) % 20 >= min(10, max(shape))) * 200.0
    result = counted(segment(pixels, 2, "plain", position_weight=0))
    np.testing.assert_array_equal(result.objects(2, split=True), label(pixels))
    assert object_table(result)["touches_edge"].all()


def test_pixels_without_data_spoil_neither_objects_nor_their_values():
    pixels = discs().image.pixels.astype(np.float32)
    pixels[25:28, 25:28], pixels[0, :9] = np.nan, -3.4e38
    table = object_table(counted(segment(pixels, 2)))
    assert table["mean_grey"] == pytest.approx([185] * 6, rel=0.03)


def test_objects_join_across_planes_and_have_volumes(tmp_path):
    result = stack(tmp_path, photographed(BALLS), spacing=1.5)
    assert result.objects(2).max() == 2 and matches(result.objects(2, split=True), BALLS)
    assert [row.objects for row in stack_table(result)] == [1, 2]
    result = counted(result)
    table = object_table(result)
    assert table["volume"] == pytest.approx([4 / 3 * np.pi * 6**3] * 3, rel=0.08)
    assert table["diameter"] == pytest.approx([12] * 3, rel=0.03)
    assert table["centroid_z"] == pytest.approx(np.array([20, 30, 42]) / 3, abs=0.2)
    assert (table["plane"].tolist(), table["volume_unit"][0]) == ([7, 10, 14], "µm³")
    assert table["total_grey"][0] == photographed(BALLS)[result.objects(2, split=True) == 1].sum()
    assert (stack_table(result)[1].objects, class_table(result.at(4))[1].objects) == (3, 1)


@pytest.mark.parametrize(
    ("size", "unit", "diameter"), [(500, "nm³", 12_000), (0.5, "voxels", 24 / 3 ** (1 / 3))]
)
def test_the_planes_spacing_follows_a_pixel_size_restated_in_another_unit(tmp_path, size, unit, diameter):
    lone = stack(tmp_path, photographed(BALLS * (BALLS == 3)), spacing=1.5)
    table = object_table(counted(drawn_on(lone, corrected_pixel_size=PixelSize(size, size, "nm"))))
    assert (table["volume_unit"][0], table["diameter"][0]) == (unit, pytest.approx(diameter, rel=0.04))


def test_noise_in_a_volume_joins_as_in_scikit_image(tmp_path):
    pixels = (np.random.default_rng(0).random((7, 20, 30)) < 0.12) * np.uint8(200)
    result = segment(stack(tmp_path, pixels).image, 2, "plain")
    np.testing.assert_array_equal(result.objects(2), label(pixels))
    assert stack_table(result)[1].objects == label(pixels).max()
    assert object_table(result)["volume_unit"][0] == "voxels"  # the file states no spacing


def test_a_time_series_keeps_its_frames_apart(tmp_path):
    result = counted(stack(tmp_path, photographed(np.array([balls((120, 140), DISCS)] * 3)), "TYX"))
    table = object_table(result)
    assert table["time"].tolist() == table["plane"].tolist() == [0] * 6 + [1] * 6 + [2] * 6
    assert "perimeter" in table and set(result.objects(2, split=True)[1].ravel()) == {0, *range(7, 13)}
    volumes = counted(stack(tmp_path, np.array([photographed(BALLS)] * 2), "TZYX", spacing=1.5))
    table = object_table(volumes)
    assert (table["time"].tolist(), table["plane"].tolist()) == ([0, 0, 0, 1, 1, 1], [7, 10, 14, 29, 32, 36])


def test_regions_get_fractions_and_counts_from_the_same_model():
    rois = Roi("top", "rectangle", ((-5, 0), (140, 60))), Roi("off", "ellipse", ((200, 0), (300, 50)))
    result = drawn_on(
        counted(discs()), rois=(*rois, Roi("left", "polygon", ((0, 0), (41, 0), (41, 120), (0, 120))))
    )
    rows = {(row["region"], row["class"]): row for row in roi_table(result)}
    assert rows["top", 2]["fraction"] == (result.labels[:60] == 2).mean()
    assert [rows[name, 2]["objects"] for name in ("top", "off", "left")] == [3, 0, 2]
    assert sorted(object_table(result)["region"]) == ["", "", "left", "top", "top", "top; left"]


def test_typed_names_stay_text_in_the_file(tmp_path):
    result = solve(restyle(counted(discs()), 2, name='=1,"%s"\n细胞'))
    drawn_on(result, rois=(Roi("a,b", "rectangle", ((0, 0), (140, 60))),)).export(tmp_path, "objects")
    rows = rows_in(tmp_path / "objects.csv")
    assert {(row["name"], row["region"]) for row in rows} == {
        ('\'=1,"%s"\n细胞', name) for name in ("a,b", "")
    }
    assert [float(row["diameter"]) for row in rows] == pytest.approx(object_table(result)["diameter"], 1e-8)


def test_numbers_are_shown_in_a_unit_that_suits_them():
    factor, unit = suitable_unit(38_168_898.1**0.5, "nm")
    assert (rounded(38_168_898.1 * factor**2), unit) == ("38.17", "µm")
    assert suitable_unit(5000, "px") == (1, "px") and rounded(123456.7) == "123,457"
    shown = measures({"diameter": np.array([2e-8]), "area": np.array([3e-16])}, "m")
    assert (shown["area"].heading, shown["area"].values[0]) == ("Area (nm²)", pytest.approx(300))


def test_distributions_pool_by_number_across_units():
    many, few = Distribution.of(np.linspace(1, 2, 9000), "µm"), Distribution.of(np.full(1000, 5000.0), "nm")
    assert (many.d10, many.d50, many.d90) == pytest.approx((1.1, 1.5, 1.9))
    values = pooled([many, few, Distribution.of(np.ones(3), "px")])
    assert values["µm"].mean() == pytest.approx(0.9 * 1.5 + 0.1 * 5, 1e-3) and len(values["px"]) == 3
