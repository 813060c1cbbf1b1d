import numpy as np
import pytest
import tifffile

from fcm_seg import InputError, read_image, segment
from fcm_seg.batch.planning import run_study
from fcm_seg.files.reading import faults
from fcm_seg.measuring.table import class_table
from tests.files.helpers import blobs, table


@pytest.fixture
def da():
    return pytest.importorskip("dask.array")


@pytest.mark.parametrize("preset", ["classes", "regions", "plain"])
def test_a_huge_tiff_goes_to_tiled_files_that_equal_the_result_in_memory(tmp_path, monkeypatch, preset):
    pixels = blobs((700, 1100))
    tifffile.imwrite(tmp_path / "slide.tif", pixels, tile=(128, 128), compression="zlib")
    expected = segment(read_image(tmp_path / "slide.tif"), 3, preset)
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    run_study(tmp_path / "slide.tif", tmp_path / "out", clusters=3, preset=preset, kinds="masks,labels,float")
    for name, values in (("labels", expected.labels), ("mask_02", (expected.labels == 2) * 255)):
        with tifffile.TiffFile(tmp_path / "out" / "slide" / f"{name}.tif") as file:
            assert file.pages[0].is_tiled
            np.testing.assert_array_equal(file.asarray(), values)
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out" / "slide" / "memberships.tif")[1], expected.membership(2)
    )
    for written, row in zip(table(tmp_path / "out" / "summary.csv"), class_table(expected), strict=True):
        assert (int(written["pixels"]), written["objects"]) == (row.pixels, "")
        assert float(written["mean_red"]) == pytest.approx(row.means[0])


@pytest.mark.parametrize(
    ("preset", "chunks"), [("classes", (64, 70, 1)), ("classes", (3, 200, 3)), ("regions", 100)]
)
def test_a_dask_array_gives_lazy_results_that_equal_those_in_memory(da, preset, chunks):
    lazy, whole = segment(da.from_array(blobs(), chunks), 3, preset), segment(blobs(), 3, preset)
    for pick in (lambda r: r.labels, lambda r: r.membership(2), lambda r: r.entropy(), lambda r: r.misfit()):
        assert isinstance(pick(lazy), da.Array) and pick(lazy).dtype == pick(whole).dtype
        np.testing.assert_array_equal(pick(lazy).compute(), pick(whole))


def test_one_chunk_of_the_result_computes_only_its_surroundings(da):
    computed = []

    def noted(block, block_id=None):
        computed.append(block_id)
        return block

    array = da.from_array(blobs(), (30, 40, 3)).map_blocks(noted, meta=np.empty((0, 0, 0), np.uint8))
    labels = segment(array, 3).labels
    computed.clear()
    labels.blocks[0, 0].compute()
    assert 1 <= len(computed) <= 4


def test_no_data_and_alpha_are_left_out(da):
    grey, rgba = blobs()[..., 0].astype(np.float32), np.dstack([blobs(), np.full((150, 200), 255, np.uint8)])
    grey[:70, :70], rgba[:70, :70, 3] = np.nan, 0
    for pixels in (grey, rgba, np.ma.masked_invalid(grey)):
        labels = segment(da.from_array(pixels, 64), 2).labels.compute()
        assert not labels[:70, :70].any()
        np.testing.assert_array_equal(labels, segment(pixels, 2).labels)


def test_a_zarr_array_takes_a_model_and_exports(da, tmp_path):
    zarr = pytest.importorskip("zarr")
    pixels = np.tile(blobs(), (15, 1, 1))  # taller than one block
    stored = zarr.create_array(tmp_path / "image.zarr", data=pixels, chunks=(256, 128, 3))
    model = segment(blobs(), 3).model
    model.apply(stored).export(tmp_path / "out", "labels")
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out" / "labels.tif"), model.apply(pixels).labels
    )


def test_what_needs_the_whole_image_is_refused_by_name(da, tmp_path):
    array = da.from_array(blobs(), 64)
    with pytest.raises(InputError, match="specks"):
        segment(array, 3, speck_size=5)
    with pytest.raises(InputError, match="objects"):
        segment(array, 3).export(tmp_path, "objects")
    with pytest.raises(InputError, match="must have the shape"):
        segment(da.zeros((2, 3, 4, 5)))


def test_a_zarr_group_is_refused_by_name(da):
    zarr = pytest.importorskip("zarr")
    with pytest.raises(InputError, match="one of its arrays"):
        segment(zarr.group())
