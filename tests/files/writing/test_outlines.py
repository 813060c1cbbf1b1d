import json

import numpy as np
import pytest
import roifile
import shapely
import tifffile
from skimage.measure import points_in_poly

from fcm_seg import segment
from fcm_seg.objects.drawn import Roi
from tests.objects.pictures import balls, counted, drawn_on, photographed, stack


@pytest.fixture
def ragged(tmp_path):
    """Noise has holes, islands within holes and pixels that meet at a corner."""
    pixels = (np.random.default_rng(0).random((40, 50)) < np.linspace(0.2, 0.85, 50)) * np.uint8(200)
    result = counted(segment(pixels, 2, "plain"), split=False)
    result = drawn_on(result, rois=(Roi("a/b é", "ellipse", ((2, 3), (30, 20))),))
    result.export(tmp_path, ("ids", "outlines", "sizes", "regions"))
    return result.objects(2)


def test_geojson_is_valid_and_covers_just_each_objects_pixels(ragged, tmp_path):
    region, *features = json.loads((tmp_path / "outlines.geojson").read_bytes())["features"]
    assert region["properties"] == {"objectType": "annotation", "name": "a/b é"}
    assert len(features) == ragged.max()
    rows, columns = np.indices(ragged.shape) + 0.5
    for number, feature in enumerate(features, 1):
        shape, properties = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        assert shape.is_valid and shape.area == properties["measurements"]["Area (px)"]
        np.testing.assert_array_equal(shapely.contains_xy(shape, columns, rows), ragged == number)
        assert properties["classification"] == {"name": "Class 2", "color": [230, 159, 0]}


def test_imagej_rois_and_the_picture_of_ids_hold_the_same_objects(ragged, tmp_path):
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "ids_02.tif"), ragged)
    region, *rois = roifile.roiread(tmp_path / "imagej_rois.zip")
    assert (region.name, rois[0].name, len(rois)) == ("region_1_a_b_é", "02-00001", ragged.max())
    middles = np.argwhere(ragged >= 0)[:, ::-1] + 0.5
    for number, roi in enumerate(rois, 1):
        inside = sum(points_in_poly(middles, ring) for ring in roi.coordinates(multi=True)) % 2
        np.testing.assert_array_equal(inside, ragged.ravel() == number)


def test_a_volumes_outlines_lie_on_their_planes(tmp_path):
    result = counted(stack(tmp_path, photographed(balls((20, 30, 30), [(9, 15, 15)], 7.5)), spacing=0.5))
    result.export(tmp_path / "out", ("ids", "outlines"))
    ids = tifffile.imread(tmp_path / "out/ids_02.tif")
    np.testing.assert_array_equal(ids, result.objects(2))
    planes = np.flatnonzero(ids.any(axis=(1, 2))).tolist()
    assert [roi.position - 1 for roi in roifile.roiread(tmp_path / "out/imagej_rois.zip")] == planes
    features = json.loads((tmp_path / "out/outlines.geojson").read_bytes())["features"]
    assert [each["geometry"]["plane"]["z"] for each in features] == planes
