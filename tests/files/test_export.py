import errno
import os
import tracemalloc
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import InputError, PixelSize, load_model, read_image, segment
from fcm_seg.display.cutout import cut_out
from fcm_seg.errors import Cancelled
from fcm_seg.files.export import save_one
from fcm_seg.files.folders import WouldOverwrite
from fcm_seg.files.kinds import KINDS, Kind, Raster
from fcm_seg.files.writing import png, streaming
from fcm_seg.plots.panes import panes_figure
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from fcm_seg.threads import thread_limit
from tests.files.helpers import blobs, contents, pixels_of, save, table, visible
from tests.pictures import bands


@pytest.fixture(autouse=True)
def several_strips(monkeypatch):
    monkeypatch.setattr(streaming, "_STRIP_PIXELS", 7000)


@pytest.fixture
def result():
    include = np.ones((150, 200), bool)
    include[:10, :30] = False
    return segment(blobs(), 3, include=include)


@pytest.mark.parametrize("settings", [{}, {"preset": "regions"}, {"speck_size": 30}])
def test_every_kind_equals_the_result(tmp_path, settings):
    paths = segment(blobs(), 3, **settings).export(tmp_path, KINDS)
    result = segment(blobs(), 3, **settings)
    assert sorted(path.name for path in paths) == visible(tmp_path)
    floats = tifffile.imread(tmp_path / "memberships.tif")
    for number in (1, 2, 3):
        mask, soft = (pixels_of(tmp_path / f"{name}_0{number}.png") for name in ("mask", "membership"))
        assert (mask.dtype, soft.dtype, floats.dtype) == (np.uint8, np.uint16, np.float32)
        np.testing.assert_array_equal(mask, (result.labels == number) * 255)
        np.testing.assert_allclose(soft / 65535, result.membership(number), atol=1e-5)
        np.testing.assert_array_equal(floats[number - 1], result.membership(number))
        np.testing.assert_array_equal(pixels_of(tmp_path / f"cutout_0{number}.png"), cut_out(result, number))
    np.testing.assert_allclose(pixels_of(tmp_path / "entropy.png") / 65535, result.entropy(), atol=1e-5)
    np.testing.assert_allclose(pixels_of(tmp_path / "misfit.png") / 1000, result.misfit(), atol=1e-3)
    assert sum(int(row["pixels"]) for row in table(tmp_path / "objects.csv")) == 150 * 200
    np.testing.assert_array_equal(load_model(tmp_path / "model.json").apply(blobs()).labels, result.labels)


def test_labels_are_both_visible_and_numbers(tmp_path, result):
    result.export(tmp_path)
    assert visible(tmp_path) == [
        "labels.png",
        *(f"mask_0{k}.png" for k in "123"),
        "methods.txt",
        "model.json",
        "segmentation.png",
    ]
    np.testing.assert_array_equal(pixels_of(tmp_path / "segmentation.png"), result.labels)
    np.testing.assert_array_equal(imagecodecs.imread(tmp_path / "labels.png"), result.labels)
    colours = np.array([(0, 0, 0), *(each.rgb for each in result.model.classes)])
    np.testing.assert_array_equal(imagecodecs.imread(tmp_path / "segmentation.png"), colours[result.labels])


@pytest.mark.parametrize("shape", [(1, 1), (1, 9000), (9000, 1), (301, 77)])
def test_png_checksums_hold_for_any_shape(tmp_path, shape):
    import zlib

    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    segment(pixels, 2, "plain").export(tmp_path, "memberships")
    data, stream, place = (tmp_path / "membership_01.png").read_bytes(), b"", 8
    while place < len(data):
        end = place + 8 + int.from_bytes(data[place : place + 4])
        assert zlib.crc32(data[place + 4 : end]) == int.from_bytes(data[end : end + 4])
        stream += data[place + 8 : end] if data[place + 4 : place + 8] == b"IDAT" else b""
        place = end + 4
    assert len(zlib.decompress(stream)) == shape[0] * (1 + 2 * shape[1])


