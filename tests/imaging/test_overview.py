import gc
import pickle

import imagecodecs
import numpy as np
import pytest
import tifffile

from fcm_seg import read_image
from fcm_seg.files.reading import faults, file_source
from fcm_seg.imaging import overview
from fcm_seg.imaging.window import Window
from fcm_seg.progress import no_progress

PIXELS = np.random.default_rng(0).integers(256, size=(1030, 1500, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    monkeypatch.setattr(overview, "_MOST_CELLS", 2**15)


@pytest.mark.parametrize("kind", ["ome", "svs", "generic"])
def test_a_zoomed_out_read_comes_from_the_level_that_has_the_detail(tmp_path, kind):
    """Each level is filled with its own factor."""
    options = {"tile": (128, 128), "photometric": "rgb"}
    if kind != "ome":
        options |= {"metadata": None, "description": "Aperio Image Library v12\r\n" * (kind == "svs")}
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=kind == "ome") as tiff:
        tiff.write(np.ones_like(PIXELS), subifds=2 if kind == "ome" else None, **options)
        if kind == "svs":
            tiff.write(PIXELS[::50, ::50], metadata=None, description=options["description"])
        for factor in (4, 16):
            tiff.write(np.full_like(PIXELS[::factor, ::factor], factor), subfiletype=kind != "svs", **options)
    image = read_image(tmp_path / "a.tif")
    for step, factor in ((1, 1), (3, 1), (4, 4), (15, 4), (16, 16), (50, 16)):
        pixels = image.read(window := Window(5, 77, 1030, 1500), step).pixels
        assert pixels.shape[:2] == window.shape(step) and (pixels == factor).all()


def test_without_a_pyramid_an_overview_is_guessed_and_then_made_of_means(tmp_path):
    alpha = np.full((*PIXELS.shape[:2], 1), 255, np.uint8)
    alpha[:, :400] = 0
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([PIXELS * (alpha > 0), alpha]), tile=(128, 128))
    image, window = read_image(tmp_path / "a.tif"), Window(0, 0, 1024, 1496)
    guess = image.read(window, 8)
    assert not image.reductions.is_sharp and not guess.valid[:, :30].any()
    np.testing.assert_allclose(guess.pixels[guess.valid], 127, atol=10)
    image.reductions.sharpen(no_progress)
    means = PIXELS[window.slices()].reshape(128, 8, -1, 8, 3).mean(axis=(1, 3))
    for each in (image, pickle.loads(pickle.dumps(image))):
        pixels, valid = each.read(window, 8, is_hurried=False)
        np.testing.assert_allclose(pixels[:, 50:], means[:, 50:], atol=1)
        assert valid[:, 50:].all() and not valid[:, :50].any()


def test_a_slides_table_of_colours_gives_what_its_profile_does(tmp_path, monkeypatch):
    tifffile.imwrite(
        tmp_path / "a.tif", PIXELS, tile=(128, 128), iccprofile=imagecodecs.cms_profile("adobergb")
    )
    converted = read_image(tmp_path / "a.tif").pixels
    monkeypatch.setattr(file_source, "_TABULATED_PIXELS", 0)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, converted)
    assert (converted != PIXELS).mean() > 0.5


def test_strips_are_gathered_rightly_and_leave_the_caches_with_their_image(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, rowsperstrip=16, compression="zlib")
    gc.collect()
    caches = file_source._TILES, file_source._SQUARES
    before, image = [each._bytes for each in caches], read_image(tmp_path / "a.tif")
    rows, columns = np.random.default_rng(0).integers(PIXELS.shape[:2], size=(500, 2)).T
    np.testing.assert_array_equal(image.source.gather(0, rows, columns).pixels, PIXELS[rows, columns])
    assert all(each._bytes > size for each, size in zip(caches, before, strict=True))
    del image
    gc.collect()
    assert [each._bytes for each in caches] == before