def test_files_do_not_depend_on_threads(tmp_path, result):
    result.export(tmp_path / "many", ("masks", "float"))
    with thread_limit(1):
        result.export(tmp_path / "one", ("masks", "float"))
    assert contents(tmp_path / "many") == contents(tmp_path / "one")


def test_a_cutoff_changes_its_mask_alone(tmp_path, result):
    solve(restyle(result, 2, cutoff=0.97)).export(tmp_path)
    np.testing.assert_array_equal(
        pixels_of(tmp_path / "mask_02.png") > 0, result.membership(2) >= np.float32(0.97)
    )
    np.testing.assert_array_equal(pixels_of(tmp_path / "labels.png"), result.labels)


def test_nothing_is_overwritten_unasked(tmp_path, result):
    (tmp_path / "mask_02.png").write_text("mine")
    with pytest.raises(WouldOverwrite) as refusal:
        result.export(tmp_path)
    assert refusal.value.paths == [tmp_path / "mask_02.png"]
    assert [path.name for path in tmp_path.iterdir()] == ["mask_02.png"]


def test_more_kinds_of_the_same_result_join_the_others(tmp_path, result):
    result.export(tmp_path, "masks")
    result.export(tmp_path, "entropy")
    assert {"mask_01.png", "entropy.png"} <= set(visible(tmp_path))


def test_the_methods_are_written_in_utf8_and_a_users_own_are_kept(tmp_path, result, monkeypatch):
    monkeypatch.setattr(result, "describe", lambda: "叶 was smoothed over 2 µm.")
    result.export(tmp_path, "masks")
    assert (tmp_path / "methods.txt").read_bytes() == "叶 was smoothed over 2 µm.".encode()
    (tmp_path / "methods.txt").write_text("reworded")
    with pytest.raises(WouldOverwrite) as refusal:
        result.export(tmp_path, "entropy")
    assert refusal.value.paths == [tmp_path / "methods.txt"]


def test_a_new_kind_takes_one_entry(tmp_path, result, monkeypatch):
    highest = Raster("highest", "map", lambda tile, _: tile.memberships().max(axis=0), levels=100)
    monkeypatch.setitem(KINDS, "certainty", Kind("Certainty", "The highest membership.", highest))
    result.export(tmp_path, "certainty")
    save_one(result, "highest", tmp_path / "alone.tif")
    expected = 100 * np.max([result.membership(number) for number in result.numbers], axis=0)
    for name in ("highest.png", "alone.tif"):
        np.testing.assert_allclose(pixels_of(tmp_path / name), expected, atol=0.501)


def test_fewer_clusters_remove_only_our_own_stale_files(tmp_path):
    segment(blobs(), 6).export(tmp_path, ("masks", "entropy"))
    (tmp_path / "mask_09.png").write_text("mine")
    save(tmp_path / "mask_05.png")  # retouched by its owner
    with pytest.raises(WouldOverwrite) as refusal:
        segment(blobs(), 2).export(tmp_path, "masks")
    assert tmp_path / "mask_06.png" in refusal.value.paths
    segment(blobs(), 2).export(tmp_path, "masks", overwrite=True)
    assert visible(tmp_path) == [
        "mask_01.png",
        "mask_02.png",
        "mask_05.png",
        "mask_09.png",
        "methods.txt",
        "model.json",
    ]


@pytest.mark.parametrize("way", ["itself", "dots", "link to file", "link to folder", "hard link"])
def test_the_input_is_never_overwritten(tmp_path, way):
    image, other = save(tmp_path / "out" / "labels.png"), tmp_path / "other.png"
    folder = tmp_path / "out"
    if way == "dots":
        folder = tmp_path / "out" / ".." / "out"
    elif way == "link to folder":
        (folder := tmp_path / "link").symlink_to(tmp_path / "out")
    elif way != "itself":
        (other.symlink_to if way == "link to file" else other.hardlink_to)(image)
    if "link" in way and not (other.exists() or folder.is_symlink()):
        pytest.skip("Wine makes no symbolic links")
    result, before = segment(read_image(other if other.exists() else image), 3), image.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        result.export(folder, overwrite=True)
    with pytest.raises(InputError, match="is an input"):
        save_one(result, "labels", folder / "labels.png")
    assert image.read_bytes() == before


def test_an_earlier_export_that_is_the_input_is_not_removed_as_stale(tmp_path, result):
    result.export(tmp_path, "entropy")
    segment(read_image(tmp_path / "entropy.png"), 2).export(tmp_path, "masks", overwrite=True)
    assert (tmp_path / "entropy.png").exists()


@pytest.mark.parametrize("moment", [0, 0.5, 0.97, 1])
def test_cancelling_loses_nothing_and_leaves_nothing(tmp_path, result, moment):
    def progress(fraction):
        if fraction >= moment:
            raise Cancelled

    segment(blobs(), 5).export(tmp_path / "old")
    before = contents(tmp_path)
    for folder in ("old", "new"):
        with pytest.raises(Cancelled):
            result.export(tmp_path / folder, overwrite=True, progress=progress)
    assert contents(tmp_path) == before and visible(tmp_path) == ["old"]


def test_a_full_disk_loses_nothing_and_leaves_nothing(tmp_path, result, monkeypatch):
    def until_full(path, *arguments, write=png.write):
        write(path, *arguments)
        if path.name == "mask_03.png":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    segment(blobs(), 5).export(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(png, "write", until_full)
    with pytest.raises(InputError, match=r"Cannot write to .*no space left on device\.$"):
        result.export(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_bad_requests_get_a_sentence(tmp_path, result):
    (tmp_path / "file").touch()
    (tmp_path / "taken" / "labels.png").mkdir(parents=True)
    for folder, options, cause in (
        ("file", {}, "is a file, not a folder"),
        ("file/below", {}, "is a file, not a folder"),
        ("taken", {"overwrite": True}, "a folder has that name"),
        ("out", {"kinds": ["mask"]}, "no export kind"),
        ("out", {"kinds": "cutouts", "softness": 2}, "from 0 to 1"),
        ("out", {"file_format": "nifti"}, "Only a NIfTI image"),
    ):
        with pytest.raises(InputError, match=cause):
            result.export(tmp_path / folder, **options)
    assert visible(tmp_path) == ["file", "taken"]


def test_one_pane_is_saved_under_any_name(tmp_path, result):
    save_one(result, "mask", tmp_path / "pores.v2.PNG", 2)
    save_one(result, "misfit", tmp_path / "misfit.tif")
    save_one(result, "figure", tmp_path / "panes.svg")
    np.testing.assert_array_equal(pixels_of(tmp_path / "pores.v2.PNG") > 0, result.labels == 2)
    np.testing.assert_allclose(pixels_of(tmp_path / "misfit.tif") / 1000, result.misfit(), atol=1e-3)
    assert "<svg" in (tmp_path / "panes.svg").read_text()
    with pytest.raises(InputError, match=r"must end in \.png or \.tif"):
        save_one(result, "mask", tmp_path / "mask.jpg", 1)
    assert len(visible(tmp_path)) == 3


def test_exports_are_upright_and_carry_no_camera_data(tmp_path):
    tags = Image.Exif()
    tags[0x0112], tags[0x010F] = 6, "SecretCamera"
    tags.get_ifd(0x8825)[0x0012] = "SecretPlace"
    photo = save(tmp_path / "SecretName.jpg", blobs((40, 60)), exif=tags)
    for file_format in ("png", "tiff"):
        for path in segment(read_image(photo), 3).export(
            tmp_path / file_format, KINDS, file_format=file_format
        ):
            assert b"Secret" not in path.read_bytes()
    assert pixels_of(tmp_path / "png" / "mask_01.png").shape == (60, 40)
    assert pixels_of(tmp_path / "tiff" / "cutout_01.tif").shape == (60, 40, 4)


@pytest.mark.parametrize("unit", ["µm", "nm", "mm"])
def test_tiff_keeps_the_pixel_size(tmp_path, result, unit):
    size = PixelSize(0.25, 0.65, unit)
    sized = solve(replace(result.document, model=result.model, corrected_pixel_size=size))
    for path in sized.export(tmp_path, ("masks", "labels", "float", "cutouts"), file_format="tiff")[:-2]:
        found = read_image(path).pixel_size
        assert found[:2] == pytest.approx(size[:2]) and found.unit == unit
    np.testing.assert_array_equal(pixels_of(tmp_path / "segmentation.tif"), result.labels)


def test_tiff_keeps_the_georeference(tmp_path):
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 3072, 0, 1, 32618, 3076, 0, 1, 9001)
    tags = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)), (34735, "H", 16, keys)]
    tifffile.imwrite(tmp_path / "land.tif", blobs(), extratags=tags)
    result = segment(read_image(tmp_path / "land.tif"), 3)
    with tifffile.TiffFile(tmp_path / "land.tif") as source:
        expected = source.geotiff_metadata
    for path in result.export(tmp_path / "out", ("labels", "float"), file_format="tiff")[:-2]:
        with tifffile.TiffFile(path) as file:
            assert file.geotiff_metadata == expected and len(file.pages) == 1
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out" / "memberships.tif")[2], result.membership(3)
    )


def test_the_figure_shows_names_as_typed(tmp_path):
    result = solve(restyle(segment(bands()[0], 3), 1, name=r"$\bad$ <b>"))
    figure = panes_figure(result)
    figure.savefig(tmp_path / "figure.png")  # as a formula, the name would raise
    titles = [axes.get_title("left") for axes in figure.axes]
    assert titles[:4] == ["Image", "Segmentation, c = 3, m = 2", "Entropy", r"\$\bad\$ <b>  33.3%"]


def test_memory_does_not_grow_with_the_classes(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_SPOOL_IN_MEMORY", 1)
    pixels = np.tile(blobs(), (6, 4, 1))
    result = segment(pixels, 16, "plain")
    segment(blobs(), 2, "plain").export(tmp_path / "warm", ("masks", "memberships", "float"))
    tracemalloc.start()
    with thread_limit(2):
        result.export(tmp_path, ("masks", "memberships", "float"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * pixels[..., 0].size


@pytest.mark.parametrize(("axes", "written", "spacing"), [("TZYX", "TZYX", 3), ("ZTYX", "ZYX", None)])
def test_only_slices_get_a_spacing(tmp_path, axes, written, spacing):
    stack = np.broadcast_to(blobs()[..., 0], (2, 3, 150, 200))
    metadata = {"axes": axes, "PhysicalSizeX": 0.5, "PhysicalSizeZ": 3}
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, photometric="minisblack", metadata=metadata)
    segment(read_image(tmp_path / "a.ome.tif"), 3).export(tmp_path, "labels")
    with tifffile.TiffFile(tmp_path / "labels.tif") as tiff:
        assert (tiff.series[0].axes, tiff.imagej_metadata.get("spacing")) == (written, spacing)


@pytest.mark.parametrize(
    ("given", "written"), [((2.0, 0.5, "Å"), (2.0, 0.5, "Å")), ((2e-10, 1e-10, "m"), (0.2, 0.1, "nm"))]
)
def test_tiff_keeps_an_atomic_pixel_size(tmp_path, result, given, written):
    path = save_one(
        solve(replace(result.document, corrected_pixel_size=PixelSize(*given))), "labels", tmp_path / "a.tif"
    )
    assert read_image(path).pixel_size == PixelSize(*written)
